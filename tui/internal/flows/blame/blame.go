// Package blame is the view of the lines that give an object's fields their values, and of one field's earlier values.
// It only reads, and hands a line to the package programs to open it.
package blame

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
	"github.com/reconsole/reconsole/tui/internal/flows/programs"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Commands gives the command of this package.
func Commands() flows.Commands {
	return flows.Commands{keymap.Blame: flows.When(show, flows.Connected, flows.AnObject)}
}

// answer grows while the view is open: the lines come before the earlier values.
type answer struct {
	*engine.Blame
	earlier *engine.EarlierValues
	// pending says that the earlier values are still being rendered.
	pending bool
}

// show is of the field under the cursor, or else of all the object's. Closing it stops the renders.
func show(c flows.Console, at flows.Selection) tea.Cmd {
	app, object := at.AppID(), at.Object.ID
	viewer := &dialog.Viewer{Title: "Blame of " + object.Kind + "/" + object.Name, Filters: at.Path == "", Empty: "It has no fields."}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(answer, error)) {
		blame, err := e.Blame(ctx, app, object, at.Path)
		pending := err == nil && at.Path != "" && len(blame.Fields) == 1 && app.Name != ""
		if see(answer{Blame: blame, pending: pending}, err); pending {
			// Without a source there is no past, and the gaps say why.
			earlier, _ := e.EarlierValues(ctx, app, object, blame.Fields[0].Path)
			see(answer{Blame: blame, earlier: earlier}, nil)
		}
	}, func(found answer) {
		p := &page{Console: c, at: at, now: c.State().Now, width: c.State().Width - 4}
		p.gaps(found.Gaps)
		for _, field := range found.Fields {
			if at.Path == "" {
				p.summary(field)
			} else {
				p.field(field)
			}
		}
		p.past(found)
		viewer.Set(p.rows, nil)
	})
}

// page collects the rows of a view.
type page struct {
	flows.Console
	at    flows.Selection
	now   time.Time
	width int
	rows  []dialog.Row
}

// add makes one entry of some lines.
func (p *page) add(do []dialog.Choice, lines ...ui.Line) {
	for i, line := range lines {
		p.rows = append(p.rows, dialog.Row{ID: fmt.Sprint(len(p.rows)), Line: line, Follows: i > 0, Do: do})
	}
}

func (p *page) gaps(sentences []string) {
	for _, sentence := range sentences {
		p.add(nil, describe.Warning(sentence, p.width)...)
	}
}

// opening offers the first of some lines, if it is in a file.
func (p *page) opening(lines []engine.BlameLine) []dialog.Choice {
	if len(lines) == 0 || lines[0].LocalPath == "" && lines[0].Text == nil {
		return nil
	}
	return []dialog.Choice{{Action: keymap.Edit, Label: "open the line", Run: func() tea.Cmd { return programs.OpenLine(p.Console, p.at.App, lines[0]) }}}
}

func (p *page) summary(f engine.BlamedField) {
	value, from := f.Value, ui.Line(nil)
	if len(f.Lines) > 0 {
		from = describe.Origin(f.Lines[0].Origin, p.now, p.width/2)
	} else if value == nil {
		value = f.Live
	}
	title := ui.Text(themes.Accent, describe.Segment(f.Path)).TruncateLeft(p.width*2/3).Add(themes.Muted, ": ").Add(themes.Text, describe.OneLine(value))
	if f.Differs {
		from = ui.Separated(ui.Text(themes.Warn, "differs"), from)
	} else if f.Foreign() {
		from = ui.Text(themes.Muted, "not in the source; "+f.Setter(p.now))
	}
	at := p.at
	at.Path = f.Path
	details := dialog.Choice{Action: keymap.Open, Label: "details", Run: func() tea.Cmd { return show(p.Console, at) }}
	p.add(append([]dialog.Choice{details}, p.opening(f.Lines)...), title.Truncate(p.width), ui.Spaces(4).Join(from).Truncate(p.width))
}

// labelWidth fits the longest label.
const labelWidth = 13

func label(word string) ui.Line { return ui.Text(themes.Muted, "  "+word).Pad(labelWidth) }

func (p *page) field(f engine.BlamedField) {
	value := func(role themes.Role, content any, absent string) ui.Line {
		if content == nil {
			return ui.Text(themes.Muted, absent)
		}
		return ui.Text(role, describe.OneLine(content)).Truncate(3 * (p.width - labelWidth))
	}
	head := slices.Concat(ui.Hang(nil, ui.Text(themes.Strong, describe.Segment(f.Path)), p.width), ui.Hang(label("source"), value(themes.Text, f.Value, "does not set it"), p.width))
	if f.Foreign() {
		head = append(head, ui.Hang(label("live"), ui.Separated(value(themes.Warn, f.Live, ""), ui.Text(themes.Text, f.Setter(p.now))), p.width)...)
	}
	p.add(p.opening(f.Lines), head...)
	for i, line := range slices.Concat(f.Lines, f.Overrides) {
		role, place := "overrides", ui.Text(themes.Info, line.Place()).TruncateLeft(p.width-labelWidth)
		if i < len(f.Lines) {
			if role = []string{"decided by", "and by"}[min(i, 1)]; line.Caveat() != "" {
				place = ui.Separated(place, ui.Text(themes.Warn, line.Caveat()))
			}
		}
		lines := ui.Hang(label(role), ui.Separated(place, ui.Text(themes.Text, line.Says()).Truncate(2*p.width)), p.width)
		if commit := describe.Commit(line.Commit, p.now); len(commit) > 0 {
			lines = append(lines, label("").Join(commit).Truncate(p.width))
		} else if line.Repository != "" {
			lines = append(lines, label("").Add(themes.Muted, "in "+line.Repository).Truncate(p.width))
		}
		p.add(p.opening([]engine.BlameLine{line}), lines...)
	}
	p.gaps(f.Notes)
}

func (p *page) past(found answer) {
	if !found.pending && found.earlier == nil {
		return
	}
	heading := []ui.Line{ui.Spaces(1), ui.Text(themes.Strong, "Earlier values")}
	switch {
	case found.pending:
		p.add(nil, append(heading, ui.Text(themes.Muted, "  Rendering earlier revisions"+themes.Ellipsis))...)
		return
	case len(found.earlier.Changes) == 0:
		heading = append(heading, ui.Text(themes.Muted, "  No change of it was found."))
	}
	p.add(nil, heading...)
	for _, change := range found.earlier.Changes {
		cause := ui.Text(themes.Info, change.Cause())
		if change.Commit != nil {
			cause = ui.Separated(cause, ui.Text(themes.Muted, change.Commit.Subject))
		}
		step := ui.Hang(label(text.Ago(change.Time, p.now)), ui.Text(themes.Text, change.Step()).Truncate(3*p.width), p.width)
		p.add(nil, append(step, label("").Join(cause).Truncate(p.width))...)
	}
	p.gaps(found.earlier.Gaps)
}
