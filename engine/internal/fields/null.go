package fields

import "sigs.k8s.io/structured-merge-diff/v6/schema"

// nullMeansUnset reports whether null in an entry of this map is the same as leaving the entry out. Nulls in content
// without a schema may mean something.
func (s Shape) nullMeansUnset(name string) bool {
	if _, declared := s.declared(name); declared {
		return !s.nullOverridesDefault(name)
	}
	if !s.Custom() || s.atom.Map == nil || s.atom.Map.ElementType.Nullable {
		return false
	}
	// The server refuses an apply with null in a custom resource's map of typed values.
	entry := s.field(name)
	return entry.known() && (entry.atom.Scalar == nil || *entry.atom.Scalar != schema.Untyped)
}

func (s Shape) nullable(name string) bool {
	field, _ := s.declared(name)
	return field.Type.Nullable && !s.prunesNulls
}

func (s Shape) nullOverridesDefault(name string) bool {
	field, _ := s.declared(name)
	return field.Default != nil && s.nullable(name)
}

// OverridesDefault reports whether the node is a null that keeps a nullable field from getting its default.
func (n *Node) OverridesDefault() bool {
	return n.Value == nil && n.siblings() != nil && n.parent.Shape.nullOverridesDefault(LastName(n.Path))
}

// DroppedNulls finds the nulls that Normalize drops although the server would store them: those in nullable fields
// without a default. It does not look into atomic values.
func DroppedNulls(content any, shape Shape) []Path {
	return appendDroppedNulls(nil, content, shape, nil)
}

func appendDroppedNulls(found []Path, content any, shape Shape, path Path) []Path {
	if !shape.Custom() || shape.atomicMap() {
		return found
	}
	switch content := content.(type) {
	case map[string]any:
		for name, val := range content {
			if val == nil && shape.nullable(name) && !shape.nullOverridesDefault(name) {
				found = append(found, Field(path, name))
			}
			found = appendDroppedNulls(found, val, shape.field(name), Field(path, name))
		}
	case []any:
		if shape.Keyed() {
			for _, item := range content {
				found = appendDroppedNulls(found, item, shape.item(), Child(path, shape.element(item)))
			}
		}
	}
	return found
}
