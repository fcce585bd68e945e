package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Refresh has Argo CD or Flux look at an app's source again. Hard also empties Argo CD's cache of it.
type Refresh struct {
	App  AppID
	Hard bool
}

// attachable is an action that works otherwise, or not at all, on an app of Argo CD or Flux.
type attachable interface {
	target() AppID
	previewAttached(ctx context.Context, t *attachment) (*Preview, error)
}

func (s Sync) target() AppID         { return s.App }
func (c Cancel) target() AppID       { return c.App }
func (r Refresh) target() AppID      { return r.App }
func (r Rollback) target() AppID     { return r.App }
func (s Settle) target() AppID       { return s.App }
func (c ClearManager) target() AppID { return c.App }
func (r Remove) target() AppID       { return r.App }

// previewByDriver hands an action to the driver of its app.
func (e *Engine) previewByDriver(ctx context.Context, action Action) (*Preview, error) {
	special, differs := action.(attachable)
	if !differs {
		return action.preview(ctx, e)
	}
	t := e.attachment(special.target())
	if t == nil {
		return action.preview(ctx, e)
	}
	if t.inferred {
		return nil, unreadableApp(t.key)
	}
	if _, err := e.instructable(ctx, t.id); err != nil {
		return nil, err
	}
	preview, err := special.previewAttached(ctx, t)
	if err != nil {
		return nil, err
	}
	commit := preview.commit
	preview.App, preview.effect = t.id, preview.effect+preview.Text
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was written, for want of a yes: %s", preview.Confirmations[0])
		}
		defer t.load(ctx)
		return commit(ctx, confirmed)
	}
	return preview, nil
}

// attachment returns nil for an app that is not Argo CD's or Flux's.
func (e *Engine) attachment(id AppID) *attachment {
	a, err := e.app(id)
	if err != nil {
		return nil
	}
	t, _ := a.driver.(*attachment)
	return t
}

// nothing completes the preview of an action that has nothing to write.
func nothing(title, why string) *Preview {
	return &Preview{Title: title, Nothing: true, Notes: []string{why + "."}, commit: func(context.Context, bool) (*Outcome, error) {
		return &Outcome{Summary: "nothing to write"}, nil
	}}
}

// fetch reads a resource from the server, past any watch.
func (t *attachment) fetch(ctx context.Context, key ObjectID) (cluster.Type, *cluster.Object, error) {
	var object *cluster.Object
	served, err := t.site.client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = t.site.observer.Reread(cluster.Urgent(ctx), served, key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	if object == nil {
		return served, nil, fault.New(fault.Observe, fault.NotFound, "", "%s does not exist", key)
	}
	return served, object, nil
}

// amend patches the very version of a resource that the patch was made from, and returns the result.
func (t *attachment) amend(ctx context.Context, key ObjectID, dryRun bool, patchOf func(*cluster.Object) (map[string]any, error)) (*cluster.Object, error) {
	for attempt := 1; ; attempt++ {
		served, live, err := t.fetch(ctx, key)
		if err != nil {
			return nil, err
		}
		patch, err := patchOf(live)
		if err != nil || len(patch) == 0 {
			return live, err
		}
		fields.Set(patch, resourceVersionPath, live.ResourceVersion)
		written, err := t.site.client.Patch(cluster.Urgent(ctx), served, key, types.MergePatchType, patch, cluster.WriteOptions{Manager: manager, DryRun: dryRun})
		switch {
		case err == nil && !dryRun:
			t.site.observer.Wrote(served, written)
			fallthrough
		case err == nil:
			return written, nil
		case !isMoved(err) || attempt == saveAttempts:
			return nil, diagnose.API(err, fault.Apply, key, served.Plural)
		}
	}
}

// change is amend for an edit of the resource's content.
func (t *attachment) change(ctx context.Context, key ObjectID, dryRun bool, edit func(content map[string]any) error) (*cluster.Object, error) {
	return t.amend(ctx, key, dryRun, func(live *cluster.Object) (patch map[string]any, err error) {
		content := live.Content()
		// Parsed JSON always encodes.
		before, _ := json.Marshal(content)
		if err := edit(content); err != nil {
			return nil, err
		}
		after, _ := json.Marshal(content)
		encoded, err := jsonpatch.CreateMergePatch(before, after)
		if err == nil {
			err = json.Unmarshal(encoded, &patch)
		}
		return patch, err
	})
}

// apply makes edits in one resource. A server drops the fields that an older CRD lacks, so it checks that they arrived.
func (t *attachment) apply(ctx context.Context, key ObjectID, dryRun bool, edits ...foreign.Edit) error {
	written, err := t.change(ctx, key, dryRun, func(content map[string]any) error {
		for _, edit := range edits {
			edit.Apply(content)
		}
		return nil
	})
	for _, edit := range edits {
		if err == nil && !edit.Holds(written.Content()) {
			err = refusal("Upgrade "+t.controller.Product()+".", "this cluster's %s does not keep %s", key.Kind, edit.Pointer())
		}
	}
	return err
}

func (t *attachment) send(ctx context.Context, patches []foreign.Patch) error {
	for _, patch := range patches {
		if _, err := t.amend(ctx, patch.Object, false, func(*cluster.Object) (map[string]any, error) { return patch.Body, nil }); err != nil {
			return err
		}
	}
	return nil
}

// until waits for the controller's state to pass a test.
func (t *attachment) until(ctx context.Context, timeout time.Duration, holds func(*foreign.App) bool) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return t.changes.until(waiting, func() bool {
		t.load(waiting)
		return waiting.Err() == nil && holds(t.present())
	})
}

