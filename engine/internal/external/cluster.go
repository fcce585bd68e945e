package external

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/crash"
)

// clusterApps is the apps of Argo CD and Flux that are shown from one cluster.
type clusterApps struct {
	provider  *Provider
	loop      *reconcile.Loop
	cluster   *reconcile.Cluster
	lookups   *lookups
	inference *inference
	strays    *strayApps
	// appeared is called when there may be an app that is not shown yet.
	appeared atomic.Pointer[func()]

	mu    sync.Mutex
	links map[cluster.Key]*link
}

func newClusterApps(p *Provider, c *reconcile.Cluster) *clusterApps {
	a := &clusterApps{provider: p, loop: p.loop, cluster: c, lookups: newLookups(c.Client, p.loop.Options), links: map[cluster.Key]*link{}}
	a.inference, a.strays = &inference{apps: a}, newStrayApps(a)
	c.Listen(a.changed)
	return a
}

func (a *clusterApps) linkOf(key cluster.Key) *link {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.links[key]
}

// changed takes a watch event.
func (a *clusterApps) changed(key cluster.Key) {
	switch {
	case key.GroupKind() == apiServiceKind:
		a.awaitKinds(key.Name)
	case controllers.For(key) != nil:
		a.strays.changes.Notify()
		if l := a.linkOf(key); l == nil || l.inferred {
			a.notifyAppeared()
		}
	}
}

func (a *clusterApps) notifyAppeared() {
	if appeared := a.appeared.Load(); appeared != nil {
		(*appeared)()
	}
}

// awaitKinds looks for the app kind of a new API group for a while, since the group's kinds arrive one by one.
func (a *clusterApps) awaitKinds(apiService string) {
	_, group, _ := strings.Cut(apiService, ".")
	i := slices.IndexFunc(controllers.All, func(d foreign.Driver) bool { return d.Kind().Group == group })
	if i < 0 {
		return
	}
	go func() {
		defer crash.Guard()
		ctx, kind := a.loop.Context(), controllers.All[i].Kind().GroupKind().WithVersion("")
		for wait := backoff.First; wait < time.Minute && ctx.Err() == nil; wait *= 2 {
			if _, err := a.cluster.Client.Type(ctx, kind); err == nil {
				a.notifyAppeared()
				return
			}
			await.Sleep(ctx, wait)
		}
	}()
}

func originOf(resource cluster.Key) string { return "resource " + resource.String() }

// idOf names an app after its resource. If another app has that name, the kind is added, as in "podinfo.helmrelease".
func (a *clusterApps) idOf(key cluster.Key, taken map[api.AppID]catalog.Found) api.AppID {
	if l := a.linkOf(key); l != nil {
		return l.app.ID()
	}
	id := api.AppID{Context: a.cluster.Name, Namespace: cmp.Or(key.Namespace, a.cluster.Namespace()), Name: key.Name}
	_, clash := taken[id]
	if shown := a.loop.Apps.Keeper(id); shown != nil {
		// The app that is shown may be this very one, if it has been attached this moment.
		clash = shown.State().Origin.Name != originOf(key)
	}
	if clash {
		id.Name = withKind(key)
	}
	return id
}

func withKind(key cluster.Key) string { return key.Name + "." + strings.ToLower(key.Kind) }

// attach shows the app of a resource, unless it is shown already, and returns its link. That is nil if another app has taken the ID.
// resource is nil for an app that is inferred.
func (a *clusterApps) attach(id api.AppID, key cluster.Key, resource *cluster.Object, mayReadLocal bool) *link {
	to := a.cluster
	if open, _ := a.loop.Clusters.Contexts(); resource != nil && len(open) > 1 {
		// If the context cannot be used, the app's first Load says so.
		to, _ = a.clusterOf(a.place(a.loop.Context(), resource))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.links[key] != nil {
		return a.links[key]
	}
	l := a.newLink(key, to)
	if resource == nil {
		l.inferred, l.inferredBy = true, a.inference
	}
	if _, added := a.loop.Apps.Add(l.spec(id, to, mayReadLocal)); added {
		a.links[key] = l
	}
	return a.links[key]
}

func (a *clusterApps) newLink(key cluster.Key, to *reconcile.Cluster) *link {
	l := &link{key: key, controller: controllers.For(key), apps: a, watches: map[cluster.Key]func(){}}
	l.editor = editor{cache: a.cluster.Cache, product: l.product()}
	if to != a.cluster {
		l.spoke = newSpokeReads(to, func() { l.inBackground(l.LoadDestination) })
	}
	l.status.Store(&status{App: &foreign.App{}})
	l.stale.Store(true)
	return l
}

func (l *link) spec(id api.AppID, to *reconcile.Cluster, mayReadLocal bool) reconcile.Spec {
	return reconcile.Spec{
		ID: id, Home: l.apps.cluster, Destination: to, Origin: reconcile.Origin{Name: originOf(l.key), MayReadLocal: mayReadLocal},
		Definition: &definition.App{Name: id.Name}, NewDriver: l.newDriver,
	}
}

// move shows an app anew with its objects in another cluster. Nothing that was observed in the old one is carried over.
func (a *clusterApps) move(old *link, to *reconcile.Cluster) {
	l := a.newLink(old.key, to)
	spec := l.spec(old.app.ID(), to, old.app.State().Origin.MayReadLocal)
	a.mu.Lock()
	if a.loop.Apps.Replace(old.app, spec) {
		a.links[l.key] = l
	}
	a.mu.Unlock()
	old.close()
	old.leaveSpoke()
}

// leaveSpoke has the objects that the app leaves behind in its spoke shown there.
func (l *link) leaveSpoke() {
	if l.spoke != nil {
		l.apps.provider.in(l.spoke.cluster).strays.changes.Notify()
	}
}

// detach forgets an app whose resource is gone.
func (a *clusterApps) detach(l *link) {
	a.loop.Apps.Drop(l.app)
	l.close()
	a.mu.Lock()
	if a.links[l.key] == l {
		delete(a.links, l.key)
	}
	a.mu.Unlock()
	l.leaveSpoke()
	// The resource may have been made again already.
	a.cluster.Changed(l.key)
}
