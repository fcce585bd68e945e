package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// known lists a cluster's apps, each with its record or its resource. An error comes with what could be found.
func (s *site) known(ctx context.Context, names []string) (map[AppID]*cluster.Object, error) {
	apps, err := s.records(ctx, names)
	if apps == nil {
		apps = map[AppID]*cluster.Object{}
	}
	resources, unlisted := s.controllers.all(ctx, names)
	for _, resource := range resources {
		apps[s.controllers.idOf(resource.Key, apps)] = resource
	}
	if len(resources) > 0 && err != nil && fault.From(err, fault.Observe).Cause == fault.RBAC {
		err = nil
	}
	return apps, cmp.Or(err, unlisted)
}

// all lists the apps' resources in the order of their drivers. That of an inferred app has only its key.
func (c *controllers) all(ctx context.Context, names []string) (all []*cluster.Object, err error) {
	c.surveying.Lock()
	defer c.surveying.Unlock()
	for _, name := range names {
		if namespace, _, qualified := strings.Cut(name, "/"); qualified && !slices.Contains(c.named, namespace) {
			c.named = append(c.named, namespace)
		}
	}
	c.survey()
	restricted := false
	for _, kind := range c.kinds {
		if kind.err != nil {
			err = diagnose.API(kind.err, fault.Observe, ObjectID{}, kind.served.Plural)
		} else if !slices.Contains(kind.readable, "") {
			restricted = true
		}
	}
	if restricted || c.inferred != nil {
		c.infer(ctx)
	}
	all = slices.Collect(maps.Values(c.resources))
	for key := range c.inferred {
		all = append(all, &cluster.Object{Key: key})
	}
	slices.SortFunc(all, func(a, b *cluster.Object) int {
		return cmp.Or(cmp.Compare(rankOf(a.Key), rankOf(b.Key)), a.Key.Compare(b.Key))
	})
	c.site.observer.ExpectNamespaces(len(c.resources))
	return all, err
}

func rankOf(key ObjectID) int {
	return slices.IndexFunc(foreignDrivers, func(d foreign.Driver) bool { return d.Kind().GroupKind() == key.GroupKind() })
}

// idOf names an app after its resource. Where another app has that name, its kind is added.
func (c *controllers) idOf(key ObjectID, taken map[AppID]*cluster.Object) AppID {
	c.mu.Lock()
	t := c.attached[key]
	c.mu.Unlock()
	if t != nil {
		return t.id
	}
	id := AppID{c.site.name, cmp.Or(key.Namespace, c.site.client.Context().Namespace), key.Name}
	// It may have been attached this very moment.
	if shown, err := c.site.engine.app(id); (err == nil && shown.originName() != originOf(key)) || (err != nil && taken[id] != nil) {
		id.Name += "." + strings.ToLower(key.Kind)
	}
	return id
}

func originOf(resource ObjectID) string { return "resource " + resource.String() }

// attach shows the app of a resource, unless that is shown already.
func (e *Engine) attach(s *site, id AppID, resource *cluster.Object, mayReadLocal bool) {
	c := s.controllers
	a := newApp(e, s, id, origin{name: originOf(resource.Key), mayReadLocal: mayReadLocal}, &definition.App{Name: id.Name})
	t := &attachment{app: a, key: resource.Key, controller: driverOf(resource.Key), state: &foreign.App{}, needs: map[ObjectID]bool{}}
	t.inferred = resource.JSON == nil
	t.stale.Store(true)
	// Its objects are observed from the start, since the source may be slow or out of reach.
	a.driver, a.wantedRead, a.doneRead = t, 1, 1

	c.mu.Lock()
	e.mu.Lock()
	fresh := c.attached[t.key] == nil && e.apps[id] == nil
	if fresh {
		c.attached[t.key], e.apps[id], e.sorted = t, a, nil
	}
	e.mu.Unlock()
	c.mu.Unlock()
	if fresh {
		a.start()
		e.passes.Add(a)
	}
}

// attachLive attaches to the Application that a definition stands for, if the connected cluster has it.
func (e *Engine) attachLive(from origin, def *definition.App) bool {
	s, err := e.site("")
	if err != nil || def.Bare {
		return false
	}
	c := s.controllers
	c.surveying.Lock()
	c.survey()
	resources := c.resources
	c.surveying.Unlock()
	wanted := argocd.Driver{}.Kind()
	wanted.Namespace, wanted.Name = def.Namespace, def.Name
	for _, key := range slices.SortedFunc(maps.Keys(resources), ObjectID.Compare) {
		if !isNamed(key, wanted) {
			continue
		}
		live := argocd.Driver{}.Read(resources[key], noLookup).Definition
		if def.Namespace != "" || live.Destination.Namespace == def.Destination.Namespace {
			e.attach(s, c.idOf(key, nil), resources[key], e.options.AllowLocalSources || (from.mayReadLocal && def.SameSource(live)))
			return true
		}
	}
	return false
}
