package render_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// spelt writes an answer as "deciding + further > overridden". A ? marks a line that is not proved, and a ~ one that is partly overridden.
func spelt(answer blame.Answer) string {
	places := func(lines []blame.Line, marked bool) (all []string) {
		for _, line := range lines {
			place := fmt.Sprintf("%s:%d", line.File, line.Number)
			if line.Option != nil {
				place = blame.SpellPath(line.Option)
			}
			if marked && !line.Proved {
				place += "?"
			}
			if line.PartlyOverridden {
				place += "~"
			}
			all = append(all, place)
		}
		return all
	}
	return strings.Join(append([]string{strings.Join(places(answer.Lines, true), " + ")}, places(answer.Overrides, false)...), " > ")
}

type blameCase struct {
	in         render.Input
	path, want string
}

// blameOf asks about the first object of a kind.
func blameOf(t *testing.T, in render.Input, kind string, field blame.Field) blame.Answer {
	t.Helper()
	for _, object := range rendertest.MustRender(t, in).Objects {
		if object.Kind == kind {
			report, err := render.Blame(t.Context(), in, object, blame.Question{Fields: []blame.Field{field}, Overrides: true})
			if err != nil {
				t.Fatal(err)
			}
			return report.Answers[0]
		}
	}
	t.Fatalf("there is no %s", kind)
	return blame.Answer{}
}

