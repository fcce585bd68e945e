package helm_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// chartWith is a chart with one ConfigMap, whose data is on line 5 of its template.
func chartWith(data string, more rendertest.Files) render.Input {
	content := rendertest.Files{"web/Chart.yaml": rendertest.ChartHeader, "web/templates/a.yaml": rendertest.ConfigMap("a") + "data: " + data + "\n", "web/templates/NOTES.txt": "Hello: {"}
	maps.Copy(content, more)
	return rendertest.Input("web", content)
}

func TestHelmMergesValuesInArgoOrder(t *testing.T) {
	in := chartWith("{{ toJson .Values }}", rendertest.Files{
		"web/values.yaml": "{a: default, b: default, gone: x}", "web/env/1.yaml": "{b: one, c: one, gone: null}", "web/env/2.yaml": "{c: two, d: two}",
		"shop.yaml": "{d: root, e: root}", "web/note.txt": "a,b",
	})
	in.Refs = map[string]*tree.Tree{"team": rendertest.Tree("elsewhere", rendertest.Files{"v.yaml": "{e: ref, f: ref}"})}
	in.Source.Helm = &spec.Helm{
		ValueFiles:   []string{"env/*.yaml", "/$ARGOCD_APP_NAME.yaml", "absent.yaml", "$team/v.yaml"},
		ValuesObject: []byte(`{"f": "inline", "g": "inline"}`), Values: "unused: x", IgnoreMissingValueFiles: true,
		Parameters:     []spec.Parameter{{Name: "g", Value: "x,$$y"}, {Name: "h", Value: "007", ForceString: true}},
		FileParameters: []spec.FileParameter{{Name: "i", Path: "note.txt"}},
	}
	out := rendertest.MustRender(t, in)
	rendertest.WantField(t, out.Objects[0], "data", "map[a:default b:one c:two d:root e:ref f:inline g:x,$y h:007 i:a,b]")
	if out.Volatile || len(out.Warnings) != 1 {
		t.Errorf("volatile %v with warnings %q, want false and one about helm.values", out.Volatile, out.Warnings)
	}
}

func TestAValuesFileCountsOnceAndWhereItIsNamed(t *testing.T) {
	for listed, want := range map[string]string{
		"env/defaults.yaml env/*.yaml":                 "aws",
		"env/*.yaml env/aws.yaml":                      "aws",
		"env/*.yaml":                                   "defaults",
		"env/defaults.yaml env/aws.yaml env/def*.yaml": "aws",
	} {
		in := chartWith("{{ toJson .Values }}", rendertest.Files{"web/env/aws.yaml": "from: aws", "web/env/defaults.yaml": "from: defaults"})
		in.Source.Helm = &spec.Helm{ValueFiles: strings.Fields(listed)}
		rendertest.WantField(t, rendertest.MustRender(t, in).Objects[0], "data.from", want)
	}
}

func TestHelmTrimsTheStartOfEachDocument(t *testing.T) {
	in := chartWith("{}", rendertest.Files{"web/templates/b.yaml": "{{- if true }}\n  {{ $n := 1 -}}\n" + rendertest.ConfigMap("b") + "---\n\n  " + rendertest.ConfigMap("c") + "{{- end }}"})
	if objects := rendertest.MustRender(t, in).Objects; len(objects) != 3 {
		t.Errorf("got %d objects", len(objects))
	}
}

func TestHelmReadsLocalValuesOnlyWhenTrusted(t *testing.T) {
	local := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(local, []byte("{a: file, b: file}"), 0o600); err != nil {
		t.Fatal(err)
	}
	in := chartWith("{{ toJson .Values }}", nil)
	in.Source.Fallback = &spec.Fallback{ValueFiles: []string{local}, Set: []string{"b=set"}}
	out := rendertest.MustRender(t, in)
	rendertest.WantField(t, out.Objects[0], "data", "map[a:file b:set]")
	if !out.Volatile || !slices.Equal(out.ExtraFiles, []string{local}) {
		t.Errorf("volatile %v with extra files %v", out.Volatile, out.ExtraFiles)
	}
	in.Untrusted = true
	rendertest.WantFailure(t, in, "a definition found in the cluster may not read")
}

