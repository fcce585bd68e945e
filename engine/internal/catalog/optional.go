package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// OptionalProvider finds apps that no GitOps tool defines, such as Helm releases. The console shows them. A command
// finds them by a name that no Provider has, and without a target only with Options.All. The runner ignores them.
//
// It only lists. The catalog names its apps, shows them, and drops each once it is no longer listed.
type OptionalProvider interface {
	// Suffix ends the name of an app whose own is taken, as in "shop.helm". That name finds the app at any time.
	Suffix() string
	// List may give some apps and still fail. Its names are as in Provider.List, without the suffix.
	List(ctx context.Context, c *reconcile.Cluster, names []string) ([]Candidate, error)
	// Watch has changed called whenever List may find an app more or less. It is called before the first List, and never in a one-off command.
	Watch(c *reconcile.Cluster, changed func())
}

// Resurvey helps an OptionalProvider's Watch. It calls survey in the background after each change, and changed if that
// reports other apps than before. Most changes of an object leave the set of apps as it is, and the catalog is not told of those.
func Resurvey(loop *reconcile.Loop, changes *await.Signal, survey func(context.Context) (others bool), changed func()) {
	const gap = 500 * time.Millisecond
	due, _ := changes.Subscribe()
	loop.Go(func() {
		await.Each(loop.Context(), due, gap, func() {
			if survey(loop.Context()) {
				changed()
			}
		})
	})
}

// Candidate is an app of an OptionalProvider.
type Candidate struct {
	Namespace, Name string
	// Destination is the view of the cluster through which its objects are read. Nil stands for the usual one.
	Destination *reconcile.Cluster
	// NewDriver is as in reconcile.Spec. It is called again, with a new app, if the name changes. The app's ID may have the suffix.
	NewDriver func(*reconcile.App) reconcile.Driver
	// Render gives its desired objects. It may call show to have the app run.
	Render func(ctx context.Context, show func() *reconcile.App) (api.RenderedApp, error)
}

// WithOptional adds providers of optional apps. If two have an app of one name, the earlier one keeps the name.
func (c *Catalog) WithOptional(providers ...OptionalProvider) *Catalog {
	c.optional = append(c.optional, providers...)
	return c
}

// optionalApps is the apps that one OptionalProvider shows from one cluster.
type optionalApps struct {
	OptionalProvider
	loop  *reconcile.Loop
	in    *reconcile.Cluster
	watch func()

	mu sync.Mutex
	// shown is keyed by the ID without the suffix.
	shown map[api.AppID]*reconcile.App
}

// optionalIn prepares the optional providers for a cluster. changed is nil if nothing is to be watched.
func (c *Catalog) optionalIn(in *reconcile.Cluster, changed func()) (all []*optionalApps) {
	if c.loop.Options.Mode == api.Headless {
		return nil
	}
	for _, p := range c.optional {
		all = append(all, &optionalApps{OptionalProvider: p, loop: c.loop, in: in, shown: map[api.AppID]*reconcile.App{}, watch: sync.OnceFunc(func() {
			if changed != nil && c.loop.Continuous() {
				p.Watch(in, changed)
			}
		})})
	}
	return all
}

// addOptional adds to found the optional apps, as far as names call for them. It adds its failures to those of the earlier providers.
// A provider is not asked for a name that an earlier one has, or might have if it had answered.
func (c *Catalog) addOptional(ctx context.Context, providers []*optionalApps, names []string, found map[api.AppID]Found, failures []error) []error {
	all := c.loop.Options.All || c.loop.Options.Mode == api.Console
	for _, p := range providers {
		wanted := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			if name == "" {
				return !all
			}
			_, err := c.lookup(p.in).named(found, name)
			return slices.ContainsFunc(failures, isOutage) || err == nil || fault.From(err, fault.Read).Cause != fault.NotFound
		})
		if wanted = append(wanted, p.shownNames(wanted)...); len(wanted) > 0 {
			// For a name that nobody has, "not found" says more than all the places that may not be searched.
			if err := p.list(ctx, wanted, found); isOutage(err) || slices.Contains(wanted, "") {
				failures = append(failures, err)
			}
		}
	}
	return failures
}

// shownNames keeps the apps that are shown up to date, also once their names mean others.
func (p *optionalApps) shownNames(wanted []string) (names []string) {
	if slices.Contains(wanted, "") {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.shown {
		names = append(names, id.String())
	}
	return names
}

func (p *optionalApps) suffixed(id api.AppID) api.AppID {
	id.Name += "." + p.Suffix()
	return id
}

func (p *optionalApps) list(ctx context.Context, names []string, found map[api.AppID]Found) error {
	for i, name := range names {
		names[i] = cmp.Or(strings.TrimSuffix(name, "."+p.Suffix()), name)
	}
	p.watch()
	candidates, err := p.List(ctx, p.in, names)
	listed := map[api.AppID]bool{}
	for _, candidate := range candidates {
		own := api.AppID{Context: p.in.Name, Namespace: candidate.Namespace, Name: candidate.Name}
		listed[own] = true
		id := own
		if _, taken := found[own]; taken || p.isSuffixed(own) {
			id = p.suffixed(own)
		}
		show := func() *reconcile.App { return p.show(own, id, candidate) }
		found[id] = Found{
			Show:     func() error { show(); return nil },
			Render:   func(ctx context.Context) (api.RenderedApp, error) { return candidate.Render(ctx, show) },
			longName: p.suffixed(own).Name,
		}
		if id != own {
			p.giveUp(own, candidate)
		}
	}
	if err == nil {
		p.dropOthers(listed)
	}
	return err
}

// isSuffixed reports whether an app has lost its name to one that is shown. It does not get the name back, since someone may be looking at it.
func (p *optionalApps) isSuffixed(own api.AppID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	shown := p.shown[own]
	return shown != nil && shown.ID() != own || p.loop.Apps.Keeper(own) != nil
}

// show adds an app, unless it is shown already. It takes the suffix if id has been taken meanwhile.
func (p *optionalApps) show(own, id api.AppID, candidate Candidate) *reconcile.App {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.shown[own]; a != nil && p.loop.Apps.Get(a.ID()) == a {
		return a
	}
	spec := reconcile.Spec{
		Home: p.in, Destination: cmp.Or(candidate.Destination, p.in), Origin: reconcile.Origin{Name: p.Suffix() + " " + own.String()},
		Definition: &definition.App{Name: own.Name, Destination: definition.Destination{Namespace: own.Namespace}}, NewDriver: candidate.NewDriver,
	}
	for spec.ID = id; ; spec.ID = p.suffixed(spec.ID) {
		if a := p.loop.Apps.Borrow(spec, func() { p.show(own, p.suffixed(own), candidate) }); a != nil {
			p.shown[own] = a
			return a
		}
	}
}

// giveUp moves an app that is shown under its own name to the suffixed one.
func (p *optionalApps) giveUp(own api.AppID, candidate Candidate) {
	p.mu.Lock()
	a := p.shown[own]
	p.mu.Unlock()
	if a != nil && a.ID() == own {
		p.loop.Apps.Drop(a)
		p.show(own, p.suffixed(own), candidate)
	}
}

func (p *optionalApps) dropOthers(listed map[api.AppID]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.shown, func(own api.AppID, a *reconcile.App) bool {
		if !listed[own] {
			p.loop.Apps.Drop(a)
		}
		return !listed[own]
	})
}
