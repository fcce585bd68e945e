package plan

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

// place is a key of a chart's values that a guess may set.
type place struct {
	// key has only the names on the way, and path also the indexes of list items.
	key   []string
	path  []manifest.Step
	value any
	// bonus ranks a place in a list item that is named after the object.
	bonus int
}

func (at place) child(step manifest.Step, value any) place {
	if at.path = append(slices.Clip(at.path), step); step.Field != "" {
		at.key = append(slices.Clip(at.key), step.Field)
	}
	at.value = value
	return at
}

// outer is the key of the outermost list that the place is in, or else its own.
func (at place) outer() []string {
	if i := slices.IndexFunc(at.path, func(step manifest.Step) bool { return step.Field == "" }); i >= 0 {
		return at.key[:i]
	}
	return at.key
}

// lift turns settings under the place's key into one of its whole list, if it is in one. Helm replaces lists whole.
func (at place) lift(settings []edit.Change, values map[string]any) []edit.Change {
	if len(at.path) == len(at.key) || len(settings) == 0 {
		return settings
	}
	var changed any = values
	for _, one := range settings {
		one.Remove = one.Value == nil
		var err error
		if changed, err = one.From(len(at.key)).Under(at.path...).On(changed); err != nil {
			return nil
		}
	}
	list, _ := manifest.Get(changed, manifest.Fields(at.outer()...))
	return []edit.Change{setting(at.outer(), list)}
}

// places lists every key that has a value or that a template names.
func (p *planner) places() (all []place) {
	var visit func(place)
	visit = func(at place) {
		fields, _ := at.value.(map[string]any)
		for _, name := range sortedKeys(fields) {
			child := at.child(manifest.Step{Field: name}, fields[name])
			all = append(all, child)
			visit(child)
		}
		for i, value := range listAt(at.value) {
			item := at.child(manifest.Step{Index: i}, value)
			if name := manifest.StringAt(value, "name"); name != "" && strings.Contains(p.object.Name, name) {
				// A template that ranges over such items may copy a key that this one lacks yet.
				item.bonus = sameName
				for _, step := range p.change.Path {
					if _, has := manifest.Get(value, []manifest.Step{step}); step.Field != "" && !has {
						all = append(all, item.child(step, nil))
					}
				}
			}
			visit(item)
		}
	}
	// An image's parts may be keys of the top level.
	all = append(all, place{value: p.layout.Effective})
	visit(all[0])
	seen := map[string]bool{}
	for _, mention := range p.layout.Mentioned {
		path := manifest.Fields(mention.Key...)
		if _, has := manifest.Get(p.layout.Effective, path); !has && !seen[keyID(mention.Key)] {
			seen[keyID(mention.Key)] = true
			all = append(all, place{key: mention.Key, path: path})
		}
	}
	slices.SortStableFunc(all, func(a, b place) int { return slices.Compare(a.key, b.key) })
	return all
}
