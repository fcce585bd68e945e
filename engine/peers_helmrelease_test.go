package engine

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

const helmRelease = "helmreleases.helm.toolkit.fluxcd.io/shop"

// TestRealHelmReleases holds what is foretold of an upgrade against what helm-controller then writes.
func TestRealHelmReleases(t *testing.T) {
	source, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, source, helm)
	for name, test := range map[string]func(releaseBench){
		"a new version under a pause, by server-side apply": func(b releaseBench) { b.upgradesUnderAPause(true) },
		"and by a three-way merge":                          func(b releaseBench) { b.upgradesUnderAPause(false) },
		"a failed upgrade":                                  releaseBench.failsToUpgrade,
		"a chart that Flux's index lacks":                   releaseBench.refreshesTheIndex,
		"a chart in a registry":                             releaseBench.followsARegistry,
		"a chart in Git, with values files":                 releaseBench.followsGit,
		"a chart that cannot be had":                        releaseBench.fallsBack,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(releaseBench{newPeerBench(t, c)})
		})
	}
}

type releaseBench struct{ *peerBench }

// shopChart differs in each render, but for the password that it looks up. more are pairs of a file's name and content.
func shopChart(more ...string) map[string]string {
	files := map[string]string{
		"values.yaml": "{tier: bronze, size: 1, key: plain}",
		"templates/main.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: main}
data:
  chart: {{ .Chart.Version | quote }}
  release: "{{ .Release.Name }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}"
  tier: {{ .Values.tier | quote }}
  size: "{{ .Values.size }}"
  url: "db://{{ .Values.word }}@db"
  {{ .Values.key | quote }}: set
  {{- with .Values.word }}
  shouted: {{ upper . }}
  {{- end }}
`,
		"templates/password.yaml": `{{ $old := lookup "v1" "ConfigMap" .Release.Namespace "password" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: password}
data: {word: {{ dig "data" "word" (randAlpha 9) $old | quote }}}
`,
		"templates/web.yaml":  deployment("web", "web:1"),
		"templates/hook.yaml": annotated(configMap("hook", "k: one"), "helm.sh/hook: pre-upgrade"),
	}
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = pair[1]
	}
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

func (b releaseBench) source(kind, spec string) {
	b.Apply(b.t, "installer", b.ns, fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: repo}, spec: {interval: 1s, %s}}", kind, spec))
}

func (b releaseBench) install(spec string) {
	b.Apply(b.t, "installer", b.ns, "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop}, spec: {interval: 1h, "+spec+"}}")
	b.open(b.ns, "shop")
	b.seeReleased(1)
}

func (b releaseBench) change(spec string) {
	b.Patch(b.t, "installer", b.ns, helmRelease, "spec: {"+spec+"}")
}

// seeReleased waits for a release, and for a diff that says that nothing is left to do.
func (b releaseBench) seeReleased(number int) *App {
	b.t.Helper()
	testenv.Eventually(b.t, fmt.Sprint("release ", number), func() bool {
		return strings.Contains(b.shown(helmRelease, "status", "conditions"), fmt.Sprintf("succeeded for release %s/shop.v%d ", b.ns, number))
	})
	return b.see("no difference", func(app *App) bool {
		return app.Settled && app.Sync == Synced && app.Baseline == BaselineSource && app.Loop == Running && !warns(app, "pending") &&
			b.controllerState(b.app).RenderInputs.Release.Number == number
	})
}

func warns(app *App, words string) bool { return strings.Contains(fmt.Sprint(app.Warnings), words) }

// resumeAsForetold resumes, and compares all that the release then has with the diff.
func (b releaseBench) resumeAsForetold(number int) {
	b.t.Helper()
	b.wantFatesComeTrue(func() {
		b.do(Resume{App: b.app})
		b.seeReleased(number)
	})
}

func crd(group, description string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: %s}}}]}}`, group, description)
}

func (b releaseBench) upgradesUnderAPause(serverSide bool) {
	t, charts := b.t, servers.NewCharts(b.t)
	group := b.ns + ".example.com"
	charts.Add("shop", "1.0.0", shopChart(
		"crds/thing.yaml", crd(group, "old"), "templates/old.yaml", configMap("old", `at: "{{ now }} {{ randAlpha 5 }}"`),
		"templates/kept.yaml", annotated(configMap("kept", "k: one"), "helm.sh/resource-policy: keep"),
		"templates/role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "+b.ns+"}}"))
	charts.Add("shop", "2.0.0", shopChart(
		"crds/thing.yaml", crd(group, "new"), "crds/other.yaml", crd("new."+group, "new"), "templates/new.yaml", configMap("new", "k: one"),
		"gold.yaml", "tier: gold"))
	b.source("HelmRepository", "url: '"+charts.URL+"'")
	secret := func(word string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: values}, stringData: {values.yaml: 'word: " + word + "'}}"
	}
	b.Apply(t, "installer", b.ns, secret("first-secret")+"\n---\n"+configMap("values", "size: '1000000'"))
	b.install(fmt.Sprintf(`chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}, install: {serverSideApply: %t},
  values: {a10: [{b: 1.5, a: null}], a9: "é\n", B: 3}, commonMetadata: {labels: {team: a}, annotations: {note: "<a>"}},
  valuesFrom: [{kind: Secret, name: values}, {kind: ConfigMap, name: values, valuesKey: size, targetPath: size}, {kind: Secret, name: absent, optional: true}],
  postRenderers: [{kustomize: {images: [{name: web, newTag: '2'}], patches: [{target: {name: web, kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]'}]}}]`, serverSide))

	// A pause is a new generation, in which the digests of the post-renderers and of commonMetadata count too.
	b.do(Pause{App: b.app})
	b.see("nothing pending", func(app *App) bool { return app.Settled && app.SafeToResume() && !warns(app, "pending") })
	b.Patch(t, "kubectl-edit", b.ns, "configmap/main", "data: {size: hot, added: x}")
	b.awaitFates("shop", "ConfigMap/main .data.size revert", "ConfigMap/main .data.added stay")
	if preview := b.preview(Resume{App: b.app}); len(preview.Resources)+len(preview.Confirmations) > 0 {
		t.Errorf("without an upgrade or drift correction, a resume is said to write %+v", preview)
	}

	b.Apply(t, "installer", b.ns, secret("second-secret"))
	b.change(`chart: {spec: {version: 2.x, valuesFiles: [values.yaml, gold.yaml]}}, values: {key: renamed}, commonMetadata: {labels: {team: b}},
  postRenderers: [{kustomize: {images: [{name: web, newTag: '3'}]}}]`)
	app := b.see("the new chart", func(app *App) bool { return app.Settled && app.Revision == "2.0.0+2" && app.Baseline == BaselineSource })
	var foretold []string
	for _, resource := range app.Resources {
		foretold = append(foretold, resource.ID.Name+" "+string(resource.Action))
		for _, field := range resource.Fields {
			foretold = append(foretold, resource.ID.Name+" "+field.Path+" "+string(field.Fate))
			if shown := fmt.Sprint(field.Live, field.Desired); strings.Contains(strings.ToLower(shown), "-secret") {
				t.Errorf("%s shows %s", field.Path, shown)
			}
		}
	}
	for _, want := range []string{
		"new create", "things.new." + group + " create", "old prune", b.ns + " prune", "main .data.tier change", "main .data.renamed change",
		"main .data.plain change", "main .data.url change", "main .data.size revert", `web .spec.template.spec.containers[name="main"].image change`,
	} {
		if !slices.Contains(foretold, want) {
			t.Errorf("%q is not among %q", want, foretold)
		}
	}
	if all := strings.Join(foretold, "\n"); strings.Contains(all, "hook") || strings.Contains(all, "password .data") {
		t.Errorf("it foretells\n%s", all)
	}
	b.resumeAsForetold(2)

	history, err := b.History(b.context(), b.app)
	if err != nil || len(history) != 2 || history[0].Release != 2 || history[0].Revision != "2.0.0+2" {
		t.Errorf("the history is %+v, %v", history, err)
	}
	differences, err := b.Compare(b.context(), b.app, "1", "2")
	if got := fmt.Sprint(differences); err != nil || !strings.Contains(got, "key: renamed") || strings.Contains(got, "-secret") {
		t.Errorf("the values differ in %s, %v", got, err)
	}
}

