package tui

import (
	"slices"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

const (
	noSource = "these workloads belong to no app, so they have no source"
	noLoop   = "no loop applies these workloads, and a patch needs no pause"
)

// needsAnApp has the actions that mean nothing for the workloads of no app, with the reason.
var needsAnApp = map[keymap.Action]string{
	keymap.Sync: noSource, keymap.SyncObject: noSource, keymap.Keep: noSource, keymap.Ignore: noSource, keymap.Fix: noSource,
	keymap.Rules: noSource, keymap.DesiredYAML: noSource, keymap.Edit: noSource, keymap.SideBySide: noSource,
	keymap.Pause: noLoop, keymap.PauseObject: noLoop, keymap.SelfHeal: noLoop,
	keymap.History: "these workloads belong to no app, so nothing syncs them",
	keymap.Remove:  "nothing is stored for these workloads, and the entry goes with the last of them",
}

// onMarked are those of them that act on the marked rows, if there are any. The engine then answers for each app.
var onMarked = []keymap.Action{keymap.Sync, keymap.Pause, keymap.SelfHeal}

// explainUnmanaged has those actions say why before they ask anything. That also keeps them out of the footer.
func explainUnmanaged(commands flows.Commands) {
	for action, reason := range needsAnApp {
		command, known := commands[action]
		if !known {
			continue
		}
		command.Needs = slices.Insert(slices.Clone(command.Needs), 0, func(c flows.Console, at flows.Selection) string {
			targets := []flows.Target{{App: at.App}}
			if slices.Contains(onMarked, action) {
				targets = flows.Targets(c, at)
			}
			return flows.Unless(len(targets) == 0 || slices.ContainsFunc(targets, func(t flows.Target) bool { return t.App == nil || t.App.Managed() }), reason)
		})
		commands[action] = command
	}
}
