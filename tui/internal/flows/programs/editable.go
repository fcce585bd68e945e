package programs

import (
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/describe"
)

// CanEditFailure reports whether the place of an app's error is on this machine, so that the editor can open it.
func CanEditFailure(app *engine.App) bool {
	phase, failing := describe.Failure(app)
	switch {
	case !failing:
		return false
	case phase.Problem.File == "" && phase.Problem.Phase == fault.Read:
		return app.Definition.LocalPath != ""
	}
	// Every remote source has a scheme, or a colon after its host.
	local := workTree(app) != "" || app.Source != "" && !strings.Contains(app.Source, ":")
	return local && (phase.Problem.File != "" || phase.Problem.Object != "")
}
