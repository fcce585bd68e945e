package store

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// AcknowledgeTimeout outlasts the Lease of a holder that has been killed.
	AcknowledgeTimeout = 40 * time.Second
	// withdrawTimeout bounds the write that takes back a request which got no answer.
	withdrawTimeout = 5 * time.Second
)

// PlanDiffers is a holder's answer to a request when its own plan is not the one that the requester previewed.
var PlanDiffers = &fault.Error{Cause: "stale", Message: "the holder's plan differs from the one that was previewed"}

// Requester asks things of an app's holder, which may be this process or another, and waits for the answer.
type Requester struct {
	holder *Holder
	store  *Store
	// changes signals when the record has changed, or a process has come or gone.
	changes *await.Signal
}

// NewRequester acts on the same record as holder.
func NewRequester(holder *Holder, changes *await.Signal) *Requester {
	return &Requester{holder: holder, store: holder.store, changes: changes}
}

// Instruct changes something that the holder must obey, such as a pause. It returns once the holder has acknowledged that, or is gone.
func (q *Requester) Instruct(ctx context.Context, edit func(*record.Record)) error {
	var serial int
	err := q.store.Edit(cluster.Urgent(ctx), func(r *record.Record, _ bool) error {
		r.Serial++
		serial = r.Serial
		edit(r)
		return nil
	})
	if err != nil {
		return err
	}
	q.store.local.Instructed()
	return q.AwaitAcknowledged(ctx, serial)
}

// AwaitAcknowledged returns once whoever holds the app obeys the record as of a serial.
func (q *Requester) AwaitAcknowledged(ctx context.Context, serial int) error {
	r, err := q.until(ctx, AcknowledgeTimeout, func(ctx context.Context, r *record.Record) bool {
		if q.store.leases.IsOwn(r.Holder) {
			return q.store.local.Obeys(serial)
		}
		return r.Acknowledged >= serial || !q.store.leases.IsLiveOther(ctx, r.Holder)
	})
	if err != nil {
		return fault.New(fault.Apply, fault.Timeout, "Until it does, it may still write. Check on that process, or stop it.",
			"the change is stored, but %s, which drives %s, has not acknowledged it", r.Holder.Who, q.store.app)
	}
	return nil
}

// Borrow has the holder hand the app over, so that this process can write with its own user's rights.
// The app is not released before ctx ends, and returned is called then.
func (q *Requester) Borrow(ctx context.Context, returned func()) error {
	self, err := q.store.leases.self(ctx, q.store.app)
	if err != nil {
		return err
	}
	q.holder.borrowed.Add(1)
	context.AfterFunc(ctx, func() {
		q.holder.borrowed.Add(-1)
		returned()
	})
	err = q.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if r.Holder == nil {
			return ErrUnchanged
		}
		r.Borrower = self
		r.Serial++
		return nil
	})
	if err == nil {
		_, err = q.awaitHolder(ctx, AcknowledgeTimeout, func(*record.Record) bool { return false })
	}
	return err
}

// RequestSync has the holder run a sync, and returns the request with its answer.
// That is nil if the sync is this process's to run after all: the holder has gone, or has another plan.
func (q *Requester) RequestSync(ctx context.Context, request record.Request, timeout time.Duration) (*record.Request, error) {
	request.ID, request.Timeout = rand.Text(), int(math.Ceil(timeout.Seconds()))
	if err := q.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if r.Holder == nil {
			return ErrUnchanged
		}
		r.Request = &request
		return nil
	}); err != nil {
		return nil, err
	}
	ours := func(r *record.Record) bool { return r.Request != nil && r.Request.ID == request.ID }
	r, err := q.awaitHolder(ctx, timeout, func(r *record.Record) bool { return !ours(r) || r.Request.Done })
	if !ours(r) || !r.Request.Done {
		withdrawing, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
		defer cancel()
		return nil, errors.Join(err, q.store.Edit(withdrawing, func(r *record.Record, _ bool) error {
			if !ours(r) {
				return ErrUnchanged
			}
			r.Request = nil
			return nil
		}))
	}
	if r.Request.Cause == string(PlanDiffers.Cause) {
		return nil, nil
	}
	return r.Request, nil
}

// awaitHolder waits until the app is free to be claimed, or done is true.
func (q *Requester) awaitHolder(ctx context.Context, timeout time.Duration, done func(*record.Record) bool) (*record.Record, error) {
	r, err := q.until(ctx, timeout, func(ctx context.Context, r *record.Record) bool {
		return done(r) || !q.store.leases.IsLiveOther(ctx, r.Holder)
	})
	if err != nil && ctx.Err() == nil {
		err = fault.New(fault.Apply, fault.Timeout, "Check on that process, or stop it, and try again.", "%s holds %s and does not answer", r.Holder.Who, q.store.app)
	}
	return r, err
}

// until returns the last version of the record that done was given.
func (q *Requester) until(ctx context.Context, timeout time.Duration, done func(context.Context, *record.Record) bool) (r *record.Record, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = q.changes.Until(waiting, func() bool {
		q.store.Load(waiting)
		r = q.store.Record()
		return done(waiting, r)
	})
	return r, err
}
