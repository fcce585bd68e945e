package ignore

import "testing"

func FuzzRule(f *testing.F) {
	f.Add("Deploy*", "/spec/items/0/a~1b", `.spec.items[] | select(.name == "web")`)
	f.Add("[", "spec/~2", ".spec | ]")
	f.Add("*", "/spec/items/-1", ".spec.items[-5:]")
	f.Fuzz(func(t *testing.T, kind, pointer, expression string) {
		for _, rule := range []Rule{{Kind: kind, Pointers: []string{pointer}}, {Kind: kind, JQ: []string{expression}}} {
			compiled, err := Compile(rule)
			if err != nil {
				continue
			}
			object := map[string]any{"spec": map[string]any{"items": []any{map[string]any{"name": "web", "a/b": "x"}}}}
			locations, _ := compiled.Locations(object)
			for _, location := range locations {
				for _, step := range location {
					switch step.(type) {
					case string, int:
					default:
						t.Errorf("%s covers %v, which is no field", rule.Summary(), location)
					}
				}
			}
		}
	})
}
