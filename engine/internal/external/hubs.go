package external

import (
	"context"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Deploying implements reconcile.Hubs. A name that matches is enough here, since an object in the spoke names the app.
func (p *Provider) Deploying(ctx context.Context, name cluster.Key, spoke string) (controllers.Owner, bool) {
	open, _ := p.loop.Clusters.Contexts()
	for _, other := range open {
		if other.Name == spoke {
			continue
		}
		// A hub that cannot be asked counts as not open.
		if hub, err := p.loop.Clusters.Get(other.Name); err == nil {
			if resource := hub.Controllers.Named(name); resource != nil && p.in(hub).place(ctx, resource).context == spoke {
				return controllers.Owner{Key: resource.Key, Hub: hub.Name}, true
			}
		}
	}
	return controllers.Owner{}, false
}

// SpokeOpened implements reconcile.Hubs.
func (p *Provider) SpokeOpened() {
	for _, l := range p.allLinks() {
		if !l.status.Load().where.local {
			l.reload()
		}
	}
}

// followedInto lists the resources of the apps that are shown from another cluster, and whose objects have been found in this one.
func (p *Provider) followedInto(spoke *reconcile.Cluster) (apps []cluster.Key) {
	for _, l := range p.allLinks() {
		if l.spoke != nil && l.spoke.cluster == spoke && l.status.Load().where.found != "" {
			apps = append(apps, l.key)
		}
	}
	return apps
}

func (p *Provider) allLinks() (links []*link) {
	p.mu.Lock()
	clusters := slices.Collect(maps.Values(p.clusters))
	p.mu.Unlock()
	for _, apps := range clusters {
		apps.mu.Lock()
		links = slices.AppendSeq(links, maps.Values(apps.links))
		apps.mu.Unlock()
	}
	return links
}
