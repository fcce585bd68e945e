package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// Normalize prepares a manifest for applying, in place. It drops the nulls that mean "not set", and spells out the
// defaults that are part of a list item's key.
func Normalize(content any, shape Shape) {
	switch content := content.(type) {
	case map[string]any:
		for name, val := range content {
			if val == nil && shape.nullMeansUnset(name) {
				delete(content, name)
			}
			Normalize(val, shape.field(name))
		}
		if shape.BuiltIn() == "PodSpec" {
			normalizeAccount(content)
		}
	case []any:
		for _, item := range content {
			Normalize(item, shape.item())
			entry, isMap := item.(map[string]any)
			for _, key := range shape.keys() {
				if field, _ := shape.item().declared(key); isMap && entry[key] == nil && meaningful(field.Default) {
					entry[key] = jsonNumber(field.Default)
				}
			}
		}
	}
}

// normalizeAccount renames the deprecated serviceAccount to serviceAccountName, and drops either if it is empty. The
// server fills each of them from the other, so changing only the deprecated one, or emptying one, has no effect.
func normalizeAccount(pod map[string]any) {
	for _, name := range []string{"serviceAccountName", "serviceAccount"} {
		if pod[name] == "" {
			delete(pod, name)
		}
	}
	if older, isText := pod["serviceAccount"].(string); isText && pod["serviceAccountName"] == nil {
		pod["serviceAccountName"] = older
		delete(pod, "serviceAccount")
	}
}

// meaningful reports whether a schema default is a real one. OpenAPI gives a zero as the default of every required
// built-in field.
func meaningful(defaultValue any) bool {
	switch defaultValue := defaultValue.(type) {
	case nil:
		return false
	case string:
		return defaultValue != ""
	case map[string]any:
		return len(defaultValue) > 0
	}
	return !Equal(defaultValue, int64(0))
}

func jsonNumber(number any) any {
	if float, ok := number.(float64); ok && float == float64(int64(float)) {
		return int64(float)
	}
	return number
}

// Canonical returns a copy of a value in a form that is equal for all values that the server stores alike. Quantities
// get one spelling. Defaults, nulls and empty parts are left out.
func Canonical(content any, shape Shape) any {
	switch content := content.(type) {
	case map[string]any:
		entries := make(map[string]any, len(content))
		for name, val := range content {
			if !isDefault(shape, content, name) {
				entries[name] = Canonical(val, shape.field(name))
			}
		}
		return entries
	case []any:
		items := make([]any, len(content))
		for i, item := range content {
			items[i] = Canonical(item, shape.item())
		}
		return items
	}
	if shape.BuiltIn() == "Quantity" {
		return canonicalQuantity(content)
	}
	return content
}

// StoredAlike reports whether the server would store two values of one shape alike.
func StoredAlike(a, b any, shape Shape) bool { return Equal(Canonical(a, shape), Canonical(b, shape)) }

// WithDefaultsOf returns a copy of content, with the defaults added that the stored value has. An atomic list is shown
// whole, and without this the diff would seem to remove its defaults.
func WithDefaultsOf(content, stored any, shape Shape) any {
	switch content := content.(type) {
	case map[string]any:
		written, _ := stored.(map[string]any)
		entries := make(map[string]any, len(content))
		for name, val := range content {
			entries[name] = WithDefaultsOf(val, written[name], shape.field(name))
		}
		for name, val := range written {
			if _, set := entries[name]; set {
				continue
			}
			if entries[name] = val; !isDefault(shape, entries, name) {
				delete(entries, name)
			}
		}
		return entries
	case []any:
		written, _ := stored.([]any)
		items := slices.Clone(content)
		for i := range min(len(items), len(written)) {
			items[i] = WithDefaultsOf(items[i], written[i], shape.item())
		}
		return items
	}
	return content
}

func canonicalQuantity(written any) any {
	var wrapper struct {
		Quantity resource.Quantity `json:"quantity"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"quantity": written}, &wrapper) != nil {
		return written
	}
	// A Quantity remembers how it was written, so make a new one. Like the server, keep its kind of suffix, binary or
	// decimal.
	wrapper.Quantity.RoundUp(resource.Milli)
	return resource.NewDecimalQuantity(*wrapper.Quantity.AsDec(), wrapper.Quantity.Format).String()
}

// IsDefault reports whether the map that holds this node would be stored the same without it.
func (n *Node) IsDefault() bool {
	return n.siblings() != nil && !n.IsKey && isDefault(n.parent.Shape, n.siblings(), LastName(n.Path))
}

// Default is the value that the server gives this field when it is left out, if one is known.
func (n *Node) Default() any {
	if n.siblings() == nil {
		return nil
	}
	return defaultOf(n.parent.Shape, n.siblings(), LastName(n.Path))
}

// DefaultOf is the value that the server gives a field of this map when it is left out, if one is known.
func (n *Node) DefaultOf(name string) any {
	entries, _ := n.Value.(map[string]any)
	return defaultOf(n.Shape, entries, name)
}

// impliedIn reports whether the other object, which lacks this node, would be stored as if it had it. The node must be
// a default, and each section around it must exist in the other object or be a default too.
func (n *Node) impliedIn(other *Tree) bool {
	if !n.IsDefault() {
		return false
	}
	if n.Value == nil || omitsZero(n.parent.Shape, LastName(n.Path), n.Value) {
		return true
	}
	for section := n.parent; !Has(other.Root, section.Path); section = section.parent {
		if section.Default() == nil && !omitsZero(section.parent.Shape, LastName(section.Path), map[string]any{}) {
			return false
		}
	}
	return true
}

func isDefault(shape Shape, parent map[string]any, name string) bool {
	val, child := parent[name], shape.field(name)
	if _, declared := shape.declared(name); !declared {
		return false
	}
	if val == nil {
		return !shape.nullOverridesDefault(name)
	}
	if omitsZero(shape, name, val) {
		return true
	}
	defaultValue := defaultOf(shape, parent, name)
	return defaultValue != nil && StoredAlike(val, defaultValue, child)
}

func defaultOf(shape Shape, parent map[string]any, name string) any {
	if shape.BuiltIn() != "" {
		if defaultValue := builtInDefault(shape.BuiltIn(), name, parent); defaultValue != nil {
			return defaultValue
		}
	}
	field, _ := shape.declared(name)
	return jsonNumber(field.Default)
}

// Alike reports whether two objects would be stored alike at a node, which either may lack.
func Alike(id ID, first, second *Tree) bool {
	switch a, b := first.Node(id), second.Node(id); {
	case a == nil && b == nil:
		return true
	case a == nil:
		return b.impliedIn(first)
	case b == nil:
		return a.impliedIn(second)
	case a.isSection() && b.isSection():
		// Any difference belongs to their entries.
		return true
	default:
		return Equal(a.Value, b.Value) || (a.IsDefault() && b.IsDefault() && Equal(a.Default(), b.Default())) ||
			Equal(Canonical(a.Value, a.Shape), Canonical(b.Value, b.Shape))
	}
}

// Identical is Alike for objects that the server has stored, in which a value has only one spelling.
func Identical(id ID, first, second *Tree) bool {
	if a, b := first.Leaf(id), second.Leaf(id); a != nil && b != nil {
		return Equal(a.Value, b.Value)
	}
	return Alike(id, first, second)
}
