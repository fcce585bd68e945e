package pods

import (
	"context"
	"fmt"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// forwardsOrEnterable keeps the list within reach on every row, while there is something in it.
func forwardsOrEnterable(c flows.Console, at flows.Selection) string {
	if len(c.State().Session.Forwards.All) > 0 {
		return ""
	}
	return enterable(c, at)
}

// showForwards lists the session's port-forwards and, below them, the ports of the selection.
func showForwards(c flows.Console, at flows.Selection) tea.Cmd {
	forwards, ref, kubeContext := &c.State().Session.Forwards, at.Ref(), c.State().ContextAt(at)
	// The palette can open this view over itself.
	beneath := forwards.OnChange
	viewer := &dialog.Viewer{Title: "Port-forwards", Empty: "No port-forward runs.", OnClose: func() {
		forwards.OnChange = beneath
		changed(forwards)
	}}
	var offers []dialog.Row
	draw := func() {
		var rows []dialog.Row
		for _, forward := range forwards.All {
			rows = append(rows, forwardRows(c, forward)...)
		}
		// The cursor goes to a port-forward that has just been started, ready to copy or stop it.
		if viewer.Set(append(rows, offers...), nil); len(forwards.All) > 0 && forwards.All[0].Address == "" {
			viewer.Key(tea.KeyMsg{}, keymap.Top)
		}
	}
	forwards.OnChange = draw
	flows.OpenViewer(c, viewer)
	if enterable(c, at) != "" {
		draw()
		return nil
	}
	// The list does not wait for the cluster: a port-forward can be stopped while that is down.
	offers = []dialog.Row{{Line: ui.Text(themes.Muted, "Looking for the ports of "+nameOf(ref)+themes.Ellipsis)}}
	draw()
	return flows.Load(c, func(ctx context.Context, e session.Engine) ([]engine.Port, error) {
		return e.Ports(ctx, ref.App, ref.Object)
	},
		func(ports []engine.Port, err error) tea.Cmd {
			if offers = portRows(c, kubeContext, ref, ports); err != nil {
				offers = problemRows(c, fault.From(err, ""))
			}
			draw()
			return nil
		})
}

func forwardRows(c flows.Console, f *session.Forward) []dialog.Row {
	forwards := &c.State().Session.Forwards
	stop := dialog.Choice{Action: keymap.CancelSync, Label: "stop", Run: func() tea.Cmd { remove(forwards, f); return nil }}
	row := dialog.Row{ID: fmt.Sprintf("%p", f), Do: []dialog.Choice{stop}}
	note := ui.Text(themes.Muted, fmt.Sprintf("port %d of %s in %s", f.Forwarding.Port, shortName(f.Pod), f.Context))
	switch {
	case f.Ended != nil:
		stop.Label = "dismiss"
		row.Line, note = ui.Text(themes.Bad, themes.Failed+" "+f.Address), ui.Text(themes.Bad, "ended: "+f.Ended.Error())
		row.Do = []dialog.Choice{{Action: keymap.Open, Label: "start again", Run: func() tea.Cmd { return restart(c, f) }}, stop}
	case f.Address == "":
		row.Line, note = ui.Text(themes.Muted, themes.Busy+" starting"), nil
	default:
		row.Line = ui.Text(themes.Good, themes.Differs+" ").Add(themes.Strong, f.Address)
		row.Do = append(row.Do, dialog.Choice{Action: keymap.Copy, Label: "copy address", Run: func() tea.Cmd { return flows.Copy(c, f.Address) }})
		if f.Failure != "" {
			note = note.Add(themes.Warn, "; a connection failed: "+f.Failure)
		}
	}
	row.Line = row.Line.Add(themes.Muted, " "+themes.Arrow+" ").Add(themes.Text, destination(f))
	rows := []dialog.Row{row}
	if note != nil {
		for _, line := range ui.Hang(ui.Spaces(2), note, c.State().Width-4) {
			rows = append(rows, dialog.Row{Line: line, Follows: true, Do: row.Do})
		}
	}
	return rows
}

// portRows offers each declared port. A container may listen on others too.
func portRows(c flows.Console, kubeContext string, ref flows.Ref, ports []engine.Port) (rows []dialog.Row) {
	if ref.Object.Kind != "" && !ref.Object.Is("", "Service") {
		ports = append(ports, engine.Port{Object: ref.Object})
	}
	for _, port := range ports {
		line := ui.Text(themes.Muted, themes.Idle+" ").Join(describe.Object(port.Object))
		if port.Number == 0 {
			line = line.Add(themes.Muted, "  any port"+themes.Ellipsis)
		} else {
			line = line.Add(themes.Strong, ":"+strconv.Itoa(port.Number)).Add(themes.Muted, "  "+port.Name)
		}
		rows = append(rows, dialog.Row{ID: fmt.Sprint(port), Line: line, Do: []dialog.Choice{{Action: keymap.Open, Label: "forward", Run: func() tea.Cmd {
			return askPorts(c, session.Forward{Context: kubeContext, App: ref.App, Object: port.Object}, port.Number)
		}}}})
	}
	if rows == nil {
		return []dialog.Row{{Line: ui.Text(themes.Muted, nameOf(ref)+" declares no TCP port. On a Pod or a workload you can name any.")}}
	}
	return rows
}

func problemRows(c flows.Console, problem *engine.Problem) (rows []dialog.Row) {
	for i, line := range describe.Problem(problem, c.State().Width-4) {
		rows = append(rows, dialog.Row{Line: line, Follows: i > 0})
	}
	return rows
}
