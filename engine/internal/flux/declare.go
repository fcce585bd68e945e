package flux

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

func (common) Prompt(app *foreign.App, now time.Time) []foreign.Patch {
	return []foreign.Patch{request(app.Key, now, requestedAt)}
}

func under(key cluster.Key, changes []declaration.Change, path ...string) []declaration.Change {
	for i := range changes {
		changes[i] = changes[i].Under(key, manifest.Fields(path...)...)
	}
	return changes
}

func (k kustomizations) ReadWithSources(object *cluster.Object, lookup foreign.Lookup) *foreign.App {
	return k.Read(object, lookup)
}

func (kustomizations) ValueFields() []string                      { return []string{"images", "patches"} }
func (kustomizations) ValueObjects(*cluster.Object) []cluster.Key { return nil }

func (kustomizations) Declare(object *cluster.Object, _ foreign.Lookup, before, after []sources.Source) ([]declaration.Change, error) {
	content := object.Content()
	spec := func(options *sources.Kustomize) any {
		var images []any
		for i, override := range options.Images {
			entry, _ := manifest.Get(content, []manifest.Step{{Field: "spec"}, {Field: "images"}, {Index: i}})
			images = append(images, imageEntry(override, manifest.StringAt(entry, "newName") != ""))
		}
		return declaration.Content(map[string]any{"images": images, "patches": options.Patches})
	}
	return under(object.Key, declaration.Between(spec(before[0].Kustomize), spec(after[0].Kustomize)), "spec"), nil
}

// imageEntry is the inverse of what defineSource makes of an entry of spec.images.
func imageEntry(override string, hasNewName bool) map[string]any {
	name, reference, _ := strings.Cut(override, "=")
	newName, digest, _ := strings.Cut(reference, "@")
	tag := ""
	if colon := strings.LastIndex(newName, ":"); colon > strings.LastIndex(newName, "/") {
		newName, tag = newName[:colon], newName[colon+1:]
	}
	entry := map[string]any{"name": name}
	for key, value := range map[string]string{"newName": newName, "newTag": tag, "digest": digest} {
		if value != "" && (key != "newName" || hasNewName || newName != name) {
			entry[key] = value
		}
	}
	return entry
}

func (h releases) ReadWithSources(object *cluster.Object, lookup foreign.Lookup) *foreign.App {
	return h.readRelease(object, lookup, true)
}

func (releases) ValueFields() []string { return []string{"values", "valuesFrom", "postRenderers"} }

func (releases) ValueObjects(object *cluster.Object) (keys []cluster.Key) {
	for _, ref := range decode(object.JSON).Spec.ValuesFrom {
		if ref.Kind == "ConfigMap" {
			keys = append(keys, cluster.Key{Kind: ref.Kind, Namespace: object.Key.Namespace, Name: ref.Name})
		}
	}
	return keys
}

func (releases) Declare(object *cluster.Object, lookup foreign.Lookup, before, after []sources.Source) (changes []declaration.Change, err error) {
	layers := layersOf(object, lookup)
	all := declaration.Between(valuesOf(before[0]), valuesOf(after[0]))
	for _, change := range all {
		placed, err := layers.place(change, all)
		if err != nil {
			return nil, err
		}
		changes = append(changes, placed...)
	}
	old, want := before[0].Fallback.Release.PostRenderers, after[0].Fallback.Release.PostRenderers
	return append(changes, under(object.Key, declaration.Between(declaration.Content(old), declaration.Content(want)), "spec", "postRenderers")...), nil
}

// valuesOf is all that chartSource, and any edit since, gives to the chart.
func valuesOf(source sources.Source) any {
	values, _ := declaration.Content(source.Helm.ValuesObject).(map[string]any)
	if values == nil {
		values = map[string]any{}
	}
	for _, parameter := range source.Helm.Parameters {
		parse := strvals.ParseInto
		if parameter.ForceString {
			parse = strvals.ParseIntoString
		}
		// The chart has been rendered with it.
		_ = parse(parameter.Name+"="+literally.Replace(parameter.Value), values)
	}
	return values
}

