package owners

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// View draws the pane.
func (m *Model) View(frame ui.Frame) ui.Box {
	if m.wanted.Object.Name == "" {
		return ui.Box{Lines: ui.Placeholder(frame, "No object is selected.")}
	}
	box := ui.Box{Title: describe.Object(m.wanted.Object)}
	switch {
	case m.wanted.UID == "":
		box.Lines = ui.Placeholder(frame, "No live object has been seen, so there are no owners to show.")
	case m.ownership == nil && m.err != nil:
		box.Lines = describe.Problem(fault.From(m.err, ""), frame.Width)
	case m.ownership == nil:
		box.Lines = ui.Placeholder(frame, "Reading the owners"+themes.Ellipsis)
	case len(m.list.Items()) == 0:
		box.Lines = ui.Placeholder(frame, "No field matches.")
	default:
		box.Lines = m.list.Lines(frame, func(row *node, width int) ui.Line { return m.line(row, frame.Now, width).Highlight(m.query) })
		box.Position = m.list.Position()
	}
	if m.manager != "" {
		box.Status = ui.Text(themes.Muted, "only ").Join(describe.Manager(m.manager))
	}
	if row, ok := m.list.Current(); ok && row.manager != nil && row.manager.Writer.Kind != "" {
		box.Note = ui.Separated(about(*row.manager), ui.Text(themes.Muted, row.manager.Writer.Evidence)).Truncate(frame.Width - 16)
	}
	if field, _ := m.Selected(); field != nil {
		from := m.originOf(field, frame)
		box.Note = ui.Separated(ui.Text(themes.Muted, field.Path).TruncateLeft(max(frame.Width-19-from.Width(), 0)), from)
		if from == nil {
			box.Note = ui.Text(themes.Muted, field.Path).TruncateLeft(frame.Width - 16)
		}
	}
	if m.ownership != nil && m.err != nil {
		box.Note = ui.Text(themes.Warn, "stale: "+m.err.Error())
	}
	return box
}

func (m *Model) line(row *node, now time.Time, width int) ui.Line {
	left, right := ui.Spaces(2*row.depth), ui.Line(nil)
	switch {
	case row.manager != nil:
		left, right = ui.Text(themes.Muted, "  manager of "+text.Count(row.fields, "field")), describe.Owner(engine.Owner{
			Manager: row.manager.Manager, Operation: row.manager.Operation, Subresource: row.manager.Subresource, Time: row.manager.Time,
		}, now)
		left = ui.Separated(left, about(*row.manager))
	case row.reference != nil:
		left = ui.Text(themes.Muted, "  owned by")
		if row.reference.Controller {
			left = ui.Text(themes.Muted, "  controlled by")
		}
		right = describe.Object(engine.ObjectID{Kind: row.reference.Kind, Name: row.reference.Name})
	case len(row.children) == 0:
		left, right = left.Add(themes.Muted, "  "+row.label+": ").Add(themes.Text, describe.OneLine(row.field.Value)), claims(row.field.Owners, now)
		if row.field.Autoscaler != "" {
			right = right.Add(themes.Info, "; scaled by "+row.field.Autoscaler)
		}
	case m.isFolded(row):
		left = left.Add(themes.Muted, themes.Folded+" ").Add(themes.Accent, row.label)
		for _, manager := range row.managers {
			right = ui.Separated(right, describe.Manager(manager))
		}
	default:
		return left.Add(themes.Muted, themes.Unfolded+" ").Add(themes.Accent, row.label)
	}
	column := min(max(width-50, width/2), 70)
	return left.Fit(column).Join(ui.Spaces(2), right)
}

// about says what a manager is, unless that is unknown or only repeats its name.
func about(manager engine.Owner) ui.Line {
	switch writer := manager.Writer; {
	case writer.Name == manager.Manager:
		return nil
	case writer.Kind == engine.WriterOperator:
		return ui.Text(themes.Text, "operator "+writer.Name)
	default:
		return ui.Text(themes.Text, writer.Name)
	}
}

func claims(owners []engine.Owner, now time.Time) ui.Line {
	switch len(owners) {
	case 0:
		return ui.Text(themes.Muted, "unowned")
	case 1:
		return describe.Owner(owners[0], now)
	}
	var names ui.Line
	for _, owner := range owners {
		names = ui.Separated(names, describe.Writer(owner))
	}
	return ui.Text(themes.Strong, "shared ").Join(names)
}
