package render

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkOverlay(b *testing.B) {
	var base strings.Builder
	for i := range 5 {
		fmt.Fprintf(&base, "---\n%s---\n%s", strings.ReplaceAll(deployment, "web", fmt.Sprint("web", i)), configMap(fmt.Sprint("settings", i)))
	}
	in := input("app", files{
		"base/objects.yaml":       base.String(),
		"base/kustomization.yaml": "resources: [objects.yaml]",
		"app/kustomization.yaml":  "{namespace: app, resources: [../base]}",
	})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Render(b.Context(), in); err != nil {
			b.Fatal(err)
		}
	}
}
