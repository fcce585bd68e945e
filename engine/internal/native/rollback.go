package native

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// rollbackHeadStart is how long auto-sync leaves a rollback to the person's own sync. Otherwise both would run its hooks.
const rollbackHeadStart = time.Minute

// history implements actions.Historian.
type history struct{ syncs syncs }

func (h history) Rollback(ctx context.Context, action api.Rollback) (*actions.Proposal, error) {
	app := h.syncs.app
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return nil, err
	}
	in, err := app.InputsAt(ctx, action.Revision)
	if err != nil {
		return nil, err
	}
	rollback := &record.Rollback{From: in.Desired.Head, To: in.Desired.Revision, By: app.Home().Person(ctx)}
	in.Record = in.Record.Clone()
	in.Record.Rollback = rollback
	planned := plan.Rollback(in, rollback.By, compareAll(ctx, app, in))
	if problem := planned.SealedProblem(); problem != nil {
		return nil, problem
	}

	p := h.syncs.propose(ctx, "Roll "+app.ID().Name+" back to "+text.Revision(rollback.To), planned)
	p.Nothing, p.Hash = false, p.Hash+rollback.From
	if rollback.To == rollback.From {
		rollback = nil
		p.Notes = append(p.Notes, "This is the source's own revision, so the app follows its source again.")
	} else {
		p.Notes = append(p.Notes, "It stays there, and "+text.Revision(rollback.From)+" is skipped, until the source has a newer revision.")
	}
	hotfixes := strings.Join(planned.HeldHotfixes(), "; ")
	if hotfixes != "" {
		p.Confirmations = append(p.Confirmations, "Revert the changes by hand that are held: "+hotfixes)
		p.Indivisible = true
	}
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		if hotfixes != "" && !confirmed {
			return nil, api.Refusal(actions.ConfirmIt, "nothing was rolled back, since that would revert %s", hotfixes)
		}
		return h.commit(ctx, planned, rollback, confirmed)
	}
	return p, nil
}

// compareAll compares every object of a desired state that the app has not taken in, and of the inventory.
func compareAll(ctx context.Context, app *reconcile.App, in compare.Inputs) (results []*compare.Result) {
	keys := slices.Collect(maps.Keys(in.Desired.ByKey))
	for key := range in.Record.Inventory {
		if in.Desired.ByKey[key] == nil {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		results = append(results, app.Comparer().Compare(ctx, in, key, app.Result(key)))
	}
	return results
}

// commit stores the rollback, or with nil ends one. It then syncs the app as any person would.
func (h history) commit(ctx context.Context, previewed *plan.Plan, rollback *record.Rollback, confirmed bool) (*api.Outcome, error) {
	app, syncer := h.syncs.app, h.syncs.syncer
	err := syncer.Requester().Instruct(ctx, func(r *record.Record) {
		if r.Rollback = rollback; len(previewed.Desired.Hooks) > 0 {
			r.YieldUntil = time.Now().UTC().Add(rollbackHeadStart).Truncate(time.Second)
		}
	})
	if err != nil {
		return nil, err
	}
	syncer.Reread()
	if err := app.AwaitCurrent(ctx); err != nil {
		return nil, err
	}
	now, err := syncer.Plan(plan.Options{By: previewed.By})
	if err != nil {
		return nil, err
	}
	// The yes counts only for the very questions that were asked.
	asked := previewed.Confirmations()
	now.Confirmed = confirmed && len(asked) > 0 && slices.Equal(now.Confirmations(), asked)
	outcome, err := h.syncs.run(ctx, now)
	if outcome != nil {
		outcome.Summary = app.ID().Name + " is at " + text.Revision(previewed.Desired.Revision) + ": " + outcome.Summary
	}
	return outcome, err
}
