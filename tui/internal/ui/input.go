package ui

import (
	"slices"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/themes"
)

// Input edits one line of text.
type Input struct{ model textinput.Model }

// NewInput starts with the caret after value.
func NewInput(value string) *Input {
	model := textinput.New()
	model.Cursor.SetMode(cursor.CursorStatic)
	model.KeyMap.Paste.SetEnabled(false) // the terminal pastes
	model.SetValue(value)
	model.Focus()
	return &Input{model}
}

// Key edits the text.
func (in *Input) Key(key tea.KeyMsg) {
	key.Runes = slices.Clone(key.Runes) // textinput changes the runes in place, and Bubble Tea uses one slice for every space key
	in.model, _ = in.model.Update(key)
}

// Value is the text.
func (in *Input) Value() string { return in.model.Value() }

// Line draws the text, or the placeholder while there is none, and keeps the caret in sight.
func (in *Input) Line(placeholder string, width int, focused bool) Line {
	value, role := []rune(in.Value()), themes.Text
	if len(value) == 0 {
		value, role = []rune(placeholder), themes.Muted
	}
	if !focused {
		return Text(role, string(value)).Truncate(width)
	}
	value = append(value, ' ')
	at := in.model.Position()
	head := Text(role, string(value[:at])).Add(themes.Caret, string(value[at])).TruncateLeft(width)
	return head.Add(role, string(value[at+1:])).Cut(0, width)
}
