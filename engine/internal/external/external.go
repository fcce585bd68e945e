// Package external is the driver of the apps that Argo CD and Flux apply.
//
// It shows such an app's custom resource to the loop as a definition and a record,
// and controls the app by editing that resource. It must never write the app's
// objects, and it stores no record. What is particular to each controller is in
// the packages argocd and flux, which do no I/O.
package external

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// link ties one app to the custom resource that defines it.
type link struct {
	app        *reconcile.App
	key        cluster.Key
	controller foreign.Driver
	apps       *clusterApps
	editor     editor
	// inferred marks an app whose resource cannot be read. It is known only from its objects' tracking metadata.
	inferred   bool
	inferredBy inferrer
	// spoke is nil if the app's objects are looked for in the cluster that has its resource.
	spoke *spokeReads

	status atomic.Pointer[status]
	// claimed is set if a target, or a parent of ours, defines the app too.
	claimed atomic.Pointer[claim]
	// stale is set when the resource, or anything that it refers to, has changed.
	stale atomic.Bool
	// newest asks the source before an expired hold ends.
	newest reconcile.NewestCheck
	// mu is held through a Load. It guards watches, which ends the watch on each object that the last Load has read.
	mu      sync.Mutex
	watches map[cluster.Key]func()
	closed  bool
}

// status is what the last Load has found. It is never changed.
type status struct {
	*foreign.App
	// managedBy names what would undo a change to the resource: a parent app or an ApplicationSet.
	managedBy string
	where     whereabouts
	upstream  *api.Node
	deleted   bool
	loadedAt  time.Time
}

// newDriver is the Spec.NewDriver of the link's app.
func (l *link) newDriver(app *reconcile.App) reconcile.Driver {
	l.app = app
	d := reconcile.Driver{Runner: l, Source: source{l}, Semantics: semantics{l}, Overlay: l.followedOverlay(), ObserveAtOnce: true}
	if l.inferred {
		d.Controls = inferredControls{guard{holds{l}}}
	} else {
		d.Resource, d.Controls = l.key, controls{l, guard{holds{l}}}
	}
	return d
}

func (l *link) state() *foreign.App { return l.status.Load().App }

func (l *link) product() string { return l.controller.Product() }

// reload has the app's resource read again before the next comparison.
func (l *link) reload() {
	l.stale.Store(true)
	if l.spoke != nil {
		// The spoke's workers may all be waiting for it. What the controller says must not wait too.
		l.inBackground(l.Load)
	}
	l.app.Requeue(0)
}

func (l *link) inBackground(work func(context.Context)) {
	go func() {
		defer crash.Guard()
		work(l.apps.loop.Context())
	}()
}

// close ends the link's watches for good.
func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.watchOnly(nil); l.spoke != nil {
		l.spoke.close()
	}
}

// Load implements reconcile.Runner.
func (l *link) Load(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || !l.stale.Swap(false) {
		return
	}
	if l.inferred {
		// The app ends once no object names it, or once its resource can be read after all.
		objects := l.inferredBy.objectsOf(l.key)
		l.mirror(&status{App: inferredApp(l.key, objects, l.inferredBy.whyInferred(l.key)), deleted: objects == nil}, nil)
		return
	}
	needed, next := map[cluster.Key]bool{}, &status{loadedAt: time.Now()}
	lookup := func(key cluster.Key) (*cluster.Object, error) {
		needed[key] = true
		return l.readAndWatch(ctx, key)
	}
	resource, err := lookup(l.key)
	var parent *api.AppID
	if resource != nil {
		next.App, next.where = l.follow(ctx, resource, lookup)
		next.managedBy, parent = l.findManager(ctx, resource)
		next.addUpstream(resource, lookup)
		l.correctScopes(ctx, next.App)
		l.apps.lookups.addLogins(ctx, next.App)
		l.apps.lookups.explainStall(ctx, next.App)
	}
	switch {
	case ctx.Err() != nil:
		l.stale.Store(true)
	case resource != nil:
		l.watchOnly(needed)
		l.mirror(next, parent)
	default:
		// The last known state stays on show.
		last := *l.status.Load()
		last.deleted, last.loadedAt = err == nil, next.loadedAt
		l.status.Store(&last)
		l.app.MirrorFailed(fault.From(err, fault.Observe))
	}
}

// readAndWatch reads an object, and has the app loaded again when that changes. The caller holds mu.
func (l *link) readAndWatch(ctx context.Context, key cluster.Key) (*cluster.Object, error) {
	home := l.app.Home()
	if l.watches[key] == nil {
		l.watches[key] = home.Watch(key, l.reload)
	}
	object, problem := observed(ctx, home, key)
	if problem != nil {
		return nil, problem
	}
	return object, nil
}

// observed reads an object that is being watched. It is nil if it does not exist, or if its kind does not.
func observed(ctx context.Context, c *reconcile.Cluster, key cluster.Key) (object *cluster.Object, _ *fault.Error) {
	served, err := c.Client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = c.Observer.Get(ctx, served, key)
	}
	if err != nil && !diagnose.UnknownKind(err) {
		return nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return object, nil
}

