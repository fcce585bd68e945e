package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// open claims the app and enters into the inventory all that is about to be applied.
func (op *operation) open(ctx context.Context) (err error) {
	a := op.app
	if err := op.makeHome(ctx); err != nil {
		return err
	}
	op.self, err = a.claim(ctx, func(r *record.Record, exists bool) error {
		switch {
		case op.automatic && (r.Serial != op.record.Serial || r.NeedsSync || (!exists && op.record != noRecord)):
			return errHeldBack
		case !slices.EqualFunc(r.Rules, op.record.Rules, Rule.Equal):
			return errHeldBack
		}
		before := *r
		changed := op.enter(r)
		if !changed && before.LastAttempted == r.LastAttempted && before.Unfinished == r.Unfinished && before.NeedsSync == r.NeedsSync && before.YieldUntil.Equal(r.YieldUntil) {
			return errUnchanged
		}
		return nil
	})
	return err
}

// enter reports whether it changed the inventory.
func (op *operation) enter(r *record.Record) (changed bool) {
	put := func(key ObjectID, retired bool) {
		if item, listed := r.Inventory[key]; !listed || item.Retired != retired {
			r.Inventory[key], changed = record.Item{Digest: item.Digest, Retired: retired}, true
		}
	}
	for _, s := range op.steps {
		if s.hook == nil && s.Action != Prune {
			put(s.Object, false)
		}
	}
	if !op.automatic && op.changes {
		r.NeedsSync, r.YieldUntil = false, time.Time{}
	}
	if !op.whole() {
		return changed
	}
	for key := range r.Inventory {
		put(key, op.desired.byKey[key] == nil)
	}
	for key := range op.desired.byKey {
		put(key, false)
	}
	r.LastAttempted, r.Installing = op.desired.revision, op.installing
	r.Unfinished = slices.ContainsFunc(op.steps, func(s *step) bool { return s.Hook })
	return changed
}

// makeHome creates the namespace that is to hold the record, the one write that cannot wait for it.
func (op *operation) makeHome(ctx context.Context) error {
	a, key := op.app, namespaceType.Key("", op.app.id.Namespace)
	labelled := op.def.Options.CreateNamespace && op.whole() && len(op.def.NamespaceLabels)+len(op.def.NamespaceAnnotations) > 0
	index := slices.IndexFunc(op.steps, func(s *step) bool { return s.Object == key && s.Action == Create && !s.Hook })
	if op.record != noRecord && !labelled {
		return nil
	}
	if index >= 0 {
		guarded := op.writing
		op.writing = ctx
		op.runStep(ctx, op.steps[index])
		op.writing = guarded
		return op.firstFailure()
	}
	if !op.def.Options.CreateNamespace || op.desired.byKey[key] != nil {
		return nil
	}
	existing, err := a.site.client.Get(ctx, namespaceType, key)
	if (existing != nil || apierrors.IsForbidden(err)) && !labelled {
		return nil
	}
	if err := a.site.refuseHeld(ctx, existing, "Move managedNamespaceMetadata to that app's source."); err != nil {
		return err
	}
	// It carries no mark and enters no inventory, so it is never pruned.
	namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": key.Name}}
	for section, entries := range map[string]map[string]string{"labels": op.def.NamespaceLabels, "annotations": op.def.NamespaceAnnotations} {
		for name, text := range entries {
			fields.Set(namespace, fields.Named("metadata", section, name), text)
		}
	}
	// Under one manager, apps that share a namespace would remove each other's labels.
	options := cluster.WriteOptions{Manager: managerNamed(manager + "-namespace:" + a.id.Name), Force: true}
	if _, err = a.site.client.Patch(ctx, namespaceType, key, types.ApplyYAMLPatchType, namespace, options); err != nil {
		return diagnose.API(err, fault.Apply, key, namespaceType.Plural)
	}
	return nil
}

// close records what was done, also after a failure or a halt.
func (op *operation) close(failure error) error {
	a := op.app
	ctx, cancel := context.WithTimeout(context.WithoutCancel(op.writing), acknowledgeTimeout)
	defer cancel()
	if a.engine.ctx.Err() != nil {
		ctx, cancel = context.WithTimeout(ctx, closeTimeout)
		defer cancel()
	}
	ctx = cluster.WithGuard(ctx, func() error { return nil })
	applied, gone := op.outcomes()
	return a.editRecord(ctx, func(r *record.Record, exists bool) error {
		if !exists || !a.site.isOwn(r.Holder) {
			return errUnchanged
		}
		before := maps.Clone(r.Inventory)
		for key, digest := range applied {
			r.Inventory[key] = record.Item{Digest: digest}
		}
		for _, key := range gone {
			delete(r.Inventory, key)
		}
		entered := op.whole() && op.remember(r, failure)
		if a.release(r); !entered && r.Holder != nil && maps.Equal(before, r.Inventory) {
			return errUnchanged
		}
		return nil
	})
}

// outcomes lists the objects that now stand for their manifests, and those that have left the app.
func (op *operation) outcomes() (applied map[ObjectID]string, gone []ObjectID) {
	a := op.app
	a.mu.Lock()
	defer a.mu.Unlock()
	applied = map[ObjectID]string{}
	if !op.changes {
		return applied, nil
	}
	for key, tracked := range a.objects {
		switch v := tracked.verdict; {
		case v == nil:
		case v.gone:
			gone = append(gone, key)
		case v.manifest != nil && v.live != nil && v.live.Record == a.mark() && v.problem == nil && !v.result.OwnershipOnly:
			applied[key] = v.manifest.digest
		}
	}
	// A Job may have run and expired already.
	for _, s := range op.steps {
		if s.State == StepDone && s.Action == Create && s.hook == nil {
			applied[s.Object] = s.verdict.manifest.digest
		}
	}
	return applied, gone
}

func (op *operation) remember(r *record.Record, failure error) bool {
	if isHalt(failure) {
		return false
	}
	entry := record.Entry{Revision: op.desired.revision, By: op.by, Time: time.Now().UTC().Truncate(time.Millisecond), Result: "Succeeded"}
	if commit := op.desired.rendered.Commit; commit != nil {
		entry.Author, entry.Message = commit.Author, commit.Subject
		r.Journal = record.Bounded(r.Journal, commitMoment(commit))
	}
	if r.Rollback != nil && r.Rollback.From == op.desired.head {
		entry.Result, entry.By = "RolledBack", r.Rollback.By
	} else {
		r.Rollback = nil
	}
	// A conflict or a deletion that awaits a yes leaves the rest of the revision applied.
	var undone *Problem
	applied := failure == nil || (errors.As(op.leftUndone(), &undone) && failure.Error() == undone.Error())
	if failure != nil {
		entry.Result, entry.Detail = "Failed", failure.Error()
	}
	if applied || errors.Is(failure, errCancelled) {
		r.Unfinished = false
	}
	if applied {
		r.LastApplied, r.Installing = op.desired.revision, false
	}
	// A prune that follows its revision's applies, or an adoption, is no new entry.
	if last := len(r.History) - 1; last < 0 || failure != nil || !op.automatic || r.History[last].Revision != entry.Revision || r.History[last].Result != entry.Result {
		r.Remember(entry)
	}
	return true
}
