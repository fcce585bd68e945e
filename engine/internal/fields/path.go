// Package fields sees an object as server-side apply does: as leaves, each with a path and owners. It also knows which
// values the server stores alike, such as 1024Mi and 1Gi, or a default and an absent field.
//
// It must not do I/O, and knows nothing of apps, sources or what a sync should do.
package fields

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Path leads to a field. An index appears only inside an atomic value.
type Path = fieldpath.Path

// ID identifies a path, and can be a map key. The path's printed form would be ambiguous, because a key may contain
// dots.
type ID string

const idSeparator = "\x00"

// IDOf is a path's ID.
func IDOf(path Path) ID {
	var id strings.Builder
	for _, element := range path {
		id.WriteString(string(elementID(element)))
	}
	return ID(id.String())
}

// separatorEscaper keeps a map key that contains the separator from looking like two keys.
var separatorEscaper = strings.NewReplacer(idSeparator, "\x01\x02", "\x01", "\x01\x01")

func elementID(element fieldpath.PathElement) ID {
	return ID(separatorEscaper.Replace(element.String()) + idSeparator)
}

// Under reports whether the path is prefix or lies beneath it.
func (id ID) Under(prefix ID) bool { return strings.HasPrefix(string(id), string(prefix)) }

// Ancestors are the IDs of the paths that lead to this one, shortest first.
func (id ID) Ancestors() []ID {
	var ancestors []ID
	for i := range len(id) - 1 {
		if id[i] == idSeparator[0] {
			ancestors = append(ancestors, id[:i+1])
		}
	}
	return ancestors
}

// Named is the path through these map keys.
func Named(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i] = fieldpath.FieldNameElement(name)
	}
	return path
}

// Child extends a path without sharing its memory.
func Child(path Path, element fieldpath.PathElement) Path {
	return append(slices.Clip(path), element)
}

// Field extends a path by a map key.
func Field(path Path, name string) Path { return Child(path, fieldpath.FieldNameElement(name)) }

// Segments splits a path for display. A list and its item are one segment, such as containers[name="web"].
func Segments(path Path) []string {
	var segments []string
	for _, element := range path {
		if element.FieldName != nil || len(segments) == 0 {
			segments = append(segments, strings.TrimPrefix(element.String(), "."))
		} else {
			segments[len(segments)-1] += element.String()
		}
	}
	return segments
}

// LastName is the path's last element, if that is a map key.
func LastName(path Path) string {
	if len(path) == 0 || path[len(path)-1].FieldName == nil {
		return ""
	}
	return *path[len(path)-1].FieldName
}

// itemIndex finds a list's item, or returns -1. If two have the same key the last one wins, as in a container's env.
func itemIndex(list []any, element fieldpath.PathElement) int {
	if element.Index != nil {
		if *element.Index < len(list) {
			return *element.Index
		}
		return -1
	}
	for i, item := range slices.Backward(list) {
		if isItem(item, element) {
			return i
		}
	}
	return -1
}

func isItem(item any, element fieldpath.PathElement) bool {
	if element.Value != nil {
		return value.Equals(value.NewValueInterface(item), *element.Value)
	}
	entry, ok := item.(map[string]any)
	if !ok || element.Key == nil {
		return false
	}
	for _, key := range *element.Key {
		if val, ok := entry[key.Name]; !ok || !value.Equals(value.NewValueInterface(val), key.Value) {
			return false
		}
	}
	return true
}

// Get returns the value at a path.
func Get(root any, path Path) (any, bool) {
	for _, element := range path {
		switch parent := root.(type) {
		case map[string]any:
			if element.FieldName == nil {
				return nil, false
			}
			child, ok := parent[*element.FieldName]
			if !ok {
				return nil, false
			}
			root = child
		case []any:
			index := itemIndex(parent, element)
			if index < 0 {
				return nil, false
			}
			root = parent[index]
		default:
			return nil, false
		}
	}
	return root, true
}

// Has reports whether there is a value at a path.
func Has(root any, path Path) bool {
	_, found := Get(root, path)
	return found
}

// Set puts a value at a path, making the maps and list items on the way.
func Set(root map[string]any, path Path, to any) { set(root, path, to) }

func set(parent any, path Path, to any) any {
	if len(path) == 0 {
		return to
	}
	element := path[0]
	if element.FieldName != nil {
		entries, _ := parent.(map[string]any)
		if entries == nil {
			entries = map[string]any{}
		}
		entries[*element.FieldName] = set(entries[*element.FieldName], path[1:], to)
		return entries
	}
	list, _ := parent.([]any)
	index := itemIndex(list, element)
	if index < 0 {
		item := map[string]any{}
		if element.Key != nil {
			for _, key := range *element.Key {
				item[key.Name] = key.Value.Unstructured()
			}
		}
		index, list = len(list), append(list, item)
	}
	list[index] = set(list[index], path[1:], to)
	return list
}

// Remove deletes the value at a path, and the maps and lists that this empties.
func Remove(root map[string]any, path Path) { remove(root, path) }

func remove(parent any, path Path) (rest any, gone bool) {
	if len(path) == 0 {
		return nil, true
	}
	switch parent := parent.(type) {
	case map[string]any:
		if path[0].FieldName == nil {
			break
		}
		name := *path[0].FieldName
		child, ok := parent[name]
		if !ok {
			break
		}
		if parent[name], gone = remove(child, path[1:]); gone {
			delete(parent, name)
		}
		return parent, len(parent) == 0
	case []any:
		index := itemIndex(parent, path[0])
		if index < 0 {
			break
		}
		if parent[index], gone = remove(parent[index], path[1:]); gone {
			parent = slices.Delete(parent, index, index+1)
		}
		return parent, len(parent) == 0
	}
	return parent, false
}

// Location turns a path into the map keys and list indexes that it has in one object.
func Location(root any, path Path) ([]any, bool) {
	var location []any
	for i, element := range path {
		if element.FieldName != nil {
			location = append(location, *element.FieldName)
		} else {
			list, _ := root.([]any)
			location = append(location, itemIndex(list, element))
		}
		var found bool
		if root, found = Get(root, path[i:i+1]); !found {
			return nil, false
		}
	}
	return location, true
}

// Equal compares unstructured values, taking 1 and 1.0 as the same.
func Equal(a, b any) bool {
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}
