package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	writersAtOnce     = 48
	writeAttempts     = 12
	transientAttempts = 3
	transientDelay    = 200 * time.Millisecond
)

// applyObject writes one object, from a verdict as fresh as the informer has, and again if the object moves on.
func (op *operation) applyObject(ctx context.Context, s *step) (message string, err error) {
	a, v := op.app, s.verdict
	if v.served.Kind == "" || v.problem != nil {
		if err := op.awaitKind(ctx, v); err != nil {
			return "", err
		}
	}
	for attempt := 1; ; attempt++ {
		if v = a.rejudge(ctx, s.Object); v == nil || v.manifest == nil || !bytes.Equal(v.manifest.JSON, s.verdict.manifest.JSON) {
			return "", errSuperseded
		}
		if message, err = op.writeOnce(ctx, s, v); err == nil {
			a.noteWrite(ctx, op, v)
			return message, op.awaitEstablished(ctx, v)
		}
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case isMoved(err) && attempt < writeAttempts:
			_, _ = a.site.observer.Reread(ctx, v.served, v.key)
		case (diagnose.Transient(err) || isNotServedYet(err)) && attempt < transientAttempts:
			pause(ctx, time.Duration(attempt)*transientDelay)
			_, _ = a.site.observer.Reread(ctx, v.served, v.key)
		default:
			return "", a.explain(ctx, op.basis, v, err, fault.Apply)
		}
	}
}

func isNotServedYet(err error) bool { return apierrors.IsNotFound(err) && !refersTo(err, "namespaces") }

func pause(ctx context.Context, delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}

func (op *operation) writeOnce(ctx context.Context, s *step, v *verdict) (string, error) {
	if v.problem != nil && (v.owner == "" || s.question == "") {
		return "", v.problem
	}
	if v.served.Kind == "" {
		return "", missingKind(v.manifest, &cluster.UnknownKindError{Kind: kindOf(v.manifest.Object)})
	}
	applied := op.applied(v)
	if v.live != nil && len(applied) == 0 && (!v.result.OwnershipOnly || !op.changes) {
		if s.replacing {
			return op.finishReplace(v, v.live)
		}
		return "unchanged", nil
	}
	if err := op.checkAsPlanned(s, v); err != nil {
		return "", err
	}
	if !cluster.IsUrgent(ctx) && !op.recreates(v) {
		// An object taken apart is large, so only so many wait for the server in that state.
		if err := op.app.site.writers.Acquire(ctx, 1); err != nil {
			return "", err
		}
		defer op.app.site.writers.Release(1)
	}
	comparison, problem := op.app.prepareChecked(ctx, op.app.currentBasis(), v)
	switch {
	case problem != nil:
		return "", problem
	case v.live == nil:
		// Unforced, it cannot overrule an object that has appeared since.
		_, err := op.send(v, diff.Write{Config: comparison.Creation()}, false)
		return "created", err
	case op.recreates(v) && len(applied) > 0:
		return "recreated", op.recreate(ctx, s, v, comparison)
	}
	write, err := comparison.Write(v.result.Fields, func(field diff.Field) diff.Choice { return op.choose(v, field) })
	if err != nil {
		return "", err
	}
	written, err := op.send(v, write, true)
	switch {
	case err != nil:
		return "", err
	case len(applied) == 0:
		return "ownership only", nil
	case v.manifest.options.Replace && op.changes && !op.sparing && len(v.replaceable()) > 0:
		s.replacing = true
		return op.finishReplace(v, written)
	case !op.changes && op.automatic:
		return "healed", nil
	}
	return "configured", nil
}

// finishReplace drops the fields that were added by hand.
func (op *operation) finishReplace(v *verdict, live *cluster.Object) (string, error) {
	if added := v.replaceable(); len(added) > 0 {
		return "replaced", op.app.dropFields(op.writing, v, live, added, false)
	}
	return "replaced", nil
}

