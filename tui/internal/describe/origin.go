package describe

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Origin gives the line that decides a field, and its commit. The file's name is cut to width.
func Origin(origin engine.Origin, now time.Time, width int) ui.Line {
	if origin.Unset {
		return ui.Text(themes.Muted, "not in the source")
	}
	place := ui.Text(themes.Info, Place(origin.File, origin.Line)).TruncateLeft(width)
	if origin.Unproved {
		place = ui.Separated(place, ui.Text(themes.Warn, "not proved"))
	}
	return ui.Separated(place, Commit(origin.Commit, now))
}
