package fields

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Shape is the schema of one value. The zero Shape stands for content without a
// schema, whose maps merge by key and whose lists are atomic.
type Shape struct {
	schema *schema.Schema
	atom   schema.Atom
	name   string
	// inBuiltIn holds for a type of Kubernetes itself, and for all that it contains.
	inBuiltIn bool
	// prunesNulls makes no field nullable.
	prunesNulls bool
}

// ShapeOf is the Shape of a whole object.
func ShapeOf(kind typed.ParseableType) Shape {
	if kind.Schema == nil {
		return Shape{}
	}
	return Shape{schema: kind.Schema}.resolve(kind.TypeRef)
}

func (s Shape) resolve(ref schema.TypeRef) Shape {
	atom, ok := s.schema.Resolve(ref)
	if !ok || (ref.NamedType != nil && *ref.NamedType == "__untyped_deduced_") {
		return Shape{}
	}
	shape := Shape{schema: s.schema, atom: atom, inBuiltIn: s.inBuiltIn, prunesNulls: s.prunesNulls}
	if ref.NamedType != nil {
		shape.name = *ref.NamedType
		shape.inBuiltIn = shape.inBuiltIn || shape.BuiltIn() != ""
	}
	return shape
}

// PruningNulls is the Shape as client-side apply treats it, which reads null as "not set" even in a nullable field.
func (s Shape) PruningNulls() Shape {
	s.prunesNulls = true
	return s
}

// Custom reports whether the value has a schema, and that is not one of Kubernetes itself.
func (s Shape) Custom() bool { return s.known() && !s.inBuiltIn }

// Keyed reports whether the value is a list whose items are named by some of their fields.
func (s Shape) Keyed() bool { return len(s.keys()) > 0 }

// BuiltIn is the name of a type of Kubernetes itself, such as Container, or else empty.
func (s Shape) BuiltIn() string {
	for _, prefix := range []string{"io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."} {
		if strings.HasPrefix(s.name, prefix) {
			return s.name[strings.LastIndexByte(s.name, '.')+1:]
		}
	}
	return ""
}

func (s Shape) known() bool { return s.schema != nil && s.name != "__untyped_atomic_" }

// declared returns a map's field as the schema has it.
func (s Shape) declared(name string) (schema.StructField, bool) {
	if s.atom.Map == nil {
		return schema.StructField{}, false
	}
	return s.atom.FindField(name)
}

func (s Shape) field(name string) Shape {
	if field, ok := s.declared(name); ok {
		return s.resolve(field.Type)
	}
	if s.open() && s.atom.Map != nil {
		return s.resolve(s.atom.Map.ElementType)
	}
	return Shape{}
}

// open reports whether a map takes keys that the schema does not name.
func (s Shape) open() bool {
	return s.atom.Map == nil || s.atom.Map.ElementType != (schema.TypeRef{})
}

func (s Shape) item() Shape {
	if s.atom.List == nil {
		return Shape{}
	}
	return s.resolve(s.atom.List.ElementType)
}

func (s Shape) atomicMap() bool {
	return s.atom.Map != nil && s.atom.Map.ElementRelationship == schema.Atomic
}

func (s Shape) associative() bool {
	return s.atom.List != nil && s.atom.List.ElementRelationship == schema.Associative
}

func (s Shape) keys() []string {
	if !s.associative() {
		return nil
	}
	return s.atom.Keys
}

// element names an item of an associative list.
func (s Shape) element(item any) fieldpath.PathElement {
	entry, isMap := item.(map[string]any)
	if !isMap {
		return fieldpath.ValueElement(value.NewValueInterface(item))
	}
	var key value.FieldList
	for _, name := range s.keys() {
		if val, ok := entry[name]; ok {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(val)})
		}
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

// At is the Shape of the value at a path.
func (s Shape) At(path Path) Shape {
	for _, element := range path {
		if element.FieldName != nil {
			s = s.field(*element.FieldName)
		} else {
			s = s.item()
		}
	}
	return s
}

// PathTo turns map keys and list indexes into a path, naming list items by
// their keys, so that it finds the same item in another version of the object.
func (s Shape) PathTo(root any, location []any) Path {
	var path Path
	atomic := false
	for _, step := range location {
		switch step := step.(type) {
		case string:
			atomic = atomic || s.atomicMap()
			entries, _ := root.(map[string]any)
			path, root, s = append(path, fieldpath.FieldNameElement(step)), entries[step], s.field(step)
		case int:
			list, _ := root.([]any)
			if step < 0 || step >= len(list) {
				return nil
			}
			element := fieldpath.IndexElement(step)
			if atomic = atomic || !s.associative(); !atomic {
				element = s.element(list[step])
			}
			path, root, s = append(path, element), list[step], s.item()
		}
	}
	return slices.Clip(path)
}
