package kustomize_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func TestKustomizeTracesObjectsToTheirFiles(t *testing.T) {
	out := rendertest.MustRender(t, rendertest.Overlay("namePrefix: web-\nconfigMapGenerator:\n- name: env\n  envs: [.env]\n", rendertest.Files{
		"app/.env":      "\ufeffA=1\r\n",
		"base/web.yaml": rendertest.ConfigMap("a") + "--- # next\n" + `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a-b"}}{"apiVersion":"v1","kind":"ConfigMap",` + "\n" + `"metadata":{"name":"c"}}`,
	}))
	rendertest.WantField(t, out.Objects[3], "data", "map[A:1]")
	rendertest.WantField(t, out.Objects[0], "metadata", "map[name:web-a]")
	rendertest.WantPlaces(t, out, "ConfigMap/web-a base/web.yaml:1", "ConfigMap/web-a-b base/web.yaml:6", "ConfigMap/web-c base/web.yaml:6",
		"ConfigMap/"+out.Objects[3].Name+" app/kustomization.yaml:4")
}

func TestKustomizeBuildsDeprecatedFieldsInSilence(t *testing.T) {
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(original *os.File) { os.Stderr = original }(os.Stderr)
	os.Stderr = stderr
	patches := rendertest.Files{"app/scale.yaml": rendertest.ScalePatch, "app/json.yaml": rendertest.JSONPatch}
	object := rendertest.MustRender(t, rendertest.Overlay("commonLabels: {team: a}\npatchesStrategicMerge: [scale.yaml]\n", patches)).Objects[0]
	rendertest.WantField(t, object, "spec.replicas", "5")
	rendertest.WantField(t, object, "spec.selector.matchLabels.team", "a")
	object = rendertest.MustRender(t, rendertest.Overlay("patchesJson6902:\n- {path: json.yaml, target: {kind: Deployment, name: web}}\n", patches)).Objects[0]
	rendertest.WantField(t, object, "spec.replicas", "7")
	if printed, _ := os.ReadFile(stderr.Name()); len(printed) > 0 {
		t.Errorf("printed %s", printed)
	}
}

func TestKustomizeErrorsHaveAPlace(t *testing.T) {
	for name, test := range map[string]struct {
		kustomization string
		more          rendertest.Files
		want          string
	}{
		"misspelt field":  {"\nnamspace: a\n", nil, `app/kustomization.yaml:3: unknown field "namspace"`},
		"wrong type":      {"namespace: [a]\n", nil, "app/kustomization.yaml:2: namespace cannot be of type array"},
		"missing file":    {"", rendertest.Files{"base/kustomization.yaml": "resources:\n- web.yaml\n- gone.yaml\n"}, "base/kustomization.yaml:3: cannot read base/gone.yaml"},
		"broken resource": {"", rendertest.Files{"base/web.yaml": rendertest.Secret + "---\na: b\n  c: d\n"}, "base/web.yaml:9: invalid YAML"},
		"broken patch":    {"patches:\n- patch: |\n    a: b\n    c: [\n", nil, "app/kustomization.yaml:5: invalid YAML"},
		"patch for nothing": {"patches:\n- path: a.yaml\n- path: b.yaml\n- path: a.yaml\nnamespace: x\n", rendertest.Files{"app/a.yaml": rendertest.ScalePatch, "app/b.yaml": rendertest.Secret},
			"app/kustomization.yaml:4: no resource matches"},
		"nonsense patch":   {"patches:\n- patch: 'password: " + rendertest.Password + "'\n", nil, "app/kustomization.yaml:3: "},
		"failing test":     {"patches:\n- target: {name: web}\n  patch: '- {op: test, path: /kind, value: " + rendertest.Password + "}'\n", nil, "app/kustomization.yaml:3: "},
		"repeated literal": {"secretGenerator:\n- name: a\n  literals: [a=" + rendertest.Password + ", a=b]\n", nil, "app/kustomization.yaml:3: "},
		"fault in a base":  {"", rendertest.Files{"base/kustomization.yaml": "resources: [web.yaml]\nreplicas:\n- {name: gone, count: 1}\n"}, "base/kustomization.yaml:3: resource with name gone"},
		"twice declared":   {"", rendertest.Files{"base/web.yaml": rendertest.Secret + "---\n" + rendertest.Secret}, "base/web.yaml:8: Secret/login: also declared at base/web.yaml:1"},
		"cycle":            {"", rendertest.Files{"base/kustomization.yaml": "resources: [../app]"}, "base/kustomization.yaml:1: app includes itself"},
		"outside the root": {"configMapGenerator:\n- {name: a, files: [../../x]}\n", nil, `app/kustomization.yaml:3: "../../x" leaves`},
		"plugin":           {"generators: [g.yaml]\n", rendertest.Files{"app/g.yaml": "{apiVersion: example.com/v1, kind: Vault, metadata: {name: a}}"}, `app/kustomization.yaml:2: "Vault" is a Kustomize plugin`},
		"plugin with a URL": {"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: \"http://\"}']\n", nil,
			"app/kustomization.yaml:2: the PatchTransformer reads a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			rendertest.WantFailure(t, rendertest.Overlay(test.kustomization, test.more), test.want)
		})
	}
}

