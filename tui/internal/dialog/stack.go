package dialog

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
)

// Stack holds the open dialogs. The last one is on top, and takes the keys.
type Stack struct{ open []Dialog }

// Open puts a dialog on top. It returns no command, so that a handler can end with it.
func (s *Stack) Open(d Dialog) tea.Cmd {
	s.open = append(s.open, d)
	return nil
}

// Close removes a dialog, wherever it is in the stack.
func (s *Stack) Close(d Dialog) {
	s.open = slices.DeleteFunc(s.open, func(open Dialog) bool { return open == d })
}

// Clear removes every dialog.
func (s *Stack) Clear() { s.open = nil }

// IsOpen reports whether a dialog is in the stack.
func (s *Stack) IsOpen(d Dialog) bool { return slices.Contains(s.open, d) }

// All lists the dialogs from the bottom up. Callers must not change the list.
func (s *Stack) All() []Dialog { return s.open }

// Top is the dialog that takes the keys, or nil.
func (s *Stack) Top() Dialog {
	if len(s.open) == 0 {
		return nil
	}
	return s.open[len(s.open)-1]
}

// Viewer is the uppermost viewer, or nil.
func (s *Stack) Viewer() *Viewer {
	for _, open := range slices.Backward(s.open) {
		if viewer, is := open.(*Viewer); is {
			return viewer
		}
	}
	return nil
}

// Key gives a key to the top dialog, and closes that dialog if it is done. The stack must not be empty.
func (s *Stack) Key(key tea.KeyMsg, action keymap.Action) tea.Cmd {
	top := s.Top()
	cmd, closed := top.Key(key, action)
	if closed {
		s.Close(top) // it may have opened another dialog meanwhile
	}
	return cmd
}
