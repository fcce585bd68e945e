package apply

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

// hooks runs the hooks of one sync.
type hooks struct {
	env      *Env
	plan     *plan.Plan
	progress *progress
	waiter   *waiter
	writer   *writer
}

// start creates a hook's object, once that of its last run is gone.
func (h *hooks) start(ctx context.Context, s *step) (err error) {
	m := s.HookManifest
	r := &compare.Result{Manifest: m}
	if r.Type, err = h.waiter.served(ctx, m); err != nil {
		return err
	}
	r.Key = r.Type.Key(cmp.Or(m.Key.Namespace, h.env.App.Namespace), m.Name)
	comparison, problem := h.env.Comparer.PrepareValid(ctx, h.plan.Inputs, r)
	if problem != nil {
		return problem
	}
	if m.Name != "" {
		h.env.Objects.Follow(r.Key)
		if r.Live, err = h.clearLastRun(ctx, r); err != nil {
			return err
		}
	}
	switch {
	case m.Name == "":
		r.Live, err = h.env.Cache.Client.Create(h.writer.writing, r.Type, r.Key.Namespace, withReadableResult(comparison.Creation()), cluster.WriteOptions{Manager: api.FieldManager})
	case r.Live == nil:
		r.Live, err = h.writer.send(r.Type, r.Key, nil, diff.Write{Config: withReadableResult(comparison.Creation())}, true)
	default:
		r.Live, err = h.applyInPlace(ctx, *r)
	}
	if err != nil {
		return h.writer.explain(ctx, r, err)
	}
	r.Key = r.Live.Key
	h.env.Objects.Follow(r.Key)
	h.env.Cache.Observer.Wrote(r.Type, r.Live)
	h.progress.update(func() { s.Result, s.Object = r, r.Key })
	return nil
}

// withReadableResult keeps a hook's Job long enough after its end for its result to be read.
func withReadableResult(hook map[string]any) map[string]any {
	const leastSeconds = int64(60)
	spelt, _ := fields.Get(hook, desired.JobLifetime)
	if seconds, set := spelt.(int64); set && seconds < leastSeconds && hook["kind"] == "Job" {
		fields.Set(hook, desired.JobLifetime, leastSeconds)
	}
	return hook
}

// clearLastRun deletes the object that a hook's last run has left. If that is to stay, it returns it.
func (h *hooks) clearLastRun(ctx context.Context, r *compare.Result) (kept *cluster.Object, err error) {
	old, err := h.env.Cache.Observer.Reread(ctx, r.Type, r.Key)
	if err != nil || old == nil {
		return nil, err
	}
	if err := h.env.Controllers.RefuseManaged(ctx, old, "Steer that app instead, or rename the hook."); err != nil {
		return nil, err
	}
	if deleted, err := prune.BeforeHook(h.env.App, r.Manifest.Hook, old); err != nil || !deleted {
		return old, err
	}
	if err := h.delete(ctx, r.Type, old); err != nil {
		return nil, err
	}
	return nil, h.waiter.gone(ctx, r.Type, old)
}

func (h *hooks) delete(ctx context.Context, served cluster.Type, object *cluster.Object) error {
	return h.env.Cache.Delete(ctx, h.writer.writing, clustercache.Deletion{Type: served, Object: object})
}

// applyInPlace writes a hook over its last run's object, under the app's ignore rules.
func (h *hooks) applyInPlace(ctx context.Context, r compare.Result) (written *cluster.Object, err error) {
	err = h.env.Cache.RetryOnConflict(ctx, r.Type, r.Live, func(live *cluster.Object) error {
		r.Live = live
		comparison, err := h.env.Comparer.Prepare(ctx, h.plan.Inputs, &r)
		if err != nil {
			return err
		}
		write, err := comparison.Write(nil, nil)
		if err == nil {
			written, err = h.writer.send(r.Type, r.Key, live, write, true)
		}
		return err
	})
	return written, err
}

// await waits for the hooks among some steps to end. It watches all at once, since a Job may be deleted soon after it has ended.
func (h *hooks) await(ctx context.Context, steps []*step) error {
	running := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return !s.Hook || s.State != api.StepWaiting })
	return h.waiter.until(ctx, func() string { return "the hook " + running[0].Object.String() }, func() bool {
		running = slices.DeleteFunc(running, func(s *step) bool { return h.finishIfEnded(ctx, s) })
		return len(running) == 0
	})
}

func (h *hooks) finishIfEnded(ctx context.Context, s *step) bool {
	live, err := h.env.Cache.Observer.Get(ctx, s.Result.Type, s.Result.Key)
	if err != nil {
		return false
	}
	ended, failure := hookOutcome(s.Result.Live.UID, live)
	if key := s.Result.Key; h.plan.Desired.FollowsHelm(s.HookManifest) && !kinds.RunsToEnd(key) && key.GroupKind() != kinds.CRD {
		// Helm does not wait for such an object's health. It may need a hook whose turn comes later.
		ended, failure = true, ""
	}
	switch {
	case failure != "":
		h.progress.finish(s, api.StepFailed, "", &fault.Error{
			Phase: fault.Apply, Cause: fault.Other, Object: s.Object.String(), File: s.HookManifest.File, Line: s.HookManifest.Line,
			Message: "the " + s.Stage + " hook failed: " + failure, Remedy: "Read its Pods' logs, fix it, and sync again.",
		})
	case ended:
		h.progress.finish(s, api.StepDone, "hook succeeded", nil)
		h.env.Log.Info("hook succeeded", "object", s.Object.String(), "by", h.plan.By)
	}
	return ended
}

// hookOutcome says whether the hook that was created with this UID has ended and, if it failed, why. live may be nil.
func hookOutcome(uid string, live *cluster.Object) (ended bool, failure string) {
	if live == nil || live.UID != uid {
		return true, "it was deleted before it was seen to end"
	}
	content := live.Content()
	if live.Key.GroupKind() == kinds.Pod {
		if phase, _ := fields.Get(content, fields.Named("status", "phase")); phase != "Failed" {
			return phase == "Succeeded", ""
		}
	}
	state := health.Of(content)
	if state.Status == health.Degraded {
		return true, cmp.Or(state.Reason, "it failed")
	}
	// A claim may stay Pending until a later Pod uses it, so it is not waited for.
	return state.Status == health.Healthy || (state.Status == health.Suspended && !kinds.RunsToEnd(live.Key)) || live.Key.GroupKind() == kinds.Claim, ""
}

// tidy applies the delete policies. That waits until the sync has ended, since later hooks may need earlier ones.
func (h *hooks) tidy(ctx context.Context, syncFailed bool) {
	for _, s := range h.progress.steps {
		if !s.Hook || s.Result == nil || !prune.AfterHook(s.HookManifest.Hook, s.Step.Step, syncFailed) {
			continue
		}
		if err := h.delete(ctx, s.Result.Type, s.Result.Live); err != nil {
			h.env.Listener.Failed(h.writer.explain(ctx, s.Result, err))
		}
	}
}
