package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/lease"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// tenure is what a process remembers of an app's changes of hands. The app's mu guards it.
type tenure struct {
	// inherited holds from a handover until the source has been looked at again.
	inherited bool
	// borrowing counts the actions for which the app has been asked of its holder.
	borrowing int
	// refreshedFor is the last request for whose sake the source was fetched again.
	refreshedFor string
}

// replicaGroup is the same for all runners of the same targets, and empty for any other process.
func (o Options) replicaGroup() string {
	if o.Mode != Headless {
		return ""
	}
	return shortDigest([]byte(strings.Join(slices.Sorted(slices.Values(o.Targets)), "\x00")))
}

func leaseOf(holder *record.Holder) ObjectID { return lease.Type.Key(holder.Namespace, holder.Lease) }

// takeOver claims an app that has no live holder.
func (a *app) takeOver(ctx context.Context) {
	_, err := a.claim(ctx, func(_ *record.Record, exists bool) error {
		if !exists {
			return errHeldBack
		}
		return nil
	})
	a.mu.Lock()
	if a.claimProblem = nil; err != nil && !errors.Is(err, errHeldElsewhere) && !errors.Is(err, errHeldBack) {
		a.claimProblem = fault.From(err, fault.Apply)
	}
	a.touch()
	a.mu.Unlock()
	if err != nil {
		a.engine.passes.AddAfter(a, min(a.engine.options.Interval, 4*firstRetry))
		return
	}
	a.log.Info("holding the app")
	a.catchUp()
}

// catchUp follows a change of holder. The last one may have seen a commit that
// this process's poll has not, and going back to the older one would undo it.
func (a *app) catchUp() {
	a.mu.Lock()
	lags := a.desired == nil || a.mayLag(a.basis().record)
	a.tenure.inherited = false
	a.mu.Unlock()
	if lags {
		a.fetchAgain()
	}
	a.engine.passes.Add(a)
}

func (a *app) fetchAgain() {
	a.mu.Lock()
	request := a.request()
	a.mu.Unlock()
	a.engine.store.Refresh(request)
	a.requestRead()
}

// askForShare asks another replica for an app that is this one's share. The
// taker asks, so no app goes to a replica that cannot read its source.
func (a *app) askForShare(ctx context.Context, held *record.Record) {
	if a.engine.options.Mode != Headless || held.Holder == nil || held.Borrower != nil {
		return
	}
	self, err := a.self(ctx)
	if err == nil && a.site.peers.Favoured(ctx, a.id.String(), leaseOf(held.Holder)) {
		err = a.editRecord(ctx, func(r *record.Record, _ bool) error {
			if r.Borrower != nil || r.Holder == nil || *r.Holder != *held.Holder {
				return errUnchanged
			}
			r.Borrower = self
			return nil
		})
	}
	if err != nil {
		a.engine.passes.AddAfter(a, a.engine.options.Interval)
	}
}

// letGo gives up an app that this process does not drive, unless an action is about to use it.
func (a *app) letGo(ctx context.Context) {
	a.mu.Lock()
	needed := a.tenure.borrowing > 0
	a.mu.Unlock()
	if !needed && a.editRecord(ctx, func(r *record.Record, _ bool) error {
		if !a.site.isOwn(r.Holder) {
			return errUnchanged
		}
		a.release(r)
		return nil
	}) != nil {
		a.engine.passes.AddAfter(a, firstRetry)
	}
}

// keepBorrowed keeps letGo away until an action's ctx ends.
func (a *app) keepBorrowed(ctx context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tenure.borrowing++
	context.AfterFunc(ctx, func() {
		a.mu.Lock()
		a.tenure.borrowing--
		a.mu.Unlock()
		a.engine.drifts.Add(a)
	})
}
