package flux

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/sources"
)

// postRenderer repeats what both controllers do to an app's objects after rendering them.
type postRenderer struct {
	common
	app    cluster.Key
	inputs foreign.RenderInputs
	scoped []scopedRule
}

func (r postRenderer) addMetadata(manifest map[string]any) {
	for section, entries := range map[string]map[string]string{"labels": r.inputs.Labels, "annotations": r.inputs.Annotations} {
		for name, value := range entries {
			fields.Set(manifest, fields.Named("metadata", section, name), value)
		}
	}
}

// hasSetting reports whether an object has the controller's annotation or label of this name with this value, such as
// kustomize.toolkit.fluxcd.io/prune: disabled.
func (r postRenderer) hasSetting(object map[string]any, name, value string) bool {
	for _, section := range []string{"annotations", "labels"} {
		if found, _, _ := unstructured.NestedString(object, "metadata", section, r.group+"/"+name); strings.EqualFold(found, value) {
			return true
		}
	}
	return false
}

// kustomizationPostRenderer handles the objects of a Kustomization.
type kustomizationPostRenderer struct {
	postRenderer
	prunes bool
	secret secretVariables
}

func (r kustomizationPostRenderer) Finish(objects []*sources.Object) (finished []*sources.Object, warnings []string, err error) {
	if r.inputs.Variables == nil {
		return objects, nil, nil
	}
	s := substitution{Objects: map[int]*sources.Object{}, Variables: r.inputs.Variables, Strict: r.inputs.StrictVariables, Secret: r.secret}
	for i, object := range objects {
		if strings.Contains(string(object.JSON), "$") && !r.hasSetting(object.Value(), "substitute", "disabled") {
			s.Objects[i] = object
		}
	}
	done, err := s.withinLimits()
	if err != nil {
		return nil, nil, err
	}
	finished = slices.Clone(objects)
	for i, object := range done.Objects {
		finished[i] = object
	}
	return finished, done.Warnings, nil
}

// identify fills in an object's kind and name from its JSON, and reports whether it has both.
func identify(object *sources.Object) bool {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
	}
	err := json.Unmarshal(object.JSON, &header)
	object.APIVersion, object.Kind, object.Namespace, object.Name = header.APIVersion, header.Kind, header.Metadata.Namespace, header.Metadata.Name
	return err == nil && object.Kind != "" && object.Name != ""
}

func (r kustomizationPostRenderer) Prepare(_ cluster.Key, manifest map[string]any, live *cluster.Object) diff.ApplySemantics {
	r.addMetadata(manifest)
	return diff.ApplySemantics{StripsKubectl: !r.hasSetting(manifest, "ssa", "Merge") && (live == nil || !r.hasSetting(live.Content(), "ssa", "Merge"))}
}

func (r kustomizationPostRenderer) Caveats(manifest map[string]any, live *cluster.Object) foreign.Caveats {
	switch {
	case r.hasSetting(manifest, "reconcile", "disabled") || r.hasSetting(manifest, "ssa", "Ignore"),
		live != nil && (r.hasSetting(live.Content(), "reconcile", "disabled") || r.hasSetting(live.Content(), "ssa", "Ignore")):
		return foreign.Caveats{Untouched: "Flux is told to leave it alone"}
	case live != nil && r.hasSetting(manifest, "ssa", "IfNotPresent"):
		return foreign.Caveats{Untouched: "Flux only creates it (ssa: IfNotPresent)"}
	case r.ignoresWhole(manifest, live):
		return foreign.Caveats{Untouched: "a rule in spec.ignore covers all of it"}
	}
	return foreign.Caveats{}
}

func (r kustomizationPostRenderer) Removal(live *cluster.Object) foreign.Removal {
	content := live.Content()
	switch owner, _ := r.TrackedBy(live.Key, foreign.MetadataOf(live)); {
	case owner != r.app:
		return foreign.Removal{Untracked: true}
	case !r.prunes:
		return foreign.Removal{Keep: true, Note: "is never pruned (spec.prune is false)"}
	case r.hasSetting(content, "prune", "disabled") || r.hasSetting(content, "reconcile", "disabled") || r.hasSetting(content, "ssa", "Ignore"):
		return foreign.Removal{Keep: true, Note: "is never pruned: Flux is told to leave it"}
	}
	return foreign.Removal{}
}
