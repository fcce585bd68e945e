// Package catalog says which apps exist. It defines them from the targets and from
// what parent apps render, and it asks providers for those that a cluster knows.
//
// It never compares or writes an object, and it knows the drivers only as providers.
package catalog

import (
	"context"
	"sync"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Provider finds the apps that one kind of driver has in a cluster.
type Provider interface {
	// List adds its apps to found, which has those of the earlier providers. It may add some and still fail.
	// names are as the user gave them, and "" stands for all apps. They only say where to look: it may add others too.
	List(ctx context.Context, c *reconcile.Cluster, names []string, found map[api.AppID]Found) error
	// Watch has changed called whenever List may find an app that is not shown yet.
	Watch(c *reconcile.Cluster, changed func())
}

// Installable is a Provider whose controller may be installed while reconsole runs.
type Installable interface {
	// WatchForInstallation makes Watch cover that too. It may make requests.
	WatchForInstallation(*reconcile.Cluster)
}

// Claimer is a Provider whose controller may already run an app that a target defines.
type Claimer interface {
	// Claim shows that app in place of the definition, and reports whether there is one.
	Claim(from reconcile.Origin, def *definition.App) bool
}

// Found is an app that a cluster knows.
type Found struct {
	// Show adds the app to the loop.
	Show func() error
	// Render gives its desired objects.
	Render func(context.Context) (api.RenderedApp, error)
	// LivesApart says that the namespace in its ID is that of its definition, and not of its objects.
	LivesApart bool
	// longName is the name with its suffix, which an optional app answers to whether or not it needs it.
	longName string
}

// Catalog keeps a loop's apps current.
type Catalog struct {
	loop      *reconcile.Loop
	providers []Provider
	optional  []OptionalProvider
	// newDriver makes the driver of an app that a target or a parent defines.
	newDriver func(*reconcile.App) reconcile.Driver
	// loaded ends the loading that a loop begins in.
	loaded func()
}

// New makes the catalog of a loop. If two providers have an app of one name, the earlier one keeps the name.
func New(loop *reconcile.Loop, newDriver func(*reconcile.App) reconcile.Driver, providers ...Provider) *Catalog {
	c := &Catalog{loop: loop, providers: providers, newDriver: newDriver, loaded: sync.OnceFunc(loop.Origins.Loaded)}
	loop.DefineChildren = c.defineAll
	return c
}

// Load turns the targets into apps, and starts the work that keeps them current. Without targets it shows all that the clusters know.
func (c *Catalog) Load() {
	options, origins := c.loop.Options, c.loop.Origins
	defer c.loaded()
	connected, err := c.loop.Clusters.Get("")
	if err != nil {
		origins.Report("cluster", err)
		return
	}
	defer origins.Defining()()
	if len(options.Targets) == 0 {
		c.followKnown(connected, "")
		for _, name := range options.Contexts {
			other, err := c.loop.Clusters.Get(name)
			if origins.Report("context "+name, err); err == nil && other != connected {
				c.followKnown(other, "")
			}
		}
	}
	var names []string
	for _, target := range options.Targets {
		loaded, err := c.loadTarget(c.loop.Context(), target, "", connected.Namespace())
		switch {
		case err != nil:
			c.awaitTarget(connected, target, err)
		case loaded.Known != "":
			names = append(names, loaded.Known)
		default:
			c.followTarget(connected, target, loaded)
		}
	}
	if len(names) > 0 {
		c.followKnown(connected, names...)
	}
}

// LoadKnown adds one app of the connected cluster, after Load or in place of it.
func (c *Catalog) LoadKnown(name string) error {
	connected, err := c.loop.Clusters.Get("")
	if err != nil {
		return err
	}
	defer c.loaded()
	defer c.loop.Origins.Defining()()
	c.followKnown(connected, name)
	return nil
}

// newSignal returns a channel, and a function that signals it without ever waiting.
func newSignal() (<-chan struct{}, func()) {
	var signal await.Signal
	changed, _ := signal.Subscribe()
	return changed, signal.Notify
}
