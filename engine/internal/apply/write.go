package apply

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	transientAttempts = 3
	transientDelay    = 200 * time.Millisecond

	created = "created"
)

// writer makes the requests that change single objects.
type writer struct {
	env    *Env
	plan   *plan.Plan
	waiter *waiter
	// writing is the context of every write. It refuses a request once the sync is halted, or the app has another holder.
	writing context.Context
}

// apply writes one object, from a result as fresh as the cache has. If the object changes meanwhile, it compares and writes again.
func (w *writer) apply(ctx context.Context, s *step) (message string, err error) {
	if s.Result.Type.Kind == "" || s.Result.Problem != nil {
		if err := w.waiter.kind(ctx, s.Result); err != nil {
			return "", err
		}
	}
	for attempt := 1; ; attempt++ {
		r := w.env.Objects.Recompare(ctx, s.Object)
		if r == nil || r.Manifest == nil || !bytes.Equal(r.Manifest.JSON, s.Result.Manifest.JSON) {
			return "", ErrSuperseded
		}
		if message, err = w.applyOnce(ctx, s, r); err == nil {
			// Comparing again now lets the waits, and the next plan, start from what was written.
			w.env.Listener.Wrote(w.plan.Options, r, w.env.Objects.Recompare(ctx, r.Key))
			return message, w.waiter.established(ctx, r.Key)
		}
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case diagnose.Outdated(err) && attempt < clustercache.WriteAttempts:
		case (diagnose.Transient(err) || diagnose.NotFoundItself(err)) && attempt < transientAttempts:
			await.Sleep(ctx, time.Duration(attempt)*transientDelay)
		default:
			return "", w.explain(ctx, r, err)
		}
		// If this read fails, the next comparison says why.
		_, _ = w.env.Cache.Observer.Reread(ctx, r.Type, r.Key)
	}
}

func (w *writer) explain(ctx context.Context, r *compare.Result, err error) *fault.Error {
	return w.env.Comparer.Explain(ctx, w.plan.Inputs, r, err, fault.Apply)
}

func (w *writer) applyOnce(ctx context.Context, s *step, r *compare.Result) (string, error) {
	p := w.plan
	if confirmedTakeover := r.Owner != "" && s.Confirmation != ""; r.Problem != nil && !confirmedTakeover {
		return "", r.Problem
	}
	if r.Type.Kind == "" {
		return "", compare.MissingKind(r.Manifest, &cluster.UnknownKindError{Kind: r.Manifest.GroupVersionKind()})
	}
	applied := p.Applied(r)
	if r.Live != nil && len(applied) == 0 && (!r.Diff.OwnershipOnly || !p.Changes) {
		if s.replacing {
			return w.finishReplace(r, r.Live)
		}
		return "unchanged", nil
	}
	if !asPlanned(p.Options, s, r) {
		problem := fault.New(fault.Apply, fault.Conflict, "Sync again to see what differs now.", "it was changed by someone else during the sync, and was left alone")
		problem.Object = r.Key.String()
		return "", problem
	}
	if !cluster.IsUrgent(ctx) && !p.Recreates(r) {
		// A prepared object takes much memory, so only so many may wait for the server in that state.
		if err := w.env.Limits.writers.Acquire(ctx, 1); err != nil {
			return "", err
		}
		defer w.env.Limits.writers.Release(1)
	}
	current, _ := w.env.Objects.Inputs()
	comparison, problem := w.env.Comparer.PrepareValid(ctx, current, r)
	switch {
	case problem != nil:
		return "", problem
	case r.Live == nil:
		// This is not forced, so it cannot overrule an object that has appeared since.
		_, err := w.send(r.Type, r.Key, nil, diff.Write{Config: comparison.Creation()}, false)
		return created, err
	case p.Recreates(r) && len(applied) > 0:
		return "recreated", w.recreate(ctx, s, r, comparison)
	}
	write, err := comparison.Write(r.Diff.Fields, func(field diff.Field) diff.Choice { return p.Choose(r, field) })
	if err != nil {
		return "", err
	}
	written, err := w.send(r.Type, r.Key, r.Live, write, true)
	switch {
	case err != nil:
		return "", err
	case len(applied) == 0:
		return "ownership only", nil
	case p.Replaces(r):
		s.replacing = true
		return w.finishReplace(r, written)
	case !p.Changes && p.Automatic:
		return "healed", nil
	}
	return "configured", nil
}

