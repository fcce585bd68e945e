package policy

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// lookupsLast is for how many poll intervals the cluster's answers to a chart are believed.
const lookupsLast = 10

func dropWhenGone(s *State, _ time.Time, _ *Decision) Step {
	if s.Gone && s.Settled {
		return Drop
	}
	return ""
}

// leaveRunningSyncAlone lets nothing else start during a sync. A person's sync may take minutes and no pause stops it,
// so a pause is acknowledged meanwhile. A cancel is acknowledged only once the sync has ended.
func leaveRunningSyncAlone(s *State, _ time.Time, _ *Decision) Step {
	r := s.Record
	switch {
	case s.Running == NoSync:
		return ""
	case s.Running == ManualSync && s.Held && r.Acknowledged < r.Serial && r.Cancelled <= r.Acknowledged:
		return Acknowledge
	}
	return Idle
}

// renderAgain repeats a render that asked the cluster, once its answers are old. It does so at once if an object
// that the chart looked up differs, because the chart may mean to keep that change, as with a rotated password.
func renderAgain(s *State, now time.Time, d *Decision) Step {
	if !s.Settled || s.Unusable || s.Desired.Lookups == nil {
		return ""
	}
	lookups, old := s.Desired.Lookups, false
	if expiry := lookups.At.Add(lookupsLast * s.Interval); now.Before(expiry) {
		d.lookAgainAt(expiry)
	} else {
		// A Job with a random name would run again after each render.
		old = !slices.ContainsFunc(s.Desired.Objects, func(m *desired.Manifest) bool { return m.Unstable })
	}
	for _, o := range s.Objects {
		if r := o.Result; r.Action == api.Update && o.RenderedFor != r.Fingerprint.Content && lookups.Include(r.Key) {
			d.LookedUp = append(d.LookedUp, r.Key)
		}
	}
	if old || len(d.LookedUp) > 0 {
		return Render
	}
	return ""
}

func releaseUnlessAutomated(s *State, _ time.Time, _ *Decision) Step {
	if s.Held && !s.Gate.Holds() {
		return Release
	}
	return ""
}

// obeyRecord does what other processes have asked of the holder.
func obeyRecord(s *State, _ time.Time, _ *Decision) Step {
	r := s.Record
	switch {
	case !s.Held:
		return ""
	case s.HandedOver:
		return CatchUp
	case r.Borrower != nil || r.Acknowledged < r.Serial:
		return HandOver
	case r.Request == nil || r.Request.Done:
		return ""
	case !s.Settled:
		return Idle
	}
	return ServeRequest
}

// endExpiredHold ends a hold whose time is up, but only if the loop would then write nothing. Otherwise it stays, and shows as overdue.
func endExpiredHold(s *State, now time.Time, d *Decision) Step {
	for _, scope := range s.Record.Scopes() {
		hold := s.Record.Hold(scope)
		switch {
		case hold.Until.IsZero():
		case !hold.Expired(now):
			d.lookAgainAt(hold.Until)
		case slices.ContainsFunc(s.KeepHolds, func(kept record.Scope) bool { return s.Record.Hold(kept) == hold }):
			d.lookAgainAt(now.Add(backoff.First))
		case s.ready() && !s.HeldElsewhere && endsWithoutWrites(s, scope):
			d.Scope = scope
			return EndHold
		}
	}
	return ""
}

func endsWithoutWrites(s *State, scope record.Scope) bool {
	if s.Desired.Rendered.Stale != nil {
		// The source may have a commit that nobody has seen.
		return false
	}
	if scope.Object == nil && !scope.SelfHealOnly && len(s.Desired.ChangedHooks(s.Record)) > 0 {
		return false
	}
	var differing []*compare.Result
	for _, o := range s.Objects {
		differing = append(differing, o.Result)
	}
	p, unknown := plan.Resume(s.Inputs, scope, differing, s.HeldElsewhere)
	return unknown == nil && !slices.ContainsFunc(p.Steps, func(step *plan.Step) bool { return step.Action != api.None })
}

func waitUntilReady(s *State, _ time.Time, _ *Decision) Step {
	if !s.ready() {
		return Idle
	}
	return ""
}

// becomeHolder comes before any automatic write. An app without a record is claimed by its first sync.
func becomeHolder(s *State, _ time.Time, _ *Decision) Step {
	switch {
	case s.HeldElsewhere:
		return AskForShare
	case !s.Held && s.Record != record.None:
		return TakeOver
	}
	return ""
}

// storeDefinition keeps the record current when a change of the definition leads to no sync.
func storeDefinition(s *State, _ time.Time, _ *Decision) Step {
	if s.Held && s.DefinitionUnstored {
		return StoreDefinition
	}
	return ""
}

// storeAnswers keeps a later commit that drops an object from being taken for a change of the cluster.
func storeAnswers(s *State, _ time.Time, _ *Decision) Step {
	if s.Held && s.AnswersUnstored {
		return StoreAnswers
	}
	return ""
}
