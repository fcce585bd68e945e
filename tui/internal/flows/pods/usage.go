package pods

import (
	"context"
	"slices"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showUsage(c flows.Console, at flows.Selection) tea.Cmd {
	ref := at.Ref()
	viewer := &dialog.Viewer{Title: "Usage of " + nameOf(ref), Empty: "It has no running Pods.", Subject: flows.About(c, ref)}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(*engine.Usage, error)) {
		e.WatchUsage(ctx, ref.App, ref.Object, see)
	}, func(usage *engine.Usage) {
		if viewer.Status = nil; usage.Simulated {
			viewer.Status = ui.Text(themes.Warn, "simulated")
		}
		viewer.Set(usageRows(c, ref, usage), nil)
	})
}

// usageColumns are the titles of the numbers, and usageWidths leave room for 1023Mi and a gap.
var (
	usageColumns = []string{"CPU", "REQ", "LIMIT", "%", "MEMORY", "REQ", "LIMIT", "%"}
	usageWidths  = []int{6, 6, 6, 5, 8, 7, 7, 5}
)

func usageRows(c flows.Console, of flows.Ref, usage *engine.Usage) (rows []dialog.Row) {
	for _, problem := range usage.Problems {
		rows = append(rows, problemRows(c, problem)...)
	}
	all := usage.Containers
	if usage.Node != nil {
		all = slices.Insert(slices.Clone(all), 0, *usage.Node)
	}
	if len(all) == 0 {
		return rows
	}
	names, room := consumerNames(all), c.State().Width-4
	for _, width := range usageWidths {
		room -= width
	}
	column := len("POD")
	for _, name := range names {
		column = max(column, min(len(name), room))
	}
	line := func(name ui.Line, cells []ui.Line) ui.Line {
		// Pods' names differ at their ends.
		name = name.TruncateLeft(column).Pad(column)
		for i, cell := range cells {
			name = name.Join(ui.Spaces(max(usageWidths[i]-cell.Width(), 1)), cell)
		}
		return name
	}
	var titles []ui.Line
	for _, title := range usageColumns {
		titles = append(titles, ui.Text(themes.Muted, title))
	}
	rows = append(rows, dialog.Row{ID: "titles", Line: line(ui.Text(themes.Muted, "POD"), titles)})
	for i, each := range all {
		cells := slices.Concat(amountCells(each.CPU, each.Measured, text.Millicores), amountCells(each.Memory, each.Measured, text.Bytes))
		rows = append(rows, dialog.Row{
			ID: each.Object.String() + " " + each.Container, Line: line(ui.Text(themes.Text, names[i]), cells),
			Subject: flows.About(c, flows.Ref{App: of.App, Object: each.Object}),
		})
	}
	return rows
}

// consumerNames names a container only if its Pod has several.
func consumerNames(all []engine.Consumption) (names []string) {
	containers := map[engine.ObjectID]int{}
	for _, each := range all {
		containers[each.Object]++
	}
	for _, each := range all {
		switch {
		case each.Container == "":
			names = append(names, shortName(each.Object))
		case containers[each.Object] > 1:
			names = append(names, each.Object.Name+"/"+each.Container)
		default:
			names = append(names, each.Object.Name)
		}
	}
	return names
}

// amountCells gives what is used, the request, the limit and the used part of it. ? is not measured, and - is not set.
func amountCells(amount engine.Amount, measured bool, write func(int64) string) []ui.Line {
	set := func(n int64) ui.Line {
		if n == 0 {
			return ui.Text(themes.Muted, "-")
		}
		return ui.Text(themes.Text, write(n))
	}
	role := themes.Strong
	if amount.NearLimit() {
		role = themes.Bad
	}
	cells := []ui.Line{ui.Text(themes.Muted, "?"), set(amount.Request), set(amount.Limit), set(0)}
	if measured {
		cells[0] = ui.Text(role, write(amount.Used))
	}
	if measured && amount.Limit > 0 {
		cells[3] = ui.Text(role, strconv.Itoa(amount.Percent())+"%")
	}
	return cells
}