type fakeCluster struct {
	object map[string]any
	err    error
}

func (fakeCluster) Capabilities(context.Context) (string, []string, error) {
	return "v1.33.4-gke.1", []string{"example.com/v1"}, nil
}

func (c fakeCluster) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return c.object, c.err
}

func TestHelmSeesTheCluster(t *testing.T) {
	in := chartWith(`{key: {{ (lookup "v1" "Secret" "prod" "a").key | default (randAlpha 20) }}}`, rendertest.Files{
		"web/templates/b.yaml": rendertest.ConfigMap("b") + `data: {a: "{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "example.com/v1" }} {{ .Release.IsUpgrade }}"}`,
		"web/templates/c.yaml": rendertest.ConfigMap("c") + `data: {day: "{{ now | date "2006-01-02" }}"}`,
	})
	in.Cluster = fakeCluster{}
	out := rendertest.MustRender(t, in)
	rendertest.WantField(t, out.Objects[1], "data.a", "33 true false")
	if !out.Volatile || !out.Objects[0].Unstable || out.Objects[1].Unstable || !out.Objects[2].Unstable {
		t.Error("want a volatile render in which only the random and the dated objects are unstable")
	}
	in.Cluster = fakeCluster{object: map[string]any{"key": "kept"}}
	out = rendertest.MustRender(t, in)
	if rendertest.WantField(t, out.Objects[0], "data.key", "kept"); out.Objects[0].Unstable {
		t.Error("a value that lookup finds is unstable")
	}
	in.Cluster = fakeCluster{err: fault.New(fault.Observe, fault.RBAC, "Grant get.", "secrets is forbidden")}
	rendertest.WantFailure(t, in, "secrets is forbidden")
}

func TestHelmKeepsHooksAndCRDsButNotTests(t *testing.T) {
	hook := func(name string) string {
		return "---{{- \"\" -}}\n" + rendertest.ConfigMap(name) + "  annotations: {helm.sh/hook: " + name + "}\n"
	}
	in := chartWith("{a: x, a: last}", rendertest.Files{
		"web/templates/hooks.yaml": hook("test") + hook("pre-upgrade"), "web/crds/a.yaml": rendertest.ConfigMap("crd"),
		"web/.helmignore": "*.orig\n", "web/templates/a.yaml.orig": "{{",
	})
	out := rendertest.MustRender(t, in)
	rendertest.WantField(t, out.Objects[1], "data.a", "last")
	if len(out.Objects) != 3 || out.Objects[0].File != "web/crds/a.yaml" || out.Objects[2].Name != "pre-upgrade" {
		t.Errorf("got %d objects, want the CRD, the ConfigMap and the upgrade hook", len(out.Objects))
	}
	in.Source.Helm = &spec.Helm{SkipCrds: true}
	if got := len(rendertest.MustRender(t, in).Objects); got != 2 {
		t.Errorf("got %d objects without CRDs, want 2", got)
	}
}

