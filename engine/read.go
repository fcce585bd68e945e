package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	recentRuns     = 20
	firstRetry     = 500 * time.Millisecond
	revisionJoiner = ","
)

// rendering is a source at one revision.
type rendering struct {
	def      *definition.App
	fetched  *sources.Fetched
	rendered *sources.Rendered
	revision string
	// head is the source's own revision, which differs while a rollback holds.
	head string
	// namespace, when set, is that of the objects that name none.
	namespace string
	// verbatim says that Applications are objects like any other, and no child apps.
	verbatim bool
	// hookless says that the annotations of hooks, waves and sync options mean nothing.
	hookless bool
	// questions is set if the render asked the cluster anything.
	questions *questions
	// unfilled are the objects before a controller's variables were filled in, where it has any.
	unfilled []*sources.Object
}

// read is the read phase, and the render that opens the diff phase.
func (a *app) read(ctx context.Context) {
	// A rollback decides what to read. If the record is out of reach, the pass says so.
	a.loadRecord(ctx)
	a.mu.Lock()
	serving, def, request, stored := a.wantedRead, a.def, a.request(), a.basis().record
	skip, needsWatch := a.orphaned || a.stopped, a.stopWatch == nil && a.engine.options.Mode != Once
	a.phases.Read.Running = !skip
	a.mu.Unlock()

	var result *rendering
	var err error
	if !skip {
		if needsWatch {
			a.keepWatch(def, &a.stopWatch, a.engine.store.Watch(request, a.requestRead))
		}
		request.Progress = a.setActivity
		result, err = a.driver.produce(ctx, def, request, stored.Rollback)
	}
	if err != nil && ctx.Err() != nil {
		// The hang is the cause, and not the cancellation that ended it.
		a.mu.Lock()
		if hang := a.readPulse.problem; hang != nil {
			err = hang
		}
		a.mu.Unlock()
	}
	a.finishRead(serving, stored, result, fault.From(err, fault.Read))
	a.engine.passes.Add(a)
}

// keepWatch stores a watch's end, or ends it at once if the definition that it was for has gone.
func (a *app) keepWatch(def *definition.App, slot *func(), stop func()) {
	a.mu.Lock()
	if a.def == def && !a.stopped && !a.orphaned {
		stop, *slot = *slot, stop
	}
	a.mu.Unlock()
	if stop != nil {
		stop()
	}
}

func (a *app) setActivity(line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.activity, a.moved, a.readPulse.moved = line, time.Now(), time.Now()
	a.touch()
}

func (a *app) fetchAndRender(ctx context.Context, def *definition.App, request sources.Request, rollback *record.Rollback) (*rendering, error) {
	if err := renderable(def); err != nil {
		return nil, err
	}
	began, questions := time.Now(), noteQuestions(&request)
	fetched, err := a.engine.store.Fetch(ctx, request)
	head := ""
	if err == nil {
		if head = strings.Join(fetched.Revisions, revisionJoiner); rollback != nil && rollback.From == head {
			fetched, err = a.fetchEarlier(ctx, request, rollback.To)
		}
	}
	a.mu.Lock()
	if err == nil {
		a.notePhase(fault.Read, began, fetched.Stale)
	} else {
		a.notePhase(fault.Read, began, fault.From(err, fault.Read))
	}
	a.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return a.render(ctx, def, fetched, head, questions)
}

