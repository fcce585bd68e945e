package engine

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// wantBlame checks one field's lines, written as "deciding + further > overridden", each with its file's base name and what it says.
func (p *process) wantBlame(app AppID, object ObjectID, path, want string) BlamedField {
	p.t.Helper()
	blame, err := p.Blame(p.context(), app, object, path)
	if err != nil || len(blame.Fields) != 1 {
		p.t.Fatalf("%s: got %+v, %v", path, blame, err)
	}
	field, got := blame.Fields[0], ""
	for i, line := range append(field.Lines, field.Overrides...) {
		switch {
		case i >= len(field.Lines):
			got += " > "
		case i > 0:
			got += " + "
		}
		if got += strings.TrimSpace(filepath.Base(line.Place()) + " " + line.Says()); line.Unproved && i < len(field.Lines) {
			got += "?"
		}
	}
	if got != want {
		p.t.Errorf("%s:\n got %s\nwant %s\n%q %q", path, got, want, field.Notes, blame.Gaps)
	}
	if shown, _ := json.Marshal(blame); strings.Contains(strings.ToLower(string(shown)), "sesame") {
		p.t.Errorf("a secret shows in %s", shown)
	}
	return field
}

func (p *process) wantEarlier(app AppID, object ObjectID, path string, want ...string) {
	p.t.Helper()
	earlier, err := p.EarlierValues(p.context(), app, object, path)
	if err != nil {
		p.t.Fatal(err)
	}
	var got []string
	for _, change := range earlier.Changes {
		got = append(got, change.Step()+" "+strings.Fields(change.Cause())[0]+change.ChartVersion)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Errorf("%s has had %q, want %q; %q", path, got, want, earlier.Gaps)
	}
}

func (b *bench) settings() ObjectID { return ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "a"} }

const blamedTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  level: {{ .Values.level }}
  size: "{{ .Values.size }}"
  word: {{ .Values.word | upper }}
