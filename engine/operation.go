package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// The reasons for which an operation is halted.
var (
	errSuperseded = errors.New("a newer revision has arrived")
	errHeldBack   = errors.New("the app's pause, rules or holder have changed")
	errCancelled  = errors.New("the sync was cancelled")
	errRemoved    = errors.New("the app was removed")
	errTimedOut   = errors.New("the sync timed out")
)

// operation is the apply phase: one plan being carried out. The app's mu guards its steps' states.
type operation struct {
	*plan
	app *app
	// halt ends the waits and lets no further write start.
	halt context.CancelCauseFunc
	// writing outlives a halt: a write that has left is seen through, so that nothing lands after a pause has been acknowledged.
	writing     context.Context
	self        *record.Holder
	releaseTurn func()

	started, moved    time.Time
	halted, cancelled bool
	waits             []*wait
	followed          []ObjectID
}

// begin makes a plan the app's running operation. The caller holds mu, and has seen that none is running.
func (a *app) begin(ctx context.Context, p *plan) (*operation, context.Context) {
	op := &operation{plan: p, app: a, started: time.Now(), moved: time.Now()}
	ctx, op.halt = context.WithCancelCause(ctx)
	if !p.changes || len(p.steps) <= fewObjects {
		ctx = cluster.Urgent(ctx)
	}
	op.writing = cluster.WithGuard(context.WithoutCancel(ctx), func() error {
		return cmp.Or(context.Cause(ctx), a.mayWrite(op.self))
	})
	a.running, a.phases.Apply.Running = op, true
	a.touch()
	return op, ctx
}

// launch runs a plan in the background, unless another is running.
func (a *app) launch(p *plan, done func(*Operation)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running != nil {
		return
	}
	op, ctx := a.begin(a.engine.ctx, p)
	a.engine.workers.Go(func() {
		report, _ := op.run(ctx)
		if done != nil {
			done(report)
		}
		op.end(report)
	})
}

// run carries the plan out. Its error is errHeldElsewhere if it never began.
func (op *operation) run(ctx context.Context) (*Operation, error) {
	if err := op.takeTurn(ctx); err != nil {
		return op.report(err), err
	}
	defer op.endTurn()
	timer := time.AfterFunc(op.timeout, op.timeOut)
	defer timer.Stop()
	if err := op.open(ctx); err != nil {
		return op.report(err), err
	}
	err := op.runStages(ctx, func(stage string) bool { return stage != stageSyncFail })
	if err == nil && op.wait {
		err = op.awaitHealth(ctx, func(*manifest) bool { return true })
	}
	cleaning := op.afterwards(ctx, err)
	defer op.halt(nil)
	if err != nil && cleaning.Err() == nil {
		_ = op.runStages(cleaning, func(stage string) bool { return stage == stageSyncFail })
	}
	op.tidyHooks(cleaning, err != nil)
	err = cmp.Or(err, op.leftUndone())
	if closing := op.close(err); err == nil {
		err = closing
	}
	return op.report(err), nil
}

func (op *operation) timeOut() {
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	op.halt(errTimedOut)
}

// afterwards gives SyncFail hooks time of their own after a time-out. Any other halt stops them too.
func (op *operation) afterwards(ctx context.Context, failure error) context.Context {
	if failure == nil || !errors.Is(context.Cause(ctx), errTimedOut) {
		return ctx
	}
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	ctx, op.halt = context.WithCancelCause(op.app.engine.ctx)
	op.writing = cluster.WithGuard(context.WithoutCancel(ctx), func() error {
		return cmp.Or(context.Cause(ctx), op.app.mayWrite(op.self))
	})
	halt := op.halt
	time.AfterFunc(op.timeout, func() { halt(errTimedOut) })
	return ctx
}

