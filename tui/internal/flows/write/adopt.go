package write

import (
	"errors"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// explainReleases gives the actions that a plain Helm release lacks their reason.
func explainReleases(commands flows.Commands) flows.Commands {
	commands.Lacking(func(c flows.Console, app *engine.App) string {
		return flows.Unless(app.Driver != engine.DriverHelm,
			fmt.Sprintf("only Helm applies a release; %s rolls it back, and %s moves it to reconsole", c.State().Key(keymap.History), c.State().Key(keymap.Adopt)))
	}, keymap.Sync, keymap.Pause, keymap.SelfHeal, keymap.SyncObject, keymap.PauseObject, keymap.Ignore, keymap.Fix, keymap.Keep, keymap.Remove)
	return commands
}

// aRelease only spares the user the form. The engine would refuse any other app too.
func aRelease(_ flows.Console, at flows.Selection) string {
	return flows.Unless(at.App.Driver == engine.DriverHelm, at.App.ID.Name+" is no plain Helm release")
}

func adopt(c flows.Console, at flows.Selection) tea.Cmd {
	return c.Dialogs().Open(&dialog.Form{
		Title: "Adopt " + at.App.ID.Name,
		Fields: []dialog.Field{
			{Label: "Target", Help: "What reconsole is to apply from now on: a chart, a folder, a URL, or a file with one Application."},
			{Label: "Values file", Help: "Your own values for the chart. Without one, the preview offers to save the release's."},
		},
		Submit: func(answers []string) (tea.Cmd, error) {
			action := engine.Adopt{App: at.App.ID, Target: answers[0]}
			if action.Target == "" {
				return nil, errors.New("name a target, such as ./charts/web")
			}
			if answers[1] != "" {
				action.Bare.Values = answers[1:]
			}
			return Propose(c, action), nil
		},
	})
}
