package reconcile

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// syncState is the syncs that this process runs for an app. It stays zero if another controller applies the app. The app's lock guards it.
type syncState struct {
	running *apply.Operation
	// followed are the objects outside the inventory that the running sync has subscribed to.
	followed []cluster.Key
	last     *api.Operation
	// retry counts the failed syncs of the present revision.
	retry backoff.Backoff
	// lifted is as in policy.State.
	lifted record.Cancel
	// answeredAt is when the last render ended whose answers this process has tried to store.
	answeredAt time.Time
	// waiting is the reason of the last decision; see policy.Decision.
	waiting string
}

func (s *syncState) kind() policy.Running {
	switch {
	case s.running == nil:
		return policy.NoSync
	case s.running.Plan().Automatic:
		return policy.AutomaticSync
	}
	return policy.ManualSync
}

func (s *syncState) halt(cause error) {
	if s.running != nil {
		s.running.Halt(cause)
	}
}

func (s *syncState) haltAutomatic(cause error) {
	if s.kind() == policy.AutomaticSync {
		s.running.Halt(cause)
	}
}

// obey halts the running sync if a new version of the record tells it to. A cancel stops any sync; a pause or a new rule stops only an automatic one.
func (s *syncState) obey(now *record.Record) {
	if s.running == nil {
		return
	}
	switch planned := s.running.Plan().Record.Serial; {
	case now.Cancelled > planned:
		s.halt(apply.ErrCancelled)
	case now.Serial != planned:
		s.haltAutomatic(apply.ErrHeldBack)
	}
}

// desiredChanged gives a new revision or definition a fresh start. Either state may be nil.
// A sync of other manifests is halted, unless it is a person's and is still writing.
func (s *syncState) desiredChanged(earlier, next *desired.State, stored *record.Record) {
	if earlier != nil && next != nil && next.Revision == earlier.Revision && next.Definition == earlier.Definition {
		return
	}
	if s.retry = (backoff.Backoff{}); earlier != nil && next != nil && next.Definition != earlier.Definition {
		s.startAfresh(stored)
	}
	if op := s.running; op != nil && (op.Plan().Automatic || op.BusySince().IsZero()) && (next == nil || !slices.Equal(next.Objects, op.Plan().Desired.Objects)) {
		op.Halt(apply.ErrSuperseded)
	}
}

// startAfresh lets the loop sync at once, whatever has failed or was cancelled.
func (s *syncState) startAfresh(stored *record.Record) {
	if s.retry = (backoff.Backoff{}); stored.LastCancel != nil {
		s.lifted = *stored.LastCancel
	}
}

// view is the running sync if it has any steps, and otherwise the last one.
func (s *syncState) view(objects *objectSet) *api.Operation {
	if s.running != nil && len(s.running.Plan().Steps) > 0 {
		return s.running.View(objects.Of)
	}
	return s.last
}
