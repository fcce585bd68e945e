package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

var twoReplicas = deployment("web", "web:1") + "  replicas: 2\n"

func (b *bench) replicasRemoval(app AppID) Keep {
	web := b.workloadID("web")
	return Keep{App: app, Object: &web, Paths: []string{".spec.replicas"}, Remove: true}
}

// foretoldCount is the count that a removal's preview says the Deployment will have.
func foretoldCount(t *testing.T, preview *Preview, live string) string {
	t.Helper()
	switch told := fmt.Sprint(preview.Notes, preview.Warnings); {
	case strings.Contains(told, "The live count of "+live+" stays"):
		return live
	case strings.Contains(told, "The live count of "+live+" goes back"):
		return "1"
	default:
		t.Fatalf("the preview says nothing of the count: %s", told)
		return ""
	}
}

func TestRemovingReplicasForetellsTheCount(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		autoscaled bool
		want       string
	}{"under an autoscaler": {true, "2"}, "without one": {false, "1"}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.commit("shop/web.yaml", twoReplicas)
			if test.autoscaled {
				b.Apply(t, "kubectl", b.ns, autoscalerOf("web", "web", 2))
			}
			p, keep := b.held(b.shop("")), b.replicasRemoval(b.id("shop"))
			offered := func(*App) bool {
				return slices.ContainsFunc(p.FieldOffers(keep.App, *keep.Object, keep.Paths[0]), func(offer Offer) bool { return strings.HasPrefix(offer.Label, "Remove it from the source") })
			}
			p.await("shop", "the offer, only under an autoscaler", func(app *App) bool { return app.Sync == Synced && offered(app) == test.autoscaled })
			if _, err := p.try(Keep{App: keep.App, Object: keep.Object, Paths: []string{".spec.paused"}, Remove: true}, true); err == nil || !strings.Contains(err.Error(), "does not set .spec.paused") {
				t.Errorf("removing an absent field gives %v", err)
			}
			foretold := foretoldCount(t, p.preview(keep), "2")
			keep.Branch, keep.Push = "kept", true
			p.do(keep)
			b.repo.Git("merge", "--ff-only", "kept")
			revision := b.repo.Git("rev-parse", "HEAD")
			p.await("shop", "the merge", func(app *App) bool { return app.Settled && app.Revision == revision })
			p.do(Sync{App: keep.App})
			if got := b.shown("deployment/web", "spec", "replicas"); got != test.want || foretold != got || b.repo.Read("shop/web.yaml") != deployment("web", "web:1") {
				t.Errorf("the count is %s and was foretold as %s, want %s, of\n%s", got, foretold, test.want, b.repo.Read("shop/web.yaml"))
			}
		})
	}
}

func TestSideEffectsNeedAYes(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", deployment("web", "web:1")+"        envFrom: [{configMapRef: {name: settings}}]\n",
		"shop/kustomization.yaml", "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [level=info]}]\n")
	p := b.held(b.shop(""))
	name := ""
	for _, resource := range p.named("shop").Resources {
		if resource.ID.Kind == "ConfigMap" {
			name = resource.ID.Name
		}
	}
	b.Patch(t, "kubectl-edit", b.ns, "configmap/"+name, "data: {level: debug}")
	p.awaitFields("ConfigMap/"+name, 1)
	keep := Keep{App: b.id("shop"), Branch: "kept", Push: true}
	if _, err := p.try(keep, true); err == nil || !strings.Contains(err.Error(), "would also change the name of ConfigMap/"+name) {
		t.Errorf("a yes alone gives %v", err)
	}
	keep.SideEffects = ConfirmSideEffects
	if told := fmt.Sprint(p.preview(keep).Warnings); !strings.Contains(told, "the name of ConfigMap/"+name) || !strings.Contains(told, "the Pods of Deployment/web will restart") {
		t.Errorf("the preview warns %s", told)
	}
	if _, err := p.try(keep, false); err == nil || b.repo.Git("branch", "--list", "kept") != "" {
		t.Errorf("without a yes it gives %v", err)
	}
	p.do(keep)
	if kept := b.repo.Git("show", "kept:shop/kustomization.yaml"); !strings.Contains(kept, "[level=debug]") {
		t.Errorf("the branch has\n%s", kept)
	}
}

