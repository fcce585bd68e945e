package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestWhatAChartLosesToTheClusterGoesOnlyOnAYes(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "operator", b.ns, configMap("switch", ""))
	guarded := `{{ if lookup "v1" "ConfigMap" .Release.Namespace "switch" }}` + "\n" + configMap("guarded", "") + "{{ end }}"
	b.commit("shop/Chart.yaml", chartManifest, "shop/templates/a.yaml", configMap("a", "k: one"), "shop/templates/guarded.yaml", guarded, "shop/templates/plain.yaml", configMap("plain", ""))
	target := b.shop(automated)
	b.start(Once, target).do(Sync{App: b.id("shop")})

	// The cluster changes while no process runs, and so does the source.
	b.Delete(t, b.ns, "configmap/switch")
	second := b.commit("shop/templates/a.yaml", configMap("a", "k: two"))
	p := b.start(Headless, target)
	b.awaitRetired(p, second)
	p.stop()

	b.commit("shop/templates/plain.yaml", "")
	p = b.start(Headless, target)
	app := p.await("shop", "the commit's prune", func(app *App) bool {
		return resourceNamed(app, "ConfigMap/plain").Action == "" && !app.Phases.Apply.Running
	})
	if note := resourceNamed(app, "ConfigMap/guarded").Note; !strings.Contains(note, "the cluster has changed") || !slices.Equal(b.deletions(), lines("plain")) {
		t.Fatalf("its note is %q, and %v were deleted", note, b.deletions())
	}
	p.do(Sync{App: b.id("shop")})
	if b.Get(t, b.ns, "configmap/guarded") != nil {
		t.Error("a yes did not prune it")
	}
}

func TestAChartThatLooksUpItsOwnSecretIsPrunedUnasked(t *testing.T) {
	b := newBench(t)
	secret := `{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}` + "\n" +
		manifestOfKind("v1", "Secret", "login", "data: {password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }} }")
	b.commit("shop/Chart.yaml", chartManifest, "shop/templates/secret.yaml", secret, "shop/templates/plain.yaml", configMap("plain", ""))
	target := b.shop(automated)
	b.start(Once, target).do(Sync{App: b.id("shop")})
	b.commit("shop/templates/plain.yaml", "")
	if _, err := b.start(Once, target).try(Sync{App: b.id("shop")}, false); err != nil || !slices.Equal(b.deletions(), lines("plain")) {
		t.Errorf("the sync gave %v, and deleted %v", err, b.deletions())
	}
}

func TestAnAppThatIsBrokenFromTheStartHoldsAPrune(t *testing.T) {
	type breakage struct {
		// target is the receiving app's file, and files are what the move's commit adds.
		target func(b *bench) string
		files  []string
	}
	store := func(old, spoilt string) func(*bench) string {
		return func(b *bench) string { return strings.Replace(b.application("store", "store", ""), old, spoilt, 1) }
	}
	parent := func(b *bench) string {
		return strings.Replace(b.application("root", "root", ""), "namespace: "+b.ns+"}", "namespace: default}", 1)
	}
	for name, c := range map[string]breakage{
		"a misspelt destination":    {target: store(`server: "https://kubernetes.default.svc"`, "name: in-clustre")},
		"a misspelt path":           {target: store("path: store", "path: stroe")},
		"a file that does not load": {target: store("source: {", "source: {sauce: [")},
		"a parent":                  {target: parent, files: lines("root/store.yaml", "kind: [")},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.commit("shop/a.yaml", configMap("a", ""), "shop/two.yaml", configMap("moving", "")+"---\n"+configMap("dropped", ""))
			target := b.shop(automated)
			b.start(Once, target).do(Sync{App: b.id("shop")})
			b.commit(append(c.files, "shop/two.yaml", "", "store/moving.yaml", configMap("moving", ""))...)
			receiver := b.file(c.target(b))
			p := b.start(Headless, target, receiver)
			p.await("shop", "the doubt", func(app *App) bool {
				return strings.Contains(resourceNamed(app, "ConfigMap/moving").Note, "may have moved")
			})

			writeFile(t, receiver, b.application("store", "store", ""))
			p.await("shop", "the prune", func(app *App) bool {
				return resourceNamed(app, "ConfigMap/dropped").Action == "" && !app.Phases.Apply.Running
			})
			if deleted := b.deletions(); !slices.Equal(deleted, lines("dropped")) {
				t.Errorf("deleted %v", deleted)
			}
		})
	}
}

func TestAChartKeepsWhatItGuardsWithAnAPIThatIsDownOrGone(t *testing.T) {
	b := newBench(t)
	guard := func(api string) string {
		return b.commit("shop/Chart.yaml", chartManifest, "shop/templates/a.yaml", configMap("a", ""),
			"shop/templates/guarded.yaml", `{{ if .Capabilities.APIVersions.Has "`+api+`" }}`+"\n"+configMap("guarded", "")+"{{ end }}")
	}
	proxy, options := b.Proxy(t, b.user), b.options(Once, b.shop(automated))
	options.Rules.ExplicitPath = proxy.Kubeconfig
	sync := func(api testenv.API) (*Resource, error) {
		proxy.ShowAPI(api)
		p := startEngine(t, options)
		defer p.stop()
		_, err := p.try(Sync{App: b.id("shop")}, false)
		return resourceNamed(p.named("shop"), "ConfigMap/guarded"), err
	}
	guard("metrics.example/v1")
	for _, down := range []bool{false, true} {
		if guarded, err := sync(testenv.API{Group: "metrics.example", Down: down}); err != nil || guarded.Sync != Synced {
			t.Fatalf("with down=%t the sync gave %v, and left %+v", down, err, guarded)
		}
	}
	guard("metrics.example/v1/Reading")
	_, err := sync(testenv.API{Group: "metrics.example", Down: true})
	wantProblem(t, err, fault.Unreachable, "metrics.example/v1")
	if guarded, err := sync(testenv.API{}); err == nil || !strings.Contains(guarded.Note, "the cluster has changed") || len(b.deletions()) > 0 {
		t.Errorf("without the API the sync gave %v, left %+v and deleted %v", err, guarded, b.deletions())
	}
}
