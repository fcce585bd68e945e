// Package declaration describes changes to the objects that define an app: its Application, HelmRelease or
// Kustomization, and the ConfigMaps of its values.
//
// It must not do I/O, or know where such an object is declared. That is the job of package declared.
package declaration

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// Change is a change to one field of an object that defines an app.
type Change struct {
	Object cluster.Key
	// Path may go on into a text of YAML, such as helm.values.
	Path []manifest.Step
	// Old is the value that the app has now, or nil.
	Old, Value any
	Remove     bool
	// Append adds Value to the list at Path, whatever that has.
	Append bool
}

// Under aims the change at a part of an object.
func (c Change) Under(object cluster.Key, prefix ...manifest.Step) Change {
	c.Object, c.Path = object, slices.Concat(prefix, c.Path)
	return c
}

// Field spells the path for people.
func (c Change) Field() string {
	var path strings.Builder
	for _, step := range c.Path {
		if step.Field == "" {
			fmt.Fprintf(&path, "[%d]", step.Index)
		} else {
			path.WriteString("." + strings.ReplaceAll(step.Field, ".", `\.`))
		}
	}
	return strings.TrimPrefix(strings.Replace(path.String(), ".spec.sources[0].", ".spec.source.", 1), ".")
}

// String says what to do by hand.
func (c Change) String() string {
	// The value came from JSON.
	value, _ := json.Marshal(c.Value)
	switch where := c.Field() + " of " + c.Object.Kind + "/" + c.Object.Name; {
	case c.Remove:
		return "remove " + where
	case c.Append:
		return fmt.Sprintf("add %s to %s", value, where)
	default:
		return fmt.Sprintf("set %s to %s", where, value)
	}
}

// OfSource is the change as package sources takes it.
func (c Change) OfSource(object *sources.Object) sources.Change {
	return sources.Change{Object: object, Path: c.Path, Label: c.Field(), Value: c.Value, Remove: c.Remove}
}

// In gives the change as it applies to content: to spec.source where that is used in place of spec.sources, and at the
// end of a list for an Append.
func (c Change) In(content any) Change {
	if listed, _ := manifest.Get(content, manifest.Fields("spec", "sources")); isEmpty(listed) && len(c.Path) > 2 && c.Path[1].Field == "sources" && c.Path[2].Index == 0 {
		c.Path = slices.Concat(manifest.Fields("spec", "source"), c.Path[3:])
	}
	if !c.Append {
		return c
	}
	list, _ := embedded.Get(content, c.Path)
	items, _ := list.([]any)
	index := slices.IndexFunc(items, func(item any) bool { return fields.Equal(item, c.Value) })
	if index < 0 {
		index = len(items)
	}
	c.Path, c.Append = append(slices.Clip(c.Path), manifest.Step{Index: index}), false
	return c
}

// Made reports whether content has the change already.
func (c Change) Made(content any) bool {
	value, found := embedded.Get(content, c.Path)
	return found != c.Remove && (c.Remove || fields.Equal(value, c.Value))
}

// Fits reports whether content has the value that the change replaces.
func (c Change) Fits(content any) bool {
	value, _ := embedded.Get(content, c.Path)
	return Same(value, c.Old)
}

// Same compares two values, and lets a number stand for its text, as a parameter's or a count's may.
func Same(a, b any) bool {
	if isEmpty(a) || isEmpty(b) {
		return isEmpty(a) && isEmpty(b)
	}
	return fields.Equal(a, b) || embedded.IsScalar(a) && embedded.IsScalar(b) && fmt.Sprint(a) == fmt.Sprint(b)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// Content gives plain data as unstructured content.
func Content(data any) (content any) {
	// Plain data always encodes.
	encoded, _ := json.Marshal(data)
	_ = kjson.Unmarshal(encoded, &content)
	return content
}

// InApplication lists the changes that give an Application other sources.
func InApplication(key cluster.Key, before, after []sources.Source) []Change {
	changes := Between(Content(before), Content(after))
	for i := range changes {
		changes[i] = changes[i].Under(key, manifest.Fields("spec", "sources")...)
	}
	return changes
}

// Between lists the smallest changes that turn one value into another. Each can be made without the others, so a list
// that loses items, or gains them before its end, changes whole.
func Between(old, want any) []Change { return between(nil, old, want) }

func between(path []manifest.Step, old, want any) (changes []Change) {
	if fields.Equal(old, want) {
		return nil
	}
	if isYAML(path) {
		old, want = unfolded(old, want)
	}
	below := func(step manifest.Step) []manifest.Step { return append(slices.Clip(path), step) }
	oldFields, wasMap := old.(map[string]any)
	wantFields, isMap := want.(map[string]any)
	oldItems, wasList := old.([]any)
	items, isList := want.([]any)
	switch {
	case wasMap && isMap:
		for _, name := range slices.Sorted(maps.Keys(wantFields)) {
			if was, had := oldFields[name]; had {
				changes = append(changes, between(below(manifest.Step{Field: name}), was, wantFields[name])...)
			} else {
				changes = append(changes, Change{Path: below(manifest.Step{Field: name}), Value: wantFields[name]})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(oldFields)) {
			if _, stays := wantFields[name]; !stays {
				changes = append(changes, Change{Path: below(manifest.Step{Field: name}), Old: oldFields[name], Remove: true})
			}
		}
	case wasList && isList && len(items) == len(oldItems):
		for i := range items {
			changes = append(changes, between(below(manifest.Step{Index: i}), oldItems[i], items[i])...)
		}
	case wasList && isList && len(items) > len(oldItems) && fields.Equal(items[:len(oldItems)], oldItems):
		for i := len(oldItems); i < len(items); i++ {
			changes = append(changes, Change{Path: below(manifest.Step{Index: i}), Value: items[i]})
		}
	default:
		changes = []Change{{Path: path, Old: old, Value: want}}
	}
	return changes
}

// isYAML reports whether only the meaning of the text at a path counts, and not its spelling.
func isYAML(path []manifest.Step) bool {
	n := len(path)
	return n >= 2 && path[n-2].Field == "helm" && path[n-1].Field == "values" || n >= 3 && path[n-3].Field == "patches" && path[n-1].Field == "patch"
}

func unfolded(old, want any) (_, _ any) {
	oldText, _ := old.(string)
	text, _ := want.(string)
	before, _ := embedded.Parse(oldText)
	after, _ := embedded.Parse(text)
	// The caller's change of a whole document would have to be a text again.
	_, wasMap := before.(map[string]any)
	_, isMap := after.(map[string]any)
	oldItems, _ := before.([]any)
	items, _ := after.([]any)
	if wasMap && isMap || len(items) > 0 && len(items) == len(oldItems) {
		return before, after
	}
	return old, want
}
