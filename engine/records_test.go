package engine

import (
	"strings"
	"testing"
)

func TestARecordThatCannotBeUsedIsLeftAloneAndPrunesNothing(t *testing.T) {
	scenario := func(patch, words string) func(*testing.T) {
		return onShared(func(b *bench) {
			first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
			p := b.start(Headless, b.shop(automated))
			p.awaitSynced("shop", first)
			p.do(Pause{App: b.id("shop"), Reason: "must not be lost"})
			p.stop()
			spoiled := b.Patch(b.t, "someone", b.ns, "configmap/reconsole.shop", patch).GetResourceVersion()

			b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", "")
			p = b.start(Headless, b.shop(automated))
			p.await("shop", "the record's problem", func(app *App) bool {
				return app.Loop == Broken && app.Phases.Observe.Problem != nil && strings.Contains(app.Phases.Observe.Problem.Message, words)
			})
			for _, action := range []Action{Sync{App: b.id("shop"), Prune: true}, Pause{App: b.id("shop")}} {
				if _, err := p.try(action, true); err == nil {
					b.t.Errorf("%T went ahead", action)
				}
			}
			if now := b.text("configmap/reconsole.shop", "metadata", "resourceVersion"); now != spoiled {
				b.t.Error("the record was overwritten")
			}
			b.Delete(b.t, b.ns, "configmap/reconsole.shop")
			p.await("shop", "the wait for a person", func(app *App) bool { return app.Waiting != "" })
			p.stop()
			if got := b.text("configmap/a", "data", "k"); got != "one" || len(b.deletions()) > 0 {
				b.t.Errorf("a holds %q, and %v were deleted", got, b.deletions())
			}
		})
	}
	together(t, map[string]func(*testing.T){
		"a damaged one":            scenario(`{"data":{"inventory.json":"[{"}}`, "damaged"),
		"one of a later release's": scenario(`{"data":{"format":"2"}}`, "newer format"),
	})
}

func TestAVanishedRecordStopsAutomaticWritesUntilAPersonSyncs(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.Delete(t, b.ns, "configmap/reconsole.shop")
	p.await("shop", "the wait for a person", func(app *App) bool { return app.Waiting != "" })

	b.editByHand("a", "edited")
	second := b.commit("shop/b.yaml", "")
	p.await("shop", "the drift", func(app *App) bool { return app.Revision == second && app.Sync == OutOfSync && app.Settled })
	if got := b.text("configmap/a", "data", "k"); got != "edited" || b.Get(t, b.ns, "configmap/reconsole.shop") != nil {
		t.Fatalf("without a record, a was healed to %q or the record made again", got)
	}

	b.colleague().start(Once, b.shop(automated)).do(Sync{App: b.id("shop"), Prune: true})
	b.editByHand("a", "edited again")
	b.awaitValue("a", "one")
	if b.Get(t, b.ns, "configmap/b") == nil {
		t.Error("an object that no inventory lists was pruned")
	}
}
