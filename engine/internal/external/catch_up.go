package external

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// A controller applies the revision that it has cached, which may be minutes older than the one that a person has just
// seen in the diff. The functions here bring it up to date before it is let loose on the app.

const (
	// refreshTimeout bounds the wait for a refresh that must succeed. lookTimeout bounds a wait that is only a precaution.
	refreshTimeout = time.Minute
	lookTimeout    = 10 * time.Second
)

// fetches reports whether a refresh can change what is compared. A HelmRelease is judged by the chart that Flux has.
func (l *link) fetches() bool {
	state := l.state()
	return state.Refresh.Object == l.key || len(state.Definition.Sources) > 0 && state.RenderInputs.Release == nil
}

// cannotRefresh reports whether it is no use to wait for a refresh, because the controller is silent or cannot read the source.
func cannotRefresh(state *foreign.App) bool {
	return !state.Refresh.Suspended && (state.Refresh.Overdue() || readFailure(state) != nil)
}

func readFailure(state *foreign.App) *fault.Error {
	if i := slices.IndexFunc(state.Problems, func(problem *fault.Error) bool { return problem.Phase == fault.Read }); i >= 0 {
		return state.Problems[i]
	}
	return nil
}

// mayExpire reports whether the source's server has just confirmed that the controller has its newest revision.
func (l *link) mayExpire(hold *foreign.Hold, state *foreign.App, judged *desired.State) bool {
	if desired.Unknown(judged.Rendered) != nil {
		// A change by hand may be among the values that were not compared.
		return false
	}
	if judged.Applied != "" || state.RenderInputs.Release.IsBehind() {
		// An upgrade may follow that nobody has seen.
		return false
	}
	if !l.followsSource() {
		return true
	}
	if judged.Fetched.FromArtifact() {
		return mustFetch(state, judged) && l.fetchedSince(state, hold.Until)
	}
	newest, down, answered := l.newest.Answer(l.app, hold.Until)
	return answered && !down && !state.Lacks(newest) && (state.RenderInputs.Pins != nil || newest == judged.Head)
}

// askToRefresh leaves a request alone that is still unanswered, since that may be for a hard refresh.
func (l *link) askToRefresh(ctx context.Context) error {
	if l.state().Refresh.Pending() {
		return nil
	}
	defer l.stale.Store(true)
	return l.editor.send(ctx, l.controller.Refresh(l.state(), false, time.Now()))
}

// nudge asks for a refresh as a precaution, and does not fail.
func (l *link) nudge(ctx context.Context) {
	refresh := l.state().Refresh
	if refresh.Object == l.key {
		// The controller finds the request on the app's own resource before it next compares, so there is no need to wait.
		_ = l.askToRefresh(ctx)
	} else if !refresh.Suspended && l.askToRefresh(ctx) == nil {
		_ = l.until(ctx, lookTimeout, func(state *foreign.App) bool { return !state.Refresh.Pending() || cannotRefresh(state) })
	}
}

// catchUp returns once the controller has the revision that was judged, or a newer one that changes nothing.
func (l *link) catchUp(ctx context.Context, wanted string) error {
	if !l.state().Lacks(wanted) {
		return nil
	}
	// The answer to an earlier request may be from before the merge, so it is followed by one of our own.
	for ours := false; !ours && l.state().Lacks(wanted); {
		ours = !l.state().Refresh.Pending()
		if err := l.askToRefresh(ctx); err != nil {
			return l.notResumed(wanted, "it cannot be asked to refresh: "+err.Error(), "Resume once it has polled the source.")
		}
		if l.until(ctx, refreshTimeout, func(state *foreign.App) bool { return !state.Refresh.Pending() || !state.Lacks(wanted) }) != nil {
			return l.notResumed(wanted, "it has not answered a refresh", "Try again. "+l.state().ReadLogs())
		}
	}
	if failure := readFailure(l.state()); failure != nil && l.state().Lacks(wanted) {
		return l.notResumed(wanted, "its refresh has failed: "+failure.Message, failure.Remedy)
	}
	return l.judgeAgain(ctx, wanted)
}

// judgeAgain checks that the preview still holds for the revision that the controller has after its refresh.
func (l *link) judgeAgain(ctx context.Context, judged string) error {
	if !l.state().Lacks(judged) {
		return nil
	}
	l.app.Refresh()
	f, err := l.foresee(ctx)
	switch ours := revisionOf(f.Desired); {
	case err != nil:
		return err
	case f.unknown == nil && ours == judged:
		return l.notResumed(judged, "a refresh has not changed that",
			"Check that both read the same repository and target. To resume all the same, undo by hand the edits that --dry-run lists.")
	case f.unknown != nil || len(f.pending) > 0 || l.state().Lacks(ours):
		return api.ErrPreviewStale
	}
	return nil
}

func (l *link) notResumed(wanted, why, remedy string) error {
	return api.Refusal(remedy, "nothing was resumed: %s would apply %s and not %s, and %s",
		l.product(), text.Revision(l.state().Revision), text.Revision(wanted), why)
}

// revisionOf is empty for an app without a diff.
func revisionOf(d *desired.State) string {
	if d == nil {
		return ""
	}
	return d.Revision
}
