package declared

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
)

// parameters are those that are written out at a path of a file, or else of the ApplicationSet.
type parameters struct {
	file  *definition.ParameterFile
	path  []manifest.Step
	value any
}

// guess is an edit that might change a generated Application as wanted.
type guess struct {
	declaration.Change
	file       *definition.ParameterFile
	inTemplate bool
	kinship    int
}

// walkGenerators visits the fields of a set's generators, also inside a matrix or a merge.
func walkGenerators(at []manifest.Step, owner any, visit func(at []manifest.Step, field string, value any)) {
	list, _ := manifest.Get(owner, manifest.Fields("generators"))
	entries, _ := list.([]any)
	for i, entry := range entries {
		kinds, _ := entry.(map[string]any)
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			inner := slices.Concat(at, []manifest.Step{{Field: "generators"}, {Index: i}, {Field: kind}})
			generator, _ := kinds[kind].(map[string]any)
			for _, field := range slices.Sorted(maps.Keys(generator)) {
				visit(append(slices.Clip(inner), manifest.Step{Field: field}), field, generator[field])
			}
			walkGenerators(inner, generator, visit)
		}
	}
}

func eachGeneratorField(set any, visit func(at []manifest.Step, field string, value any)) {
	spec, _ := manifest.Get(set, manifest.Fields("spec"))
	walkGenerators(manifest.Fields("spec"), spec, visit)
}

func parametersIn(set any) (all []parameters) {
	eachGeneratorField(set, func(at []manifest.Step, field string, value any) {
		if text, isText := value.(string); isText && field == "elementsYaml" {
			value, _ = embedded.Parse(text)
		}
		if field == "elements" || field == "elementsYaml" || field == "values" {
			all = append(all, parameters{nil, at, value})
		}
	})
	return all
}

// overrides lists where, besides its template, a set may set an Application's fields.
func overrides(set any) (places [][]manifest.Step) {
	if manifest.StringAt(set, "spec", "templatePatch") != "" {
		places = append(places, manifest.Fields("spec", "templatePatch"))
	}
	eachGeneratorField(set, func(at []manifest.Step, field string, value any) {
		// The CRD makes Argo CD write an empty template into each generator.
		if spec, _ := manifest.Get(value, manifest.Fields("spec")); field == "template" && strings.Join(fields.Strings(spec), "") != "" {
			places = append(places, at)
		}
	})
	return places
}

// templateGuesses makes the change in each template that has the old value. That is never one with an action in its place.
func templateGuesses(set any, change declaration.Change) (guesses []guess) {
	for _, at := range append([][]manifest.Step{manifest.Fields("spec", "template")}, overrides(set)...) {
		moved := change.Under(change.Object, at...)
		if !moved.Fits(set) {
			continue
		}
		g := guess{Change: moved, inTemplate: true}
		// A template that has the field's section comes first.
		if _, has := embedded.Get(set, moved.Path[:len(moved.Path)-1]); has {
			g.kinship = 1
		}
		guesses = append(guesses, g)
	}
	return likeliestFirst(guesses)
}

// parameterGuesses lists edits of parameters, those of the app's own element or file first.
func parameterGuesses(all []parameters, app map[string]any, change declaration.Change) (guesses []guess) {
	spelt := fmt.Sprint(app)
	for _, p := range all {
		byName := 0
		if p.file != nil {
			for _, word := range []string{path.Base(path.Dir(p.file.Name)), strings.TrimSuffix(path.Base(p.file.Name), path.Ext(p.file.Name))} {
				if strings.Contains(spelt, word) {
					byName += len(word)
				}
			}
		}
		for _, g := range embedded.Guesses(p.value, app, embedded.Edit{Path: change.Path, Value: change.Value, Remove: change.Remove}) {
			old, _ := embedded.Get(p.value, g.Path)
			edit := declaration.Change{Path: g.Path, Old: old, Value: g.Value, Remove: g.Remove}
			guesses = append(guesses, guess{Change: edit.Under(change.Object, p.path...), file: p.file, kinship: g.Kinship + byName})
		}
	}
	return likeliestFirst(guesses)
}

func likeliestFirst(guesses []guess) []guess {
	slices.SortStableFunc(guesses, func(a, b guess) int { return cmp.Compare(b.kinship, a.kinship) })
	return guesses
}
