package helm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

func hookOn(events, name, data string) string {
	return flow("ConfigMap", name, fmt.Sprintf("annotations: {helm.sh/hook: %q }", events), "data: {"+data+" }")
}

func names(objects []*render.Object) string {
	var all []string
	for _, object := range objects {
		all = append(all, object.Name)
	}
	return strings.Join(all, " ")
}

func onCommandLine(in render.Input) render.Input {
	in.Source.Fallback = &spec.Fallback{}
	return in
}

func TestTheHooksOfAnUpgrade(t *testing.T) {
	const both = "pre-install,pre-upgrade"
	ordinary := flow("ConfigMap", "a", "", `data: {upgrade: "{{ .Release.IsUpgrade }}" }`)
	for name, c := range map[string]struct{ document, dropped, added string }{
		"one that only an upgrade has": {"{{ if .Release.IsUpgrade }}" + hookOn("pre-upgrade", "h", "") + "{{ end }}", "", "h"},
		"one that only an install has": {"{{ if .Release.IsInstall }}" + hookOn(both, "h", "") + "{{ end }}", "h", ""},
		"one with two forms":           {hookOn(both, "h", `first: "{{ .Release.IsInstall }}"`), "h", "h"},
		"one that is the same":         {hookOn(both, "h", `revision: "{{ .Release.Revision }}"`), "", ""},
		"one that is only random":      {hookOn(both, "h", `key: x{{ randAlpha 16 }}`), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := chartOf(ordinary, c.document)
			if rendertest.MustRender(t, in).Upgrade != nil {
				t.Error("an Application was rendered as an upgrade")
			}
			if in.Source.Fallback = (&spec.Fallback{ArgoCD: true}); rendertest.MustRender(t, in).Upgrade != nil {
				t.Error("an app of Argo CD was rendered as an upgrade")
			}
			out := rendertest.MustRender(t, onCommandLine(in))
			rendertest.WantField(t, out.Objects[0], "data.upgrade", "false")
			var got render.Upgrade
			if out.Upgrade != nil {
				got = *out.Upgrade
			}
			if names(got.Dropped) != c.dropped || names(got.Added) != c.added || got.Problem != nil {
				t.Errorf("dropped %q, added %q, problem %v", names(got.Dropped), names(got.Added), got.Problem)
			}
		})
	}
	t.Run("both forms have the generated value of the ordinary objects", func(t *testing.T) {
		out := rendertest.MustRender(t, onCommandLine(chartOf(`{{ $p := randAlpha 16 }}`+flow("ConfigMap", "a", "", `data: {key: {{ $p }} }`),
			hookOn(both, "h", `key: {{ $p }}, first: "{{ .Release.IsInstall }}"`))))
		added := out.Upgrade.Added[0]
		rendertest.WantField(t, added, "data", "map[first:false key:"+out.Objects[0].Variation.Generated[0]+"]")
		if !added.Unstable || len(added.Variation.Sharers) != 2 {
			t.Errorf("got %+v", added.Variation)
		}
	})
	t.Run("a chart that refuses an upgrade still renders", func(t *testing.T) {
		out := rendertest.MustRender(t, onCommandLine(chartOf(`{{ if .Release.IsUpgrade }}{{ fail "give the password" }}{{ end }}`+hookOn(both, "h", ""))))
		if len(out.Objects) != 1 || !strings.Contains(out.Upgrade.Problem.Error(), "give the password") {
			t.Errorf("got %+v", out)
		}
	})
}

func TestAHookThatDependsOnALookupIsMarked(t *testing.T) {
	in := chartOf(hookOn("pre-upgrade", "asks", `from: "{{ (lookup "v1" "ConfigMap" "prod" "a").key }}"`), hookOn("pre-upgrade", "fixed", ""))
	in.Cluster = fakeCluster{object: map[string]any{"key": "1.0"}}
	objects := rendertest.MustRender(t, in).Objects
	if rendertest.WantField(t, objects[0], "data.from", "1.0"); !objects[0].Variation.LookedUp || objects[1].Variation.LookedUp {
		t.Errorf("got %+v and %+v", objects[0].Variation, objects[1].Variation)
	}
}

func TestAChartMayNameAnObjectTwice(t *testing.T) {
	plain := func(from string) string { return flow("ConfigMap", "a", "", "data: {from: "+from+"}") }
	subchart := func(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }
	for name, c := range map[string]struct {
		files rendertest.Files
		// want says where each object is from.
		want     string
		warnings int
	}{
		"as a hook too":  {rendertest.Files{"templates/a.yaml": hookOn("pre-install", "a", "from: hook"), "templates/b.yaml": plain("template")}, "hook template", 0},
		"as two hooks":   {rendertest.Files{"templates/a.yaml": hookOn("pre-install", "a", "from: one"), "templates/b.yaml": hookOn("post-delete", "a", "from: two")}, "one two", 0},
		"alike in crds/": {rendertest.Files{"crds/a.yaml": plain("crds"), "crds/b.yaml": plain("crds")}, "crds", 0},
		"in two subcharts": {rendertest.Files{
			"charts/one/Chart.yaml": subchart("one"), "charts/one/crds/a.yaml": plain("one"), "charts/two/Chart.yaml": subchart("two"), "charts/two/crds/a.yaml": plain("two"),
		}, "two", 1},
		"in crds/ and a template":  {rendertest.Files{"crds/a.yaml": plain("crds"), "templates/a.yaml": plain("template")}, "template", 1},
		"in crds/ and for Helm 2":  {rendertest.Files{"crds/a.yaml": plain("crds"), "templates/a.yaml": hookOn("crd-install", "a", "from: hook")}, "crds", 0},
		"in crds/ and as a hook":   {rendertest.Files{"crds/a.yaml": plain("crds"), "templates/a.yaml": hookOn("pre-upgrade", "a", "from: hook")}, "crds hook", 0},
		"as a test that also runs": {rendertest.Files{"templates/a.yaml": hookOn("test", "a", "from: test"), "templates/b.yaml": hookOn("test, post-install", "a", "from: both")}, "both", 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["Chart.yaml"] = rendertest.ChartHeader
			out, want := rendertest.MustRender(t, rendertest.Input(".", c.files)), strings.Fields(c.want)
			if len(out.Objects) != len(want) || len(out.Warnings) != c.warnings {
				t.Fatalf("got %d objects, and the warnings %q", len(out.Objects), out.Warnings)
			}
			for i, from := range want {
				rendertest.WantField(t, out.Objects[i], "data.from", from)
			}
		})
	}
	t.Run("but not as two ordinary objects", func(t *testing.T) {
		rendertest.WantFailure(t, chartOf(plain("one"), plain("two")), "templates/all.yaml", "also declared")
	})
}