// checkAsPlanned keeps a sync from writing more than a person saw, or than its policy allows.
func (op *operation) checkAsPlanned(s *step, v *verdict) error {
	planned := s.verdict
	same := true
	switch {
	case v.live == nil && s.recreating:
	case v.recreate && !planned.recreate, v.live == nil && planned.live != nil:
		same = false
	case !op.automatic && planned.problem == nil && planned.served.Kind != "" && (planned.live != nil || v.live != nil):
		before := op.applied(planned)
		same = !slices.ContainsFunc(op.applied(v), func(field diff.Field) bool {
			return !slices.ContainsFunc(before, func(seen diff.Field) bool { return seen.ID == field.ID && fields.Equal(seen.Live, field.Live) })
		})
	}
	if same {
		return nil
	}
	problem := fault.New(fault.Apply, fault.Conflict, "Sync again to see what differs now.", "it was changed by someone else during the sync, and was left alone")
	problem.Object = v.key.String()
	return problem
}

// send applies, guarded by the version that the verdict rests on.
func (op *operation) send(v *verdict, write diff.Write, force bool) (written *cluster.Object, err error) {
	client, written := op.app.site.client, v.live
	if write.Takeover != nil {
		if written, err = client.Patch(op.writing, v.served, v.key, types.MergePatchType, write.Takeover, cluster.WriteOptions{Manager: manager}); err != nil {
			return nil, err
		}
	}
	if written != nil {
		fields.Set(write.Config, resourceVersionPath, written.ResourceVersion)
		// An apply to an object that has been deleted would create it; with a UID it is refused.
		fields.Set(write.Config, fields.Named("metadata", "uid"), written.UID)
	}
	written, err = client.Patch(op.writing, v.served, v.key, types.ApplyYAMLPatchType, write.Config, cluster.WriteOptions{Manager: manager, Force: force})
	if err == nil {
		op.app.site.observer.Wrote(v.served, written)
	}
	return written, err
}

func (op *operation) recreate(ctx context.Context, s *step, v *verdict, comparison *diff.Comparison) error {
	a := op.app
	// Nothing is deleted for a replacement that would be refused. The name being taken is the last check of all.
	_, err := a.site.client.Create(ctx, v.served, v.key.Namespace, comparison.Creation(), cluster.WriteOptions{Manager: manager, DryRun: true})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return a.explain(ctx, op.basis, v, err, fault.Apply)
	}
	s.recreating = true
	if err := a.site.client.Delete(op.writing, v.served, v.live, cluster.DeleteOptions{}); err != nil {
		return err
	}
	if err := op.awaitGone(ctx, v.served, v.live); err != nil {
		return err
	}
	absent := *v
	absent.live = nil
	_, err = op.send(&absent, diff.Write{Config: comparison.Creation()}, false)
	return err
}

// noteWrite judges what was written, so that waits and the next plan start from it, and counts heals.
func (a *app) noteWrite(ctx context.Context, op *operation, before *verdict) {
	after := a.rejudge(ctx, before.key)
	a.mu.Lock()
	defer a.mu.Unlock()
	tracked := a.objects[before.key]
	// With self-heal off, a revision is written around the changes by hand.
	healed := slices.ContainsFunc(op.applied(before), func(field diff.Field) bool { return field.Fate == diff.Revert })
	switch {
	case tracked == nil || !op.automatic:
		return
	case op.changes && after != nil && after.has(diff.Change) && !after.result.OwnershipOnly:
		tracked.fight.wroteInVain(after.withFate(diff.Change)[0])
	case op.changes && !healed:
		return
	default:
		a.tally.heals++
		tracked.fight.healed(op.applied(before))
		a.noteHeal(op, before, &tracked.fight)
	}
	if fight := tracked.fight.view(); fight != nil {
		a.log.Warn("healing backs off from a fight", "object", before.key.String(), "field", fight.Path, "opponent", fight.Opponent)
		time.AfterFunc(time.Until(fight.NextHeal)+fightWindow+time.Second, func() { a.redraw(before.key) })
	}
	tracked.view = nil
}

func (a *app) redraw(key ObjectID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if tracked := a.objects[key]; tracked != nil {
		tracked.view = nil
		a.touch()
	}
}

