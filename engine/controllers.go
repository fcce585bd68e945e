package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// The drivers of apps that another controller applies.
const (
	DriverArgoCD Driver = "argocd"
	DriverFlux   Driver = "flux"
)

// mostProbes bounds the namespaces that are tried one by one for a user who may not list apps everywhere.
const mostProbes = 100

var foreignDrivers = []foreign.Driver{argocd.Driver{}, flux.Kustomizations(), flux.Releases()}

// driverOf returns the driver whose apps are resources of this key's kind, or nil.
func driverOf(key ObjectID) foreign.Driver {
	for _, d := range foreignDrivers {
		if d.Kind().GroupKind() == key.GroupKind() {
			return d
		}
	}
	return nil
}

// controllers is what a cluster has of Argo CD's and Flux's apps.
type controllers struct {
	site *site
	// stale is set when a resource has changed since the last survey.
	stale atomic.Bool

	// surveying guards the fields up to selecting.
	surveying sync.Mutex
	kinds     map[ObjectID]*surveyedKind
	resources map[ObjectID]*cluster.Object
	// inventories has each app's objects, and owners each object's apps.
	inventories, owners map[ObjectID][]ObjectID
	// named are the namespaces that the user has named, and inferred the apps known only from their objects.
	named    []string
	inferred map[ObjectID][]ObjectID

	selecting  sync.Mutex
	selections map[foreign.Selection]selected

	mu         sync.Mutex
	attached   map[ObjectID]*attachment
	dependents map[ObjectID][]*attachment
	// appeared is called when there may be an app that is not attached yet.
	appeared func()
}

// surveyedKind is a kind of app that the cluster serves.
type surveyedKind struct {
	served cluster.Type
	// readable has the namespaces whose apps are known; "" stands for all.
	readable []string
	// probed are those that may be listed where the whole cluster may not.
	probed []string
	err    error
}

func newControllers(s *site) *controllers {
	for _, d := range foreignDrivers {
		s.observer.WantAll(d.Kind().GroupKind())
	}
	return &controllers{
		site: s, kinds: map[ObjectID]*surveyedKind{}, inventories: map[ObjectID][]ObjectID{}, owners: map[ObjectID][]ObjectID{},
		attached: map[ObjectID]*attachment{}, dependents: map[ObjectID][]*attachment{}, selections: map[foreign.Selection]selected{},
	}
}

// changed takes a watch event.
func (c *controllers) changed(key ObjectID) {
	c.mu.Lock()
	dependents, appeared, known := c.dependents[key], c.appeared, c.attached[key] != nil
	c.mu.Unlock()
	if driverOf(key) != nil {
		if c.stale.Store(true); appeared != nil && !known {
			appeared()
		}
	}
	for _, t := range dependents {
		t.stale.Store(true)
		t.changes.notify()
		t.engine.passes.Add(t.app)
	}
}

// survey brings the resources and their inventories up to date. Where the
// cluster has none of their kinds it makes no request. The caller holds surveying.
func (c *controllers) survey() {
	ctx, due := c.site.engine.ctx, c.stale.Swap(false)
	for _, d := range foreignDrivers {
		if known := c.kinds[d.Kind()]; known != nil {
			due = due || known.err != nil
		} else if served, err := c.site.client.TypeSince(ctx, d.Kind().GroupKind().WithVersion(""), time.Time{}); err == nil {
			c.kinds[d.Kind()], due = &surveyedKind{served: served}, true
		}
	}
	if !due {
		return
	}
	found := map[ObjectID]*cluster.Object{}
	for key, kind := range c.kinds {
		for _, resource := range c.list(ctx, kind, driverOf(key).Home()) {
			found[resource.Key] = resource
		}
	}
	for key, before := range c.resources {
		if found[key] != before {
			c.index(key, nil)
		}
	}
	for key, resource := range found {
		if c.resources[key] != resource {
			c.index(key, driverOf(key).Inventory(resource))
		}
	}
	c.resources = found
}

func (c *controllers) index(app ObjectID, inventory []ObjectID) {
	for _, key := range c.inventories[app] {
		if c.owners[key] = slices.DeleteFunc(c.owners[key], func(owner ObjectID) bool { return owner == app }); len(c.owners[key]) == 0 {
			delete(c.owners, key)
		}
	}
	if delete(c.inventories, app); inventory != nil {
		c.inventories[app] = inventory
	}
	for _, key := range inventory {
		c.owners[key] = append(c.owners[key], app)
	}
}

// list reads a kind everywhere, or else wherever it may.
func (c *controllers) list(ctx context.Context, kind *surveyedKind, home string) []*cluster.Object {
	all, err := c.site.observer.Kept(ctx, kind.served, "")
	kind.readable, kind.err = nil, nil
	switch {
	case err == nil || apierrors.IsNotFound(err):
		kind.readable = []string{""}
	case !apierrors.IsForbidden(err):
		kind.err = err
	default:
		if kind.probed == nil {
			kind.probed = c.probe(ctx, kind.served, home)
		}
		for _, namespace := range kind.probed {
			if some, err := c.site.observer.Kept(ctx, kind.served, namespace); err == nil {
				all, kind.readable = append(all, some...), append(kind.readable, namespace)
			}
		}
	}
	return all
}

