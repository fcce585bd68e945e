package tui

import (
	"os/exec"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/why"
	"github.com/reconsole/reconsole/tui/internal/notices"
)

// This file is all that a flow can reach of the root model.

var _ flows.Console = (*model)(nil)

// State implements flows.Console.
func (m *model) State() flows.State {
	return flows.State{
		Session: m.session, Snapshot: m.snapshot, Diagnosis: m.diagnosis, App: m.panes.apps.Selected().App, Settings: m.settings,
		Launch: m.options.Engine, Getenv: m.host.getenv, Now: m.host.now(), Width: m.width,
	}
}

// Dialogs implements flows.Console.
func (m *model) Dialogs() *dialog.Stack { return &m.dialogs }

// Notices implements flows.Console.
func (m *model) Notices() *notices.Log { return m.notices }

// Commands implements flows.Console.
func (m *model) Commands() flows.Commands { return m.commands }

// Marked implements flows.Console.
func (m *model) Marked() (targets []flows.Target) {
	for _, row := range m.panes.apps.Marked() {
		targets = append(targets, flows.Target{App: row.App, Object: row.Resource})
	}
	return targets
}

// ClearMarks implements flows.Console.
func (m *model) ClearMarks() { m.panes.apps.ClearMarks() }

// Exec implements flows.Console.
func (m *model) Exec(program *exec.Cmd, done func(error) tea.Cmd) tea.Cmd {
	return m.host.exec(program, func(err error) tea.Cmd { return tea.Batch(m.mouseMode(), done(err)) })
}

// SetClipboard implements flows.Console.
func (m *model) SetClipboard(text string) tea.Cmd { return m.host.copy(text) }

// Connect implements flows.Console. The screen is emptied at once, and the engine starts in the background.
func (m *model) Connect(options engine.Options) tea.Cmd {
	m.attempt++
	m.session = nil
	if m.attempt > 1 {
		m.reset()
	}
	ctx, attempt, connector, settings := m.ctx, m.attempt, m.connector, m.settings
	return func() tea.Msg {
		s := connector.Open(ctx, attempt, options, settings)
		return flows.Callback(func() tea.Cmd {
			if s == nil || attempt != m.attempt {
				return nil
			}
			if m.session = s; attempt == 1 {
				m.options.Engine = s.Options // these name the context that the console started on
			}
			return tea.Batch(m.show(s.Engine.Snapshot()), why.Follow(m, m.diagnose), m.applyReadOnly())
		})
	}
}
