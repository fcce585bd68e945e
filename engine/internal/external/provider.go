package external

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Provider finds the apps of Argo CD and Flux. It implements catalog.Provider, catalog.Installable, catalog.Claimer and reconcile.Hubs.
type Provider struct {
	loop *reconcile.Loop

	mu       sync.Mutex
	clusters map[*reconcile.Cluster]*clusterApps
}

// NewProvider makes the provider of a loop.
func NewProvider(loop *reconcile.Loop) *Provider {
	p := &Provider{loop: loop, clusters: map[*reconcile.Cluster]*clusterApps{}}
	loop.Clusters.Hubs = p
	return p
}

func (p *Provider) in(c *reconcile.Cluster) *clusterApps {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[c] == nil {
		p.clusters[c] = newClusterApps(p, c)
	}
	return p.clusters[c]
}

// List implements catalog.Provider.
func (p *Provider) List(ctx context.Context, c *reconcile.Cluster, names []string, found map[api.AppID]catalog.Found) error {
	apps := p.in(c)
	listing := c.Controllers.List(slices.DeleteFunc(catalog.Namespaces(names), func(namespace string) bool { return namespace == "" })...)
	keys := slices.Concat(slices.Collect(maps.Keys(listing.Resources)), apps.inference.update(ctx, listing.Restricted))
	slices.SortFunc(keys, controllers.Order)
	c.Observer.ExpectNamespaces(len(listing.Resources))
	for _, key := range keys {
		id := apps.idOf(key, found)
		attach := func() *link {
			return apps.attach(id, key, listing.Resources[key], p.loop.Options.AllowLocalSources)
		}
		found[id] = catalog.Found{
			LivesApart: true,
			Show:       func() error { attach(); return nil },
			Render:     func(ctx context.Context) (api.RenderedApp, error) { return source{attach()}.rendered(ctx) },
		}
	}
	if listing.Problem != nil {
		return listing.Problem
	}
	return nil
}

// Watch implements catalog.Provider.
func (p *Provider) Watch(c *reconcile.Cluster, changed func()) { p.in(c).appeared.Store(&changed) }

var apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// WatchForInstallation watches APIServices. The server registers one for each group of custom resources, and they are far smaller than CRDs.
func (p *Provider) WatchForInstallation(c *reconcile.Cluster) {
	ctx := p.loop.Context()
	if served, err := c.Client.TypeSince(ctx, apiServiceKind.WithVersion(""), time.Time{}); err == nil && !c.Controllers.List().AllKinds {
		c.Observer.WantAll(apiServiceKind)
		// If that is refused, only the kinds that are known already are followed.
		_, _ = c.Observer.Kept(ctx, served, "")
	}
}

// Claim attaches to the Application that a definition stands for, if the connected cluster has it.
func (p *Provider) Claim(from reconcile.Origin, def *definition.App) bool {
	c, err := p.loop.Clusters.Get("")
	if err != nil || def.Bare {
		return false
	}
	apps, resources := p.in(c), c.Controllers.List().Resources
	wanted := argocd.Driver{}.Kind()
	wanted.Namespace, wanted.Name = def.Namespace, def.Name
	for _, key := range slices.SortedFunc(maps.Keys(resources), cluster.Key.Compare) {
		if !controllers.IsNamed(key, wanted) {
			continue
		}
		live := argocd.Driver{}.Read(resources[key], noLookup).Definition
		if def.Namespace != "" || live.Destination.Namespace == def.Destination.Namespace {
			// Someone else may have written the live Application. It may read local files only if it has the same source as the user's definition.
			if l := apps.attach(apps.idOf(key, nil), key, resources[key], p.loop.Options.AllowLocalSources || (from.MayReadLocal && def.SameSource(live))); l != nil {
				l.claimed.Store(&claim{from, def})
			}
			return true
		}
	}
	return false
}

func noLookup(cluster.Key) (*cluster.Object, error) { return nil, nil }
