package external

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/fault"
)

// catchUp compares the controller's revision with the source's. That cannot be done for a source of which we see only
// the controller's artifact, nor for the index of a chart repository. There the controller is always asked to fetch.

// mustFetch reports whether only a fetch by the controller tells that it has what the source has. d may be nil.
func mustFetch(state *foreign.App, d *desired.State) bool {
	if state.Refresh.Suspended || !flux.Fetches(state.Refresh.Object) {
		return false
	}
	if release := state.RenderInputs.Release; release != nil {
		return release.Unbuilt != ""
	}
	return d != nil && d.Fetched.FromArtifact()
}

// fetchFailure leaves out the app's own failures to read, which a fetch may well mend.
func fetchFailure(state *foreign.App) *fault.Error {
	if i := slices.IndexFunc(state.Problems, func(problem *fault.Error) bool { return problem.Object == state.Refresh.Object.String() }); i >= 0 {
		return state.Problems[i]
	}
	return nil
}

// effect is what a preview has shown, in a form that can be compared.
type effect struct {
	writes string
	// partial says that more may be written than that.
	partial bool
}

func effectOf(pending []*compare.Result, unknown *fault.Error, d *desired.State) effect {
	e := effect{partial: unknown != nil || d == nil || d.Applied != "" || desired.Unknown(d.Rendered) != nil}
	for _, r := range pending {
		e.writes += plan.HashOf(r)
	}
	if len(pending) > 0 {
		// An object's hash leaves the desired values to the revision.
		e.writes += revisionOf(d)
	}
	return e
}

// covers reports whether someone who has agreed to e has agreed to now.
func (e effect) covers(now effect) bool {
	return (now.writes == "" || now.writes == e.writes) && (e.partial || !now.partial)
}

// fetchFirst has a proposal wait for the controller's source to fetch, and go on only if its preview still holds.
// verb and done name the action, as in Sync and synced.
func (l *link) fetchFirst(ctx context.Context, p *actions.Proposal, previewed effect, verb, done string) {
	state := l.state()
	source := state.Refresh.Object
	var obstacle error
	for _, patch := range l.controller.Refresh(state, false, time.Now()) {
		_, obstacle = l.editor.mergePatch(ctx, patch.Object, true, func(*cluster.Object) (map[string]any, error) { return patch.Body, nil })
	}
	if obstacle != nil && fault.From(obstacle, fault.Apply).Cause == fault.NotFound {
		// A HelmChart that is yet to be made has nothing cached.
		return
	}
	blind := obstacle != nil || fetchFailure(state) != nil || state.Refresh.Overdue()
	switch {
	case obstacle != nil:
		p.Warnings = append(p.Warnings, source.String()+" cannot be asked to fetch: "+obstacle.Error())
	case state.Automatic:
		p.Notes = append(p.Notes, source.String()+" is first asked to fetch. If it finds a newer revision, "+l.product()+" applies that at once.")
	default:
		p.Notes = append(p.Notes, source.String()+" is first asked to fetch. If that changes what is written, you get a new preview.")
	}
	if blind && previewed.writes != "" {
		p.Confirmations = append(p.Confirmations, verb+" although "+l.product()+" cannot refresh, and may apply an older revision")
	}
	commit := p.Commit
	p.Hash += previewed.writes
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		patience := refreshTimeout
		if blind {
			patience = lookTimeout
		}
		if why := l.fetch(ctx, patience); why != nil && !blind {
			return nil, api.Refusal(why.Remedy, "nothing was %s: %s may be behind, and %s", done, source, why.Message)
		}
		pending, unknown, err := pendingWrites(ctx, l.app)
		if err != nil {
			return nil, err
		}
		if !previewed.covers(effectOf(pending, unknown, l.app.State().Desired)) {
			return nil, api.ErrPreviewStale
		}
		return commit(ctx, confirmed)
	}
}

// fetch asks the controller's source to fetch, and waits for that. The answer to an earlier request may be from before
// a merge, so this one replaces any that is unanswered.
func (l *link) fetch(ctx context.Context, patience time.Duration) *fault.Error {
	asked, before := time.Now(), l.state().Refresh.Answered
	if err := l.editor.send(ctx, l.controller.Refresh(l.state(), false, asked)); err != nil {
		return fault.New(fault.Read, fault.Other, "Try again.", "it cannot be asked to fetch: %v", err)
	}
	l.stale.Store(true)
	answered := func(state *foreign.App) bool {
		return !state.Refresh.Answered.Equal(before) && !state.Refresh.Answered.Before(asked)
	}
	if l.until(ctx, patience, answered) != nil {
		return fault.New(fault.Read, fault.Timeout, "Try again. `reconsole tree --sources` shows its state.", "it has not answered the request to fetch")
	}
	if failure := fetchFailure(l.state()); failure != nil {
		return fault.New(fault.Read, failure.Cause, failure.Remedy, "its fetch has failed: %s", failure.Message)
	}
	if release := l.state().RenderInputs.Release; release != nil && l.state().Automatic {
		// The chart is built next, and a sync that came before that would fail. If it is never built, the sync says why.
		_ = l.until(ctx, lookTimeout, func(state *foreign.App) bool { return state.RenderInputs.Release.Unbuilt == "" })
	}
	return nil
}

// fetchedSince reports whether the controller's source has just fetched, on a request made after since.
// If there is no such request, it makes one. The answer has the app steered again.
func (l *link) fetchedSince(state *foreign.App, since time.Time) bool {
	if answered := state.Refresh.Answered; !answered.Before(since) && time.Since(answered) < refreshTimeout {
		return fetchFailure(state) == nil
	}
	if err := l.askToRefresh(l.apps.loop.Context()); err != nil {
		l.app.Log().Error("an expired hold stays, because its source cannot be asked to fetch", "error", err)
	}
	return false
}
