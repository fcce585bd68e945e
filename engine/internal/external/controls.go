package external

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/internal/fault"
)

// controls is what a person can do with an app whose resource can be read. It cannot change field ownership or remove the app.
type controls struct {
	link *link
	guard
}

var _ interface {
	actions.Syncer
	actions.Refresher
	actions.Pauser
	actions.Historian
	actions.RollbackLimiter
	actions.RuleEditor
	actions.Supervised
	actions.Steered
	actions.RulePlacer
	remediate.PatchGuard
	remediate.ObjectGuard
	remediate.Substituter
	remediate.Applier
} = controls{}

func (c controls) Sync(ctx context.Context, action api.Sync) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, syncs{c.link}.sync)
}

func (c controls) Cancel(ctx context.Context, action api.Cancel) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, syncs{c.link}.cancel)
}

func (c controls) Refresh(ctx context.Context, action api.Refresh) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, syncs{c.link}.refresh)
}

func (c controls) Rollback(ctx context.Context, action api.Rollback) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, syncs{c.link}.rollback)
}

func (c controls) RollsBack() bool { return c.link.controller.RollsBack() }

func (c controls) Pause(ctx context.Context, action api.Pause) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, holds{c.link}.pause)
}

func (c controls) Resume(ctx context.Context, action api.Resume) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, holds{c.link}.resume)
}

func (c controls) AddRules(ctx context.Context, action api.AddRules) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, rules{c.link}.add)
}

func (c controls) RemoveRule(ctx context.Context, action api.RemoveRule) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, rules{c.link}.remove)
}

func (c controls) RespectRules(ctx context.Context, action api.RespectRules) (*actions.Proposal, error) {
	return propose(ctx, c.link, action, rules{c.link}.respect)
}

func (c controls) RulePlace(source api.RuleSource) string {
	if source == api.RuleFromRecord {
		return c.link.key.Kind
	}
	return c.link.product()
}

// propose adds what all actions on an external app have in common. A controller cannot skip the part of
// an action that a person has not confirmed, so nothing is written unless all is confirmed.
func propose[A api.Action](ctx context.Context, l *link, action A, build func(context.Context, A) (*actions.Proposal, error)) (*actions.Proposal, error) {
	if err := actions.CheckWritable(ctx, l.app); err != nil {
		return nil, err
	}
	p, err := build(ctx, action)
	if err != nil {
		return nil, err
	}
	commit := p.Commit
	p.Hash += p.Text
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		// The next snapshot shows the edit, without waiting for the watch.
		defer l.Load(ctx)
		return commit(ctx, confirmed)
	}
	return p.AllOrNothing(func(confirmation string) error {
		return api.Refusal(actions.ConfirmIt, "nothing was written, for want of a yes: %s", confirmation)
	}), nil
}

func (c controls) Refuse(ctx context.Context, action api.Action) error {
	l := c.link
	if err := actions.CheckWritable(ctx, l.app); err != nil {
		return err
	}
	if _, removes := action.(api.Remove); removes {
		return api.Refusal("Delete its "+l.key.Kind+" where that is defined.", "%s is %s's app, and is not removed here", l.app.ID(), l.product())
	}
	return api.Refusal("Change its source, or pause it and edit the object.", "%s applies %s, so reconsole does not", l.product(), l.app.ID())
}

func (c controls) Confidential() []string { return c.link.state().Confidential }

func (c controls) Appliers() []string { return c.link.controller.Managers() }

func (c controls) LastSync() (stored []byte, redefined bool) {
	state := c.link.state()
	return state.RenderInputs.Stored, slices.Contains(state.Redefined, state.LastApplied)
}

func (c controls) RespectsRulesInGit() bool { return c.link.controller.Respect() != nil }

func (c controls) ControllerPods(context.Context) (inspect.Look[*api.Node], error) {
	return func(ctx context.Context, in *inspect.Inspector) (*api.Node, error) {
		c.link.Load(ctx)
		wanted := c.link.state().Pods
		missing := fault.New(fault.Observe, fault.NotFound, "Check that "+c.link.product()+" is installed there, and not scaled to zero.", "%s", noPod(wanted))
		return inspect.PodsWith(wanted.Namespace, wanted.Labels, missing)(ctx, in)
	}, nil
}

func nothingToDo(title, why string) *actions.Proposal {
	return actions.New(title).NothingToDo(why, "nothing to write")
}