// asPlanned keeps a sync from writing more than a person saw, or than its policy allows. now is the object's latest result.
func asPlanned(options plan.Options, s *step, now *compare.Result) bool {
	planned := s.Result
	switch {
	case now.Live == nil && s.recreating:
		return true
	case now.Recreate && !planned.Recreate, now.Live == nil && planned.Live != nil:
		return false
	case options.Automatic, planned.Problem != nil, planned.Type.Kind == "", planned.Live == nil && now.Live == nil:
		// No person has seen this object's fields.
		return true
	}
	seen := options.Applied(planned)
	return !slices.ContainsFunc(options.Applied(now), func(field diff.Field) bool {
		return !slices.ContainsFunc(seen, func(shown diff.Field) bool { return shown.ID == field.ID && fields.Equal(shown.Live, field.Live) })
	})
}

// send applies. Unless live is nil, the write is guarded by that version of the object.
func (w *writer) send(served cluster.Type, key cluster.Key, live *cluster.Object, write diff.Write, force bool) (written *cluster.Object, err error) {
	if write.Patch != nil {
		return w.patchAndSend(served, key, write)
	}
	client := w.env.Cache.Client
	if write.Takeover != nil {
		if live, err = client.Patch(w.writing, served, key, types.MergePatchType, write.Takeover, cluster.WriteOptions{Manager: api.FieldManager}); err != nil {
			return nil, err
		}
	}
	if live != nil {
		fields.Set(write.Config, fields.ResourceVersion, live.ResourceVersion)
		// An apply to an object that has been deleted would create it. With a UID, it is refused.
		fields.Set(write.Config, fields.Named("metadata", "uid"), live.UID)
	}
	written, err = client.Patch(w.writing, served, key, types.ApplyYAMLPatchType, write.Config, cluster.WriteOptions{Manager: api.FieldManager, Force: force})
	if err == nil {
		w.env.Cache.Warnings.Set(key, written.Warnings)
		w.env.Cache.Observer.Wrote(served, written)
	}
	return written, err
}

// patchAndSend makes a write whose values are set by a patch. The apply after it changes only their owners.
func (w *writer) patchAndSend(served cluster.Type, key cluster.Key, write diff.Write) (*cluster.Object, error) {
	cache := w.env.Cache
	patched, err := cache.Client.Patch(w.writing, served, key, types.JSONPatchType, write.Patch, cluster.WriteOptions{Manager: write.Patch.Manager()})
	if err != nil {
		return nil, err
	}
	written, err := w.send(served, key, patched, diff.Write{Config: write.Config}, true)
	disowning := cache.RetryOnConflict(w.writing, served, cmp.Or(written, patched), func(live *cluster.Object) error {
		patch, err := diff.Disown(live)
		if patch == nil {
			return err
		}
		return cache.MergePatch(w.writing, served, key, patch, false)
	})
	return written, cmp.Or(err, disowning)
}

// finishReplace removes the fields that were added by hand.
func (w *writer) finishReplace(r *compare.Result, live *cluster.Object) (string, error) {
	var paths []fields.Path
	for _, field := range r.Replaceable() {
		paths = append(paths, field.Path)
	}
	if paths == nil {
		return "replaced", nil
	}
	return "replaced", RemoveFields(w.writing, w.env.Cache, r, live, paths, false)
}

// RemoveFields removes fields that the source does not set from one version of an object.
func RemoveFields(ctx context.Context, cache *clustercache.Cache, r *compare.Result, live *cluster.Object, paths []fields.Path, dryRun bool) error {
	patch, err := diff.RemovalPatch(live, r.Manifest.Content(), paths)
	if err != nil {
		return err
	}
	return cache.MergePatch(ctx, r.Type, live.Key, patch, dryRun)
}

func (w *writer) recreate(ctx context.Context, s *step, r *compare.Result, comparison *diff.Comparison) error {
	client := w.env.Cache.Client
	// Nothing is deleted if its replacement would be refused. The server checks last that the name is free, so that error means success here.
	_, err := client.Create(ctx, r.Type, r.Key.Namespace, comparison.Creation(), cluster.WriteOptions{Manager: api.FieldManager, DryRun: true})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return w.explain(ctx, r, err)
	}
	s.recreating = true
	if err := client.Delete(w.writing, r.Type, r.Live, cluster.DeleteOptions{}); err != nil {
		return err
	}
	if err := w.waiter.gone(ctx, r.Type, r.Live); err != nil {
		return err
	}
	_, err = w.send(r.Type, r.Key, nil, diff.Write{Config: comparison.Creation()}, false)
	return err
}
