package reconcile

import (
	"errors"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// resumption keeps the end of a hold from letting the loop act on an old poll. The app's reconciling lock guards it.
type resumption struct {
	check NewestCheck
	// seen is the record of the last decision.
	seen *record.Record
	// ended is when a hold was seen to have ended. It is zero once the source has been asked since.
	ended time.Time
	// parents were asked at that time. A merged fix may be in the app's definition.
	parents parentsQuestion
}

var errNotNewest = errors.New("the source's server has not confirmed the revision that was compared")

// mayExpire returns errNotNewest unless the source is still at the revision by which an expired hold was judged.
func (r *resumption) mayExpire(a *App, in compare.Inputs, hold *record.Hold) error {
	if newest, down, answered := r.check.Answer(a, hold.Until); !answered || down || newest != in.Desired.Head {
		return errNotNewest
	}
	return nil
}

// lags reports whether a hold has ended and the revision in hand may be older than the one that was previewed.
// A person's process may have seen a merged fix that this one has not polled, and a heal would revert that fix.
func (r *resumption) lags(a *App, in compare.Inputs) bool {
	if r.seen != nil && r.seen != in.Record && slices.ContainsFunc(r.seen.Scopes(), func(scope record.Scope) bool { return in.Record.Hold(scope) == nil }) {
		r.ended, r.parents = time.Now(), askParents(a)
	}
	if r.seen = in.Record; r.ended.IsZero() || in.Desired == nil {
		return false
	}
	if !r.parents.answered(a) || r.parents != (parentsQuestion{}) && in.Desired.Definition != a.State().Definition && time.Since(r.ended) < askTimeout {
		a.WakeAt(time.Now().Add(parentsPoll))
		return true
	}
	// With the source down, the person has agreed to the last good revision.
	if newest, down, answered := r.check.Answer(a, r.ended); answered && (down || newest == in.Desired.Head) {
		r.ended = time.Time{}
		return false
	}
	a.WakeAt(time.Now().Add(answerLasts))
	return true
}
