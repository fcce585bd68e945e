package tui

import (
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// explainUnmanaged gives the actions that mean nothing for the workloads of no app their reasons.
func explainUnmanaged(commands flows.Commands) {
	because := func(reason string, actions ...keymap.Action) {
		commands.Lacking(func(_ flows.Console, app *engine.App) string { return flows.Unless(app.Managed(), reason) }, actions...)
	}
	commands.Lacking(func(_ flows.Console, app *engine.App) string {
		return flows.Unless(!app.Inferred, "the app is known only from its objects' metadata; its warning in the Diff pane says where its controls are")
	}, keymap.Sync, keymap.SyncObject, keymap.Pause, keymap.SelfHeal, keymap.Keep, keymap.Ignore, keymap.Fix, keymap.History)
	because("these workloads belong to no app, so they have no source",
		keymap.Sync, keymap.SyncObject, keymap.Keep, keymap.Ignore, keymap.Fix, keymap.Rules, keymap.DesiredYAML, keymap.Edit, keymap.SideBySide)
	because("no loop applies these workloads, and a patch needs no pause", keymap.Pause, keymap.PauseObject, keymap.SelfHeal)
	because("these workloads belong to no app, so nothing syncs them", keymap.History)
	because("nothing is stored for these workloads, and the entry goes with the last of them", keymap.Remove)
}