`

func TestBlameLeadsThroughAParentChartAndASet(t *testing.T) {
	b := newBench(t)
	indented := func(text string) string {
		return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") + "\n"
	}
	application := func(name, helm string) string {
		return strings.Replace(b.application(name, "chart", ""), "source: {", "source: {helm: "+helm+", ", 1)
	}
	b.commit("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/values.yaml", "level: info\nsize: 1\nword: x\n", "chart/templates/a.yaml", blamedTemplate,
		"apps/Chart.yaml", "{apiVersion: v2, name: apps, version: 1.0.0}", "apps/values.yaml", "shopLevel: warn\n",
		"apps/templates/shop.yaml", fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
  source:
    repoURL: %s
    path: chart
    helm:
      values: |
        size: 2
        level: {{ .Values.shopLevel }}
`, b.ns, b.repo.URL), "teams/blue.yaml", "name: blue\nsize: 7\n")
	revision := b.commit("apps/values.yaml", "shopLevel: debug\n")
	template := strings.SplitN(strings.Replace(application(`"{{.name}}"`, `{parameters: [{name: size, value: "{{.size}}"}, {name: level, value: error}]}`), "  syncPolicy: {}\n", "", 1), "\n", 3)[2]
	p := b.start(Once, b.file(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: teams}
spec:
  goTemplate: true
  generators:
  - list:
      elements:
      - {name: red, size: "7"}
      - {name: green, size: "7"}
  - git: {repoURL: %q, revision: HEAD, files: [{path: "teams/*.yaml"}]}
  template:
`, b.repo.URL)+indented(template), b.application("apps", "apps", "")))
	for _, name := range []string{"shop", "green", "blue"} {
		p.await(name, "its render", func(app *App) bool { return app.Settled && len(app.Resources) == 1 })
	}

	level := p.wantBlame(b.id("shop"), b.settings(), "level", "values.yaml:1 shopLevel: debug > values.yaml:1 level: info")
	if origin, err := p.Origin(p.context(), b.id("shop"), b.settings(), ".data.level"); err != nil || origin.File != "apps/values.yaml" || origin.Commit.Hash != revision || level.Lines[0].Text == nil {
		t.Errorf("the origin is %+v, %v", origin, err)
	}
	p.wantBlame(b.id("shop"), b.settings(), "size", "shop.yaml:11 size: 2 > values.yaml:2 size: 1")
	p.wantEarlier(b.id("shop"), b.settings(), ".data.level", "shopLevel: warn → debug "+revision[:7])
	p.wantBlame(b.id("green"), b.settings(), "size", "apps.yaml:10 size: 7 > values.yaml:2 size: 1")
	p.wantBlame(b.id("green"), b.settings(), "level", "apps.yaml:15 value: error > values.yaml:1 level: info")
	p.wantBlame(b.id("blue"), b.settings(), "size", "blue.yaml:2 size: 7 > values.yaml:2 size: 1")
}

func TestBlameNamesTheChartVersionThatChangedAField(t *testing.T) {
	b, charts := newBench(t), servers.NewCharts(t)
	for version, level := range map[string]string{"1.0.0": "info", "2.0.0": "warn"} {
		charts.Add("shop", version, map[string]string{"values.yaml": "size: 1\nword: x\nlevel: " + level + "\n", "templates/a.yaml": blamedTemplate})
	}
	var p *process
	for _, version := range []string{"1.0.0", "2.0.0"} {
		if p != nil {
			p.Close()
		}
		p = b.start(Once, b.file(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
  spec: {source: {repoURL: %q, chart: shop, targetRevision: %s}, destination: {name: in-cluster, namespace: %s}}}`, charts.URL, version, b.ns)))
		p.do(Sync{App: b.id("shop")})
	}
	p.wantBlame(b.id("shop"), b.settings(), "level", "values.yaml:3 level: warn")
	p.wantEarlier(b.id("shop"), b.settings(), ".data.level", "info → warn chart2.0.0")
}

func TestBlameFollowsAGeneratedObjectThroughItsNames(t *testing.T) {
	b := newBench(t)
	generate := func(level, password, mode string) string {
		return b.commit("shop/kustomization.yaml", fmt.Sprintf(`configMapGenerator:
- {name: cfg, literals: [LOG=%s, MODE=%s]}
secretGenerator:
- {name: cfg, literals: [PASSWORD=%s, USER=shop]}
`, level, mode, password))[:7]
	}
	generate("info", "sesame-1", "slow")
	second, third := generate("prod", "sesame-1", "slow"), generate("debug", "sesame-2", "slow")
	generate("debug", "sesame-2", "fast")
	p, named := b.start(Once, b.shop("")), map[string]ObjectID{}
	p.await("shop", "its render", func(app *App) bool {
		for _, resource := range app.Resources {
			named[resource.ID.Kind] = resource.ID
		}
		return app.Settled && len(app.Resources) == 2
	})
	p.wantEarlier(b.id("shop"), named["ConfigMap"], ".data.LOG", "prod → debug "+third, "info → prod "+second)
	p.wantEarlier(b.id("shop"), named["Secret"], ".data.PASSWORD", mask.Live+" → "+mask.Desired+" "+third)
	p.wantEarlier(b.id("shop"), named["Secret"], ".data.USER")
}

func TestBlameNamesTheCommitThatChangedAnInlinePassword(t *testing.T) {
	b := newBench(t)
	child := func(password string) string {
		return strings.Replace(b.application("shop", "chart", ""), "source: {", "source: {helm: {valuesObject: {password: "+password+"}}, ", 1)
	}
	b.commit("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "apps/shop.yaml", child("sesame-1"),
		"chart/templates/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  password: {{ .Values.password | b64enc }}\n")
	revision := b.commit("apps/shop.yaml", child("sesame-2"))
	p := b.start(Once, b.file(b.application("apps", "apps", "")))
	p.await("shop", "its render", func(app *App) bool { return app.Settled && len(app.Resources) == 1 })
	p.wantEarlier(b.id("shop"), ObjectID{Kind: "Secret", Namespace: b.ns, Name: "a"}, ".data.password", "password: "+mask.Live+" → "+mask.Desired+" "+revision[:7])
}

