package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// fewObjects is how many may be dirty for a pass to count as a quick one.
	fewObjects    = 4
	objectsAtOnce = 12
	movedAttempts = 5
)

// reconcile brings the verdicts up to date, and then does what they call for.
func (a *app) reconcile(ctx context.Context) {
	a.pass(ctx)
	if a.engine.options.Mode != Once && ctx.Err() == nil {
		a.driver.steer(ctx)
	}
}

// pass takes in a new record or rendering and judges the objects that are dirty, and only those.
func (a *app) pass(ctx context.Context) {
	a.passing.Lock()
	defer a.passing.Unlock()
	began := time.Now()
	a.loadRecord(ctx)
	a.checkHolder(ctx)

	a.mu.Lock()
	read, skip := a.doneRead, a.stopped || a.doneRead == 0
	a.mu.Unlock()
	if skip {
		return
	}
	a.takeRendering(ctx)
	a.track()
	a.trackNamesakes(ctx)

	a.mu.Lock()
	dirty := slices.Collect(maps.Keys(a.dirty))
	clear(a.dirty)
	a.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(objectsAtOnce)
	for _, key := range dirty {
		group.Go(func() error {
			defer crash.Guard()
			a.rejudge(ctx, key)
			return nil
		})
	}
	_ = group.Wait()
	a.finishPass(ctx, began, read, dirty)
}

func (a *app) finishPass(ctx context.Context, began time.Time, read int, judged []ObjectID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		for _, key := range judged {
			a.dirty[key] = true
		}
		a.engine.passes.Add(a)
		return
	}
	failed := map[fault.Phase]*Problem{fault.Observe: cmp.Or(a.stored.problem, a.placeProblem)}
	for _, key := range judged {
		if tracked := a.objects[key]; tracked != nil && tracked.verdict != nil && tracked.verdict.problem != nil {
			failed[tracked.verdict.problem.Phase] = tracked.verdict.problem
		}
	}
	if len(judged) > 0 || failed[fault.Observe] != nil || !a.settled {
		a.notePhase(fault.Observe, began, failed[fault.Observe])
		if a.desired != nil && a.readProblem == nil {
			a.notePhase(fault.Diff, began, failed[fault.Diff])
		}
	}
	// A refusal that a dry run foresees may never reach the apply phase, but it is reported there.
	if refusal := failed[fault.Apply]; refusal != nil {
		a.count(fault.Apply, refusal)
	}
	a.moved = time.Now()
	if read == a.wantedRead {
		a.settled = true
		a.setUnread(false)
		if len(a.dirty) == 0 {
			a.moved = time.Time{}
		}
	}
	a.touch()
}

