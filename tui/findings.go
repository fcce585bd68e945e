package tui

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows/why"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// diagnose takes the engine's new answer to what is broken.
func (m *model) diagnose(diagnosis *describe.Diagnosis) {
	m.diagnosis = diagnosis
	m.panes.apps.Diagnose(diagnosis)
}

// goTo shows an app in the panes.
func (m *model) goTo(app engine.AppID) {
	m.panes.apps.GoTo(app)
	m.panes.focus = layout.Apps
}

// findingKeys are the hints under a finding in Diff. Keys act on what the cursor is on, so only that finding has any that mend.
func (m *model) findingKeys(finding *engine.Finding, width int) (hints []ui.Line) {
	keys, at := m.settings.Keymap(), m.panes.selection()
	more := ui.Hint(keys.Key(keymap.Why), "all findings")
	if at.Finding != finding {
		return []ui.Line{more}
	}
	if len(finding.Suspects) > 0 {
		more = ui.Hint(keys.Key(keymap.Why)+" "+keys.Key(keymap.Open), "show the change")
	}
	for _, mend := range why.Mends(m, at) {
		hints = append(hints, ui.Hint(keys.Key(mend.Action), mend.Label).Truncate(width-more.Width()-2))
	}
	// The best key and the way to the change always fit.
	return slices.Insert(hints, min(len(hints), 1), more)
}
