package native

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/departure"
)

// Steering implements actions.Steered.
func (h history) Steering(context.Context, actions.Lister) departure.Steering {
	app := h.syncs.app
	state, view := app.State(), app.View()
	usable, head := state.Unusable == nil, ""
	if state.Desired != nil {
		head = state.Desired.Head
	}
	s := departure.Steering{
		Rollback: departure.StoredRollback(app.ID(), state.Record, head), SyncsApp: usable, SyncsObject: usable, Keeps: usable,
		// A console shows an app that it knows only from its record, and does not apply it.
		Unattended: view.AutoSync && view.Holder == "" && (!state.Origin.Target || !app.Loop().Continuous()),
	}
	if state.Record.NeedsSync && view.AutoSync {
		s.Stops = []departure.Stop{{Detail: "auto-sync waits for a sync by hand", Reason: "its record was lost, or its removal did not finish", Remedy: "Sync it."}}
	}
	if !view.AutoSync && !state.Definition.Bare {
		s.Switches = []departure.Switch{{Setting: departure.Setting{What: api.DepartureManualSync}, Declared: departure.DeclaredOff}}
	}
	return s
}