// TestRealRemovals holds the count that a removal's preview foretells against what each controller then does.
func TestRealRemovals(t *testing.T) {
	argo, flux := testenv.Program(t, "ARGOCD_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, flux)
	c.StartArgoCD(t, argo, argoGlobal)
	underArgo := func(options string, rules ...Rule) func(*peerBench) {
		return func(b *peerBench) {
			b.publish = argoBench{b}.refresh
			argoBench{b}.create("shop", "", automated+", syncOptions: ["+options+"]")
			if rules != nil {
				b.seeSynced()
				b.do(AddRules{App: b.app, Rules: rules})
			}
		}
	}
	ignored := Rule{Group: "apps", Kind: "Deployment", Pointers: []string{"/spec/replicas"}}
	underFlux := func(b *peerBench) {
		b.publish = fluxBench{b}.pack
		fluxBench{b}.create("shop", "1h", "")
	}
	for name, test := range map[string]struct {
		create     func(*peerBench)
		live, want string
	}{
		"Argo CD, client-side, after a scale": {underArgo(""), "3", "1"},
		"Argo CD, client-side, under a rule":  {underArgo("", ignored), "3", "1"},
		"Argo CD, which respects that rule":   {underArgo("RespectIgnoreDifferences=true", ignored), "3", "3"},
		"Argo CD, server-side, after a scale": {underArgo("ServerSideApply=true"), "3", "3"},
		"Argo CD, server-side, as the owner":  {underArgo("ServerSideApply=true"), "2", "1"},
		"Flux, after a scale":                 {underFlux, "3", "3"},
		"Flux, as the owner":                  {underFlux, "2", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newPeerBench(t, c)
			b.commit("shop/web.yaml", twoReplicas)
			test.create(b)
			b.seeSynced()
			b.do(Pause{App: b.app})
			if test.live != "2" {
				// A real autoscaler would hide a fall at once.
				b.Patch(t, "kube-controller-manager", b.ns, "deployment/web", "spec: {replicas: "+test.live+"}", "scale")
				b.see("the scale", func(app *App) bool { return len(resourceNamed(app, "Deployment/web").Fields) == 1 })
			}
			foretold := foretoldCount(t, b.preview(b.replicasRemoval(b.app)), test.live)
			b.keep(b.replicasRemoval(b.app))
			inSync := b.named(b.app.Name).Sync == Synced
			b.do(Resume{App: b.app})
			if inSync {
				// Nothing differs, so no automatic sync would apply the commit.
				b.do(Sync{App: b.app, Wait: true})
			}
			b.seeSynced()
			if got := b.shown("deployment/web", "spec", "replicas"); got != test.want || foretold != got {
				t.Errorf("the count is %s and was foretold as %s, want %s", got, foretold, test.want)
			}
		})
	}
}

// TestRealRemovalsFromARelease does the same for a HelmRelease's inline values, under both of Helm's ways to apply.
func TestRealRemovalsFromARelease(t *testing.T) {
	source, kustomize, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, source, kustomize, helm)
	for serverSide, want := range map[bool]string{true: "3", false: "1"} {
		t.Run(fmt.Sprint("server-side: ", serverSide), func(t *testing.T) {
			t.Parallel()
			b := releaseBench{newPeerBench(t, c)}
			b.commit("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}",
				"chart/templates/web.yaml", deployment("web", "web:1")+"  {{ with .Values.count }}replicas: {{ . }}{{ end }}\n",
				"apps/shop.yaml", fmt.Sprintf("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n  interval: 1h\n  install: {serverSideApply: %t}\n"+
					"  driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas]}]}\n"+
					"  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}\n  values:\n    count: 2\n    other: 1\n", serverSide))
			b.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
			b.Apply(t, "installer", b.ns, fluxBench(b).manifest("apps", "apps", "1h", ""))
			testenv.Eventually(t, "the HelmRelease", func() bool { return b.Get(t, b.ns, helmRelease) != nil })
			b.open(b.ns, "shop")
			b.seeReleased(1)
			b.Patch(t, "kube-controller-manager", b.ns, "deployment/web", "spec: {replicas: 3}", "scale")
			b.see("the scale", func(app *App) bool { return len(resourceNamed(app, "Deployment/web").Fields) == 1 })
			keep := b.replicasRemoval(b.app)
			foretold := foretoldCount(t, b.preview(keep), "3")
			keep.Branch, keep.Push = "kept", true
			b.do(keep)
			b.repo.Git("merge", "--ff-only", "kept")
			b.seeReleased(2)
			if got := b.shown("deployment/web", "spec", "replicas"); got != want || foretold != got || strings.Contains(b.repo.Read("apps/shop.yaml"), "count") {
				t.Errorf("the count is %s and was foretold as %s, want %s, of\n%s", got, foretold, want, b.repo.Read("apps/shop.yaml"))
			}
		})
	}
}
