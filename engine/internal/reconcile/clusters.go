package reconcile

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/store"
)

// Cluster is one kubeconfig context, with all that its apps share.
type Cluster struct {
	*clustercache.Cache
	Controllers *controllers.Index

	leases    *store.Leases
	records   *store.Directory
	limits    *apply.Limits
	firstSync atomic.Pointer[firstSync]
	// unread counts the apps whose sources may have moved on from what they last rendered.
	unread  atomic.Int64
	contact atomic.Pointer[contact]
}

// Clusters connects to contexts on first use.
type Clusters struct {
	loop *Loop
	// Hubs must be set before any cluster is used.
	Hubs   Hubs
	spokes spokes

	mu     sync.Mutex
	config *cluster.Config
	// all start with the connected one.
	all []*Cluster
}

// Config is the kubeconfig. It is read once, so a later change of the current context has no effect.
func (cs *Clusters) Config() (*cluster.Config, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.config == nil {
		config, err := cluster.LoadConfig(cs.loop.Options.Rules, cs.loop.Options.Overrides)
		if err != nil {
			return nil, err
		}
		cs.config = config
	}
	return cs.config, nil
}

// Get returns the cluster of a context. "" stands for the current context.
func (cs *Clusters) Get(name string) (*Cluster, error) {
	config, err := cs.Config()
	if err != nil {
		return nil, err
	}
	name = cmp.Or(name, config.Current().Name)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if i := slices.IndexFunc(cs.all, func(c *Cluster) bool { return c.Name == name }); i >= 0 {
		return cs.all[i], nil
	}
	l := cs.loop
	client, err := config.Connect(name, cluster.ClientOptions{
		ReadOnly: l.Options.ReadOnly || slices.Contains(l.Options.ReadOnlyContexts, name), NoPrompts: l.Continuous(),
	})
	if err != nil {
		return nil, err
	}
	caching := clustercache.Options{Interval: l.Options.Interval, StateChanged: l.Changes.Notify}
	if l.Options.Mode == api.Console {
		caching.Versions = clustercache.NewVersions(l.Changes.Notify)
	}
	cache := clustercache.New(l.ctx, name, client, caching)
	hubs := func(ctx context.Context, app cluster.Key) (controllers.Owner, bool) {
		return cs.Hubs.Deploying(ctx, app, name)
	}
	c := &Cluster{
		Cache: cache, Controllers: controllers.NewIndex(l.ctx, cache, hubs), records: store.NewDirectory(cache, l.Options.Interval),
		limits: apply.NewLimits(),
	}
	c.judgeFirstSync(l)
	// When a process comes or goes, any app may need a new holder.
	c.leases = store.NewLeases(l.ctx, cache, l.Options, func() {
		for _, a := range l.Apps.All() {
			if a.home == c {
				a.Requeue(0)
			}
		}
	})
	cs.all = append(cs.all, c)
	return c, nil
}

// All returns the clusters that are in use, starting with the connected one.
func (cs *Clusters) All() []*Cluster {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Clone(cs.all)
}
