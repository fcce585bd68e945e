package reconcile

import (
	"cmp"
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// steerer is the Runner of an app that reconsole applies. It gathers the app's state, asks the package policy what to do, and does it.
type steerer struct {
	*Syncer

	// The app's reconciling lock guards the rest.

	// storedDefinition is the last one that the record is known to have.
	storedDefinition *definition.App
	// refetchedFor is the last request for whose sake the source was fetched again.
	refetchedFor string
	// soughtPrevious says that the app's previous records have been looked for.
	soughtPrevious bool
	resumption     resumption
}

func (s *steerer) Load(ctx context.Context) { s.store.Load(ctx) }

// setbacks are the steps that have failed in this round. They must not keep the loop from a heal.
type setbacks struct {
	holds      []record.Scope
	definition bool
}

func (s *steerer) Steer(ctx context.Context) {
	s.app.reconciling.Lock()
	defer s.app.reconciling.Unlock()
	s.askUpstream()
	for failed := (setbacks{}); ; {
		in, d := s.decide(failed)
		if !d.Again.IsZero() {
			s.app.WakeAt(d.Again)
		}
		if s.resumption.lags(s.app, in) && d.Step == policy.Apply {
			return
		}
		err := s.do(ctx, in, d)
		switch {
		case err == nil:
			return
		case d.Step == policy.EndHold:
			failed.holds = append(failed.holds, d.Scope)
		case d.Step == policy.StoreDefinition:
			failed.definition = true
		default:
			s.app.loop.bulk.addAfter(s.app, retryStepAfter(d.Step, s.app.loop.Options.Interval))
			return
		}
	}
}

// retryStepAfter is how soon a step whose write has failed is tried again. Most are urgent, since another process waits for them.
// A replica's request for an app is not: the present holder goes on syncing it.
func retryStepAfter(step policy.Step, interval time.Duration) time.Duration {
	switch step {
	case policy.AskForShare:
		return interval
	case policy.TakeOver:
		return min(interval, 4*backoff.First)
	}
	return backoff.First
}

// decide takes the decision under the lock. If its inputs change later, the sync that it starts is halted.
func (s *steerer) decide(failed setbacks) (compare.Inputs, policy.Decision) {
	a := s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	recordGone := !a.stored.Exists && a.stored.Problem == nil
	state := policy.State{
		Inputs: a.inputs(), Gate: a.gate(), Interval: a.loop.Options.Interval,
		Gone:    recordGone && (a.defined.orphaned || (a.stored.Lost && a.defined.origin.Recorded)),
		Settled: a.progress.settled, Unusable: a.unusable() != nil, Running: a.syncs.kind(), Retry: a.syncs.retry, Lifted: a.syncs.lifted,
		Held: a.home.leases.IsOwn(a.stored.Record.Holder), HeldElsewhere: a.stored.heldElsewhere, HandedOver: a.stored.handedOver,
		KeepHolds: failed.holds, Results: &a.objects, Dirty: len(a.objects.dirty) > 0,
		OthersUnread: a.loop.Origins.defining.Load() > 0 || a.destination.unread.Load() > 0,
	}
	if state.Running == policy.NoSync {
		for key := range a.objects.differing {
			state.Objects = append(state.Objects, a.objects.byKey[key].Object)
		}
		state.DefinitionUnstored = state.Held && !failed.definition && (!s.definitionStored(state.Inputs) || state.Desired.HooksUnrecorded(state.Record) ||
			state.Desired.ToolsUnrecorded(state.Record))
		state.AnswersUnstored, state.Returned = a.syncs.answersUnstored(state.Inputs), a.objects.anyReturned(state.Record)
	}

	d := policy.Decide(state, time.Now())

	changed := a.syncs.waiting != d.Waiting
	a.syncs.waiting = d.Waiting
	for key, reason := range d.HeldBack {
		if o := a.objects.byKey[key]; o.heldBack != reason {
			o.heldBack, o.view, changed = reason, nil, true
		}
	}
	for _, key := range d.LookedUp {
		a.objects.byKey[key].RenderedFor = a.objects.Of(key).Fingerprint.Content
	}
	if changed {
		a.publish()
	}
	return state.Inputs, d
}

// definitionStored remembers a yes, since comparing two definitions means encoding them.
func (s *steerer) definitionStored(in compare.Inputs) bool {
	if s.storedDefinition != in.Definition && in.Definition.StoredAs(in.Record.Definition) {
		s.storedDefinition = in.Definition
	}
	return s.storedDefinition == in.Definition
}

func (s *steerer) do(ctx context.Context, in compare.Inputs, d policy.Decision) error {
	a := s.app
	switch d.Step {
	case policy.Idle:
	case policy.Drop:
		a.loop.Apps.Drop(a)
	case policy.Acknowledge:
		return s.holder.Acknowledge(ctx, in.Record.Serial)
	case policy.Render:
		a.reader.request()
	case policy.Release:
		return s.holder.Release(ctx)
	case policy.CatchUp:
		s.catchUp()
	case policy.HandOver:
		return s.holder.HandOver(ctx, in.Record.Serial)
	case policy.ServeRequest:
		s.serve(*in.Record.Request)
	case policy.EndHold:
		hold := in.Record.Hold(d.Scope)
		if err := s.resumption.mayExpire(a, in, hold); err != nil {
			return err
		}
		return s.endHold(ctx, d.Scope, hold)
	case policy.AskForShare:
		if a.loop.Options.Mode == api.Headless {
			return s.holder.AskForShare(ctx, in.Record)
		}
	case policy.TakeOver:
		return s.takeOver(ctx)
	case policy.StoreDefinition:
		// Each write by the holder stores its definition.
		if err := s.holder.EditIfHeld(ctx, func(r *record.Record) bool {
			if in.Desired.HooksUnrecorded(r) {
				r.Hooks = in.Desired.HookDigests
			}
			if in.Desired.ToolsUnrecorded(r) {
				r.Tools = in.Desired.Tools()
			}
			return true
		}); err != nil {
			return err
		}
		s.storedDefinition = in.Definition
		a.Remember()
		a.loop.priority.add(a)
	case policy.StoreAnswers:
		s.storeAnswers(ctx, in.Desired)
	case policy.Apply:
		s.start(d.Plan, nil)
	}
	return nil
}

// askUpstream has the app's parents and generators read again, once for each rival definition.
func (s *steerer) askUpstream() {
	a := s.app
	a.mu.Lock()
	due, upstream := a.stored.rival.MayBeNewer && !a.stored.rival.Barrier.Raised(), a.defined.origin.Upstream
	a.mu.Unlock()
	if !due {
		return
	}
	// The caches are expired first. A read that begins between the two steps is then at worst distrusted for no reason.
	upstream.Expire()
	a.mu.Lock()
	a.stored.rival.Barrier = policy.BarrierAt(time.Now())
	a.mu.Unlock()
	upstream.Reread()
}

func (s *steerer) takeOver(ctx context.Context) error {
	a := s.app
	held, err := s.holder.TakeOver(ctx)
	a.mu.Lock()
	a.conditions[claimFailed] = fault.From(err, fault.Apply)
	a.publish()
	a.mu.Unlock()
	if !held {
		return cmp.Or(err, store.ErrHeldElsewhere)
	}
	a.log.Info("holding the app")
	a.Remember()
	s.catchUp()
	return nil
}

// catchUp follows a change of holder. The last holder may have seen a commit that this process's poll has not.
func (s *steerer) catchUp() {
	a := s.app
	a.mu.Lock()
	behind := a.desired == nil || a.revisionBehind(a.desired)
	a.stored.handedOver = false
	a.mu.Unlock()
	if behind {
		a.reader.fetchAgain()
	}
	a.loop.bulk.add(a)
}

// serve runs the sync that another process has asked for, but only if this process's plan is the one that the person saw.
func (s *steerer) serve(request record.Request) {
	a := s.app
	answer := func(problem *fault.Error) {
		if err := s.holder.Answer(a.loop.ctx, request, problem); err != nil {
			a.report(fault.From(err, fault.Apply))
			a.loop.bulk.addAfter(a, backoff.First)
		}
	}
	p, err := s.Plan(policy.Requested(request))
	switch {
	case err == nil && p.SharedHash() == request.PlanHash:
		s.start(p, func(report *api.Operation) { answer(report.Problem) })
	case s.refetchedFor != request.ID:
		// The requester may have seen a commit that this process's poll has not.
		s.refetchedFor = request.ID
		a.reader.fetchAgain()
	default:
		answer(store.PlanDiffers)
	}
}

func (s *steerer) endHold(ctx context.Context, scope record.Scope, hold *record.Hold) error {
	err := s.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if now := r.Hold(scope); now == nil || *now != *hold {
			return store.ErrUnchanged
		}
		r.SetHold(scope, nil)
		r.Journal = record.Bounded(r.Journal, record.Moment{Time: time.Now(), Kind: record.Pause, Text: scope.Name(s.app.id.Name) + " expired"})
		return nil
	})
	if err == nil {
		s.app.log.Info("a hold has expired", "by", hold.By, "reason", hold.Reason)
	}
	return err
}