func (b releaseBench) failsToUpgrade() {
	charts := servers.NewCharts(b.t)
	charts.Add("shop", "1.0.0", shopChart("templates/old.yaml", configMap("old", "k: one")))
	charts.Add("shop", "2.0.0", shopChart())
	b.source("HelmRepository", "url: '"+charts.URL+"'")
	b.install("chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}")

	seeFailure := func(reason, words string) {
		b.t.Helper()
		b.see(words, func(app *App) bool {
			main, old := resourceNamed(app, "ConfigMap/main"), resourceNamed(app, "ConfigMap/old")
			return app.Settled && app.Loop == Broken && app.Baseline == BaselineSource && warns(app, reason) && strings.Contains(app.Waiting, "used up its retries") &&
				strings.Contains(fmt.Sprint(app.Phases.Apply.Problem), "not a key") &&
				main != nil && main.Problem != nil && old != nil && old.Action == Prune &&
				slices.ContainsFunc(main.Fields, func(field Field) bool { return field.Path == ".data.chart" && field.Fate == FateChange })
		})
	}
	b.change("chart: {spec: {version: 2.0.0}}, values: {key: not a key}")
	seeFailure("release 2 has failed", "the change that was refused")
	b.change("upgrade: {remediation: {remediateLastFailure: true}}")
	seeFailure("from 1.0.0 to 2.0.0", "the change that was rolled back")
	b.awaitHandover("rollback shop by helm-controller: an upgrade has failed")

	b.do(Pause{App: b.app})
	b.change("values: {key: mended}")
	b.awaitFates("shop", "ConfigMap/old prune", "ConfigMap/main .data.chart change", "ConfigMap/main .data.release change",
		"ConfigMap/main .data.plain change", "ConfigMap/main .data.mended change")
	b.resumeAsForetold(5)
}

