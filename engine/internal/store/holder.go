package store

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/reconsole/reconsole/engine/internal/lease"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// ErrHeldElsewhere says that another live process is the app's holder.
var ErrHeldElsewhere = errors.New("another process holds the app")

// errNoRecord ends a takeover of an app whose record has just been deleted.
var errNoRecord = errors.New("the app has no record")

// Holder is what this process does to become, be and stop being an app's holder.
type Holder struct {
	store *Store
	// borrowed counts the actions for which the app has been asked of another holder.
	borrowed atomic.Int32
}

// NewHolder acts on one app's record.
func NewHolder(store *Store) *Holder { return &Holder{store: store} }

// Claim makes this process the holder, and edits the record in the same write. It returns the name under which it holds the app.
func (h *Holder) Claim(ctx context.Context, edit Edit) (*record.Holder, error) {
	leases := h.store.leases
	self, err := leases.self(ctx, h.store.app)
	if err != nil {
		return nil, err
	}
	return self, h.store.Edit(ctx, func(r *record.Record, exists bool) error {
		held := leases.IsOwn(r.Holder)
		if leases.IsLiveOther(ctx, r.Holder) {
			return ErrHeldElsewhere
		}
		// Only the holder runs a sync, and only one. So one that the record still shows has ended unrecorded.
		r.CloseAbandoned()
		// The claim itself needs a write, even if the edit does not.
		if err := edit(r, exists); err != nil && (held || !errors.Is(err, ErrUnchanged)) {
			return err
		}
		if r.Holder, r.Acknowledged = self, r.Serial; leases.IsOwn(r.Borrower) {
			r.Borrower = nil
		}
		return nil
	})
}

// TakeOver claims an app that has no live holder. If another process is quicker, that is no error.
func (h *Holder) TakeOver(ctx context.Context) (held bool, err error) {
	_, err = h.Claim(ctx, func(_ *record.Record, exists bool) error {
		if !exists {
			return errNoRecord
		}
		return nil
	})
	if errors.Is(err, ErrHeldElsewhere) || errors.Is(err, errNoRecord) {
		return false, nil
	}
	return err == nil, err
}

// MayWrite is asked before each request that writes an object. self is what Claim has returned.
func (h *Holder) MayWrite(self *record.Holder) error {
	if !h.store.leases.IsOwn(self) {
		return lease.ErrLost
	}
	if holder := h.store.Record().Holder; holder == nil || *holder != *self {
		return ErrHeldElsewhere
	}
	return nil
}

// EditIfHeld edits the record only while this process is its holder. edit reports whether it has changed anything.
func (h *Holder) EditIfHeld(ctx context.Context, edit func(r *record.Record) (changed bool)) error {
	return h.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if !h.store.leases.IsOwn(r.Holder) || !edit(r) {
			return ErrUnchanged
		}
		return nil
	})
}

// EndSync is EditIfHeld for the last write of a sync. In the same write it gives up an app that this process does not auto-sync.
func (h *Holder) EndSync(ctx context.Context, edit func(r *record.Record) (changed bool)) error {
	return h.EditIfHeld(ctx, func(r *record.Record) bool {
		changed := edit(r)
		if !h.store.local.Defined().AutoSync {
			r.Holder, changed = nil, true
		}
		return changed
	})
}

// Release gives up an app that this process does not auto-sync, unless an action has just borrowed it.
func (h *Holder) Release(ctx context.Context) error {
	if h.borrowed.Load() > 0 {
		return nil
	}
	return h.EndSync(ctx, func(*record.Record) bool { return false })
}

// Acknowledge tells other processes that this one obeys the record as of a serial.
func (h *Holder) Acknowledge(ctx context.Context, serial int) error {
	return h.EditIfHeld(ctx, func(r *record.Record) bool {
		r.Acknowledged = r.Serial
		return r.Serial == serial
	})
}

// HandOver is Acknowledge that also gives the app to a live process that has asked for it. No sync may be running.
func (h *Holder) HandOver(ctx context.Context, serial int) error {
	return h.EditIfHeld(ctx, func(r *record.Record) bool {
		if r.Serial != serial {
			return false
		}
		if r.Borrower != nil && h.store.leases.alive(ctx, r.Borrower) {
			r.Holder = r.Borrower
		}
		r.Borrower, r.Acknowledged = nil, r.Serial
		return true
	})
}

// AskForShare asks another replica for an app that is this replica's share.
// It is the taker who asks, so that no app goes to a replica that cannot read its source.
func (h *Holder) AskForShare(ctx context.Context, seen *record.Record) error {
	if seen.Holder == nil || seen.Borrower != nil {
		return nil
	}
	self, err := h.store.leases.self(ctx, h.store.app)
	if err != nil || !h.store.leases.peers.ShouldTakeOver(ctx, h.store.app.String(), leaseOf(seen.Holder)) {
		return err
	}
	return h.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if r.Borrower != nil || r.Holder == nil || *r.Holder != *seen.Holder {
			return ErrUnchanged
		}
		r.Borrower = self
		return nil
	})
}

// Answer stores how a requested sync has ended. problem is nil if it succeeded.
func (h *Holder) Answer(ctx context.Context, request record.Request, problem *fault.Error) error {
	if request.Done = true; problem != nil {
		request.Cause, request.Failure = string(problem.Cause), problem.Error()
	}
	return h.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if r.Request == nil || r.Request.ID != request.ID {
			return ErrUnchanged
		}
		r.Request = &request
		return nil
	})
}
