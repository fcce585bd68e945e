package bars

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// paneActions are each pane's keys, the most useful first.
var paneActions = [layout.PaneCount][]keymap.Action{
	layout.Apps: {
		keymap.Login, keymap.CancelSync, keymap.Adopt, keymap.Sync, keymap.Pause, keymap.SelfHeal, keymap.Ignore, keymap.Keep, keymap.Filter, keymap.Refresh, keymap.Fix,
		keymap.Logs, keymap.LiveYAML, keymap.History, keymap.Timeline, keymap.NextProblem, keymap.Why, keymap.Changes, keymap.Handover, keymap.Mark, keymap.Sort, keymap.Zoom, keymap.Contexts,
	},
	layout.Diff: {
		keymap.NextMatch, keymap.Fix, keymap.Ignore, keymap.Keep, keymap.Sync, keymap.Pause, keymap.Edit, keymap.Copy, keymap.SideBySide,
		keymap.Filter, keymap.Zoom, keymap.LiveYAML, keymap.DesiredYAML, keymap.Rules, keymap.FoldAll,
	},
	layout.Owners: {keymap.Manager, keymap.Fix, keymap.Ignore, keymap.Filter, keymap.Copy, keymap.FoldAll, keymap.Zoom, keymap.LiveYAML},
	layout.Phases: {keymap.CancelSync, keymap.Refresh, keymap.Sync, keymap.History, keymap.Pause, keymap.Copy, keymap.Zoom},
}

// FooterActions lists the actions that the footer may show, the most useful first. The caller leaves out those that cannot act now.
func FooterActions(focus layout.Pane, snapshot *engine.Snapshot, at flows.Selection) []keymap.Action {
	var actions []keymap.Action
	if focus == layout.Apps && at.App != nil {
		actions = remedies(snapshot, at)
	}
	if at.App != nil && at.Object != nil && at.App.Resource(at.Object.ID) == nil { // a Pod's row in Diff
		actions = []keymap.Action{keymap.Logs, keymap.Describe, keymap.Events, keymap.Shell, keymap.Patch}
	}
	if at.Finding != nil && describe.ExpiredLogin(snapshot) == nil {
		actions = slices.Insert(actions, 0, keymap.Why)
	}
	for _, action := range paneActions[focus] {
		if !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions
}

// remedies are the actions for what is wrong with the selected app. They come first, so that a narrow footer keeps them.
func remedies(snapshot *engine.Snapshot, at flows.Selection) []keymap.Action {
	if spoke := at.App.Unfollowed; spoke != nil && spoke.Context != "" {
		return []keymap.Action{keymap.OpenCluster}
	}
	if _, failing := describe.Failure(at.App); failing && describe.ExpiredLogin(snapshot) == nil {
		actions := []keymap.Action{keymap.CancelSync, keymap.Edit, keymap.History, keymap.Refresh}
		if set := at.Object; set != nil && set.ID.Is("apps", "StatefulSet") && set.Problem != nil && set.Problem.Cause == fault.Immutable {
			actions = slices.Insert(actions, 1, keymap.Playbook)
		}
		return actions
	}
	if at.Field != nil && at.Field.Fate == engine.FateConflict {
		return []keymap.Action{keymap.Fix, keymap.Ignore}
	}
	if describe.Unhealthy(at.Object) && at.Field == nil {
		return []keymap.Action{keymap.CancelSync, keymap.Logs, keymap.Tree, keymap.Playbook, keymap.Patch}
	}
	return nil
}

// Footer shows as many of hints as fit on the left, and always those of fixed on the right.
func Footer(width int, hints []ui.Line, fixed ...ui.Line) ui.Line {
	right := ui.Hints(width-2, fixed...).Join(ui.Spaces(1))
	return ui.Spread(ui.Spaces(1).Join(ui.Hints(width-right.Width()-3, hints...)), right, width)
}
