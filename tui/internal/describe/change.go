package describe

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// ChangeEntry says on one line who made a change, when, and what it did.
func ChangeEntry(entry engine.ChangeEntry, now time.Time) ui.Line {
	return ui.Separated(ChangeAuthor(entry), ui.Text(themes.Muted, text.Ago(entry.Time, now)), ChangeDeed(entry))
}

// ChangeAuthor stresses a change by hand, since no source has it.
func ChangeAuthor(entry engine.ChangeEntry) ui.Line {
	role, known := map[engine.Via]themes.Role{engine.ViaHand: themes.Warn, engine.ViaCommit: themes.Strong}[entry.Via]
	if !known {
		role = themes.Info
	}
	return ui.Text(role, entry.Who())
}

// ChangeDeed says what a change did.
func ChangeDeed(entry engine.ChangeEntry) ui.Line {
	if entry.Healed {
		return ui.Text(themes.Text, entry.What()).Add(themes.Good, " (healed)")
	}
	return ui.Text(themes.Text, entry.What())
}
