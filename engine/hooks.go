package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	stagePreSync  = "PreSync"
	stageSync     = "Sync"
	stagePostSync = "PostSync"
	stageSyncFail = "SyncFail"
)

var stages = []string{stagePreSync, stageSync, stagePostSync, stageSyncFail}

// helmEvents are the Helm hooks that run, and the stage of each.
var helmEvents = map[string]string{
	"pre-install": stagePreSync, "pre-upgrade": stagePreSync, "pre-rollback": stagePreSync,
	"post-install": stagePostSync, "post-upgrade": stagePostSync, "post-rollback": stagePostSync,
}

// hook says when an object is made and deleted, as Argo CD's or Helm's annotations spell it.
type hook struct {
	events                             []string
	deleteBefore, onSuccess, onFailure bool
}

func parseHook(annotations map[string]string) *hook {
	events := splitList(cmp.Or(annotations[argoPrefix+"hook"], annotations["helm.sh/hook"]))
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil
	}
	policies := splitList(annotations[argoPrefix+"hook-delete-policy"] + "," + annotations["helm.sh/hook-delete-policy"])
	has := func(argo, helm string) bool {
		return slices.Contains(policies, argo) || slices.Contains(policies, helm)
	}
	return &hook{
		events:       events,
		deleteBefore: len(policies) == 0 || has("BeforeHookCreation", "before-hook-creation"),
		onSuccess:    has("HookSucceeded", "hook-succeeded"),
		onFailure:    has("HookFailed", "hook-failed"),
	}
}

func runs(event string) bool { return slices.Contains(stages, event) || helmEvents[event] != "" }

func (d *desired) addHook(m *manifest) {
	d.unmanaged[m.key] = true
	name := hookName(m).String()
	for _, event := range m.hook.events {
		if !runs(event) && event != "Skip" {
			d.warnings = append(d.warnings, fmt.Sprintf("%s: the hook %s is not supported, and never runs", name, event))
		}
	}
	d.hookNotes = append(d.hookNotes, fmt.Sprintf("%s (%s)", name, strings.Join(m.hook.events, ", ")))
	if slices.ContainsFunc(m.hook.events, runs) && !slices.Contains(m.hook.events, "Skip") {
		d.hooks = append(d.hooks, m)
	}
}

func hookName(m *manifest) ObjectID {
	key := m.key
	if key.Name == "" {
		prefix, _ := fields.Get(m.content(), fields.Named("metadata", "generateName"))
		key.Name = fmt.Sprint(prefix)
	}
	return key
}

func (p *plan) addHooks() {
	occasion := "-upgrade"
	if p.installing {
		occasion = "-install"
	} else if p.desired.head != "" && p.record.Rollback != nil && p.record.Rollback.From == p.desired.head {
		occasion = "-rollback"
	}
	for _, m := range p.desired.hooks {
		for _, stage := range stages {
			if slices.ContainsFunc(m.hook.events, func(event string) bool {
				return event == stage || (helmEvents[event] == stage && strings.HasSuffix(event, occasion))
			}) {
				p.steps = append(p.steps, &step{Step: Step{Object: hookName(m), Stage: stage, Wave: m.wave, Hook: true, Action: Create, State: StepPending}, hook: m})
				if stage == stagePreSync {
					p.moveAheadOf(m)
				}
			}
		}
	}
}

// moveAheadOf makes the Namespace and the CRD that a PreSync hook needs part of that stage.
func (p *plan) moveAheadOf(hook *manifest) {
	needed := p.desired.neededBy(hook)
	for _, s := range p.steps {
		if s.hook == nil && s.Action != Prune && slices.Contains(needed, s.Object) {
			s.Stage = stagePreSync
		}
	}
}

// refusedWhole reports whether every object is another app's, in which case so are the hooks.
func (op *operation) refusedWhole() bool {
	refused := 0
	for _, s := range op.steps {
		if s.hook == nil && s.verdict.problem != nil && s.verdict.problem.Cause == fault.Conflict && (s.question == "" || !op.confirmed) {
			refused++
		}
	}
	return refused > 0 && refused == len(op.desired.order)
}

// startHook creates a hook's object, after its last run's has gone.
func (op *operation) startHook(ctx context.Context, s *step) error {
	a, m := op.app, s.hook
	v := &verdict{key: m.key, manifest: m}
	var err error
	if v.served, err = op.awaitType(ctx, m); err != nil {
		return err
	}
	v.key = v.served.Key(cmp.Or(m.key.Namespace, a.id.Namespace), m.Name)
	comparison, problem := a.prepareChecked(ctx, op.basis, v)
	if problem != nil {
		return problem
	}
	if m.Name != "" {
		op.follow(v.key)
		if v.live, err = op.clearHook(ctx, v); err != nil {
			return err
		}
	}
	switch {
	case m.Name == "":
		v.live, err = a.site.client.Create(op.writing, v.served, v.key.Namespace, lingering(comparison.Creation()), cluster.WriteOptions{Manager: manager})
	case v.live == nil:
		v.live, err = op.send(v, diff.Write{Config: lingering(comparison.Creation())}, true)
	default:
		v.live, err = op.applyInPlace(ctx, v)
	}
	if err != nil {
		return a.explain(ctx, op.basis, v, err, fault.Apply)
	}
	v.key = v.live.Key
	op.follow(v.key)
	a.site.observer.Wrote(v.served, v.live)
	op.update(func() { s.verdict, s.Object = v, v.key })
	return nil
}

