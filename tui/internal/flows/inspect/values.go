package inspect

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showNewestValues(c flows.Console, at flows.Selection) tea.Cmd {
	return showValues(c, at.App.ID, "")
}

// showValues shows those of one Helm release, or with "" of the newest.
func showValues(c flows.Console, app engine.AppID, release string) tea.Cmd {
	title := "Values of " + app.Name
	if release != "" {
		title += ", release " + release
	}
	return flows.Browse(c, &dialog.Viewer{Title: title, Syntax: ui.YAML, Empty: "It has only the chart's defaults."},
		func(ctx context.Context, e session.Engine) (string, error) { return e.Values(ctx, app, release) },
		func(values string, _ func() tea.Cmd) []dialog.Row {
			if strings.TrimSpace(values) == "{}" {
				return nil
			}
			return dialog.TextRows(values)
		})
}
