package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/engine/internal/timeline"
)

// A sync writes the record twice: before any object, and at its end. A heal leaves it alone, since neither write would change it.

// closeTimeout bounds the last write of a sync that the engine's end has halted.
const closeTimeout = 5 * time.Second

// open claims the app, and enters into the inventory all that is about to be applied. A crash then leaves no object that no record lists.
func (op *Operation) open(ctx context.Context) (err error) {
	if err := op.createNamespace(ctx); err != nil {
		return err
	}
	op.self, err = op.env.Holder.Claim(ctx, func(r *record.Record, exists bool) error { return begin(op.plan, r, exists, op.started) })
	return err
}

// begin is the first edit of the record. It refuses a plan that was made before a pause, a rule or the like arrived.
func begin(p *plan.Plan, r *record.Record, exists bool, now time.Time) error {
	switch {
	case p.Automatic && (r.Serial != p.Record.Serial || r.NeedsSync || (!exists && p.Record != record.None)):
		return ErrHeldBack
	case !slices.EqualFunc(r.Rules, p.Record.Rules, ignore.Rule.Equal):
		return ErrHeldBack
	}
	changed := false
	list := func(key cluster.Key) {
		// An object that returns loses its digest. If it is gone by then, it would otherwise pass for one that was deleted by hand.
		// A heal stores no new digest, so it leaves that to the sync that follows.
		if item, listed := r.Inventory[key]; !listed || (item.Retired && p.Changes) {
			r.Inventory[key], changed = record.Item{}, true
		}
	}
	for _, s := range p.Steps {
		if !s.Hook && s.Action != api.Prune {
			list(s.Object)
		}
	}
	switch lookups := p.Desired.Lookups; {
	case p.Whole():
		for key, item := range r.Inventory {
			if p.Desired.ByKey[key] == nil {
				r.Inventory[key] = record.Item{Digest: item.Digest, Retired: true, Doubted: lookups.Doubt(r, key)}
			}
		}
		for key := range p.Desired.ByKey {
			list(key)
		}
		r.LastAttempted, r.Installing, r.Answers = p.Desired.Revision, p.Installing, lookups.Stored()
		r.Tools = p.Desired.Tools()
		r.Unfinished = slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Hook })
	case changed:
		r.Answers = lookups.Join(r.Answers)
	case !p.Changes:
		return store.ErrUnchanged
	}
	if p.Changes {
		r.LastCancel = nil
		r.Running = &record.Running{Revision: p.Desired.Revision, By: p.By, Since: now.UTC().Truncate(time.Millisecond), Partial: !p.Whole()}
	}
	if p.Changes && !p.Automatic {
		r.NeedsSync, r.YieldUntil = false, time.Time{}
	}
	return nil
}

// outcome is what a sync has achieved.
type outcome struct {
	// digests has the objects that now stand for their manifests, and gone those that have left the app.
	digests map[cluster.Key]string
	gone    []cluster.Key
	// deleting tells of the pruned objects that were not gone when the sync ended.
	deleting *record.Moment
	failure  error
	// applied says that the revision counts as applied. A conflict, or a deletion that awaits a yes, does not keep it from that.
	applied bool
	at      time.Time
}

// close records what was done, also after a failure or a halt.
func (op *Operation) close(ctx context.Context, failure error, applied bool) error {
	timeout := store.AcknowledgeTimeout
	if op.env.Lifetime.Err() != nil {
		timeout = closeTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	o := outcome{failure: failure, applied: applied, at: time.Now()}
	o.deleting = op.stillDeleting(o.at)
	if op.plan.Changes {
		o.digests, o.gone = op.inventory()
	}
	return op.env.Holder.EndSync(ctx, func(r *record.Record) bool { return end(op.plan, r, o) })
}

// stillDeleting is nil if all that was pruned is gone. It is one entry, so that a large prune does not fill the journal.
func (op *Operation) stillDeleting(now time.Time) *record.Moment {
	left := slices.DeleteFunc(slices.Clone(op.progress.steps), func(s *step) bool { return !s.awaitsDeletion() })
	if len(left) == 0 {
		return nil
	}
	moment := &record.Moment{Time: now, Kind: record.Sync, By: op.plan.By, Object: left[0].Object, Text: "not gone when the sync ended: " + left[0].Message}
	if len(left) > 1 {
		moment.Text += fmt.Sprintf(" (and %d more not gone)", len(left)-1)
	}
	return moment
}

func (op *Operation) inventory() (digests map[cluster.Key]string, gone []cluster.Key) {
	digests = map[cluster.Key]string{}
	ours := api.TrackingID(op.env.App)
	for _, r := range op.env.Objects.All() {
		switch {
		case r.Gone():
			gone = append(gone, r.Key)
		case len(r.Unknown) > 0:
			// Nobody knows whether it has the manifest's sealed values.
		case r.Manifest != nil && r.Live != nil && !r.Terminating() && r.Live.Record == ours && r.Problem == nil && !r.Diff.OwnershipOnly:
			digests[r.Key] = r.Manifest.Digest
		}
	}
	// A Job may have run and expired already.
	for _, s := range op.progress.steps {
		if s.State == api.StepDone && s.Action == api.Create && !s.Hook {
			digests[s.Object] = s.Result.Manifest.Digest
		}
	}
	return digests, gone
}

// end is the last edit of the record.
func end(p *plan.Plan, r *record.Record, o outcome) (changed bool) {
	before, wasRunning := maps.Clone(r.Inventory), r.Running != nil
	if r.Running = nil; o.deleting != nil {
		r.Journal = record.Bounded(r.Journal, *o.deleting)
	}
	for key, applied := range o.digests {
		r.Inventory[key] = record.Item{Digest: applied}
	}
	for _, key := range o.gone {
		delete(r.Inventory, key)
	}
	// The loop's sync that gives way to a pause or a newer revision is no entry: the loop goes on from there.
	cutShort := errors.Is(o.failure, context.Canceled)
	if !p.Whole() || (p.Automatic && isHalt(o.failure) && !cutShort) {
		return wasRunning || !maps.Equal(before, r.Inventory)
	}
	entry := record.Entry{Revision: p.Desired.Revision, By: p.By, Time: o.at.UTC().Truncate(time.Millisecond), Result: "Succeeded"}
	if commit := p.Desired.Rendered.LastChange; commit != nil {
		entry.Author, entry.Message = commit.Author, commit.Subject
		r.Journal = record.Bounded(r.Journal, timeline.OfCommit(commit))
	}
	if r.Rollback = r.RolledBackFrom(p.Desired.Head); r.Rollback != nil {
		entry.Result, entry.By = "RolledBack", r.Rollback.By
	}
	if o.failure != nil {
		entry.Result, entry.Detail = "Failed", o.failure.Error()
	}
	if cutShort {
		entry.Detail = record.CutShort
	}
	if o.applied || errors.Is(o.failure, ErrCancelled) {
		r.Unfinished = false
	}
	if o.applied {
		if r.LastApplied, r.Installing = p.Desired.Revision, false; !p.PostponesHooks {
			r.Hooks = p.Desired.HookDigests
		}
	}
	// An automatic sync that only prunes or adopts after its revision's own sync is no new entry.
	if last := len(r.History) - 1; last < 0 || o.failure != nil || !p.Automatic || r.History[last].Revision != entry.Revision || r.History[last].Result != entry.Result {
		r.Remember(entry)
	}
	return true
}