func (b releaseBench) refreshesTheIndex() {
	charts := servers.NewCharts(b.t)
	charts.Add("shop", "1.0.0", shopChart())
	b.Apply(b.t, "installer", b.ns, "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: repo}, spec: {interval: 1h, url: '"+charts.URL+"'}}")
	b.install("chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}")
	b.do(Pause{App: b.app})
	charts.Add("shop", "2.0.0", shopChart())
	b.change("chart: {spec: {version: 2.0.0}}")
	b.see("the new chart", func(app *App) bool { return app.Settled && app.Revision == "2.0.0" })
	b.resumeAsForetold(2)

	charts.Add("shop", "3.0.0", shopChart())
	b.change("chart: {spec: {version: 3.0.0}}")
	testenv.Eventually(b.t, "the HelmChart's failure", func() bool { return strings.Contains(b.shown(helmRelease, "status", "conditions"), "matching '3.0.0'") })
	b.see("the chart that is asked for", func(app *App) bool { return app.Settled && app.Loop == Broken && app.Revision == "3.0.0" })
	// Flux goes ahead as soon as it has the chart, which may outdate the preview.
	if _, err := b.try(Sync{App: b.app, Wait: true}, true); err != nil && !errors.Is(err, ErrPreviewStale) {
		b.t.Fatal(err)
	}
	b.seeReleased(3)
}

func (b releaseBench) followsARegistry() {
	registry := servers.NewRegistry(b.t)
	registry.PushChart("charts", "shop", "1.0.0", shopChart())
	b.source("OCIRepository", "url: '"+registry.URL+"/charts/shop', insecure: true, ref: {tag: 1.0.0}")
	b.install("chartRef: {kind: OCIRepository, name: repo}")
	b.do(Pause{App: b.app})
	digest := registry.PushChart("charts", "shop", "1.0.0", shopChart("values.yaml", "{tier: gold, size: 1, key: plain}"))
	app := b.awaitFates("shop", "ConfigMap/main .data.chart change", "ConfigMap/main .data.release change", "ConfigMap/main .data.tier change")
	if want := "1.0.0+" + digest[len("sha256:"):][:12]; app.Revision != want || !warns(app, "the chart goes from") {
		b.t.Errorf("the revision is %s, with the warnings %q; want %s", app.Revision, app.Warnings, want)
	}
	b.resumeAsForetold(2)

	source := ObjectID{Group: "source.toolkit.fluxcd.io", Kind: "OCIRepository", Namespace: b.ns, Name: "repo"}
	if root, err := b.Tree(b.context(), b.app, ObjectID{}); err != nil || root.Upstream.Find(source) == nil {
		b.t.Errorf("the tree is %+v, %v", root, err)
	}
	if events, err := b.Events(b.context(), b.app, source); err != nil || len(events) == 0 || events[0].Object.Name != "repo" {
		b.t.Errorf("its source has the Events %+v, %v", events, err)
	}
}

