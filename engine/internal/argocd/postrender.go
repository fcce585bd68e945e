package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// postRenderer repeats what Argo CD does to one app's objects after rendering them.
type postRenderer struct {
	// instance is the app's name in tracking metadata, and namespace its destination.
	instance, namespace string
	options             []string
	tracking
	exclusions
}

func (postRenderer) Rules(cluster.Key, map[string]any) []*ignore.Compiled { return nil }

// option gives a sync option's value for an object, whose own wins over the app's.
func (r postRenderer) option(object map[string]any, name string) string {
	own, _, _ := unstructured.NestedString(object, "metadata", "annotations", prefix+"sync-options")
	for _, option := range slices.Concat(strings.Split(own, ","), r.options) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(option), name+"="); ok {
			return value
		}
	}
	return ""
}

// Prepare adds the tracking label or annotation. If argocd-cm names no tracking method, it uses the one that the live
// object shows, because the default differs between versions of Argo CD.
func (r postRenderer) Prepare(key cluster.Key, manifest map[string]any, live *cluster.Object) diff.ApplySemantics {
	var meta foreign.Metadata
	if live != nil {
		meta = foreign.MetadataOf(live)
	}
	set := func(section, name, value string) {
		if value != "" {
			fields.Set(manifest, fields.Named("metadata", section, name), value)
		}
	}
	annotated := meta.Annotations[trackingAnnotation] != ""
	labelled := meta.Labels[r.label] == r.instance || (!annotated && r.lastAppliedLabel(meta) == r.instance && meta.WrittenBy(Driver{}.Managers()...))
	if !key.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		if strings.Contains(r.method, "label") || (r.method == "" && labelled && (!annotated || r.appliedLabel(meta))) {
			set("labels", r.label, strings.TrimRight(r.instance[:min(len(r.instance), 63)], "-_."))
		}
		if r.method != "label" && (r.method != "" || annotated || !labelled) {
			set("annotations", trackingAnnotation, fmt.Sprintf("%s:%s/%s:%s/%s", r.instance, key.Group, key.Kind, cmp.Or(key.Namespace, r.namespace), key.Name))
			set("annotations", installationID, cmp.Or(r.installation, meta.Annotations[installationID]))
		}
	}
	return diff.ApplySemantics{ClientSide: r.option(manifest, "ServerSideApply") != "true"}
}

// appliedLabel reports whether Argo CD, and not somebody else, may have put the label beside its annotation.
func (r postRenderer) appliedLabel(meta foreign.Metadata) bool {
	return meta.Annotations[diff.LastApplied] == "" || r.lastAppliedLabel(meta) != ""
}

// lastAppliedLabel is the tracking label of the last client-side apply. It outlasts an edit of the label by hand.
func (r postRenderer) lastAppliedLabel(meta foreign.Metadata) string {
	var last struct {
		Metadata struct{ Labels map[string]string }
	}
	// An annotation that is absent or damaged has no label.
	_ = json.Unmarshal([]byte(meta.Annotations[diff.LastApplied]), &last)
	return last.Metadata.Labels[r.label]
}

func (r postRenderer) Caveats(manifest map[string]any, _ *cluster.Object) foreign.Caveats {
	var caveats foreign.Caveats
	if !slices.Contains(r.options, respectOption) {
		caveats.Ignored = "ignored, but a sync overwrites it"
	}
	if r.option(manifest, "Replace") == "true" {
		caveats.Added = "removed by the next sync (Replace=true)"
	}
	return caveats
}

func (r postRenderer) Removal(live *cluster.Object) foreign.Removal {
	meta := foreign.MetadataOf(live)
	owner, marked := Driver{}.trackedBy(live.Key, meta)
	tracked := marked && instanceOf(owner, "") == r.instance && !r.isAnothers(meta)
	removal := foreign.Removal{
		Untracked:  !tracked && (marked || meta.Labels[r.label] != r.instance),
		Extraneous: strings.Contains(meta.Annotations[prefix+"compare-options"], "IgnoreExtraneous"),
	}
	switch r.option(live.Content(), "Prune") {
	case "false":
		removal.Keep, removal.Note = true, "is never pruned (Prune=false)"
	case "confirm":
		removal.Note = "is pruned only once that is confirmed in Argo CD (Prune=confirm)"
	}
	return removal
}