// watchOnly ends the watches on all other objects. The caller holds mu.
func (l *link) watchOnly(needed map[cluster.Key]bool) {
	for key, stop := range l.watches {
		if !needed[key] {
			delete(l.watches, key)
			stop()
		}
	}
}

// findManager names what manages the app's resource. parent is set if that is an app which can be shown.
func (l *link) findManager(ctx context.Context, resource *cluster.Object) (managedBy string, parent *api.AppID) {
	if owner, found := l.app.Home().Controllers.OwnerOf(ctx, l.key, resource); found {
		if managedBy = owner.String(); owner.Key != l.key && !owner.Unreadable && !owner.Elsewhere {
			parent = new(l.apps.idOf(owner.Key, nil))
		}
	}
	if set, generated := argocd.SetOf(l.key, foreign.MetadataOf(resource)); generated {
		managedBy = "the ApplicationSet " + set.Name
	}
	return managedBy, parent
}

// mirror makes the controller's state the app's definition and record.
func (l *link) mirror(next *status, parent *api.AppID) {
	earlier := l.status.Swap(next)
	m := reconcile.Mirror{
		Definition: next.Definition, Record: recordOf(next.App), Parent: parent, Overlay: l.followedOverlay(),
		RendersOtherwise: !reflect.DeepEqual(earlier.RenderInputs, next.RenderInputs),
		FatesChanged:     earlier.LastApplied != next.LastApplied || earlier.Automatic != next.Automatic || earlier.Healing != next.Healing,
	}
	if earlier.Revision != "" && earlier.Revision != next.Revision {
		m.NewRevision = next.Revision
	}
	if l.spoke != nil && earlier.where.found == "" && next.where.found != "" {
		l.apps.provider.in(l.spoke.cluster).strays.giveWay(l.key)
	}
	l.app.Mirror(m)
}

func recordOf(state *foreign.App) *record.Record {
	r := &record.Record{LastAttempted: state.LastAttempted, LastApplied: state.LastApplied, History: state.History, Inventory: map[cluster.Key]record.Item{}}
	for key := range state.Objects {
		r.Inventory[key] = record.Item{}
	}
	r.Rules = state.Own
	switch {
	case state.Pause != nil && !state.Automatic:
		r.Pause = &state.Pause.Hold
	case state.Suspended:
		r.Pause = &record.Hold{By: "someone", Reason: "suspended outside reconsole"}
	}
	if state.SelfHealOff != nil && !state.Healing {
		r.SelfHealOff = &state.SelfHealOff.Hold
	}
	return r
}

// Steer implements reconcile.Runner. The only thing that it writes is the end of an expired hold, and only if nothing
// differs from the source's newest revision, and the controller has that.
func (l *link) Steer(ctx context.Context) {
	// The lock keeps a Load from running in between, so that state and now belong together.
	l.mu.Lock()
	state, now, interval := l.app.State(), l.status.Load(), l.app.Loop().Options.Interval
	l.mu.Unlock()
	if now.deleted {
		l.apps.detach(l)
		return
	}
	if to := now.where.moveTo; to != nil {
		l.apps.move(l, to)
		return
	}
	if again := now.Due; !again.IsZero() {
		// No watch is kept on a controller's Pods, so while the controller is overdue with this app they are read each interval.
		if now.loadedAt.After(again) {
			again = now.loadedAt.Add(interval)
		}
		if wait := time.Until(again); wait > 0 {
			l.app.Requeue(wait + time.Millisecond)
		} else {
			l.reload()
		}
	}
	for annotation, hold := range map[string]*foreign.Hold{foreign.PauseAnnotation: now.Pause, foreign.SelfHealOffAnnotation: now.SelfHealOff} {
		switch {
		case hold == nil || hold.Until.IsZero():
		case !hold.Expired(time.Now()):
			l.app.WakeAt(hold.Until)
		case state.Quiet && state.Unusable == nil && !now.Lacks(revisionOf(state.Desired)) && !l.app.Home().Client.ReadOnly():
			if !l.mayExpire(hold, now.App, state.Desired) {
				l.app.WakeAt(time.Now().Add(interval))
			} else if err := (holds{l}).end(ctx, annotation, hold); err != nil {
				l.app.Log().Error("an expired hold cannot be ended", "error", err)
				l.app.WakeAt(time.Now().Add(interval))
			}
		}
	}
}

// until waits for the controller's state to pass a test.
func (l *link) until(ctx context.Context, timeout time.Duration, done func(*foreign.App) bool) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The cache has the caller's last write, but may not have announced it yet. The state from before it must not pass the test.
	l.stale.Store(true)
	return l.app.Changes().Until(waiting, func() bool {
		l.Load(waiting)
		return waiting.Err() == nil && done(l.state())
	})
}