// valuesLayer is one place from which a HelmRelease has values.
type valuesLayer struct {
	object cluster.Key
	// path leads to the values in that object.
	path   []manifest.Step
	values any
	// single says that the text at path is the one value of a targetPath.
	single bool
}

// valuesLayers go from the highest precedence to the lowest, so the inline values come first.
type valuesLayers []valuesLayer

func layersOf(object *cluster.Object, lookup foreign.Lookup) valuesLayers {
	spec := decode(object.JSON).Spec
	layers := valuesLayers{{object: object.Key, path: manifest.Fields("spec", "values"), values: declaration.Content(spec.Values)}}
	for _, ref := range slices.Backward(spec.ValuesFrom) {
		key, own := cluster.Key{Kind: ref.Kind, Namespace: object.Key.Namespace, Name: ref.Name}, map[string]any{}
		if text, found, _ := ref.read(key, lookup); found && ref.addTo(own, text) == nil {
			layers = append(layers, valuesLayer{key, manifest.Fields("data", ref.key()), declaration.Content(own), ref.TargetPath != ""})
		}
	}
	return layers
}

// place makes a change of the merged values where that value comes from. A removal must go into each layer that has it.
func (layers valuesLayers) place(change declaration.Change, all []declaration.Change) (placed []declaration.Change, err error) {
	// Helm merges maps, and takes a list whole from one layer.
	merged := change.Path
	if i := slices.IndexFunc(merged, func(step manifest.Step) bool { return step.Field == "" }); i >= 0 {
		merged = merged[:i]
	}
	everywhere := change.Remove && len(merged) == len(change.Path)
	for _, layer := range layers {
		if _, has := manifest.Get(layer.values, merged); !has || !everywhere && !change.Fits(layer.values) {
			continue
		}
		made, err := layer.make(change)
		if placed = append(placed, made); err != nil || !everywhere {
			return placed, err
		}
	}
	if placed != nil {
		return placed, nil
	}
	made, err := layers.forNewKey(change, all).make(change)
	return []declaration.Change{made}, err
}

// forNewKey is the layer in which a sibling changes too. Otherwise it is the inline values, which no other app shares,
// unless the HelmRelease has all its values in ConfigMaps.
func (layers valuesLayers) forNewKey(change declaration.Change, all []declaration.Change) valuesLayer {
	parent := len(change.Path) - 1
	for _, other := range all {
		if parent < 1 || len(other.Path) != len(change.Path) || !reflect.DeepEqual(other.Path[:parent], change.Path[:parent]) {
			continue
		}
		i := slices.IndexFunc(layers, func(layer valuesLayer) bool {
			_, has := manifest.Get(layer.values, other.Path)
			return has
		})
		if i >= 0 && layers[i].object.Kind != "Secret" && !layers[i].single {
			return layers[i]
		}
	}
	for _, layer := range layers {
		if fields, _ := layer.values.(map[string]any); layer.object.Kind != "Secret" && !layer.single && len(fields) > 0 {
			return layer
		}
	}
	return layers[0]
}

func (l valuesLayer) make(change declaration.Change) (declaration.Change, error) {
	change.Old, _ = manifest.Get(l.values, change.Path)
	switch {
	case l.object.Kind == "Secret":
		return change, fmt.Errorf("the value %s comes from Secret/%s, which is never written: change it where that is kept", change.Field(), l.object.Name)
	case !l.single:
		return change.Under(l.object, l.path...), nil
	case !embedded.IsScalar(change.Value) || !embedded.IsScalar(change.Old):
		return change, fmt.Errorf("ConfigMap/%s gives %s through a targetPath, which takes a single value: change it there by hand", l.object.Name, change.Field())
	}
	return declaration.Change{Object: l.object, Path: l.path, Old: fmt.Sprint(change.Old), Value: fmt.Sprint(change.Value)}, nil
}
