// Package clustercache holds one cluster's live state and tells subscribers
// when an object changes. All apps in a cluster share its informers.
//
// It must not decide anything about an app, and it calls no subscriber while it holds its lock.
package clustercache

import (
	"context"
	"os"
	"os/user"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// Options configure a Cache.
type Options struct {
	// Interval is the engine's poll interval. Watches and remembered refusals are timed by it.
	Interval time.Duration
	// StateChanged is called when View may give another answer.
	StateChanged func()
	// Versions, if set, is given the edits and deletions that the cache's watches see.
	Versions *Versions
}

// Cache is the connection to one kubeconfig context, with the objects that have been asked for.
type Cache struct {
	// Name is the context's.
	Name      string
	Client    *cluster.Client
	Observer  *cluster.Observer
	DryRuns   *DryRuns
	Warnings  Warnings
	Operators *Operators
	// Versions is nil unless Options had one.
	Versions *Versions

	interval time.Duration

	mu            sync.Mutex
	subscriptions map[cluster.Key][]subscription
	watches       map[cluster.Key][]*func()
	listeners     []func(cluster.Key)
	// scalable has, by namespace, the objects that an autoscaler could target.
	scalable map[string]map[cluster.Key]bool
}

// New makes a cache whose watches end with ctx. It makes no request until something is asked of it.
func New(ctx context.Context, name string, client *cluster.Client, options Options) *Cache {
	return newCache(ctx, name, client, options.Interval, options.Versions, cluster.ObserverOptions{StateChanged: options.StateChanged})
}

// Narrowed makes a second cache of the same cluster, which lists only a part of some kinds, and keeps what keep accepts.
func (c *Cache) Narrowed(ctx context.Context, only map[schema.GroupKind]cluster.ListOptions, keep func(*cluster.Object) bool, stateChanged func()) *Cache {
	return newCache(ctx, c.Name, c.Client, c.interval, c.Versions, cluster.ObserverOptions{OnlyOf: only, Keep: keep, StateChanged: stateChanged})
}

func newCache(ctx context.Context, name string, client *cluster.Client, interval time.Duration, versions *Versions, observing cluster.ObserverOptions) *Cache {
	c := &Cache{
		Name: name, Client: client, DryRuns: newDryRuns(client, interval), Versions: versions, interval: interval,
		subscriptions: map[cluster.Key][]subscription{}, watches: map[cluster.Key][]*func(){}, scalable: map[string]map[cluster.Key]bool{},
	}
	observing.Changed = c.Changed
	c.Observer, c.Operators = c.Observe(ctx, observing), &Operators{cache: c}
	c.Observer.WantAll(kinds.Autoscaler)
	return c
}

// NewObserver starts informers apart from the shared ones, for objects that are needed only until ctx ends.
func (c *Cache) NewObserver(ctx context.Context, changed func(cluster.Key), stateChanged func()) *cluster.Observer {
	return c.Observe(ctx, cluster.ObserverOptions{Changed: changed, StateChanged: stateChanged})
}

// Observe is NewObserver with all options. It sets WatchFor and Replaced.
func (c *Cache) Observe(ctx context.Context, options cluster.ObserverOptions) *cluster.Observer {
	// A stalled watch goes unnoticed for as long as one watch runs.
	options.WatchFor = min(max(4*c.interval, 2*time.Second), 2*time.Minute)
	if c.Versions != nil {
		options.Replaced = c.noteVersions(options)
	}
	return c.Client.Observe(ctx, options)
}

// Namespace is the context's default namespace.
func (c *Cache) Namespace() string { return c.Client.Context().Namespace }

// View gives the state of the connection.
func (c *Cache) View() api.Cluster {
	target, state := c.Client.Context(), c.Observer.State()
	return api.Cluster{
		Context: c.Name, Server: target.Server, Namespace: target.Namespace, ReadOnly: c.Client.ReadOnly(),
		Connected: state.Connected, StaleSince: state.StaleSince, Problem: diagnose.API(state.Err, fault.Observe, cluster.Key{}, ""),
	}
}

// Person names whoever is using this process, as the cluster knows them.
func (c *Cache) Person(ctx context.Context) string {
	if name, err := c.Client.User(ctx); err == nil && name != "" {
		return name
	}
	return LocalUser()
}

// LocalUser is user@host, which says where this process runs.
var LocalUser = sync.OnceValue(func() string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
})
