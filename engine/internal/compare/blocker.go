package compare

import (
	"fmt"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

// NameBlocker corrects the remedy of a refused write if an object that the source has dropped is in its way.
// The manifest is then not at fault. others are results of the same app, and refusal may be nil.
func (r *Result) NameBlocker(refusal *fault.Error, others []*Result) *fault.Error {
	if r.Manifest == nil || !prune.MayBeBlocked(refusal) {
		return refusal
	}
	var blocker *Result
	var held string
	for _, old := range others {
		if old.Action != api.Prune || old.Live == nil || (blocker != nil && blocker.Key.Compare(old.Key) < 0) {
			continue
		}
		if what := prune.InTheWay(old.Live, r.Manifest, refusal); what != "" {
			blocker, held = old, what
		}
	}
	if blocker == nil {
		return refusal
	}
	cure := "Sync with pruning, and confirm that it is deleted first; on the command line, with --prune --yes."
	if blocker.Prune.Stays() {
		cure = "It " + blocker.Note + ". Sync again once it is gone."
	}
	named := *refusal
	named.Remedy = fmt.Sprintf("%s is no longer in the source, and %s. %s", blocker.Key, held, cure)
	return &named
}

// ShowBlocker is NameBlocker for the result's view, which it copies if there is a blocker.
func (r *Result) ShowBlocker(view *api.Resource, others []*Result) *api.Resource {
	named := r.NameBlocker(view.Problem, others)
	if named == view.Problem {
		return view
	}
	shown := *view
	shown.Problem = named
	return &shown
}