func (c *controllers) probe(ctx context.Context, served cluster.Type, home string) []string {
	candidates := append([]string{c.site.client.Context().Namespace, home}, c.named...)
	namespaces, _ := c.site.client.List(ctx, namespaceType, "", cluster.ListOptions{})
	for _, namespace := range namespaces[:min(len(namespaces), mostProbes)] {
		candidates = append(candidates, namespace.Key.Name)
	}
	readable := []string{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		if _, err := c.site.client.List(ctx, served, namespace, cluster.ListOptions{}); !apierrors.IsForbidden(err) {
			readable = append(readable, namespace)
		}
	}
	return readable
}

// foreignOwner is an app of Argo CD or Flux that lays claim to an object.
type foreignOwner struct {
	key ObjectID
	// unreadable marks one that is only named by the object; elsewhere, one whose kind this cluster lacks.
	unreadable, elsewhere bool
}

func (o foreignOwner) String() string {
	name := o.key.Name
	if o.key.Namespace != "" {
		name = o.key.Namespace + "/" + name
	}
	return driverOf(o.key).Product() + "'s " + o.key.Kind + " " + name
}

// ownerOf finds the live app that manages an object, which need not exist.
func (c *controllers) ownerOf(ctx context.Context, key ObjectID, live *cluster.Object) (owner foreignOwner, found bool) {
	var meta foreign.Metadata
	if live != nil {
		meta = foreign.MetadataOf(live)
	}
	var marks []ObjectID
	for _, d := range foreignDrivers {
		if mark, ok := d.Mark(key, meta); ok {
			// Discovery looks again for a kind that it lacks.
			_, _ = c.site.client.Type(ctx, mark.GroupKind().WithVersion(""))
			marks = append(marks, mark)
		}
	}
	c.surveying.Lock()
	defer c.surveying.Unlock()
	c.survey()
	listing := c.owners[key]
	for _, mark := range marks {
		if i := slices.IndexFunc(listing, func(app ObjectID) bool { return isNamed(app, mark) }); i >= 0 {
			return foreignOwner{key: listing[i]}, true
		}
	}
	if len(listing) > 0 {
		return foreignOwner{key: slices.MinFunc(listing, ObjectID.Compare)}, true
	}
	for _, mark := range marks {
		if owner, found = c.resolve(mark); found {
			break
		}
	}
	return owner, found
}

func isNamed(app, mark ObjectID) bool {
	mark.Namespace = cmp.Or(mark.Namespace, app.Namespace)
	return app == mark
}

// resolve finds the app that a mark names, unless it is known to be gone. The caller holds surveying.
func (c *controllers) resolve(mark ObjectID) (foreignOwner, bool) {
	for _, key := range slices.SortedFunc(maps.Keys(c.resources), ObjectID.Compare) {
		if isNamed(key, mark) {
			return foreignOwner{key: key}, true
		}
	}
	d := driverOf(mark)
	kind := c.kinds[d.Kind()]
	if kind == nil {
		return foreignOwner{key: mark, elsewhere: true}, true
	}
	gone := slices.Contains(kind.readable, "") || slices.Contains(kind.readable, mark.Namespace)
	return foreignOwner{key: mark, unreadable: true}, !gone
}

// refuseForeign keeps the engine from an object that Argo CD or Flux manages, and reports whether it did.
func (a *app) refuseForeign(ctx context.Context, v *verdict) bool {
	owner, found := a.site.controllers.ownerOf(ctx, v.key, v.live)
	if !found || (owner.elsewhere && (v.live.Record != "" || !hasManager(v.live, driverOf(owner.key).Manager()))) {
		return false
	}
	problem := fault.New(fault.Apply, fault.Conflict,
		"Steer that app instead: `reconsole "+owner.key.Name+"`. To move the object here, first delete that app without its objects.",
		"%s manages it, and two writers would fight", owner)
	switch v.owner = ""; {
	case owner.unreadable:
		problem.Message = owner.String() + " is named as its manager; that cannot be read, and so counts as live"
	case owner.elsewhere:
		v.owner = owner.String()
		problem.Message = owner.String() + " has applied it, and may be live in another cluster"
		problem.Remedy = "If that app is gone, sync " + a.id.Name + " by hand and confirm that it takes the object over."
	}
	problem.Object, v.problem = v.key.String(), problem
	return true
}

func hasManager(live *cluster.Object, name string) bool {
	for _, entry := range foreign.MetadataOf(live).ManagedFields {
		if entry.Manager == name {
			return true
		}
	}
	return false
}

// foreignHolder names the live app of Argo CD or Flux for whose sake an object must not be deleted.
func (s *site) foreignHolder(ctx context.Context, live *cluster.Object) string {
	if owner, found := s.controllers.ownerOf(ctx, live.Key, live); found && !owner.elsewhere {
		return owner.String()
	}
	return ""
}
