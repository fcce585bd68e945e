package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// syncs implements actions.Syncer and actions.Refresher.
type syncs struct {
	app    *reconcile.App
	syncer *reconcile.Syncer
}

func (s syncs) Sync(ctx context.Context, action api.Sync) (*actions.Proposal, error) {
	if err := actions.AwaitWritable(ctx, s.app); err != nil {
		return nil, err
	}
	options := plan.Options{By: s.app.Home().Person(ctx), Prune: action.Prune, Force: action.ForceConflicts, Wait: action.Wait, Timeout: action.Timeout}
	if len(action.Objects) > 0 {
		options.Only = action.Objects
	}
	if err := actions.CheckObjects(s.app, action.Objects...); err != nil {
		return nil, err
	}
	planned, err := s.syncer.Plan(options)
	if err != nil {
		return nil, err
	}
	doubts, err := s.syncer.CheckCurrent(planned)
	if err != nil {
		return nil, err
	}
	p := s.propose(ctx, "Sync "+s.app.ID().Name, planned)
	p.Warnings = slices.Concat(p.Warnings, doubts, actions.Caveats(planned.Inputs))
	if stale := planned.Desired.Rendered.Stale; stale != nil {
		// The cached revision is applied, but the sync still fails: nobody knows whether the cluster now matches the source.
		commit := p.Commit
		p.Failure = cmp.Or(p.Failure, stale)
		p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
			outcome, err := commit(ctx, confirmed)
			return outcome, cmp.Or(err, error(stale))
		}
	}
	if planned.Record.LastAttempted == "" {
		p.Warnings = append(p.Warnings, s.syncer.LeftBehind()...)
	}
	p.Offers = furtherSyncs(action, planned)
	warnOfReleases(ctx, s.app, p)
	return p, nil
}

// furtherSyncs offers to do what a sync leaves: to prune, and to take the fields in conflict.
func furtherSyncs(action api.Sync, planned *plan.Plan) (offers []api.Offer) {
	if slices.ContainsFunc(planned.Spared, func(r *compare.Result) bool { return !r.Prune.Stays() }) {
		pruning := action
		pruning.Prune = true
		offers = append(offers, api.Offer{Label: "Sync and prune", Action: pruning})
	}
	if !action.ForceConflicts && slices.ContainsFunc(planned.Conflicts, func(r *compare.Result) bool {
		return slices.ContainsFunc(r.WithFate(diff.Conflict), func(field diff.Field) bool { return !field.Autoscaled })
	}) {
		forcing := action
		forcing.ForceConflicts = true
		offers = append(offers, api.Offer{Label: "Sync and take the fields in conflict", Action: forcing})
	}
	return offers
}

// propose turns a plan into a proposal that runs it.
func (s syncs) propose(ctx context.Context, title string, planned *plan.Plan) *actions.Proposal {
	p := actions.New(title, planned.Summary())
	p.Nothing, p.Hash, p.Confirmations, p.Failure = !planned.Due, planned.Hash(), planned.Confirmations(), planned.ConflictProblem()
	results := s.app.Results()
	for _, step := range planned.Steps {
		if step.Action == api.Prune && prune.HoldsObjects(step.Object) {
			p.Warnings = append(p.Warnings, cascadeWarning(ctx, s.app, step.Object))
		}
		if !step.Hook {
			p.Resources = append(p.Resources, step.Result.ShowBlocker(step.Result.ResourceWith(planned.Record, step.Result.Diff.Fields), results))
		} else if step.Stage != desired.SyncFail {
			p.Notes = append(p.Notes, fmt.Sprintf("The %s hook %s runs.", step.Stage, step.Object))
		}
	}
	p.Warnings = append(p.Warnings, planned.Warnings()...)
	for _, r := range planned.Conflicts {
		if !slices.ContainsFunc(p.Resources, func(shown *api.Resource) bool { return shown.ID == r.Key }) {
			p.Resources = append(p.Resources, r.Resource(planned.Record))
		}
	}
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		planned.Confirmed = confirmed && len(p.Confirmations) > 0
		return s.run(ctx, planned)
	}
	return p
}

