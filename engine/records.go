package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const saveAttempts = 10

// noRecord stands in for a record that does not exist.
var noRecord = &record.Record{}

// errUnchanged ends an edit of the record without a write.
var errUnchanged = errors.New("the record needs no change")

// storedRecord is the record as it was last seen.
type storedRecord struct {
	object *cluster.Object
	// record is nil where there is none, or none that can be used.
	record  *record.Record
	problem *Problem
	// existed holds while the last look that succeeded found a record, usable or not.
	existed bool
	// tracked is false until the app follows the objects of this inventory and of the desired state.
	tracked bool
}

// loadOwnRecord takes the record from the informer.
func (a *app) loadOwnRecord(ctx context.Context) {
	a.saving.Lock()
	defer a.saving.Unlock()
	object, err := a.site.observer.Get(ctx, configMapType, a.recordKey())
	if ctx.Err() == nil {
		a.takeRecord(object, err)
	}
}

// takeRecord acts on a new version of the record. The caller holds saving.
func (a *app) takeRecord(object *cluster.Object, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		// The last known inventory and holds stay on show; the problem stops all writes.
		problem := diagnose.API(err, fault.Observe, a.recordKey(), configMapType.Plural)
		if a.stored.object = nil; a.stored.problem == nil || *a.stored.problem != *problem {
			a.stored.problem = problem
			a.touch()
		}
		return
	}
	if object == a.stored.object && (object != nil || a.stored.problem == nil) {
		return
	}
	before, had := a.basis().record, a.stored.existed
	a.stored.object, a.stored.existed = object, object != nil
	a.stored.record, a.stored.problem = a.decodeRecord(object)
	a.journal.follow(a.stored.record)
	if a.stored.problem != nil {
		a.logProblem(a.stored.problem)
	}
	now := a.basis().record
	switch {
	case object == nil && had:
		a.vanished = true
	case now.LastAttempted != "" && !now.NeedsSync:
		a.vanished = false
	}
	a.recordChanged(before, now)
	a.touch()
}

func (a *app) decodeRecord(object *cluster.Object) (*record.Record, *Problem) {
	if object == nil {
		return nil, nil
	}
	decoded, err := record.Decode(object.JSON)
	if err != nil {
		remedy := "Restore it from a backup, or delete it and sync again; its pause, rules and inventory are then lost."
		if errors.Is(err, record.ErrNewerFormat) {
			remedy = "Upgrade reconsole."
		}
		return nil, fault.New(fault.Observe, fault.Other, remedy, "the record %s cannot be used: %v", a.recordKey(), err)
	}
	if theirs := decoded.Definition; a.from.own && a.def.Bare && theirs != nil && !a.def.SameSource(theirs) {
		return nil, fault.New(fault.Observe, fault.Other, "Give this one a name of its own with --name.",
			"the app %s already exists, with the source %s", a.id, theirs.SourceName())
	}
	return decoded, nil
}

func (a *app) recordChanged(before, now *record.Record) {
	if a.site.isOwn(now.Holder) {
		a.claimProblem = nil
		a.tenure.inherited = a.tenure.inherited || a.site.isOwn(before.Borrower)
	} else if now.Holder != nil && !reflect.DeepEqual(before.Holder, now.Holder) {
		a.claimProblem = nil
	}
	if !maps.Equal(before.Inventory, now.Inventory) {
		a.stored.tracked = false
	}
	if !slices.EqualFunc(before.Rules, now.Rules, Rule.Equal) {
		a.compileRules()
	}
	for _, hold := range slices.Concat(before.ObjectPauses, now.ObjectPauses) {
		if tracked := a.objects[hold.Object]; tracked != nil {
			tracked.view = nil
		}
	}
	if op := a.running; op != nil && now.Cancelled > op.record.Serial {
		op.cancel()
	} else if op != nil && op.automatic && op.record.Serial != now.Serial {
		op.halt(errHeldBack)
	}
	a.noteRival(before, now)
	known := !a.from.own && now.Definition != nil && a.from.name == knownOrigin(a.site)
	if known && !reflect.DeepEqual(now.Definition, a.def) {
		a.def = now.Definition
		a.definitionChanged()
	} else if !reflect.DeepEqual(before.Rollback, now.Rollback) && (a.doneRead > 0 || a.phases.Read.Running) {
		a.requestReadLocked()
	}
}

// compileRules joins the definition's rules and the record's. The caller holds mu.
func (a *app) compileRules() {
	var err error
	a.rules, err = compileAll(slices.Concat(a.def.Ignore, a.basis().record.Rules))
	a.rulesProblem = fault.From(err, fault.Diff)
	for key := range a.objects {
		a.dirty[key] = true
	}
}

