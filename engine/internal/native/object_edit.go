package native

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// objectEdit makes the writes of an action on single fields of one object.
type objectEdit struct {
	app    *reconcile.App
	result *compare.Result
}

// showing is the object with only some of its fields, for a preview.
func (e objectEdit) showing(shown ...diff.Field) []*api.Resource {
	return []*api.Resource{e.result.ResourceWith(e.app.State().Record, shown)}
}

// dryRun tries the very write that a plan makes of the object.
func (e objectEdit) dryRun(ctx context.Context, planned *plan.Plan) error {
	r := e.result
	comparison, problem := e.app.Comparer().PrepareValid(ctx, planned.Inputs, r)
	if problem != nil {
		return problem
	}
	write, err := comparison.Write(r.Diff.Fields, func(field diff.Field) diff.Choice { return planned.Choose(r, field) })
	// If a write is two requests, the second cannot be tried unless the first has been made.
	if err == nil && write.Takeover == nil && write.Patch == nil {
		_, err = e.app.Destination().Client.Patch(ctx, r.Type, r.Key, types.ApplyYAMLPatchType, write.Config, cluster.WriteOptions{Manager: api.FieldManager, Force: true, DryRun: true})
	}
	if clustercache.Waive(ctx, err) != nil {
		return e.app.Comparer().Explain(ctx, planned.Inputs, r, err, fault.Apply)
	}
	return nil
}

// proposeDropping removes a field that was added by hand, with as little around it as the server accepts.
func (e objectEdit) proposeDropping(ctx context.Context, field diff.Field) (*actions.Proposal, error) {
	r := e.result
	comparison, problem := e.app.Comparer().PrepareValid(ctx, e.app.State().Inputs, r)
	if problem != nil {
		return nil, problem
	}
	err := api.Refusal("Sync the app first.", "%s cannot be removed on its own", field.Path)
	for _, path := range comparison.Removals(field, r.Diff.Fields) {
		seen, _ := fields.Get(r.Live.Content(), path)
		drop := func(ctx context.Context, dryRun bool) error {
			return e.write(ctx, func(live *cluster.Object) error {
				if now, _ := fields.Get(live.Content(), path); !fields.Equal(now, seen) {
					return api.ErrPreviewStale
				}
				return apply.RemoveFields(ctx, e.app.Destination().Cache, r, live, []fields.Path{path}, dryRun)
			})
		}
		if err = drop(ctx, true); err == nil {
			p := actions.New("Remove "+path.String(), "It is removed from the live object. The source does not set it.")
			p.Resources, p.Hash = e.showing(diff.Under(r.Diff.Fields, path)...), digest.Value(seen)
			return p.OnCommit("removed", func(ctx context.Context) error { return drop(ctx, false) }), nil
		}
		if fault.From(err, fault.Apply).Cause != fault.Validation {
			break
		}
	}
	return nil, err
}

// changeClaims edits the object's managedFields, and no value.
func (e objectEdit) changeClaims(ctx context.Context, dryRun bool, change func(fields.Claims) fields.Claims) error {
	return e.write(ctx, func(live *cluster.Object) error {
		claims, err := fields.ParseClaims(live.JSON)
		if err != nil {
			return err
		}
		patch, err := change(claims).Patch(live.ResourceVersion)
		if err != nil {
			return err
		}
		return e.app.Destination().MergePatch(ctx, e.result.Type, e.result.Key, patch, dryRun)
	})
}

// write makes a guarded write to the object that was previewed, and repeats it after a conflict.
// Unlike clustercache.RetryOnConflict, it reports a replaced object as a stale preview, and keeps a Secret's values out of errors.
func (e objectEdit) write(ctx context.Context, write func(*cluster.Object) error) error {
	r := e.result
	for attempt, live := 1, r.Live; ; attempt++ {
		err := write(live)
		if diagnose.Outdated(err) && attempt < clustercache.WriteAttempts {
			if live, err = e.app.Destination().Observer.Reread(ctx, r.Type, r.Key); err == nil && live != nil && live.UID == r.Live.UID {
				continue
			} else if err == nil {
				err = api.ErrPreviewStale
			}
		}
		if err == nil || errors.Is(err, api.ErrPreviewStale) {
			return err
		}
		return e.app.Comparer().Explain(ctx, e.app.State().Inputs, r, err, fault.Apply)
	}
}
