package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// separate undoes what a slow link does to quick keys: letters arrive as one
// message, and esc with the next key as alt+key.
func (m *model) separate(key tea.KeyMsg) []tea.KeyMsg {
	if key.Paste || m.keys.Action(key.String()) != "" && key.Alt {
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
	m.notices.dismiss()
	action := m.keys.Action(key.String()) // a paste has none: its name is in brackets
	switch top := m.topDialog(); {
	case key.Type == tea.KeyCtrlC:
		return tea.Quit
	case action == keymap.Suspend && key.Type != tea.KeyRunes:
		return tea.Suspend
	case top != nil:
		return m.dialogKey(top, key, action)
	case m.query != nil:
		m.queryKey(key)
		return nil
	}
	return m.do(action)
}

func (m *model) dialogKey(d dialog.Dialog, key tea.KeyMsg, action keymap.Action) tea.Cmd {
	cmd, closed := d.Key(key, action)
	if closed {
		m.close(d)
	}
	return cmd
}

func (m *model) startQuery(selection) tea.Cmd {
	if _, ok := m.pane(m.focus).(searchable); !ok {
		m.focus = appsPane
	}
	m.query = ui.NewInput(m.pane(m.focus).(searchable).Query())
	return nil
}

func (m *model) queryKey(key tea.KeyMsg) {
	target := m.pane(m.focus).(searchable)
	switch key.Type {
	case tea.KeyEnter:
		m.query = nil
	case tea.KeyEsc:
		m.query = nil
		target.SetQuery("")
	case tea.KeyUp:
		m.pane(m.focus).Do(keymap.Up)
	case tea.KeyDown:
		m.pane(m.focus).Do(keymap.Down)
	default:
		m.query.Key(key)
		target.SetQuery(m.query.Value())
	}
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
	m.notices.dismiss()
	key, scroll := tea.KeyMsg{Type: tea.KeyDown}, keymap.Down
	if event.Button == tea.MouseButtonWheelUp {
		key, scroll = tea.KeyMsg{Type: tea.KeyUp}, keymap.Up
	}
	wheel := event.Button == tea.MouseButtonWheelUp || event.Button == tea.MouseButtonWheelDown
	click := event.Button == tea.MouseButtonLeft
	if top := m.topDialog(); top != nil {
		if wheel {
			return m.dialogKey(top, key, scroll)
		}
		if rows, ok := top.(dialog.Clickable); ok && click && m.dialogBox.holds(event.X, event.Y) && rows.Click(event.Y-m.dialogBox.y-1) {
			return m.dialogKey(top, tea.KeyMsg{Type: tea.KeyEnter}, keymap.Open)
		}
		return nil
	}
	m.apps.Anchor()
	for id, box := range m.layout() {
		switch target := m.pane(paneID(id)); {
		case !box.holds(event.X, event.Y):
		case wheel:
			target.Do(scroll)
		case click:
			focused := m.focus == paneID(id)
			m.focus, m.query = paneID(id), nil
			if target.Click(event.Y-box.y-1) && focused {
				return m.do(keymap.Open)
			}
		}
	}
	return nil
}
