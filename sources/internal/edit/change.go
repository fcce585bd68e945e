package edit

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Change sets or removes one field. Setting creates the maps and list items on the way to it.
type Change struct {
	Path   []manifest.Step
	Value  any
	Remove bool
	// insert moves the item at the path's index, and those after it, instead of replacing it.
	insert bool
}

// Under returns the change with prefix put before its path.
func (c Change) Under(prefix ...manifest.Step) Change {
	c.Path = slices.Concat(prefix, c.Path)
	return c
}

// From returns the change without the first steps of its path.
func (c Change) From(steps int) Change {
	c.Path = c.Path[steps:]
	return c
}

// On returns a changed copy of unstructured content.
func (c Change) On(value any) (any, error) {
	if len(c.Path) == 0 {
		return c.Value, nil
	}
	if _, found := manifest.Get(value, c.Path); c.Remove && !found {
		return value, nil
	}
	if c.Path[0].Field == "" {
		return c.onList(value)
	}
	old, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return nil, errShape
	}
	fields, name := make(map[string]any, len(old)+1), c.Path[0].Field
	maps.Copy(fields, old)
	var err error
	if c.Remove && len(c.Path) == 1 {
		delete(fields, name)
	} else {
		fields[name], err = c.From(1).On(fields[name])
	}
	return fields, err
}

var errShape = errors.New("the source has another shape on the way to this field")

func (c Change) onList(value any) (any, error) {
	items, isList := value.([]any)
	step := c.Path[0]
	index := step.IndexIn(items)
	if !isList && value != nil || index < 0 && len(step.Keys) == 0 && step.Index != len(items) {
		return nil, errShape
	}
	items = slices.Clone(items)
	if c.insert && len(c.Path) == 1 {
		if index < 0 {
			return nil, errShape
		}
		return slices.Insert(items, index, c.Value), nil
	}
	if index < 0 {
		index = len(items)
		for _, follower := range step.Before {
			if at := follower.IndexIn(items); at >= 0 {
				index = min(index, at)
			}
		}
		items = slices.Insert(items, index, newItem(step))
	}
	if c.Remove && len(c.Path) == 1 {
		return slices.Delete(items, index, index+1), nil
	}
	var err error
	items[index], err = c.From(1).On(items[index])
	return items, err
}

// newItem holds a step's keys. Of Kubernetes' list keys only ports are numbers.
func newItem(step manifest.Step) any {
	if len(step.Keys) == 0 {
		return nil
	}
	item := map[string]any{}
	for name, value := range step.Keys {
		item[name] = value
		if number, err := strconv.ParseInt(value, 10, 64); err == nil && strings.HasSuffix(strings.ToLower(name), "port") {
			item[name] = number
		}
	}
	return item
}

// Differences lists the smallest changes that turn one value into another, in an order in which they can be made.
func Differences(old, want any) []Change {
	var changes []Change
	descend := func(step manifest.Step, old, want any) {
		for _, change := range Differences(old, want) {
			changes = append(changes, change.Under(step))
		}
	}
	oldFields, _ := old.(map[string]any)
	fields, _ := want.(map[string]any)
	oldItems, _ := old.([]any)
	items, _ := want.([]any)
	switch {
	case Equal(old, want):
	case len(oldFields) > 0 && len(fields) > 0:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if was, found := oldFields[name]; found {
				descend(manifest.Step{Field: name}, was, fields[name])
			} else {
				changes = append(changes, Change{Path: manifest.Fields(name), Value: fields[name]})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(oldFields)) {
			if _, found := fields[name]; !found {
				changes = append(changes, Change{Path: manifest.Fields(name), Remove: true})
			}
		}
	case len(oldItems) > 0 && len(items) > 0:
		for i := 0; i < len(items) || i < len(oldItems); i++ {
			step := manifest.Step{Index: i}
			switch {
			case i >= len(oldItems):
				changes = append(changes, Change{Path: []manifest.Step{step}, Value: items[i]})
			case len(oldItems) > len(items) && (i >= len(items) || !Equal(oldItems[i], items[i])):
				changes = append(changes, Change{Path: []manifest.Step{step}, Remove: true})
				oldItems = slices.Delete(slices.Clone(oldItems), i, i+1)
				i--
			case len(oldItems) < len(items) && !Equal(oldItems[i], items[i]) && slices.ContainsFunc(items[i+1:], func(item any) bool { return Equal(item, oldItems[i]) }):
				changes = append(changes, Change{Path: []manifest.Step{step}, Value: items[i], insert: true})
				oldItems = slices.Insert(slices.Clone(oldItems), i, items[i])
			default:
				descend(step, oldItems[i], items[i])
			}
		}
	default:
		changes = []Change{{Value: want}}
	}
	return changes
}