// pruneObject deletes exactly the object that was judged, if it is still this app's and still unwanted.
func (op *operation) pruneObject(ctx context.Context, s *step) (string, error) {
	a, v := op.app, s.verdict
	// Unlike foreground deletion, the default does not hang on a garbage collector that is down.
	propagation := metav1.DeletePropagationBackground
	switch v.options.PrunePropagation {
	case "foreground":
		propagation = metav1.DeletePropagationForeground
	case "orphan":
		propagation = metav1.DeletePropagationOrphan
	}
	err := op.deleteCurrent(ctx, v.served, v.live, cluster.DeleteOptions{Propagation: propagation}, func(live *cluster.Object) error {
		a.mu.Lock()
		b, unusable := a.basis(), a.unusable()
		a.mu.Unlock()
		if unusable != nil || b.desired.byKey[v.key] != nil {
			return errSuperseded
		}
		if now := a.driver.judgeRemoval(ctx, b, &verdict{key: v.key, live: live}); now.action != Prune || now.keep || now.confirm != v.confirm {
			return errSpared
		}
		return nil
	})
	switch {
	case errors.Is(err, errSpared):
		a.rejudge(ctx, v.key)
		return "spared: it may have changed hands, or asks to be kept", nil
	case errors.Is(err, errSuperseded):
		return "", err
	case err != nil:
		return "", a.explain(ctx, op.basis, v, err, fault.Apply)
	}
	a.rejudge(ctx, v.key)
	return "pruned", nil
}

var errSpared = errors.New("the object must not be deleted")

// deleteCurrent deletes an object whose UID is that of seen, asking check about each newer version of it.
func (op *operation) deleteCurrent(ctx context.Context, served cluster.Type, seen *cluster.Object, options cluster.DeleteOptions, check func(*cluster.Object) error) error {
	return op.app.site.deleteCurrent(ctx, op.writing, served, seen, options, check)
}

func (s *site) deleteCurrent(ctx, writing context.Context, served cluster.Type, seen *cluster.Object, options cluster.DeleteOptions, check func(*cluster.Object) error) error {
	for attempt, current := 1, seen; ; attempt++ {
		if check != nil {
			if err := check(current); err != nil {
				return err
			}
		}
		err := s.client.Delete(writing, served, current, options)
		if err != nil && (!isMoved(err) || attempt == writeAttempts) {
			return err
		}
		var unread error
		if current, unread = s.observer.Reread(ctx, served, seen.Key); err == nil {
			return nil
		}
		if unread != nil || current == nil || current.UID != seen.UID {
			return unread
		}
	}
}

// isDeployer reports whether a claim is a deployment tool's server-side apply, which outlives that tool's use.
func isDeployer(claim *fields.Claim) bool {
	return claim.Applied() && claim.Subresource == "" && slices.Contains([]string{"helm", "helm-controller", "kustomize-controller", "argocd-controller"}, claim.Manager)
}

func conflictProblem(v *verdict, conflicts []diff.Field) *Problem {
	field := conflicts[0]
	var managers []string
	for _, owner := range field.Owners {
		if owner.Manager != manager {
			managers = append(managers, owner.Manager)
		}
	}
	problem := fault.New(fault.Apply, fault.Conflict, "Take it with --force-conflicts, ignore it, or drop it from the source.",
		"%s is held by %s", field.Path, strings.Join(managers, " and "))
	if deployers := field.Owners.Where(isDeployer); len(deployers) > 0 {
		problem.Remedy = "If " + deployers[0].Manager + " no longer deploys it, take it with --force-conflicts, or for good with the sync option ForceConflicts=true."
	}
	if field.Autoscaled {
		problem.Message = fmt.Sprintf("%s is scaled by the autoscaler %s", field.Path, v.inputs.autoscaler)
		problem.Remedy = "Drop replicas from the source, or ignore /spec/replicas."
	}
	if len(conflicts) > 1 {
		problem.Message += fmt.Sprintf(" (and %d more in conflict)", len(conflicts)-1)
	}
	problem.Object = v.key.String()
	return problem
}
