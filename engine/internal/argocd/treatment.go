package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/sources"
)

// treatment is what Argo CD does to one app's objects.
type treatment struct {
	// instance is the app's name in tracking metadata, and namespace its destination.
	instance, namespace string
	options             []string
	tracking
}

func (treatment) Finish(objects []*sources.Object) ([]*sources.Object, error) { return objects, nil }

func (treatment) Rules(cluster.Key, map[string]any) []*ignore.Compiled { return nil }

// option gives a sync option's value for an object, whose own wins over the app's.
func (t treatment) option(object map[string]any, name string) string {
	own, _, _ := unstructured.NestedString(object, "metadata", "annotations", prefix+"sync-options")
	for _, option := range slices.Concat(strings.Split(own, ","), t.options) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(option), name+"="); ok {
			return value
		}
	}
	return ""
}

// Prepare follows the live object where no tracking method is set, since the default differs between versions.
func (t treatment) Prepare(key cluster.Key, manifest map[string]any, live *cluster.Object) diff.Habits {
	var meta foreign.Metadata
	if live != nil {
		meta = foreign.MetadataOf(live)
	}
	set := func(section, name, value string) {
		if value != "" {
			fields.Set(manifest, fields.Named("metadata", section, name), value)
		}
	}
	annotated, labelled := meta.Annotations[trackingAnnotation] != "", meta.Labels[t.label] == t.instance
	if !key.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		if strings.Contains(t.method, "label") || (t.method == "" && labelled && (!annotated || t.appliedLabel(meta))) {
			set("labels", t.label, strings.TrimRight(t.instance[:min(len(t.instance), 63)], "-_."))
		}
		if t.method != "label" && (t.method != "" || annotated || !labelled) {
			set("annotations", trackingAnnotation, fmt.Sprintf("%s:%s/%s:%s/%s", t.instance, key.Group, key.Kind, cmp.Or(key.Namespace, t.namespace), key.Name))
			set("annotations", prefix+"installation-id", cmp.Or(t.installation, meta.Annotations[prefix+"installation-id"]))
		}
	}
	return diff.Habits{ClientSide: t.option(manifest, "ServerSideApply") != "true"}
}

// appliedLabel reports whether Argo CD, and not somebody else, may have put the label beside its annotation.
func (t treatment) appliedLabel(meta foreign.Metadata) bool {
	last := meta.Annotations[diff.LastApplied]
	return last == "" || strings.Contains(last, t.label)
}

func (t treatment) Outlook(manifest map[string]any, _ *cluster.Object) foreign.Outlook {
	var outlook foreign.Outlook
	if !slices.Contains(t.options, respectOption) {
		outlook.Ignored = "ignored, but a sync overwrites it"
	}
	if t.option(manifest, "Replace") == "true" {
		outlook.Added = "removed by the next sync (Replace=true)"
	}
	return outlook
}

func (t treatment) Removal(live *cluster.Object) foreign.Removal {
	meta := foreign.MetadataOf(live)
	owner, marked := Driver{}.trackedBy(live.Key, meta)
	tracked := marked && strings.TrimPrefix(owner.Namespace+"_"+owner.Name, "_") == t.instance
	removal := foreign.Removal{
		Stranger:   !tracked && (marked || meta.Labels[t.label] != t.instance),
		Extraneous: strings.Contains(meta.Annotations[prefix+"compare-options"], "IgnoreExtraneous"),
	}
	switch t.option(live.Content(), "Prune") {
	case "false":
		removal.Keep, removal.Note = true, "is never pruned (Prune=false)"
	case "confirm":
		removal.Note = "is pruned only once that is confirmed in Argo CD (Prune=confirm)"
	}
	return removal
}
