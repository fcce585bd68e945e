package programs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// customCommand runs one of the user's own programs. It uses no shell, and refuses a value that
// would turn an argument into an option, since names come from the cluster.
func customCommand(ctx context.Context, custom config.Command) flows.Command {
	usable := func(c flows.Console, at flows.Selection) (reason string) {
		arguments := custom.Arguments(func(name string) string {
			value := placeholder(c.State(), at, name)
			reason = cmp.Or(reason, flows.Unless(value != "" || name == "group", "the selection has no "+name))
			return value
		})
		for i, argument := range arguments {
			if strings.HasPrefix(argument, "-") && !strings.HasPrefix(custom.Run[i], "-") && !slices.Contains(custom.Run[:i], "--") {
				reason = cmp.Or(reason, fmt.Sprintf("%q would be taken for an option", argument))
			}
		}
		return reason
	}
	command := flows.When(func(c flows.Console, at flows.Selection) tea.Cmd { return runCustom(ctx, c, custom, at) }, flows.Connected, usable)
	if custom.Writes {
		command.Needs = append(command.Needs, flows.Writable, flows.ObjectsWritable)
	}
	return command
}

// placeholder gives the selection's value for one of config.Placeholders.
func placeholder(state flows.State, at flows.Selection, name string) string {
	hub := cmp.Or(at.AppID().Context, state.ContextOf(nil))
	values := map[string]string{"context": hub, "hub": hub, "path": at.Path}
	if at.App != nil {
		values["app"], values["namespace"], values["revision"] = at.App.ID.Name, at.App.ID.Namespace, at.App.Revision
	}
	if at.Object != nil {
		id := at.Object.ID
		values["context"] = state.ContextAt(at)
		values["group"], values["kind"], values["name"] = id.Group, id.Kind, id.Name
		values["namespace"] = cmp.Or(id.Namespace, values["namespace"])
	}
	return values[name]
}

func runCustom(ctx context.Context, c flows.Console, custom config.Command, at flows.Selection) tea.Cmd {
	arguments := custom.Arguments(func(name string) string { return placeholder(c.State(), at, name) })
	kubeconfig := c.State().Kubeconfig()
	prepare := func(ctx context.Context) *exec.Cmd {
		program := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
		if kubeconfig != "" {
			program.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
		}
		return program
	}
	if !custom.Output {
		return flows.Load(c, func(ctx context.Context, _ session.Engine) (*exec.Cmd, error) { return prepare(ctx), nil },
			func(program *exec.Cmd, _ error) tea.Cmd { return c.Exec(program, reportExit(c, custom.Name)) })
	}
	open, stop := context.WithCancel(ctx)
	return flows.Browse(c, &dialog.Viewer{Title: custom.Name, Empty: "It printed nothing.", OnClose: stop},
		func(context.Context, session.Engine) (string, error) {
			output, err := prepare(open).CombinedOutput()
			if err != nil {
				return fmt.Sprintf("%s\n%s failed: %v", output, custom.Name, err), nil
			}
			return string(output), nil
		},
		func(output string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(output) })
}
