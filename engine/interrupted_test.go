package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/record"
)

// stuckShop commits an app whose sync waits at a claim that is never bound, and returns that commit.
func (b *bench) stuckShop() string {
	return b.commit("shop/data.yaml", strings.Replace(claimManifest, "spec: {", "spec: {storageClassName: absent, ", 1), "shop/late.yaml", inWave(configMap("late", "k: v"), 1))
}

func (p *process) history(id AppID) []HistoryEntry {
	p.t.Helper()
	entries, err := p.History(p.context(), id)
	if err != nil {
		p.t.Fatal(err)
	}
	return entries
}

func TestACancelOutlastsItsHolder(t *testing.T) {
	for name, cancel := range map[string]func(b *bench, holder *proxied){
		"made by the holder": func(b *bench, holder *proxied) {
			holder.do(Cancel{App: b.id("shop")})
			holder.stop()
		},
		"made by a colleague": func(b *bench, holder *proxied) {
			b.colleague().start(Once, b.shop("")).do(Cancel{App: b.id("shop")})
			holder.stop()
		},
		"made after the holder was killed": func(b *bench, holder *proxied) {
			holder.kill()
			b.expireLeases()
			b.colleague().start(Once, b.shop("")).do(Cancel{App: b.id("shop")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.stuckShop()
			target := b.shop(automated)
			holder := b.startProxied(nil, target)
			holder.awaitWaitingFor("PersistentVolumeClaim")
			cancel(b, holder)

			next := b.start(Headless, target)
			if app := next.await("shop", "the cancel", func(app *App) bool { return strings.Contains(app.Waiting, "cancelled") }); app.Operation != nil {
				t.Errorf("the next holder ran %+v", app.Operation)
			}
			next.Refresh(b.id("shop"))
			next.awaitWaitingFor("PersistentVolumeClaim")
		})
	}
}

func TestACancelIsNoFault(t *testing.T) {
	b := newBench(t)
	b.stuckShop()
	p := b.start(Headless, b.shop(automated))
	p.awaitWaitingFor("PersistentVolumeClaim")
	p.do(Cancel{App: b.id("shop")})
	app := p.await("shop", "the cancel", func(app *App) bool { return strings.Contains(app.Waiting, "cancelled") })
	if app.Loop != Running || app.Phases.Apply.Problem != nil || !app.Operation.Cancelled || app.Operation.Problem == nil {
		t.Errorf("a cancel leaves\n%s", describeSnapshot(p.Snapshot()))
	}
}

func TestACancelOfNothingIsNotOnTheTimeline(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: v"))
	b.start(Headless, b.shop(automated)).awaitSynced("shop", revision)
	p := b.colleague().start(Once, b.shop(""))
	outcome := p.do(Cancel{App: b.id("shop")})
	timeline, err := p.Timeline(p.context(), b.id("shop"))
	if err != nil || outcome.Summary != "no sync was running" || strings.Contains(timeline.Markdown(), "Cancel") || b.storedRecord("shop").LastCancel != nil {
		t.Errorf("it says %q, and the timeline is %+v (%v)", outcome.Summary, timeline, err)
	}
}

func TestACancelCannotTellWhetherAnEarlierReleaseWasSyncing(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: v"))
	holder := b.start(Headless, b.shop(automated))
	holder.awaitSynced("shop", revision)
	// While its source is broken, the holder leaves the record as such a release writes it.
	b.commit("shop/a.yaml", "kind: [")
	holder.await("shop", "the render error", func(app *App) bool { return app.Phases.Diff.Problem != nil })
	stored := b.storedRecord("shop")
	stored.Hooks = nil
	b.plantRecord("shop", stored)
	if outcome := b.colleague().start(Once, b.shop("")).do(Cancel{App: b.id("shop")}); outcome.Summary != "cancelled, if one was running" {
		t.Errorf("it says %q", outcome.Summary)
	}
}

func TestASyncThatIsCutShortIsInTheHistory(t *testing.T) {
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed=", killed), func(t *testing.T) {
			b := newBench(t)
			revision, target := b.stuckShop(), b.shop("")
			p := b.startProxied(nil, target)
			result := p.inBackground(Sync{App: b.id("shop")})
			p.awaitWaitingFor("PersistentVolumeClaim")
			p.dead.Store(killed)
			p.stop()
			if stored := b.storedRecord("shop"); (len(stored.History) == 0) != killed || result() == nil {
				t.Fatalf("once the engine has closed, the history is %+v", stored.History)
			}
			b.expireLeases()
			isOurs := func(entry HistoryEntry) bool {
				return entry.By == b.user.Name && entry.Revision == revision && entry.Detail == record.CutShort
			}
			next := b.colleague().start(Once, target)
			if history := next.history(b.id("shop")); len(history) != 1 || !isOurs(history[0]) {
				t.Errorf("a reader sees %+v", history)
			}
			b.reread(next, b.commit("shop/data.yaml", ""))
			next.do(Sync{App: b.id("shop")})
			if history := next.history(b.id("shop")); len(history) != 2 || !isOurs(history[1]) {
				t.Errorf("after the next sync the history is %+v", history)
			}
		})
	}
}
