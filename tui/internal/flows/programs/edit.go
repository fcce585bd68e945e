package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/editor"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// editSource opens the source in the user's editor.
func editSource(c flows.Console, at flows.Selection) tea.Cmd {
	return flows.Load(c, func(ctx context.Context, e session.Engine) (engine.Origin, error) {
		return locate(ctx, e, at)
	}, func(origin engine.Origin, err error) tea.Cmd {
		if err != nil {
			return c.Notices().Warn("Cannot open the source: " + describe.Error(err))
		}
		program, err := editor.Command(c.State().Getenv, origin.LocalPath, origin.Line)
		if err != nil {
			return c.Notices().Warn("Cannot open the source: " + describe.Error(err))
		}
		return c.Exec(program, func(err error) tea.Cmd {
			if tree := workTree(at.App); err == nil && tree != "" && origin != at.App.Definition {
				return c.Notices().Tell(at.App.ID.Name + " follows Git. Commit it in " + tree + " for a change to count.")
			}
			return reportExit(c, "The editor")(err)
		})
	})
}

// locate finds the line to edit. That is the place of the app's error, unless the cursor is on a field.
func locate(ctx context.Context, e session.Engine, at flows.Selection) (origin engine.Origin, err error) {
	phase, failing := describe.Failure(at.App)
	switch failing = failing && at.Path == ""; {
	case failing && phase.Problem.File != "":
		origin = engine.Origin{File: phase.Problem.File, Line: phase.Problem.Line}
	case failing && phase.Problem.Phase == fault.Read && at.App.Definition.LocalPath != "":
		return at.App.Definition, nil
	case at.Object == nil:
		return origin, errors.New("no object is selected")
	default:
		if origin, err = e.Origin(ctx, at.App.ID, at.Object.ID, at.Path); err != nil {
			return origin, err
		}
	}
	if origin.LocalPath = cmp.Or(origin.LocalPath, onDisk(at.App, origin.File)); origin.LocalPath == "" {
		return origin, fmt.Errorf("%s is in %s, which is not a folder on this machine", describe.Place(origin.File, origin.Line), at.App.Source)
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

// onDisk gives the local path of a source's file, or "". The engine names the files of a Git source relative
// to the repository's root. It names the files of a folder by a path that can be opened as it is.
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
