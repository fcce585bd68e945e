package flows

import (
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
)

// onMarked are the actions that act on the marked rows, if there are any. The engine then answers for each app.
var onMarked = []keymap.Action{keymap.Sync, keymap.Pause, keymap.SelfHeal}

// ExplainingLacks gives the actions that mean nothing for a plain Helm release, or for the workloads of no app, their reasons.
func (all Commands) ExplainingLacks() Commands {
	all.lacking(func(c Console, app *engine.App) string {
		return Unless(app.Driver != engine.DriverHelm,
			fmt.Sprintf("only Helm applies a release; %s rolls it back, and %s moves it to reconsole", c.State().Key(keymap.History), c.State().Key(keymap.Adopt)))
	}, keymap.Sync, keymap.Pause, keymap.SelfHeal, keymap.SyncObject, keymap.PauseObject, keymap.Ignore, keymap.Fix, keymap.Keep, keymap.Remove)

	unmanaged := func(reason string, actions ...keymap.Action) {
		all.lacking(func(_ Console, app *engine.App) string { return Unless(app.Managed(), reason) }, actions...)
	}
	unmanaged("these workloads belong to no app, so they have no source",
		keymap.Sync, keymap.SyncObject, keymap.Keep, keymap.Ignore, keymap.Fix, keymap.Rules, keymap.DesiredYAML, keymap.Edit, keymap.SideBySide)
	unmanaged("no loop applies these workloads, and a patch needs no pause", keymap.Pause, keymap.PauseObject, keymap.SelfHeal)
	unmanaged("these workloads belong to no app, so nothing syncs them", keymap.History)
	unmanaged("nothing is stored for these workloads, and the entry goes with the last of them", keymap.Remove)
	return all
}

// lacking has actions say, before they ask anything, why the selected app lacks them. That also keeps them out of the
// footer. why gives "" for an app that has them. An action without a command is left alone.
func (all Commands) lacking(why func(Console, *engine.App) string, actions ...keymap.Action) {
	for _, action := range actions {
		command, known := all[action]
		if !known {
			continue
		}
		command.Needs = slices.Insert(slices.Clone(command.Needs), 0, func(c Console, at Selection) string {
			// A finding's mend needs no source: it is the engine's own offer.
			if at.App == nil || action == keymap.Fix && at.Finding != nil || slices.Contains(onMarked, action) && len(markedAt(c, at)) > 0 {
				return ""
			}
			return why(c, at.App)
		})
		all[action] = command
	}
}
