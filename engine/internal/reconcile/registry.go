package reconcile

import (
	"maps"
	"slices"
	"sync"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

// Registry has the apps of one engine.
type Registry struct {
	loop *Loop

	mu   sync.Mutex
	byID map[api.AppID]*App
	// borrowed has, for each app that is to give way to any other of its ID, what to call then.
	borrowed map[api.AppID]func()
	// sorted is made on demand.
	sorted []*App
}

func newRegistry(l *Loop) *Registry {
	return &Registry{loop: l, byID: map[api.AppID]*App{}, borrowed: map[api.AppID]func(){}}
}

// Get returns an app, or nil.
func (r *Registry) Get(id api.AppID) *App {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

// Find is Get with an error for a person.
func (r *Registry) Find(id api.AppID) (*App, error) {
	if a := r.Get(id); a != nil {
		return a, nil
	}
	return nil, fault.New(fault.Read, fault.NotFound, "`reconsole status` lists the apps.", "there is no app %s", id)
}

// All returns the apps by ID, in a slice that is never changed.
func (r *Registry) All() []*App {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sorted == nil {
		r.sorted = slices.SortedFunc(maps.Values(r.byID), func(a, b *App) int { return api.CompareIDs(a.id, b.id) })
	}
	return r.sorted
}

// Keeper is Get without the apps that have only borrowed their ID.
func (r *Registry) Keeper(id api.AppID) *App {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.borrowed[id] != nil {
		return nil
	}
	return r.byID[id]
}

// Add makes and starts an app. If one with that ID exists, it returns that one as it is, unless the ID is only borrowed.
func (r *Registry) Add(spec Spec) (a *App, added bool) {
	r.mu.Lock()
	before, displaced := r.byID[spec.ID], r.borrowed[spec.ID]
	if before != nil && displaced == nil {
		r.mu.Unlock()
		return before, false
	}
	delete(r.borrowed, spec.ID)
	a = r.insert(spec)
	r.mu.Unlock()
	if before != nil {
		before.stop()
		displaced()
	}
	a.start()
	return a, true
}

// Borrow makes and starts an app, or returns nil if its ID is taken. Once Add wants that ID, the app is dropped and displaced is called.
func (r *Registry) Borrow(spec Spec, displaced func()) *App {
	r.mu.Lock()
	if r.byID[spec.ID] != nil {
		r.mu.Unlock()
		return nil
	}
	r.borrowed[spec.ID] = displaced
	a := r.insert(spec)
	r.mu.Unlock()
	a.start()
	return a
}

// insert is called with the lock held.
func (r *Registry) insert(spec Spec) *App {
	a := newApp(r.loop, spec)
	r.byID[spec.ID], r.sorted = a, nil
	return a
}

// Define adds an app, or gives it a new definition.
func (r *Registry) Define(spec Spec) error {
	if a, added := r.Add(spec); !added {
		return a.redefine(spec.Origin, spec.Definition)
	}
	return nil
}

// OrphanOthers stops syncing the apps of an origin that it no longer defines. Their objects stay until a person removes them.
func (r *Registry) OrphanOthers(origin string, defined func(api.AppID) bool) {
	for _, a := range r.All() {
		if !defined(a.id) && a.orphan(origin) {
			r.releaseChildren(a.id)
		}
	}
}

// Drop stops an app and forgets it. It changes nothing in the cluster.
func (r *Registry) Drop(a *App) {
	r.mu.Lock()
	if r.byID[a.id] == a {
		delete(r.byID, a.id)
		delete(r.borrowed, a.id)
		r.sorted = nil
	}
	r.mu.Unlock()
	a.stop()
	r.releaseChildren(a.id)
}

// releaseChildren leaves the children of an app that is no longer read as they are. They stop waiting for it, and its failures are no longer reported.
func (r *Registry) releaseChildren(parent api.AppID) {
	from := Origin{Name: childrenOf(parent)}
	for _, a := range r.All() {
		a.mu.Lock()
		if a.defined.origin.Name == from.Name {
			a.takeUpstream(Upstream{})
		}
		a.mu.Unlock()
	}
	r.loop.Origins.SetFailing(from, false)
	r.loop.Origins.Report(from.Name, nil)
}

// HasChildren reports whether an app defines any other.
func (r *Registry) HasChildren(parent api.AppID) bool {
	return slices.ContainsFunc(r.All(), func(a *App) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		from := a.defined.origin
		return a.id != parent && !a.defined.orphaned && from.Parent != nil && *from.Parent == parent
	})
}

// HasDropped reports whether an app of this process is known for certain not to render an object.
func (r *Registry) HasDropped(id api.AppID, key cluster.Key) bool {
	a := r.Get(id)
	if a == nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.defined.orphaned || (a.desired != nil && a.conditions[readFailed] == nil && a.desired.ByKey[key] == nil)
}

// isTarget reports whether an app is among this process's targets.
func (r *Registry) isTarget(id api.AppID) bool {
	a := r.Get(id)
	if a == nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.defined.origin.Target && !a.defined.orphaned
}

// Transfer collects what could hide the app to which an object of from has moved.
func (r *Registry) Transfer(from *App, key cluster.Key) prune.Transfer {
	state := from.State()
	t := prune.Transfer{Key: key, App: from.id, Sources: state.Definition.Sources, Origin: state.Origin.Name, FailingOrigins: r.loop.Origins.allFailing()}
	for _, a := range r.All() {
		if a == from {
			continue
		}
		a.mu.Lock()
		n := prune.Neighbour{
			ID: a.id, Definition: a.defined.current, ReadProblem: a.conditions[readFailed],
			HasChildren: a.reader.stopChildren != nil, NeverRendered: a.reader.render == nil || a.reader.render.Definition != a.defined.current,
		}
		if a.desired == nil || a.desired.Render != a.reader.render || !a.objects.subscribed {
			n.Unseen = a.reader.render
		}
		if a.defined.origin.Target && (n.ReadProblem != nil || n.Unseen != nil) {
			t.Neighbours = append(t.Neighbours, n)
		}
		a.mu.Unlock()
	}
	return t
}
