package api

import "slices"

// Baseline says what an app's live objects are compared with.
type Baseline string

// The baselines, from the best to the worst.
const (
	// BaselineSource is the source as reconsole renders it, also from an artifact of Flux's.
	BaselineSource Baseline = "source"
	// BaselineApplied is what was last applied. It shows changes by hand, but not a change of the source.
	BaselineApplied Baseline = "applied"
	// BaselineNone leaves only the controller's verdict, and what managedFields tell of changes by hand.
	BaselineNone Baseline = "none"
)

// Partial reports whether the app has a baseline that leaves some values or objects out of the comparison.
func (a *App) Partial() bool {
	return a.Baseline != BaselineNone && slices.ContainsFunc(a.Resources, func(r *Resource) bool {
		return len(r.Unknown) > 0 || a.NotCompared != nil && r.Action == ChangeUnknown
	})
}
