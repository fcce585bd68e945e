package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

const (
	earlierLogLines = 500
	keptLogLines    = 10000
)

func (m *model) showLogs(s subject) tea.Cmd {
	// It is the controller that has failed an app which is stuck.
	app := m.snapshot.App(s.app)
	stuck := hasController(app) && app.Loop == engine.Stuck && s.object == (engine.ObjectID{})
	return m.showLogsWith(s, engine.LogOptions{Follow: true, Tail: earlierLogLines, Controller: stuck})
}

func hasController(app *engine.App) bool {
	return app != nil && (app.Driver == engine.DriverArgoCD || app.Driver == engine.DriverFlux)
}

func (m *model) showLogsWith(s subject, options engine.LogOptions) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Logs of " + s.String(), Status: ui.Text(themes.Good, "following"), Empty: "No lines yet."}
	other, otherLabel := options, "previous run"
	if other.Previous = !options.Previous; options.Previous {
		viewer.Status, otherLabel = ui.Text(themes.Warn, "previous run"), "this run"
	}
	if options.Container != "" {
		viewer.Title += ", container " + options.Container
	}
	viewer.Do = []dialog.Choice{
		{Action: keymap.Pause, Label: otherLabel, Closes: true, Run: func() tea.Cmd { return m.showLogsWith(s, other) }},
		{Action: keymap.Open, Label: "container", Run: func() tea.Cmd { return m.chooseContainer(viewer, s, options) }},
	}
	if hasController(m.snapshot.App(s.app)) {
		switched, label := engine.LogOptions{Follow: true, Tail: earlierLogLines, Controller: !options.Controller}, "controller's log"
		if options.Controller {
			viewer.Title, viewer.Do, label = "Logs of the controller of "+s.app.Name, viewer.Do[:1], "logs of "+s.String()
		}
		viewer.Do = append(viewer.Do, dialog.Choice{Action: keymap.Logs, Label: label, Closes: true, Run: func() tea.Cmd { return m.showLogsWith(s, switched) }})
	}
	viewer.Set(nil, nil)
	return feed(m, viewer, keptLogLines, func(ctx context.Context, b backend, put func(engine.LogLine)) error {
		return b.Logs(ctx, s.app, s.object, options, put)
	}, func(lines []engine.LogLine) {
		rows := make([]dialog.Row, len(lines))
		for i, line := range lines {
			rows[i].Line = logLine(line, !s.object.Is("", "Pod"))
		}
		viewer.Append(keptLogLines, rows...)
	}, func(err error) {
		if err != nil {
			viewer.Status = nil
			viewer.Set(nil, err)
		}
	})
}

func logLine(line engine.LogLine, withPod bool) (drawn ui.Line) {
	if withPod {
		drawn = ui.Text(themes.Special, line.Pod+" ")
	}
	if line.Notice {
		return drawn.Add(themes.Warn, themes.Warning+" "+line.Text)
	}
	return drawn.Add(themes.Muted, line.Time.Local().Format("15:04:05 ")).Add(themes.Text, line.Text)
}

func (m *model) chooseContainer(logs *dialog.Viewer, s subject, options engine.LogOptions) tea.Cmd {
	return load(m, func(ctx context.Context, b backend) (*engine.Node, error) { return b.Tree(ctx, s.app, s.object) },
		func(root *engine.Node, err error) tea.Cmd {
			if err != nil {
				return m.fail(err)
			}
			menu := &dialog.Menu{Title: "Show the log of"}
			for _, name := range root.ContainerNames() {
				menu.Items = append(menu.Items, dialog.Item{Label: name, Run: func() tea.Cmd {
					logs.OnClose()
					m.close(logs)
					options.Container = name
					return m.showLogsWith(s, options)
				}})
			}
			if len(menu.Items) == 0 || m.topDialog() != dialog.Dialog(logs) {
				return nil
			}
			return m.open(menu)
		})
}
