package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// loadOwnedOrigin finds the line of the field that Owners has selected. While Owners only follows Diff, Diff shows that line.
func (p *panes) loadOwnedOrigin(c flows.Console, app *engine.App) tea.Cmd {
	if p.focus != layout.Owners {
		return nil
	}
	request, wanted := p.owners.NextOrigin(app)
	if !wanted {
		return nil
	}
	return flows.Load(c, func(ctx context.Context, e session.Engine) (engine.Origin, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return e.Origin(ctx, request.App, request.Object, request.Path)
	}, func(origin engine.Origin, _ error) tea.Cmd {
		p.owners.LoadedOrigin(request, origin) // after an error it is empty, and Owners shows only the path
		return nil
	})
}
