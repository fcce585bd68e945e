package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

func TestLocateFindsWhatSetsAFieldLast(t *testing.T) {
	patches := rendertest.Files{"app/scale.yaml": rendertest.ScalePatch, "app/json.yaml": rendertest.JSONPatch, "app/same.yaml": strings.Replace(rendertest.ScalePatch, "5", "2", 1)}
	chart := rendertest.Files{helm.ChartFile: rendertest.ChartHeader, "templates/web.yaml": rendertest.ConfigMap("a") + "---\n" + strings.Replace(rendertest.Deployment, "limits:\n              memory: 1Gi", `{{- toYaml dict | nindent 12 }}`, 1)}
	for name, test := range map[string]struct {
		in         render.Input
		path, want string
	}{
		"a plain file":                 {rendertest.Input(".", rendertest.Files{"a.yaml": rendertest.ConfigMap("a") + "---\n" + rendertest.Deployment}), rendertest.Container + "image", "a.yaml:20"},
		"the nearest enclosing field":  {rendertest.Input(".", rendertest.Files{"a.yaml": rendertest.Deployment}), rendertest.Container + "resources.requests.cpu", "a.yaml:16"},
		"the base":                     {rendertest.Overlay("namePrefix: a-\npatches: [{path: scale.yaml}]", patches), rendertest.Container + "image", "base/web.yaml:15"},
		"a patch file":                 {rendertest.Overlay("namePrefix: a-\npatches: [{path: scale.yaml}]", patches), "spec.replicas", "app/scale.yaml:6"},
		"a patch that repeats a value": {rendertest.Overlay("patches: [{path: same.yaml}]", patches), "spec.replicas", "app/same.yaml:6"},
		"a later JSON patch":           {rendertest.Overlay("patches: [{path: scale.yaml}, {path: json.yaml, target: {name: web}}]", patches), "spec.replicas", "app/json.yaml:3"},
		"an inline patch":              {rendertest.Overlay("patches:\n- target: {name: web}\n  patch: |\n    - op: add\n      path: /spec/paused\n      value: true\n", nil), "spec.paused", "app/kustomization.yaml:7"},
		"replicas over a patch":        {rendertest.Overlay("patches: [{path: scale.yaml}]\nreplicas:\n- name: web\n  count: 9\n", patches), "spec.replicas", "app/kustomization.yaml:5"},
		"an image":                     {rendertest.Overlay("images:\n- name: other\n  newTag: a\n- name: example.com/web\n  newTag: b\n", nil), rendertest.Container + "image", "app/kustomization.yaml:6"},
		"a template":                   {rendertest.Input(".", chart), rendertest.Container + "resources.limits", "templates/web.yaml:21"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := rendertest.MustRender(t, test.in).Objects
			file, line, _, err := render.Locate(t.Context(), test.in, objects[len(objects)-1], rendertest.Steps(test.path))
			if got := fmt.Sprintf("%s:%d", file, line); err != nil || got != test.want {
				t.Errorf("got %s, %v, want %s", got, err, test.want)
			}
		})
	}
}
