package external

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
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
	if unknown = app.State().Unusable; unknown != nil {
		return nil, unknown, nil
	}
	for _, r := range app.Results() {
		// An ignore rule of Argo CD may only hide a field, which a sync then overwrites all the same.
		overwritten := r.Caveats[diff.Ignored] != "" && slices.ContainsFunc(r.WithFate(diff.Ignored), func(field diff.Field) bool { return field.Desired != nil })
		if r.Action == api.ChangeUnknown {
			unknown = cmp.Or(unknown, r.Problem)
		} else if (r.Action != api.None || overwritten) && !r.Prune.Stays() {
			pending = append(pending, r)
		}
	}
	return pending, unknown, nil
}

// showWrites lists objects in a proposal, and makes them part of its hash.
func showWrites(p *actions.Proposal, app *reconcile.App, pending []*compare.Result) {
	stored := app.State().Record
	for _, r := range pending {
		p.Resources, p.Hash = append(p.Resources, r.Resource(stored)), p.Hash+plan.HashOf(r)
	}
}
