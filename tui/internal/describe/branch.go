package describe

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// WithBranch joins the parts of an app's state, and says if a branch awaits its merge. That is more news than good health.
func WithBranch(parts []ui.Line, app *engine.App) ui.Line {
	if len(app.Unmerged) == 0 {
		return ui.Separated(parts...)
	}
	word := "unmerged"
	if !slices.ContainsFunc(app.Unmerged, func(branch engine.Branch) bool { return branch.PushCommand == "" }) {
		word = "unpushed"
	}
	parts = slices.DeleteFunc(parts, func(part ui.Line) bool { return slices.Equal(part, Status(engine.Healthy)) })
	return ui.Separated(append(parts, ui.Text(themes.Info, word))...)
}

// Branch says that one awaits its merge, and how to go on.
func Branch(branch engine.Branch, now time.Time, width int) []ui.Line {
	sentence := "The branch " + branch.Name + " " + branch.State() + ": " + branch.Subject + " (" + branch.Author + ", " + text.Ago(branch.Time, now) + ")"
	return slices.Concat(
		ui.Paragraph(ui.Text(themes.Info, themes.Idle+" "), themes.Info, sentence, width),
		ui.Paragraph(ui.Spaces(2), themes.Muted, cmp.Or(branch.PullRequest, branch.PushCommand), width),
	)
}
