package foreign

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// Edit is a change to one field of a resource, with all that it takes to undo it exactly.
type Edit struct {
	// Object is zero for the app's own resource.
	Object cluster.Key `json:"object,omitzero"`
	Path   []string    `json:"path"`
	// Value is set at Path, or with Append added to the list there. A nil one removes the field.
	Value  any  `json:"value"`
	Append bool `json:"append,omitempty"`
	// Remove turns an Append into the removal of that item.
	Remove bool `json:"remove,omitempty"`
	Before any  `json:"before,omitempty"`
	// Keep is how many steps of Path existed before the edit. Undo removes the maps and lists below that depth if they
	// are empty.
	Keep int `json:"keep,omitempty"`
}

// Set is the edit that gives a field a value.
func Set(value any, path ...string) Edit { return Edit{Path: path, Value: value} }

// Append is the edit that adds an item to a list.
func Append(item any, path ...string) Edit {
	edit := Edit{Path: path, Append: true}
	// Items are plain data. As unstructured content they compare with what the server has.
	encoded, _ := json.Marshal(item)
	_ = json.Unmarshal(encoded, &edit.Value)
	return edit
}

// Reversed turns the adding of an item into its removal, and the reverse.
func (e Edit) Reversed() Edit {
	e.Remove = !e.Remove
	return e
}

// On aims the edit at another resource.
func (e Edit) On(object cluster.Key) Edit {
	e.Object = object
	return e
}

// Pointer is Path as a JSON pointer.
func (e Edit) Pointer() string { return ignore.Pointer(e.Path...) }

// Same reports whether two edits have the same effect.
func (e Edit) Same(other Edit) bool {
	return e.Object == other.Object && e.Remove == other.Remove && slices.Equal(e.Path, other.Path) && fields.Equal(e.Value, other.Value)
}

func get(content map[string]any, path []string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	return value
}

func (e Edit) isValue(value any) bool { return fields.Equal(value, e.Value) }

// selfHealPointer is a field that Argo CD up to 3.3 leaves out when it is false, each time that it updates an Application.
const selfHealPointer = "/spec/syncPolicy/automated/selfHeal"

// InEffect reports whether the edit is already in effect in content.
func (e Edit) InEffect(content map[string]any) (holds bool) {
	throughPause(content, e.Path, func(content map[string]any) { holds = e.inEffect(content) })
	return holds
}

func (e Edit) inEffect(content map[string]any) bool {
	value := get(content, e.Path)
	if items, _ := value.([]any); e.Append {
		return slices.ContainsFunc(items, e.isValue) != e.Remove
	}
	if value == nil && e.Pointer() == selfHealPointer && get(content, e.Path[:len(e.Path)-1]) != nil {
		value = false
	}
	return e.isValue(value)
}

// Against returns the edit with Before and Keep filled in from content, so that it can be undone.
func (e Edit) Against(content map[string]any) Edit {
	throughPause(content, e.Path, func(content map[string]any) {
		for e.Keep = len(e.Path); e.Keep > 0 && get(content, e.Path[:e.Keep]) == nil; {
			e.Keep--
		}
		if !e.Append {
			e.Before = get(content, e.Path)
		} else if !isEmpty(get(content, e.Path[:e.Keep])) {
			// The list's other items may belong to other pauses. Whichever pause ends last removes the empty list.
			e.Keep = 0
		}
	})
	return e
}

// Apply makes the edit in content.
func (e Edit) Apply(content map[string]any) { throughPause(content, e.Path, e.apply) }

func (e Edit) apply(content map[string]any) {
	switch items, _ := get(content, e.Path).([]any); {
	case e.inEffect(content):
	case e.Append && e.Remove:
		e.Reversed().undo(content)
	case e.Append:
		fields.Set(content, fields.Named(e.Path...), append(slices.Clone(items), e.Value))
	case e.Value == nil:
		unstructured.RemoveNestedField(content, e.Path...)
	default:
		fields.Set(content, fields.Named(e.Path...), e.Value)
	}
}

// Undo takes the edit back, unless somebody has changed that field since.
func (e Edit) Undo(content map[string]any) { throughPause(content, e.Path, e.undo) }

func (e Edit) undo(content map[string]any) {
	switch items, _ := get(content, e.Path).([]any); {
	case !e.inEffect(content):
		return
	case e.Append && e.Remove:
		e.Reversed().apply(content)
	case e.Append:
		fields.Set(content, fields.Named(e.Path...), slices.DeleteFunc(slices.Clone(items), e.isValue))
	default:
		Set(e.Before, e.Path...).apply(content)
	}
	for depth := len(e.Path); depth > e.Keep; depth-- {
		if isEmpty(get(content, e.Path[:depth])) {
			unstructured.RemoveNestedField(content, e.Path[:depth]...)
		}
	}
}

// Outlasts reports whether the edit is in effect, although undoing it would change that.
func (e Edit) Outlasts(content map[string]any) bool {
	undone := runtime.DeepCopyJSON(content)
	e.Undo(undone)
	return e.InEffect(content) && !e.InEffect(undone)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return false
}

// Describe words the edit, or its undoing, for a preview. app is the app's own resource.
func (e Edit) Describe(app cluster.Key, undo bool) string {
	if e.Object != (cluster.Key{}) {
		app = e.Object
	}
	value := e.Value
	if undo = undo != e.Remove; undo && !e.Append {
		value = e.Before
	}
	encoded, _ := json.Marshal(value)
	switch {
	case e.Append && undo:
		return fmt.Sprintf("%s: remove %s from %s", app, encoded, e.Pointer())
	case e.Append:
		return fmt.Sprintf("%s: add %s to %s", app, encoded, e.Pointer())
	case value == nil:
		return fmt.Sprintf("%s: remove %s", app, e.Pointer())
	}
	return fmt.Sprintf("%s: set %s to %s", app, e.Pointer(), encoded)
}
