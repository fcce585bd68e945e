package tui

import (
	"io"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Lend implements flows.Console.
func (m *model) Lend(use func(in, out *os.File) error, done func(error) tea.Cmd) tea.Cmd {
	return m.host.lend(borrower(func() error { return use(m.host.in, m.host.out) }),
		func(err error) tea.Cmd { return tea.Batch(m.mouseMode(), done(err)) })
}

// lend gives the terminal away until a command ends. done runs in Update.
func (h *host) lend(command tea.ExecCommand, done func(error) tea.Cmd) tea.Cmd {
	h.childRunning.Store(true)
	return tea.Exec(command, func(err error) tea.Msg {
		return flows.Callback(func() tea.Cmd {
			h.childRunning.Store(false)
			return done(err)
		})
	})
}

// borrower is a tea.ExecCommand that has its streams already. Bubble Tea's are wrapped, and would not pass for a terminal.
type borrower func() error

func (b borrower) Run() error        { return b() }
func (borrower) SetStdin(io.Reader)  {}
func (borrower) SetStdout(io.Writer) {}
func (borrower) SetStderr(io.Writer) {}
