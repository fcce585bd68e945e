package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
)

// These types let the packages below call back into an app without being given the app. Each method takes the lock for itself.

// storeView implements store.Local.
type storeView struct{ app *App }

func (v storeView) Defined() store.Defined {
	a := v.app
	a.mu.Lock()
	defer a.mu.Unlock()
	return store.Defined{Definition: a.defined.current, Parent: a.defined.origin.Parent, Target: a.defined.origin.Target, AutoSync: a.gate().Holds()}
}

func (v storeView) RecordChanged(next store.Stored) {
	v.app.mu.Lock()
	defer v.app.mu.Unlock()
	v.app.takeRecord(next)
}

func (v storeView) Obeys(serial int) bool {
	v.app.mu.Lock()
	defer v.app.mu.Unlock()
	return v.app.syncs.kind() != policy.AutomaticSync || v.app.syncs.running.Plan().Record.Serial >= serial
}

func (v storeView) Instructed() { v.app.loop.priority.add(v.app) }

// syncObjects implements apply.Objects.
type syncObjects struct{ app *App }

func (o syncObjects) Inputs() (compare.Inputs, *fault.Error) {
	state := o.app.State()
	return state.Inputs, state.Unusable
}

func (o syncObjects) Result(key cluster.Key) *compare.Result { return o.app.Result(key) }

func (o syncObjects) All() []*compare.Result {
	o.app.mu.Lock()
	defer o.app.mu.Unlock()
	return slices.Collect(o.app.objects.All())
}

func (o syncObjects) Recompare(ctx context.Context, key cluster.Key) *compare.Result {
	return o.app.Recompare(ctx, key)
}

func (o syncObjects) Follow(key cluster.Key) {
	a := o.app
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.objects.byKey[key] == nil {
		a.syncs.followed = append(a.syncs.followed, key)
		a.destination.Subscribe(subscriber{a}, key, "")
	}
}

// syncListener implements apply.Listener.
type syncListener struct{ app *App }

func (l syncListener) Progressed() {
	l.app.mu.Lock()
	defer l.app.mu.Unlock()
	l.app.publish()
}

func (l syncListener) Waiting(activity string) {
	l.app.mu.Lock()
	defer l.app.mu.Unlock()
	// Publishing wakes the wait that has called, so it must not be done if nothing has changed.
	if l.app.progress.activity != activity {
		l.app.progress.activity = activity
		l.app.publish()
	}
}

// Wrote counts the loop's own writes, to notice a fight.
func (l syncListener) Wrote(options plan.Options, before, after *compare.Result) {
	a, now := l.app, time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	o := a.objects.byKey[before.Key]
	if o == nil || !options.Automatic {
		return
	}
	healed, counted := o.Fight.Wrote(options, before, after, now)
	if !counted {
		return
	}
	var newFight *api.Fight
	if fight := o.Fight.View(now); fight != nil {
		if fight.Reverts == policy.FightHeals {
			newFight = fight
		}
		a.log.Warn("healing backs off from a fight", "object", before.Key.String(), "field", fight.Path, "opponent", fight.Opponent)
		// If the opponent gives up, nothing else would take the fight off the screen.
		time.AfterFunc(fight.NextHeal.Sub(now)+policy.FightWindow+time.Second, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.objects.redraw(before.Key)
			a.publish()
		})
	}
	if o.view = nil; healed {
		a.stats.counters.Heals++
		a.timeline.Add(timeline.OfHeal(options.By, before, newFight, now)...)
	}
}

func (l syncListener) StepEnded(key cluster.Key, problem *fault.Error) {
	a := l.app
	a.mu.Lock()
	defer a.mu.Unlock()
	// An object may be in sync although its write failed. It gets no problem then, since no later result would clear it.
	if o := a.objects.byKey[key]; a.objects.differing[key] {
		if o.writeProblem, o.view = problem, nil; problem != nil {
			o.Rewrite.Fail(time.Now(), backoff.First, a.loop.Options.Interval, 2)
		}
	}
}

func (l syncListener) Failed(problem *fault.Error) { l.app.report(problem) }
