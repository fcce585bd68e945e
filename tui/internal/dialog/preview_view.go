package dialog

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/diff"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// View implements Dialog.
func (p *Preview) View(frame ui.Frame) ui.Box {
	width := frame.Width - 2
	if p.body == nil || p.bodyWidth != width || p.stage == Applying {
		p.body, p.bodyWidth = p.drawBody(frame, width), width
	}
	question, overflow := p.question(width, frame.Height/2)
	body := p.body
	if len(overflow) > 0 {
		body = slices.Concat(body, overflow)
	}
	lines := append(p.scroll.Window(body, max(frame.Height-len(question), 1)), question...)
	box := ui.Box{Title: ui.Text(themes.Title, p.title()), Lines: inset(lines), Position: p.scroll.Position(), Note: p.hints(frame)}
	for _, context := range p.Contexts {
		box.Status = ui.Separated(box.Status, ui.Badge(context.Color, context.Name))
	}
	return box
}

func (p *Preview) title() string {
	switch {
	case len(p.writes) > 1:
		return text.Count(len(p.writes), "action")
	case len(p.writes) == 1 && p.writes[0].Preview != nil:
		return p.writes[0].Preview.Title
	}
	return "Preview"
}

func (p *Preview) drawBody(frame ui.Frame, width int) []ui.Line {
	// The border may cut a long name short, and a person must be sure of the cluster.
	where := ui.Text(themes.Muted, "In context")
	for _, context := range p.Contexts {
		where = where.Add(themes.Strong, " "+context.Name)
	}
	lines := ui.Hang(nil, where, width)
	for _, subject := range p.Subject {
		lines = append(lines, ui.Hang(nil, subject, width)...)
	}
	lines = append(lines, describe.Warning(p.notice, width)...)
	if p.stage == Loading {
		return append(lines, nil, ui.Text(themes.Muted, "Working out the effect"+themes.Ellipsis), nil)
	}
	for _, write := range p.writes {
		lines = append(lines, nil)
		if len(p.writes) > 1 && write.Preview != nil {
			title := ui.Text(themes.Title, write.Preview.Title+" ")
			lines = append(lines, title.Join(ui.Rule(themes.Border, width-title.Width())))
		}
		switch {
		case write.Committed || write.Err != nil:
			lines = append(lines, result(write, frame.Now, width)...)
		case p.stage == Applying && write.Pending():
			lines = append(lines, p.progress(write, frame, width)...)
		case write.Preview != nil:
			lines = append(lines, effect(write.Preview, frame.Now, width)...)
		}
	}
	return append(lines, nil)
}

func (p *Preview) progress(write Write, frame ui.Frame, width int) []ui.Line {
	if operation := p.Operation(write.Preview.App); operation != nil {
		return describe.Operation(operation, frame.Now, width, max(frame.Height/len(p.writes)-6, 0))
	}
	return []ui.Line{ui.Text(themes.Info, themes.Busy+" Applying"+themes.Ellipsis)}
}

func result(write Write, now time.Time, width int) []ui.Line {
	var lines []ui.Line
	if write.Err != nil {
		lines = describe.Problem(fault.From(write.Err, ""), width)
	}
	switch outcome := write.Outcome; {
	case outcome == nil:
	case write.Err == nil:
		lines = ui.Paragraph(ui.Text(themes.Good, themes.OK+" "), themes.Text, outcome.Summary, width)
	default:
		lines = append(lines, ui.Paragraph(nil, themes.Text, outcome.Summary, width)...)
		if outcome.Operation != nil {
			lines = append(lines, describe.Operation(outcome.Operation, now, width, 12)...)
		}
	}
	return lines
}

