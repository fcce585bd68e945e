package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// Operation is one plan being carried out.
type Operation struct {
	env      *Env
	plan     *plan.Plan
	started  time.Time
	progress *progress
	waiter   *waiter
	writer   *writer
	hooks    *hooks
	// self is the name under which this process holds the app. It is set before the first object is written.
	self *record.Holder

	// ctx ends when the operation is halted.
	ctx context.Context

	mu        sync.Mutex
	halt      context.CancelCauseFunc
	cancelled bool
}

// Report is how an operation has ended.
type Report struct {
	*api.Operation
	// Halted says that something stopped it which is no failure of its own, such as a pause or a newer revision.
	Halted bool
	// ToldToStop says that a person cancelled it, even if it had failed by then.
	ToldToStop bool
	// OnlyConflicts says that it did all that it could, and left only fields that other managers hold.
	OnlyConflicts bool
}

// New prepares an operation without any I/O. From now on it can be halted.
func New(ctx context.Context, env *Env, p *plan.Plan) *Operation {
	op := &Operation{env: env, plan: p, started: time.Now(), progress: newProgress(p, env.Listener)}
	op.waiter = &waiter{env: env, plan: p, progress: op.progress, releaseSlot: func() {}, halt: op.Halt}
	op.writer = &writer{env: env, plan: p, waiter: op.waiter}
	op.hooks = &hooks{env: env, plan: p, progress: op.progress, waiter: op.waiter, writer: op.writer}
	if !p.Changes || len(p.Steps) <= FewObjects {
		ctx = cluster.Urgent(ctx)
	}
	op.runUnder(ctx)
	return op
}

// runUnder gives the operation a context that Halt ends, and one for its writes.
func (op *Operation) runUnder(parent context.Context) {
	op.mu.Lock()
	defer op.mu.Unlock()
	ctx, halt := context.WithCancelCause(parent)
	op.ctx, op.halt = ctx, halt
	// A halt lets no new write start, but does not cut off one that has been sent.
	// Otherwise that write could still land after a pause had been acknowledged.
	op.writer.writing = cluster.WithGuard(context.WithoutCancel(ctx), func() error {
		return cmp.Or(context.Cause(ctx), op.env.Holder.MayWrite(op.self))
	})
}

// Plan is what the operation carries out.
func (op *Operation) Plan() *plan.Plan { return op.plan }

// Halt ends the operation's waits, and lets no further write start. It may be called with any lock held.
func (op *Operation) Halt(cause error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.cancelled = op.cancelled || errors.Is(cause, ErrCancelled)
	op.halt(cause)
}

// BusySince is when the operation last made progress. It is zero while it waits for the cluster.
func (op *Operation) BusySince() time.Time { return op.progress.busySince() }

// View copies the progress. resultOf tells which written objects are not healthy yet.
func (op *Operation) View(resultOf func(cluster.Key) *compare.Result) *api.Operation {
	steps, waiting := op.progress.snapshot()
	for i, s := range steps {
		if !waiting || s.State != api.StepDone || s.Action == api.Prune {
			continue
		}
		if r := resultOf(s.Object); r != nil && (r.Health.Status == health.Progressing || r.Health.Status == health.Degraded) {
			steps[i].State, steps[i].Message = api.StepWaiting, "waiting for health"
		}
	}
	return &api.Operation{By: op.plan.By, Revision: op.plan.Desired.Revision, Started: op.started, Steps: steps}
}

// Run carries the plan out. It returns an error only if it never began, such as store.ErrHeldElsewhere or ErrHeldBack.
func (op *Operation) Run() (Report, error) {
	defer op.Halt(nil)
	// Those who plan check this too. No stand-in may reach the cluster if one of them forgets.
	if problem := op.plan.SealedProblem(); problem != nil {
		return op.report(problem), problem
	}
	ctx := op.ctx
	release, err := op.env.Limits.takeSlot(ctx, op.plan.Automatic, op.progress)
	if err != nil {
		return op.report(err), err
	}
	op.waiter.releaseSlot = release
	defer release()
	timer := time.AfterFunc(op.plan.Timeout, func() { op.Halt(errTimedOut) })
	defer timer.Stop()
	if err := op.open(ctx); err != nil {
		return op.report(err), err
	}

	err = op.runStages(ctx, func(stage string) bool { return stage != desired.SyncFail })
	if err == nil && op.plan.Wait {
		err = op.waiter.health(ctx, everything)
	}
	if err != nil && errors.Is(context.Cause(ctx), errTimedOut) {
		// SyncFail hooks get time of their own after a time-out. Any other halt stops them too.
		op.runUnder(op.env.Lifetime)
		ctx = op.ctx
		timer.Reset(op.plan.Timeout)
	}
	if err != nil && ctx.Err() == nil {
		// The sync has failed already, and the steps say if these hooks fail too.
		_ = op.runStages(ctx, func(stage string) bool { return stage == desired.SyncFail })
	}
	op.hooks.tidy(ctx, err != nil)

	undone := op.leftUndone()
	closing := op.close(ctx, cmp.Or(err, undone), err == nil)
	return op.report(cmp.Or(err, undone, closing)), nil
}