// run carries out a person's plan. If another process holds the app, an ordinary sync is left to that process.
// Any other sync borrows the app, so that it is made with this person's own rights.
func (s syncs) run(ctx context.Context, planned *plan.Plan) (*api.Outcome, error) {
	defer s.app.Remember()
	if !planned.Due {
		return s.awaitOnly(ctx, planned)
	}
	ordinary := planned.Changes && !planned.Force && !planned.Confirmed && planned.Prune == planned.Definition.Prune
	if s.syncer.HeldElsewhere(ctx) && ordinary {
		switch report, err := s.askHolder(ctx, planned); {
		case err != nil:
			return nil, err
		case report == nil:
		case report.Problem != nil || !planned.Wait:
			return outcomeOf(report)
		default:
			planned.Steps, planned.Conflicts = nil, nil
			s.app.Refresh()
			if err := s.app.AwaitCurrent(ctx); err != nil {
				return nil, err
			}
			return s.awaitOnly(ctx, planned)
		}
	}
	for {
		report, err := s.syncer.Run(ctx, planned)
		switch {
		case errors.Is(err, store.ErrHeldElsewhere):
			if err := s.syncer.Borrow(ctx); err != nil {
				return nil, err
			}
		case errors.Is(err, apply.ErrHeldBack) || report == nil:
			return nil, err
		default:
			return outcomeOf(report)
		}
	}
}

func (s syncs) awaitOnly(ctx context.Context, planned *plan.Plan) (*api.Outcome, error) {
	return &api.Outcome{Summary: "nothing to write"}, s.syncer.AwaitOnly(ctx, planned)
}

// askHolder has the holder run a plan. The report is nil if the plan is this process's to run after all.
func (s syncs) askHolder(ctx context.Context, planned *plan.Plan) (*api.Operation, error) {
	started := time.Now()
	answer, err := s.syncer.Requester().RequestSync(ctx, record.Request{By: planned.By, Objects: planned.Only, PlanHash: planned.SharedHash()}, planned.Timeout)
	if answer == nil {
		return nil, err
	}
	report := &api.Operation{By: planned.By, Revision: planned.Desired.Revision, Started: started, Finished: time.Now()}
	state, message := api.StepDone, "done by the app's holder"
	if answer.Failure != "" {
		report.Problem = &fault.Error{Phase: fault.Apply, Cause: fault.Cause(answer.Cause), Message: answer.Failure, Remedy: "`reconsole diff` shows what is left."}
		state, message = api.StepSkipped, "left to the app's holder"
	}
	for _, step := range planned.Steps {
		done := step.Step
		done.State, done.Message = state, message
		report.Steps = append(report.Steps, done)
	}
	return report, nil
}

func outcomeOf(report *api.Operation) (*api.Outcome, error) {
	counts := map[string]int{}
	var messages []string
	for _, s := range report.Steps {
		if counts[s.Message]++; counts[s.Message] == 1 {
			messages = append(messages, s.Message)
		}
	}
	for i, message := range messages {
		messages[i] = fmt.Sprintf("%d %s", counts[message], message)
	}
	outcome := &api.Outcome{Summary: cmp.Or(strings.Join(messages, ", "), "nothing to write"), Operation: report}
	if report.Problem != nil {
		return outcome, report.Problem
	}
	return outcome, nil
}

func (s syncs) Refresh(context.Context, api.Refresh) (*actions.Proposal, error) {
	p := actions.New("Refresh "+s.app.ID().Name, "It is fetched, rendered and compared anew.")
	p.Nothing = true
	return p.OnCommit("refreshing", func(context.Context) error {
		s.app.Refresh()
		return nil
	}), nil
}
