package external

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/internal/fault"
)

// guard implements remediate.PatchGuard and remediate.ObjectGuard. It always pauses the whole app:
// neither controller can pause one object, and with only self-heal off the next commit still reverts a patch.
type guard struct{ holds holds }

func (g guard) GuardPatch(ctx context.Context, patch api.Patch, predicted remediate.Prediction, p *actions.Proposal) remediate.Protection {
	h := g.holds
	now, product := h.status.Load(), h.product()
	if g.isStranger(predicted.Live) {
		p.Notes = append(p.Notes, "The app does not have this object, so "+product+" does not write it.")
		return remediate.Protection{}
	}
	if now.InFlightWarning != "" {
		p.Warnings = append(p.Warnings, now.InFlightWarning)
		defer func() { p.Confirmations = append(p.Confirmations, "Write it although that may undo it") }()
	}
	risk := product + " may revert this, at the latest with the next commit."
	switch {
	case !h.inferred && now.Automatic && g.differs(ctx, predicted):
		risk = h.controller.Threat(now.App)
	case h.inferred || now.Automatic || now.Busy || now.Writing:
	case now.Pause == nil && now.managedBy != "":
		risk = product + " does not sync the app by itself now, but " + now.managedBy + " may switch that on again, which would revert this."
	default:
		p.Notes = append(p.Notes, product+" does not sync the app by itself now, so this stays until someone syncs or resumes. Keep it in Git before then.")
		return remediate.Protection{}
	}
	switch planned, err := h.planLastingPause(ctx); {
	case err != nil:
		problem := fault.From(err, fault.Apply)
		p.Warnings = append(p.Warnings, risk, "The app cannot be paused: "+problem.Error()+". "+problem.Remedy)
		p.Confirmations = []string{"Write it without a pause"}
	case patch.StopSelfHeal:
		p.Notes = append(p.Notes, risk+" So the app is paused first.", h.controller.Pausing())
		planned.describe(p)
		return remediate.Protection{Hold: g.pause}
	default:
		patch.StopSelfHeal = true
		p.Warnings = append(p.Warnings, risk)
		p.Confirmations = []string{"Write it without a pause"}
		p.Offers = []api.Offer{{Label: "Pause the app, then write it", Action: patch}}
	}
	return remediate.Protection{}
}

// isStranger reports whether an object is known to be in no app, such as an autoscaler that someone has added by hand.
// One with an owner may be rewritten when the controller writes that.
func (g guard) isStranger(live *cluster.Object) bool {
	state := g.holds.app.State()
	_, listed := g.holds.state().Objects[live.Key]
	return !listed && state.Desired != nil && state.Desired.Manifest(live.Key) == nil &&
		controllers.TrackedBy(live.Key, live) == nil && foreign.MetadataOf(live).OwnerReferences == nil
}

// differs reports whether a patch is known to put a field out of sync. One that the source does not set, or that a rule ignores, may stay.
func (g guard) differs(ctx context.Context, edit remediate.Prediction) bool {
	app := g.holds.app
	in := app.State().Inputs
	if in.Desired.Manifest(edit.Live.Key) == nil {
		return false
	}
	r, err := app.Comparer().Predicted(ctx, in, edit.Type, edit.Predicted)
	return err == nil && slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool {
		return field.Fate.OutOfSync() && slices.ContainsFunc(edit.Changes, func(change diff.Field) bool { return change.ID.Under(field.ID) || field.ID.Under(change.ID) })
	})
}

func (g guard) pause(ctx context.Context, reason string, lasting time.Duration) error {
	planned, err := g.holds.planLastingPause(ctx)
	if err != nil {
		return err
	}
	return planned.commit(ctx, reason, lasting)
}

func (guard) ScopeFor(cluster.Key) record.Scope { return record.Scope{} }

func (g guard) DescribeHold(ctx context.Context, p *actions.Proposal) error {
	planned, err := g.holds.planLastingPause(ctx)
	if err == nil {
		planned.describe(p)
	}
	return err
}

func (g guard) HoldObject(ctx context.Context, _ cluster.Key, reason string) error {
	return g.pause(ctx, reason, 0)
}

func (g guard) AwaitHold(ctx context.Context) error { return g.holds.awaitSyncEnd(ctx) }

func (g guard) DescribeRelease(ctx context.Context, _ cluster.Key, p *actions.Proposal) (func(context.Context) error, error) {
	resume, err := actions.Propose(ctx, g.holds.app, api.Resume{App: g.holds.app.ID()})
	if err != nil {
		return nil, err
	}
	p.Text, p.Resources, p.Warnings, p.Confirmations = resume.Text, resume.Resources, resume.Warnings, resume.Confirmations
	return func(ctx context.Context) error {
		// p has the same confirmations, and is not committed without a yes to them.
		_, err := resume.Commit(ctx, true)
		return err
	}, nil
}
