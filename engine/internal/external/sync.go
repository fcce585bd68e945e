package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// syncs asks the controller to sync, cancel, refresh and roll back.
type syncs struct{ *link }

func (s syncs) sync(ctx context.Context, action api.Sync) (*actions.Proposal, error) {
	pending, unknown, err := pendingWrites(ctx, s.app)
	if err != nil {
		return nil, err
	}
	if err := actions.CheckObjects(s.app, action.Objects...); err != nil {
		return nil, err
	}
	in := s.app.State().Inputs
	previewed, unseen := effectOf(pending, unknown, in.Desired), mustFetch(s.state(), in.Desired)
	request := foreign.SyncRequest{By: s.app.Home().Person(ctx), Objects: action.Objects, Prune: action.Prune || in.Definition.Prune}
	p := actions.New("Sync "+s.app.ID().Name, s.product()+" is asked to sync it, and does so by its own rules, hooks included.")
	if len(action.Objects) > 0 {
		p.Notes = []string{s.product() + " is asked to sync these objects only, and runs no hook."}
		pending = slices.DeleteFunc(pending, func(r *compare.Result) bool { return !slices.Contains(action.Objects, r.Key) })
	}
	if in.Desired != nil {
		request.Revision = in.Desired.Revision
	}
	if !request.Prune && slices.ContainsFunc(pending, isPrune) {
		pruning := action
		pruning.Prune = true
		pending, p.Offers = slices.DeleteFunc(pending, isPrune), []api.Offer{{Label: "Sync and prune", Action: pruning}}
	}
	s.warn(p, pending, in)
	if unknown != nil {
		p.Warnings = append(p.Warnings, "What it will write cannot be told: "+unknown.Error())
		if request.Prune {
			p.Confirmations = append(p.Confirmations, "Sync and prune without knowing what will be deleted")
		}
	}
	request.Drifted, p.Hash = len(pending) > 0, request.Revision
	if caveat, confirmation := s.controller.Syncing(s.state(), request); caveat != "" {
		if p.Warnings = append(p.Warnings, caveat); confirmation != "" {
			p.Confirmations = append(p.Confirmations, confirmation)
		}
	}
	showWrites(p, s.app, pending)
	// Where another resource fetches for the app, it may lack a fix that was merged a moment ago.
	askSource := request.Drifted && !unseen && s.followsSource() && flux.Fetches(s.state().Refresh.Object)
	if askSource {
		p.Notes = append(p.Notes, "If there is a newer revision than "+text.Revision(s.state().Revision)+", "+s.product()+" is first asked to fetch it, and applies that.")
	}
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		if askSource {
			if newest, down := s.app.AskSource(ctx); down != nil || s.state().Lacks(newest) {
				s.nudge(ctx)
			}
		}
		if err := s.request(ctx, request, false); err != nil {
			return nil, err
		}
		if !action.Wait {
			return &api.Outcome{Summary: s.product() + " has been asked to sync"}, nil
		}
		return s.await(ctx, cmp.Or(action.Timeout, plan.DefaultTimeout))
	}
	if unseen {
		s.fetchFirst(ctx, p, previewed, "Sync", "synced")
	}
	return p, s.request(ctx, request, true)
}

func isPrune(r *compare.Result) bool { return r.Action == api.Prune }

func (s syncs) warn(p *actions.Proposal, pending []*compare.Result, in compare.Inputs) {
	if in.Desired != nil {
		if down := cmp.Or(in.Desired.Rendered.Stale, readFailure(s.state())); down != nil {
			p.Warnings = append(p.Warnings, "The source is down, so this is its last good revision: "+down.Message)
		}
	}
	p.Warnings = append(p.Warnings, s.caveats(in)...)
	if hold := in.Record.Pause; hold != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s has paused this app (%s). It stays paused.", hold.By, hold.Reason))
	}
	overwritesIgnored := false
	for _, r := range pending {
		if isPrune(r) && (prune.AlwaysHoldsData(r.Key) || len(in.Desired.Objects) == 0) {
			p.Confirmations = append(p.Confirmations, "Delete "+r.Key.String())
		}
		if caveat := r.Caveats[diff.Ignored]; caveat != "" && r.Has(diff.Ignored) {
			p.Warnings, overwritesIgnored = append(p.Warnings, fmt.Sprintf("%s has a field that is %s.", r.Key, caveat)), true
		}
	}
	if overwritesIgnored {
		p.Offers = append(p.Offers, rules(s).offerRespect()...)
	}
}

func (s syncs) request(ctx context.Context, request foreign.SyncRequest, dryRun bool) error {
	request.Now = time.Now()
	_, err := s.editor.mergePatch(ctx, s.key, dryRun, func(live *cluster.Object) (map[string]any, error) {
		return s.controller.Sync(s.state(), live.Content(), request)
	})
	return err
}

