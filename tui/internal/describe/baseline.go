package describe

import (
	"cmp"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Baseline names what an app's objects are compared with, as in "matches the source".
func Baseline(app *engine.App) string {
	switch {
	case app.Baseline == engine.BaselineNone:
		return "nothing"
	case app.SourceStale:
		return "the last good revision"
	}
	return cmp.Or(app.BaselineName, "the source")
}

// Match says of an object without differences what that rests on.
func Match(app *engine.App, resource *engine.Resource) ui.Line {
	switch {
	case resource.Action == engine.ChangeUnknown:
		return ui.Text(themes.Muted, "Not compared; "+app.Driver.Product()+" says Synced.")
	case app.NotCompared != nil && app.Baseline != engine.BaselineApplied:
		return ui.Text(themes.Muted, "Matches the last good revision.")
	case len(resource.Unknown) > 0:
		return ui.Text(themes.Muted, "The rest matches "+Baseline(app)+".")
	case Unchecked(app):
		return ui.Text(themes.Muted, "Matches "+Baseline(app)+".")
	}
	return ui.Text(themes.Good, "Matches "+Baseline(app)+".")
}
