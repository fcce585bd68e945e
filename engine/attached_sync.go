package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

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
	if caveat, question := t.controller.Syncing(t.present(), request); caveat != "" {
		preview.Warnings = append(preview.Warnings, caveat)
		if question != "" {
			preview.Confirmations = append(preview.Confirmations, question)
		}
	}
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
		// Until the controller has looked again, its health and its errors are those from before.
		current := state.Operation == nil || !state.Looked.Before(state.Operation.Finished)
		return !state.Busy && (t.shortfall(state) != nil || current && (len(state.Problems) > 0 || state.Health == string(Healthy) || state.Health == string(Suspended)))
	})
	state := t.present()
	outcome := &Outcome{Summary: product + " has synced it", Operation: operationOf(state.Operation)}
	switch {
	case err != nil:
		outcome.Summary = product + " has been asked to sync"
		return outcome, fault.New(fault.Apply, fault.Timeout, "`reconsole status` shows how far it has come.", "%s was not synced and healthy after %s", t.id, text.Age(timeout))
	case t.shortfall(state) != nil:
		outcome.Summary = product + "'s sync has not succeeded"
		return outcome, t.shortfall(state)
	case len(state.Problems) > 0:
		outcome.Summary = product + "'s sync has failed"
		return outcome, state.Problems[0]
	}
	return outcome, nil
}

// shortfall says why a sync that was asked for, and runs no more, was not done. Only Argo CD reports operations.
func (t *attachment) shortfall(state *foreign.App) *Problem {
	switch {
	case state.Operation != nil:
		return state.Operation.Problem
	case Driver(t.controller.Name()) == DriverArgoCD:
		return fault.New(fault.Apply, fault.Other, "Sync again, unless someone meant to stop it.", "the sync was withdrawn before it began")
	}
	return nil
}

func (r Rollback) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	request := foreign.SyncRequest{By: t.site.person(ctx), Revision: r.Revision, Rollback: true}
	if err := t.requestSync(ctx, request, true); err != nil {
		return nil, err
	}
	preview := &Preview{
		Title: "Roll " + t.id.Name + " back to " + text.Revision(r.Revision),
		Notes: []string{t.controller.Product() + " is asked to sync that revision with the options that it had then. Nothing is pruned."},
	}
	if pending, err := t.writesOfRollback(ctx, r.Revision); err != nil {
		preview.Warnings = []string{"What that will change cannot be told: " + err.Error()}
	} else {
		t.list(preview, pending)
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

// writesOfRollback compares the cluster with an earlier revision.
func (t *attachment) writesOfRollback(ctx context.Context, revision string) (pending []*verdict, err error) {
	state := t.present()
	if state.Recipe.Missing != nil {
		return nil, state.Recipe.Missing
	}
	if slices.ContainsFunc(state.Redefined, func(deployed string) bool { return strings.HasPrefix(deployed, revision) }) {
		return nil, errors.New("the app had another source or other options then")
	}
	b, _, err := t.basisForRollback(ctx)
	if err == nil {
		b.desired, err = t.desiredAt(ctx, b, revision)
	}
	if err != nil {
		return nil, err
	}
	for _, m := range b.desired.order {
		if v := t.judgeLatest(ctx, b, m.key, nil); v.action != None {
			pending = append(pending, v)
		}
	}
	return pending, nil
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
