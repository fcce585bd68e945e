package inspect

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

const (
	// earlierLogLines is how far back the log of each Pod is read.
	earlierLogLines = 500
	// keptLogLines is how many lines the viewer holds.
	keptLogLines = 10000
)

func showLogs(c flows.Console, s subject) tea.Cmd {
	// When an app of Argo CD or Flux is stuck, the reason is in the controller's log and not in the app's own.
	app := c.State().Snapshot.App(s.app)
	stuck := describe.External(app) && app.Loop == engine.Stuck && s.object == (engine.ObjectID{})
	// A failed hook's last lines would be buried under those of the Pods that go on running.
	if app != nil && s.object == (engine.ObjectID{}) && app.Delivery.FailedHook() != nil {
		s.object, stuck = app.Delivery.FailedHook().Object, false
	}
	return showLogsWith(c, s, engine.LogOptions{Follow: true, Tail: earlierLogLines, Controller: stuck})
}

func showLogsWith(c flows.Console, s subject, options engine.LogOptions) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Logs of " + s.String(), Status: ui.Text(themes.Good, "following"), Empty: "No lines yet."}
	if !options.Controller {
		viewer.Subject = flows.About(c, flows.Ref{App: s.app, Object: s.object})
	}
	other, otherLabel := options, "previous run"
	if other.Previous = !options.Previous; options.Previous {
		viewer.Status, otherLabel = ui.Text(themes.Warn, "previous run"), "this run"
	}
	if options.Container != "" {
		viewer.Title += ", container " + options.Container
	}
	viewer.Do = []dialog.Choice{
		{Action: keymap.Pause, Label: otherLabel, Closes: true, Run: func() tea.Cmd { return showLogsWith(c, s, other) }},
		{Action: keymap.Open, Label: "container", Run: func() tea.Cmd { return chooseContainer(c, viewer, s, options) }},
	}
	if describe.External(c.State().Snapshot.App(s.app)) {
		switched, label := engine.LogOptions{Follow: true, Tail: earlierLogLines, Controller: !options.Controller}, "controller's log"
		if options.Controller {
			viewer.Title, viewer.Do, label = "Logs of the controller of "+s.app.Name, viewer.Do[:1], "logs of "+s.String()
		}
		viewer.Do = append(viewer.Do, dialog.Choice{Action: keymap.Logs, Label: label, Closes: true, Run: func() tea.Cmd { return showLogsWith(c, s, switched) }})
	}
	viewer.Set(nil, nil)
	shown := false
	return flows.Follow(c, viewer, keptLogLines, func(ctx context.Context, e session.Engine, put func(engine.LogLine)) error {
		return e.Logs(ctx, s.app, s.object, options, put)
	}, func(lines []engine.LogLine) {
		rows := make([]dialog.Row, len(lines))
		for i, line := range lines {
			rows[i].Line = logLine(line, !s.object.Is("", "Pod"))
		}
		shown = true
		viewer.Append(keptLogLines, rows...)
	}, func(err error) {
		switch {
		case err == nil:
		case shown:
			// The last lines may be all that is left of a Pod.
			viewer.Status = ui.Text(themes.Bad, "stopped")
			viewer.Append(keptLogLines, dialog.Row{Line: ui.Text(themes.Bad, themes.Failed+" "+describe.Error(err))})
		default:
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

func chooseContainer(c flows.Console, logs *dialog.Viewer, s subject, options engine.LogOptions) tea.Cmd {
	return flows.Load(c, func(ctx context.Context, e session.Engine) (*engine.Node, error) { return e.Tree(ctx, s.app, s.object) },
		func(root *engine.Node, err error) tea.Cmd {
			if err != nil {
				return c.Notices().Fail(err)
			}
			menu := &dialog.Menu{Title: "Show the log of"}
			for _, name := range root.ContainerNames() {
				menu.Items = append(menu.Items, dialog.Item{Label: name, Run: func() tea.Cmd {
					logs.OnClose()
					c.Dialogs().Close(logs)
					options.Container = name
					return showLogsWith(c, s, options)
				}})
			}
			if len(menu.Items) == 0 || c.Dialogs().Top() != dialog.Dialog(logs) {
				return nil
			}
			return c.Dialogs().Open(menu)
		})
}
