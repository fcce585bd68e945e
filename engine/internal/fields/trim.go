package fields

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Trimmed describes what Trim has removed.
type Trimmed struct{ Repeats, Unknown []string }

// Trim removes in place what a server-side apply refuses, but a client-side apply only gets a warning for. Of list items
// with one key, such as two env entries of one name, the last stays. A built-in type's unknown fields go.
func Trim(content map[string]any, shape Shape) (removed Trimmed) {
	trim(content, shape, nil, &removed)
	return removed
}

func trim(content any, shape Shape, path Path, removed *Trimmed) any {
	if !shape.known() {
		return content
	}
	switch content := content.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(content)) {
			// A custom resource's schema may have gained the field since it was read, so that is left for Check.
			if _, declared := shape.declared(name); !declared && !shape.open() && shape.BuiltIn() != "" {
				removed.Unknown = append(removed.Unknown, fmt.Sprintf("unknown field %s", Field(path, name)))
				delete(content, name)
			} else {
				content[name] = trim(content[name], shape.field(name), Field(path, name), removed)
			}
		}
	case []any:
		return trimItems(content, shape, path, removed)
	}
	return content
}

func trimItems(items []any, shape Shape, path Path, removed *Trimmed) []any {
	last := map[string]int{}
	for i := 0; shape.associative() && i < len(items); i++ {
		last[shape.element(items[i]).String()] = i
	}
	kept := make([]any, 0, len(items))
	for i, item := range items {
		element := fieldpath.IndexElement(i)
		if shape.associative() {
			if element = shape.element(item); last[element.String()] != i {
				removed.Repeats = append(removed.Repeats, fmt.Sprintf("%s lists %s twice", path, element))
				continue
			}
		}
		kept = append(kept, trim(item, shape.item(), Child(path, element), removed))
	}
	return kept
}
