// Package programs holds the flows that run another program: the user's editor on the
// source, and the custom commands of the configuration. It must never use a shell.
package programs

import (
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// Commands gives the editor's command, and one for each custom command. ctx ends with the console.
func Commands(ctx context.Context, custom []config.Command) flows.Commands {
	commands := flows.Commands{keymap.Edit: flows.When(editSource, flows.AnApp)}
	for _, command := range custom {
		commands[command.Binding().Action] = customCommand(ctx, command)
	}
	return commands
}

func reportExit(c flows.Console, program string) func(error) tea.Cmd {
	return func(err error) tea.Cmd {
		if err != nil {
			return c.Notices().Fail(fmt.Errorf("%s failed: %w", program, err))
		}
		return nil
	}
}
