package engine

import (
	"context"
	"errors"
	"time"

	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// Action is something that a person asks for. Every write goes through
// Engine.Preview and then Engine.Commit.
type Action interface {
	preview(ctx context.Context, e *Engine) (*Preview, error)
}

// ErrPreviewStale is Commit's answer when the effect is no longer the one that
// was previewed. Nothing was written; preview again.
var ErrPreviewStale = errors.New("the effect has changed since the preview")

// Preview is an action's effect, worked out without writing.
type Preview struct {
	Action Action
	App    AppID
	// Title names the action and its target, such as "Sync shop".
	Title string
	// Notes say what will happen, a sentence each.
	Notes []string
	// Warnings say what a person may not expect.
	Warnings []string
	// Resources are the objects concerned, with the fields concerned.
	Resources []*Resource
	// Text is a patch or YAML to show as it is.
	Text string
	// Confirmations are the parts that need a person's explicit yes. Without
	// one, Commit does the rest and reports these as left undone.
	Confirmations []string
	// Failure is the error in which Commit is foreseen to end, as when a sync leaves a field to another manager.
	Failure *Problem
	// Offers are other ways to go, each to be previewed in its turn.
	Offers []Offer
	// Nothing holds when Commit would write nothing.
	Nothing bool

	// effect identifies what the exported fields may not show, such as a Secret's values.
	effect string
	commit func(ctx context.Context, confirmed bool) (*Outcome, error)
}

// Offer is an action with a label, for a menu.
type Offer struct {
	Label  string
	Action Action
}

// Outcome is what a committed action did.
type Outcome struct {
	Summary string
	// Operation is set for a sync, even one that failed.
	Operation *Operation
	// Next suggests what to do now.
	Next []Offer
}

// Sync applies an app's differences, also while it is paused.
type Sync struct {
	App AppID
	// Objects, when set, are the only ones to sync; hooks do not run then.
	Objects []ObjectID
	// Prune deletes what the source no longer has, as the app's own policy may too.
	Prune          bool
	ForceConflicts bool
	// Wait also waits until everything is healthy.
	Wait bool
	// Timeout bounds the waits for health and hooks. Zero means five minutes.
	Timeout time.Duration
}

// Cancel stops an app's running sync.
type Cancel struct{ App AppID }

// Pause stops automatic writes to an app, or to one of its objects.
type Pause struct {
	App    AppID
	Object *ObjectID
	// SelfHealOnly switches self-heal off, and lets new revisions through.
	SelfHealOnly bool
	Reason       string
	For          time.Duration // zero: until someone resumes
}

// Resume ends the Pause with the same App, Object and SelfHealOnly. Reverts are
// among the preview's Confirmations, and without a yes nothing is resumed.
type Resume struct {
	App          AppID
	Object       *ObjectID
	SelfHealOnly bool
}

// Rule is one entry of Argo CD's ignoreDifferences.
type Rule = ignore.Rule

// AddRules stores ignore rules in the app's record. The preview shows what they would hide.
type AddRules struct {
	App   AppID
	Rules []Rule
}

// RemoveRule removes a rule that AddRules stored.
type RemoveRule struct {
	App  AppID
	Rule Rule
}

// Way is a way to settle one field.
type Way string

// The ways.
const (
	// Take applies the source's value and takes the field from its manager.
	Take Way = "take"
	// GiveUp ends our claim on the field and adds the rule that ignores it.
	GiveUp Way = "give-up"
	// Share applies the live value, so that both managers own it, and says what the source must say.
	Share Way = "share"
	// Drop removes a field that was added by hand.
	Drop Way = "drop"
)

// Settle settles one differing field.
type Settle struct {
	App    AppID
	Object ObjectID
	Path   string
	Way    Way
}

// ClearManager removes a retired manager's claims on an object. No value changes.
type ClearManager struct {
	App     AppID
	Object  ObjectID
	Manager string
}

// Rollback syncs an earlier revision, and holds it until a newer one arrives.
type Rollback struct {
	App      AppID
	Revision string
}

// Remove deletes an app's record, and its objects too when Cascade is set.
type Remove struct {
	App     AppID
	Cascade bool
}
