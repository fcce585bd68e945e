package external

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// pendingWrites lists what the controller's next sync changes. unknown says why that cannot be told, in whole or in part.
func pendingWrites(ctx context.Context, app *reconcile.App) (pending []*compare.Result, unknown *fault.Error, err error) {
	if err := app.AwaitCurrent(ctx); err != nil {
		return nil, nil, err
	}
	state, view := app.State(), app.View()
	pending, unknown = writesAmong(app.Results())
	if state.Unusable == nil {
		return pending, unknown, nil
	}
	// Without the source, the changes by hand since the last apply are still known. The view has the controller's word on them.
	return slices.DeleteFunc(pending, func(r *compare.Result) bool {
		shown := view.Resource(r.Key)
		return !state.NoSource || shown == nil || shown.Action != api.Update
	}), state.Unusable, nil
}

func writesAmong(results []*compare.Result) (pending []*compare.Result, unknown *fault.Error) {
	for _, r := range results {
		// An ignore rule of Argo CD may only hide a field, which a sync then overwrites all the same.
		overwritten := r.Caveats[diff.Ignored] != "" && slices.ContainsFunc(r.WithFate(diff.Ignored), func(field diff.Field) bool { return field.Desired != nil })
		if r.Action == api.ChangeUnknown {
			unknown = cmp.Or(unknown, r.Problem)
		} else if (r.Action != api.None || overwritten) && !r.Prune.Stays() {
			pending = append(pending, r)
		}
	}
	return pending, unknown
}

// forecast is what the controller will write once it syncs by itself again.
type forecast struct {
	// Inputs have the revision that was judged.
	compare.Inputs
	pending []*compare.Result
	// unknown says why that cannot be told, in whole or in part. down says why the source may have a newer revision.
	unknown, down *fault.Error
	// onlySealed says that nothing is unknown but the values from secrets that could not be compared.
	onlySealed bool
}

// followsSource reports whether a new commit reaches the controller. It does not while Flux's source is suspended.
func (l *link) followsSource() bool {
	state := l.state()
	return len(state.Definition.Sources) > 0 && state.RenderInputs.Release == nil && (state.Refresh.Object == l.key || !state.Refresh.Suspended)
}

// foresee compares the cluster with the newest revision of the source, whatever we and the controller have cached.
func (l *link) foresee(ctx context.Context) (f forecast, err error) {
	newest := ""
	if l.followsSource() {
		if newest, f.down, err = l.app.AwaitNewest(ctx); err != nil {
			return f, err
		}
	}
	if f.pending, f.unknown, err = pendingWrites(ctx, l.app); err != nil {
		return f, err
	}
	f.Inputs = l.app.State().Inputs
	defer func() {
		if f.Desired != nil && f.unknown == nil {
			// A change by hand may be among the values that were not compared.
			f.unknown = desired.Unknown(f.Desired.Rendered)
			f.onlySealed = f.unknown != nil
		}
	}()
	if state := l.state(); state.RenderInputs.Pins == nil || !state.Lacks(newest) {
		return f, nil
	}
	// The app's own diff is of the revision that Flux has fetched.
	if f.Inputs, err = l.app.UnpinnedInputs(ctx); err != nil {
		return forecast{unknown: fault.From(err, fault.Diff)}, ctx.Err()
	}
	f.pending, f.unknown = writesAmong(l.compareAll(ctx, f.Inputs))
	return f, ctx.Err()
}

// compareAll compares the objects of another revision, and those of the app that it lacks.
func (l *link) compareAll(ctx context.Context, in compare.Inputs) (results []*compare.Result) {
	keys := slices.Collect(maps.Keys(in.Desired.ByKey))
	for _, r := range l.app.Results() {
		keys = append(keys, r.Key)
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	for _, key := range slices.Compact(keys) {
		results = append(results, l.app.Comparer().Compare(ctx, in, key, nil))
	}
	return results
}

// caveats are the warnings that a diff of these inputs rests on.
func (l *link) caveats(in compare.Inputs) []string {
	caveats := slices.Concat(actions.Caveats(in), l.state().Warnings)
	if in.Desired != nil && in.Desired.Fetched.FromArtifact() && !mustFetch(l.state(), in.Desired) {
		caveats = append(caveats, "This preview shows what Flux last fetched, and the source was not checked for anything newer. Flux applies this now. A newer revision follows after Flux's next fetch.")
	}
	return caveats
}

// showWrites lists objects in a proposal, and makes them part of its hash.
func showWrites(p *actions.Proposal, app *reconcile.App, pending []*compare.Result) {
	stored := app.State().Record
	for _, r := range pending {
		p.Resources, p.Hash = append(p.Resources, r.Resource(stored)), p.Hash+plan.HashOf(r)
	}
}
