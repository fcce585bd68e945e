package engine

import (
	"strings"
	"testing"
)

func TestAHolderThatHasNotPolledAParentLeavesAMergedFixAlone(t *testing.T) {
	b := newBench(t)
	child := func(word string) string {
		return strings.Replace(b.application("shop", "shop", automated), "path: shop", "path: shop, helm: {valuesObject: {word: "+word+"}}", 1)
	}
	b.commit("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "shop/templates/a.yaml", configMap("a", `k: "{{ .Values.word }}"`))
	// The child has a branch of its own, so that nothing in the child's source tells of the fix.
	revision := b.commit("root/shop.yaml", child("one"))
	b.repo.Git("branch", "stable")
	pinned := func(word string) string {
		return strings.Replace(child(word), "HEAD", "stable", 1)
	}
	// A runner makes a record only for a parent that has objects of its own.
	b.commit("root/shop.yaml", pinned("one"), "root/own.yaml", configMap("own", "k: one"))
	target := b.file(b.application("root", "root", automated))
	p := b.unpolled(Headless, target)
	p.awaitSynced("root", b.repo.Git("rev-parse", "HEAD"))
	p.awaitSynced("shop", revision)
	p.do(Pause{App: b.id("shop")})
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hotfix}")
	b.commit("root/shop.yaml", pinned("hotfix"))

	options := b.options(Once, "shop")
	options.ReadParents, options.AllowLocalSources = true, true
	byName := startEngine(t, options)
	byName.await("shop", "its comparison", func(app *App) bool { return app.Settled && app.SafeToResume() })
	if _, err := byName.try(Resume{App: b.id("shop")}, false); err != nil {
		t.Fatal(err)
	}
	p.await("shop", "the fix", func(app *App) bool {
		if b.text("configmap/a", "data", "k") != "hotfix" {
			t.Fatal("the holder has reverted the fix")
		}
		return app.Settled && app.Pause == nil && app.Sync == Synced
	})
}