func TestKustomizeTakesTheApplicationsOverrides(t *testing.T) {
	in := rendertest.Overlay("images:\n- {name: example.com/web, newName: mirror/web, newTag: '2'}\n", rendertest.Files{
		"extra/kustomization.yaml":  "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ntransformers: [../config]",
		"config/kustomization.yaml": "resources: [t.yaml]",
		"config/t.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: p.yaml}",
		"extra/p.yaml":              strings.Replace(rendertest.ScalePatch, "replicas: 5", "paused: true", 1),
	})
	in.Source.Kustomize = &spec.Kustomize{
		NamePrefix: "a-", Namespace: "n", Images: []string{"example.com/web=*:$ARGOCD_APP_REVISION_SHORT"},
		Replicas:     []spec.Replica{{Name: "web", Count: "4"}},
		Patches:      []json.RawMessage{[]byte(`{"target": {"name": "web"}, "patch": "- {op: add, path: /spec/minReadySeconds, value: 3}"}`)},
		Components:   []string{"../extra", "../absent"},
		CommonLabels: map[string]string{"team": "x"}, LabelWithoutSelector: true, IgnoreMissingComponents: true, Version: "v4",
	}
	out := rendertest.MustRender(t, in)
	rendertest.WantPlaces(t, out, "Deployment/n/a-web base/web.yaml:1")
	for path, want := range map[string]string{
		rendertest.Container + "image": "mirror/web:0123456", "spec.replicas": "4", "spec.minReadySeconds": "3", "spec.paused": "true",
		"metadata.labels.team": "x", "spec.selector.matchLabels": "map[app:web]",
	} {
		rendertest.WantField(t, out.Objects[0], path, want)
	}
	if !out.Volatile || len(out.Warnings) != 1 {
		t.Errorf("volatile %v with warnings %q, want true and one about the version", out.Volatile, out.Warnings)
	}
}

func TestImageOverridesApplyInTheOrderOfTheirNames(t *testing.T) {
	in := rendertest.Overlay("images:\n- {name: example.com/web, newName: a.example/web, newTag: own}\n", nil)
	in.Source.Kustomize = &spec.Kustomize{Images: []string{"a.example/web:overridden"}}
	rendertest.WantField(t, rendertest.MustRender(t, in).Objects[0], rendertest.Container+"image", "a.example/web:own")
}

