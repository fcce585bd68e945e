// Package changes holds the flows that show what has changed: the live list for all open clusters, and one change with its fields.
// They only read. An undo is handed to package write.
package changes

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Commands gives the commands of this package.
func Commands() flows.Commands {
	return flows.Commands{
		keymap.Changes: flows.When(func(c flows.Console, _ flows.Selection) tea.Cmd { return showList(c, filter{window: "30m"}) }, flows.Connected),
	}
}

// filter is as the user has typed it. app and person are parts of a name.
type filter struct{ window, app, person string }

func (f filter) String() string {
	words := "in the last " + f.window
	if f.app != "" {
		words = "of " + f.app + " " + words
	}
	if f.person != "" {
		words = "by " + f.person + " " + words
	}
	return words
}

func showList(c flows.Console, f filter) tea.Cmd {
	// The form has checked it.
	window, _ := text.ParseDuration(f.window)
	query := engine.ChangeQuery{Since: c.State().Now.Add(-window), By: f.person}
	viewer := &dialog.Viewer{Title: "Changes " + f.String()}
	viewer.Do = []dialog.Choice{{Action: keymap.Manager, Label: "time, app, person", Run: func() tea.Cmd { return askFilter(c, viewer, f) }}}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(*engine.Changes, error)) {
		e.WatchChanges(ctx, query, see)
	}, func(found *engine.Changes) {
		entries := slices.DeleteFunc(slices.Clone(found.Entries), func(entry engine.ChangeEntry) bool { return !ui.Contains(entry.App.Name, f.app) })
		viewer.Status = ui.Text(themes.Muted, text.Count(len(entries), "change")+" since "+clock(query.Since, c.State().Now))
		viewer.Set(append(entryRows(c, entries), gapRows(found.Gaps, c.State().Width-4)...), nil)
	})
}

// askFilter replaces a list with one that has another filter.
func askFilter(c flows.Console, list *dialog.Viewer, f filter) tea.Cmd {
	return c.Dialogs().Open(&dialog.Form{
		Title: "Filter the changes",
		Fields: []dialog.Field{
			{Label: "In the last", Default: f.window, Help: "Such as 10m, 2h or 7d."},
			{Label: "App", Value: f.app, Help: "A part of its name. Empty also shows the objects of no app."},
			{Label: "Person", Value: f.person, Help: "A part of an author's or a field manager's name, such as ada or kubectl."},
		},
		Submit: func(values []string) (tea.Cmd, error) {
			if window, err := text.ParseDuration(values[0]); err != nil || window <= 0 {
				return nil, fmt.Errorf("%q is no length of time; write it as in 10m, 2h or 7d", values[0])
			}
			list.OnClose()
			c.Dialogs().Close(list)
			return showList(c, filter{values[0], values[1], values[2]}), nil
		},
	})
}

// clock gives a local time, with its date unless that is today's.
func clock(at, now time.Time) string {
	if at = at.Local(); at.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format("Jan 2 15:04")
}

func entryRows(c flows.Console, entries []engine.ChangeEntry) (rows []dialog.Row) {
	state := c.State()
	if len(entries) == 0 {
		return []dialog.Row{{Line: ui.Text(themes.Text, "No change is known.")}}
	}
	columns := make([][3]ui.Line, len(entries))
	var widths [3]int
	for i, entry := range entries {
		place := entry.App.Name
		if place == "" && len(entry.Objects) > 0 && entry.Objects[0].ID.Namespace != "" {
			place = "ns:" + entry.Objects[0].ID.Namespace
		}
		if len(state.Snapshot.Clusters) > 1 {
			place += " @" + entry.Context
		}
		columns[i] = [3]ui.Line{ui.Text(themes.Muted, clock(entry.Time, state.Now)), ui.Text(themes.Accent, place), describe.ChangeAuthor(entry)}
		for j, cell := range columns[i] {
			widths[j] = min(max(widths[j], cell.Width()), max(12, state.Width/6))
		}
	}
	for i, entry := range entries {
		var lead ui.Line
		for j, cell := range columns[i] {
			lead = lead.Join(cell.Fit(widths[j]), ui.Spaces(1))
		}
		id := fmt.Sprint(entry.Time.Unix(), entry.App, entry.Object, entry.Commit, entry.Summary)
		open := dialog.Choice{Action: keymap.Open, Label: "show", Run: func() tea.Cmd { return Show(c, entry) }}
		deed := describe.ChangeDeed(entry)
		if entry.Standing != "" {
			deed = ui.Text(themes.Warn, "("+string(entry.Standing)+") ").Join(deed)
		}
		for line, drawn := range ui.Hang(lead, deed, state.Width-4) {
			rows = append(rows, dialog.Row{ID: fmt.Sprint(id, line), Line: drawn, Follows: line > 0, Do: []dialog.Choice{open}, Subject: about(c, entry, entry.Object)})
		}
	}
	return rows
}

func about(c flows.Console, entry engine.ChangeEntry, object engine.ObjectID) dialog.Subject {
	return flows.About(c, flows.Ref{App: entry.App, Context: entry.Context, Object: object})
}

func gapRows(gaps []string, width int) (rows []dialog.Row) {
	for i, gap := range gaps {
		if i == 0 {
			rows = append(rows, dialog.Row{Line: ui.Spaces(1)}, dialog.Row{Line: ui.Text(themes.Muted, "What cannot be known"), Follows: true})
		}
		rows = append(rows, paragraph(ui.Paragraph(ui.Text(themes.Muted, themes.Dot+" "), themes.Muted, gap, width))...)
	}
	return rows
}

// paragraph gives rows that are selected together.
func paragraph(lines []ui.Line) (rows []dialog.Row) {
	for i, line := range lines {
		rows = append(rows, dialog.Row{Line: line, Follows: i > 0})
	}
	return rows
}
