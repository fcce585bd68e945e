package helm_test

import (
	"context"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func TestHelmignoreAppliesToAFolderAndNotToAPackage(t *testing.T) {
	files := rendertest.Files{
		"Chart.yaml": rendertest.ChartHeader, ".helmignore": "scripts/\n",
		"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n", "charts/sub/scripts/init.sh": "ready",
		"charts/sub/templates/a.yaml": flow("ConfigMap", "a", "", `data: {script: "{{ .Files.Get "scripts/init.sh" }}" }`),
	}
	for packaged, want := range map[bool]string{false: "", true: "ready"} {
		in := rendertest.Input(".", files)
		in.Tree.Packing.Chart = packaged
		rendertest.WantField(t, rendertest.MustRender(t, in).Objects[0], "data.script", want)

		parent := rendertest.Input(".", rendertest.Files{
			"Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{name: web, version: 1.0.0, repository: 'https://example.com/charts'}]\n",
		})
		parent.Fetch = func(context.Context, spec.Source) (*tree.Tree, error) { return in.Tree, nil }
		rendertest.WantField(t, rendertest.MustRender(t, parent).Objects[0], "data.script", want)
	}
}

func TestDataThatLooksLikeAPartOfAChartStaysAsItIs(t *testing.T) {
	const data = `{wide: {{ .Files.Get "files/templates/mail.txt" | b64enc }}, odd: {{ .Files.Get "files/charts/x/values.yaml" | b64enc }} }`
	out := rendertest.MustRender(t, chartWith(data, rendertest.Files{"web/files/templates/mail.txt": "\xff\xfea\x00", "web/files/charts/x/values.yaml": "{{"}))
	rendertest.WantField(t, out.Objects[0], "data", "map[odd:e3s= wide://5hAA==]")
}
