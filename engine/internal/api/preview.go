package api

import (
	"errors"

	"github.com/reconsole/reconsole/internal/fault"
)

// ErrPreviewStale is Commit's answer when the effect is no longer the one that
// was previewed. Nothing was written; preview again.
var ErrPreviewStale = errors.New("the effect has changed since the preview")

// Preview is an action's effect, worked out without writing.
type Preview struct {
	Action Action
	App    AppID
	// Contexts are those whose clusters the action changes: the app's own, its Destination, or both in that order.
	Contexts []string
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
	// Indivisible holds when Commit does nothing at all without that yes.
	Indivisible bool
	// Failure is the error in which Commit is foreseen to end, as when a sync leaves a field to another manager.
	Failure *Problem
	// Offers are other ways to go, each to be previewed in its turn.
	Offers []Offer
	// Nothing holds when Commit would write nothing.
	Nothing bool

	// hash identifies all that will be written, also what the exported fields must not show, such as a Secret's values.
	hash string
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

// WithHash returns a preview that remembers the hash of what it will write.
func WithHash(preview Preview, hash string) *Preview {
	preview.hash = hash
	return &preview
}

// HashOf returns what WithHash was given.
func HashOf(preview *Preview) string { return preview.hash }

// Refusal is the error of an action that cannot be done. remedy says what to do instead.
func Refusal(remedy, format string, args ...any) error {
	return fault.New(fault.Apply, fault.Other, remedy, format, args...)
}
