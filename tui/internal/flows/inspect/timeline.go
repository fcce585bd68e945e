package inspect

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
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

var entryRoles = map[string]themes.Role{
	"commit": themes.Special, "sync": themes.Info, "heal": themes.Good, "drift": themes.Warn, "pause": themes.Warn, "fight": themes.Bad, "failure": themes.Bad,
}

func showTimeline(c flows.Console, at flows.Selection) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Timeline of " + at.App.ID.Name, Empty: "Nothing is on record."}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(*engine.Timeline, error)) {
		e.WatchTimeline(ctx, at.App.ID, see)
	}, func(timeline *engine.Timeline) {
		state := c.State()
		var rows []dialog.Row
		for _, entry := range timeline.Moments {
			lead := clock(entry.Time, state.Now).Join(ui.Text(entryRoles[string(entry.Kind)], string(entry.Kind)).Pad(8))
			rows = append(rows, entryRows(fmt.Sprint(entry), lead, timelineLine(entry), state.Width)...)
		}
		if viewer.Status = nil; timeline.Problem != nil {
			viewer.Status = ui.Text(themes.Warn, "Events cannot be read; entries may be absent")
		}
		viewer.Do = []dialog.Choice{{Action: keymap.Copy, Label: "copy as Markdown", Run: func() tea.Cmd { return flows.Copy(c, timeline.Markdown()) }}}
		viewer.Copy = nil
		viewer.SetFollowing(rows)
	})
}

func timelineLine(entry engine.Moment) (line ui.Line) {
	if entry.Object.Name != "" {
		line = describe.Object(entry.Object).Join(ui.Spaces(1))
	}
	if line = line.Add(themes.Text, text.Unwrap(text.Abridge(entry.Text))); entry.By != "" {
		line = line.Add(themes.Muted, "  by "+entry.By)
	}
	return line
}