func TestHelmResolvesDependenciesAtEveryDepth(t *testing.T) {
	subchart := func(name, version string) string {
		return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
	}
	in := chartWith("{}", rendertest.Files{
		"web/Chart.yaml":             rendertest.ChartHeader + "dependencies:\n- {name: db, version: 1.x, repository: 'file://../db', alias: store}\n- {name: absent, condition: absent.enabled}\n",
		"web/values.yaml":            "absent: {enabled: false}",
		"db/Chart.yaml":              subchart("db", "1.0.0") + "dependencies:\n- {name: cache, version: ^2.0.0, repository: 'https://example.com/charts'}\n",
		"db/Chart.lock":              "dependencies:\n- {name: cache, version: 2.1.0}\n",
		"db/templates/db.yaml":       rendertest.ConfigMap("{{ .Chart.Name }}"),
		"db/charts/cache/Chart.yaml": subchart("cache", "1.0.0"),
	})
	rendertest.WantFailure(t, in, "db/Chart.yaml:5: https://example.com/charts cannot be fetched")
	in.Fetch = func(_ context.Context, source spec.Source) (*tree.Tree, error) {
		return rendertest.Tree(".", rendertest.Files{helm.ChartFile: subchart(source.Chart, source.TargetRevision), "templates/c.yaml": rendertest.ConfigMap("v{{ .Chart.Version }}")}), nil
	}
	rendertest.WantPlaces(t, rendertest.MustRender(t, in),
		"ConfigMap/v2.1.0 https://example.com/charts/cache//templates/c.yaml:2", "ConfigMap/store db/templates/db.yaml:2", "ConfigMap/a web/templates/a.yaml:2")
}

func TestHelmErrorsHaveAPlace(t *testing.T) {
	for name, test := range map[string]struct {
		data string
		more rendertest.Files
		want string
	}{
		"required value":   {`{{ required "give a host" .Values.host }}`, nil, "web/templates/a.yaml:5: give a host"},
		"nil value":        {`{{ .Values.a.b }}`, nil, "web/templates/a.yaml:5: executing"},
		"unknown function": {`{{ nonsense }}`, nil, `web/templates/a.yaml:5: function "nonsense" not defined`},
		"broken output":    {"a: " + rendertest.Password, nil, "web/templates/a.yaml: invalid YAML: mapping values are not allowed in this context (line 5 of its output)"},
		"broken values":    {"{}", rendertest.Files{"web/values.yaml": "a: 1\n\tb: 2\n"}, "web/values.yaml:2: invalid YAML"},
		"newer Kubernetes": {"{}", rendertest.Files{"web/Chart.yaml": rendertest.ChartHeader + "kubeVersion: '>=9.0'"}, "web/Chart.yaml: the chart needs Kubernetes >=9.0"},
		"schema": {"{}", rendertest.Files{"web/values.yaml": "a: 1\nkey: " + rendertest.Password, "web/values.schema.json": `{"properties": {"key": {"pattern": "^x"}}}`},
			"web/values.yaml:2: value .key does not meet the chart's schema"},
	} {
		t.Run(name, func(t *testing.T) { rendertest.WantFailure(t, chartWith(test.data, test.more), test.want) })
	}
	t.Run("a schema's references are not followed", func(t *testing.T) {
		local := filepath.Join(t.TempDir(), "schema.json")
		if err := os.WriteFile(local, []byte("false"), 0o600); err != nil {
			t.Fatal(err)
		}
		if out := rendertest.MustRender(t, chartWith("{}", rendertest.Files{"web/values.schema.json": `{"$ref": "file://` + local + `"}`})); len(out.Warnings) != 1 {
			t.Errorf("warnings %q, want one", out.Warnings)
		}
	})
}

func TestHelmDecodesItsOwnFilesButNotAChartsData(t *testing.T) {
	inUTF16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	const data = `{value: {{ .Values.a }}, wide: {{ .Files.Get "wide.txt" | b64enc }}, marked: {{ .Files.Get "marked.bin" | b64enc }}}`
	out := rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
		"Chart.yaml":       inUTF16(rendertest.ChartHeader),
		"values.yaml":      inUTF16("a: café\r\n"),
		"templates/a.yaml": inUTF16(rendertest.ConfigMap("a") + "data: " + data),
		"wide.txt":         inUTF16("a"),
		"marked.bin":       "\ufeff\xff",
	}))
	rendertest.WantField(t, out.Objects[0], "data", "map[marked:/w== value:café wide://5hAA==]")
}
