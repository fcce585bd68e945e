// Package dialog holds what opens over the panes: menus, forms, viewers and the preview of a write.
// A dialog draws itself and turns keys into calls of the functions that it was given. It must not call the engine.
package dialog

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Dialog takes every key while it is on top.
type Dialog interface {
	// Key takes a key with its action, which is "" for an unbound key.
	Key(key tea.KeyMsg, action keymap.Action) (cmd tea.Cmd, closed bool)
	// View gives at most frame.Height lines; the box shrinks to them.
	View(frame ui.Frame) ui.Box
	// Width is the widest that the box should be. Zero fills the screen.
	Width() int
}

// Clickable is a dialog whose rows the mouse can select.
type Clickable interface {
	// Click reports whether the row should be opened.
	Click(row int) bool
}

func inset(lines []ui.Line) []ui.Line {
	for i, line := range lines {
		lines[i] = ui.Spaces(1).Join(line)
	}
	return lines
}

func isText(key tea.KeyMsg) bool { return key.Type == tea.KeyRunes || key.Type == tea.KeySpace }

// Panel shows text until it is dismissed.
type Panel struct {
	Title string
	Lines func(width int) []ui.Line
	// Copy, when set, is what the copy key does.
	Copy   func() tea.Cmd
	scroll ui.Scroll
}

// Width implements Dialog.
func (p *Panel) Width() int { return 100 }

// Key implements Dialog.
func (p *Panel) Key(_ tea.KeyMsg, action keymap.Action) (tea.Cmd, bool) {
	if action == keymap.Copy && p.Copy != nil {
		return p.Copy(), false
	}
	p.scroll.Move(action)
	return nil, action == keymap.Open || action == keymap.Back || action == keymap.Quit
}

// View implements Dialog.
func (p *Panel) View(frame ui.Frame) ui.Box {
	lines := inset(p.scroll.Window(p.Lines(frame.Width-2), frame.Height))
	hints := []ui.Line{ui.Hint(frame.Keys.Key(keymap.Open), "close")}
	if p.Copy != nil {
		hints = append(hints, ui.Hint(frame.Keys.Key(keymap.Copy), "copy a line"))
	}
	return ui.Box{Title: ui.Text(themes.Title, p.Title), Lines: lines, Position: p.scroll.Position(), Note: ui.Hints(frame.Width-4, hints...)}
}
