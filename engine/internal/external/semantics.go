package external

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// semantics implements compare.Semantics. It predicts what the controller's own sync will do.
type semantics struct{ *link }

func (s semantics) Manager() string { return s.controller.Manager() }

func (s semantics) Adjust(in diff.Input) diff.Input {
	state := s.state()
	semantics := state.Prepare(in.Key, in.Desired, in.Live)
	in.Rules = slices.Concat(in.Rules, state.Rules(in.Key, in.Desired))
	// Argo CD and Flux take every field that the source sets, even one that an autoscaler owns.
	in.Manager, in.Record, in.ApplySemantics, in.Autoscaled, in.AutoscalersUnknown = s.Manager(), "", &semantics, false, false
	return in
}

// Review gives the fields their fates under the controller's rules.
func (s semantics) Review(_ context.Context, in compare.Inputs, r *compare.Result) {
	state := s.state()
	caveats := state.Caveats(r.Manifest.Content(), r.Live)
	// An earlier result may share the slice.
	r.Diff.Fields = slices.Clone(r.Diff.Fields)
	for i, field := range r.Diff.Fields {
		switch {
		case !field.Fate.OutOfSync():
		case caveats.Untouched != "":
			r.Diff.Fields[i].Fate = diff.Ignored
		default:
			r.Diff.Fields[i].Fate = fateOf(field, s.Manager(), in.Desired.Revision == state.LastApplied)
		}
	}
	if caveats.Untouched != "" {
		r.Action, r.Problem, r.Note = api.None, nil, caveats.Untouched
		return
	}
	r.Caveats = map[diff.Fate]string{diff.Ignored: caveats.Ignored, diff.Stay: caveats.Added}
	if state.Automatic {
		r.Caveats[diff.Revert] = s.controller.Reverts(state)
	}
}

// fateOf tells a change by hand from a change in the source, by who wrote the field last.
// A removed field has no owner. It counts as removed by hand if the controller has applied this revision already.
func fateOf(field diff.Field, manager string, revisionApplied bool) diff.Fate {
	theirs := slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool { return claim.Manager == manager })
	if !theirs && (len(field.Owners) > 0 || revisionApplied) {
		return diff.Revert
	}
	return diff.Change
}

// Prune gives the controller's decision, and not that of our own filters.
func (s semantics) Prune(_ context.Context, in compare.Inputs, key cluster.Key, live *cluster.Object) prune.Decision {
	if live == nil || in.Desired.Unmanaged[key] {
		return prune.Decision{Answer: prune.Forget}
	}
	switch removal := s.state().Removal(live); {
	case removal.Untracked:
		return prune.Decision{Answer: prune.Forget}
	case removal.Keep:
		return prune.Decision{Answer: prune.Keep, Reason: removal.Note, Extraneous: removal.Extraneous}
	default:
		return prune.Decision{Answer: prune.Delete, Reason: removal.Note, Extraneous: removal.Extraneous}
	}
}
