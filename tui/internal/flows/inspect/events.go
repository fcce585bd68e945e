package inspect

import (
	"context"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showEvents(c flows.Console, s subject) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Events of " + s.String(), Empty: "No Events. A cluster keeps them for about an hour."}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func([]engine.Event, error)) {
		e.WatchEvents(ctx, s.app, s.object, see)
	}, func(events []engine.Event) {
		state := c.State()
		var rows []dialog.Row
		for _, event := range events {
			entry := eventRows(event, state.Now, state.Width)
			entry[0].Subject = flows.About(c, flows.Ref{App: s.app, Object: event.Object})
			rows = append(rows, entry...)
		}
		viewer.SetFollowing(rows)
	})
}

func eventRows(event engine.Event, now time.Time, width int) []dialog.Row {
	reason := ui.Text(themes.Good, "  "+event.Reason)
	if event.Warning {
		reason = ui.Text(themes.Warn, themes.Warning+" "+event.Reason)
	}
	body := describe.Object(event.Object).Add(themes.Text, "  "+event.Message)
	if event.Count > 1 {
		body = body.Add(themes.Muted, fmt.Sprintf(" (%d times)", event.Count))
	}
	lead := clock(event.Time, now).Join(reason.Pad(22), ui.Spaces(1))
	if lead.Width() > width/3 { // a column of reasons would leave the message too little room
		lead, body = clock(event.Time, now).Join(reason.Cut(0, 2)), reason.Cut(2, reason.Width()).Join(ui.Spaces(2), body)
	}
	return entryRows(event.UID, lead, body, width)
}

// clock gives a local time, with its date unless that is today's.
func clock(at, now time.Time) ui.Line {
	layout := "Jan _2 15:04 "
	if at = at.Local(); at.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		layout = "    15:04:05 "
	}
	return ui.Text(themes.Muted, at.Format(layout))
}

// entryRows wraps one entry, to be selected as a whole.
func entryRows(id string, lead, body ui.Line, width int) (rows []dialog.Row) {
	for i, line := range ui.Hang(lead, body, width-4) {
		rows = append(rows, dialog.Row{ID: fmt.Sprint(id, " ", i), Line: line, Follows: i > 0})
	}
	return rows
}
