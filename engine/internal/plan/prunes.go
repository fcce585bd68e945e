package plan

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

func (p *Plan) addPrune(r *compare.Result) {
	if !p.Changes {
		return
	}
	// The sync marks the object as retired in the record, even if it does not delete it. Only then may another app take it over.
	p.Due = p.Due || (r.Problem == nil && !r.Gone() && !p.Record.Inventory[r.Key].Retired)
	if r.Action != api.Prune {
		return
	}
	confirmation := prune.Confirmation(r.Key, r.Prune, prune.RestOfSync{EmptiesApp: p.emptiesApp()})
	if r.Prune.Stays() || !p.Prune || (p.Automatic && confirmation != "") {
		p.Spared = append(p.Spared, r)
		return
	}
	p.Steps, p.Due = append(p.Steps, pruneStep(r, confirmation)), true
}

func pruneStep(r *compare.Result, confirmation string) *Step {
	s := api.Step{Object: r.Key, Stage: desired.Sync, Wave: r.Prune.Wave, Action: api.Prune, State: api.StepPending}
	return &Step{Step: s, Result: r, Confirmation: confirmation}
}

func (p *Plan) prunes() []*Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return s.Action != api.Prune })
}

func (p *Plan) emptiesApp() bool { return len(p.Desired.Objects) == 0 && !p.Definition.AllowEmpty }

// reviewPrunes holds each prune against the rest of the app. It returns the value for HeldBack.
func (p *Plan) reviewPrunes(all Results) map[cluster.Key]string {
	prunes := p.prunes()
	if len(prunes) == 0 {
		return nil
	}
	references, heldBack := p.referencesLeft(all), map[cluster.Key]string{}
	// Few writes can be blocked, which saves holding each prune against them all.
	blockable := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool {
		return s.Hook || s.Action == api.Prune || (s.Result.Problem == nil && !s.Object.Is("", "Service"))
	})
	for _, s := range prunes {
		sync := prune.RestOfSync{EmptiesApp: p.emptiesApp(), NeededBy: references.To(s.Object)}
		s.clearsFor, sync.InTheWay = firstBlockedBy(s.Result.Live, blockable)
		s.Confirmation = prune.Confirmation(s.Object, s.Result.Prune, sync)
		switch heldBack[s.Object] = ""; {
		case sync.NeededBy != "":
			// For example, a paused Deployment still names its last generated ConfigMap.
			heldBack[s.Object] = "is not pruned while " + sync.NeededBy + " names it"
		case sync.InTheWay != "":
			heldBack[s.Object] = sync.InTheWay + "; a sync by hand prunes it first, on a yes"
		}
	}
	if p.Whole() {
		p.followTerminating(prunes, all, heldBack)
	}
	return heldBack
}

// firstBlockedBy finds the earliest write that cannot succeed while an object exists, and says why.
func firstBlockedBy(old *cluster.Object, writes []*Step) (first *Step, reason string) {
	for _, s := range writes {
		if first != nil && first.Wave <= s.Wave {
			continue
		}
		if held := prune.InTheWay(old, s.Result.Manifest, s.Result.Problem); held != "" {
			first, reason = s, held
		}
	}
	return first, reason
}

// followTerminating keeps each prune behind the objects that an earlier sync has deleted, and that are not gone yet.
// A person's sync gets a step that waits for them. The loop does not wait, since it heals nothing during a sync.
func (p *Plan) followTerminating(prunes []*Step, all Results, heldBack map[cluster.Key]string) {
	var terminating []*compare.Result
	for r := range all.All() {
		if r.Prune.Answer == prune.Terminating {
			terminating = append(terminating, r)
		}
	}
	if terminating == nil {
		return
	}
	slices.SortFunc(terminating, func(a, b *compare.Result) int { return a.Key.Compare(b.Key) })
	turns := turnsOf(prunes, terminating)
	for _, r := range terminating {
		awaited := false
		for _, s := range prunes {
			if s.clearsFor == nil && turns[r.Key].Compare(turns[s.Object]) < 0 {
				awaited, heldBack[s.Object] = true, cmp.Or(heldBack[s.Object], "is pruned once "+r.Key.String()+" is gone")
			}
		}
		if awaited && !p.Automatic {
			p.Steps, p.Spared = append(p.Steps, pruneStep(r, "")), slices.DeleteFunc(p.Spared, func(spared *compare.Result) bool { return spared.Key == r.Key })
		}
	}
}

func turnsOf(prunes []*Step, others []*compare.Result) map[cluster.Key]prune.Turn {
	var doomed []prune.Doomed
	add := func(r *compare.Result) {
		doomed = append(doomed, prune.Doomed{Live: r.Live, Wave: r.Prune.Wave, Last: r.Prune.Options.PruneLast})
	}
	for _, s := range prunes {
		add(s.Result)
	}
	for _, r := range others {
		add(r)
	}
	return prune.Turns(doomed)
}

// byKey is Results for those of a revision that the app has not taken in.
type byKey map[cluster.Key]*compare.Result

func resultList(results []*compare.Result) Results {
	all := byKey{}
	for _, r := range results {
		all[r.Key] = r
	}
	return all
}

func (all byKey) Of(key cluster.Key) *compare.Result { return all[key] }
func (all byKey) All() iter.Seq[*compare.Result]     { return maps.Values(all) }

// referencesLeft collects the differing fields that this plan does not write.
func (p *Plan) referencesLeft(all Results) prune.References {
	written := map[cluster.Key]bool{}
	for _, s := range p.Steps {
		written[s.Object] = s.Confirmation == ""
	}
	references := prune.References{}
	for _, m := range p.Desired.Objects {
		r := all.Of(m.Key)
		if r == nil || r.Manifest == nil {
			continue
		}
		for _, field := range r.Diff.Fields {
			if !written[m.Key] || !field.Fate.OutOfSync() || p.Choose(r, field) != diff.Apply {
				references.Add(m.Key, field)
			}
		}
	}
	return references
}
