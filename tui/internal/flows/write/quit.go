package write

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Quit ends the console. While a write is under way it asks first, since quitting stops the write half done.
func Quit(c flows.Console, _ flows.Selection) tea.Cmd {
	if s := c.State().Session; s == nil || s.Commits == 0 {
		return tea.Quit
	}
	return c.Dialogs().Open(&dialog.Menu{Title: "A write is under way", Items: []dialog.Item{
		{Label: "Stay until it is done", Run: func() tea.Cmd { return nil }},
		{Label: "Stop it and quit", Detail: "what has been written stays", Run: func() tea.Cmd { return tea.Quit }},
	}})
}
