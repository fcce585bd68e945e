package native

import (
	"context"
	"fmt"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// holds implements actions.Pauser. A hold is stored in the record, which every process obeys.
type holds struct {
	app    *reconcile.App
	syncer *reconcile.Syncer
}

func (h holds) Pause(ctx context.Context, action api.Pause) (*actions.Proposal, error) {
	if err := actions.CheckWritable(ctx, h.app); err != nil {
		return nil, err
	}
	if action.For < 0 {
		return nil, api.Refusal("Give a duration such as 1h, or none.", "a pause cannot last %s", action.For)
	}
	if action.Object != nil {
		if err := actions.CheckObjects(h.app, *action.Object); err != nil {
			return nil, err
		}
	}
	id, scope := h.app.ID(), record.Scope{Object: action.Object, SelfHealOnly: action.SelfHealOnly}
	p, summary := actions.New("Pause "+scope.Subject(id.Name), "Nothing is written to it automatically, by this process or any other."), "paused"
	if action.SelfHealOnly && action.Object == nil {
		p = actions.New("Switch self-heal off for "+id.Name, "Changes by hand stay. New revisions are still applied, and overrule a change by hand only in a field that they change.")
		summary = "self-heal is off"
	}
	if action.For > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("After %s it ends if that would write nothing; otherwise it stays and shows as overdue.", text.Age(action.For)))
	}
	if earlier := h.app.State().Record.Hold(scope); earlier != nil {
		p.Warnings, p.Hash = []string{fmt.Sprintf("This replaces what %s set: %s", earlier.By, earlier.Reason)}, earlier.Since.String()
	}
	if action.Object == nil && h.app.Loop().Apps.HasChildren(id) {
		p.Warnings = append(p.Warnings, "This does not hold its child apps, whose definitions still follow its source. Hold each of those too.")
	}
	return p.OnCommit(summary, func(ctx context.Context) error { return h.begin(ctx, scope, action.Reason, action.For) }), nil
}

// begin stores a hold, and returns once no automatic write that it forbids can happen.
func (h holds) begin(ctx context.Context, scope record.Scope, reason string, lasting time.Duration) error {
	hold := record.NewHold(h.app.Home().Person(ctx), reason, time.Now(), lasting)
	return h.syncer.Requester().Instruct(ctx, func(r *record.Record) { r.SetHold(scope, &hold) })
}

func (h holds) end(ctx context.Context, scope record.Scope) error {
	return h.syncer.Requester().Instruct(ctx, func(r *record.Record) { r.SetHold(scope, nil) })
}

func (h holds) Resume(ctx context.Context, action api.Resume) (*actions.Proposal, error) {
	if err := actions.AwaitWritable(ctx, h.app); err != nil {
		return nil, err
	}
	id, state, scope := h.app.ID(), h.app.State(), record.Scope{Object: action.Object, SelfHealOnly: action.SelfHealOnly}
	p, summary, hold := actions.New("Resume "+scope.Subject(id.Name)), "resumed", state.Record.Hold(scope)
	if action.SelfHealOnly && action.Object == nil {
		p.Title, summary = "Switch self-heal on for "+id.Name, "self-heal is on"
		if hold == nil && !state.Definition.SelfHeal && !state.SyncPolicy(true).SelfHeal {
			return nil, api.Refusal("Set syncPolicy.automated.selfHeal in its definition, or pass --auto.", "%s has no self-heal", id)
		}
	}
	if hold == nil {
		return p.NothingToDo("It is not held.", "it was not held"), nil
	}
	p.Notes = []string{fmt.Sprintf("Held by %s: %s", hold.By, hold.Reason)}
	if err := h.describeEnd(ctx, p, scope); err != nil {
		return nil, err
	}
	p.Hash += hold.Since.String()
	return p.OnCommit(summary, func(ctx context.Context) error { return h.end(ctx, scope) }).AllOrNothing(func(confirmation string) error {
		return api.Refusal(actions.ConfirmIt, "nothing was resumed, for want of a yes: %s", confirmation)
	}), nil
}

// describeEnd adds to a proposal what the loop writes once a hold has ended, by the source's newest revision.
func (h holds) describeEnd(ctx context.Context, p *actions.Proposal, scope record.Scope) error {
	_, down, err := h.app.AwaitNewest(ctx)
	if err != nil {
		return err
	}
	planned, unknown := h.syncer.PlanResume(scope)
	if unknown != nil {
		p.Warnings, p.Confirmations = []string{unknown.Error()}, []string{actions.ResumeBlindly}
		return nil
	}
	p.Warnings = append(p.Warnings, actions.Caveats(planned.Inputs)...)
	p.Notes, p.Hash = append(p.Notes, planned.Summary()), planned.Hash()
	for _, step := range planned.Steps {
		p.Resources = append(p.Resources, step.Result.Resource(planned.Record))
	}
	if reverted := planned.Reverted(); reverted > 0 {
		p.Confirmations = []string{"Revert the changes made by hand to " + text.Count(reverted, "object")}
	}
	// The plan's definition has the sync policy that counts, and its record no longer has this hold.
	if down != nil && planned.Definition.AutoSync && planned.Record.Pause == nil {
		p.Warnings, p.Confirmations = append(p.Warnings, actions.SourceDown(down)), append(p.Confirmations, actions.ResumeBlindly)
	}
	return nil
}
