package remediate

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// describeSideEffects lists all that an edit changes besides the kept fields, and asks for a yes if the Keep wants one.
func describeSideEffects(p *actions.Proposal, way api.SideEffects, effects []sources.SideEffect) {
	if len(effects) == 0 {
		return
	}
	var restarted []string
	for _, effect := range effects {
		object := text.Line(effect.Kind + "/" + effect.Name)
		if effect.New {
			p.Warnings = append(p.Warnings, "Side effect: it adds "+object+".")
		} else {
			p.Warnings = append(p.Warnings, "Side effect: it changes "+text.Line(effect.String())+".")
		}
		if effect.Restarts && !slices.Contains(restarted, object) {
			restarted = append(restarted, object)
		}
	}
	question := "Make the edit with " + text.Count(len(effects), "side effect")
	if restarted != nil {
		p.Warnings = append(p.Warnings, "Once this is synced, the Pods of "+strings.Join(restarted, " and ")+" will restart.")
		question += ", by which Pods will restart"
	}
	if way != api.AcceptSideEffects {
		p.Confirmations = append(p.Confirmations, question)
	}
}

// misplaced warns of the new list items that the source cannot give their live place.
func misplaced(edits *sources.KeepPlan) (warnings []string) {
	for _, change := range edits.Misplaced {
		warnings = append(warnings, "The source puts "+labelOf(change)+" elsewhere in its list than the cluster has it. Once this is synced, those Pods will restart.")
	}
	return warnings
}
