package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

func BenchmarkOverlay(b *testing.B) {
	var base strings.Builder
	for i := range 5 {
		fmt.Fprintf(&base, "---\n%s---\n%s", strings.ReplaceAll(rendertest.Deployment, "web", fmt.Sprint("web", i)), rendertest.ConfigMap(fmt.Sprint("settings", i)))
	}
	in := rendertest.Input("app", rendertest.Files{
		"base/objects.yaml":       base.String(),
		"base/kustomization.yaml": "resources: [objects.yaml]",
		"app/kustomization.yaml":  "{namespace: app, resources: [../base]}",
	})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := render.Render(b.Context(), in); err != nil {
			b.Fatal(err)
		}
	}
}
