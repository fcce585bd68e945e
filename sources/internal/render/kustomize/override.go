//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// override applies an Application's options to its kustomization, as `kustomize edit` would.
func (b *build) override(l *layer) error {
	options := toolkit.OrZero(b.Source.Kustomize)
	if options.Version != "" {
		b.Warn("kustomize.version is not honoured: reconsole has one Kustomize built in")
	}
	l.NamePrefix = cmp.Or(options.NamePrefix, l.NamePrefix)
	l.NameSuffix = cmp.Or(options.NameSuffix, l.NameSuffix)
	l.Namespace = cmp.Or(options.Namespace, l.Namespace)
	if wanted := toolkit.OrZero(b.Source.Fallback).BuildMetadata; len(wanted) > 0 {
		l.BuildMetadata = wanted
	}
	for _, image := range options.Images {
		l.setImage(b.Expand(image))
	}
	for _, replica := range options.Replicas {
		count, err := replica.Count.Int64()
		if err != nil {
			return toolkit.Failure("Give a whole number.", "kustomize.replicas has no valid count for %s", replica.Name)
		}
		l.Replicas = append(l.Replicas, types.Replica{Name: replica.Name, Count: count})
	}
	for i, raw := range options.Patches {
		var patch types.Patch
		if err := toolkit.DecodeStrict(raw, &patch); err != nil {
			return toolkit.Failure("Give it a patch or a path, and a target.", "kustomize.patches[%d]: %v", i, err)
		}
		l.Patches = append(l.Patches, patch)
	}
	for _, component := range options.Components {
		if options.IgnoreMissingComponents {
			_, isRemote := parseRemote(component)
			if dir, err := l.dir.Resolve(component); err == nil && !isRemote && !dir.Exists() {
				continue
			}
		}
		if !slices.Contains(l.Components, component) {
			l.Components = append(l.Components, component)
		}
	}
	return b.overrideMetadata(l, options)
}

func (b *build) overrideMetadata(l *layer, options spec.Kustomize) error {
	labels := map[string]string{}
	for key, value := range options.CommonLabels {
		if _, taken := l.CommonLabels[key]; taken && !options.ForceCommonLabels && !options.LabelWithoutSelector {
			return l.failure([]manifest.Step{{Field: "commonLabels"}, {Field: key}}, "Set kustomize.forceCommonLabels.", "the Application sets label %s too", key)
		}
		labels[key] = b.Expand(value)
	}
	if options.LabelWithoutSelector && len(labels) > 0 {
		l.Labels = append(l.Labels, types.Label{Pairs: labels, IncludeTemplates: options.LabelIncludeTemplates})
	} else {
		maps.Copy(ensure(&l.CommonLabels), labels)
	}
	for key, value := range options.CommonAnnotations {
		if _, taken := l.CommonAnnotations[key]; taken && !options.ForceCommonAnnotations {
			return l.failure([]manifest.Step{{Field: "commonAnnotations"}, {Field: key}}, "Set kustomize.forceCommonAnnotations.", "the Application sets annotation %s too", key)
		}
		if options.CommonAnnotationsEnvsubst {
			value = b.Expand(value)
		}
		ensure(&l.CommonAnnotations)[key] = value
	}
	return nil
}

func ensure[T any](pairs *map[string]T) map[string]T {
	if *pairs == nil {
		*pairs = map[string]T{}
	}
	return *pairs
}

// setImage takes [old=]name[:tag][@digest], where * keeps what the kustomization has.
func (l *layer) setImage(override string) {
	old, reference, renames := strings.Cut(override, "=")
	if !renames {
		reference = old
	}
	name, tag, digest := SplitImage(reference)
	image := types.Image{Name: name, NewTag: tag, Digest: digest}
	if renames {
		image.Name, image.NewName = old, name
	}
	index := slices.IndexFunc(l.Images, func(existing types.Image) bool { return existing.Name == image.Name })
	if index < 0 {
		index, l.Images = len(l.Images), append(l.Images, types.Image{})
	}
	existing := l.Images[index]
	if image.NewName == "*" {
		image.NewName = existing.NewName
	}
	if image.NewTag == "*" {
		image.NewTag = existing.NewTag
	}
	if image.Digest == "*" {
		image.Digest = existing.Digest
	}
	l.Images[index] = image
}

// SplitImage takes an image reference apart.
func SplitImage(reference string) (name, tag, digest string) {
	name, digest, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, tag = name[:colon], name[colon+1:]
	}
	return name, tag, digest
}
