package dialog

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Field is one question of a Form.
type Field struct {
	Label string
	// Value is text to edit, and Default the answer while the field is empty.
	Value, Default string
	Help           string
}

// Form asks for a few values. Enter submits from any field, so defaults cost no keys.
type Form struct {
	Title  string
	Fields []Field
	// Submit gets the answers in order. An error is shown, and the form stays open.
	Submit func(values []string) (tea.Cmd, error)

	inputs []*ui.Input
	focus  int
	err    error
}

func (f *Form) start() {
	for _, field := range f.Fields[len(f.inputs):] {
		f.inputs = append(f.inputs, ui.NewInput(field.Value))
	}
}

// Width implements Dialog.
func (f *Form) Width() int { return 72 }

// Key implements Dialog.
func (f *Form) Key(key tea.KeyMsg, _ keymap.Action) (tea.Cmd, bool) {
	f.start()
	f.err = nil
	switch key.Type {
	case tea.KeyEsc:
		return nil, true
	case tea.KeyTab, tea.KeyDown:
		f.focus = (f.focus + 1) % len(f.inputs)
	case tea.KeyShiftTab, tea.KeyUp:
		f.focus = (f.focus + len(f.inputs) - 1) % len(f.inputs)
	case tea.KeyEnter:
		values := make([]string, len(f.inputs))
		for i, input := range f.inputs {
			values[i] = cmp.Or(strings.TrimSpace(input.Value()), f.Fields[i].Default)
		}
		var cmd tea.Cmd
		cmd, f.err = f.Submit(values)
		return cmd, f.err == nil
	default:
		f.inputs[f.focus].Key(key)
	}
	return nil, false
}

// View implements Dialog.
func (f *Form) View(frame ui.Frame) ui.Box {
	f.start()
	column := 0
	for _, field := range f.Fields {
		column = max(column, len(field.Label)+4)
	}
	lines := []ui.Line{nil}
	for i, field := range f.Fields {
		label := ui.Text(themes.Muted, "  "+field.Label)
		if i == f.focus {
			label = ui.Text(themes.Title, themes.Arrow+" "+field.Label)
		}
		lines = append(lines, label.Pad(column).Join(f.inputs[i].Line(field.Default, frame.Width-column-2, i == f.focus)))
	}
	lines = append(lines, nil)
	if f.err != nil {
		lines = append(lines, describe.Warning(f.err.Error(), frame.Width-2)...)
	} else {
		lines = append(lines, ui.Paragraph(ui.Spaces(2), themes.Muted, f.Fields[f.focus].Help, frame.Width-2)...)
	}
	hints := []ui.Line{ui.Hint("enter", "continue"), ui.Hint("esc", "cancel")}
	if len(f.Fields) > 1 {
		hints = slices.Insert(hints, 1, ui.Hint("tab", "next field"))
	}
	return ui.Box{Title: ui.Text(themes.Title, f.Title), Lines: inset(lines), Note: ui.Hints(frame.Width-4, hints...)}
}