func effect(preview *engine.Preview, now time.Time, width int) []ui.Line {
	var lines []ui.Line
	switch {
	case !preview.Nothing:
	case preview.Failure != nil || len(preview.Warnings)+len(preview.Offers) > 0:
		// Something is still wrong, or left to decide.
		lines = append(lines, ui.Text(themes.Muted, themes.Idle+" Nothing would be written."))
	default:
		lines = append(lines, ui.Text(themes.Good, themes.OK+" Nothing would be written."))
	}
	for _, note := range preview.Notes {
		lines = append(lines, ui.Paragraph(nil, themes.Text, note, width)...)
	}
	for _, warning := range preview.Warnings {
		lines = append(lines, describe.Warning(warning, width)...)
	}
	section := func(more []ui.Line) {
		if len(lines) > 0 && len(more) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, more...)
	}
	// A field's fate says what a sync does. Show it only for actions that sync. The notes explain the others.
	applies, force := false, false
	switch action := preview.Action.(type) {
	case engine.Sync:
		applies, force = true, action.ForceConflicts
	case engine.Resume, engine.Rollback:
		applies = true
	}
	section(diff.Preview(preview.Resources, func(field *engine.Field) ui.Line {
		if applies {
			return describe.SyncedFate(field, force)
		}
		return nil
	}, applies, now, width))
	var patch []ui.Line
	for _, row := range TextRows(preview.Text) {
		patch = append(patch, ui.Hang(ui.Text(themes.Border, themes.Vertical+" "), ui.Patch(row.Text), width)...)
	}
	section(patch)
	return lines
}

// question is the part that stays in sight below the scrolling body. Confirmations
// too long for that are given in full as overflow, to scroll with the body.
func (p *Preview) question(width, height int) (lines, overflow []ui.Line) {
	if p.stage == Ready || p.stage == asking {
		for _, sentence := range p.confirmations() {
			lines = append(lines, ui.Paragraph(ui.Text(themes.Bad, themes.Warning+" "), themes.Bad, sentence, width)...)
		}
	}
	if len(lines) > height && height > 0 {
		overflow = slices.Clone(lines)
		lines = append(lines[:height-1], ui.Text(themes.Bad, fmt.Sprintf("  and %d more lines: scroll down to read them", len(lines)-height+1)))
	}
	for i, offer := range p.offers() {
		lines = append(lines, ui.Hang(ui.Hint(strconv.Itoa(i+1), ""), ui.Text(themes.Text, offer.Label), width)...)
	}
	switch p.stage {
	case asking:
		lines = append(lines, ui.Text(themes.Strong, "This needs your explicit yes."))
	case typing:
		lines = append(lines, ui.Hang(nil, ui.Text(themes.Text, "Type ").Add(themes.Strong, p.guardedNames()).Add(themes.Text, " to write to it."), width)...)
		lines = append(lines, ui.Text(themes.Title, "> ").Join(p.input.Line("", width-2, true)))
		if p.mistyped {
			lines = append(lines, ui.Text(themes.Bad, "That is not its name."))
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return append([]ui.Line{ui.Rule(themes.Border, width)}, lines...), overflow
}

func (p *Preview) hints(frame ui.Frame) ui.Line {
	accept, back := frame.Keys.Key(keymap.Open), frame.Keys.Key(keymap.Back)
	hints := []ui.Line{ui.Hint(back, "cancel")}
	switch {
	case p.stage == asking && p.hasUnconfirmedWork():
		hints = slices.Insert(hints, 0, ui.Hint("y", "yes, all of it"), ui.Hint("o", "only the rest"))
	case p.stage == asking:
		hints = slices.Insert(hints, 0, ui.Hint("y", "yes"))
	case p.stage == Applying:
		hints = []ui.Line{ui.Hint(back, "hide and carry on")}
	case p.stage == Loading:
	case p.stage == Finished || !slices.ContainsFunc(p.writes, Write.Pending):
		hints = []ui.Line{ui.Hint(accept, "close")}
	default:
		hints = slices.Insert(hints, 0, ui.Hint(accept, "apply"))
	}
	return ui.Hints(frame.Width-4, hints...)
}
