package remediate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// patcher makes one edit of one live object.
type patcher struct {
	cache *clustercache.Cache
	edit  edit
	shape fields.Shape
	Prediction
	// restores says that the edit only gives fields the source's values again.
	restores bool
}

func proposePatch(ctx context.Context, app *reconcile.App, patch api.Patch) (*actions.Proposal, error) {
	if err := actions.CheckWritable(ctx, app); err != nil {
		return nil, err
	}
	cache := app.Destination().Cache
	w, err := dryRunPatch(ctx, cache, patch)
	if err != nil {
		return nil, err
	}
	patch.UID = w.Live.UID
	p := actions.New(w.edit.verb + " " + api.KindAndName(patch.Object))
	p.Text, p.PartialOutcome = describeChanges(w.Changes, reconcile.StencilOf(app, patch.Object)), true
	if scale, scales := api.UnwrapEdit(patch.Edit).(api.Scale); scales {
		if scaler, err := scalerOf(ctx, cache, patch.Object); err != nil {
			p.Warnings = append(p.Warnings, "Autoscalers cannot be read, and one might undo this.")
		} else if scaler != nil {
			return offerBounds(p, patch, scale, scaler), nil
		}
	}
	if len(w.Changes) == 0 {
		return nothingToDo(p, "It is so already."), nil
	}
	p.Notes = []string{"An ordinary update, as the field manager " + patchManager(ctx, cache) + "."}
	p.Warnings = slices.Concat(p.Warnings, w.Predicted.Warnings, otherWriters(ctx, cache, w.Prediction))
	if err := w.checkPods(ctx, p); err != nil {
		return nil, err
	}
	var protection Protection
	// No loop brings a finalizer back, since the server takes no new one on a deleted object.
	if drop, drops := api.UnwrapEdit(patch.Edit).(api.DropFinalizer); drops {
		p.Warnings = append(dropFinalizer(drop).warnings(), p.Warnings...)
	} else if w.restores = restoresSource(ctx, app, w.Prediction); w.restores {
		p.Notes = append(p.Notes, "These fields then match the source again, so nothing reverts this.")
	} else if guard, has := app.Controls().(PatchGuard); has {
		protection = guard.GuardPatch(ctx, patch, w.Prediction, p)
	}
	for _, change := range w.Changes {
		if change.Desired == nil {
			p.Removes = append(p.Removes, change.Path.String())
		}
	}
	p.Hash = fmt.Sprint(patch.UID, protection.Hold != nil, p.Text)
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) { return w.commit(ctx, app, patch, protection) }
	return p.AllOrNothing(func(string) error {
		return api.Refusal("Switch self-heal off with it, or confirm it.", "nothing was written, since self-heal would revert it")
	}), nil
}

// restoresSource reports whether each field of an edit differs from the source now, and does not afterwards. It is false unless
// that source is what the app's loop or controller would apply.
func restoresSource(ctx context.Context, app *reconcile.App, edit Prediction) bool {
	in, view, now := app.State().Inputs, app.View(), app.Result(edit.Live.Key)
	if now == nil || in.Desired.Manifest(edit.Live.Key) == nil || view.Baseline != api.BaselineSource || view.NotCompared != nil ||
		view.SourceStale || view.ControllerBehind || view.Phases.Apply.Running {
		return false
	}
	differs := func(in []diff.Field, change diff.Field) bool {
		return slices.ContainsFunc(in, func(field diff.Field) bool { return change.ID.Under(field.ID) || field.ID.Under(change.ID) })
	}
	if slices.ContainsFunc(edit.Changes, func(change diff.Field) bool { return !differs(now.Diff.Fields, change) }) {
		return false
	}
	after, err := app.Comparer().Predicted(ctx, in, edit.Type, edit.Predicted)
	return err == nil && !slices.ContainsFunc(edit.Changes, func(change diff.Field) bool { return differs(after.Diff.Fields, change) })
}

// patchManager is the field manager of this person's patches.
func patchManager(ctx context.Context, cache *clustercache.Cache) string {
	return api.ManagerNamed(api.PatchManager + cache.Person(ctx))
}

