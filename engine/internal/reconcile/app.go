package reconcile

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
)

// App is one app's working state. Whatever its fields point to is replaced and never changed, so it can be used after the lock is released.
type App struct {
	// These are set once.
	id                api.AppID
	loop              *Loop
	home, destination *Cluster
	log               *slog.Logger
	driver            Driver
	comparer          *compare.Comparer
	timeline          *timeline.Recorder
	// changes signals any change of the app, or of an object that it follows.
	changes await.Signal

	// reconciling is held through a round of comparisons, and through the decision that follows it.
	reconciling sync.Mutex

	// mu is the app's lock. It guards the rest, and is never held across I/O.
	mu         sync.Mutex
	defined    defined
	reader     reader
	desired    *desired.State
	stored     storedState
	objects    objectSet
	syncs      syncState
	progress   progress
	conditions conditions
	stats      stats
	unmerged   []api.Branch
	// view is the last one that was built, or nil if anything has changed since.
	view *api.App
}

func newApp(l *Loop, spec Spec) *App {
	a := &App{
		id: spec.ID, loop: l, home: spec.Home, destination: spec.Destination, log: l.Log.With("app", spec.ID.String(), "context", spec.ID.Context),
		defined: defined{origin: spec.Origin, current: spec.Definition}, objects: newObjectSet(), stats: stats{durations: l.Durations},
	}
	a.stored.Record = record.None
	a.reader = reader{app: a, watchdog: watchdog{phase: fault.Read, condition: readHung}}
	a.progress.watchdog = watchdog{phase: fault.Observe, condition: compareHung}
	a.timeline = timeline.NewRecorder(l.ctx, a.id, l.Options.Mode, a.home.Client, &l.events, a.log)
	a.comparer = &compare.Comparer{
		App: a.id, Cache: a.destination.Cache, Sources: l.Sources, Local: l.Options.LocalDiff, IncludeWebhooks: l.Options.IncludeMutationWebhook,
	}
	a.driver = spec.NewDriver(a)
	a.comparer.Semantics, a.stored.overlay = a.driver.Semantics, a.driver.Overlay
	return a
}

// ID names the app.
func (a *App) ID() api.AppID { return a.id }

// Loop is what the app shares with the others.
func (a *App) Loop() *Loop { return a.loop }

// Home is the cluster that has the app's record or custom resource.
func (a *App) Home() *Cluster { return a.home }

// Destination is the cluster that has the app's objects.
func (a *App) Destination() *Cluster { return a.destination }

// Log adds the app's name to each line.
func (a *App) Log() *slog.Logger { return a.log }

// Controls is what a person can do with the app.
func (a *App) Controls() Controls { return a.driver.Controls }

// Comparer compares the app's objects. It stores nothing, so it may be given other inputs than the app's.
func (a *App) Comparer() *compare.Comparer { return a.comparer }

// Timeline notes what happens to the app.
func (a *App) Timeline() *timeline.Recorder { return a.timeline }

// Changes signals any change of the app.
func (a *App) Changes() *await.Signal { return &a.changes }

// Subject is the app as the package inspect needs it.
func (a *App) Subject() inspect.Subject {
	return inspect.Subject{
		ID: a.id, Cache: a.destination.Cache, Home: a.home.Cache, Objects: a, Changes: &a.changes, Resource: a.driver.Resource,
		Record: a.LoadRecord, Journal: &a.timeline.Journal, Trail: func() timeline.Trail { return TrailOf(a) },
	}
}

// State is an app at one moment.
type State struct {
	compare.Inputs
	Origin Origin
	// Quiet says that the newest read has been compared, and that no object differs or awaits a comparison.
	Quiet bool
	// Unusable is why nothing at all may be applied.
	Unusable *fault.Error
}

// State copies the present one.
func (a *App) State() State {
	a.mu.Lock()
	defer a.mu.Unlock()
	return State{
		Inputs: a.inputs(), Origin: a.defined.origin, Unusable: a.unusable(),
		Quiet: a.progress.settled && len(a.objects.differing)+len(a.objects.dirty) == 0,
	}
}

// Result is an object's last one. It is nil if the object is not the app's, or has not been compared.
func (a *App) Result(key cluster.Key) *compare.Result {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.objects.Of(key)
}

// Results returns those of all the app's objects, by key.
func (a *App) Results() []*compare.Result {
	a.mu.Lock()
	all := slices.DeleteFunc(slices.Collect(a.objects.All()), (*compare.Result).Gone)
	a.mu.Unlock()
	slices.SortFunc(all, func(x, y *compare.Result) int { return x.Key.Compare(y.Key) })
	return all
}

