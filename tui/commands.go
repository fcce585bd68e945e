package tui

import (
	"maps"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/blame"
	"github.com/reconsole/reconsole/tui/internal/flows/browse"
	"github.com/reconsole/reconsole/tui/internal/flows/changes"
	"github.com/reconsole/reconsole/tui/internal/flows/contexts"
	"github.com/reconsole/reconsole/tui/internal/flows/copying"
	"github.com/reconsole/reconsole/tui/internal/flows/handover"
	"github.com/reconsole/reconsole/tui/internal/flows/help"
	"github.com/reconsole/reconsole/tui/internal/flows/inspect"
	"github.com/reconsole/reconsole/tui/internal/flows/pods"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/layout"
)

// builtInCommands collects the commands of the flows and the panes, and adds those that concern the console
// as a whole. An action that has no command, such as moving the cursor, goes to the focused pane.
func (m *model) builtInCommands() flows.Commands {
	welcome := m.options.Welcome
	commands := flows.Commands{
		keymap.Open: flows.When(m.openRow),
		keymap.Why:  flows.When(m.findings.Open, flows.Connected),
		keymap.Copy: flows.When(func(c flows.Console, at flows.Selection) tea.Cmd {
			return copying.Menu(c, at, m.panes.diff.Shown())
		}, flows.AnAppOrObject),
		keymap.Palette: flows.When(func(c flows.Console, at flows.Selection) tea.Cmd {
			return help.Palette(c, m.actions(at), browse.Kinds(c, at))
		}),
		keymap.Help: flows.When(func(c flows.Console, at flows.Selection) tea.Cmd { return help.Keys(c, m.actions(at), welcome) }),
		keymap.Welcome: flows.When(func(c flows.Console, _ flows.Selection) tea.Cmd { return help.Welcome(c, welcome) },
			func(flows.Console, flows.Selection) string {
				return flows.Unless(len(welcome) > 0, "only the demo has a welcome panel")
			}),
		keymap.Theme:   flows.When(m.look.chooseTheme),
		keymap.Suspend: flows.When(func(flows.Console, flows.Selection) tea.Cmd { return tea.Suspend }),
		keymap.Quit:    flows.When(write.Quit),
	}
	for _, more := range []flows.Commands{write.Commands(), inspect.Commands(), changes.Commands(), handover.Commands(), blame.Commands(), pods.Commands(), contexts.Commands(), m.panes.commands()} {
		maps.Copy(commands, more)
	}
	return commands.ExplainingLacks()
}

// do runs an action on what the cursor is on.
func (m *model) do(action keymap.Action) tea.Cmd {
	m.panes.apps.Anchor()
	return m.doAt(action, m.panes.selection())
}

func (m *model) doAt(action keymap.Action, at flows.Selection) tea.Cmd {
	if _, known := m.commands[action]; known || at.InViewer {
		return m.commands.Run(m, action, at)
	}
	m.panes.focused().Do(action)
	return nil
}

// actions lists every action for the palette and the help.
func (m *model) actions(at flows.Selection) (actions []help.Action) {
	for _, binding := range m.settings.Keymap().Bindings() {
		binding.Label = m.commands.Label(m, binding.Action, at)
		actions = append(actions, help.Action{
			Binding: binding, Refusal: m.commands.Refusal(m, binding.Action, at), Run: func() tea.Cmd { return m.doAt(binding.Action, at) },
		})
	}
	return actions
}

// openRow goes one step deeper: from an app to its objects, from an object to its diff, and from a field to the ways to settle it.
func (m *model) openRow(_ flows.Console, at flows.Selection) tea.Cmd {
	switch p := &m.panes; {
	case p.focused().Do(keymap.Open):
	case p.focus == layout.Apps && at.App != nil:
		p.focus = layout.Diff
	case p.focus == layout.Diff && at.Finding != nil:
		return m.do(keymap.Why)
	case p.focus != layout.Phases && at.Field != nil:
		return m.do(keymap.Fix)
	}
	return nil
}
