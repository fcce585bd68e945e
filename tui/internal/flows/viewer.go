package flows

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// OpenViewer opens a viewer whose text the copy key copies. The palette and the help work in it.
func OpenViewer(c Console, viewer *dialog.Viewer) tea.Cmd {
	viewer.Copy = func(content string) tea.Cmd { return Copy(c, content) }
	if viewer.Subject == nil {
		viewer.Subject = About(c, Ref{})
	}
	return c.Dialogs().Open(viewer)
}

// Browse opens a viewer at once, and fills it with what fetch finds in the background.
// The refresh key fetches again. So does reload, which a row's action may call after a write.
func Browse[T any](c Console, viewer *dialog.Viewer, fetch func(context.Context, session.Engine) (T, error),
	rows func(found T, reload func() tea.Cmd) []dialog.Row,
) tea.Cmd {
	var reload func() tea.Cmd
	latest := 0
	reload = func() tea.Cmd {
		latest++
		request := latest
		return Load(c, fetch, func(found T, err error) tea.Cmd {
			switch {
			case request != latest: // a slow answer must not replace a newer one
			case err != nil:
				viewer.Set(nil, err)
			default:
				viewer.Set(rows(found, reload), nil)
			}
			return nil
		})
	}
	viewer.Do = append(viewer.Do, dialog.Choice{Action: keymap.Refresh, Label: "refresh", Run: reload})
	OpenViewer(c, viewer)
	return reload()
}

// Follow opens a viewer, and runs a Stream until the viewer is closed.
func Follow[T any](c Console, viewer *dialog.Viewer, limit int, produce Producer[T], show func([]T), done func(error)) tea.Cmd {
	if c.State().Session == nil {
		return nil
	}
	cmd, stop := Stream(c, limit, produce, show, done)
	viewer.OnClose = stop
	OpenViewer(c, viewer)
	return cmd
}

// Watch is Follow for a value of which only the latest counts. An error replaces the rows until the next value.
func Watch[T any](c Console, viewer *dialog.Viewer, watch func(context.Context, session.Engine, func(T, error)), show func(T)) tea.Cmd {
	type update struct {
		value T
		err   error
	}
	return Follow(c, viewer, 1, func(ctx context.Context, e session.Engine, put func(update)) error {
		watch(ctx, e, func(value T, err error) { put(update{value, err}) })
		return nil
	}, func(updates []update) {
		if latest := updates[0]; latest.err != nil {
			viewer.Set(nil, latest.err)
		} else {
			show(latest.value)
		}
	}, func(error) {})
}