// fetchEarlier refuses a revision outside the tracked history: the record that names it is anybody's input.
func (a *app) fetchEarlier(ctx context.Context, request sources.Request, revision string) (*sources.Fetched, error) {
	pins := strings.Split(revision, revisionJoiner)
	if len(pins) > len(request.Sources) {
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole history` lists the revisions.", "%s names more revisions than the app has sources", revision)
	}
	pins = append(pins, make([]string, len(request.Sources)-len(pins))...)
	for i, pin := range pins {
		var err error
		if pin != "" {
			if pins[i], err = a.engine.store.InHistory(ctx, request, i, pin); err != nil {
				return nil, err
			}
		}
	}
	request.Pins = pins
	return a.engine.store.Fetch(ctx, request)
}

func (a *app) render(ctx context.Context, def *definition.App, fetched *sources.Fetched, head string, questions *questions) (*rendering, error) {
	rendered, err := a.engine.store.Render(ctx, fetched)
	if err != nil {
		a.mu.Lock()
		a.notePhase(fault.Diff, time.Now(), fault.From(err, fault.Diff))
		a.mu.Unlock()
		return nil, fault.From(err, fault.Diff)
	}
	result := &rendering{def: def, fetched: fetched, rendered: rendered, revision: strings.Join(rendered.Revisions, revisionJoiner), head: head}
	if questions.asked() {
		result.questions = questions
	}
	return result, nil
}

func (a *app) finishRead(serving int, before *record.Record, result *rendering, problem *Problem) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if problem != nil && (a.readProblem == nil || *a.readProblem != *problem) {
		a.logProblem(problem)
	}
	if result != nil {
		a.logOutage(result.rendered.Stale)
	}
	a.doneRead, a.readProblem, a.activity, a.moved = serving, problem, "", time.Now()
	a.phases.Read.Running = false
	switch {
	case problem == nil:
		if a.rendering, a.readFailures = result, 0; result != nil && result.rendered.Stale == nil {
			a.attemptedAtRead = before.LastAttempted
		}
	case a.engine.options.Mode != Once:
		// A watch reports a change of the source, but not one of the cluster that a chart looked at.
		retry := backoff{failures: a.readFailures}
		a.readFailures++
		a.engine.reads.AddAfter(a, retry.fail(2*firstRetry, a.engine.options.Interval, 2))
	}
	a.touch()
}

// logOutage logs the start and the end of a time on the source's last good revision. The caller holds mu.
func (a *app) logOutage(now *Problem) {
	var before *Problem
	if a.rendering != nil {
		before = a.rendering.rendered.Stale
	}
	switch {
	case now != nil && (before == nil || *before != *now):
		a.log.Error("the source is down, so its last good revision stands", "phase", now.Phase, "cause", now.Cause, "error", now.Error(), "remedy", now.Remedy)
	case now == nil && before != nil:
		a.log.Info("the source is back")
	}
}

func (a *app) logProblem(problem *Problem) {
	if a.engine.ctx.Err() != nil {
		return
	}
	if furtherObject := a.noteFailure(problem); !furtherObject || !cutsOff(problem) {
		a.log.Error("phase failed", "phase", problem.Phase, "cause", problem.Cause, "error", problem.Error(), "remedy", problem.Remedy)
	}
}

// note records one run of a phase.
func (p *Phase) note(began time.Time, ok bool) {
	p.Took = time.Since(began)
	if ok {
		p.LastSuccess = time.Now()
	}
	p.Recent = append(slices.Clone(p.Recent[max(0, len(p.Recent)-recentRuns+1):]), ok)
}

// defineChildren makes apps of the Applications and ApplicationSets that an app renders.
func (a *app) defineChildren(result *rendering, read upstream) error {
	apps, sets, err := childDefinitions(result.rendered)
	a.mu.Lock()
	from, had := a.from.child(a.id, result.def, a.engine.options), a.stopChildren != nil
	if from.upstream = a.from.upstream.below(read); result.rendered.Stale != nil || a.def != result.def {
		from.upstream.readAt = time.Time{}
	}
	a.mu.Unlock()
	if err != nil || (len(apps)+len(sets) == 0 && !had) {
		return err
	}
	a.keepWatch(result.def, &a.stopChildren, a.engine.defineAll(from, apps, sets, a.requestRead))
	return nil
}

// child is the origin of an app's children. Those of a remote repository read no local file.
func (o origin) child(parent AppID, def *definition.App, options Options) origin {
	local := !slices.ContainsFunc(def.Sources, func(source sources.Source) bool {
		return !sources.IsLocal(source) && !strings.HasPrefix(source.RepoURL, "file://")
	})
	return origin{
		name: originOfChildren(parent), parent: &parent, own: o.own,
		mayReadLocal: options.AllowLocalSources || (o.mayReadLocal && local),
	}
}

func originOfChildren(parent AppID) string { return "app " + parent.Context + "/" + parent.String() }

func childDefinitions(rendered *sources.Rendered) (apps []*definition.App, sets []*definition.Set, err error) {
	for _, object := range rendered.Objects {
		if !isDefinition(object) {
			continue
		}
		child, set, err := definition.Parse(object.JSON, object.File, object.Line, "")
		switch {
		case err != nil:
			return nil, nil, fault.From(err, fault.Diff)
		case child != nil:
			apps = append(apps, child)
		case set != nil:
			sets = append(sets, set)
		}
	}
	return apps, sets, nil
}

func isDefinition(object *sources.Object) bool {
	kind := kindOf(object)
	return definition.IsDefinition(kind.Group, kind.Kind)
}