// lingering keeps a hook's Job long enough for its result to be read.
func lingering(hook map[string]any) map[string]any {
	const leastSeconds = int64(60)
	spelt, _ := fields.Get(hook, jobLifetime)
	if seconds, set := spelt.(int64); set && seconds < leastSeconds && hook["kind"] == "Job" {
		fields.Set(hook, jobLifetime, leastSeconds)
	}
	return hook
}

// applyInPlace writes a hook over its last run's object, under the ignore rules.
func (op *operation) applyInPlace(ctx context.Context, hook *verdict) (written *cluster.Object, err error) {
	err = op.app.site.atLatest(ctx, hook.served, hook.live, func(live *cluster.Object) error {
		v := &verdict{key: hook.key, manifest: hook.manifest, served: hook.served, live: live}
		comparison, err := op.app.prepare(ctx, op.basis, v, time.Time{})
		if err != nil {
			return err
		}
		write, err := comparison.Write(nil, nil)
		if err == nil {
			written, err = op.send(v, write, true)
		}
		return err
	})
	return written, err
}

// clearHook deletes what a hook's last run has left, or returns it if it is to stay.
func (op *operation) clearHook(ctx context.Context, v *verdict) (kept *cluster.Object, err error) {
	a := op.app
	old, err := a.site.observer.Reread(ctx, v.served, v.key)
	if err != nil || old == nil {
		return nil, err
	}
	if err := a.site.refuseHeld(ctx, old, "Steer that app instead, or rename the hook."); err != nil {
		return nil, err
	}
	if takesDataWithIt(v.key) && (old.Record == "" || old.Record == a.mark()) {
		return old, nil
	}
	if old.Record != a.mark() && (old.Record != "" || parseHook(annotationsOf(old.JSON)) == nil) {
		return nil, fault.New(fault.Apply, fault.Conflict, "Rename the hook, or delete that object.", "%s exists and is not a hook of this app", v.key)
	}
	// A run that was cut short may have left what its policy would have deleted.
	if !v.manifest.hook.deleteBefore && !isRun(v.key) {
		return old, nil
	}
	if err := op.deleteCurrent(ctx, v.served, old, cluster.DeleteOptions{}, nil); err != nil {
		return nil, err
	}
	return nil, op.awaitGone(ctx, v.served, old)
}

// isRun reports whether an object runs to an end, which a hook must reach.
func isRun(key ObjectID) bool {
	return key.Is("batch", "Job") || key.Is("", "Pod") || key.Is("argoproj.io", "Workflow")
}

// hookOutcome says whether a hook has ended, and if it failed, why.
func (op *operation) hookOutcome(ctx context.Context, s *step) (ended bool, failure string) {
	live, err := op.app.site.observer.Get(ctx, s.verdict.served, s.verdict.key)
	switch {
	case err != nil:
		return false, ""
	case live == nil || live.UID != s.verdict.live.UID:
		return true, "it was deleted before it was seen to end"
	}
	content := live.Content()
	state := health.Of(content)
	if live.Key.Is("", "Pod") {
		phase, _ := fields.Get(content, fields.Named("status", "phase"))
		if phase != "Failed" {
			return phase == "Succeeded", ""
		}
	}
	if state.Status == health.Degraded {
		return true, cmp.Or(state.Reason, "it failed")
	}
	return state.Status == health.Healthy || (state.Status == health.Suspended && !isRun(live.Key)) || live.Key.Is("", "PersistentVolumeClaim"), ""
}

// tidyHooks applies the delete policies once the sync has ended, since later hooks may need earlier ones.
func (op *operation) tidyHooks(ctx context.Context, failed bool) {
	for _, s := range op.steps {
		if s.hook == nil || s.verdict == nil || holdsObjects(s.Object) {
			continue
		}
		policy := s.hook.hook
		if (s.State == StepDone && policy.onSuccess) || (policy.onFailure && (s.State == StepFailed || failed && s.State == StepDone && s.Stage != stageSyncFail)) {
			if err := op.deleteCurrent(ctx, s.verdict.served, s.verdict.live, cluster.DeleteOptions{}, nil); err != nil {
				op.app.logProblem(op.app.explain(ctx, op.basis, s.verdict, err, fault.Apply))
			}
		}
	}
}
