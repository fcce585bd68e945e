package helm_test

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

func keeping(name, ending string) string {
	return rendertest.ConfigMap(name) + "data:\n  k: |+\n    x" + ending
}

// The wanted values are those that `helm template` 4.2.0 prints.
func TestABlockScalarEndsAsInHelm(t *testing.T) {
	out := rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
		"Chart.yaml": rendertest.ChartHeader, "templates/NOTES.txt": "Hello: {",
		"templates/a.yaml": keeping("a", ""), "templates/b.yaml": keeping("b", "\n"), "templates/c.yaml": keeping("c", "\n\n\n"),
		"templates/d.yaml": keeping("d", "\n\n---\n") + keeping("e", "\n---\n") + keeping("f", "\n\n  "),
		"templates/g.yaml": keeping("g", "\n\n"), "templates/h.yaml": keeping("h\n  annotations: {helm.sh/hook: pre-install}", "\n\n"),
	}))
	for i, newlines := range []int{1, 2, 4, 1, 1, 3, 1, 3} {
		rendertest.WantField(t, out.Objects[i], "data.k", "x"+strings.Repeat("\n", newlines))
	}
}

// FuzzOutput has a template print arbitrary text between two objects.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{"", "\n\n---\n  ", "---" + keeping("b", "\n"), "\n--- # |+\n" + hookOn("test,pre-install", "a", ""), "\n---\n" + hookOn("crd-install", "c", "")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		out, err := render.Render(t.Context(), rendertest.Input(".", rendertest.Files{
			"Chart.yaml": rendertest.ChartHeader, "text": text, "templates/a.yaml": keeping("a", "\n") + `{{ .Files.Get "text" }}`, "templates/z.yaml": rendertest.ConfigMap("last"),
		}))
		switch {
		case err != nil && strings.Contains(err.Error(), "crashed"):
			t.Fatal(err)
		case err == nil && (out.Objects[len(out.Objects)-1].Name != "last" || out.Objects[0].Unstable):
			t.Errorf("got %s", names(out.Objects))
		}
	})
}
