package write

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/editor"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// draft is the last edit of a live object. It is kept, so that the user need not type it again after a refusal.
type draft struct {
	uid string
	engine.Rewrite
}

func (p patcher) editLive(last *draft) tea.Cmd {
	return flows.Load(p.console, func(ctx context.Context, e session.Engine) (string, error) {
		return e.Manifest(ctx, p.app, p.object, true)
	},
		func(live string, err error) tea.Cmd {
			if err != nil {
				return p.console.Notices().Fail(err)
			}
			return p.openEditor(engine.Rewrite{Before: live, After: live}, last)
		})
}

func (p patcher) openEditor(edit engine.Rewrite, last *draft) tea.Cmd {
	getenv := p.console.State().Getenv
	return flows.Load(p.console, func(context.Context, session.Engine) (*editor.Buffer, error) {
		return editor.NewBuffer(getenv, edit.After)
	}, func(buffer *editor.Buffer, err error) tea.Cmd {
		if err != nil {
			return p.console.Notices().Fail(err)
		}
		return p.console.Exec(buffer.Command, func(exit error) tea.Cmd {
			return flows.Load(p.console, func(context.Context, session.Engine) (string, error) { return buffer.Close(exit) }, func(edited string, err error) tea.Cmd {
				if err != nil {
					return p.console.Notices().Fail(err)
				}
				edit.After = edited
				*last = draft{p.UID, edit}
				return p.write(edit)
			})
		})
	})
}
