package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/crash"
)

// The drivers of apps that another controller applies.
const (
	DriverArgoCD Driver = "argocd"
	DriverFlux   Driver = "flux"
)

// mostProbes bounds the namespaces that are tried one by one for a user who may not list apps everywhere.
const mostProbes = 100

var apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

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
	named     []string
	inferred  map[ObjectID][]ObjectID
	inference inference

	selecting  sync.Mutex
	selections map[foreign.Selection]selected
	quotes     map[ObjectID]quote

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
		attached: map[ObjectID]*attachment{}, dependents: map[ObjectID][]*attachment{},
		selections: map[foreign.Selection]selected{}, quotes: map[ObjectID]quote{},
	}
}

// changed takes a watch event.
func (c *controllers) changed(key ObjectID) {
	c.mu.Lock()
	dependents, t := c.dependents[key], c.attached[key]
	c.mu.Unlock()
	if driverOf(key) != nil {
		if c.stale.Store(true); t == nil || t.inferred {
			c.announce()
		}
	}
	if key.GroupKind() == apiServiceKind {
		c.noticeGroup(key.Name)
	}
	for _, t := range dependents {
		t.reload()
	}
}

// announce says that there may be an app that is not attached yet.
func (c *controllers) announce() {
	c.mu.Lock()
	appeared := c.appeared
	c.mu.Unlock()
	if appeared != nil {
		appeared()
	}
}

// watchForKinds notices a controller that is installed later. The server registers an APIService
// for each group of custom resources, and those are far smaller than the CRDs.
func (c *controllers) watchForKinds(ctx context.Context) {
	c.surveying.Lock()
	complete := len(c.kinds) == len(foreignDrivers)
	c.surveying.Unlock()
	if served, err := c.site.client.TypeSince(ctx, apiServiceKind.WithVersion(""), time.Time{}); err == nil && !complete {
		c.site.observer.WantAll(apiServiceKind)
		// A refusal leaves it at the kinds that are known.
		_, _ = c.site.observer.Kept(ctx, served, "")
	}
}

// noticeGroup looks for a group's kinds for a while, since they arrive one by one.
func (c *controllers) noticeGroup(apiService string) {
	_, group, _ := strings.Cut(apiService, ".")
	i := slices.IndexFunc(foreignDrivers, func(d foreign.Driver) bool { return d.Kind().Group == group })
	if i < 0 {
		return
	}
	go func() {
		defer crash.Guard()
		ctx, kind := c.site.engine.ctx, foreignDrivers[i].Kind().GroupKind().WithVersion("")
		for wait := firstRetry; wait < time.Minute && ctx.Err() == nil; wait *= 2 {
			if _, err := c.site.client.Type(ctx, kind); err == nil {
				c.announce()
				return
			}
			pause(ctx, wait)
		}
	}()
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
