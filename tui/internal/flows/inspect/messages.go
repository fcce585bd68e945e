package inspect

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// showMessages lists the notices, newest first, each with the next steps that it offers.
func showMessages(c flows.Console, _ flows.Selection) tea.Cmd {
	var rows []dialog.Row
	for _, n := range slices.Backward(c.Notices().All()) {
		lead := ui.Text(themes.Muted, n.At.Format(time.TimeOnly)).Add(n.Role, " "+n.Glyph+" ")
		for _, line := range ui.Paragraph(lead, themes.Text, n.Text, c.State().Width-4) {
			rows = append(rows, dialog.Row{Line: line})
		}
		for _, offer := range n.Next {
			rows = append(rows, dialog.Row{
				Line: ui.Spaces(lead.Width()).Add(themes.Accent, themes.Arrow+" "+offer.Label),
				Do:   []dialog.Choice{{Action: keymap.Open, Label: "preview", Run: func() tea.Cmd { return write.Propose(c, offer.Action) }}},
			})
		}
	}
	viewer := &dialog.Viewer{Title: "Messages", Empty: "No messages yet."}
	viewer.Set(rows, nil)
	return flows.OpenViewer(c, viewer)
}
