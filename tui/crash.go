package tui

import (
	"fmt"
	"runtime/debug"

	tea "github.com/charmbracelet/bubbletea"
)

// crashGuard turns a panic in a command into an orderly quit, and keeps its trace.
//
// Bubble Tea v1 would catch the panic too, but its way out has two data races. It prints the trace
// while Run is already returning, which races with putting os.Stderr back and can lose the trace.
// It also closes its input reader without waiting for the goroutine that reads.
type crashGuard struct {
	tea.Model
	// trace is empty unless a command has panicked. Read it after Run has returned.
	trace panicTrace
}

// panicTrace is a panic's value and the stack of its goroutine.
type panicTrace string

func (g *crashGuard) Init() tea.Cmd { return catchPanic(g.Model.Init()) }

func (g *crashGuard) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if trace, panicked := msg.(panicTrace); panicked {
		g.trace += trace
		return g, tea.Quit
	}
	var cmd tea.Cmd
	g.Model, cmd = g.Model.Update(msg)
	return g, catchPanic(cmd)
}

func catchPanic(cmd tea.Cmd) tea.Cmd {
	if cmd == nil {
		return nil
	}
	return func() (msg tea.Msg) {
		defer func() {
			if cause := recover(); cause != nil {
				msg = panicTrace(fmt.Sprintf("panic: %v\n\n%s", cause, debug.Stack()))
			}
		}()
		msg = cmd()
		if batch, ok := msg.(tea.BatchMsg); ok {
			for i := range batch {
				batch[i] = catchPanic(batch[i])
			}
		}
		return msg
	}
}
