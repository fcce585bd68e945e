package ignore

import (
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Whatever its keys, a leaf's path leads back to it alone, and so does the rule made from that path.
func FuzzFieldPaths(f *testing.F) {
	parser, err := typed.NewParser(`types:
- name: root
  map:
    fields:
    - {name: items, type: {list: {elementType: {namedType: free}, elementRelationship: associative, keys: [the-name]}}}
    - {name: set, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: free, type: {namedType: free}}
- name: free
  scalar: untyped
  map: {elementType: {namedType: free}}
`)
	if err != nil {
		f.Fatal(err)
	}
	shape := fields.ShapeOf(parser.Type("root"))
	for _, seed := range [][2]string{{"a", "b"}, {"acme.io/rev", "~1"}, {`"] | .x`, `\(.)`}, {"", "0"}, {"a.", "\x00"}, {"and", "-"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == b || !utf8.ValidString(a) || !utf8.ValidString(b) || b == "the-name" {
			t.Skip()
		}
		object := map[string]any{
			"items": []any{map[string]any{"the-name": a, b: "1"}, map[string]any{"the-name": b, b: "2"}},
			"set":   []any{a, b},
			"free":  map[string]any{a: map[string]any{b: "3"}, a + "." + b: "4", a + "\x00." + b: "5"},
		}
		tree := fields.Flatten(object, shape, nil)
		for _, leaf := range tree.Leaves {
			if got, _ := fields.Get(object, leaf.Path); got != leaf.Value || len(tree.Under(leaf.ID)) != 1 || fields.IDOf(leaf.Path) != leaf.ID {
				t.Errorf("%s leads to %v, want %v alone", leaf.Path, got, leaf.Value)
			}
			rule, err := Compile(For(cluster.Key{Kind: "Any"}, leaf.Path))
			if err != nil {
				t.Fatal(err)
			}
			if found, err := rule.Locations(object); err != nil || len(found) != 1 || !shape.PathTo(object, found[0]).Equals(leaf.Path) {
				t.Errorf("the rule %s for %s finds %v, %v", rule.Rule.Summary(), leaf.Path, found, err)
			}
		}
	})
}
