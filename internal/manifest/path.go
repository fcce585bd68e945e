package manifest

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Step is one step of a path to a field: a map key, or a list item found by
// its key fields, or else by its index.
type Step struct {
	Field string
	Keys  map[string]string
	Index int
	// Before says where to add an item that its list lacks: ahead of all these items. If it is empty, the item
	// goes last.
	Before []Step
	// Placed says that the item's position in its list matters, as it does for an init container.
	Placed bool
}

// Fields is the path through the given map keys.
func Fields(names ...string) []Step {
	path := make([]Step, len(names))
	for i, name := range names {
		path[i].Field = name
	}
	return path
}

// LineOf returns the line of a field, or else of the nearest field that encloses it.
func (d Document) LineOf(path ...Step) int {
	line, _ := d.Find(path)
	return line
}

// Find is LineOf, and also says how many steps of the path are spelt out.
func (d Document) Find(path []Step) (line, steps int) {
	node, line := d.Node, d.Line
	for i, step := range path {
		key, value := Child(node, step)
		if value == nil {
			return line, i
		}
		node, line = value, key.Line
	}
	return line, len(path)
}

// Child takes one step down a syntax tree, through aliases and merges. A list
// item is its own key. Both results are nil where there is no such child.
func Child(node *yaml.Node, step Step) (key, value *yaml.Node) {
	if node == nil {
		return nil, nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case node.Kind == yaml.MappingNode && step.Field != "":
		return field(node, step.Field)
	case node.Kind == yaml.SequenceNode && step.Field == "":
		index := step.pick(len(node.Content), func(i int, name string) (string, bool) {
			if _, value := Child(node.Content[i], Step{Field: name}); value != nil {
				return value.Value, true
			}
			return "", false
		})
		if index >= 0 {
			return node.Content[index], node.Content[index]
		}
	}
	return nil, nil
}

func field(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, value = mapping.Content[i], mapping.Content[i+1]
		if key.Value == name {
			return key, value
		}
		if key.Tag != "!!merge" {
			continue
		}
		for _, source := range slices.Concat([]*yaml.Node{value}, value.Content) {
			if key, value := Child(source, Step{Field: name}); value != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// Get returns the field of an unstructured value.
func Get(value any, path []Step) (any, bool) {
	for _, step := range path {
		if step.Field != "" {
			fields, _ := value.(map[string]any)
			var found bool
			if value, found = fields[step.Field]; !found {
				return nil, false
			}
			continue
		}
		items, _ := value.([]any)
		index := step.IndexIn(items)
		if index < 0 {
			return nil, false
		}
		value = items[index]
	}
	return value, true
}

// IndexIn returns the position of the item that the step names, or -1.
func (s Step) IndexIn(items []any) int {
	return s.pick(len(items), func(i int, name string) (string, bool) {
		fields, _ := items[i].(map[string]any)
		value, found := fields[name]
		return fmt.Sprint(value), found
	})
}

// pick returns the item that matches the most keys and contradicts none. An item need not have every key,
// because a source may leave one to its default, such as a port's protocol.
func (s Step) pick(count int, keyOf func(item int, name string) (string, bool)) int {
	if len(s.Keys) == 0 {
		if s.Field != "" || s.Index < 0 || s.Index >= count {
			return -1
		}
		return s.Index
	}
	best, most := -1, 0
	for i := range count {
		agreed := 0
		for name, want := range s.Keys {
			got, found := keyOf(i, name)
			if !found && name == "protocol" {
				got, found = "TCP", true
			}
			if found && got != want {
				agreed = 0
				break
			}
			if found {
				agreed++
			}
		}
		if agreed > most {
			best, most = i, agreed
		}
	}
	return best
}

// StringAt returns the string under the given map keys of an unstructured value, or "" if there is none.
func StringAt(value any, keys ...string) string {
	found, _ := Get(value, Fields(keys...))
	text, _ := found.(string)
	return text
}
