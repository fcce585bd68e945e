package external

import (
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// semantics implements compare.Semantics. It predicts what the controller's own sync will do.
type semantics struct{ *link }

func (s semantics) Manager() string { return s.controller.Managers()[0] }

// Managers implements compare.SeveralManagers.
func (s semantics) Managers() []string { return s.controller.Managers() }

func (s semantics) Adjust(in diff.Input) diff.Input {
	state := s.state()
	semantics := state.Prepare(in.Key, in.Desired, in.Live)
	// The live object has the same repeats, and is trimmed only then: without them in the source, they are a difference.
	if shape := fields.ShapeOf(in.Schema); semantics.ClientSide && len(fields.Trim(in.Desired, shape).Repeats) > 0 && in.Live != nil {
		in.Content = in.Live.Content()
		fields.Trim(in.Content, shape)
	}
	in.Rules = slices.Concat(in.Rules, state.Rules(in.Key, in.Desired))
	in.Manager, in.Record, in.ApplySemantics = s.Manager(), "", &semantics
	return in
}

// Review gives the fields their fates under the controller's rules.
func (s semantics) Review(ctx context.Context, in compare.Inputs, r *compare.Result) {
	state := s.state()
	caveats := state.Caveats(r.Manifest.Content(), r.Live)
	// An earlier result may share the slice.
	r.Diff.Fields = slices.DeleteFunc(slices.Clone(r.Diff.Fields), isBookkeeping)
	for i, field := range r.Diff.Fields {
		switch {
		case !field.Fate.OutOfSync():
		case caveats.Untouched != "":
			r.Diff.Fields[i].Fate = diff.Ignored
		default:
			r.Diff.Fields[i].Fate = fateOf(field, s.controller.Managers(), in.Desired.Revision == state.LastApplied && !state.RenderInputs.Release.IsBehind())
		}
	}
	if caveats.Untouched != "" {
		r.Action, r.Problem, r.Note = api.None, nil, caveats.Untouched
		return
	}
	s.reportTrimmed(ctx, r)
	r.Caveats = map[diff.Fate]string{diff.Ignored: caveats.Ignored, diff.Stay: caveats.Added}
	if state.Automatic {
		r.Caveats[diff.Revert] = s.controller.Reverts(state)
	}
}

// reportTrimmed warns of what Adjust has left out of the comparison.
func (s semantics) reportTrimmed(ctx context.Context, r *compare.Result) {
	manifest := r.Manifest.Content()
	if r.Problem != nil || !s.state().Prepare(r.Key, manifest, r.Live).ClientSide {
		return
	}
	// Without a schema nothing is trimmed.
	shape, _ := s.app.Destination().Shape(ctx, r.Type)
	trimmed := fields.Trim(manifest, shape)
	r.Warnings = slices.Clip(r.Warnings)
	for _, repeat := range trimmed.Repeats {
		r.Warnings = append(r.Warnings, repeat+"; the last one is compared")
	}
	if r.Warnings = append(r.Warnings, trimmed.Unknown...); len(trimmed.Unknown) > 0 && r.Action == api.None {
		r.Action, r.Note = api.Update, "the server drops its unknown fields, so it stays out of sync until the source is corrected"
	}
}

// isBookkeeping reports whether a field is one that Argo CD or Flux adds to its own resources, or a request to them.
// Those are objects of a parent app, and would show as changes by hand.
func isBookkeeping(field diff.Field) bool {
	if field.Fate != diff.Stay || len(field.Path) != 3 || fields.LastName(field.Path[:1]) != "metadata" {
		return false
	}
	switch name := fields.LastName(field.Path); fields.LastName(field.Path[:2]) {
	case "finalizers":
		finalizer, _ := field.Live.(string)
		return finalizer == "finalizers.fluxcd.io" || strings.Contains(finalizer, "-delete-finalizer.argocd.argoproj.io")
	case "annotations":
		return strings.HasPrefix(name, "reconcile.fluxcd.io/") || name == "argocd.argoproj.io/refresh"
	}
	return false
}

// fateOf tells a change by hand from a change in the source, by who wrote the field last.
// A removed field has no owner. It counts as removed by hand if the controller has applied this revision already.
func fateOf(field diff.Field, managers []string, revisionApplied bool) diff.Fate {
	theirs := slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool { return slices.Contains(managers, claim.Manager) })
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
	case live.Terminating:
		return prune.Decision{Answer: prune.Terminating, Reason: "is " + prune.BeingDeleted(live), Extraneous: removal.Extraneous}
	case removal.Keep:
		return prune.Decision{Answer: prune.Keep, Reason: removal.Note, Extraneous: removal.Extraneous}
	default:
		return prune.Decision{Answer: prune.Delete, Reason: removal.Note, Extraneous: removal.Extraneous}
	}
}
