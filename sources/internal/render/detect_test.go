package render_test

import (
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

func TestChoosingTheTool(t *testing.T) {
	content := rendertest.Files{"app/a.yaml": rendertest.ConfigMap("a")}
	t.Run("the source's own files set options, the app's last", func(t *testing.T) {
		rendertest.WantPlaces(t, rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
			".argocd-source.yaml":      "kustomize: {namePrefix: x-, nameSuffix: -x}",
			".argocd-source-shop.yaml": "kustomize: {nameSuffix: -y}",
			"kustomization.yaml":       "resources: [a.yaml]", "a.yaml": rendertest.ConfigMap("a"),
		})), "ConfigMap/x-a-y a.yaml:1")
	})
	t.Run("empty options choose no tool", func(t *testing.T) {
		in := rendertest.Input(".", rendertest.Files{"kustomization.yaml": "{namePrefix: x-, resources: [a.yaml]}", "a.yaml": rendertest.ConfigMap("a")})
		in.Source.Directory, in.Source.Helm = &spec.Directory{Jsonnet: &spec.Jsonnet{Libs: []string{}}}, &spec.Helm{Parameters: []spec.Parameter{}}
		rendertest.WantPlaces(t, rendertest.MustRender(t, in), "ConfigMap/x-a a.yaml:1")
	})
	t.Run("a plugin is refused by name", func(t *testing.T) {
		in := rendertest.Input("app", content)
		in.Source.Plugin = &spec.Plugin{Name: "vault"}
		rendertest.WantFailure(t, in, "the source needs", `"vault"`)
	})
	t.Run("options for two tools are refused", func(t *testing.T) {
		in := rendertest.Input("app", content)
		in.Source.Directory, in.Source.Helm = &spec.Directory{Recurse: true}, &spec.Helm{ReleaseName: "x"}
		rendertest.WantFailure(t, in, "the source has options for both directory and helm")
	})
}