func dryRunPatch(ctx context.Context, cache *clustercache.Cache, patch api.Patch) (w *patcher, err error) {
	if patch.Edit == nil || patch.For < 0 {
		return nil, api.Refusal("", "a patch needs an edit, and no negative duration")
	}
	if patch.Object.Is("", "Secret") {
		return nil, api.Refusal("Use `kubectl edit`.", "a Secret is not edited here, since its values are never shown")
	}
	w = &patcher{cache: cache, edit: editOf(patch.Edit)}
	if w.Type, w.Live, err = cache.Existing(ctx, patch.Object, patch.UID); err != nil {
		return nil, err
	}
	if w.shape, err = cache.Shape(ctx, w.Type); err != nil {
		return nil, err
	}
	err = cache.RetryOnConflict(ctx, w.Type, w.Live, func(live *cluster.Object) (err error) {
		w.Live = live
		w.Predicted, err = w.send(ctx, live, true)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.Changes = Changes(w.Live.Content(), w.Predicted.Content(), w.shape)
	return w, nil
}

// send patches exactly this version of the object, which makes it safe to replace a whole list.
func (w *patcher) send(ctx context.Context, live *cluster.Object, dryRun bool) (*cluster.Object, error) {
	before, after := live.Content(), live.Content()
	if err := w.edit.change(after); err != nil {
		return nil, err
	}
	// The server would drop a misspelt field without a word.
	if violation := fields.Check(after, w.shape); violation != nil && fields.Check(before, w.shape) == nil {
		return nil, fault.New(fault.Diff, fault.Schema, violation.Remedy, "%s", violation.Message)
	}
	// Only after has a resourceVersion now, so the merge patch includes it. The server then refuses the patch if the object has changed.
	fields.Remove(before, fields.ResourceVersion)
	// Parsed JSON always encodes.
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return nil, err
	}
	options := cluster.WriteOptions{Manager: patchManager(ctx, w.cache), DryRun: dryRun}
	return w.cache.SendMergePatch(ctx, w.Type, live, json.RawMessage(patch), options)
}

// Changes lists the fields that differ between two versions of an object.
func Changes(from, to map[string]any, shape fields.Shape) []diff.Field {
	before, after := fields.Flatten(from, shape, diff.IsPlumbing), fields.Flatten(to, shape, diff.IsPlumbing)
	var changes []diff.Field
	add := func(node *fields.Node, was, now any) {
		if !fields.Equal(was, now) && !slices.ContainsFunc(changes, func(seen diff.Field) bool { return seen.ID == node.ID }) {
			changes = append(changes, diff.Field{Path: node.Path, ID: node.ID, Live: was, Desired: now})
		}
	}
	for _, leaf := range slices.Concat(before.Leaves, after.Leaves) {
		was, _ := fields.Get(before.Root, leaf.Path)
		if now, _ := fields.Get(after.Root, leaf.Path); !leaf.Empty() || was == nil || now == nil {
			add(leaf, was, now)
		}
	}
	// A list whose items only change places has no leaf that differs.
	for _, branch := range before.Branches {
		_, isList := branch.Value.([]any)
		if now, _ := fields.Get(after.Root, branch.Path); isList && len(changes) == 0 {
			add(branch, branch.Value, now)
		}
	}
	return changes
}

func describeChanges(changes []diff.Field, secrets mask.Stencil) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, "  "+change.Path.String())
		for i, value := range []any{secrets.Value(change.Path, change.Live, mask.Live), secrets.Value(change.Path, change.Desired, mask.Desired)} {
			if encoded, _ := json.Marshal(value); value != nil {
				lines = append(lines, "-+"[i:i+1]+"   "+string(encoded))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// offerBounds refuses a scale that an autoscaler would undo. It offers to change the autoscaler's bounds instead.
func offerBounds(proposal *actions.Proposal, p api.Patch, scale api.Scale, scaler *api.Scaler) *actions.Proposal {
	why := fmt.Sprintf("%s keeps it between %d and %d replicas, and would undo a scale", api.KindAndName(scaler.ID), scaler.Min, scaler.Max)
	proposal.Nothing, proposal.Text, proposal.Notes = true, "", []string{why + "."}
	proposal.Failure = fault.New(fault.Apply, fault.Other, "Set its minimum and maximum instead; on the command line, with --min and --max.", "%s", why)
	proposal.Commit = func(context.Context, bool) (*api.Outcome, error) { return nil, proposal.Failure }
	p.Object, p.UID = scaler.ID, ""
	if n := scale.Replicas; n > 0 {
		for _, bounds := range slices.Compact([]api.Autoscale{{Min: n, Max: max(n, scaler.Max)}, {Min: min(n, scaler.Min), Max: n}}) {
			p.Edit = bounds
			proposal.Offers = append(proposal.Offers, api.Offer{Label: fmt.Sprintf("Keep it between %d and %d replicas", bounds.Min, bounds.Max), Action: p})
		}
	}
	return proposal
}

func (w *patcher) commit(ctx context.Context, app *reconcile.App, patch api.Patch, protection Protection) (*api.Outcome, error) {
	// partial is what to report if the write fails.
	var partial *api.Outcome
	summary := api.KindAndName(patch.Object) + " is patched"
	switch {
	case protection.Hold != nil:
		if err := protection.Hold(ctx, cmp.Or(patch.Reason, "emergency patch of "+api.KindAndName(patch.Object)), patch.For); err != nil {
			return nil, err
		}
		held := "self-heal is off"
		if app.State().Record.Pause != nil {
			held = "the app is paused"
		}
		partial, summary = &api.Outcome{Summary: held + ", but the patch was not written"}, held+", and "+summary
	case protection.Await != nil:
		if err := protection.Await(ctx); err != nil {
			return nil, err
		}
	}
	err := w.cache.RetryOnConflict(ctx, w.Type, w.Live, func(live *cluster.Object) error {
		content := live.Content()
		for _, change := range w.Changes {
			if now, _ := fields.Get(content, change.Path); !fields.Equal(now, change.Live) {
				return api.ErrPreviewStale
			}
		}
		written, err := w.send(ctx, live, false)
		// The write may have ended a deletion, and the cache must not get the object back.
		if err == nil && !written.Terminating {
			w.cache.Wrote(w.Type, written)
		}
		return err
	})
	if err != nil {
		return partial, err
	}
	outcome := &api.Outcome{Summary: summary}
	d := app.State().Desired
	if _, restarts := api.UnwrapEdit(patch.Edit).(api.Restart); !restarts && !w.restores && !w.Live.Terminating && d.Manifest(patch.Object) != nil && d.Applied == "" {
		outcome.Next = []api.Offer{{Label: "Keep it in Git", Action: api.Keep{App: patch.App, Object: &patch.Object}}}
	}
	return outcome, nil
}
