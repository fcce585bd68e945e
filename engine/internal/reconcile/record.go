package reconcile

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// storedState is the app's record, and what follows from it about other processes. The app's lock guards it.
type storedState struct {
	store.Stored
	// heldElsewhere says that the record's holder is another live process.
	heldElsewhere bool
	// handedOver is set from a handover to this process until it has checked the source.
	handedOver bool
	// attempted stands where the record's last attempted revision was first seen.
	attempted policy.Barrier
	rival     policy.Rival
	// previous are the records of the apps that this one may have been before its destination changed.
	previous []cluster.Key
	// overlay is nil unless another controller applies the app.
	overlay Overlay
}

// Mirror is what another controller's resource says of an app, in the form of a definition and a record that is never stored.
type Mirror struct {
	Definition *definition.App
	Record     *record.Record
	Parent     *api.AppID
	Overlay    Overlay
	// RendersOtherwise says that something outside the definition has changed how the app is rendered or applied.
	RendersOtherwise bool
	// NewRevision is set if the controller has moved on to another revision.
	NewRevision string
	// FatesChanged says that differing fields may have other fates now.
	FatesChanged bool
}

// Mirror takes in another controller's state of the app, all at one moment.
func (a *App) Mirror(m Mirror) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.defined.origin.Parent, a.stored.overlay = m.Parent, m.Overlay
	a.takeRecord(store.Stored{Record: m.Record})
	switch {
	case m.RendersOtherwise || !reflect.DeepEqual(a.defined.current, m.Definition):
		a.objects.expireFindings()
		a.defined.current = m.Definition
		a.definitionChanged()
	case m.NewRevision != "" && a.desired != nil && a.desired.Revision != m.NewRevision:
		// The controller has seen a revision that our poll has not.
		a.loop.Sources.Refresh(a.reader.sourceRequest())
		a.reader.requestLocked()
	}
	if m.FatesChanged {
		maps.Copy(a.objects.dirty, a.objects.differing)
	}
}

// MirrorFailed says that the controller's resource cannot be read. With nil it says that the resource is gone.
func (a *App) MirrorFailed(problem *fault.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conditions[recordUnusable] = problem
	a.publish()
}

// checkHolder notes whether another process holds the app, and returns that.
func (a *App) checkHolder(ctx context.Context) (heldElsewhere bool) {
	a.mu.Lock()
	holder := a.stored.Record.Holder
	a.mu.Unlock()
	heldElsewhere = a.home.leases.IsLiveOther(ctx, holder)
	a.mu.Lock()
	defer a.mu.Unlock()
	if heldElsewhere && a.gate().AutoSync && a.conditions[syncFailed] != nil {
		// Trying again is up to the new holder.
		a.syncs.retry, a.conditions[syncFailed] = backoff.Backoff{}, nil
		a.publish()
	}
	if a.stored.heldElsewhere != heldElsewhere {
		a.stored.heldElsewhere = heldElsewhere
		a.publish()
	}
	return heldElsewhere
}

// The methods below are called with the lock held.

// takeRecord acts on a new version of the record.
func (a *App) takeRecord(next store.Stored) {
	before, now := a.stored.Record, next.Record
	a.stored.Stored, a.conditions[recordUnusable] = next, next.Problem
	if next.Exists && next.Problem != nil {
		a.report(next.Problem)
	}
	if !maps.Equal(before.Inventory, now.Inventory) {
		a.objects.subscribed = false
	}
	if !slices.EqualFunc(before.Rules, now.Rules, ignore.Rule.Equal) {
		a.compileRules()
	}
	for _, hold := range slices.Concat(before.ObjectPauses, now.ObjectPauses) {
		a.objects.redraw(hold.Object)
	}
	a.syncs.obey(now)
	a.noteOtherWriters(before, now)
	if a.defined.origin.Recorded && now.Definition != nil && !reflect.DeepEqual(now.Definition, a.defined.current) {
		a.defined.current = now.Definition
		a.definitionChanged()
	} else if (!reflect.DeepEqual(before.Rollback, now.Rollback) || a.reader.heldChildrenBack(before, now)) && a.reader.hasBegun() {
		a.reader.requestLocked()
	}
	a.publish()
}

// noteOtherWriters looks for what another process has done to the record, since that process may know a newer commit than we do.
func (a *App) noteOtherWriters(before, now *record.Record) {
	leases := a.home.leases
	held := leases.IsOwn(now.Holder)
	if held || (now.Holder != nil && !reflect.DeepEqual(before.Holder, now.Holder)) {
		a.conditions[claimFailed] = nil
	}
	if held && leases.IsOwn(before.Borrower) {
		a.stored.handedOver = true
	}
	if before.LastAttempted != now.LastAttempted {
		a.stored.attempted = policy.BarrierAt(time.Now())
	}
	ourWrite := leases.IsOwn(before.Holder) || (held && a.syncs.running != nil)
	if !ourWrite && a.defined.origin.Upstream.Expire != nil && policy.DefinesAnew(before, now) {
		a.stored.rival = policy.Rival{Stored: now.Definition}
	}
	a.reviewRival()
}

// reviewRival is called whenever the record, the definition, its upstream or the desired state has changed.
func (a *App) reviewRival() {
	if upstream := a.defined.origin.Upstream; upstream.Expire == nil {
		a.stored.rival = policy.Rival{}
	} else {
		a.stored.rival = a.stored.rival.Review(a.inputs(), upstream.ReadAt)
	}
}

func (a *App) revisionBehind(d *desired.State) bool {
	return policy.RevisionBehind(a.stored.Record, d.Revision, a.stored.attempted, a.reader.reachedSourceAt)
}
