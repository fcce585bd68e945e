package tui

import (
	"cmp"
	"maps"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/programs"
)

func (m *model) configure(settings *config.Config) {
	m.settings, m.commands = settings, programs.Commands(m.ctx, settings.Commands)
	maps.Copy(m.commands, m.builtIn)
	m.look.configure(settings)
}

// reconfigure takes the configuration after its file was saved. A broken file changes nothing.
func (m *model) reconfigure(settings *config.Config, err error) tea.Cmd {
	if err != nil {
		return m.notices.Fail(err)
	}
	if settings.SideBySide != m.settings.SideBySide {
		m.panes.diff.SetSideBySide(settings.SideBySide)
	}
	m.configure(settings)
	m.notices.Tell("The configuration was reloaded.")
	return tea.Batch(m.mouseMode(), m.applyReadOnly())
}

// applyReadOnly starts a new engine if a context has become read-only or writable.
func (m *model) applyReadOnly() tea.Cmd {
	if m.session == nil || !m.session.Outdated(m.settings) {
		return nil
	}
	return m.Connect(m.session.Options)
}

// look keeps the theme in step with the configuration, the terminal's background and the user's choice.
type look struct {
	host       *host
	settings   *config.Config
	name       string
	background themes.Background
	theme      *themes.Theme
}

func (l *look) configure(settings *config.Config) {
	l.settings, l.name = settings, settings.Theme
	l.rebuild()
}

func (l *look) setBackground(dark bool) {
	if l.background = themes.Light; dark {
		l.background = themes.Dark
	}
	l.rebuild()
}

func (l *look) rebuild() {
	l.theme = themes.New(themes.Options{
		Name: l.name, Background: l.background, Colors: l.settings.Colors,
		Profile: l.host.profile, ASCII: l.settings.ASCII || l.host.plainTerminal(),
	})
}

func (l *look) chooseTheme(c flows.Console, _ flows.Selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Theme"}
	for _, name := range themes.Names() {
		menu.Items = append(menu.Items, dialog.Item{Label: name, Detail: flows.Unless(name != cmp.Or(l.name, "auto"), "in use"), Run: func() tea.Cmd {
			l.name = name
			l.rebuild()
			return c.Notices().Tell("To keep it, put \"theme: " + name + "\" in " + l.host.configPath + ".")
		}})
	}
	return c.Dialogs().Open(menu)
}
