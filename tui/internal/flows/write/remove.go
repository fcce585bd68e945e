package write

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

func remove(c flows.Console, at flows.Selection) tea.Cmd {
	way := func(label, detail string, cascade bool) dialog.Item {
		return dialog.Item{Label: label, Detail: detail, Run: func() tea.Cmd {
			return Propose(c, engine.Remove{App: at.App.ID, Cascade: cascade})
		}}
	}
	return c.Dialogs().Open(&dialog.Menu{Title: "Remove " + at.App.ID.Name, Items: []dialog.Item{
		way("Keep its objects", "only the app's record is deleted", false),
		way("Delete its objects too", text.Count(len(at.App.Resources), "object"), true),
	}})
}
