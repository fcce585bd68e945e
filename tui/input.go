package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/layout"
)

// separate splits a message into the keys that were pressed. Over a slow link, several
// letters arrive as one message, and esc followed by a key arrives as alt+key.
func separate(key tea.KeyMsg, bound *keymap.Map) []tea.KeyMsg {
	if key.Paste || bound.Action(key.String()) != "" && key.Alt {
		return []tea.KeyMsg{key}
	}
	var keys []tea.KeyMsg
	if key.Alt {
		keys, key.Alt = append(keys, tea.KeyMsg{Type: tea.KeyEsc}), false
	}
	if key.Type != tea.KeyRunes {
		return append(keys, key)
	}
	for _, r := range key.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return keys
}

func (m *model) key(key tea.KeyMsg) tea.Cmd {
	m.notices.Dismiss()
	action := m.settings.Keymap().Action(key.String()) // pasted text has no action, because Bubble Tea puts its name in brackets
	switch {
	case key.Type == tea.KeyCtrlC:
		return tea.Quit
	case action == keymap.Suspend && key.Type != tea.KeyRunes:
		return tea.Suspend
	case m.dialogs.Top() != nil:
		return m.dialogs.Key(key, action)
	case m.panes.query != nil:
		m.panes.queryKey(key)
		return nil
	}
	return m.do(action)
}

func (m *model) mouseMode() tea.Cmd {
	if m.settings.MouseOn() {
		return tea.EnableMouseCellMotion
	}
	return tea.DisableMouse
}

func (m *model) mouse(event tea.MouseMsg) tea.Cmd {
	if event.Action != tea.MouseActionPress {
		return nil
	}
	m.notices.Dismiss()
	key, scroll := tea.KeyMsg{Type: tea.KeyDown}, keymap.Down
	if event.Button == tea.MouseButtonWheelUp {
		key, scroll = tea.KeyMsg{Type: tea.KeyUp}, keymap.Up
	}
	wheel := event.Button == tea.MouseButtonWheelUp || event.Button == tea.MouseButtonWheelDown
	click := event.Button == tea.MouseButtonLeft
	if top := m.dialogs.Top(); top != nil {
		if wheel {
			return m.dialogs.Key(key, scroll)
		}
		if rows, ok := top.(dialog.Clickable); ok && click && m.dialogBox.Contains(event.X, event.Y) && rows.Click(event.Y-m.dialogBox.Y-1) {
			return m.dialogs.Key(tea.KeyMsg{Type: tea.KeyEnter}, keymap.Open)
		}
		return nil
	}
	m.panes.apps.Anchor()
	for id, box := range m.layout().Panes() {
		switch target := m.panes.get(layout.Pane(id)); {
		case !box.Contains(event.X, event.Y):
		case wheel:
			target.Do(scroll)
		case click:
			focused := m.panes.focus == layout.Pane(id)
			m.panes.focus, m.panes.query = layout.Pane(id), nil
			if target.Click(event.Y-box.Y-1) && focused {
				return m.do(keymap.Open)
			}
		}
	}
	return nil
}