// runStages runs the groups of steps in order, each once those before it are healthy.
func (op *operation) runStages(ctx context.Context, included func(stage string) bool) error {
	steps := slices.DeleteFunc(slices.Clone(op.steps), func(s *step) bool { return !included(s.Stage) || s.State != StepPending })
	for len(steps) > 0 {
		current := steps[0].group()
		size := 1
		for size < len(steps) && steps[size].group() == current {
			size++
		}
		if err := op.awaitEarlier(ctx, steps[0]); err != nil {
			return err
		}
		if err := op.runGroup(ctx, steps[:size]); err != nil && op.changes {
			return err
		}
		steps = steps[size:]
	}
	return op.firstFailure()
}

// awaitEarlier waits for the health of all that precedes a step, written by this sync or not.
func (op *operation) awaitEarlier(ctx context.Context, first *step) error {
	g := first.group()
	switch {
	case !op.whole(), first.Stage == stagePreSync, first.Stage == stageSyncFail, g.prune && !g.last:
		return nil
	case first.Stage == stagePostSync, g.last:
		return op.awaitHealth(ctx, func(*manifest) bool { return true })
	}
	return op.awaitHealth(ctx, func(m *manifest) bool { return m.wave < first.Wave })
}

// runGroup writes one kind after another, and the objects of a kind at once. One that fails does not stop the rest.
func (op *operation) runGroup(ctx context.Context, steps []*step) error {
	var writes errgroup.Group
	writes.SetLimit(objectsAtOnce)
	// A hook that has started may rename its step, so the rank is read before that.
	rank := steps[0].rank()
	for _, s := range steps {
		if s.rank() != rank {
			rank, _ = s.rank(), writes.Wait()
		}
		if ctx.Err() != nil {
			break
		}
		writes.Go(func() error {
			defer crash.Guard()
			op.runStep(ctx, s)
			return nil
		})
	}
	_ = writes.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(op.awaitHooks(ctx, steps), op.firstFailure())
}

func (op *operation) runStep(ctx context.Context, s *step) {
	state, message := StepDone, ""
	var err error
	switch {
	case s.question != "" && !op.confirmed:
		state, message = StepSkipped, "needs a yes"
	case s.hook != nil && op.refusedWhole():
		state, message = StepSkipped, "the app's objects are another's"
	case s.hook != nil:
		state, message, err = StepWaiting, "running", op.startHook(ctx, s)
	case s.Action == Prune:
		message, err = op.pruneObject(ctx, s)
	default:
		message, err = op.applyObject(ctx, s)
	}
	if err != nil && ctx.Err() != nil {
		return
	}
	op.finishStep(s, state, message, fault.From(err, fault.Apply))
}

func (op *operation) finishStep(s *step, state StepState, message string, problem *Problem) {
	a := op.app
	op.update(func() {
		if s.State, s.Message, s.Problem = state, message, problem; problem != nil {
			s.State, s.Message = StepFailed, "failed"
		}
		// An object may be in sync although its write failed, and then no later verdict would clear the problem.
		if tracked := a.objects[s.Object]; tracked != nil && s.hook == nil && a.unsettled[s.Object] {
			if tracked.writeProblem, tracked.view = problem, nil; problem != nil {
				tracked.rewrite.fail(firstRetry, a.engine.options.Interval, 2)
			}
		}
	})
	if problem == nil && state == StepDone {
		a.log.Info(message, "object", s.Object.String(), "by", op.by)
	}
}

func (op *operation) update(change func()) {
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	change()
	op.moved = time.Now()
	op.app.touch()
}

func (op *operation) firstFailure() error {
	var first *Problem
	failures := 0
	for _, s := range op.steps {
		if s.Problem != nil {
			first = cmp.Or(first, s.Problem)
			failures++
		}
	}
	if failures == 0 {
		return nil
	}
	problem := *first
	if failures > 1 {
		problem.Message += fmt.Sprintf(" (and %d more failed)", failures-1)
	}
	return &problem
}

