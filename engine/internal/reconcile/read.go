package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/slot"
	"github.com/reconsole/reconsole/sources"
)

// reader runs an app's read phase, and keeps its result until the next comparison takes it in. The app's lock guards it.
type reader struct {
	app *App
	// requested counts the requests to read the source, and served is the last of them that has been answered.
	requested, served int
	running           bool
	// unread is set from a request until a comparison has taken in the result.
	unread bool
	retry  backoff.Backoff

	render *desired.Render
	// reachedSourceAt is when the last read began that the source's server answered.
	reachedSourceAt time.Time
	// stopWatch ends the watch on the source. stopChildren ends those of the ApplicationSets that the app renders, and is set for any parent.
	stopWatch, stopChildren func()
	watchdog                watchdog
	// family is used only if the app has no parent.
	family family
}

// request has the source read again, from the cache if that is fresh.
func (r *reader) request() {
	r.app.mu.Lock()
	defer r.app.mu.Unlock()
	r.requestLocked()
}

// fetchAgain is request past the cache.
func (r *reader) fetchAgain() {
	r.app.mu.Lock()
	request := r.sourceRequest()
	r.app.mu.Unlock()
	r.app.loop.Sources.Refresh(request)
	r.request()
}

// read is one run of the phase.
func (r *reader) read(ctx context.Context) {
	a := r.app
	// A rollback in the record decides what to read. If the record is out of reach, the comparison says so.
	a.driver.Runner.Load(ctx)
	if loader, is := a.driver.Runner.(DestinationLoader); is {
		loader.LoadDestination(ctx)
	}
	a.Remember()
	a.recall()
	a.mu.Lock()
	serving, began := r.requested, time.Now()
	reading := Reading{Reader: r.phase(), Definition: a.defined.current, Request: r.sourceRequest(), Rollback: a.stored.Record.Rollback, Last: r.render}
	r.running = !a.defined.orphaned && !a.defined.stopped
	withheld := a.withheld(reading.Request)
	wanted, needsWatch := r.running && withheld == nil, r.stopWatch == nil && a.loop.Continuous()
	a.mu.Unlock()

	var render *desired.Render
	var err error
	if wanted {
		if needsWatch {
			r.keepWatch(reading.Definition, &r.stopWatch, a.loop.Sources.Watch(reading.Request, r.request))
		}
		reading.Request.Progress = r.showProgress
		// A long render is no hang: it ends at a limit of its own, which says more.
		ctx := slot.OnDelay(ctx, func() { r.showProgress("still rendering") })
		render, err = r.readUntilOutdated(ctx, reading, serving)
		if errors.Is(err, errOutdated) {
			// The request that has outdated it is in the queue.
			return
		} else if err == nil {
			if err = r.defineChildren(ctx, render, reading.Request, began); err != nil {
				render = reading.Last
			}
		}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	problem := cmp.Or(withheld, fault.From(err, fault.Read))
	if problem != nil && ctx.Err() != nil {
		// If the watchdog cancelled the read, the hang is the cause to show.
		problem = cmp.Or(a.conditions[readHung], problem)
	}
	r.finish(serving, began, render, problem)
	a.loop.bulk.add(a)
}

var errOutdated = errors.New("the folder has changed during a slow render")

// readUntilOutdated stops a slow render of a folder once a newer request waits, since that may be the save that mends an endless loop.
// A repository's render goes on, or a slow chart with frequent commits would never get to its end.
func (r *reader) readUntilOutdated(ctx context.Context, reading Reading, serving int) (*desired.Render, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	local := slices.ContainsFunc(reading.Request.Sources, sources.IsLocal)
	render, err := r.app.driver.Source.Read(slot.OnDelay(ctx, func() {
		r.app.mu.Lock()
		defer r.app.mu.Unlock()
		if local && r.requested > serving {
			cancel(errOutdated)
		}
	}), reading)
	if err != nil && errors.Is(context.Cause(ctx), errOutdated) {
		return nil, errOutdated
	}
	return render, err
}

// phase is the read phase, with its runs counted for this app.
func (r *reader) phase() desired.Reader {
	return desired.Reader{Store: r.app.loop.Sources, Ran: func(phase fault.Phase, began time.Time, problem *fault.Error) {
		r.app.mu.Lock()
		defer r.app.mu.Unlock()
		r.app.stats.ran(phase, began, problem)
	}}
}

func (r *reader) showProgress(line string) {
	a := r.app
	a.mu.Lock()
	defer a.mu.Unlock()
	a.progress.activity, a.progress.pendingSince, r.watchdog.moved = line, time.Now(), time.Now()
	a.publish()
}

// keepWatch stores the function that ends a watch. If the definition that the watch was for has gone meanwhile, it ends the watch at once.
func (r *reader) keepWatch(def *definition.App, field *func(), stop func()) {
	r.app.mu.Lock()
	if d := &r.app.defined; d.current == def && !d.stopped && !d.orphaned {
		stop, *field = *field, stop
	}
	r.app.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// defineChildren makes apps of the Applications and ApplicationSets in a render.
func (r *reader) defineChildren(ctx context.Context, render *desired.Render, request sources.Request, began time.Time) error {
	a := r.app
	apps, sets, err := render.Children()
	a.mu.Lock()
	own, had, outdated := a.defined.origin, r.stopChildren != nil, a.defined.current != render.Definition
	own.MayReadLocal = a.defined.mayReadLocal(render.Definition)
	// The children would sync themselves from a render that waits for a person. So they keep the definitions that they have.
	waits := a.loop.Continuous() && render.LostTool(a.stored.Record) != ""
	a.mu.Unlock()
	if err != nil || waits || (len(apps)+len(sets) == 0 && !had) {
		return err
	}
	if err := a.loop.Apps.admit(brood{parent: a.id}, len(apps)); err != nil {
		return err
	}
	from := own.ofChildren(a.id, render.Definition, a.loop.Options.AllowLocalSources)
	switch dir := a.loop.Options.LocalSource; {
	case dir == "":
		from.ParentDefinition = render.Definition
	case own.isChild():
		from.WorkingCopy = own.WorkingCopy
	default:
		from.WorkingCopy = desired.RepositoryAt(render.Definition.Sources, dir)
	}
	from.Upstream = own.Upstream.through(began, func() { a.loop.Sources.Refresh(request) })
	if render.Rendered.Stale != nil || outdated {
		from.Upstream.ReadAt = time.Time{}
	}
	// If the watchdog cancelled a generator, the set would seem to fail.
	ctx, cancel := a.loop.Bind(context.WithoutCancel(ctx))
	defer cancel()
	r.keepWatch(render.Definition, &r.stopChildren, a.loop.DefineChildren(ctx, from, apps, sets, r.request))
	return nil
}

// The methods below are called with the app's lock held.

func (r *reader) sourceRequest() sources.Request {
	a, def := r.app, r.app.defined.current
	request := sources.Request{
		App: a.id.Name, Namespace: a.id.Namespace, Project: def.Project, Sources: def.Sources,
		Untrusted: !a.defined.mayReadLocal(def), Cluster: a.destination.ForCharts(),
	}
	if a.stored.overlay != nil {
		request = a.stored.overlay.Request(def, request)
	}
	if from := a.defined.origin; from.isChild() {
		return desired.ChildFromWorkingCopy(request, from.WorkingCopy, a.loop.Options.LocalSource)
	}
	return desired.FromWorkingCopy(request, a.loop.Options.LocalSource)
}

func (r *reader) requestLocked() {
	a := r.app
	if a.defined.stopped {
		return
	}
	r.requested++
	r.setUnread(true)
	a.progress.settled = false
	a.progress.workDue()
	a.publish()
	a.loop.reads.add(a)
}

// heldChildrenBack reports whether the last read may have left the app's children alone for want of a sync that has now begun.
func (r *reader) heldChildrenBack(before, now *record.Record) bool {
	return r.render != nil && r.app.loop.Continuous() && r.render.LostTool(before) != "" && r.render.LostTool(now) == ""
}

func (r *reader) hasBegun() bool { return r.served > 0 || r.running }

func (r *reader) setUnread(unread bool) {
	switch {
	case unread && !r.unread:
		r.app.destination.unread.Add(1)
	case !unread && r.unread:
		r.app.destination.unread.Add(-1)
	}
	r.unread = unread
}

func (r *reader) endWatches() {
	for _, stop := range []func(){r.stopWatch, r.stopChildren} {
		if stop != nil {
			// Ending a watch waits for its callback, which may be waiting for the lock that is held here.
			go stop()
		}
	}
	r.stopWatch, r.stopChildren = nil, nil
}

func (r *reader) finish(served int, began time.Time, render *desired.Render, problem *fault.Error) {
	a := r.app
	switch {
	case problem != nil:
		if before := a.conditions[readFailed]; before == nil || *before != *problem {
			a.report(problem)
		}
		if a.loop.Continuous() {
			// A watch reports a change of the source, but not a change of the cluster that a chart has looked at.
			a.loop.reads.addAfter(a, r.retry.Fail(time.Now(), 2*backoff.First, a.loop.Options.Interval, 2))
		}
	case render != nil:
		r.logOutage(render.Rendered.Stale)
		if r.retry = (backoff.Backoff{}); render.Rendered.Stale == nil {
			r.reachedSourceAt = began
		}
	}
	r.served, r.running, r.render, a.conditions[readFailed] = served, false, render, problem
	a.progress.activity, a.progress.pendingSince = "", time.Now()
	a.publish()
}

// logOutage logs the start and the end of a time in which the source's last good revision stands in for it.
func (r *reader) logOutage(now *fault.Error) {
	var before *fault.Error
	if r.render != nil {
		before = r.render.Rendered.Stale
	}
	switch {
	case now != nil && (before == nil || *before != *now):
		r.app.log.Error("the source is down, so its last good revision stands", "phase", now.Phase, "cause", now.Cause, "error", now.Error(), "remedy", now.Remedy)
	case now == nil && before != nil:
		r.app.log.Info("the source is back")
	}
}

// InputsAt returns the app's inputs with an earlier revision of its source as the desired state. The app itself does not change.
// It works even if the newest revision does not render, which is a good reason to roll back.
func (a *App) InputsAt(ctx context.Context, revision string) (compare.Inputs, error) {
	a.mu.Lock()
	in, request := a.inputs(), a.reader.sourceRequest()
	a.mu.Unlock()
	// The holder may have applied a revision that this process's poll has not seen. A rollback must skip that one.
	head, err := a.reader.phase().Head(ctx, request)
	if err != nil {
		return in, err
	}
	if slices.ContainsFunc(in.Definition.Sources, sources.IsLocal) {
		return in, api.Refusal("Restore the files with your version control, and sync.", "%s is read from a folder, which has no earlier revisions", a.id)
	}
	render, err := a.reader.phase().ReadEarlier(ctx, in.Definition, request, revision, head)
	if err == nil {
		err = a.driver.Source.PostRender(render)
	}
	if err == nil {
		in.Creating = false
		in.Desired, err = desired.Resolve(ctx, render, scopeOf(a, in.Record))
	}
	return in, err
}

func scopeOf(a *App, r *record.Record) desired.Scope {
	return desired.Scope{App: a.id, Namespaced: a.destination.Namespaced, Inventory: r.Inventory}
}