func (b releaseBench) followsGit() {
	files := []string{"chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "gold.yaml", "{tier: gold, key: gold}"}
	for name, content := range shopChart() {
		files = append(files, "chart/"+name, content)
	}
	revision := b.commit(files...)
	b.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
	b.install("chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}")
	b.do(Pause{App: b.app})
	b.change("chart: {spec: {reconcileStrategy: Revision, valuesFiles: [./gold.yaml, absent.yaml], ignoreMissingValuesFiles: true}}")
	b.see("the values file", func(app *App) bool { return app.Settled && app.Revision == "1.0.0+"+revision[:12]+".2" })
	b.resumeAsForetold(2)
	b.wantShown("gold", "configmap/main", "data", "tier")
}

func (b releaseBench) fallsBack() {
	charts := servers.NewCharts(b.t)
	charts.Add("shop", "1.0.0", shopChart())
	charts.Add("shop", "2.0.0", shopChart())
	b.source("HelmRepository", "url: '"+charts.URL+"'")
	b.install("chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}")
	b.do(Pause{App: b.app})
	charts.Fail(http.StatusUnauthorized)
	b.change("chart: {spec: {version: 2.0.0}}")
	b.see("the stored release", func(app *App) bool {
		return app.Settled && app.Baseline == BaselineApplied && app.Sync == OutOfSync && !app.SafeToResume() && warns(app, "has not built the chart shop 2.0.0")
	})
	if preview := b.preview(Resume{App: b.app}); !slices.Contains(preview.Confirmations, actions.ResumeBlindly) {
		b.t.Errorf("a resume asks %q", preview.Confirmations)
	}
	charts.Recover()
	b.see("the new chart", func(app *App) bool { return app.Settled && app.Baseline == BaselineSource && app.Revision == "2.0.0" })
}

// TestRealResourceSet needs a build of Flux Operator that runs only its ResourceSet controller, and opens no port.
func TestRealResourceSet(t *testing.T) {
	program, crds := testenv.Program(t, "FLUX_OPERATOR_BIN"), testenv.Program(t, "FLUX_OPERATOR_CRDS")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.InstallCRDsFrom(t, crds)
	c.StartFlux(t, program)
	b := benchOn(t, c)
	const set = "resourcesets.fluxcd.controlplane.io/apps"
	b.Apply(t, "installer", b.ns, fmt.Sprintf(`apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: apps, annotations: {fluxcd.controlplane.io/reconcileEvery: 200ms}}
spec:
  resources:
  - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop, namespace: %s}, spec: {interval: 1h, chartRef: {kind: OCIRepository, name: repo}, suspend: false, driftDetection: {mode: enabled, ignore: [{paths: [/a]}]}}}
  - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: plain, namespace: %[1]s}, spec: {interval: 1h, chartRef: {kind: OCIRepository, name: repo}}}
`, b.ns))
	testenv.Eventually(t, "the set's objects", func() bool { return strings.Contains(b.shown(set, "status", "conditions"), "ReconciliationSucceeded") })
	p := b.attach("shop", "plain")
	stopped := func() bool { return strings.Contains(b.shown(set, "metadata", "annotations"), "reconcile:disabled") }
	holds := func(name, want string, path ...string) {
		t.Helper()
		p.throughout(2*time.Second, name+" keeps "+want, func() bool {
			return strings.Contains(b.shown("helmreleases.helm.toolkit.fluxcd.io/"+name, path...), want)
		})
	}
	rule := Rule{Kind: "Service", Pointers: []string{"/b"}}

	p.do(Pause{App: b.id("plain")})
	p.do(AddRules{App: b.id("plain"), Rules: []Rule{rule}})
	holds("plain", "true", "spec", "suspend")
	if holds("plain", "/b", "spec", "driftDetection"); stopped() {
		t.Error("the set is stopped for fields that it does not set")
	}

	b.Patch(t, "flux", b.ns, helmRelease, "spec: {suspend: true}")
	testenv.Eventually(t, "the set has undone a plain suspend", func() bool { return b.shown(helmRelease, "spec", "suspend") == "false" })
	for range 2 {
		p.do(Pause{App: b.id("shop")})
		holds("shop", "true", "spec", "suspend")
		if p.do(Resume{App: b.id("shop")}); stopped() {
			t.Error("the set stays stopped")
		}
	}
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true})
	holds("shop", "warn", "spec", "driftDetection")
	p.do(Resume{App: b.id("shop"), SelfHealOnly: true})

	if _, err := p.try(AddRules{App: b.id("shop"), Rules: []Rule{rule}}, false); err == nil {
		t.Error("the set is stopped for good without a yes")
	}
	p.do(AddRules{App: b.id("shop"), Rules: []Rule{rule}})
	holds("shop", "/b", "spec", "driftDetection")
	if p.do(RemoveRule{App: b.id("shop"), Rule: rule}); stopped() {
		t.Error("the set stays stopped after the rule has gone")
	}
}
