package mask

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/sources"
)

// parse reads YAML in which MASK is a mask.
func parse(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "MASK", `"`+Live+`"`)), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAStencilFitsTheLiveObject(t *testing.T) {
	const secret = "hunter22"
	for name, test := range map[string]struct{ source, live, want string }{
		"a changed value":      {"{a: hunter22, b: x}", "{a: old, b: z}", "{a: MASK, b: z}"},
		"a named item moves":   {"l: [{name: a, v: hunter22}]", "l: [{name: b, v: x}, {name: a, v: old}]", "l: [{name: b, v: x}, {name: a, v: MASK}]"},
		"an argument moves":    {"l: [run, hunter22]", "l: [old, run]", "l: [MASK, run]"},
		"items have no names":  {"l: [{k: a, v: x}, {k: b, v: hunter22}]", "l: [{k: b, v: old}, {k: a, v: x}]", "l: [{k: b, v: MASK}, {k: a, v: x}]"},
		"a copy elsewhere":     {"{a: hunter22}", "{b: x-hunter22, c: aHVudGVyMjI=}", "{b: MASK, c: MASK}"},
		"the name is not lost": {"{a: hunter22}", "metadata: {name: hunter22}", "metadata: {name: hunter22}"},
		"kubectl's copy": {"{a: hunter22}", "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: old}}",
			"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: MASK}}"},
	} {
		t.Run(name, func(t *testing.T) {
			source, _ := yaml.YAMLToJSON([]byte(test.source))
			object := sources.Conceal([]*sources.Object{{JSON: source}}, []string{secret})[0]
			if got := Of(object).Object(parse(t, test.live)); !fields.Equal(got, parse(t, test.want)) {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestAChangedSecretShowsAsChanged(t *testing.T) {
	object := sources.Conceal([]*sources.Object{{JSON: []byte(`{"a":"first","b":"second"}`)}}, []string{"first", "second"})[0]
	before, after := Of(object).Pair(parse(t, "{a: first, b: old}"), object.Value())
	if before["a"] != Live || before["b"] != Live || after["a"] != Live || after["b"] != Desired {
		t.Errorf("got %v and %v", before, after)
	}
}

func TestRestore(t *testing.T) {
	const (
		live  = "{args: [run, one, two], env: [{name: a, v: three}, {name: b, v: x}]}"
		shown = "{args: [run, MASK, MASK], env: [{name: a, v: MASK}, {name: b, v: x}]}"
	)
	for edited, want := range map[string]string{
		shown:                                  live,
		"args: [run, debug, MASK, MASK]":       "args: [run, debug, one, two]",
		"env: [{name: c}, {name: a, v: MASK}]": "env: [{name: c}, {name: a, v: three}]",
		"env: [{name: a, v: new}]":             "env: [{name: a, v: new}]",
		"args: [run, MASK]":                    "",
		"env: [{name: b, v: MASK}]":            "",
	} {
		got, ok := Restore(parse(t, edited), parse(t, shown), parse(t, live))
		if ok != (want != "") || ok && !fields.Equal(got, parse(t, want)) {
			t.Errorf("%s gives %v, %t", edited, got, ok)
		}
	}
}
