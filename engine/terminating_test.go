package engine

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

func (b *bench) awaitTerminating(ref string) {
	testenv.Eventually(b.t, "the deletion of "+ref, func() bool { return b.text(ref, "metadata", "deletionTimestamp") != "" })
}

func TestAnObjectThatIsBeingDeletedIsOutOfSyncAndIsMadeAgain(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.Patch(t, "operator", b.ns, "configmap/a", finalized)
	b.Delete(t, b.ns, "configmap/a")
	p.await("shop", "the deletion", func(app *App) bool {
		return app.Sync == OutOfSync && resourceNamed(app, "ConfigMap/a").Action == Create
	})
	result := p.inBackground(Sync{App: b.id("shop")})
	p.awaitWaitingFor("finalizer")
	b.Patch(t, "operator", b.ns, "configmap/a", unfinalized)
	if err := result(); err != nil || b.text("configmap/a", "data", "k") != "v" || p.named("shop").Sync != Synced {
		t.Errorf("the sync gave %v\n%s", err, describeSnapshot(p.Snapshot()))
	}
}

func TestTheTimelineTellsOfAPruneThatAFinalizerHolds(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", ""), "shop/slow.yaml", configMap("slow", ""))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.Patch(t, "operator", b.ns, "configmap/slow", finalized)
	b.commit("shop/slow.yaml", "")
	b.awaitTerminating("configmap/slow")
	p.await("shop", "the sync's end", func(app *App) bool { return !app.Phases.Apply.Running })
	timeline, err := b.colleague().start(Once, b.shop("")).Timeline(p.context(), b.id("shop"))
	if err != nil || !strings.Contains(timeline.Markdown(), "not gone when the sync ended: being deleted, but kept by the finalizer") {
		t.Errorf("the timeline is %+v (%v)", timeline, err)
	}
	b.Patch(t, "operator", b.ns, "configmap/slow", unfinalized)
}

func TestWhatACommitBringsBackDuringItsPruneIsMade(t *testing.T) {
	for name, value := range map[string]string{"alone": "one", "with another change": "two"} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/slow.yaml", configMap("slow", "k: v"))
			p := b.start(Headless, b.shop("automated: {prune: true}"))
			p.awaitSynced("shop", first)
			b.Patch(t, "operator", b.ns, "configmap/slow", finalized)
			b.commit("shop/slow.yaml", "")
			b.awaitTerminating("configmap/slow")
			third := b.commit("shop/a.yaml", configMap("a", "k: "+value), "shop/slow.yaml", configMap("slow", "k: v"))
			p.await("shop", "the revert", func(app *App) bool {
				return app.Revision == third && resourceNamed(app, "ConfigMap/slow").Action == Create
			})
			b.awaitValue("a", value)
			b.Patch(t, "operator", b.ns, "configmap/slow", unfinalized)
			p.awaitSynced("shop", third)
			b.awaitValue("slow", "v")
		})
	}
}

func TestAnObjectThatReturnsBeforeAnyPruneIsTheAppsAgain(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", ""), "shop/b.yaml", configMap("b", ""))
	p := b.start(Headless, b.shop("automated: {}"))
	p.awaitSynced("shop", first)
	b.awaitRetired(p, b.commit("shop/b.yaml", ""))
	p.awaitSynced("shop", b.commit("shop/b.yaml", configMap("b", "")))
	if item := b.storedRecord("shop").Inventory[kinds.ConfigMap.Key(b.ns, "b")]; item.Retired || item.Digest == "" {
		t.Errorf("the inventory has it as %+v", item)
	}
}