// takeRendering makes the newest rendering the desired state.
func (a *app) takeRendering(ctx context.Context) {
	a.mu.Lock()
	b, newest := a.basis(), a.rendering
	a.mu.Unlock()
	if (b.desired == nil && newest == nil) || (b.desired != nil && b.desired.rendering == newest && !b.desired.guessedAtScope) {
		return
	}
	var placed *desired
	var err error
	switch {
	case newest == nil:
	case b.desired != nil && !b.desired.guessedAtScope && b.desired.def == newest.def && slices.Equal(b.desired.rendered.Objects, newest.rendered.Objects):
		// Most commits to a shared repository change nothing in most of its apps.
		same := *b.desired
		same.rendering, placed = newest, &same
	default:
		placed, err = a.place(ctx, newest, b)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.placeProblem = fault.From(err, fault.Observe); err != nil {
		a.engine.passes.AddAfter(a, 2*firstRetry)
		return
	}
	if placed != nil && b.desired != nil && placed.rendering == b.desired.rendering && sameKeys(placed, b.desired) {
		same := *b.desired
		same.guessedAtScope, a.desired = placed.guessedAtScope, &same
		return
	}
	a.desired, a.stored.tracked = placed, false
	if placed == nil || b.desired == nil || placed.revision != b.desired.revision || placed.def != b.desired.def {
		a.retry = backoff{}
		if op := a.running; op != nil && (op.automatic || op.waiting()) && (placed == nil || !slices.Equal(placed.order, op.desired.order)) {
			op.halt(errSuperseded)
		}
	}
}

func sameKeys(a, b *desired) bool {
	sameKey := func(x, y *manifest) bool { return x.key == y.key }
	return slices.EqualFunc(a.order, b.order, sameKey) && slices.EqualFunc(a.hooks, b.hooks, sameKey)
}

// track follows exactly the objects of the source and the inventory, and marks those whose manifests have changed.
func (a *app) track() {
	a.mu.Lock()
	if a.stored.tracked || a.stopped {
		a.mu.Unlock()
		return
	}
	a.stored.tracked = true
	b := a.basis()
	wanted := map[ObjectID]*manifest{}
	for key := range b.record.Inventory {
		wanted[key] = nil
	}
	if b.desired != nil {
		maps.Copy(wanted, b.desired.byKey)
	}
	var shared []ObjectID
	for key := range a.objects {
		if _, still := wanted[key]; !still {
			delete(a.objects, key)
			delete(a.dirty, key)
			delete(a.unsettled, key)
			if a.site.unfollow(a, key) {
				shared = append(shared, key)
			}
		}
	}
	for key, m := range wanted {
		a.trackObject(key, m)
		if a.site.follow(a, key, m != nil) {
			shared = append(shared, key)
		}
	}
	a.mu.Unlock()
	for _, key := range shared {
		a.site.changed(key)
	}
}

func (a *app) trackObject(key ObjectID, m *manifest) {
	tracked := a.objects[key]
	if tracked == nil {
		tracked = &object{}
		a.objects[key] = tracked
	}
	if m != nil || a.desired == nil {
		tracked.absentSince = time.Time{}
	} else if tracked.absentSince.IsZero() {
		tracked.absentSince = time.Now()
	}
	if v := tracked.verdict; v == nil || v.manifest != m || m == nil {
		a.dirty[key] = true
		if v != nil && v.manifest != m {
			tracked.rewrite, tracked.writeProblem = backoff{}, nil
		}
	}
}

// rejudge stores and returns a fresh verdict. It is nil for an object that the app has let go of.
func (a *app) rejudge(ctx context.Context, key ObjectID) *verdict {
	a.mu.Lock()
	tracked := a.objects[key]
	a.mu.Unlock()
	if tracked == nil {
		return nil
	}
	tracked.judging.Lock()
	defer tracked.judging.Unlock()
	a.mu.Lock()
	b, previous := a.basis(), tracked.verdict
	a.mu.Unlock()

	v := a.judgeLatest(ctx, b, key, previous)
	a.explainShortfall(ctx, &tracked.shortfall, v)
	if ctx.Err() != nil {
		return v
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.objects[key] == tracked {
		a.keepVerdict(tracked, v)
	}
	return v
}

// judgeLatest judges again when the object moves on under a dry run.
func (a *app) judgeLatest(ctx context.Context, b basis, key ObjectID, previous *verdict) *verdict {
	for attempt := 1; ; attempt++ {
		v := a.judge(ctx, b, key, previous)
		if v.problem == nil || v.problem.Cause != fault.Conflict || v.owner != "" || attempt == movedAttempts {
			return v
		}
		if _, err := a.site.observer.Reread(ctx, v.served, key); err != nil {
			return v
		}
	}
}

func (a *app) keepVerdict(tracked *object, v *verdict) {
	previous := tracked.verdict
	if v.problem != nil && (previous == nil || previous.problem == nil || *previous.problem != *v.problem) {
		a.logProblem(v.problem)
	}
	if previous == nil || previous.live != v.live || previous.manifest != v.manifest || previous.inputs != v.inputs || previous.health != v.health || !previous.inSync() || !v.inSync() {
		tracked.view = nil
	}
	a.noteVerdict(tracked, v)
	tracked.verdict, a.passPulse.moved = v, time.Now()
	if delete(a.unsettled, v.key); !v.inSync() {
		a.unsettled[v.key] = true
	} else {
		tracked.rewrite, tracked.writeProblem = backoff{}, nil
	}
	if !a.moved.IsZero() {
		a.moved = time.Now()
	}
	// No watch reports a policy that is lifted or a CRD that arrives.
	if v.problem == nil && !v.inDoubt && (v.served.Kind != "" || v.gone) {
		tracked.recheck = backoff{}
	} else if tracked.recheck.due() && a.engine.options.Mode != Once {
		time.AfterFunc(tracked.recheck.fail(firstRetry, a.engine.options.Interval, 2), func() { a.objectChanged(v.key) })
	}
	a.touch()
}
