package why

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/changes"
	"github.com/reconsole/reconsole/tui/internal/flows/programs"
)

// Mend is a key that helps against a finding.
type Mend struct {
	Action keymap.Action
	Label  string
}

// patchable are the reasons that an edit of the app's object can end.
var patchable = map[engine.Reason]bool{
	engine.ReasonNoEndpoints: true, engine.ReasonRouteRejected: true, engine.ReasonCrashLoop: true, engine.ReasonOutOfMemory: true,
	engine.ReasonImagePull: true, engine.ReasonFinalizer: true,
	engine.ReasonUnschedulable: true, engine.ReasonMissingReference: true, engine.ReasonRolloutStalled: true,
}

// Mends gives the keys against the selected finding, the best first. It leaves out each that would refuse.
func Mends(c flows.Console, at flows.Selection) (mends []Mend) {
	finding := at.Finding
	if finding == nil || at.App == nil {
		return nil
	}
	add := func(applies bool, action keymap.Action, label string) {
		if applies && c.Commands().Refusal(c, action, at) == "" {
			mends = append(mends, Mend{action, label})
		}
	}
	// A sync that waits for a failing hook, or tries it again, stands in the way of every other step.
	add(finding.Reason == engine.ReasonHookFailed, keymap.CancelSync, "cancel the sync")
	if offers := describe.Mends(finding, c.State().Snapshot); len(offers) > 0 {
		label := offers[0].Label
		if len(offers) > 1 {
			label += ", or" + themes.Ellipsis
		}
		add(len(finding.Offers) > 0 || changes.CannotUndo(c, finding.Suspects[0]) == "", keymap.Fix, label)
	}
	if phase, failing := describe.Failure(at.App); failing && (describe.Findings{finding}).Tell(phase.Problem) {
		add(finding.Reason != engine.ReasonSource && programs.CanEditFailure(at.App), keymap.Edit, "edit the source")
	}
	// A controller is asked to refresh by a write.
	add(slices.ContainsFunc(finding.Offers, isRefresh) && (!describe.External(at.App) || flows.Writable(c, at) == ""), keymap.Refresh, "fetch again")
	// Without an object of the finding, the selection has only a default, which is not at fault.
	live := at.Object != nil && at.Object.UID != "" && at.Object == describe.Culprit(at.App, finding)
	if live && patchable[finding.Reason] {
		add(true, keymap.Patch, "patch the "+at.Object.ID.Kind)
	}
	return mends
}

func isRefresh(offer engine.Offer) bool {
	_, is := offer.Action.(engine.Refresh)
	return is
}
