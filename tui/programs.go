package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/internal/editor"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// edit opens the source at the error if the app has one in a file, and else at the selection.
func (m *model) edit(at selection) tea.Cmd {
	return load(m, func(ctx context.Context, b backend) (engine.Origin, error) {
		return locate(ctx, b, at)
	}, func(origin engine.Origin, err error) tea.Cmd {
		if err != nil {
			return m.warn("Cannot open the source: " + explain(err))
		}
		program, err := editor.Command(m.host.getenv, origin.LocalPath, origin.Line)
		if err != nil {
			return m.warn("Cannot open the source: " + explain(err))
		}
		return m.lend(program, func(err error) tea.Cmd {
			if tree := workTree(at.app); err == nil && tree != "" && origin != at.app.Definition {
				return m.tell(at.app.ID.Name + " follows Git. Commit it in " + tree + " for a change to count.")
			}
			return m.reportExit("The editor")(err)
		})
	})
}

func locate(ctx context.Context, b backend, at selection) (origin engine.Origin, err error) {
	phase, failing := describe.Failure(at.app)
	switch failing = failing && at.path == ""; {
	case failing && phase.Problem.File != "":
		origin = engine.Origin{File: phase.Problem.File, Line: phase.Problem.Line}
	case failing && phase.Problem.Phase == fault.Read && at.app.Definition.LocalPath != "":
		return at.app.Definition, nil
	case at.object == nil:
		return origin, errors.New("no object is selected")
	default:
		if origin, err = b.Origin(ctx, at.app.ID, at.object.ID, at.path); err != nil {
			return origin, err
		}
	}
	if origin.LocalPath = cmp.Or(origin.LocalPath, onDisk(at.app, origin.File)); origin.LocalPath == "" {
		return origin, fmt.Errorf("%s is in %s, which is not a folder on this machine", describe.Place(origin.File, origin.Line), at.app.Source)
	}
	return origin, nil
}

// workTree is the folder of a Git source on this machine, or "".
func workTree(app *engine.App) string {
	folder, local := strings.CutPrefix(app.Source, "file://")
	if !local {
		return ""
	}
	folder, _, _ = strings.Cut(folder, "?")
	folder, _, _ = strings.Cut(folder, "//")
	return folder
}

// onDisk finds a file that the engine has named, or gives "". A folder's files are named as they are opened from here.
func onDisk(app *engine.App, file string) string {
	if tree := workTree(app); tree != "" && filepath.IsLocal(file) {
		file = filepath.Join(tree, file)
	} else if _, err := os.Stat(app.Source); err != nil {
		return ""
	}
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return ""
	}
	return file
}

func (m *model) reportExit(program string) func(error) tea.Cmd {
	return func(err error) tea.Cmd {
		if err != nil {
			return m.fail(fmt.Errorf("%s failed: %w", program, err))
		}
		return nil
	}
}

// placeholder gives the selection's value for one of config.Placeholders.
func (m *model) placeholder(at selection, name string) string {
	values := map[string]string{"context": m.contextOf(at), "path": at.path}
	if at.app != nil {
		values["app"], values["namespace"], values["revision"] = at.app.ID.Name, at.app.ID.Namespace, at.app.Revision
	}
	if at.object != nil {
		id := at.object.ID
		values["group"], values["kind"], values["name"] = id.Group, id.Kind, id.Name
		values["namespace"] = cmp.Or(id.Namespace, values["namespace"])
	}
	return values[name]
}

// customCommand runs one of the user's own programs, never through a shell.
func customCommand(custom config.Command) command {
	usable := func(m *model, at selection) (reason string) {
		arguments := custom.Arguments(func(name string) string {
			value := m.placeholder(at, name)
			reason = cmp.Or(reason, unless(value != "" || name == "group", "the selection has no "+name))
			return value
		})
		for i, argument := range arguments {
			if strings.HasPrefix(argument, "-") && !strings.HasPrefix(custom.Run[i], "-") && !slices.Contains(custom.Run[:i], "--") {
				reason = cmp.Or(reason, fmt.Sprintf("%q would be taken for an option", argument))
			}
		}
		return reason
	}
	c := when(func(m *model, at selection) tea.Cmd { return m.runCustom(custom, at) }, connected, usable)
	if custom.Writes {
		c.needs = append(c.needs, writable)
	}
	return c
}

func (m *model) runCustom(custom config.Command, at selection) tea.Cmd {
	arguments := custom.Arguments(func(name string) string { return m.placeholder(at, name) })
	kubeconfig := m.kubeconfigFlag()
	prepare := func(ctx context.Context, _ backend) (*exec.Cmd, error) {
		program := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
		if kubeconfig != "" {
			program.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
		}
		return program, nil
	}
	if !custom.Output {
		return load(m, prepare, func(program *exec.Cmd, _ error) tea.Cmd { return m.lend(program, m.reportExit(custom.Name)) })
	}
	open, stop := context.WithCancel(m.ctx)
	return browse(m, &dialog.Viewer{Title: custom.Name, Empty: "It printed nothing.", OnClose: stop},
		func(_ context.Context, b backend) (string, error) {
			program, _ := prepare(open, b)
			output, err := program.CombinedOutput()
			if err != nil {
				return fmt.Sprintf("%s\n%s failed: %v", output, custom.Name, err), nil
			}
			return string(output), nil
		},
		func(output string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(output) })
}
