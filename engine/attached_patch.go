package engine

import (
	"context"

	"github.com/reconsole/reconsole/internal/fault"
)

// foretell takes any automatic sync for a threat, since self-heal off lets the next commit revert a patch.
func (t *attachment) foretell(ctx context.Context, _ *patching, p Patch, preview *Preview) (holds bool) {
	t.mu.Lock()
	product, state, guardian := t.controller.Product(), t.state, t.guardian
	t.mu.Unlock()
	if state.Lingering != "" {
		preview.Warnings = append(preview.Warnings, state.Lingering)
		defer func() { preview.Confirmations = append(preview.Confirmations, "Write it although that may undo it") }()
	}
	threat := product + " may revert this, at the latest with the next commit."
	switch {
	case t.inferred || state.Automatic || state.Busy || state.Writing:
	case state.Pause == nil && guardian != "":
		threat = product + " does not sync the app by itself now, but " + guardian + " may switch that on again, which would revert this."
	default:
		preview.Notes = append(preview.Notes, product+" does not sync the app by itself now, so this stays until someone syncs or resumes. Keep it in Git before then.")
		return false
	}
	plan, err := t.planFirmPause(ctx)
	switch {
	case err != nil:
		problem := fault.From(err, fault.Apply)
		preview.Warnings = append(preview.Warnings, threat, "The app cannot be paused: "+problem.Error()+". "+problem.Remedy)
		preview.Confirmations = []string{"Write it without a pause"}
	case p.StopSelfHeal:
		preview.Notes = append(preview.Notes, threat+" So the app is paused first.", t.controller.Pausing())
		plan.describe(preview)
		return true
	default:
		p.StopSelfHeal = true
		preview.Warnings = append(preview.Warnings, threat)
		preview.Confirmations = []string{"Write it without a pause"}
		preview.Offers = []Offer{{"Pause the app, then write it", p}}
	}
	return false
}
