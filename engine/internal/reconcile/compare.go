package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// Reconcile brings the app's results up to date, and then has its driver do what they call for.
func (a *App) Reconcile(ctx context.Context) {
	compareDirty(ctx, a)
	if a.loop.Continuous() && ctx.Err() == nil {
		a.driver.Runner.Steer(ctx)
	}
}

// round is one run of the observe and diff phases.
type round struct {
	app   *App
	began time.Time
	// read is the last request to read that had been served when the round began.
	read  int
	dirty []cluster.Key
}

// compareDirty takes in a new record or render, and compares the objects that are dirty and only those.
func compareDirty(ctx context.Context, a *App) {
	a.reconciling.Lock()
	defer a.reconciling.Unlock()
	r := round{app: a, began: time.Now()}
	a.driver.Runner.Load(ctx)
	a.checkHolder(ctx)

	a.mu.Lock()
	r.read = a.reader.served
	skip := a.defined.stopped || (r.read == 0 && !a.driver.ObserveAtOnce)
	a.mu.Unlock()
	if skip {
		return
	}
	r.takeRender(ctx)
	r.subscribe()
	if s, has := a.driver.Runner.(surveyor); has {
		s.survey(ctx)
	}

	a.mu.Lock()
	if !a.progress.settled && a.inputs().NoSource {
		// The objects may have been observed before the read had failed.
		a.objects.markAllDirty()
	}
	r.dirty = a.objects.takeDirty()
	a.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(apply.ObjectsAtOnce)
	for _, key := range r.dirty {
		group.Go(func() error {
			defer crash.Guard()
			a.Recompare(ctx, key)
			return nil
		})
	}
	_ = group.Wait()
	r.finish(ctx)
}

// surveyor is a Runner that has more to look up once the desired state is known, and before the app counts as settled.
type surveyor interface{ survey(context.Context) }

// takeRender makes the newest render the desired state.
func (r round) takeRender(ctx context.Context) {
	a := r.app
	a.mu.Lock()
	earlier, newest, stored := a.desired, a.reader.render, a.stored.Record
	a.mu.Unlock()
	next, changed, err := desired.Update(ctx, earlier, newest, scopeOf(a, stored))
	if err == nil && next == earlier {
		return
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.conditions[resolveFailed] = fault.From(err, fault.Observe); err != nil {
		a.loop.bulk.addAfter(a, 2*backoff.First)
		return
	}
	if a.desired = next; changed {
		a.objects.subscribed = false
		a.syncs.desiredChanged(earlier, next, a.stored.Record)
		a.reviewRival()
	}
}

// subscribe has the app follow exactly the objects of its source and its inventory.
func (r round) subscribe() {
	a, cache := r.app, r.app.destination
	var shared []cluster.Key
	a.mu.Lock()
	if !a.objects.subscribed && !a.defined.stopped {
		for _, key := range a.objects.match(a.desired, a.stored.Record.Inventory, time.Now()) {
			if cache.Unsubscribe(subscriber{a}, key) {
				shared = append(shared, key)
			}
		}
		for key := range a.objects.byKey {
			version := ""
			if m := a.desired.Manifest(key); m != nil {
				version = m.GroupVersionKind().Version
			}
			if cache.Subscribe(subscriber{a}, key, version) {
				shared = append(shared, key)
			}
		}
	}
	a.mu.Unlock()
	// Who owns these objects may have changed for the other apps that follow them.
	for _, key := range shared {
		cache.Changed(key)
	}
}

func (r round) finish(ctx context.Context) {
	a := r.app
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		for _, key := range r.dirty {
			a.objects.dirty[key] = true
		}
		a.loop.bulk.add(a)
		return
	}
	failed := map[fault.Phase]*fault.Error{fault.Observe: cmp.Or(a.conditions[recordUnusable], a.conditions[resolveFailed])}
	for _, key := range r.dirty {
		if result := a.objects.Of(key); result != nil && result.Problem != nil {
			failed[result.Problem.Phase] = result.Problem
		}
	}
	if len(r.dirty) > 0 || failed[fault.Observe] != nil || !a.progress.settled {
		a.stats.ran(fault.Observe, r.began, failed[fault.Observe])
		if a.desired != nil && a.conditions[readFailed] == nil {
			a.stats.ran(fault.Diff, r.began, failed[fault.Diff])
		}
	}
	// A write that a dry run has refused may never be attempted, but it counts as a failure of the apply phase.
	if refusal := failed[fault.Apply]; refusal != nil {
		a.stats.count(fault.Apply, refusal)
	}
	a.progress.pendingSince = time.Now()
	if r.read == a.reader.requested {
		a.progress.settled = true
		a.reader.setUnread(false)
		if len(a.objects.dirty) == 0 {
			a.progress.pendingSince = time.Time{}
		}
	}
	a.publish()
}