// LoadRecord brings the app's record up to date, and returns it unless it cannot be used. It does not wait for the source.
func (a *App) LoadRecord(ctx context.Context) (*record.Record, error) {
	a.driver.Runner.Load(ctx)
	a.mu.Lock()
	stored, problem := a.stored.Record, a.conditions[recordUnusable]
	a.mu.Unlock()
	if problem != nil {
		return nil, problem
	}
	if leases := a.home.leases; stored.Running != nil && !leases.IsOwn(stored.Holder) && !leases.IsLiveOther(ctx, stored.Holder) {
		// The next holder will record this, but an app that is synced by hand may have none for a long time.
		stored = stored.Clone()
		stored.CloseAbandoned()
	}
	return stored, nil
}

// AwaitCurrent waits for results that rest on everything known so far.
func (a *App) AwaitCurrent(ctx context.Context) error {
	if err := a.changes.Until(ctx, a.isSettled); err != nil {
		return err
	}
	compareDirty(ctx, a)
	return ctx.Err()
}

// Requeue has the app loaded, compared and steered again after a delay, and wakes whoever waits for it now.
func (a *App) Requeue(after time.Duration) {
	if a.loop.bulk.addAfter(a, after); after == 0 {
		a.changes.Notify()
	}
}

// WakeAt has the app steered again at a time when nothing else may happen to it.
// Only the earliest time is kept, so each Steer must ask again for those that are still to come.
func (a *App) WakeAt(when time.Time) { a.loop.priority.addAfter(a, time.Until(when)+time.Millisecond) }

// Refresh forgets every cached answer, and has the app fetched, rendered, observed and compared anew.
func (a *App) Refresh() {
	a.mu.Lock()
	lists := a.objects.forgetAll()
	a.syncs.startAfresh(a.stored.Record)
	a.mu.Unlock()

	// The record is a ConfigMap, and so may share its list with the app's own.
	if records := (list{kinds.ConfigMap, a.id.Namespace}); a.home != a.destination || !lists[records] {
		a.home.Observer.Relist(records.served, records.namespace)
	}
	for l := range lists {
		a.destination.Observer.Relist(l.served, l.namespace)
	}
	a.reader.fetchAgain()
}

func (a *App) isSettled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.progress.settled || a.defined.stopped
}

// The methods below are called with the lock held.

// publish tells everyone who waits that the app has changed.
func (a *App) publish() {
	a.view = nil
	a.changes.Notify()
	a.loop.Changes.Notify()
}

func (a *App) inputs() compare.Inputs {
	r := a.stored.Record
	creating := a.gate().Open(r) && r.Pause == nil && !a.stored.heldElsewhere && a.desired != nil && len(a.desired.Hooks) == 0
	return compare.Inputs{Definition: a.defined.current, Desired: a.desired, NoSource: a.desired == nil && a.conditions.noDiff() != nil, Record: r, Rules: a.defined.rules, Creating: creating}
}

func (a *App) gate() policy.Gate {
	d, first := &a.defined, a.destination.firstSync.Load()
	return policy.Gate{
		AutoSync:         d.origin.Target && d.current.AutoSync && !d.orphaned && !d.stopped && a.loop.Continuous() && !a.destination.Client.ReadOnly(),
		FirstSyncAllowed: first.allowed,
		RemoteSign:       first.remoteSign,
		RecordLost:       a.stored.Lost,
		SourceBehind:     a.desired != nil && a.desired.Rendered.Stale != nil && a.revisionBehind(a.desired),
		DefinitionBehind: a.stored.rival.MayBeNewer,
		LostTool:         a.lostTool(),
		Sealed:           a.desired != nil && len(a.desired.Rendered.Sealed) > 0,
	}
}

func (a *App) lostTool() string {
	if a.desired == nil {
		return ""
	}
	return a.desired.LostTool(a.stored.Record)
}

func (a *App) unusable() *fault.Error {
	problem := a.conditions.blocking()
	switch {
	case problem != nil || a.desired != nil:
		return problem
	case a.defined.orphaned || a.defined.stopped:
		return fault.New(fault.Read, fault.NotFound, "Restore it, or remove the app.", "the definition of %s is gone", a.id)
	}
	return fault.New(fault.Read, fault.Other, "Try again in a moment.", "the source of %s has not been read yet", a.id)
}

// report logs a problem and puts it on the timeline. It does not need the lock.
func (a *App) report(problem *fault.Error) {
	if a.loop.ctx.Err() != nil {
		return
	}
	if problem.Cause == fault.Withheld {
		a.log.Warn("not compared", "reason", problem.Error(), "remedy", problem.Remedy)
		return
	}
	// A cluster that is out of reach says the same of every object, and one line is enough.
	sameForAll := problem.Cause == fault.Credentials || problem.Cause == fault.Unreachable
	if sameOutage := a.timeline.Failure(problem); !sameOutage || !sameForAll {
		a.log.Error("phase failed", "phase", problem.Phase, "cause", problem.Cause, "error", problem.Error(), "remedy", problem.Remedy)
	}
}
