package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/lease"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// acknowledgeTimeout outlasts the Lease of a holder that has been killed.
	acknowledgeTimeout = 40 * time.Second
	// longestRequest bounds, in seconds, the timeout that a record may ask for.
	longestRequest = 24 * 60 * 60
	// staleRequest is a holder's answer when its plan is not the requester's.
	staleRequest = "stale"
)

var errHeldElsewhere = errors.New("another process holds the app")

// checkHolder notes whether another process holds the app.
func (a *app) checkHolder(ctx context.Context) {
	holder := a.currentBasis().record.Holder
	alive := holder != nil && !a.site.isOwn(holder) && a.site.holderAlive(ctx, holder)
	a.mu.Lock()
	defer a.mu.Unlock()
	if alive && a.drives() && a.syncProblem != nil {
		// Trying again is up to the new holder.
		a.retry, a.syncProblem = backoff{}, nil
		a.touch()
	}
	if a.holderAlive != alive {
		a.holderAlive = alive
		a.touch()
	}
}

// self names this process by its Lease, making that if need be.
func (a *app) self(ctx context.Context) (*record.Holder, error) {
	who := fmt.Sprintf("%s (pid %d)", localName(), os.Getpid())
	key, err := a.site.lease.Acquire(ctx, who, a.site.client.Context().Namespace, a.id.Namespace)
	if err != nil {
		return nil, diagnose.API(fmt.Errorf("making this process's Lease: %w", err), fault.Apply, key, lease.Type.Plural)
	}
	return &record.Holder{Namespace: key.Namespace, Lease: key.Name, Who: who}, nil
}

// claim makes this process the holder and edits the record in the same write.
func (a *app) claim(ctx context.Context, edit func(r *record.Record, exists bool) error) (*record.Holder, error) {
	self, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	return self, a.editRecord(ctx, func(r *record.Record, exists bool) error {
		held := a.site.isOwn(r.Holder)
		if r.Holder != nil && !held && a.site.holderAlive(ctx, r.Holder) {
			return errHeldElsewhere
		}
		if err := edit(r, exists); err != nil && (held || !errors.Is(err, errUnchanged)) {
			return err
		}
		if r.Holder, r.Acknowledged = self, r.Serial; a.site.isOwn(r.Borrower) {
			r.Borrower = nil
		}
		return nil
	})
}

