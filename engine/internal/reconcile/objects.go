package reconcile

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// object is the working state of one object that an app renders or has in its inventory.
type object struct {
	// comparing is held through a comparison of the object, so that an older result never replaces a newer one. It also guards missingPods.
	comparing   sync.Mutex
	missingPods observe.MissingPods

	// The app's lock guards the rest. Result is nil until the object has been compared.
	policy.Object
	// recheck spaces the comparisons of an object whose result has a problem.
	recheck      backoff.Backoff
	writeProblem *fault.Error
	// heldBack says why the loop does not prune this object now; see plan.Plan.
	heldBack string
	// unhealthy is set from an announced loss of health until its return.
	unhealthy bool
	// scaling follows the replicas under an autoscaler. scalingDue is when a fight over them is next looked at.
	scaling    policy.ScalingFight
	scalingDue time.Time
	// view is kept while nothing that it shows has changed, so that snapshots keep its pointer.
	view *api.Resource
}

// objectSet is all the objects of one app. The app's lock guards it.
type objectSet struct {
	byKey map[cluster.Key]*object
	// dirty objects need to be compared. differing ones have a result that is not "in sync".
	dirty, differing map[cluster.Key]bool
	// returned are those that the source has again, and that the inventory had as retired at the last match.
	returned []cluster.Key
	// subscribed is false while the set does not match the desired state and the inventory.
	subscribed bool
}

func newObjectSet() objectSet {
	return objectSet{byKey: map[cluster.Key]*object{}, dirty: map[cluster.Key]bool{}, differing: map[cluster.Key]bool{}}
}

// Of implements plan.Results.
func (s *objectSet) Of(key cluster.Key) *compare.Result {
	if o := s.byKey[key]; o != nil {
		return o.Result
	}
	return nil
}

// All implements plan.Results.
func (s *objectSet) All() iter.Seq[*compare.Result] {
	return func(yield func(*compare.Result) bool) {
		for _, o := range s.byKey {
			if o.Result != nil && !yield(o.Result) {
				return
			}
		}
	}
}

// differingResults lists the results that are not "in sync", by key.
func (s *objectSet) differingResults() []*compare.Result {
	results := make([]*compare.Result, 0, len(s.differing))
	for _, key := range slices.SortedFunc(maps.Keys(s.differing), cluster.Key.Compare) {
		results = append(results, s.byKey[key].Result)
	}
	return results
}

// match makes the set have exactly the objects of the desired state, which may be nil, and of the inventory.
// It marks as dirty those whose manifests have changed, and returns those that have left.
func (s *objectSet) match(d *desired.State, inventory map[cluster.Key]record.Item, now time.Time) (left []cluster.Key) {
	for key := range s.byKey {
		if _, listed := inventory[key]; !listed && d.Manifest(key) == nil {
			delete(s.byKey, key)
			delete(s.dirty, key)
			delete(s.differing, key)
			left = append(left, key)
		}
	}
	s.returned = nil
	for key, item := range inventory {
		if s.track(key, d, now); item.Retired && d.Manifest(key) != nil {
			s.returned = append(s.returned, key)
		}
	}
	if d != nil {
		for key := range d.ByKey {
			s.track(key, d, now)
		}
	}
	s.subscribed = true
	return left
}

func (s *objectSet) track(key cluster.Key, d *desired.State, now time.Time) {
	o, m := s.byKey[key], d.Manifest(key)
	if o == nil {
		o = &object{}
		s.byKey[key] = o
	}
	if m != nil || d == nil {
		o.AbsentSince = time.Time{}
	} else if o.AbsentSince.IsZero() {
		o.AbsentSince = now
	}
	if o.Result == nil || o.Result.Manifest != m || m == nil {
		s.dirty[key] = true
	}
	if o.Result != nil && o.Result.Manifest != m {
		o.Rewrite, o.writeProblem = backoff.Backoff{}, nil
	}
}

// anyReturned is Returned in policy.State.
func (s *objectSet) anyReturned(stored *record.Record) bool {
	return slices.ContainsFunc(s.returned, func(key cluster.Key) bool {
		r := s.Of(key)
		return stored.Inventory[key].Retired && r != nil && r.InSync()
	})
}

// store replaces an object's result.
func (s *objectSet) store(o *object, r *compare.Result) {
	p := o.Result
	if p == nil || p.Live != r.Live || p.Manifest != r.Manifest || p.Fingerprint != r.Fingerprint || p.Health != r.Health ||
		!slices.Equal(p.Warnings, r.Warnings) || !p.InSync() || !r.InSync() {
		o.view = nil
	}
	if o.Result = r; r.InSync() {
		delete(s.differing, r.Key)
		o.Rewrite, o.writeProblem = backoff.Backoff{}, nil
	} else {
		s.differing[r.Key] = true
	}
}

// takeDirty returns the dirty objects, and counts them as clean.
func (s *objectSet) takeDirty() []cluster.Key {
	dirty := slices.Collect(maps.Keys(s.dirty))
	clear(s.dirty)
	return dirty
}

func (s *objectSet) markAllDirty() {
	for key := range s.byKey {
		s.dirty[key] = true
	}
}

// expireFindings makes the next comparison of each object diff it again.
func (s *objectSet) expireFindings() {
	for _, o := range s.byKey {
		if o.Result != nil {
			o.Result = o.Result.Expired()
		}
	}
}

// list is one kind in one namespace, which is what an informer lists.
type list struct {
	served    cluster.Type
	namespace string
}

// forgetAll has every object compared afresh and without delay. It returns the lists that they are in.
func (s *objectSet) forgetAll() map[list]bool {
	s.expireFindings()
	s.markAllDirty()
	lists := map[list]bool{}
	for key, o := range s.byKey {
		o.recheck, o.Rewrite = backoff.Backoff{}, backoff.Backoff{}
		if o.Result != nil && o.Result.Type.Kind != "" {
			lists[list{o.Result.Type, key.Namespace}] = true
		}
	}
	return lists
}

// redraw has an object's view built again.
func (s *objectSet) redraw(key cluster.Key) {
	if o := s.byKey[key]; o != nil {
		o.view = nil
	}
}

// subscriber is an app as the cluster cache sees it.
type subscriber struct{ app *App }

func (s subscriber) ID() api.AppID { return s.app.id }

// ObjectChanged marks one object as dirty and queues its app. For the record there is nothing to mark, since each round loads that.
func (s subscriber) ObjectChanged(key cluster.Key) {
	a := s.app
	a.mu.Lock()
	if a.objects.byKey[key] != nil {
		a.objects.dirty[key] = true
		a.progress.workDue()
	}
	queue := a.loop.priority
	if !a.progress.settled || a.syncs.running != nil || len(a.objects.dirty) > apply.FewObjects {
		queue = a.loop.bulk
	}
	a.mu.Unlock()
	a.changes.Notify()
	queue.add(a)
}

func (s subscriber) Live(key cluster.Key) (cluster.Type, *cluster.Object) {
	if r := s.app.Result(key); r != nil {
		return r.Type, r.Live
	}
	return cluster.Type{}, nil
}

// changeAfter has an object compared again after a delay.
func (s subscriber) changeAfter(key cluster.Key, delay time.Duration) {
	time.AfterFunc(delay, func() { s.ObjectChanged(key) })
}

// leave ends subscriptions, and tells the other apps that follow those objects. The app's lock must not be held.
func (s subscriber) leave(c *Cluster, keys []cluster.Key) {
	for _, key := range keys {
		if c.Unsubscribe(s, key) {
			c.Changed(key)
		}
	}
}
