package policy

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// The names under which the loop's own writes appear in the history and the timeline.
const (
	ByAutoSync = "auto-sync"
	BySelfHeal = "self-heal"
)

// Object is an object that is not in sync, with its timers.
type Object struct {
	Result *compare.Result
	// AbsentSince is when the source was first seen without it.
	AbsentSince time.Time
	// Rewrite spaces the attempts at a write that has failed.
	Rewrite backoff.Backoff
	Fight   Fight
	// RenderedFor is a hash of the live object as it was when it last had its chart rendered again; see renderAgain.
	// It limits that to one render for each change of the object.
	RenderedFor [sha256.Size]byte
}

// syncOrHeal starts a sync if the source has changed. Otherwise it starts a heal if the cluster has.
// It looks only at the objects that are not in sync, so that drift in one object costs no walk over its app.
func syncOrHeal(s *State, now time.Time, d *Decision) Step {
	r := s.Record
	if r.Pause != nil {
		return Idle
	}
	if now.Before(r.YieldUntil) {
		d.lookAgainAt(r.YieldUntil)
		return Idle
	}
	// A retired object may be taken by another app, and counts as new if it is deleted. So its return must be recorded.
	unrecorded := s.syncUnrecorded() || s.Returned
	if len(s.Objects) == 0 && !r.Unfinished && !s.SupersedesFailure() && !unrecorded && len(s.Desired.ChangedHooks(r)) == 0 {
		return ""
	}
	heals := s.Definition.SelfHeal && r.SelfHealOff == nil
	if cancel := s.cancelInForce(now); cancel != nil {
		d.Waiting = cancel.By + " has cancelled the sync of this revision; a new revision, a refresh or a sync by hand resumes it"
		d.lookAgainAt(cancel.Time.Add(cancelLasts))
	} else if limit := retryOf(s.Inputs, s.Interval).Limit; !s.Retry.Due(now) {
		d.lookAgainAt(s.Retry.Next)
	} else if limit < 0 || s.Retry.Failures <= limit {
		p := s.plan(plan.Options{By: ByAutoSync, Automatic: true, Changes: true, Reverts: heals, Prune: s.Definition.Prune}, now, d)
		switch d.HeldBack = p.HeldBack; {
		case p.NeedsPerson != "":
			d.Waiting = p.NeedsPerson + "; sync by hand, or set those values in the source"
		case p.Due || unrecorded:
			d.Plan = p
			return Apply
		}
	}
	if heals {
		if p := s.plan(plan.Options{By: BySelfHeal, Automatic: true, Reverts: true}, now, d); len(p.Steps) > 0 {
			d.Plan = p
			return Apply
		}
	}
	return ""
}

// plan leaves out the objects that are paused, or whose time has not come.
func (s *State) plan(options plan.Options, now time.Time, d *Decision) *plan.Plan {
	candidates := make([]*compare.Result, 0, len(s.Objects))
	for _, o := range s.Objects {
		r := o.Result
		// A result that rests on an earlier manifest is about to be replaced.
		if s.Record.ObjectPause(r.Key) != nil || r.Manifest != s.Desired.ByKey[r.Key] {
			continue
		}
		if notBefore := s.notBefore(o, options, now); now.Before(notBefore) {
			d.lookAgainAt(notBefore)
			continue
		}
		candidates = append(candidates, r)
	}
	return plan.Build(s.Inputs, options, candidates, s.Results)
}

// notBefore is the earliest time at which the loop may write an object.
func (s *State) notBefore(o Object, options plan.Options, now time.Time) time.Time {
	r := o.Result
	switch {
	case r.Action == api.Prune:
		local := slices.ContainsFunc(s.Definition.Sources, sources.IsLocal)
		return prune.Absence{Since: o.AbsentSince, Local: local, OthersUnread: s.OthersUnread}.NotBefore(now)
	case !options.Changes && o.Rewrite.Next.After(o.Fight.delay.Next):
		return o.Rewrite.Next
	case !r.Diff.OwnershipOnly && (!r.Has(diff.Change) || o.Fight.futile):
		// A fight delays heals. It does not delay a change in the source, unless that change is what never holds.
		return o.Fight.delay.Next
	}
	return time.Time{}
}

// syncUnrecorded reports whether a sync made all its writes, and then died or lost the cluster before it could record that.
func (s *State) syncUnrecorded() bool {
	if s.Record.LastAttempted == "" || len(s.Desired.Hooks) > 0 || s.Dirty {
		return false
	}
	unrecorded := s.Record.LastAttempted != s.Record.LastApplied
	for _, o := range s.Objects {
		if o.Result.Manifest != nil || o.Result.Problem != nil {
			return false
		}
		// A prune may follow its revision's applies in a sync of its own. Then only the inventory shows that it went unrecorded.
		_, listed := s.Record.Inventory[o.Result.Key]
		unrecorded = unrecorded || (o.Result.Gone() && listed)
	}
	return unrecorded
}

// longestRequest bounds, in seconds, the timeout that another process may ask for through the record.
const longestRequest = 24 * 60 * 60

// Requested is the sync that the holder runs for another process. Anyone who can edit the record can make
// a request, so it is always an ordinary sync: it never forces, confirms, or prunes beyond the app's policy.
func Requested(request record.Request) plan.Options {
	return plan.Options{By: request.By, Only: request.Objects, Timeout: time.Duration(min(max(request.Timeout, 0), longestRequest)) * time.Second}
}