func compileAll(rules []Rule) ([]*ignore.Compiled, error) {
	var compiled []*ignore.Compiled
	for _, rule := range rules {
		one, err := ignore.Compile(rule)
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, one)
	}
	return compiled, nil
}

// editRecord changes the record by compare-and-swap, making it if there is none.
// edit may be called again after a lost race.
func (a *app) editRecord(ctx context.Context, edit func(r *record.Record, exists bool) error) error {
	if err := a.driver.writesRecord(); err != nil {
		return err
	}
	a.saving.Lock()
	defer a.saving.Unlock()
	object, err := a.site.observer.Get(ctx, configMapType, a.recordKey())
	for attempt := 1; ; attempt++ {
		if a.takeRecord(object, err); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err = a.saveRecord(ctx, edit); errors.Is(err, errUnchanged) {
			return nil
		}
		raced := isMoved(err) || (apierrors.IsNotFound(err) && !refersTo(err, "namespaces"))
		if !raced || attempt == saveAttempts {
			return a.recordFault(err)
		}
		object, err = a.site.observer.Reread(ctx, configMapType, a.recordKey())
	}
}

func (a *app) recordFault(err error) error {
	var status apierrors.APIStatus
	switch {
	case apierrors.IsNotFound(err):
		return missingNamespace(a.id.Namespace)
	case errors.As(err, &status) || diagnose.Transient(err):
		return diagnose.API(fmt.Errorf("saving the app's record: %w", err), fault.Apply, a.recordKey(), configMapType.Plural)
	}
	return err
}

func (a *app) saveRecord(ctx context.Context, edit func(r *record.Record, exists bool) error) error {
	a.mu.Lock()
	stored, edited := a.stored, a.stored.record.Clone()
	if stored.object == nil {
		edited.NeedsSync = a.vanished
	}
	def, from := a.def, a.from
	a.mu.Unlock()
	if stored.problem != nil {
		return stored.problem
	}
	if err := edit(edited, stored.object != nil); err != nil {
		return err
	}
	// The definition is the holder's: someone who only pauses the app may have named it without --auto.
	if edited.Definition == nil || (from.own && a.site.isOwn(edited.Holder)) {
		if edited.Definition, edited.Parent = def.Stored(), ""; from.parent != nil {
			edited.Parent = from.parent.String()
		}
	}
	_, unsaved := a.journal.moments()
	edited.Journal = record.Bounded(edited.Journal, unsaved...)
	version := ""
	if stored.object != nil {
		version = stored.object.ResourceVersion
	}
	body, err := edited.Encode(a.recordKey(), version)
	if err != nil {
		return err
	}
	var saved *cluster.Object
	if options := (cluster.WriteOptions{Manager: manager}); version == "" {
		saved, err = a.site.client.Create(ctx, configMapType, a.id.Namespace, body, options)
	} else {
		saved, err = a.site.client.Update(ctx, configMapType, a.recordKey(), body, options)
	}
	if err != nil {
		return err
	}
	a.site.observer.Wrote(configMapType, saved)
	a.takeRecord(saved, nil)
	a.journal.saved(unsaved)
	return nil
}

// instruct changes what the holder must obey, and returns once it has acknowledged that or is gone.
func (a *app) instruct(ctx context.Context, edit func(*record.Record) error) error {
	var serial int
	err := a.editRecord(cluster.Urgent(ctx), func(r *record.Record, _ bool) error {
		r.Serial++
		serial = r.Serial
		return edit(r)
	})
	if err != nil {
		return err
	}
	a.engine.drifts.Add(a)
	return a.awaitAcknowledged(ctx, serial)
}

// awaitAcknowledged returns once whoever holds the app obeys the record as of a serial.
func (a *app) awaitAcknowledged(ctx context.Context, serial int) error {
	waiting, cancel := context.WithTimeout(ctx, acknowledgeTimeout)
	defer cancel()
	var holder *record.Holder
	if a.changes.until(waiting, func() bool {
		a.loadRecord(waiting)
		r := a.currentBasis().record
		holder = r.Holder
		if a.site.isOwn(holder) {
			a.mu.Lock()
			defer a.mu.Unlock()
			return a.running == nil || !a.running.automatic || a.running.record.Serial >= serial
		}
		return holder == nil || r.Acknowledged >= serial || !a.site.holderAlive(waiting, holder)
	}) != nil {
		return fault.New(fault.Apply, fault.Timeout, "Until it does, it may still write. Check on that process, or stop it.",
			"the change is stored, but %s, which drives %s, has not acknowledged it", holder.Who, a.id)
	}
	return nil
}