// leftUndone reports what a sync that met no error has still not done.
func (op *operation) leftUndone() error {
	for _, s := range op.steps {
		if s.State == StepSkipped && s.question != "" {
			return fault.New(fault.Apply, fault.Other, "Sync again and confirm it; on the command line, with --yes.", "this was left undone for want of a yes: %s", s.question)
		}
	}
	if len(op.conflicts) > 0 && op.changes {
		return conflictProblem(op.conflicts[0], op.leftInConflict(op.conflicts[0]))
	}
	return nil
}

func (op *operation) report(err error) *Operation {
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	report := op.view()
	report.Finished, report.Problem = time.Now(), fault.From(err, fault.Apply)
	if errors.Is(err, errTimedOut) {
		report.Problem = fault.New(fault.Apply, fault.Timeout, "Sync again, with a longer --timeout.", "%v after %s", err, op.timeout)
	}
	if op.automatic && (errors.Is(err, errSuperseded) || errors.Is(err, errHeldBack) || errors.Is(err, errHeldElsewhere)) {
		report.Problem = nil
	}
	for i, s := range report.Steps {
		if s.State == StepPending || s.State == StepWaiting {
			report.Steps[i].State, report.Steps[i].Message = StepSkipped, "not reached"
		}
	}
	report.Steps = slices.DeleteFunc(report.Steps, func(s Step) bool { return s.Stage == stageSyncFail && err == nil })
	op.halted = isHalt(err)
	return report
}

func isHalt(err error) bool {
	return slices.ContainsFunc([]error{errSuperseded, errHeldBack, errHeldElsewhere, errRemoved, context.Canceled}, func(halt error) bool { return errors.Is(err, halt) })
}

// view copies the progress. The caller holds mu.
func (op *operation) view() *Operation {
	view := &Operation{By: op.by, Revision: op.desired.revision, Started: op.started, Steps: make([]Step, len(op.steps))}
	for i, s := range op.steps {
		view.Steps[i] = s.Step
		if tracked := op.app.objects[s.Object]; op.waiting() && s.State == StepDone && tracked != nil && tracked.verdict != nil {
			if status := Health(tracked.verdict.health.Status); status == Progressing || status == Degraded {
				view.Steps[i].State, view.Steps[i].Message = StepWaiting, "waiting for health"
			}
		}
	}
	return view
}

// end frees the app for the next operation.
func (op *operation) end(report *Operation) {
	a := op.app
	a.mu.Lock()
	defer a.mu.Unlock()
	op.halt(nil)
	for _, key := range op.followed {
		if a.objects[key] == nil {
			a.site.unfollow(a, key)
		}
	}
	a.running, a.phases.Apply.Running = nil, false
	failed := report.Problem != nil && !op.halted
	if len(report.Steps) > 0 || failed {
		a.last = report
		if failed {
			a.notePhase(fault.Apply, op.started, report.Problem)
		} else {
			a.notePhase(fault.Apply, op.started, nil)
		}
	}
	switch {
	case failed && op.onlyConflicts(report):
		a.retry, a.syncProblem = backoff{}, nil
	case failed:
		a.logProblem(report.Problem)
		if op.changes {
			retry := retryOf(op.basis, a.engine.options.Interval)
			a.retry.fail(retry.Duration, retry.MaxDuration, max(retry.Factor, 1))
			a.syncProblem = report.Problem
		}
		if op.cancelled {
			// Starting again at once would undo the cancel; a new revision or a refresh does start again.
			a.retry.next = time.Now().Add(24 * time.Hour)
		}
	case op.changes && !op.halted:
		a.retry, a.syncProblem = backoff{}, nil
		if !op.automatic && op.whole() {
			// A person has chosen this definition.
			a.rival = rivalDefinition{}
		}
	}
	a.touch()
	a.engine.drifts.Add(a)
}

func (op *operation) onlyConflicts(report *Operation) bool {
	return len(op.conflicts) > 0 && report.Problem.Cause == fault.Conflict && op.firstFailure() == nil
}
