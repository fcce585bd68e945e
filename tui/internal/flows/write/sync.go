package write

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

func syncTargets(c flows.Console, at flows.Selection) tea.Cmd {
	return syncEach(c, flows.Targets(c, at))
}

func syncObject(c flows.Console, at flows.Selection) tea.Cmd {
	return syncEach(c, []flows.Target{at.ObjectTarget()})
}

// syncEach makes one sync for each app. It syncs the whole app if the app itself is a target, and
// else only the objects that are. Targets come grouped by app, with the app before its objects.
func syncEach(c flows.Console, targets []flows.Target) tea.Cmd {
	var actions []engine.Action
	for i, target := range targets {
		if i > 0 && targets[i-1].App.ID == target.App.ID {
			continue
		}
		sync := engine.Sync{App: target.App.ID}
		for _, other := range targets[i:] {
			if target.Object != nil && other.App.ID == target.App.ID {
				sync.Objects = append(sync.Objects, other.Object.ID)
			}
		}
		actions = append(actions, sync)
	}
	return proposeOn(c, targets, actions...)
}

func aRunningSync(_ flows.Console, at flows.Selection) string {
	return flows.Unless(describe.Syncing(at.App), "no sync of "+at.App.ID.Name+" is running")
}

func cancelSync(c flows.Console, at flows.Selection) tea.Cmd {
	return Propose(c, engine.Cancel{App: at.App.ID})
}

func refresh(c flows.Console, at flows.Selection) tea.Cmd {
	var ids []engine.AppID
	var requests []engine.Action
	for _, target := range flows.Targets(c, at) {
		if slices.Contains(ids, target.App.ID) {
			continue
		}
		ids = append(ids, target.App.ID)
		c.State().Session.Engine.Refresh(target.App.ID)
		if describe.External(target.App) {
			requests = append(requests, engine.Refresh{App: target.App.ID})
		}
	}
	// Argo CD and Flux are asked to refresh through a write to their resource, so that is previewed too.
	if len(requests) > 0 {
		return Propose(c, requests...)
	}
	if len(ids) == 1 {
		return c.Notices().Tell("Refreshing " + ids[0].Name + ".")
	}
	return c.Notices().Tell("Refreshing " + text.Count(len(ids), "app") + ".")
}