// AwaitOnly ends a sync that has nothing to write. It takes no Lease and leaves the record alone, but it still waits for health if asked to.
func AwaitOnly(ctx context.Context, env *Env, p *plan.Plan) error {
	if problem := p.ConflictProblem(); problem != nil {
		return problem
	}
	if !p.Wait {
		return nil
	}
	waiting, cancel := context.WithTimeoutCause(ctx, p.Timeout, errTimedOut)
	defer cancel()
	return newWaiter(env, p).health(waiting, everything)
}

// runStages runs the groups of steps in order, each once those before it are healthy.
func (op *Operation) runStages(ctx context.Context, included func(stage string) bool) error {
	steps := slices.DeleteFunc(slices.Clone(op.progress.steps), func(s *step) bool { return !included(s.Stage) || s.State != api.StepPending })
	for len(steps) > 0 {
		current := steps[0].Group()
		size := 1
		for size < len(steps) && steps[size].Group() == current {
			size++
		}
		if err := op.waiter.earlierWaves(ctx, steps[0]); err != nil {
			return err
		}
		// A heal goes on past a failure, since its objects do not depend on each other.
		if err := op.runGroup(ctx, steps[:size]); err != nil && op.plan.Changes {
			return err
		}
		deleted := steps[0].Action == api.Prune
		if steps = steps[size:]; deleted {
			var err error
			if steps, err = op.awaitPrunes(ctx, steps); err != nil {
				return err
			}
		}
	}
	return op.progress.firstFailure()
}

// runGroup writes one kind after another, and the objects of one kind at once. An object that fails does not stop the rest.
func (op *Operation) runGroup(ctx context.Context, steps []*step) error {
	var writes errgroup.Group
	writes.SetLimit(ObjectsAtOnce)
	// A hook that has started may rename its step, so the rank is read before that.
	rank := steps[0].Rank()
	for _, s := range steps {
		if s.Rank() != rank {
			rank, _ = s.Rank(), writes.Wait()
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
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTimedOut):
		return cmp.Or(op.progress.firstFailure(), cause)
	case cause != nil:
		return cause
	}
	return cmp.Or(op.hooks.await(ctx, steps), op.progress.firstFailure())
}

func (op *Operation) runStep(ctx context.Context, s *step) {
	state, message := api.StepDone, ""
	var err error
	switch {
	case s.Confirmation != "" && !op.plan.Confirmed:
		state, message = api.StepSkipped, "needs a yes"
	case s.Hook && op.plan.AllOwnedElsewhere():
		state, message = api.StepSkipped, "the app's objects are another's"
	case s.Hook:
		state, message, err = api.StepWaiting, "running", op.hooks.start(ctx, s)
	case s.Action == api.Prune:
		state, message, err = op.writer.prune(ctx, s)
	case s.Remakes():
		message, err = op.writer.remake(ctx, s)
	default:
		if message, err = op.writer.apply(ctx, s); blocked(err) && op.progress.madeRoomFor(s.Object) {
			message, err = op.writer.applyOnceFree(ctx, s)
		}
	}
	// A halt leaves the step as it is. A wait that has timed out says what it was for.
	problem := fault.From(err, fault.Apply)
	if problem != nil && ctx.Err() != nil && problem.Cause != fault.Timeout {
		return
	}
	if problem != nil && !s.Hook && blocked(problem) {
		problem = s.Result.NameBlocker(problem, op.env.Objects.All())
	}
	op.progress.finish(s, state, message, problem)
	if err == nil && (state == api.StepDone || s.awaitsDeletion()) {
		op.env.Log.Info(message, "object", s.Object.String(), "by", op.plan.By)
	}
}

// leftUndone reports what a sync has not done although it met no error.
func (op *Operation) leftUndone() error {
	for _, s := range op.progress.steps {
		if s.State == api.StepSkipped && s.Confirmation != "" {
			return fault.New(fault.Apply, fault.Other, "Sync again and confirm it; on the command line, with --yes.", "this was left undone for want of a yes: %s", s.Confirmation)
		}
	}
	if problem := op.plan.ConflictProblem(); problem != nil {
		return problem
	}
	return nil
}

func (op *Operation) report(err error) Report {
	view := op.View(op.env.Objects.Result)
	view.Finished, view.Problem, view.Cancelled = time.Now(), fault.From(err, fault.Apply), errors.Is(err, ErrCancelled)
	if errors.Is(err, errTimedOut) {
		view.Problem = fault.New(fault.Apply, fault.Timeout, "Sync again, with a longer --timeout.", "%v after %s", err, op.plan.Timeout)
	}
	if op.plan.Automatic && (errors.Is(err, ErrSuperseded) || errors.Is(err, ErrHeldBack) || errors.Is(err, store.ErrHeldElsewhere)) {
		view.Problem = nil
	}
	for i, s := range view.Steps {
		if s.State == api.StepPending || (s.State == api.StepWaiting && s.Action != api.Prune) {
			view.Steps[i].State, view.Steps[i].Message = api.StepSkipped, "not reached"
		}
	}
	view.Steps = slices.DeleteFunc(view.Steps, func(s api.Step) bool { return s.Stage == desired.SyncFail && err == nil })
	onlyConflicts := view.Problem != nil && view.Problem.Cause == fault.Conflict && len(op.plan.Conflicts) > 0 && op.progress.firstFailure() == nil
	op.mu.Lock()
	defer op.mu.Unlock()
	return Report{Operation: view, Halted: isHalt(err), ToldToStop: op.cancelled, OnlyConflicts: onlyConflicts}
}
