package inspect

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showTree(c flows.Console, s subject) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Tree of " + s.String(), Empty: "It has no objects."}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(*engine.Node, error)) {
		e.WatchTree(ctx, s.app, s.object, see)
	}, func(root *engine.Node) { viewer.Set(treeRows(c, s.app, root), nil) })
}

func treeRows(c flows.Console, app engine.AppID, root *engine.Node) (rows []dialog.Row) {
	now, width := c.State().Now, c.State().Width
	name := func(node *engine.Node, depth int) ui.Line {
		label := describe.Object(node.ID)
		if node.ID.Kind == "" {
			label = ui.Text(themes.Strong, node.ID.Name)
		}
		return ui.Spaces(2*depth).Join(describe.HealthGlyph(node.Health), ui.Spaces(1), label)
	}
	state := func(node *engine.Node) ui.Line {
		return ui.Spaces(2).Join(describe.Status(node.Health).Pad(12), describe.Node(node, now))
	}
	// What the app hangs on comes first. It is short, and the app's objects may fill many screens.
	walk := func(visit func(*engine.Node, int)) {
		if root.Upstream != nil {
			root.Upstream.Walk(visit)
		}
		root.Walk(visit)
	}
	names, states := 0, 0
	walk(func(node *engine.Node, depth int) {
		names, states = max(names, name(node, depth).Width()), max(states, state(node).Width())
	})
	// The states line up in one column. On a narrow terminal the column moves left, so that the
	// reasons stay visible. A name that is longer than the column then shifts only its own row.
	column := min(names, max(width/3, width-4-states))
	var path []string
	walk(func(node *engine.Node, depth int) {
		path = append(path[:depth], node.ID.String())
		line := name(node, depth).Pad(column).Join(state(node))
		rows = append(rows, dialog.Row{ID: strings.Join(path, " "), Line: line, Subject: flows.About(c, flows.Ref{App: app, Object: node.ID, UID: node.UID})})
		if node.Problem != nil {
			for _, line := range describe.Problem(node.Problem, width-8-2*depth) {
				rows = append(rows, dialog.Row{Line: ui.Spaces(2*depth + 2).Join(line), Follows: true})
			}
		}
	})
	return rows
}
