// Package policy decides what the loop does next with an app that reconsole
// applies, and when to look again. Every automatic write starts in Decide.
//
// It is pure: state and the time come in as values, and it has no lock, client or clock.
package policy

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// Running is the kind of sync that is under way.
type Running int

// The values of Running.
const (
	NoSync Running = iota
	AutomaticSync
	ManualSync
)

// State is all that a decision rests on.
type State struct {
	compare.Inputs
	Gate Gate
	// Interval is the engine's poll interval.
	Interval time.Duration

	// Gone says that the app has neither a definition nor a record any more.
	Gone bool
	// Settled says that the newest read has been compared. Unusable says that a problem forbids all writes.
	Settled, Unusable bool
	Running           Running
	// Retry counts the failed syncs of this revision.
	Retry backoff.Backoff
	// Lifted is the last cancel that a refresh or a new definition has ended in this process.
	Lifted record.Cancel

	// Held says that this process is the app's holder. HeldElsewhere says that another live process is.
	Held, HeldElsewhere bool
	// HandedOver says that this process has just been given the app, and has not looked at the source since.
	HandedOver bool
	// DefinitionUnstored says that the record has another definition than this process.
	DefinitionUnstored bool
	// AnswersUnstored says that the cluster's answers to the app's chart have changed, and have cost it no object.
	AnswersUnstored bool
	// KeepHolds are expired holds that could not be ended just now.
	KeepHolds []record.Scope

	// Objects are those that are not in sync, and Results has all. Neither is read while a sync is running.
	Objects []Object
	Results plan.Results
	// Returned says that an object is back in the source and in sync, while the record still has it as retired.
	Returned bool
	// Dirty says that some object has changed and has not been compared since.
	Dirty bool
	// OthersUnread says that some app is still being defined or read.
	OthersUnread bool
}

// Step is the next thing to do.
type Step string

// The steps.
const (
	// Idle does nothing.
	Idle Step = "idle"
	// Drop stops showing the app.
	Drop Step = "drop"
	// Acknowledge tells other processes that a change of the record, such as a pause, has been seen.
	Acknowledge Step = "acknowledge"
	// Render renders the source again, since the cluster's answers to a chart may have changed.
	Render Step = "render"
	// Release gives up an app that this process held for one action.
	Release Step = "release"
	// CatchUp checks the source after a handover.
	CatchUp Step = "catch up"
	// HandOver acknowledges the record, and gives the app to a process that has asked for it.
	HandOver Step = "hand over"
	// ServeRequest runs the sync that another process has asked for.
	ServeRequest Step = "serve request"
	// EndHold ends the expired hold in Decision.Scope.
	EndHold Step = "end hold"
	// AskForShare asks the holder for the app, if it is this replica's share.
	AskForShare Step = "ask for share"
	// TakeOver claims an app that has no live holder.
	TakeOver Step = "take over"
	// StoreDefinition writes a changed definition to the record.
	StoreDefinition Step = "store definition"
	// StoreAnswers writes the cluster's new answers to the record.
	StoreAnswers Step = "store answers"
	// Apply runs Decision.Plan, which is a sync or a heal.
	Apply Step = "apply"
)

// Decision is the next step, with what it needs.
type Decision struct {
	Step Step
	// Waiting is the reason why automatic writes wait, for people.
	Waiting string
	// Again is when to decide again even if nothing happens. It is zero if there is no such time.
	Again time.Time

	Plan  *plan.Plan
	Scope record.Scope
	// LookedUp are the changed objects that are the reason for a Render.
	LookedUp []cluster.Key
	// HeldBack is as in plan.Plan. It may be set although nothing is applied.
	HeldBack map[cluster.Key]string
}

func (d *Decision) lookAgainAt(when time.Time) {
	if d.Again.IsZero() || when.Before(d.Again) {
		d.Again = when
	}
}

// rule gives a step, or "" to leave the decision to the next rule. It may add to d either way.
type rule func(s *State, now time.Time, d *Decision) Step

// rules run in this order, and the first step counts.
var rules = []rule{
	dropWhenGone,
	leaveRunningSyncAlone,
	renderAgain,
	releaseUnlessAutomated,
	obeyRecord,
	endExpiredHold,
	waitUntilReady,
	becomeHolder,
	storeDefinition,
	syncOrHeal,
	storeAnswers,
}

// Decide says what to do next.
func Decide(s State, now time.Time) Decision {
	d := Decision{Step: Idle, Waiting: s.Gate.Waiting(s.Record)}
	for _, rule := range rules {
		if step := rule(&s, now, &d); step != "" {
			d.Step = step
			break
		}
	}
	return d
}

// ready reports whether nothing but a pause or another holder stands in the way of automatic writes.
func (s *State) ready() bool { return s.Gate.Open(s.Record) && s.Settled && !s.Unusable }
