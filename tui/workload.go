package tui

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// watcher is the part of the engine that feeds the live views.
type watcher interface {
	Tree(context.Context, engine.AppID, engine.ObjectID) (*engine.Node, error)
	WatchTree(context.Context, engine.AppID, engine.ObjectID, func(*engine.Node, error))
	WatchEvents(context.Context, engine.AppID, engine.ObjectID, func([]engine.Event, error))
	WatchTimeline(context.Context, engine.AppID, func(*engine.Timeline, error))
	Logs(context.Context, engine.AppID, engine.ObjectID, engine.LogOptions, func(engine.LogLine)) error
	Compare(ctx context.Context, app engine.AppID, from, to string) ([]engine.Difference, error)
	Login(kubeContext string) (*engine.Login, error)
}

// subject is an object to look at or, without one, a whole app.
type subject struct {
	app    engine.AppID
	object engine.ObjectID
}

func (s subject) String() string {
	if s.object.Name == "" {
		return s.app.Name
	}
	return s.object.Kind + "/" + s.object.Name
}

// onSubject looks at the whole app while the cursor is on its row, and else at the selected object.
func onSubject(show func(*model, subject) tea.Cmd) handler {
	return func(m *model, at selection) tea.Cmd {
		s := subject{app: at.app.ID}
		if at.object != nil && (m.focus != appsPane || m.apps.Selected().Resource != nil) {
			s.object = at.object.ID
		}
		return show(m, s)
	}
}

func (m *model) showTree(s subject) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Tree of " + s.String(), Empty: "It has no objects."}
	return monitor(m, viewer, func(ctx context.Context, b backend, see func(*engine.Node, error)) {
		b.WatchTree(ctx, s.app, s.object, see)
	}, func(root *engine.Node) { viewer.Set(m.treeRows(s.app, root), nil) })
}

func (m *model) treeRows(app engine.AppID, root *engine.Node) (rows []dialog.Row) {
	name := func(node *engine.Node, depth int) ui.Line {
		label := describe.Object(node.ID)
		if node.ID.Kind == "" {
			label = ui.Text(themes.Strong, node.ID.Name)
		}
		return ui.Spaces(2*depth).Join(describe.HealthGlyph(node.Health), ui.Spaces(1), label)
	}
	state := func(node *engine.Node) ui.Line {
		return ui.Spaces(2).Join(describe.Status(node.Health).Pad(12), describe.Node(node, m.host.now()))
	}
	names, states := 0, 0
	root.Walk(func(node *engine.Node, depth int) {
		names, states = max(names, name(node, depth).Width()), max(states, state(node).Width())
	})
	// Where not all fits, a long name pushes its own row aside, and leaves the others room for their reasons.
	column := min(names, max(m.width/3, m.width-4-states))
	var path []string
	root.Walk(func(node *engine.Node, depth int) {
		path = append(path[:depth], node.ID.String())
		line := name(node, depth).Pad(column).Join(state(node))
		rows = append(rows, dialog.Row{ID: strings.Join(path, " "), Line: line, Do: m.nodeChoices(app, node)})
		if node.Problem != nil {
			for _, line := range describe.Problem(node.Problem, m.width-8-2*depth) {
				rows = append(rows, dialog.Row{Line: ui.Spaces(2*depth + 2).Join(line), Follows: true})
			}
		}
	})
	return rows
}

func (m *model) nodeChoices(app engine.AppID, node *engine.Node) []dialog.Choice {
	s := subject{app: app}
	if node.ID.Kind != "" {
		s.object = node.ID
	}
	choices := []dialog.Choice{
		{Action: keymap.Logs, Label: "logs", Run: func() tea.Cmd { return m.showLogs(s) }},
		{Action: keymap.Events, Label: "events", Run: func() tea.Cmd { return m.showEvents(s) }},
	}
	if node.UID == "" {
		return choices
	}
	at := selection{app: &engine.App{ID: app}, object: &engine.Resource{ID: node.ID}}
	return append(choices, dialog.Choice{Action: keymap.LiveYAML, Label: "yaml", Run: func() tea.Cmd { return showYAML(true)(m, at) }})
}

func (m *model) showEvents(s subject) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Events of " + s.String(), Empty: "No Events. A cluster keeps them for about an hour."}
	return monitor(m, viewer, func(ctx context.Context, b backend, see func([]engine.Event, error)) {
		b.WatchEvents(ctx, s.app, s.object, see)
	}, func(events []engine.Event) {
		var rows []dialog.Row
		for _, event := range events {
			rows = append(rows, m.eventRows(event)...)
		}
		viewer.SetFollowing(rows)
	})
}

func (m *model) eventRows(event engine.Event) []dialog.Row {
	reason := ui.Text(themes.Good, "  "+event.Reason)
	if event.Warning {
		reason = ui.Text(themes.Warn, themes.Warning+" "+event.Reason)
	}
	body := describe.Object(event.Object).Add(themes.Text, "  "+event.Message)
	if event.Count > 1 {
		body = body.Add(themes.Muted, fmt.Sprintf(" (%d times)", event.Count))
	}
	lead := m.clock(event.Time).Join(reason.Pad(22), ui.Spaces(1))
	if lead.Width() > m.width/3 { // a column of reasons would leave the message too little room
		lead, body = m.clock(event.Time).Join(reason.Cut(0, 2)), reason.Cut(2, reason.Width()).Join(ui.Spaces(2), body)
	}
	return m.entryRows(event.UID, lead, body)
}

// clock gives a local time, with its date unless that is today's.
func (m *model) clock(at time.Time) ui.Line {
	layout := "Jan _2 15:04 "
	if at = at.Local(); at.Format(time.DateOnly) == m.host.now().Local().Format(time.DateOnly) {
		layout = "    15:04:05 "
	}
	return ui.Text(themes.Muted, at.Format(layout))
}

// entryRows wraps one entry, to be selected as a whole.
func (m *model) entryRows(id string, lead, body ui.Line) (rows []dialog.Row) {
	for i, line := range ui.Hang(lead, body, m.width-4) {
		rows = append(rows, dialog.Row{ID: fmt.Sprint(id, " ", i), Line: line, Follows: i > 0})
	}
	return rows
}
