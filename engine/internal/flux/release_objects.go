package flux

import (
	"cmp"
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/sources"
)

// marks are labels and annotations that are set on objects.
type marks struct{ labels, annotations map[string]string }

// withHelm adds the marks by which Helm knows the objects of a release.
func (m marks) withHelm(name, namespace string) marks {
	all := marks{map[string]string{}, map[string]string{}}
	maps.Copy(all.labels, m.labels)
	maps.Copy(all.annotations, m.annotations)
	all.labels[helmstore.LabelManagedBy], all.annotations[helmstore.AnnotationName], all.annotations[helmstore.AnnotationNamespace] = "Helm", name, namespace
	return all
}

// on returns a marked copy.
func (m marks) on(object *sources.Object) *sources.Object {
	marked, content := *object, object.Value()
	for section, entries := range map[string]map[string]string{"labels": m.labels, "annotations": m.annotations} {
		for name, value := range entries {
			fields.Set(content, fields.Named("metadata", section, name), value)
		}
	}
	// The content came from JSON.
	marked.JSON, _ = json.Marshal(content)
	return &marked
}

// releasePostRenderer handles the objects of a HelmRelease: those of its stored release, or those of its next one.
type releasePostRenderer struct {
	postRenderer
	// The marks are for the objects of the stored release, of a new one, and of the chart's crds folders.
	stored, rendered, crds marks
	// confidential are the values that Secrets give.
	confidential []string
	// upgrading says that the controller writes all objects anew. previous then has those of the release that it starts
	// from, with its namespace for each that names none.
	upgrading bool
	previous  map[cluster.Key]*sources.Object
	namespace string
	// merged says that this release was applied by a three-way merge, and so no apply of Flux's owns its fields.
	merged bool
	// replacesCRDs says that the next release also writes the CRDs that exist.
	replacesCRDs bool
}

// newPostRenderer also adds to the app's objects those that an upgrade may delete. An older HelmRelease has no inventory,
// and after a failure it is that of the failed release.
func (r *resource) newPostRenderer(app *foreign.App, base postRenderer, stored storage, next nextAction) releasePostRenderer {
	origin := map[string]string{helmGroup + "/name": app.Key.Name, helmGroup + "/namespace": app.Key.Namespace}
	p := releasePostRenderer{
		postRenderer: base, namespace: stored.recorded.Namespace, crds: marks{labels: origin}, confidential: app.Confidential,
		stored:       marks{}.withHelm(stored.recorded.Name, stored.recorded.Namespace),
		rendered:     marks{r.Spec.CommonMetadata.Labels, r.Spec.CommonMetadata.Annotations}.withHelm(r.releaseName(app.Key), cmp.Or(r.Spec.TargetNamespace, app.Key.Namespace)),
		upgrading:    next.pending != "",
		replacesCRDs: (next.pending != "" || next.chartUnseen) && r.action(!next.install).replacesCRDs(stored.newest),
	}
	maps.Copy(p.rendered.labels, origin)
	app.RenderInputs.Labels, app.RenderInputs.Annotations = p.rendered.labels, p.rendered.annotations
	p.merged = stored.deployed != nil && !stored.deployed.ServerSide
	if stored.deployed == nil || !p.upgrading && !next.chartUnseen {
		return p
	}
	// The read of a damaged release says so.
	objects, _ := stored.deployed.Objects()
	p.previous = map[cluster.Key]*sources.Object{}
	for _, object := range objects {
		key := kinds.Key(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), cmp.Or(object.Namespace, p.namespace), object.Name)
		p.previous[kinds.Key(key.GroupKind(), "", key.Name)], p.previous[key] = object, object
		app.Objects[key] = ""
	}
	deployed := map[cluster.Key]bool{}
	for key := range p.previous {
		deployed[key] = true
	}
	app.RenderInputs.Release.Deployed = deployed
	return p
}

// Finish gives the objects of the stored release for nil.
func (r releasePostRenderer) Finish(rendered []*sources.Object) (finished []*sources.Object, _ []string, err error) {
	own := r.rendered
	if rendered == nil {
		own = r.stored
		rendered, err = helmstore.Objects(string(r.inputs.Stored))
	}
	for _, object := range rendered {
		if object.InCRDsFolder() {
			finished = append(finished, r.crds.on(object))
		} else {
			finished = append(finished, own.on(object))
		}
	}
	return sources.Conceal(finished, r.confidential), nil, err
}

func (r releasePostRenderer) Prepare(key cluster.Key, _ map[string]any, _ *cluster.Object) diff.ApplySemantics {
	if previous := r.previous[key]; previous != nil && r.merged {
		return diff.ApplySemantics{Previous: previous.Value(), UpgradesByMerge: true}
	}
	return diff.ApplySemantics{UpgradesByMerge: r.merged}
}

func (r releasePostRenderer) Caveats(manifest map[string]any, live *cluster.Object) foreign.Caveats {
	object := unstructured.Unstructured{Object: manifest}
	_, released := object.GetAnnotations()[helmstore.AnnotationName]
	switch {
	case !released && object.GetKind() == kinds.CRD.Kind && live != nil && !r.replacesCRDs:
		return foreign.Caveats{Untouched: "Flux only creates the chart's CRDs, and leaves this one as it is"}
	case r.upgrading:
		return foreign.Caveats{Ignored: "ignored, but the pending upgrade overwrites it"}
	case r.hasSetting(manifest, "driftDetection", "disabled") || r.ignoresWhole(manifest, live):
		return foreign.Caveats{Untouched: "drift detection is off for it, so only an upgrade writes it"}
	}
	return foreign.Caveats{Ignored: "ignored, but an upgrade may overwrite it"}
}

// Removal goes by the release that the upgrade starts from, as Helm does. The inventory also lists the chart's CRDs,
// which are in no release, and what only a failed release has made.
func (r releasePostRenderer) Removal(live *cluster.Object) foreign.Removal {
	switch {
	case r.previous[live.Key] == nil:
		return foreign.Removal{Untracked: true}
	case foreign.MetadataOf(live).Annotations["helm.sh/resource-policy"] == "keep":
		return foreign.Removal{Keep: true, Extraneous: true, Note: "is never pruned (helm.sh/resource-policy: keep)"}
	}
	return foreign.Removal{}
}