// mayWrite is asked before each write of an object.
func (a *app) mayWrite(self *record.Holder) error {
	if !a.site.isOwn(self) {
		return lease.ErrLost
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if holder := a.basis().record.Holder; holder == nil || *holder != *self {
		return errHeldElsewhere
	}
	return nil
}

// release gives up an app that this process held for one operation. The caller's edit goes in the same write.
func (a *app) release(r *record.Record) {
	a.mu.Lock()
	drives := a.drives()
	a.mu.Unlock()
	if !drives && a.site.isOwn(r.Holder) {
		r.Holder = nil
	}
}

// borrow has the holder hand the app over, so that this process can write under its own user's rights.
func (a *app) borrow(ctx context.Context) error {
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	a.keepBorrowed(ctx)
	err = a.editRecord(ctx, func(r *record.Record, _ bool) error {
		if r.Holder == nil {
			return errUnchanged
		}
		r.Borrower = self
		r.Serial++
		return nil
	})
	if err != nil {
		return err
	}
	_, err = a.awaitHolder(ctx, acknowledgeTimeout, func(*record.Record) bool { return false })
	return err
}

// awaitHolder waits until the app is free to be claimed, or done holds.
func (a *app) awaitHolder(ctx context.Context, timeout time.Duration, done func(*record.Record) bool) (r *record.Record, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = a.changes.until(waiting, func() bool {
		a.loadRecord(waiting)
		r = a.currentBasis().record
		return done(r) || r.Holder == nil || a.site.isOwn(r.Holder) || !a.site.holderAlive(waiting, r.Holder)
	})
	if err != nil && ctx.Err() == nil {
		err = fault.New(fault.Apply, fault.Timeout, "Check on that process, or stop it, and try again.", "%s holds %s and does not answer", r.Holder.Who, a.id)
	}
	return r, err
}

// askHolder has the holder run an ordinary sync. It returns nil, nil when the sync is this process's to run after all.
func (a *app) askHolder(ctx context.Context, p *plan) (*Operation, error) {
	request := record.Request{ID: rand.Text(), By: p.by, Objects: p.only, Timeout: int(math.Ceil(p.timeout.Seconds())), Effect: p.effect(false)}
	started := time.Now()
	if err := a.editRecord(ctx, func(r *record.Record, _ bool) error {
		if r.Holder == nil {
			return errUnchanged
		}
		r.Request = &request
		return nil
	}); err != nil {
		return nil, err
	}
	r, err := a.awaitHolder(ctx, p.timeout, func(r *record.Record) bool {
		return r.Request == nil || r.Request.ID != request.ID || r.Request.Done
	})
	answer := r.Request
	if answer == nil || answer.ID != request.ID || !answer.Done {
		withdrawing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		return nil, errors.Join(err, a.editRecord(withdrawing, func(r *record.Record, _ bool) error {
			if r.Request == nil || r.Request.ID != request.ID {
				return errUnchanged
			}
			r.Request = nil
			return nil
		}))
	}
	if answer.Cause == staleRequest {
		return nil, nil
	}
	report := &Operation{By: p.by, Revision: p.desired.revision, Started: started, Finished: time.Now()}
	state, message := StepDone, "done by the app's holder"
	if answer.Failure != "" {
		report.Problem = &Problem{Phase: fault.Apply, Cause: fault.Cause(answer.Cause), Message: answer.Failure, Remedy: "`reconsole diff` shows what is left."}
		state, message = StepSkipped, "left to the app's holder"
	}
	for _, s := range p.steps {
		s.State, s.Message = state, message
		report.Steps = append(report.Steps, s.Step)
	}
	return report, nil
}

// serve does what the record asks of its holder. It reports whether that leaves no room for anything else.
func (a *app) serve(ctx context.Context, r *record.Record) (busy bool) {
	a.mu.Lock()
	inherited := a.tenure.inherited
	a.mu.Unlock()
	if inherited {
		a.catchUp()
		return true
	}
	if r.Borrower == nil && r.Acknowledged >= r.Serial {
		return r.Request != nil && !r.Request.Done && a.serveRequest(*r.Request)
	}
	err := a.editRecord(ctx, func(now *record.Record, _ bool) error {
		if !a.site.isOwn(now.Holder) || now.Serial != r.Serial {
			return errUnchanged
		}
		if now.Borrower != nil && a.site.holderAlive(ctx, now.Borrower) {
			now.Holder = now.Borrower
		}
		now.Borrower, now.Acknowledged = nil, now.Serial
		return nil
	})
	if err != nil {
		a.engine.passes.AddAfter(a, firstRetry)
	}
	return true
}

// acknowledgeMeanwhile answers a pause during a person's sync, which no pause stops and which may take minutes.
func (a *app) acknowledgeMeanwhile(ctx context.Context, r *record.Record) {
	if r.Acknowledged >= r.Serial || r.Cancelled > r.Acknowledged || a.writingAutomatically() || !a.site.isOwn(r.Holder) {
		return
	}
	if a.editRecord(ctx, func(now *record.Record, _ bool) error {
		if !a.site.isOwn(now.Holder) || now.Serial != r.Serial {
			return errUnchanged
		}
		now.Acknowledged = now.Serial
		return nil
	}) != nil {
		a.engine.passes.AddAfter(a, firstRetry)
	}
}

func (a *app) serveRequest(request record.Request) bool {
	if !a.isSettled() {
		return true
	}
	answer := func(cause, failure string) {
		err := a.editRecord(a.engine.ctx, func(r *record.Record, _ bool) error {
			if r.Request == nil || r.Request.ID != request.ID {
				return errUnchanged
			}
			request.Done, request.Cause, request.Failure = true, cause, failure
			r.Request = &request
			return nil
		})
		if err != nil {
			a.logProblem(fault.From(err, fault.Apply))
			a.engine.passes.AddAfter(a, firstRetry)
		}
	}
	p, err := a.planByHand(intent{by: request.By, only: request.Objects, timeout: time.Duration(min(max(request.Timeout, 0), longestRequest)) * time.Second})
	if err != nil || p.effect(false) != request.Effect {
		// The requester may have seen a commit that this process's poll has not.
		a.mu.Lock()
		looked := a.tenure.refreshedFor == request.ID
		a.tenure.refreshedFor = request.ID
		a.mu.Unlock()
		if looked {
			answer(staleRequest, "the holder's plan differs from the one that was previewed")
		} else {
			a.fetchAgain()
		}
		return true
	}
	a.launch(p, func(report *Operation) {
		if report.Problem == nil {
			answer("", "")
		} else {
			answer(string(report.Problem.Cause), report.Problem.Error())
		}
	})
	return true
}
