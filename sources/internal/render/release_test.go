package render_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

func fluxRelease(t *testing.T, release string) render.Input {
	const thing = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com}}"
	in := rendertest.Input("chart", rendertest.Files{
		"chart/Chart.yaml":          "{apiVersion: v2, name: web, version: v1.2.3+old}",
		"chart/values.yaml":         "{tier: bronze, size: small}",
		"gold.yaml":                 "tier: gold",
		"chart/crds/all.yaml":       thing + "\n---\n" + rendertest.ConfigMap("stray"),
		"chart/templates/web.yaml":  rendertest.Deployment,
		"chart/templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}}",
		"chart/templates/a.yaml": rendertest.ConfigMap("a") +
			`data: {all: "{{ .Chart.Version }} {{ .Release.Revision }} {{ .Release.IsUpgrade }} {{ .Values.tier }} {{ .Values.size }}"}`,
	})
	in.Source.Fallback = &spec.Fallback{}
	if err := yaml.UnmarshalStrict([]byte(release), &in.Source.Fallback.Release); err != nil {
		t.Fatal(err)
	}
	return in
}

func TestAChartIsRenderedAsFluxReleasesIt(t *testing.T) {
	for release, want := range map[string]string{
		"{}":                                    "v1.2.3+old 1 false bronze small",
		"{number: 4, upgrade: true, build: ab}": "1.2.3+ab 4 true bronze small",
		"{valuesFiles: [./gold.yaml]}":          "v1.2.3+old 1 false gold ",
		"{valuesFiles: [chart/values.yaml, gold.yaml, absent.yaml], ignoreMissingValuesFiles: true}": "v1.2.3+old 1 false gold small",
	} {
		rendertest.WantField(t, rendertest.MustRender(t, fluxRelease(t, release)).Objects[1], "data.all", want)
	}
	rendertest.WantFailure(t, fluxRelease(t, "{valuesFiles: [absent.yaml]}"), "there is no values file absent.yaml")
}

func TestPostRenderersRunInTurnOnAllButTheCRDs(t *testing.T) {
	out := rendertest.MustRender(t, fluxRelease(t, `postRenderers:
- kustomize:
    patches:
    - {target: {name: .*}, patch: '[{"op": "add", "path": "/metadata/labels", "value": {"by": "first"}}]'}
    - patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook}, data: {k: v}}"
- kustomize:
    patches: [{target: {labelSelector: by=first, kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 7}]'}]`))
	rendertest.WantPlaces(t, out, "CustomResourceDefinition/things.example.com chart/crds/all.yaml:1", "ConfigMap/a chart/templates/a.yaml:2", "Deployment/web chart/templates/web.yaml:2")
	rendertest.WantField(t, out.Objects[0], "metadata.labels", "<nil>")
	rendertest.WantField(t, out.Objects[2], "spec.replicas", "7")
	rendertest.WantFailure(t, fluxRelease(t, `postRenderers: [{kustomize: {patches: [{patch: "{apiVersion: v1, kind: Service, metadata: {name: absent}}"}]}}]`), "postRenderers[0]: ", "absent")
}
