package changes

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
)

// revertField offers to take one field of a commit back in Git. A secret value is never written, so it has no such key.
func revertField(c flows.Console, entry engine.ChangeEntry, object engine.ObjectID, field engine.ChangedField) []dialog.Choice {
	if entry.Via != engine.ViaCommit || object.Name == "" || object.Is("", "Secret") || !field.Plain() || CannotUndo(c, entry) != "" {
		return nil
	}
	for _, offer := range entry.Undo {
		if revert, is := offer.Action.(engine.Revert); is {
			revert.Object, revert.Paths = &object, []string{field.Path}
			return []dialog.Choice{{Action: keymap.Keep, Label: "revert this field in Git", Run: func() tea.Cmd { return write.Propose(c, revert) }}}
		}
	}
	return nil
}
