package fields

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/reconsole/reconsole/internal/text"
)

// Violation is a place where a manifest does not fit its schema. It never quotes a value.
type Violation struct {
	// Location has the map keys and list indexes that lead to it.
	Location []any
	Message  string
	Remedy   string
}

// Check finds the first unknown field, repeated list key or value of the wrong type.
func Check(content map[string]any, shape Shape) *Violation {
	return check(content, shape, nil, nil)
}

func check(content any, shape Shape, path Path, location []any) *Violation {
	if !shape.known() || content == nil {
		return nil
	}
	switch content := content.(type) {
	case map[string]any:
		if shape.atom.Map != nil {
			return checkEntries(content, shape, path, location)
		}
	case []any:
		if shape.atom.List != nil {
			return checkItems(content, shape, path, location)
		}
	default:
		if shape.atom.Scalar != nil && fits(content, *shape.atom.Scalar) {
			return nil
		}
	}
	remedy := "Correct the value."
	if shape.atom.Scalar != nil && *shape.atom.Scalar == schema.String {
		remedy = "Put the value in quotes."
	}
	return &Violation{location, fmt.Sprintf("%s must be %s", path, shape.expected()), remedy}
}

func fits(val any, scalar schema.Scalar) bool {
	switch val.(type) {
	case string:
		return scalar == schema.String || scalar == schema.Untyped
	case bool:
		return scalar == schema.Boolean || scalar == schema.Untyped
	}
	return scalar == schema.Numeric || scalar == schema.Untyped
}

func (s Shape) expected() string {
	switch {
	case s.atom.Map != nil:
		return "a map"
	case s.atom.List != nil:
		return "a list"
	case s.atom.Scalar == nil || *s.atom.Scalar == schema.Untyped:
		return "a single value"
	case *s.atom.Scalar == schema.Numeric:
		return "a number"
	}
	return "a " + string(*s.atom.Scalar)
}

func checkEntries(entries map[string]any, shape Shape, path Path, location []any) *Violation {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		path, location := Field(path, name), append(slices.Clip(location), name)
		if _, declared := shape.declared(name); !declared && !shape.open() {
			return unknownField(name, shape, path, location)
		}
		if violation := check(entries[name], shape.field(name), path, location); violation != nil {
			return violation
		}
	}
	return nil
}

func unknownField(name string, shape Shape, path Path, location []any) *Violation {
	var names []string
	for _, field := range shape.atom.Fields {
		names = append(names, field.Name)
	}
	if nearest := text.Nearest(name, names); nearest != "" {
		return &Violation{location, fmt.Sprintf("unknown field %s; did you mean %s?", path, nearest), fmt.Sprintf("Rename it to %s.", nearest)}
	}
	return &Violation{location, fmt.Sprintf("unknown field %s", path), "Remove it, or check its indentation; `kubectl explain` lists the valid fields."}
}

func checkItems(items []any, shape Shape, path Path, location []any) *Violation {
	seen := map[string]bool{}
	for i, item := range items {
		element, location := fieldpath.IndexElement(i), append(slices.Clip(location), i)
		if shape.associative() {
			if element = shape.element(item); seen[element.String()] {
				return &Violation{location, fmt.Sprintf("%s lists %s twice", path, element), "Keep one of the two entries: server-side apply cannot tell them apart."}
			}
			seen[element.String()] = true
		}
		if violation := check(item, shape.item(), Child(path, element), location); violation != nil {
			return violation
		}
	}
	return nil
}
