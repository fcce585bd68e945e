package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Confirmations lists what needs a yes, each once.
func (p *Plan) Confirmations() []string {
	asked := map[string]bool{}
	for _, s := range p.Steps {
		if s.Confirmation != "" {
			asked[s.Confirmation] = true
		}
	}
	return slices.Sorted(maps.Keys(asked))
}

// ConflictProblem is the error in which the sync ends because it leaves a field to another manager. It is nil if it leaves none.
func (p *Plan) ConflictProblem() *fault.Error {
	if len(p.Conflicts) == 0 || !p.Changes {
		return nil
	}
	return p.Conflicts[0].ConflictProblem(p.LeftInConflict(p.Conflicts[0]))
}

// Summary counts the writes, in one sentence.
func (p *Plan) Summary() string {
	counts := map[api.Change]int{}
	for _, s := range p.Steps {
		if !s.Hook {
			counts[s.Action]++
		}
	}
	var parts []string
	for _, kind := range []struct {
		action api.Change
		words  string
	}{{api.Create, "to create"}, {api.Update, "to update"}, {api.Prune, "to prune"}, {api.None, "with an ownership-only change"}, {api.ChangeUnknown, "that could not be compared"}} {
		if counts[kind.action] > 0 {
			parts = append(parts, text.Count(counts[kind.action], "object")+" "+kind.words)
		}
	}
	if parts == nil {
		parts = []string{"no object to write"}
	}
	return fmt.Sprintf("Revision %s: %s.", text.Revision(p.Desired.Revision), strings.Join(parts, ", "))
}

// Warnings say what a person may not expect of the sync.
func (p *Plan) Warnings() []string {
	var warnings []string
	if stale := p.Desired.Rendered.Stale; stale != nil {
		warnings = append(warnings, "The source is down, so this is its last good revision: "+stale.Message)
	}
	if lost := p.Desired.LostTool(p.Record); lost != "" {
		warnings = append(warnings, lost+".")
	}
	if hold := p.Record.Pause; hold != nil && p.Due {
		warnings = append(warnings, fmt.Sprintf("%s has paused this app (%s). It stays paused.", hold.By, hold.Reason))
	}
	for _, s := range p.Steps {
		if hold := p.Record.ObjectPause(s.Object); hold != nil {
			warnings = append(warnings, fmt.Sprintf("%s has paused %s (%s); this sync writes it all the same.", hold.By, s.Object, hold.Reason))
		}
		if s.Result != nil && s.Action == api.Update && s.Result.Manifest.Options.Replace && len(s.Result.Replaceable()) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has Replace=true, so the fields added by hand go too.", s.Object))
		}
	}
	warnings = slices.Concat(warnings, p.warnings, p.coOwnerWarnings())
	if p.Changes {
		for _, r := range p.Conflicts {
			warnings = append(warnings, r.ConflictProblem(p.LeftInConflict(r)).Error()+", and is left as it is.")
		}
	}
	for _, r := range p.Spared {
		fate := "stays unless you prune"
		if r.Prune.Stays() {
			fate = r.Note
		}
		warnings = append(warnings, fmt.Sprintf("%s is no longer in the source, and %s.", r.Key, fate))
	}
	return warnings
}

// coOwnerWarnings say what follows from adopting objects that a deployment tool has applied server-side.
func (p *Plan) coOwnerWarnings() []string {
	shared := map[string]int{}
	for _, s := range p.Steps {
		if r := s.Result; r != nil && r.Live != nil && r.Live.Record == "" && !r.Manifest.Options.ForceConflicts && !r.Manifest.Options.Replace {
			claims, _ := fields.ParseClaims(r.Live.JSON)
			for _, claim := range claims.Where(compare.IsDeployer) {
				shared[claim.Manager]++
			}
		}
	}
	var warnings []string
	for _, tool := range slices.Sorted(maps.Keys(shared)) {
		warnings = append(warnings, fmt.Sprintf("%s keeps its claim on the fields of %s. One that the source changes later is a conflict until you force it, "+
			"as the sync option ForceConflicts=true does, and one that the source drops stays until you remove it.", tool, text.Count(shared[tool], "object")))
	}
	return warnings
}

// AllOwnedElsewhere reports whether every object is refused as another app's. The hooks are then that app's too, and must not run.
func (p *Plan) AllOwnedElsewhere() bool {
	refused := 0
	for _, s := range p.Steps {
		if !s.Hook && s.Result.Problem != nil && s.Result.Problem.Cause == fault.Conflict && (s.Confirmation == "" || !p.Confirmed) {
			refused++
		}
	}
	return refused > 0 && refused == len(p.Desired.Objects)
}
