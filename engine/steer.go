package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	automaticSync = "auto-sync"
	selfHeal      = "self-heal"
	// hookRetries bounds the default retries of a sync with hooks, which may not be safe to repeat for ever.
	hookRetries = 5
)

// drives reports whether this process writes the app unasked. The caller holds mu.
func (a *app) drives() bool {
	return a.from.own && a.def.AutoSync && !a.orphaned && !a.stopped && a.engine.options.Mode != Once && !a.site.client.ReadOnly()
}

// unusable is why nothing at all may be applied. The caller holds mu.
func (a *app) unusable() *Problem {
	problem := cmp.Or(a.readProblem, a.stored.problem, a.placeProblem, a.rulesProblem)
	if problem == nil && a.desired == nil {
		problem = fault.New(fault.Read, fault.NotFound, "Restore it, or remove the app.", "the definition of %s is gone", a.id)
	}
	return problem
}

// blocked says why automatic writes wait for a person or for the source. The caller holds mu.
func (a *app) blocked() string {
	r, options := cmp.Or(a.stored.record, noRecord), a.engine.options
	lifted := options.Mode == Headless || (options.Bare.Auto && (options.Yes || a.site.client.Loopback()))
	switch {
	case a.vanished || r.NeedsSync:
		return "its record was deleted, and any pause or ignore rule with it; a sync by hand resumes it"
	case r.LastAttempted == "" && !lifted:
		return "nothing is written until you confirm a first sync"
	case a.desired != nil && a.desired.rendered.Stale != nil && a.mayLag(r):
		return "the source is down, and the cached revision is not the one last applied"
	case a.definitionMayLag():
		return "another process has synced another definition of it, so its parent or generator must be read again"
	}
	return ""
}

// ready reports whether nothing but a pause stands in the way of automatic writes. The caller holds mu.
func (a *app) ready() bool {
	return a.drives() && a.blocked() == "" && a.settled && a.unusable() == nil
}

func (a *app) isIdle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running == nil
}

func (a *app) writingAutomatically() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running != nil && a.running.automatic
}

// steer starts whatever the verdicts, the policy and the record call for.
func (a *app) steer(ctx context.Context) {
	a.passing.Lock()
	defer a.passing.Unlock()
	a.confirmDefinition()
	a.mu.Lock()
	b, drives, busy := a.basis(), a.drives(), a.running != nil
	gone := a.settled && a.stored.object == nil && a.stored.problem == nil && (a.orphaned || (a.vanished && a.from.name == knownOrigin(a.site)))
	waiting := ""
	if drives {
		waiting = a.blocked()
	}
	if a.waiting != waiting {
		a.waiting = waiting
		a.touch()
	}
	ready := a.ready()
	elsewhere := a.holderAlive
	a.mu.Unlock()

	held := a.site.isOwn(b.record.Holder)
	switch {
	case gone:
		a.engine.drop(a)
	case busy:
		a.acknowledgeMeanwhile(ctx, b.record)
	case a.askAgain():
	case held && !drives:
		a.letGo(ctx)
	case held && a.serve(ctx, b.record):
	case a.expireHolds(ctx, b, ready && !elsewhere):
	case !ready:
	case elsewhere:
		a.askForShare(ctx, b.record)
	case !held && b.record != noRecord:
		a.takeOver(ctx)
	case held && a.storeDefinition(ctx, b):
	default:
		if p := a.planAutomatically(); p != nil {
			a.launch(p, nil)
		}
	}
}

// storeDefinition keeps the record's definition current when a change of it leads to no sync. It reports whether it wrote.
func (a *app) storeDefinition(ctx context.Context, b basis) bool {
	if a.storedDefinition == b.def {
		return false
	}
	if sameStored(b.def, b.record.Definition) {
		a.storedDefinition = b.def
		return false
	}
	if a.editRecord(ctx, func(r *record.Record, _ bool) error {
		if !a.site.isOwn(r.Holder) {
			return errUnchanged
		}
		return nil
	}) != nil {
		return false
	}
	a.storedDefinition = b.def
	a.engine.drifts.Add(a)
	return true
}

// planAutomatically returns the sync or the heal that is due, or nil. It looks at unsettled objects only.
func (a *app) planAutomatically() *plan {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := a.basis()
	// Only what changes after this very basis halts the operation.
	if b.record.Pause != nil || !a.ready() {
		return nil
	}
	if until := b.record.YieldUntil; time.Now().Before(until) {
		a.wakeAt(until)
		return nil
	}
	interrupted := a.interrupted(b)
	if len(a.unsettled) == 0 && !b.record.Unfinished && !b.supersedesFailure() && !interrupted {
		return nil
	}
	heals := b.def.SelfHeal && b.record.SelfHealOff == nil
	if limit := retryOf(b, a.engine.options.Interval).Limit; !a.retry.due() {
		a.wakeAt(a.retry.next)
	} else if limit < 0 || a.retry.failures <= limit {
		if p := a.plan(b, intent{by: automaticSync, automatic: true, changes: true, reverts: heals, prune: b.def.Prune}); p.due || interrupted {
			return p
		}
	}
	if heals {
		if p := a.plan(b, intent{by: selfHeal, automatic: true, reverts: true}); len(p.steps) > 0 {
			return p
		}
	}
	return nil
}

// interrupted reports a sync that made all its writes, but died or lost the cluster before it could record that. The caller holds mu.
func (a *app) interrupted(b basis) bool {
	if b.record.LastAttempted == "" || len(b.desired.hooks) > 0 || len(a.dirty) > 0 {
		return false
	}
	unrecorded := b.record.LastAttempted != b.record.LastApplied
	for key := range a.unsettled {
		v := a.objects[key].verdict
		if v.manifest != nil || v.problem != nil {
			return false
		}
		// A prune may follow its revision's applies, in a sync of its own.
		_, listed := b.record.Inventory[key]
		unrecorded = unrecorded || (v.gone && listed)
	}
	return unrecorded
}

func retryOf(b basis, interval time.Duration) definition.Retry {
	switch {
	case b.def.Retry != nil:
		return *b.def.Retry
	case len(b.desired.hooks) > 0:
		return definition.Retry{Limit: hookRetries, Duration: 5 * time.Second, Factor: 2, MaxDuration: 3 * time.Minute}
	}
	return definition.Retry{Limit: -1, Duration: 2 * firstRetry, Factor: 2, MaxDuration: max(interval, 2*firstRetry)}
}

// wakeAt has the app steered again at a time when nothing else may happen to it.
// The queue keeps only the earliest time, so each steer asks again for those still to come.
func (a *app) wakeAt(when time.Time) {
	a.engine.drifts.AddAfter(a, time.Until(when)+time.Millisecond)
}