func wantBlame(t *testing.T, kind string, cases map[string]blameCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := spelt(blameOf(t, c.in, kind, blame.Field{Path: rendertest.Steps(c.path)})); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

const image = rendertest.Container + "image"

func withSource(in render.Input, source spec.Source) render.Input {
	in.Source = source
	return in
}

func TestBlameInPlainFiles(t *testing.T) {
	plain := func(content string) render.Input { return rendertest.Input(".", rendertest.Files{"a.yaml": content}) }
	wantBlame(t, "Deployment", map[string]blameCase{
		"a later document":            {plain(rendertest.ConfigMap("a") + "---\n" + rendertest.Deployment), image, "a.yaml:20"},
		"the nearest enclosing field": {plain(rendertest.Deployment), rendertest.Container + "resources.requests.cpu", "a.yaml:16?"},
		"an alias":                    {plain(strings.NewReplacer("name: web\nspec", "name: &n web\nspec", "labels: {app: web}", "labels: {app: *n}").Replace(rendertest.Deployment)), "spec.template.metadata.labels.app", "a.yaml:4"},
	})
}

func TestBlameInKustomize(t *testing.T) {
	files := rendertest.Files{
		"app/scale.yaml": rendertest.ScalePatch, "app/json.yaml": rendertest.JSONPatch, "app/same.yaml": strings.Replace(rendertest.ScalePatch, "5", "2", 1),
		"big/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nreplicas:\n- name: web\n  count: 4\n",
		"app/team.yaml":          "apiVersion: builtin\nkind: LabelTransformer\nmetadata: {name: team}\nlabels:\n  team: shop\nfieldSpecs: [{path: metadata/labels, create: true}]\n",
	}
	overlay := func(kustomization string) render.Input { return rendertest.Overlay(kustomization, files) }
	options := func(kustomization string, options spec.Kustomize) render.Input {
		return withSource(overlay(kustomization), spec.Source{Kustomize: &options})
	}
	const tag = "images:\n- name: other\n  newTag: b\n- name: example.com/web\n  newTag: b\n"
	updated := rendertest.Overlay(tag, rendertest.Files{"app/.argocd-source-shop.yaml": "kustomize:\n  images:\n  - example.com/web:c\n"})
	wantBlame(t, "Deployment", map[string]blameCase{
		"the base":                     {overlay("namePrefix: a-\npatches: [{path: scale.yaml}]"), image, "base/web.yaml:15"},
		"a patch file":                 {overlay("namePrefix: a-\npatches: [{path: scale.yaml}]"), "spec.replicas", "app/scale.yaml:6 > base/web.yaml:6"},
		"a patch that repeats a value": {overlay("patches: [{path: same.yaml}]"), "spec.replicas", "app/same.yaml:6 > base/web.yaml:6"},
		"a later JSON patch":           {overlay("patches: [{path: scale.yaml}, {path: json.yaml, target: {name: web}}]"), "spec.replicas", "app/json.yaml:3 > app/scale.yaml:6 > base/web.yaml:6"},
		"a patch of another object":    {overlay("patches: [{path: json.yaml, target: {name: other}}]"), "spec.replicas", "base/web.yaml:6"},
		"an inline patch":              {overlay("patches:\n- target: {name: web}\n  patch: |\n    - op: add\n      path: /spec/paused\n      value: true\n"), "spec.paused", "app/kustomization.yaml:7"},
		"replicas over a patch":        {overlay("patches: [{path: scale.yaml}]\nreplicas:\n- name: web\n  count: 9\n"), "spec.replicas", "app/kustomization.yaml:5 > app/scale.yaml:6 > base/web.yaml:6"},
		"a patch over a component":     {overlay("components: [../big]\npatches: [{path: scale.yaml}]"), "spec.replicas", "app/scale.yaml:6 > big/kustomization.yaml:5 > base/web.yaml:6"},
		"an image's tag":               {overlay(tag), image, "app/kustomization.yaml:6 + base/web.yaml:15~"},
		"a name with a prefix":         {overlay("namePrefix: a-"), "metadata.name", "app/kustomization.yaml:2 + base/web.yaml:4"},
		"a label in a selector":        {overlay("labels:\n- includeSelectors: true\n  pairs:\n    app: shop\n"), "spec.selector.matchLabels.app", "app/kustomization.yaml:5 > base/web.yaml:8"},
		"a transformer":                {overlay("transformers: [team.yaml]"), "metadata.labels.team", "app/team.yaml:5"},
		"the app's image":              {options(tag, spec.Kustomize{Images: []string{"example.com/web:c"}}), image, "kustomize.images[0].newTag + base/web.yaml:15~ > app/kustomization.yaml:6"},
		"the app's patch":              {options("", spec.Kustomize{Patches: []json.RawMessage{fmt.Appendf(nil, `{"patch": %q}`, rendertest.ScalePatch)}}), "spec.replicas", "kustomize.patches[0].patch.spec.replicas > base/web.yaml:6"},
		"Image Updater's file":         {updated, image, "app/.argocd-source-shop.yaml:3 + base/web.yaml:15~ > app/kustomization.yaml:6"},
		"a replacement": {rendertest.Overlay("configMapGenerator: [{name: c, literals: [TIER=gold]}]\nreplacements:\n- source: {kind: ConfigMap, fieldPath: data.TIER}\n  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.labels.app]}]\n", nil),
			"spec.template.metadata.labels.app", "app/kustomization.yaml:2"},
	})
	generated := rendertest.Files{
		"base/kustomization.yaml": "configMapGenerator:\n- name: c\n  envs: [c.env]\n  files: [c.conf]\nsecretGenerator:\n- name: s\n  literals:\n  - A=1\n  - B=" + rendertest.Password + "\n",
		"base/c.env":              "# levels\nLEVEL=info\nMODE=fast\n", "base/c.conf": "a 1\nb 2\n",
	}
	merged := rendertest.Overlay("configMapGenerator:\n- name: c\n  behavior: merge\n  literals:\n  - LEVEL=debug\n", generated)
	wantBlame(t, "ConfigMap", map[string]blameCase{
		"an env file":           {merged, "data.MODE", "base/c.env:3"},
		"a literal over a file": {merged, "data.LEVEL", "app/kustomization.yaml:6 > base/c.env:2"},
	})
	wantBlame(t, "Secret", map[string]blameCase{"a literal in base64": {merged, "data.B", "base/kustomization.yaml:9"}})
	if got := spelt(blameOf(t, merged, "ConfigMap", blame.Field{Path: []render.Step{{Field: "data"}, {Field: "c.conf"}}, Live: "a 1\nb 3\n", Differs: true})); got != "base/c.conf:2" {
		t.Errorf("the line of a file that differs is %s", got)
	}
}

const envPatch = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: web
        env:
        - {name: REGION, value: eu}
        - {name: TIER, value: gold}
        - {name: CONN, value: db}
`

func TestAnItemThatMovesUpIsNotOverridden(t *testing.T) {
	in := rendertest.Overlay("patches: [{path: env.yaml}, {path: more.yaml, target: {name: web}}]", rendertest.Files{
		"app/env.yaml": envPatch,
		"app/more.yaml": "- {op: replace, path: /spec/template/spec/containers/0/env/1/value, value: iron}\n" +
			"- {op: add, path: /spec/template/spec/containers/0/env/2, value: {name: ZONE, value: west}}\n",
	})
	bare := rendertest.Overlay("patches: [{path: env.yaml}]", rendertest.Files{"app/env.yaml": envPatch})
	for _, c := range []struct {
		in        render.Input
		index     int
		key, want string
	}{
		{bare, 0, "name", "app/env.yaml:10"},
		{in, 1, "value", "app/more.yaml:1 > app/env.yaml:11"},
		{in, 2, "value", "app/more.yaml:2"},
	} {
		path := append(rendertest.Steps(rendertest.Container+"env"), render.Step{Index: c.index}, render.Step{Field: c.key})
		if got := spelt(blameOf(t, c.in, "Deployment", blame.Field{Path: path})); got != c.want {
			t.Errorf("env[%d].%s: got %s, want %s", c.index, c.key, got, c.want)
		}
	}
}

func TestARandomFallbackIsNotPutDownToOtherValues(t *testing.T) {
	in := rendertest.Input(".", rendertest.Files{
		helm.ChartFile: rendertest.ChartHeader, helm.ValuesFile: "password: \"\"\ncount: 1\nlength: 20\n", "prod.yaml": "password: " + rendertest.Password + "\n",
		"templates/s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  password: {{ .Values.password | default (randAlphaNum (int .Values.length)) | b64enc }}\n",
	})
	in = withSource(in, spec.Source{Helm: &spec.Helm{ValueFiles: []string{"prod.yaml"}}})
	wantBlame(t, "Secret", map[string]blameCase{"a password": {in, "data.password", "prod.yaml:1 > values.yaml:1"}})
}

const webTemplate = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
  annotations:
    sum: {{ .Values.password | sha256sum }}
    random: {{ randAlpha 20 }}
    {{- include "tier" . | nindent 4 }}
spec:
  {{- if .Values.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  minReadySeconds: {{ mul .Values.wait 60 }}
  revisionHistoryLimit: 2
  paused: {{ .Values.paused }}
  template:
    spec:
      containers:
        - name: web
          image: {{ .Values.global.registry | default .Values.image.registry }}/web:{{ .Values.image.tag | default .Chart.AppVersion }}
          env: {{- toYaml .Values.env | nindent 12 }}
`

const webValues = `enabled: true
replicas: 2
wait: 2
paused: true
password: ` + rendertest.Password + `
global:
  registry: ""
image:
  registry: example.com
  tag: ""
env:
- name: A
  value: one
`

func webChart(dir string) rendertest.Files {
	return rendertest.Files{
		dir + helm.ChartFile: rendertest.ChartHeader + "appVersion: 3.1.4\n", dir + helm.ValuesFile: webValues,
		dir + "templates/web.yaml": webTemplate, dir + "templates/_helpers.tpl": "{{- define \"tier\" -}}\ntier: front\n{{- end }}\n",
	}
}

func TestBlameInHelm(t *testing.T) {
	files := webChart("")
	files["a.yaml"], files["b.yaml"] = "replicas: 3\nimage:\n  tag: v1\nenv:\n- {name: A, value: two}\n", "# more\nreplicas: 3\n"
	chart := func(options spec.Helm) render.Input {
		return withSource(rendertest.Input(".", files), spec.Source{Helm: &options})
	}
	plain, both := chart(spec.Helm{}), chart(spec.Helm{ValueFiles: []string{"a.yaml", "b.yaml"}})
	inRef := chart(spec.Helm{ValueFiles: []string{"$values/prod.yaml"}})
	inRef.Refs = map[string]*tree.Tree{"values": rendertest.Tree(".", rendertest.Files{"prod.yaml": "replicas: 8\n"})}
	all := chart(spec.Helm{ValueFiles: []string{"b.yaml"}, Values: "replicas: 4", Parameters: []spec.Parameter{{Name: "replicas", Value: "5"}}})
	all.Source.Fallback = &spec.Fallback{Set: []string{"replicas=6"}}
	var release spec.Release
	if err := json.Unmarshal([]byte(`{"postRenderers": [{"kustomize": {"images": [{"name": "example.com/web", "newTag": "v9"}]}}]}`), &release); err != nil {
		t.Fatal(err)
	}
	released := chart(spec.Helm{ValuesObject: []byte(`{"replicas": 7}`)})
	released.Source.Fallback = &spec.Fallback{Release: &release}

	umbrella := webChart("charts/web/")
	maps.Copy(umbrella, rendertest.Files{
		helm.ChartFile:  "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n- name: web\n  version: 1.0.0\n  alias: front\n",
		helm.ValuesFile: "front:\n  replicas: 5\n  global: {registry: lost.example}\nglobal:\n  registry: mirror.example\n",
	})
	inflated := webChart("app/charts/web/")
	inflated["app/kustomization.yaml"] = "helmCharts:\n- name: web\n  valuesInline:\n    replicas: 6\nimages: [{name: example.com/web, newTag: v9}]\n"

	wantBlame(t, "Deployment", map[string]blameCase{
		"a default, not its twin or its switch": {plain, "spec.replicas", "values.yaml:2"},
		"a switch among others":                 {plain, "spec.paused", "values.yaml:4"},
		"a computed value":                      {plain, "spec.minReadySeconds", "values.yaml:3"},
		"a literal that a value happens to be":  {plain, "spec.revisionHistoryLimit", "templates/web.yaml:14"},
		"a literal in a helper":                 {plain, "metadata.annotations.tier", "templates/_helpers.tpl:2"},
		"a random value":                        {plain, "metadata.annotations.random", "templates/web.yaml:7?"},
		"a field that is not there":             {plain, rendertest.Container + "resources", "templates/web.yaml:19?"},
		"the app version":                       {plain, image, "Chart.yaml:4 + values.yaml:9"},
		"a name":                                {plain, "metadata.name", "Chart.yaml:2 + helm.releaseName"},
		"files in order":                        {both, "spec.replicas", "b.yaml:2 > a.yaml:1 > values.yaml:2"},
		"a tag over the app version":            {both, image, "a.yaml:3 + values.yaml:9 > values.yaml:10 > Chart.yaml:4"},
		"a list's item":                         {both, rendertest.Container + "env.name=A.value", "a.yaml:5 > values.yaml:11"},
		"another source's file":                 {inRef, "spec.replicas", "$values/prod.yaml:1 > values.yaml:2"},
		"every kind of option":                  {all, "spec.replicas", "--set > helm.parameters[replicas].value > helm.values.replicas > b.yaml:2 > values.yaml:2"},
		"a release's values":                    {released, "spec.replicas", "helm.valuesObject.replicas > values.yaml:2"},
		"a post-renderer":                       {released, image, "postRenderers[0].kustomize.images[0].newTag + values.yaml:9 > Chart.yaml:4"},
		"a subchart's default":                  {rendertest.Input(".", umbrella), "spec.paused", "charts/web/values.yaml:4"},
		"a parent over its subchart":            {rendertest.Input(".", umbrella), "spec.replicas", "values.yaml:2 > charts/web/values.yaml:2"},
		"a global":                              {rendertest.Input(".", umbrella), image, "charts/web/Chart.yaml:4 + values.yaml:5 > values.yaml:3 > charts/web/values.yaml:7"},
		"an alias":                              {rendertest.Input(".", umbrella), "metadata.name", "Chart.yaml:7 + helm.releaseName"},
		"a chart in a kustomization":            {rendertest.Input("app", inflated), "spec.replicas", "app/kustomization.yaml:4 > app/charts/web/values.yaml:2"},
		"a kustomization over its chart":        {rendertest.Input("app", inflated), image, "app/kustomization.yaml:5 + app/charts/web/values.yaml:9 > app/charts/web/Chart.yaml:4"},
	})
	t.Run("a preset comes before the line that it chooses", func(t *testing.T) {
		files := rendertest.Files{helm.ChartFile: rendertest.ChartHeader, helm.ValuesFile: "size: small\n",
			"templates/c.yaml":     rendertest.ConfigMap("c") + "data: {{- include \"preset\" .Values.size | nindent 2 }}\n",
			"templates/_sizes.tpl": "{{ define \"preset\" }}{{ $all := dict\n  \"small\" (dict \"memory\" \"1Gi\")\n  \"large\" (dict \"memory\" \"2Gi\")\n}}{{ required \"size\" (get $all .) | toYaml }}{{ end }}",
		}
		if got := spelt(blameOf(t, rendertest.Input(".", files), "ConfigMap", blame.Field{Path: rendertest.Steps("data.memory")})); got != "values.yaml:1 + templates/_sizes.tpl:2" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("a part of a value is not put down to a number that looks like it", func(t *testing.T) {
		files := rendertest.Files{helm.ChartFile: rendertest.ChartHeader, helm.ValuesFile: "delay: 30\nkeep: 30d\nfile: a.yaml\n", "prod.yaml": "keep: 30d\n",
			"templates/c.yaml": rendertest.ConfigMap("c") + "args:\n{{ with .Values.keep }}- --keep={{ . }}{{ end }}\n- {{ .Values.file }}\n",
		}
		in := withSource(rendertest.Input(".", files), spec.Source{Helm: &spec.Helm{ValueFiles: []string{"prod.yaml"}}})
		if got := spelt(blameOf(t, in, "ConfigMap", blame.Field{Path: []render.Step{{Field: "args"}, {Index: 0}}})); got != "prod.yaml:1 > values.yaml:2" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("the part that differs from the live value decides", func(t *testing.T) {
		got := blameOf(t, both, "Deployment", blame.Field{Path: rendertest.Steps(image), Live: "other.io/web:v1", Differs: true})
		if !strings.HasPrefix(spelt(got), "values.yaml:9 + a.yaml:3") {
			t.Errorf("got %s", spelt(got))
		}
	})
	t.Run("the value behind a checksum is named and not shown", func(t *testing.T) {
		got := blameOf(t, plain, "Deployment", blame.Field{Path: rendertest.Steps("metadata.annotations.sum")})
		if spelt(got) != "values.yaml:5" || strings.Contains(fmt.Sprint(got), rendertest.Password) {
			t.Errorf("got %+v", got)
		}
	})
}
