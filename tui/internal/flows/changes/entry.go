package changes

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// contextLines is how many unchanged lines of a long value are shown around a changed one.
const contextLines = 2

var ways = map[engine.Via]string{
	engine.ViaCommit: "commit", engine.ViaSync: "sync", engine.ViaHand: "by hand", engine.ViaHelm: "Helm", engine.ViaRollout: "rollout", engine.ViaAutoscaler: "autoscaler",
}

// Show opens one change with its fields, and offers to undo it.
func Show(c flows.Console, entry engine.ChangeEntry) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Change by " + entry.Who()}
	if len(entry.Undo) > 0 && CannotUndo(c, entry) == "" {
		viewer.Do = []dialog.Choice{{Action: keymap.Open, Label: "undo", Run: func() tea.Cmd { return Undo(c, entry) }}}
	}
	viewer.Set(detailRows(c, entry), nil)
	opened := flows.OpenViewer(c, viewer)
	if entry.Via != engine.ViaCommit || len(entry.Objects) > 0 {
		return opened
	}
	viewer.Status = ui.Text(themes.Muted, "comparing"+themes.Ellipsis)
	return tea.Batch(opened, flows.Load(c, func(ctx context.Context, e session.Engine) ([]engine.ChangedObject, error) {
		return e.ChangedBy(ctx, entry.App, entry.Commit)
	}, func(objects []engine.ChangedObject, err error) tea.Cmd {
		viewer.Status, entry.Objects = nil, objects
		rows := detailRows(c, entry)
		if err != nil && !strings.Contains(strings.Join(entry.Notes, " "), text.Unwrap(text.Abridge(err.Error()))) {
			rows = append(rows, paragraph(describe.Warning(describe.Error(err), c.State().Width-4))...)
		}
		viewer.Set(rows, nil)
		return nil
	}))
}

// CannotUndo says why a change cannot be undone here, and what to do. It is empty if it can.
func CannotUndo(c flows.Console, entry engine.ChangeEntry) string {
	if len(entry.Undo) == 0 {
		return entry.NoUndo
	}
	at := flows.Ref{App: entry.App, Context: entry.Context}.Select(c.State())
	if reason := flows.ObjectsWritable(c, at); reason != "" {
		return "It cannot be undone here, since " + reason + "."
	}
	return ""
}

// Undo previews the way to take a change back, and first asks which if there are several. The entry must have one.
func Undo(c flows.Console, entry engine.ChangeEntry) tea.Cmd {
	if len(entry.Undo) == 1 {
		return write.Propose(c, entry.Undo[0].Action)
	}
	menu := &dialog.Menu{Title: "Undo", About: describe.ChangeDeed(entry)}
	for _, offer := range entry.Undo {
		menu.Items = append(menu.Items, dialog.Item{Label: offer.Label, Run: func() tea.Cmd { return write.Propose(c, offer.Action) }})
	}
	return c.Dialogs().Open(menu)
}

func detailRows(c flows.Console, entry engine.ChangeEntry) (rows []dialog.Row) {
	state := c.State()
	width := state.Width - 4
	fact := func(label string, value ui.Line) {
		if len(value) > 0 {
			rows = append(rows, paragraph(ui.Hang(ui.Text(themes.Muted, label).Pad(6), value, width))...)
		}
	}
	fact("what", ui.Text(themes.Strong, entry.Summary))
	fact("who", ui.Separated(describe.ChangeAuthor(entry), ui.Text(themes.Text, strings.TrimSpace(ways[entry.Via]+" "+text.Revision(entry.Commit)))))
	if !entry.Time.IsZero() {
		fact("when", ui.Separated(ui.Text(themes.Text, entry.Time.Local().Format(time.DateTime)), ui.Text(themes.Muted, text.Ago(entry.Time, state.Now))))
	}
	fact("where", ui.Separated(ui.Text(themes.Accent, entry.App.Name), ui.Text(themes.Text, entry.Context)))
	for _, note := range entry.Notes {
		fact("note", ui.Text(themes.Text, note))
	}
	if reason := CannotUndo(c, entry); reason != "" {
		fact("undo", ui.Text(themes.Text, reason))
	} else {
		for _, offer := range entry.Undo {
			fact("undo", ui.Hint(state.Key(keymap.Open), offer.Label))
		}
	}

	section := func(title ui.Line, subject dialog.Subject, changed []engine.ChangedField, id engine.ObjectID) {
		rows = append(rows, dialog.Row{Line: ui.Spaces(1), Follows: true}, dialog.Row{Line: title, Subject: subject})
		for _, field := range changed {
			for i, line := range fieldLines(field, width) {
				// Each line of a long value can be reached.
				rows = append(rows, dialog.Row{Line: line, Subject: subject, Follows: i > 0 && i < 3, Do: revertField(c, entry, id, field)})
			}
		}
	}
	object := func(o engine.ChangedObject) {
		verb := map[engine.Change]string{engine.Create: "  created", engine.Prune: "  deleted"}[o.Action]
		if o.Terminating {
			verb = "  is being deleted"
		}
		section(ui.Text(themes.Strong, o.ID.String()).Add(themes.Info, verb), about(c, entry, o.ID), o.Fields, o.ID)
	}
	// A suspect's own object comes first.
	for _, o := range entry.Objects {
		if o.ID == entry.Object {
			object(o)
		}
	}
	if len(entry.Values) > 0 {
		section(ui.Text(themes.Strong, "Values"), nil, entry.Values, engine.ObjectID{})
	}
	for _, o := range entry.Objects {
		if o.ID != entry.Object {
			object(o)
		}
	}
	return rows
}

// fieldLines gives a field's path and its two values. Of a long text they have only the lines that differ.
func fieldLines(field engine.ChangedField, width int) []ui.Line {
	lines := ui.Paragraph(ui.Spaces(2), themes.Text, describe.Segment(strings.TrimPrefix(field.Path, ".")), width)
	add := func(sign string, role themes.Role, content string) {
		lines = append(lines, ui.Hang(ui.Text(role, "  "+sign+" "), ui.Text(role, content), width)...)
	}
	if field.Before != nil && field.After != nil && strings.Contains(*field.Before+*field.After, "\n") {
		for _, edit := range textdiff.Fold(textdiff.Lines(*field.Before, *field.After), contextLines) {
			switch edit.Op {
			case textdiff.Gap:
				add(" ", themes.Muted, fmt.Sprint(themes.Ellipsis, " ", text.Count(edit.Skipped, "line"), " unchanged"))
			case textdiff.Delete:
				add("-", themes.Removed, edit.Text)
			case textdiff.Insert:
				add("+", themes.Added, edit.Text)
			default:
				add(" ", themes.Muted, edit.Text)
			}
		}
		return lines
	}
	side := func(sign string, role themes.Role, value *string) {
		switch {
		case value == nil:
			add(sign, themes.Muted, "(not kept)")
		case *value == "":
			add(sign, themes.Muted, "(absent)")
		default:
			for line := range strings.Lines(*value) {
				add(sign, role, strings.TrimSuffix(line, "\n"))
			}
		}
	}
	side("-", themes.Removed, field.Before)
	side("+", themes.Added, field.After)
	return lines
}
