package inspect

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showHistory(c flows.Console, at flows.Selection) tea.Cmd {
	return flows.Browse(c, &dialog.Viewer{Title: "History of " + at.App.ID.Name, Empty: "No sync is on record."},
		func(ctx context.Context, e session.Engine) ([]engine.HistoryEntry, error) {
			return e.History(ctx, at.App.ID)
		},
		func(entries []engine.HistoryEntry, reload func() tea.Cmd) (rows []dialog.Row) {
			for i, entry := range entries {
				rollBack := dialog.Choice{Action: keymap.Open, Label: "roll back to this", Run: func() tea.Cmd {
					return write.ProposeThen(c, engine.Rollback{App: at.App.ID, Revision: entry.Revision}, reload)
				}}
				rows = append(rows, dialog.Row{Line: historyLine(entry, c.State().Now, c.State().Width-4), Do: []dialog.Choice{rollBack, compareChoice(c, at.App.ID, entries, i)}})
				for _, line := range ui.Paragraph(ui.Spaces(2), themes.Muted, entry.Detail, c.State().Width-4) {
					rows = append(rows, dialog.Row{Line: line, Follows: true})
				}
			}
			return rows
		})
}

func historyLine(entry engine.HistoryEntry, now time.Time, width int) ui.Line {
	severity, known := map[string]describe.Severity{"Succeeded": describe.Fine, "Failed": describe.Failing}[entry.Result]
	if !known {
		severity = describe.Paused
	}
	subject, _, _ := strings.Cut(entry.Message, "\n")
	left := severity.Glyph().Add(themes.Special, " "+text.Revision(entry.Revision)).Pad(11).
		Add(themes.Text, entry.Result).Pad(22).Add(themes.Muted, text.Ago(entry.Time, now)).Pad(31).
		Join(ui.Separated(ui.Text(themes.Text, subject), ui.Text(themes.Muted, entry.Author)))
	return ui.Spread(left, ui.Text(themes.Muted, "by "+entry.By).Truncate(width/4), width)
}

// compareChoice offers to compare one revision of the history with any other. The next older one comes first.
func compareChoice(c flows.Console, app engine.AppID, history []engine.HistoryEntry, chosen int) dialog.Choice {
	return dialog.Choice{Action: keymap.SideBySide, Label: "compare", Run: func() tea.Cmd {
		revision := history[chosen].Revision
		menu, listed := &dialog.Menu{Title: "Compare " + text.Revision(revision) + " with"}, map[string]bool{revision: true}
		for step := range history {
			i := (chosen + step) % len(history)
			other := history[i]
			if listed[other.Revision] {
				continue
			}
			listed[other.Revision] = true
			menu.Items = append(menu.Items, dialog.Item{Label: text.Revision(other.Revision), Detail: other.Message, Run: func() tea.Cmd {
				return showComparison(c, app, history[max(i, chosen)].Revision, history[min(i, chosen)].Revision)
			}})
		}
		if len(menu.Items) == 0 {
			return c.Notices().Warn("The history has no other revision.")
		}
		return c.Dialogs().Open(menu)
	}}
}

func showComparison(c flows.Console, app engine.AppID, from, to string) tea.Cmd {
	title := fmt.Sprintf("%s from %s to %s", app.Name, text.Revision(from), text.Revision(to))
	roles := map[byte]themes.Role{'+': themes.Added, '-': themes.Removed, '@': themes.Muted}
	return flows.Browse(c, &dialog.Viewer{Title: title, Empty: "Both render the same objects."},
		func(ctx context.Context, e session.Engine) ([]engine.Difference, error) {
			return e.Compare(ctx, app, from, to)
		},
		func(differences []engine.Difference, _ func() tea.Cmd) (rows []dialog.Row) {
			for _, difference := range differences {
				rows = append(rows, dialog.Row{Line: ui.Text(themes.Strong, difference.Object.String()).Add(themes.Info, "  "+string(difference.Action))})
				for _, line := range difference.Lines {
					rows = append(rows, dialog.Row{Line: ui.Text(roles[line[0]], line)})
				}
			}
			return rows
		})
}