func TestKustomizeFetchesRemoteEntriesThroughTheStore(t *testing.T) {
	for entry, want := range map[string]spec.Source{
		"https://example.com/org/repo//base?ref=v1":      {RepoURL: "https://example.com/org/repo", Path: "base", TargetRevision: "v1"},
		"github.com/org/repo/base?version=v1":            {RepoURL: "https://github.com/org/repo", Path: "base", TargetRevision: "v1"},
		"git@example.com:group/sub/repo.git/base":        {RepoURL: "git@example.com:group/sub/repo.git", Path: "base"},
		"https://example.com/org/project/_git/repo/base": {RepoURL: "https://example.com/org/project/_git/repo", Path: "base"},
		"https://example.com/org/repo/v1/install.yaml":   {RepoURL: "https://example.com/org/repo/v1/install.yaml"},
	} {
		t.Run(entry, func(t *testing.T) {
			in := rendertest.Input(".", rendertest.Files{"kustomization.yaml": fmt.Sprintf("{namePrefix: a-, resources: [%q]}", entry)})
			path := cmp.Or(want.Path, "base/web.yaml")
			in.Fetch = func(_ context.Context, got spec.Source) (*tree.Tree, error) {
				if got != want {
					t.Errorf("fetched %+v, want %+v", got, want)
				}
				return &tree.Tree{FS: rendertest.Overlay("", nil).Tree.FS, Path: path}, nil
			}
			rendertest.WantPlaces(t, rendertest.MustRender(t, in), "Deployment/a-web "+want.RepoURL+"//base/web.yaml:1")
		})
	}
	in := rendertest.Input(".", rendertest.Files{"kustomization.yaml": "resources: ['file:///srv/repo//base']"})
	in.Untrusted = true
	rendertest.WantFailure(t, in, "kustomization.yaml:1: a definition found in the cluster may not read")
}

func TestKustomizeInflatesCharts(t *testing.T) {
	out := rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
		"kustomization.yaml":          "namespace: team\nnamePrefix: a-\nhelmCharts:\n- {name: web, releaseName: shop, valuesFile: own.yaml, valuesInline: {b: inline}}\n",
		"own.yaml":                    "{a: file, b: file}",
		"charts/web/Chart.yaml":       rendertest.ChartHeader,
		"charts/web/values.yaml":      "{a: default, c: default}",
		"charts/web/templates/a.yaml": rendertest.ConfigMap("{{ .Release.Name }}") + "  namespace: {{ .Release.Namespace }}\ndata: {{ toJson .Values }}",
	}))
	rendertest.WantPlaces(t, out, "ConfigMap/team/a-shop charts/web/templates/a.yaml:2")
	rendertest.WantField(t, out.Objects[0], "data", "map[a:file b:inline c:default]")
	rendertest.WantField(t, out.Objects[0], "metadata.annotations", "<nil>")
}

func TestKustomizeGivesASharedChartEachUsersNamespace(t *testing.T) {
	rendertest.WantPlaces(t, rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
		"kustomization.yaml":               "resources: [a, b]",
		"a/kustomization.yaml":             "{namespace: a, resources: [../base]}",
		"b/kustomization.yaml":             "{namespace: b, resources: [../base]}",
		"base/kustomization.yaml":          "helmCharts: [{name: web}]",
		"base/charts/web/Chart.yaml":       rendertest.ChartHeader,
		"base/charts/web/templates/a.yaml": rendertest.ConfigMap("x") + "  namespace: {{ .Release.Namespace }}",
	})), "ConfigMap/a/x base/charts/web/templates/a.yaml:2", "ConfigMap/b/x base/charts/web/templates/a.yaml:2")
}

func TestKustomizeBuildsSideBySideWithoutSharingASchema(t *testing.T) {
	gadget := func(items string) string {
		return "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\nitems: " + items + "\n"
	}
	content := rendertest.Files{"base/web.yaml": gadget("[{id: a}]"), "app/patch.yaml": gadget("[{id: b}]"), "app/schema.json": `{"definitions": {"Gadget": {
		"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Gadget"}],
		"properties": {"items": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "id"}}}}}`}
	var group sync.WaitGroup
	for kustomization, want := range map[string]string{
		"":                              "[map[id:a]]",
		"patches: [{path: patch.yaml}]": "[map[id:b]]",
		"patches: [{path: patch.yaml}]\nopenapi: {path: schema.json}": "[map[id:b] map[id:a]]",
	} {
		for range 2 {
			group.Go(func() {
				if out, err := render.Render(t.Context(), rendertest.Overlay(kustomization, content)); err != nil {
					t.Error(err)
				} else {
					rendertest.WantField(t, out.Objects[0], "items", want)
				}
			})
		}
	}
	group.Wait()
}
