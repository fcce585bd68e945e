package tui

import (
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

var momentRoles = map[string]themes.Role{
	"commit": themes.Special, "sync": themes.Info, "heal": themes.Good, "drift": themes.Warn, "pause": themes.Warn, "fight": themes.Bad, "failure": themes.Bad,
}

func (m *model) showTimeline(at selection) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Timeline of " + at.app.ID.Name, Empty: "Nothing has happened yet."}
	return monitor(m, viewer, func(ctx context.Context, b backend, see func(*engine.Timeline, error)) {
		b.WatchTimeline(ctx, at.app.ID, see)
	}, func(timeline *engine.Timeline) {
		var rows []dialog.Row
		for _, moment := range timeline.Moments {
			lead := m.clock(moment.Time).Join(ui.Text(momentRoles[string(moment.Kind)], string(moment.Kind)).Pad(8))
			rows = append(rows, m.entryRows(fmt.Sprint(moment), lead, momentLine(moment))...)
		}
		if viewer.Status = nil; timeline.Problem != nil {
			viewer.Status = ui.Text(themes.Warn, "Events cannot be read; entries may be absent")
		}
		viewer.Do = []dialog.Choice{{Action: keymap.Copy, Label: "copy as Markdown", Run: func() tea.Cmd { return m.copyText(timeline.Markdown()) }}}
		viewer.Copy = nil
		viewer.SetFollowing(rows)
	})
}

func momentLine(moment engine.Moment) (line ui.Line) {
	if moment.Object.Name != "" {
		line = describe.Object(moment.Object).Join(ui.Spaces(1))
	}
	if line = line.Add(themes.Text, moment.Text); moment.By != "" {
		line = line.Add(themes.Muted, "  by "+moment.By)
	}
	return line
}

// compareChoice offers the diff between one entry of the history and any other, the one before it first.
func (m *model) compareChoice(app engine.AppID, history []engine.HistoryEntry, chosen int) dialog.Choice {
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
				return m.showComparison(app, history[max(i, chosen)].Revision, history[min(i, chosen)].Revision)
			}})
		}
		if len(menu.Items) == 0 {
			return m.warn("The history has no other revision.")
		}
		return m.open(menu)
	}}
}

func (m *model) showComparison(app engine.AppID, from, to string) tea.Cmd {
	title := fmt.Sprintf("%s from %s to %s", app.Name, text.Revision(from), text.Revision(to))
	roles := map[byte]themes.Role{'+': themes.Added, '-': themes.Removed, '@': themes.Muted}
	return browse(m, &dialog.Viewer{Title: title, Empty: "Both render the same objects."},
		func(ctx context.Context, b backend) ([]engine.Difference, error) {
			return b.Compare(ctx, app, from, to)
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
