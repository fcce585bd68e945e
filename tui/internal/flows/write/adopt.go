package write

import (
	"errors"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// aRelease only spares the user the form. The engine would refuse any other app too.
func aRelease(_ flows.Console, at flows.Selection) string {
	return flows.Unless(at.App.Driver == engine.DriverHelm, at.App.ID.Name+" is no plain Helm release")
}

func adopt(c flows.Console, at flows.Selection) tea.Cmd {
	form := &dialog.Form{
		Title: "Adopt " + at.App.ID.Name,
		Fields: []dialog.Field{
			{Label: "Target", Help: "What reconsole is to apply from now on: a chart, a folder, a URL, or a file with one Application."},
			{Label: "Read values from", Help: "A file that exists, with your own values for the chart, as --values takes it. Optional."},
			{Label: "Save values to", Help: "A new file for the release's values, as --save-values writes it. The chart is rendered with it. Optional."},
		},
	}
	form.Submit = func(answers []string) (tea.Cmd, error) {
		action := engine.Adopt{App: at.App.ID, Target: answers[0], SaveValues: answers[2]}
		if action.Target == "" {
			return nil, errors.New("name a target, such as ./charts/web")
		}
		if answers[1] != "" {
			action.Bare.Values = []string{answers[1]}
		}
		return (&proposal{console: c, form: form}).start(action), nil
	}
	return c.Dialogs().Open(form)
}
