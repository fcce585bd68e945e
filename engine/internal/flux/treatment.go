package flux

import (
	"encoding/json"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// marked is what both controllers do to an app's objects.
type marked struct {
	common
	app    cluster.Key
	recipe foreign.Recipe
	scoped []scopedRule
}

func (m marked) stamp(manifest map[string]any) {
	for section, entries := range map[string]map[string]string{"labels": m.recipe.Labels, "annotations": m.recipe.Annotations} {
		for name, value := range entries {
			fields.Set(manifest, fields.Named("metadata", section, name), value)
		}
	}
}

// says reports whether an annotation or label of the controller's group has a value.
func (m marked) says(object map[string]any, name, value string) bool {
	for _, section := range []string{"annotations", "labels"} {
		if found, _, _ := unstructured.NestedString(object, "metadata", section, m.group+"/"+name); strings.EqualFold(found, value) {
			return true
		}
	}
	return false
}

// built is the treatment of a Kustomization's objects.
type built struct {
	marked
	prunes bool
}

func (b built) Finish(objects []*sources.Object) ([]*sources.Object, error) {
	if b.recipe.Variables == nil {
		return objects, nil
	}
	finished := make([]*sources.Object, len(objects))
	for i, object := range objects {
		if finished[i] = object; !strings.Contains(string(object.JSON), "$") || b.says(object.Value(), "substitute", "disabled") {
			continue
		}
		var err error
		if finished[i], err = b.substitute(object); err != nil {
			return nil, err
		}
	}
	return finished, nil
}

// substitute works on YAML, as Flux does, so that a value may turn out to be a number.
func (b built) substitute(object *sources.Object) (*sources.Object, error) {
	fail := func(remedy, format string, args ...any) (*sources.Object, error) {
		return nil, fault.New(fault.Diff, fault.Render, remedy, format, args...).At(object.File, object.Line)
	}
	document, err := yaml.JSONToYAML(object.JSON)
	if err != nil {
		return nil, err
	}
	text, err := envsubst.Eval(string(document), func(name string) (string, bool) {
		value, set := b.recipe.Variables[name]
		return strings.ReplaceAll(value, "\n", ""), set
	})
	if err != nil {
		return fail("Set the variable, give it a default, or write $${ for ${.", "substituting in %s/%s: %v", object.Kind, object.Name, err)
	}
	substituted := *object
	// The parser's words could quote a variable that came from a Secret.
	if substituted.JSON, err = yaml.YAMLToJSON([]byte(text)); err != nil || !name(&substituted) {
		return fail("Quote the variable, or correct its value.", "%s/%s is no manifest once its variables are filled in", object.Kind, object.Name)
	}
	return &substituted, nil
}

// name fills in an object's identity from its JSON, and reports whether it has one.
func name(object *sources.Object) bool {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
	}
	err := json.Unmarshal(object.JSON, &header)
	object.APIVersion, object.Kind, object.Namespace, object.Name = header.APIVersion, header.Kind, header.Metadata.Namespace, header.Metadata.Name
	return err == nil && object.Kind != "" && object.Name != ""
}

func (b built) Prepare(_ cluster.Key, manifest map[string]any, live *cluster.Object) diff.Habits {
	b.stamp(manifest)
	return diff.Habits{StripsKubectl: !b.says(manifest, "ssa", "Merge") && (live == nil || !b.says(live.Content(), "ssa", "Merge"))}
}

func (b built) Outlook(manifest map[string]any, live *cluster.Object) foreign.Outlook {
	switch {
	case b.says(manifest, "reconcile", "disabled") || b.says(manifest, "ssa", "Ignore"),
		live != nil && (b.says(live.Content(), "reconcile", "disabled") || b.says(live.Content(), "ssa", "Ignore")):
		return foreign.Outlook{Untouched: "Flux is told to leave it alone"}
	case live != nil && b.says(manifest, "ssa", "IfNotPresent"):
		return foreign.Outlook{Untouched: "Flux only creates it (ssa: IfNotPresent)"}
	}
	return foreign.Outlook{}
}

func (b built) Removal(live *cluster.Object) foreign.Removal {
	content := live.Content()
	switch owner, _ := b.Mark(live.Key, foreign.MetadataOf(live)); {
	case owner != b.app:
		return foreign.Removal{Stranger: true}
	case !b.prunes:
		return foreign.Removal{Keep: true, Note: "is never pruned (spec.prune is false)"}
	case b.says(content, "prune", "disabled") || b.says(content, "reconcile", "disabled") || b.says(content, "ssa", "Ignore"):
		return foreign.Removal{Keep: true, Note: "is never pruned: Flux is told to leave it"}
	}
	return foreign.Removal{}
}
