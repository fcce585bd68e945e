package engine

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestARollbackSkipsARevisionThatThisConsoleHasNotPolled(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: good"))
	holder := b.start(Headless, b.shop(automated))
	holder.awaitSynced("shop", good)
	options := b.colleague().options(Console, b.shop(""))
	options.Interval = time.Hour
	console := startEngine(t, options)
	bad := b.commit("shop/a.yaml", configMap("a", "k: bad"))
	holder.awaitSynced("shop", bad)

	console.do(Rollback{App: b.id("shop"), Revision: good})
	if held := b.storedRecord("shop").Rollback; held == nil || held.From != bad || b.text("configmap/a", "data", "k") != "good" {
		t.Errorf("the rollback is %+v", held)
	}
}

func TestARollbackRunsItsHooksOnce(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: good"), "shop/hook.yaml", asHook(configMap("migrate", ""), "PreSync", "HookSucceeded"))
	holder := b.start(Headless, b.shop(automated))
	holder.awaitSynced("shop", good)
	holder.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: bad")))
	b.start(Once, b.shop(automated)).do(Rollback{App: b.id("shop"), Revision: good})
	holder.awaitSynced("shop", good)
	if deleted := b.deletions(); !slices.Equal(deleted, lines("migrate", "migrate", "migrate")) {
		t.Errorf("two revisions and a rollback ran the hooks %v", deleted)
	}
	holder.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: mended")))
}

func TestARollbackAsksBeforeItUndoesAHeldDeletion(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: good"))
	b.commit("shop/a.yaml", configMap("a", "k: bad"))
	p := b.held(b.shop(""))
	b.Delete(t, b.ns, "configmap/a")
	p.await("shop", "the deletion", func(app *App) bool { return resourceNamed(app, "ConfigMap/a").Action == Create })
	_, err := p.try(Rollback{App: b.id("shop"), Revision: good}, false)
	wantRefusal(t, err, "the deletion of ConfigMap/a")
}

func TestARollbackAsksBeforeItRevertsAHeldHotfix(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: one, v: good"))
	b.commit("shop/a.yaml", configMap("a", "k: one, v: bad"))
	p := b.held(b.shop(""))
	b.hotfix(p, "a")
	rollback := Rollback{App: b.id("shop"), Revision: good}
	_, err := p.try(rollback, false)
	wantRefusal(t, err, "nothing was rolled back", "ConfigMap/a .data.k")
	if _, err := p.try(rollback, true); err != nil || b.text("configmap/a", "data", "v") != "good" {
		t.Fatalf("with a yes it did not roll back: %v", err)
	}
	b.hotfix(p, "a")
	if warnings := strings.Join(p.preview(Keep{App: b.id("shop")}).Warnings, "\n"); !strings.Contains(warnings, "Merging it ends the rollback") {
		t.Errorf("keep warns %q", warnings)
	}
}