// pendingWrites lists what the controller's next sync changes. unknown says why that cannot be told.
func (t *attachment) pendingWrites(ctx context.Context) (pending []*verdict, unknown *Problem, err error) {
	if err := t.current(ctx); err != nil {
		return nil, nil, err
	}
	t.mu.Lock()
	unknown = t.unusable()
	t.mu.Unlock()
	if unknown != nil {
		return nil, unknown, nil
	}
	for _, v := range t.verdicts() {
		overwritten := v.caveats[diff.Ignored] != "" && slices.ContainsFunc(v.withFate(diff.Ignored), func(field diff.Field) bool { return field.Desired != nil })
		if v.action == ChangeUnknown {
			unknown = cmp.Or(unknown, v.problem)
		} else if (v.action != None || overwritten) && !v.keep {
			pending = append(pending, v)
		}
	}
	return pending, unknown, nil
}

func (t *attachment) list(preview *Preview, pending []*verdict) {
	b := t.currentBasis()
	for _, v := range pending {
		preview.Resources = append(preview.Resources, v.resource(b))
		preview.effect += string((&step{Step: Step{Object: v.key, Action: v.action}, verdict: v}).effect(intent{changes: true, reverts: true}, true))
	}
}

func (s Sync) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	pending, unknown, err := t.pendingWrites(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range s.Objects {
		if _, err := t.verdictOf(key); err != nil {
			return nil, err
		}
	}
	b, product := t.currentBasis(), t.controller.Product()
	request := foreign.SyncRequest{By: t.site.person(ctx), Objects: s.Objects, Prune: s.Prune || b.def.Prune}
	preview := &Preview{Title: "Sync " + t.id.Name, Notes: []string{product + " is asked to sync it, and does so by its own rules, hooks included."}}
	if len(s.Objects) > 0 {
		preview.Notes = []string{product + " is asked to sync these objects only, and runs no hook."}
	}
	if b.desired != nil {
		request.Revision = b.desired.revision
	}
	pending = slices.DeleteFunc(pending, func(v *verdict) bool { return len(s.Objects) > 0 && !slices.Contains(s.Objects, v.key) })
	if !request.Prune && slices.ContainsFunc(pending, isPrune) {
		pruning := s
		pruning.Prune = true
		pending, preview.Offers = slices.DeleteFunc(pending, isPrune), []Offer{{"Sync and prune", pruning}}
	}
	t.warnOfSync(preview, pending, b)
	if unknown != nil {
		preview.Warnings = append(preview.Warnings, "What it will write cannot be told: "+unknown.Error())
		if request.Prune {
			preview.Confirmations = append(preview.Confirmations, "Sync and prune without knowing what will be deleted")
		}
	}
	request.Drifted, preview.effect = len(pending) > 0, request.Revision
	t.list(preview, pending)
	if err := t.requestSync(ctx, request, true); err != nil {
		return nil, err
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		if err := t.requestSync(ctx, request, false); err != nil {
			return nil, err
		}
		if !s.Wait {
			return &Outcome{Summary: product + " has been asked to sync"}, nil
		}
		return t.awaitSync(ctx, cmp.Or(s.Timeout, defaultSyncTimeout))
	}
	return preview, nil
}

func isPrune(v *verdict) bool { return v.action == Prune }

func (t *attachment) warnOfSync(preview *Preview, pending []*verdict, b basis) {
	if hold := b.record.Pause; hold != nil {
		preview.Warnings = append(preview.Warnings, fmt.Sprintf("%s has paused this app (%s). It stays paused.", hold.By, hold.Reason))
	}
	offered := false
	for _, v := range pending {
		if isPrune(v) && (takesDataWithIt(v.key) || len(b.desired.order) == 0) {
			preview.Confirmations = append(preview.Confirmations, "Delete "+v.key.String())
		}
		if caveat := v.caveats[diff.Ignored]; caveat != "" && v.has(diff.Ignored) {
			preview.Warnings = append(preview.Warnings, fmt.Sprintf("%s has a field that is %s.", v.key, caveat))
			if !offered {
				preview.Offers, offered = append(preview.Offers, t.offerRespect()...), true
			}
		}
	}
}

