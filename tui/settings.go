package tui

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

func (m *model) configure(settings *config.Config) {
	m.settings, m.keys, m.themeName, m.commands = settings, settings.Keymap(), settings.Theme, builtIn()
	for _, custom := range settings.Commands {
		m.commands[custom.Binding().Action] = customCommand(custom)
	}
	m.repaint()
}

// reconfigure takes a saved file. A broken one changes nothing.
func (m *model) reconfigure(settings *config.Config, err error) tea.Cmd {
	if err != nil {
		return m.fail(err)
	}
	if settings.SideBySide != m.settings.SideBySide {
		m.diff.SetSideBySide(settings.SideBySide)
	}
	m.configure(settings)
	m.tell("The configuration was reloaded.")
	return tea.Batch(m.mouseMode(), m.applyLocks())
}

// applyLocks makes a new engine if a context has become read-only or
// writable, since the cluster client is what enforces that.
func (m *model) applyLocks() tea.Cmd {
	s := m.session
	if s == nil || slices.Equal(s.locked, s.lockedBy(m.settings)) {
		return nil
	}
	return m.connect(s.options)
}

func (m *model) repaint() {
	m.theme = themes.New(themes.Options{
		Name: m.themeName, Background: m.background, Colors: m.settings.Colors,
		Profile: m.host.profile, ASCII: m.settings.ASCII || m.host.plainTerminal(),
	})
}

func (m *model) setBackground(dark bool) tea.Cmd {
	if m.background = themes.Light; dark {
		m.background = themes.Dark
	}
	m.repaint()
	return nil
}

func (m *model) chooseTheme(selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Theme"}
	for _, name := range themes.Names() {
		menu.Items = append(menu.Items, dialog.Item{Label: name, Detail: unless(name != cmp.Or(m.themeName, "auto"), "in use"), Run: func() tea.Cmd {
			m.themeName = name
			m.repaint()
			return m.tell("To keep it, put \"theme: " + name + "\" in " + m.host.configPath + ".")
		}})
	}
	return m.open(menu)
}
