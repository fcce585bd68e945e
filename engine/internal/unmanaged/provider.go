package unmanaged

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/store"
)

// Suffix ends the name of a namespace's app where another app has the namespace's name.
const Suffix = "workloads"

// Provider implements catalog.OptionalProvider.
type Provider struct {
	loop *reconcile.Loop

	mu       sync.Mutex
	clusters map[*reconcile.Cluster]*namespaces
}

// NewProvider makes the provider of a loop.
func NewProvider(loop *reconcile.Loop) *Provider {
	return &Provider{loop: loop, clusters: map[*reconcile.Cluster]*namespaces{}}
}

// Suffix implements catalog.OptionalProvider.
func (*Provider) Suffix() string { return Suffix }

func (p *Provider) in(c *reconcile.Cluster) *namespaces {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[c] == nil {
		n := &namespaces{apps: map[string]*namespaceApp{}}
		n.surveyor = newSurveyor(p.loop, c, n.changes.Notify)
		p.clusters[c] = n
	}
	return p.clusters[c]
}

// List implements catalog.OptionalProvider.
func (p *Provider) List(ctx context.Context, c *reconcile.Cluster, names []string) (candidates []catalog.Candidate, err error) {
	n := p.in(c)
	_, err = n.update(ctx, namespacesOf(names))
	for _, namespace := range n.names() {
		candidates = append(candidates, catalog.Candidate{
			Namespace: namespace, Name: namespace, Destination: n.surveyor.narrowed,
			NewDriver: func(app *reconcile.App) reconcile.Driver { return n.attach(namespace, app) },
			Render: func(context.Context, func() *reconcile.App) (api.RenderedApp, error) {
				return api.RenderedApp{}, noSource(namespace)
			},
		})
	}
	return candidates, err
}

// namespacesOf lists the namespaces whose apps could have these names. It is [""] for all.
func namespacesOf(names []string) (wanted []string) {
	for _, name := range names {
		namespace, name, qualified := strings.Cut(name, "/")
		switch {
		case namespace == "":
			return []string{""}
		case (!qualified || name == namespace) && validation.IsDNS1123Label(namespace) == nil:
			wanted = append(wanted, namespace)
		}
	}
	return wanted
}

// Watch implements catalog.OptionalProvider.
func (p *Provider) Watch(c *reconcile.Cluster, changed func()) {
	n := p.in(c)
	c.Listen(func(key cluster.Key) {
		if store.NamesRecord(key) || controllers.For(key) != nil {
			n.changes.Notify()
		}
	})
	catalog.Resurvey(p.loop, &n.changes, func(ctx context.Context) bool {
		others, err := n.update(ctx, nil)
		return others || err != nil
	}, changed)
}

// namespaces is the apps of one cluster.
type namespaces struct {
	surveyor *surveyor
	changes  await.Signal
	// updating is held through an update, so that an older survey never replaces a newer one. It guards wanted.
	updating sync.Mutex
	wanted   []string

	mu    sync.Mutex
	found map[string]findings
	apps  map[string]*namespaceApp
}

// update surveys these namespaces and those of earlier calls. others says that an app has come or gone.
func (n *namespaces) update(ctx context.Context, wanted []string) (others bool, err error) {
	n.updating.Lock()
	defer n.updating.Unlock()
	n.wanted = slices.Compact(slices.Sorted(slices.Values(append(n.wanted, wanted...))))
	found, err := n.surveyor.survey(ctx, n.wanted)
	if err != nil {
		return false, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	others = !maps.EqualFunc(n.found, found, func(_, _ findings) bool { return true })
	n.found = found
	for namespace, app := range n.apps {
		if f, remains := found[namespace]; remains {
			app.take(f)
		}
	}
	return others, nil
}

func (n *namespaces) names() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.found))
}

func (n *namespaces) attach(namespace string, app *reconcile.App) reconcile.Driver {
	n.mu.Lock()
	defer n.mu.Unlock()
	a := &namespaceApp{app: app, namespace: namespace, found: n.found[namespace]}
	n.apps[namespace] = a
	return reconcile.Driver{Runner: a, Source: noManifests{}, Semantics: noManifests{}, Controls: controls{app, namespace}, Overlay: overlay{}, ObserveAtOnce: true}
}
