package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// defineAll makes an origin's apps those that are given and those that its sets generate. The apps of a set that fails stay as they are.
// changed is called when the generators may give other apps, until stop is called.
func (c *Catalog) defineAll(ctx context.Context, from reconcile.Origin, apps []*definition.App, sets []*definition.Set, changed func()) (stop func()) {
	var stops []func()
	var watched []sources.Request
	watch := func() {
		for _, set := range sets {
			for _, repository := range set.Repositories() {
				if request := generatorRequest(repository, from); !slices.ContainsFunc(watched, func(other sources.Request) bool { return reflect.DeepEqual(other, request) }) {
					watched, stops = append(watched, request), append(stops, c.loop.Sources.Watch(request, changed))
				}
			}
		}
	}
	watch()
	generated, stale, err := c.generate(ctx, from, sets)
	// A repository that a template names is known only now.
	watch()

	from.Upstream = from.Upstream.Also(nil, changed)
	generators := from
	generators.Upstream = from.Upstream.Also(func() {
		for _, request := range watched {
			c.loop.Sources.Refresh(request)
		}
	}, nil)
	if stale {
		generators.Upstream.ReadAt = time.Time{}
	}
	var undefined []sources.Source
	if err != nil {
		undefined = repositoriesOf(apps, sets)
	}
	// A one-off command needs the whole target. The loop must go on for the other apps.
	if err == nil || c.loop.Continuous() {
		if unplaced := c.define(from, slices.Concat(entries(generators, generated), entries(from, apps)), err == nil); unplaced != nil {
			err, undefined = cmp.Or(err, unplaced), nil
		}
	}
	// A watch covers what the generators read in only one folder on this machine, so folders are also polled.
	local := slices.ContainsFunc(watched, func(request sources.Request) bool { return sources.IsLocal(request.Sources[0]) })
	if (err != nil || stale || local) && c.loop.Continuous() {
		retry := time.AfterFunc(c.loop.Options.Interval, changed)
		stops = append(stops, func() { retry.Stop() })
	}
	c.loop.Origins.SetFailing(from, err != nil, undefined...)
	c.loop.Origins.Report(from.Name, err)
	return sync.OnceFunc(func() {
		for _, stop := range stops {
			stop()
		}
	})
}

// repositoriesOf lists those of some apps, and of the generators of some sets. It is nil if a set has none, since its apps may then come from any.
func repositoriesOf(apps []*definition.App, sets []*definition.Set) (repositories []sources.Source) {
	for _, set := range sets {
		if len(set.Repositories()) == 0 {
			return nil
		}
		repositories = append(repositories, set.Repositories()...)
	}
	for _, def := range apps {
		repositories = append(repositories, def.Sources...)
	}
	return repositories
}

// entry is a definition with its origin.
type entry struct {
	from reconcile.Origin
	def  *definition.App
}

func entries(from reconcile.Origin, defs []*definition.App) []entry {
	all := make([]entry, len(defs))
	for i, def := range defs {
		if warning := def.ReadApartFrom(from.ParentDefinition); warning != "" {
			warned := *def
			warned.Warnings, def = append(slices.Clip(def.Warnings), warning), &warned
		}
		all[i] = entry{from, def}
	}
	return all
}

// define adds or updates an origin's apps. complete says that it has no others. One whose destination is unknown does not stop the rest.
func (c *Catalog) define(from reconcile.Origin, all []entry, complete bool) error {
	specs, namespaces := map[api.AppID]reconcile.Spec{}, map[*reconcile.Cluster]map[string]bool{}
	var failures []error
	for _, e := range all {
		if c.claimed(e) {
			continue
		}
		to, err := c.destination(e.def)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		id := api.AppID{Context: to.Name, Namespace: cmp.Or(e.def.Destination.Namespace, to.Namespace()), Name: e.def.Name}
		if _, twice := specs[id]; twice {
			failures = append(failures, reconcile.DefinedTwice(id, e.def))
			continue
		}
		specs[id] = reconcile.Spec{ID: id, Home: to, Destination: to, Origin: e.from, Definition: e.def, NewDriver: c.newDriver}
		if namespaces[to] == nil {
			namespaces[to] = map[string]bool{}
		}
		namespaces[to][id.Namespace] = true
	}
	for to, spread := range namespaces {
		to.Observer.ExpectNamespaces(len(spread))
	}
	// After a failure, an app that seems to be gone may be the one that failed.
	if complete && failures == nil {
		c.loop.Apps.OrphanOthers(from.Name, func(id api.AppID) bool { return specs[id].Definition != nil })
	} else {
		// The other apps must know this before they start.
		c.loop.Origins.SetFailing(from, true)
	}
	for _, id := range api.SortedIDs(specs) {
		if err := c.loop.Apps.Define(specs[id]); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 1 {
		first := *fault.From(failures[0], fault.Read)
		first.Message += fmt.Sprintf(" (and %d more apps cannot be placed)", len(failures)-1)
		return &first
	}
	return errors.Join(failures...)
}

func (c *Catalog) claimed(e entry) bool {
	return slices.ContainsFunc(c.providers, func(p Provider) bool {
		claimer, is := p.(Claimer)
		return is && claimer.Claim(e.from, e.def)
	})
}

// destination connects to the cluster that a definition points at.
func (c *Catalog) destination(def *definition.App) (*reconcile.Cluster, error) {
	to := def.Destination
	if to.InCluster() {
		return c.loop.Clusters.Get("")
	}
	config, err := c.loop.Clusters.Config()
	if err != nil {
		return nil, err
	}
	if name, found := contextOf(to, config.Contexts()); found {
		return c.loop.Clusters.Get(name)
	}
	return nil, fault.New(fault.Observe, fault.Unreachable, "Add a context with that name or server to your kubeconfig.",
		"app %s: the destination %s matches no kubeconfig context", def.Name, cmp.Or(to.Name, to.Server)).At(def.File, def.Line)
}

// contextOf finds a destination among contexts: by the context's name, then by its cluster's name, then by its server.
func contextOf(to definition.Destination, contexts []cluster.Context) (name string, found bool) {
	for _, matches := range []func(cluster.Context) bool{
		func(c cluster.Context) bool { return c.Name == to.Name },
		func(c cluster.Context) bool { return to.Name != "" && c.Cluster == to.Name },
		func(c cluster.Context) bool {
			return to.Server != "" && strings.TrimSuffix(c.Server, "/") == strings.TrimSuffix(to.Server, "/")
		},
	} {
		if i := slices.IndexFunc(contexts, matches); i >= 0 {
			return contexts[i].Name, true
		}
	}
	return "", false
}
