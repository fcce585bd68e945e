package flows

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
)

// onMarked are the actions that act on the marked rows, if there are any. The engine then answers for each app.
var onMarked = []keymap.Action{keymap.Sync, keymap.Pause, keymap.SelfHeal}

// Lacking has actions say, before they ask anything, why the selected app lacks them. That also keeps them out of the
// footer. why gives "" for an app that has them. An action without a command is left alone.
func (all Commands) Lacking(why func(Console, *engine.App) string, actions ...keymap.Action) {
	for _, action := range actions {
		command, known := all[action]
		if !known {
			continue
		}
		command.Needs = slices.Insert(slices.Clone(command.Needs), 0, func(c Console, at Selection) string {
			if at.App == nil || slices.Contains(onMarked, action) && len(c.Marked()) > 0 {
				return ""
			}
			return why(c, at.App)
		})
		all[action] = command
	}
}