func (t *attachment) requestSync(ctx context.Context, request foreign.SyncRequest, dryRun bool) error {
	request.Now = time.Now()
	_, err := t.amend(ctx, t.key, dryRun, func(live *cluster.Object) (map[string]any, error) {
		return t.controller.Sync(t.present(), live.Content(), request)
	})
	return err
}

func (t *attachment) awaitSync(ctx context.Context, timeout time.Duration) (*Outcome, error) {
	product := t.controller.Product()
	err := t.until(ctx, timeout, func(state *foreign.App) bool {
		return !state.Busy && (len(state.Problems) > 0 || state.Health == string(Healthy) || state.Health == string(Suspended))
	})
	state := t.present()
	outcome := &Outcome{Summary: product + " has synced it", Operation: operationOf(state.Operation)}
	switch {
	case err != nil:
		outcome.Summary = product + " has been asked to sync"
		return outcome, fault.New(fault.Apply, fault.Timeout, "`reconsole status` shows how far it has come.", "%s was not synced and healthy after %s", t.id, text.Age(timeout))
	case len(state.Problems) > 0:
		outcome.Summary = product + "'s sync has failed"
		return outcome, state.Problems[0]
	}
	return outcome, nil
}

func (r Rollback) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	request := foreign.SyncRequest{By: t.site.person(ctx), Revision: r.Revision, Rollback: true}
	if err := t.requestSync(ctx, request, true); err != nil {
		return nil, err
	}
	preview := &Preview{
		Title:    "Roll " + t.id.Name + " back to " + text.Revision(r.Revision),
		Notes:    []string{t.controller.Product() + " is asked to sync that revision with the options that it had then. Nothing is pruned."},
		Warnings: []string{"What that will change is not worked out here."},
	}
	var pausing *holdPlan
	if t.present().Automatic {
		var err error
		if pausing, err = t.planHold(ctx, false); err != nil {
			return nil, err
		}
		preview.Notes = append(preview.Notes, "The app is paused first, or auto-sync would undo the rollback. Resume it once the source is mended.")
		pausing.describe(preview)
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		if pausing != nil {
			if err := pausing.commit(ctx, "rolled back to "+text.Revision(r.Revision), 0); err != nil {
				return nil, err
			}
		}
		return &Outcome{Summary: t.controller.Product() + " has been asked to roll back"}, t.requestSync(ctx, request, false)
	}
	return preview, nil
}

func (Cancel) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	if err := t.terminate(ctx, true); err != nil {
		return nil, err
	}
	if !t.present().Busy {
		return nil, refusal("There is nothing to cancel.", "no sync of %s is running", t.id)
	}
	product := t.controller.Product()
	preview := &Preview{Title: "Cancel the sync of " + t.id.Name, Notes: []string{product + " is asked to end it. What has been written stays."}}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: product + " has been asked to end the sync"}, t.terminate(ctx, false)
	}
	return preview, nil
}

func (t *attachment) terminate(ctx context.Context, dryRun bool) error {
	_, err := t.amend(ctx, t.key, dryRun, func(live *cluster.Object) (map[string]any, error) { return t.controller.Terminate(live.Content()) })
	return err
}

func (r Refresh) preview(_ context.Context, e *Engine) (*Preview, error) {
	a, err := e.app(r.App)
	if err != nil {
		return nil, err
	}
	preview := &Preview{App: a.id, Title: "Refresh " + a.id.Name, Nothing: true, Notes: []string{"It is fetched, rendered and compared anew."}}
	preview.commit = func(context.Context, bool) (*Outcome, error) {
		a.refresh()
		return &Outcome{Summary: "refreshing"}, nil
	}
	return preview, nil
}

func (r Refresh) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	product := t.controller.Product()
	preview := &Preview{
		Title: "Have " + product + " refresh " + t.id.Name,
		Notes: []string{product + " is asked to look at the source now. If it syncs automatically, it applies what it finds."},
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		t.refresh()
		return &Outcome{Summary: product + " has been asked to refresh"}, t.send(ctx, t.controller.Refresh(t.present(), r.Hard, time.Now()))
	}
	return preview, nil
}

func (Settle) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, t.writesRecord()
}

func (ClearManager) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, t.writesRecord()
}

func (Remove) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, refusal("Delete its "+t.key.Kind+" where that is defined.", "%s is %s's app, and is not removed here", t.id, t.controller.Product())
}
