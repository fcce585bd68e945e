package remediate

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// offerPatience keeps a source that hangs from holding up the result of a rollback.
const offerPatience = 3 * time.Second

// offerRevert has a rollback end with the offer to make it last.
func offerRevert(ctx context.Context, app *reconcile.App, rollback api.Rollback) (*actions.Proposal, error) {
	p, err := actions.Propose(ctx, app, rollback)
	if err != nil {
		return nil, err
	}
	commit := p.Commit
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		outcome, err := commit(ctx, confirmed)
		if err != nil || outcome == nil {
			return outcome, err
		}
		request, withheld := reconcile.RequestOf(app)
		if withheld != nil || len(request.Sources) == 0 {
			return outcome, nil
		}
		ctx, cancel := context.WithTimeout(ctx, offerPatience)
		defer cancel()
		// Without a past there is only no offer.
		if past, _ := app.Loop().Sources.OpenPast(ctx, request, sources.Earlier{Revisions: desired.Revisions(rollback.Revision)}); past != nil && past.Moved() {
			outcome.Next = append(outcome.Next, api.Offer{Label: "Make it last: revert it in Git", Action: api.Revert{App: app.ID(), Revision: rollback.Revision}})
		}
		return outcome, nil
	}
	return p, nil
}
