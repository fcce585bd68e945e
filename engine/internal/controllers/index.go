// Package controllers knows which apps of Argo CD and Flux a cluster has, and
// which objects each of them manages. The rule "never two writers" rests on it.
//
// It only reads. Steering those apps is the job of the package external.
package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// mostProbes bounds the namespaces that are tried one by one for a user who may not list apps everywhere.
const mostProbes = 100

// All has one entry for each kind of custom resource that defines an app. Where two apps have one name, the earlier kind keeps it.
var All = []foreign.Driver{argocd.Driver{}, flux.Kustomizations(), flux.Releases()}

// For returns the entry of All for a key's kind, or nil.
func For(key cluster.Key) foreign.Driver {
	if i := rankOf(key); i >= 0 {
		return All[i]
	}
	return nil
}

func rankOf(key cluster.Key) int {
	return slices.IndexFunc(All, func(d foreign.Driver) bool { return d.Kind().GroupKind() == key.GroupKind() })
}

// Index is one cluster's apps of other controllers. It is brought up to date when it is asked, not on each watch event.
type Index struct {
	// ctx is the engine's: a survey serves all callers, so one caller must not be able to cancel it.
	ctx   context.Context
	cache *clustercache.Cache
	hubs  HubLookup
	// stale is set when an app's resource has changed since the last survey.
	stale atomic.Bool

	mu        sync.Mutex
	kinds     map[cluster.Key]*servedKind
	resources map[cluster.Key]*cluster.Object
	// inventories has each app's objects, and owners each object's apps.
	inventories, owners map[cluster.Key][]cluster.Key
	// named are the namespaces that the user has named.
	named []string

	recent recentReads
}

// servedKind is a kind of app that the cluster serves.
type servedKind struct {
	served cluster.Type
	// readable has the namespaces whose apps are known; "" stands for all.
	readable []string
	// probed are the namespaces that may be listed, for a user who may not list the whole cluster.
	probed []string
	err    error
}

// NewIndex makes an index without any request.
func NewIndex(ctx context.Context, cache *clustercache.Cache, hubs HubLookup) *Index {
	x := &Index{
		ctx: ctx, cache: cache, hubs: hubs, kinds: map[cluster.Key]*servedKind{},
		inventories: map[cluster.Key][]cluster.Key{}, owners: map[cluster.Key][]cluster.Key{},
		recent: recentReads{byKey: map[cluster.Key]read{}},
	}
	for _, d := range All {
		cache.Observer.WantAll(d.Kind().GroupKind())
	}
	cache.Listen(func(key cluster.Key) {
		if For(key) != nil {
			x.stale.Store(true)
		}
	})
	return x
}

// Listing is what a survey has found.
type Listing struct {
	// Resources define the apps. The map must not be changed.
	Resources map[cluster.Key]*cluster.Object
	// Restricted says that the user may not list some kind in every namespace.
	Restricted bool
	// AllKinds says that the cluster serves every kind in All.
	AllKinds bool
	// Problem says why a kind could not be listed.
	Problem *fault.Error
}

// List returns the apps. The namespaces given are tried too, if the user may not list everywhere.
func (x *Index) List(namespaces ...string) Listing {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, namespace := range namespaces {
		if !slices.Contains(x.named, namespace) {
			x.named = append(x.named, namespace)
		}
	}
	x.survey()
	listing := Listing{Resources: x.resources, AllKinds: len(x.kinds) == len(All)}
	for _, kind := range x.kinds {
		if kind.err != nil {
			listing.Problem = diagnose.API(kind.err, fault.Observe, cluster.Key{}, kind.served.Plural)
		} else if !slices.Contains(kind.readable, "") {
			listing.Restricted = true
		}
	}
	return listing
}

// Order sorts apps' resources by their kinds' places in All, and then by key.
func Order(a, b cluster.Key) int { return cmp.Or(cmp.Compare(rankOf(a), rankOf(b)), a.Compare(b)) }

// survey brings the resources and their inventories up to date. Where the
// cluster has none of their kinds it makes no request. The caller holds mu.
func (x *Index) survey() {
	ctx, due := x.ctx, x.stale.Swap(false)
	for _, d := range All {
		if known := x.kinds[d.Kind()]; known != nil {
			due = due || known.err != nil
		} else if served, err := x.cache.Client.TypeSince(ctx, d.Kind().GroupKind().WithVersion(""), time.Time{}); err == nil {
			x.kinds[d.Kind()], due = &servedKind{served: served}, true
		}
	}
	if !due {
		return
	}
	found := map[cluster.Key]*cluster.Object{}
	for key, kind := range x.kinds {
		for _, resource := range x.list(ctx, kind, For(key).Home()) {
			found[resource.Key] = resource
		}
	}
	for key, before := range x.resources {
		if found[key] != before {
			x.index(key, nil)
		}
	}
	for key, resource := range found {
		if x.resources[key] != resource {
			x.index(key, For(key).Inventory(resource))
		}
	}
	x.resources = found
}

func (x *Index) index(app cluster.Key, inventory []cluster.Key) {
	for _, key := range x.inventories[app] {
		if x.owners[key] = slices.DeleteFunc(x.owners[key], func(owner cluster.Key) bool { return owner == app }); len(x.owners[key]) == 0 {
			delete(x.owners, key)
		}
	}
	if delete(x.inventories, app); inventory != nil {
		x.inventories[app] = inventory
	}
	for _, key := range inventory {
		x.owners[key] = append(x.owners[key], app)
	}
}

// list reads a kind in the whole cluster. If that is forbidden, it reads the namespaces in which it is allowed.
func (x *Index) list(ctx context.Context, kind *servedKind, home string) []*cluster.Object {
	all, err := x.cache.Observer.Kept(ctx, kind.served, "")
	kind.readable, kind.err = nil, nil
	switch {
	case err == nil || apierrors.IsNotFound(err):
		kind.readable = []string{""}
	case !apierrors.IsForbidden(err):
		kind.err = err
	default:
		if kind.probed == nil {
			kind.probed = x.ReadableNamespaces(ctx, kind.served, append([]string{home}, x.named...))
		}
		for _, namespace := range kind.probed {
			if some, err := x.cache.Observer.Kept(ctx, kind.served, namespace); err == nil {
				all, kind.readable = append(all, some...), append(kind.readable, namespace)
			}
		}
	}
	return all
}

// ReadableNamespaces finds those in which a kind may be listed, for a user who may not list it everywhere.
// It tries the context's, those that are given, and as many of the cluster's as mostProbes allows.
func (x *Index) ReadableNamespaces(ctx context.Context, served cluster.Type, likely []string) []string {
	candidates, little := append([]string{x.cache.Namespace()}, likely...), cluster.ListOptions{MetadataOnly: true}
	namespaces, _ := x.cache.Client.List(ctx, kinds.Namespace, "", little)
	for _, namespace := range namespaces[:min(len(namespaces), mostProbes)] {
		candidates = append(candidates, namespace.Key.Name)
	}
	readable := []string{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		if _, err := x.cache.Client.List(ctx, served, namespace, little); !apierrors.IsForbidden(err) {
			readable = append(readable, namespace)
		}
	}
	return readable
}
