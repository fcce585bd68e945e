// Package mask hides a Secret's values in whatever is shown to a person.
// It must not be used on content that is to be applied.
package mask

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// The stand-ins for a Secret's values. They differ, so that a changed key shows as changed.
const (
	Live    = "********"
	Desired = "++++++++"
)

// Value returns standIn if the field at path holds a secret, and otherwise the value.
func Value(key cluster.Key, path fields.Path, value any, standIn string) any {
	if value != nil && diff.IsSecretValue(key, path) {
		return standIn
	}
	return value
}

// Object masks an object's content in place.
func Object(key cluster.Key, content map[string]any) {
	replace(key, content, func(fields.Path, any) string { return Live })
}

// Pair masks two versions of an object in place, so that a changed value still shows as changed. Either may be nil.
func Pair(key cluster.Key, before, after map[string]any) {
	replace(key, after, func(path fields.Path, value any) string {
		if old, _ := fields.Get(before, path); fields.Equal(old, value) {
			return Live
		}
		return Desired
	})
	Object(key, before)
}

func replace(key cluster.Key, content map[string]any, standIn func(fields.Path, any) string) {
	for _, leaf := range fields.Flatten(content, fields.Shape{}, nil).Leaves {
		if !leaf.Empty() && diff.IsSecretValue(key, leaf.Path) {
			fields.Set(content, leaf.Path, Value(key, leaf.Path, leaf.Value, standIn(leaf.Path, leaf.Value)))
		}
	}
}