// fluxBlame has a Kustomization that fills variables into a HelmRelease, which takes values from a ConfigMap and a Secret too.
func fluxBlame(b *bench) {
	t, charts := b.t, servers.NewCharts(b.t)
	charts.Add("shop", "1.0.0", map[string]string{"values.yaml": "level: info\nsize: 1\nword: x\n", "templates/a.yaml": blamedTemplate})
	release := func(level string) string {
		return `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  interval: 1h
  chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}
  valuesFrom: [{kind: ConfigMap, name: values}, {kind: Secret, name: vars, valuesKey: password, targetPath: word}]
  values:
    level: ` + level + "\n"
	}
	const values = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\ndata:\n  values.yaml: |\n    level: error\n    size: 3\n"
	child := b.kustomization("filled", "postBuild: {substituteFrom: [{kind: Secret, name: vars}],\n  substitute: {LEVEL: debug}},\n  patches: [{target: {name: b}, patch: '- {op: add, path: /data/more, value: patched}'}]")
	b.fluxFetches(b.commit("shop/release.yaml", release("${LEVEL}"), "shop/values.yaml", values,
		"shop/b.yaml", configMap("b", `level: "${LEVEL}", url: "db://${password}", other: "${OTHER:=none}"`), "root/filled.yaml", child))
	b.Apply(t, "installer", b.ns, manifestOfKind("v1", "Secret", "vars", "stringData: {password: open-sesame}")+"---\n"+
		strings.Replace(b.kustomization("root", "suspend: false"), "./shop", "./root", 1)+
		fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: repo}, spec: {url: %q}}", charts.URL))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("root", child)+"---\n"+b.fluxLabelled("filled", release("debug"))+"---\n"+b.fluxLabelled("filled", values))
	for name, ids := range map[string]string{"root": "filled_kustomize.toolkit.fluxcd.io_Kustomization", "filled": "shop_helm.toolkit.fluxcd.io_HelmRelease values__ConfigMap"} {
		var entries []string
		for id := range strings.FieldsSeq(ids) {
			entries = append(entries, fmt.Sprintf("{id: %s_%s, v: v1}", b.ns, id))
		}
		b.Patch(t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/"+name, "status: {inventory: {entries: ["+strings.Join(entries, ",")+"]}}", "status")
	}
	p, other := b.attach("filled", "shop"), ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "b"}
	p.await("filled", "its render", func(app *App) bool { return app.Settled && app.Resource(other) != nil })
	p.wantBlame(b.id("filled"), other, "level", "filled.yaml:5 LEVEL: debug + b.yaml:4 level: ${LEVEL}")
	p.wantBlame(b.id("filled"), other, "other", "b.yaml:4 other: ${OTHER:=none}")
	p.wantBlame(b.id("filled"), other, "more", "filled.yaml:6 value: patched")
	p.wantBlame(b.id("filled"), other, "url", "vars data.password password + b.yaml:4 url: ********")

	p.await("shop", "its render", func(app *App) bool { return app.Settled && app.Resource(b.settings()) != nil })
	p.wantBlame(b.id("shop"), b.settings(), "level", "filled.yaml:5 LEVEL: debug + release.yaml:9 level: ${LEVEL} > values.yaml:6 level: error > values.yaml:1 level: info")
	p.wantBlame(b.id("shop"), b.settings(), "size", "values.yaml:7 size: 3 > values.yaml:2 size: 1")
	p.wantBlame(b.id("shop"), b.settings(), "word", "vars data.password word > values.yaml:3 word")
}
