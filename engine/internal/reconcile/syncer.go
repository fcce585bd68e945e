package reconcile

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// Syncer plans and runs the syncs of an app that reconsole applies. At most one runs at a time.
type Syncer struct {
	app       *App
	store     *store.Store
	holder    *store.Holder
	requester *store.Requester
	env       *apply.Env
}

// NewSyncer gives an app a record. It is for Spec.NewDriver.
func NewSyncer(a *App) *Syncer {
	s := &Syncer{app: a, store: store.New(a.id, a.home.Cache, a.home.leases, storeView{a}, &a.timeline.Journal)}
	s.holder = store.NewHolder(s.store)
	s.requester = store.NewRequester(s.holder, &a.changes)
	s.env = &apply.Env{
		Lifetime: a.loop.ctx, App: a.id, Log: a.log, Changes: &a.changes,
		Cache: a.destination.Cache, Controllers: a.destination.Controllers, Limits: a.destination.limits,
		Comparer: a.comparer, Holder: s.holder, Objects: syncObjects{a}, Listener: syncListener{a},
	}
	a.timeline.Storage = s.store
	return s
}

// Runner is the loop's part for the app: it carries out what the package policy decides.
func (s *Syncer) Runner() Runner { return &steerer{Syncer: s} }

// Store is the app's record.
func (s *Syncer) Store() *store.Store { return s.store }

// Requester asks things of the app's holder.
func (s *Syncer) Requester() *store.Requester { return s.requester }

// HeldElsewhere reports whether another live process holds the app.
func (s *Syncer) HeldElsewhere(ctx context.Context) bool { return s.app.checkHolder(ctx) }

// Borrow has the holder hand the app over to this process until ctx ends.
func (s *Syncer) Borrow(ctx context.Context) error {
	return s.requester.Borrow(ctx, func() { s.app.loop.priority.add(s.app) })
}

// Reread has the source read again, as after a rollback has been stored.
func (s *Syncer) Reread() { s.app.reader.request() }

// Plan plans a person's sync from the results in hand.
func (s *Syncer) Plan(options plan.Options) (*plan.Plan, error) {
	a := s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	if problem := a.unusable(); problem != nil {
		return nil, problem
	}
	p := plan.ByHand(a.inputs(), options, a.objects.differingResults(), &a.objects)
	if problem := p.SealedProblem(); problem != nil {
		return nil, problem
	}
	return p, nil
}

// PlanResume is what the loop would write if a hold ended now. The error says why that cannot be known.
func (s *Syncer) PlanResume(scope record.Scope) (*plan.Plan, *fault.Error) {
	a := s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	if problem := a.unusable(); problem != nil {
		return nil, problem
	}
	return plan.Resume(a.inputs(), scope, a.objects.differingResults(), a.stored.heldElsewhere)
}

// CheckCurrent is policy.CheckCurrent for a plan of this app.
func (s *Syncer) CheckCurrent(p *plan.Plan) (warnings []string, err error) {
	a := s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	return policy.CheckCurrent(a.id, p, a.revisionBehind(p.Desired), a.stored.rival, a.defined.origin.Upstream.ReadAt.IsZero())
}

// LeftBehind warns of each app that this one may have been before its destination changed.
func (s *Syncer) LeftBehind() []string {
	s.app.mu.Lock()
	defer s.app.mu.Unlock()
	return leftBehind(s.app.home, s.app.stored.previous...)
}

// Running is the sync that this process is running, or nil.
func (s *Syncer) Running() *apply.Operation {
	s.app.mu.Lock()
	defer s.app.mu.Unlock()
	return s.app.syncs.running
}

// Run carries out a person's plan in this process. It waits for another person's sync, and halts an automatic one.
// The error is set only if the sync never began.
func (s *Syncer) Run(ctx context.Context, p *plan.Plan) (*api.Operation, error) {
	var op *apply.Operation
	if err := s.app.changes.Until(ctx, func() bool {
		s.app.mu.Lock()
		defer s.app.mu.Unlock()
		s.app.syncs.haltAutomatic(apply.ErrHeldBack)
		op = s.begin(ctx, p)
		return op != nil
	}); err != nil {
		return nil, err
	}
	report, err := op.Run()
	s.askAgain(ctx, p, report)
	s.end(p, report)
	return report.Operation, err
}

// AwaitOnly is apply.AwaitOnly for a plan of this app.
func (s *Syncer) AwaitOnly(ctx context.Context, p *plan.Plan) error {
	return apply.AwaitOnly(ctx, s.env, p)
}

// Cascade is apply.Cascade for the objects of this app.
func (s *Syncer) Cascade(ctx context.Context, turns [][]prune.Member) error {
	return apply.Cascade(ctx, s.env, turns)
}

// start runs a plan in the background, unless another is running. done may be nil. It is called before the next sync can start.
func (s *Syncer) start(p *plan.Plan, done func(*api.Operation)) {
	s.app.mu.Lock()
	defer s.app.mu.Unlock()
	op := s.begin(s.app.loop.ctx, p)
	if op == nil {
		return
	}
	s.app.loop.Go(func() {
		// The report has the error too.
		report, _ := op.Run()
		if p.Changes {
			s.app.Remember()
		}
		if done != nil {
			done(report.Operation)
		}
		s.askAgain(s.app.loop.ctx, p, report)
		s.end(p, report)
	})
}

// begin makes a plan the running sync. It returns nil if another is running. The caller holds the lock.
func (s *Syncer) begin(ctx context.Context, p *plan.Plan) *apply.Operation {
	if s.app.syncs.running != nil {
		return nil
	}
	s.app.syncs.running = apply.New(ctx, s.env, p)
	s.app.publish()
	return s.app.syncs.running
}

// end stores how a sync has gone, and frees the app for the next.
func (s *Syncer) end(p *plan.Plan, report apply.Report) {
	a := s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range a.syncs.followed {
		if a.objects.byKey[key] == nil {
			a.destination.Unsubscribe(subscriber{a}, key)
		}
	}
	a.syncs.running, a.syncs.followed = nil, nil
	failure := report.Problem
	if report.Halted {
		failure = nil
	}
	if len(report.Steps) > 0 || failure != nil {
		if a.syncs.last = report.Operation; !report.Cancelled {
			a.stats.ran(fault.Apply, report.Started, failure)
		}
	}
	switch {
	case report.Cancelled:
		// A person's decision is no fault of the app's.
		a.log.Info("the sync was cancelled")
		a.syncs.retry = policy.AfterFailure(a.syncs.retry, p, true, a.loop.Options.Interval, time.Now())
	case failure != nil && report.OnlyConflicts:
		// Trying again would change nothing, and the view shows the conflict.
		a.syncs.retry, a.conditions[syncFailed] = backoff.Backoff{}, nil
	case failure != nil:
		a.report(failure)
		a.syncs.retry = policy.AfterFailure(a.syncs.retry, p, report.ToldToStop, a.loop.Options.Interval, time.Now())
		if p.Changes {
			a.conditions[syncFailed] = failure
		}
	case p.Changes && !report.Halted:
		a.syncs.retry, a.conditions[syncFailed] = backoff.Backoff{}, nil
		if !p.Automatic && p.Whole() {
			// A person has chosen this definition over the other process's.
			a.stored.rival = policy.Rival{}
		}
	}
	a.publish()
	a.loop.priority.add(a)
}