// await waits until the sync that was asked for has ended, and the app is healthy.
func (s syncs) await(ctx context.Context, timeout time.Duration) (*api.Outcome, error) {
	err := s.until(ctx, timeout, func(state *foreign.App) bool {
		// Until the controller has looked again, its health and its errors are those from before the sync.
		current := state.Operation == nil || !state.ReconciledAt.Before(state.Operation.Finished)
		concluded := len(state.Problems) > 0 || state.Health == string(api.Healthy) || state.Health == string(api.Suspended)
		return !state.Busy && (s.controller.SyncFailure(state) != nil || current && concluded)
	})
	state, view := s.state(), s.app.View()
	outcome := &api.Outcome{Summary: s.product() + " has synced it", Operation: operationOf(state.Operation, view)}
	switch failure := s.controller.SyncFailure(state); {
	case err != nil:
		outcome.Summary = s.product() + " has been asked to sync"
		return outcome, fault.New(fault.Apply, fault.Timeout, "`reconsole status` shows how far it has come.", "%s was not synced and healthy after %s%s", s.app.ID(), text.Age(timeout), lingering(view))
	case failure != nil:
		outcome.Summary = s.product() + "'s sync has not succeeded"
		return outcome, failure
	case len(state.Problems) > 0:
		outcome.Summary = s.product() + "'s sync has failed"
		return outcome, state.Problems[0]
	}
	return outcome, nil
}

// lingering continues a sentence with the first of an app's objects that is being deleted, if there is one.
func lingering(view *api.App) string {
	for _, resource := range view.Resources {
		if resource.Deletion != "" {
			return ": " + resource.ID.String() + " is " + resource.Deletion
		}
	}
	return ""
}

func (s syncs) rollback(ctx context.Context, action api.Rollback) (*actions.Proposal, error) {
	request := foreign.SyncRequest{By: s.app.Home().Person(ctx), Revision: action.Revision, Rollback: true}
	if err := s.request(ctx, request, true); err != nil {
		return nil, err
	}
	p := actions.New("Roll "+s.app.ID().Name+" back to "+text.Revision(action.Revision),
		s.product()+" is asked to sync that revision with the options that it had then. Nothing is pruned.")
	if pending, err := s.writesOfRollback(ctx, action.Revision); err != nil {
		p.Warnings = []string{"What that will change cannot be told: " + err.Error()}
	} else {
		showWrites(p, s.app, pending)
	}
	var pausing *holdPlan
	if s.state().Automatic {
		var err error
		if pausing, err = holds(s).plan(ctx, false); err != nil {
			return nil, err
		}
		p.Notes = append(p.Notes, "The app is paused first, or auto-sync would undo the rollback. Resume it once the source is mended.")
		pausing.describe(p)
	}
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		if pausing != nil {
			if err := pausing.commit(ctx, api.RolledBackTo+text.Revision(action.Revision), 0); err != nil {
				return nil, err
			}
		}
		return &api.Outcome{Summary: s.product() + " has been asked to roll back"}, s.request(ctx, request, false)
	}
	return p, nil
}

// writesOfRollback compares the cluster with an earlier revision.
func (s syncs) writesOfRollback(ctx context.Context, revision string) (pending []*compare.Result, err error) {
	state := s.state()
	if state.RenderInputs.Missing != nil {
		return nil, state.RenderInputs.Missing
	}
	if slices.ContainsFunc(state.Redefined, func(deployed string) bool { return strings.HasPrefix(deployed, revision) }) {
		return nil, errors.New("the app had another source or other options then")
	}
	in, err := s.app.InputsAt(ctx, revision)
	if err != nil {
		return nil, err
	}
	for _, m := range in.Desired.Objects {
		if r := s.app.Comparer().Compare(ctx, in, m.Key, nil); r.Action != api.None {
			pending = append(pending, r)
		}
	}
	return pending, nil
}

func (s syncs) cancel(ctx context.Context, _ api.Cancel) (*actions.Proposal, error) {
	if err := s.terminate(ctx, true); err != nil {
		return nil, err
	}
	if !s.state().Busy {
		return nil, api.Refusal("There is nothing to cancel.", "no sync of %s is running", s.app.ID())
	}
	p := actions.New("Cancel the sync of "+s.app.ID().Name, s.product()+" is asked to end it. What has been written stays.")
	return p.OnCommit(s.product()+" has been asked to end the sync", func(ctx context.Context) error { return s.terminate(ctx, false) }), nil
}

func (s syncs) terminate(ctx context.Context, dryRun bool) error {
	_, err := s.editor.mergePatch(ctx, s.key, dryRun, func(live *cluster.Object) (map[string]any, error) { return s.controller.Terminate(live.Content()) })
	return err
}

func (s syncs) refresh(_ context.Context, action api.Refresh) (*actions.Proposal, error) {
	p := actions.New("Have "+s.product()+" refresh "+s.app.ID().Name, s.product()+" is asked to look at the source now. If it syncs automatically, it applies what it finds.")
	if refresh := s.state().Refresh; refresh.Suspended {
		p.Warnings = []string{refresh.Object.String() + " is suspended, so " + s.product() + " does not answer until that is lifted."}
	}
	return p.OnCommit(s.product()+" has been asked to refresh", func(ctx context.Context) error {
		s.app.Refresh()
		return s.editor.send(ctx, s.controller.Refresh(s.state(), action.Hard, time.Now()))
	}), nil
}
