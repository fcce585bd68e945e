package flux

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
)

func inSpec(object *cluster.Object, path ...manifest.Step) []foreign.Place {
	return []foreign.Place{{Object: object.Key, Path: slices.Concat(manifest.Fields("spec"), path)}}
}

// Places implements foreign.Placer.
func (kustomizations) Places(object *cluster.Object, lookup foreign.Lookup) foreign.Places {
	post, variables := decode(object.JSON).Spec.PostBuild, map[string][]foreign.Place{}
	add := func(key cluster.Key, data map[string]string, path ...string) {
		for name, value := range data {
			if key.Kind == "Secret" {
				value = ""
			}
			variables[name] = slices.Insert(variables[name], 0, foreign.Place{Object: key, Path: manifest.Fields(append(path, name)...), Value: value})
		}
	}
	for _, from := range post.SubstituteFrom {
		var stored struct{ Data map[string]string }
		key := cluster.Key{Kind: from.Kind, Namespace: object.Key.Namespace, Name: from.Name}
		// The app warns of an object that cannot be read.
		if holder, _ := lookup(key); holder != nil && holder.Decode(&stored) == nil {
			add(key, stored.Data, "data")
		}
	}
	add(object.Key, post.Substitute, "spec", "postBuild", "substitute")
	return func(option []manifest.Step) []foreign.Place {
		switch name := option[1].Field; {
		case option[0].Field == foreign.Variable(name)[0].Field:
			return variables[name]
		case name == "namespace":
			return inSpec(object, manifest.Step{Field: "targetNamespace"})
		case option[0].Field == "kustomize":
			if _, has := embedded.Get(object.Content(), slices.Concat(manifest.Fields("spec"), option[1:])); !has && name == "images" {
				// An entry without a new name is given its own.
				option = append(slices.Clone(option[:3]), manifest.Step{Field: "name"})
			}
			return inSpec(object, option[1:]...)
		}
		return nil
	}
}

// Places implements foreign.Placer.
func (releases) Places(object *cluster.Object, lookup foreign.Lookup) foreign.Places {
	layers := layersOf(object, lookup)
	composed, _ := composeValues(decode(object.JSON).Spec.releaseSpec, object.Key.Namespace, lookup)
	either := func(own string, fallback ...string) []foreign.Place {
		return []foreign.Place{
			{Object: object.Key, Path: manifest.Fields("spec", own), IfDeclared: true},
			{Object: object.Key, Path: manifest.Fields(fallback...), IfDeclared: true},
		}
	}
	return func(option []manifest.Step) []foreign.Place {
		switch {
		case option[0].Field == "postRenderers":
			return inSpec(object, option...)
		case option[0].Field != "helm":
			return nil
		case option[1].Field == "releaseName":
			return either("releaseName", "metadata", "name")
		case option[1].Field == "namespace":
			return either("targetNamespace", "metadata", "namespace")
		case option[1].Field == "parameters":
			// These repeat the whole numbers that a targetPath has set.
			return layers.placesOf(manifest.Fields(strings.Split(option[2].Keys["name"], ".")...), composed.merged)
		}
		return layers.placesOf(option[2:], composed.merged)
	}
}

// placesOf lists the layers that have a key. The first has its merged value, which for a targetPath may not be the highest.
func (layers valuesLayers) placesOf(key []manifest.Step, merged map[string]any) (places []foreign.Place) {
	want, _ := manifest.Get(merged, key)
	decided := false
	for _, layer := range layers {
		value, has := manifest.Get(layer.values, key)
		if !has {
			continue
		}
		place, at := foreign.Place{Object: layer.object, Path: layer.path}, len(places)
		if !layer.single {
			place.Path = slices.Concat(layer.path, key)
		}
		if embedded.IsScalar(value) && layer.object.Kind != "Secret" {
			place.Value = fmt.Sprint(value)
		}
		if !decided && declaration.Same(value, want) {
			decided, at = true, 0
		}
		places = slices.Insert(places, at, place)
	}
	return places
}