// Recompare compares one object, stores the result and returns it. It is nil for an object that the app does not follow.
func (a *App) Recompare(ctx context.Context, key cluster.Key) *compare.Result {
	a.mu.Lock()
	o := a.objects.byKey[key]
	a.mu.Unlock()
	if o == nil {
		return nil
	}
	o.comparing.Lock()
	defer o.comparing.Unlock()
	a.mu.Lock()
	in, previous := a.inputs(), o.Result
	a.mu.Unlock()

	r := a.comparer.Compare(ctx, in, key, previous)
	r.FindAutoscaler(ctx, a.destination.Cache)
	if again := o.missingPods.Explain(ctx, a.destination.Client, &r.Object, !a.loop.Continuous(), a.loop.Options.Interval); again > 0 {
		subscriber{a}.changeAfter(key, again)
	}
	if ctx.Err() != nil {
		return r
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.objects.byKey[key] == o {
		a.storeResult(o, r)
	}
	return r
}

// storeResult is called with the lock held.
func (a *App) storeResult(o *object, r *compare.Result) {
	previous, now := o.Result, time.Now()
	if r.Problem != nil && (previous == nil || previous.Problem == nil || *previous.Problem != *r.Problem) {
		problem := r.Problem
		if prune.MayBeBlocked(problem) {
			problem = r.NameBlocker(problem, a.objects.differingResults())
		}
		a.report(problem)
	}
	for _, warning := range r.Warnings {
		if previous == nil || !slices.Contains(previous.Warnings, warning) {
			a.log.Warn(warning, "object", r.Key.String())
		}
	}
	if r.Manifest != nil || a.inputs().NoSource && r.Problem == nil {
		o.noteChanges(a.timeline, r, a.syncs.running != nil, now)
	}
	o.noteScaling(a, r, now)
	a.objects.store(o, r)
	if a.progress.watchdog.moved = now; !a.progress.pendingSince.IsZero() {
		a.progress.pendingSince = now
	}
	// No watch reports that an admission policy is lifted, that a CRD has arrived, or that a pending transfer has ended.
	if r.Problem == nil && r.Prune.Answer != prune.Wait && (r.Type.Kind != "" || r.Gone()) {
		o.recheck = backoff.Backoff{}
	} else if o.recheck.Due(now) && a.loop.Continuous() {
		subscriber{a}.changeAfter(r.Key, o.recheck.Fail(now, backoff.First, a.loop.Options.Interval, 2))
	}
	a.publish()
}

// noteChanges puts on the timeline how a new result differs from the object's last one.
func (o *object) noteChanges(recorder *timeline.Recorder, r *compare.Result, syncing bool, now time.Time) {
	previous := o.Result
	recorder.Add(timeline.OfDrift(previous, r, syncing, now)...)
	if previous == nil || previous.Live == nil || r.Live == nil {
		return
	}
	if r.WorkloadProblem != nil && previous.WorkloadProblem == nil {
		recorder.Failure(r.WorkloadProblem)
	}
	var entries []timeline.Entry
	entries, o.unhealthy = timeline.OfHealth(previous, r, o.unhealthy, now)
	recorder.Add(entries...)
}
