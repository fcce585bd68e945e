package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

// TestRealFluxReverts has Flux's own controllers fetch and apply what a revert has pushed.
func TestRealFluxReverts(t *testing.T) {
	programs := []string{testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")}
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, programs[0], programs[1:]...)
	start := func(t *testing.T, files ...string) releaseBench {
		t.Parallel()
		b := releaseBench{newPeerBench(t, c)}
		b.commit(files...)
		b.source("GitRepository", fmt.Sprintf("url: %q, ref: {branch: main}", b.url))
		return b
	}
	earlier := func(b releaseBench) Revert {
		var entry HistoryEntry
		testenv.Eventually(b.t, "an entry to revert to", func() bool {
			history, _ := b.History(b.context(), b.app)
			i := slices.IndexFunc(history, func(entry HistoryEntry) bool { return entry.Revertible && entry.NoRollback })
			if i >= 0 {
				entry = history[i]
			}
			return i >= 0
		})
		return Revert{App: b.app, Revision: entry.Name()}
	}

	t.Run("a Kustomization whose newest commit does not build", func(t *testing.T) {
		b := start(t, "shop/a.yaml", configMap("a", "k: good"))
		b.Apply(t, "installer", b.ns, fluxBench(b).manifest("shop", "shop", "1h", ""))
		b.open(b.ns, "shop")
		b.seeSynced()
		b.commit("shop/a.yaml", configMap("a", "k: bad"))
		b.seeSynced()
		revert := earlier(b)
		b.commit("shop/b.yaml", "{")
		b.see("the failure", func(app *App) bool { return app.Loop == Broken })
		b.mergeRevert(b.process, revert)
		b.awaitValue("good", "configmap/a", "data", "k")
		b.see("the merge", func(app *App) bool { return isWell(app) && len(app.Unmerged) == 0 })
	})
	t.Run("a HelmRelease, by its release's number", func(t *testing.T) {
		release := func(value string) string {
			return "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop}, spec: {interval: 1h, values: {k: " + value +
				"}, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}}}"
		}
		b := start(t, "chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}", "chart/templates/a.yaml", configMap("a", "k: '{{ .Values.k }}'"),
			"apps/shop.yaml", release("good"), "apps/b.yaml", configMap("b", "k: old"))
		b.Apply(t, "installer", b.ns, fluxBench(b).manifest("apps", "apps", "1h", ""))
		b.awaitValue("good", "configmap/a", "data", "k")
		b.open(b.ns, "shop")
		b.seeReleased(1)
		b.commit("apps/shop.yaml", release("bad"), "apps/b.yaml", configMap("b", "k: new"))
		b.seeReleased(2)
		revert := earlier(b)
		revert.Branch, revert.Push = "back", true
		b.do(revert)
		b.repo.Git("merge", "--ff-only", "back")
		b.seeReleased(3)
		if a, other := b.text("configmap/a", "data", "k"), b.text("configmap/b", "data", "k"); a != "good" || other != "new" {
			t.Errorf("the release has %q, and its neighbour %q", a, other)
		}
	})
}

// argoRollbackLasts merges the revert that a rollback offers, and resumes.
func argoRollbackLasts(b argoBench) {
	good := b.commit("shop/a.yaml", configMap("a", "k: good"))
	b.create("shop", "", automated)
	b.seeSynced()
	b.push("shop/a.yaml", configMap("a", "k: bad"))
	b.seeSynced()
	next := b.do(Rollback{App: b.app, Revision: good}).Next
	b.awaitValue("good", "configmap/a", "data", "k")
	if len(next) != 1 {
		b.t.Fatalf("the rollback offers %+v", next)
	}
	merged := b.mergeRevert(b.process, next[0].Action.(Revert))
	b.publish()
	b.see("a safe resume", func(app *App) bool { return app.Revision == merged && app.SafeToResume() && len(app.Unmerged) == 0 })
	b.do(Resume{App: b.app})
	b.see("all is well", isWell)
	if handover, err := b.Handover(b.context()); err != nil || len(handover.Items) > 0 || b.text("configmap/a", "data", "k") != "good" {
		b.t.Errorf("after the merge, the handover has %+v, %v", handover, err)
	}
}
