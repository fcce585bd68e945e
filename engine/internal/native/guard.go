package native

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/remediate"
)

// guard implements remediate.PatchGuard and remediate.ObjectGuard.
type guard struct{ holds holds }

// GuardPatch switches self-heal off, but only if it would revert this very patch.
func (g guard) GuardPatch(ctx context.Context, patch api.Patch, edit remediate.Prediction, p *actions.Proposal) (protection remediate.Protection) {
	id, in := g.holds.app.ID(), g.holds.app.State().Inputs
	reverted, known := g.reverted(ctx, in, edit)
	threat := "Self-heal would revert this at once."
	if !known {
		threat = "Self-heal may revert this: the source cannot be compared now."
	}
	switch {
	case edit.Live.Record != "" && edit.Live.Record != api.TrackingID(id):
		p.Warnings = append(p.Warnings, "It belongs to another app, whose self-heal may revert this. That app's record is "+edit.Live.Record+".")
	case known && !reverted:
		p.Notes = append(p.Notes, "Self-heal would not revert this.")
	case !heals(in, patch.Object):
		if len(in.Record.Scopes()) > 0 && in.Record.Serial > 0 {
			// The hold may have been stored a moment ago, and the holder may not have seen it yet.
			protection.Await = func(ctx context.Context) error {
				return g.holds.syncer.Requester().AwaitAcknowledged(ctx, in.Record.Serial)
			}
		}
		p.Notes = append(p.Notes, "Self-heal is not at work here, so this stays until someone syncs or resumes. Keep it in Git before then.")
	case patch.StopSelfHeal:
		p.Notes = append(p.Notes, threat+" So it is first switched off for "+id.Name+", and this is written once that has taken hold.")
		protection.Hold = func(ctx context.Context, reason string, lasting time.Duration) error {
			return g.holds.begin(ctx, record.Scope{SelfHealOnly: true}, reason, lasting)
		}
	default:
		patch.StopSelfHeal = true
		p.Warnings = append(p.Warnings, threat)
		p.Confirmations = []string{"Write it with self-heal on"}
		p.Offers = []api.Offer{{Label: "Switch self-heal off, then write it", Action: patch}}
	}
	return protection
}

// heals reports whether self-heal is at work on an object.
// The record's definition counts too, since the app's holder may run with --auto while this process does not.
func heals(in compare.Inputs, key cluster.Key) bool {
	enabled := in.Definition.SelfHeal || in.SyncPolicy(true).SelfHeal
	return enabled && in.Record.SelfHealOff == nil && in.Record.Pause == nil && in.Record.ObjectPause(key) == nil
}

// reverted compares the source with the object as the patch leaves it. known is false if the source cannot be compared.
func (g guard) reverted(ctx context.Context, in compare.Inputs, edit remediate.Prediction) (reverted, known bool) {
	app := g.holds.app
	if in.Desired == nil {
		return false, edit.Live.Record != api.TrackingID(app.ID())
	}
	if in.Desired.ByKey[edit.Live.Key] == nil {
		return false, true
	}
	r, err := app.Comparer().Predicted(ctx, in, edit.Type, edit.Predicted)
	return slices.ContainsFunc(plan.Options{Changes: true, Reverts: true}.Applied(r), func(healed diff.Field) bool {
		return slices.ContainsFunc(edit.Changes, func(change diff.Field) bool { return change.ID.Under(healed.ID) || healed.ID.Under(change.ID) })
	}), err == nil
}

func (guard) ScopeFor(key cluster.Key) record.Scope { return record.Scope{Object: &key} }

// DescribeHold adds nothing: the pause of an object is one entry in the app's own record.
func (guard) DescribeHold(context.Context, *actions.Proposal) error { return nil }

func (g guard) HoldObject(ctx context.Context, key cluster.Key, reason string) error {
	return g.holds.begin(ctx, g.ScopeFor(key), reason, 0)
}

// AwaitHold stores an instruction that changes nothing. Once the holder has acknowledged that, it has seen all earlier ones.
func (g guard) AwaitHold(ctx context.Context) error {
	return g.holds.syncer.Requester().Instruct(ctx, func(*record.Record) {})
}

func (g guard) DescribeRelease(ctx context.Context, key cluster.Key, p *actions.Proposal) (func(context.Context) error, error) {
	if err := g.holds.describeEnd(ctx, p, g.ScopeFor(key)); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error { return g.holds.end(ctx, g.ScopeFor(key)) }, nil
}
