package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/editor"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// editSource opens the source in the user's editor, or shows a file that is not on this machine.
func editSource(c flows.Console, at flows.Selection) tea.Cmd {
	return flows.Load(c, func(ctx context.Context, e session.Engine) (engine.BlameLine, error) {
		origin, err := locate(ctx, e, at)
		if _, failing := describe.Failure(at.App); err == nil || origin.File == "" || at.Object == nil || failing && at.Path == "" {
			return engine.BlameLine{Origin: origin}, err
		}
		// The line of an object's kind stands for the object.
		if blame, _ := e.Blame(ctx, at.App.ID, at.Object.ID, cmp.Or(at.Path, ".kind")); blame != nil && len(blame.Fields) > 0 {
			if lines := blame.Fields[0].Lines; len(lines) > 0 && lines[0].Text != nil {
				return lines[0], nil
			}
		}
		return engine.BlameLine{}, err
	}, func(line engine.BlameLine, err error) tea.Cmd {
		if err != nil {
			return c.Notices().Warn("Cannot open the source: " + describe.Error(err))
		}
		return OpenLine(c, at.App, line)
	})
}

// OpenLine opens a line in the user's editor. If its file is not on this machine, it shows the line's Text.
func OpenLine(c flows.Console, app *engine.App, line engine.BlameLine) tea.Cmd {
	if line.LocalPath == "" && workTree(app) != "" && line.Repository == "file://"+workTree(app) {
		line.LocalPath = onDisk(app, line.File)
	}
	if line.LocalPath == "" && line.Text != nil {
		return showFile(c, line)
	}
	program, err := editor.Command(c.State().Getenv, line.LocalPath, line.Line)
	if err != nil {
		return c.Notices().Warn("Cannot open the source: " + describe.Error(err))
	}
	return c.Exec(program, func(err error) tea.Cmd {
		if tree := workTree(app); err == nil && tree != "" && line.LocalPath != app.Definition.LocalPath {
			return c.Notices().Tell(app.ID.Name + " follows Git. Commit it in " + tree + " for a change to count.")
		}
		return reportExit(c, "The editor")(err)
	})
}

func showFile(c flows.Console, line engine.BlameLine) tea.Cmd {
	viewer := &dialog.Viewer{Title: line.Place(), Status: ui.Text(themes.Muted, "read-only")}
	if line.Repository != "" {
		viewer.Header = "In " + line.Repository
	}
	if line.Text.Outline {
		viewer.Status = ui.Text(themes.Muted, "values hidden: some may be secret")
	}
	rows, digits := make([]dialog.Row, len(line.Text.Lines)), len(strconv.Itoa(len(line.Text.Lines)))
	for i, written := range line.Text.Lines {
		number := ui.Text(themes.Muted, fmt.Sprintf("%*d  ", digits, i+1))
		if i+1 == line.Line {
			if number = number.As(themes.Warn); line.Text.Outline && line.Value != "" && !strings.Contains(line.Value, "\n") {
				written = strings.Replace(written, "…", line.Value, 1)
			}
		}
		rows[i] = dialog.Row{Line: number.Join(ui.YAML(written))}
	}
	viewer.Set(rows, nil)
	viewer.GoTo(line.Line - 1)
	return flows.OpenViewer(c, viewer)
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
	if origin.Line == 0 && origin.LocalPath == "" && at.Path != "" {
		return origin, fmt.Errorf("the value comes from %s, and not from a line of a file", origin.File)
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
