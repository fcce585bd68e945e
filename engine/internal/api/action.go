package api

import (
	"time"

	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// Action is something that a person asks for. Every write goes through
// Engine.Preview and then Engine.Commit.
type Action interface {
	unwrap() (Action, AppID)
}

// Unwrap returns an action's app, and the action as a plain value. A caller
// may have passed a pointer to it, or a struct of their own that embeds it.
func Unwrap(action Action) (Action, AppID) { return action.unwrap() }

func (a Sync) unwrap() (Action, AppID)         { return a, a.App }
func (a Cancel) unwrap() (Action, AppID)       { return a, a.App }
func (a Refresh) unwrap() (Action, AppID)      { return a, a.App }
func (a Pause) unwrap() (Action, AppID)        { return a, a.App }
func (a Resume) unwrap() (Action, AppID)       { return a, a.App }
func (a AddRules) unwrap() (Action, AppID)     { return a, a.App }
func (a RemoveRule) unwrap() (Action, AppID)   { return a, a.App }
func (a RespectRules) unwrap() (Action, AppID) { return a, a.App }
func (a Settle) unwrap() (Action, AppID)       { return a, a.App }
func (a ClearManager) unwrap() (Action, AppID) { return a, a.App }
func (a Rollback) unwrap() (Action, AppID)     { return a, a.App }
func (a Remove) unwrap() (Action, AppID)       { return a, a.App }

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

// Refresh has Argo CD or Flux look at an app's source again. Hard also empties Argo CD's cache of it.
type Refresh struct {
	App  AppID
	Hard bool
}

// RespectRules makes a controller's syncs leave ignored fields alone. Callers get it only as an Offer.
type RespectRules struct{ App AppID }
