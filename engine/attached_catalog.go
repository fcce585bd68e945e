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

// inferredFrom are the kinds whose tracking metadata is searched for apps that cannot be read.
var inferredFrom = []string{
	"deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "jobs.batch", "services", "configmaps", "serviceaccounts",
	"persistentvolumeclaims", "ingresses.networking.k8s.io", "horizontalpodautoscalers.autoscaling", "poddisruptionbudgets.policy",
}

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
	for _, kind := range c.kinds {
		if kind.err != nil {
			err = diagnose.API(kind.err, fault.Observe, ObjectID{}, kind.served.Plural)
		} else if !slices.Contains(kind.readable, "") && c.inferred == nil {
			c.infer(ctx)
		}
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

// infer groups the objects of the context's namespace by the unreadable apps that they name. The caller holds surveying.
func (c *controllers) infer(ctx context.Context) {
	c.inferred = map[ObjectID][]ObjectID{}
	for _, name := range inferredFrom {
		served, err := c.site.client.TypeNamed(ctx, name)
		if err != nil {
			continue
		}
		objects, _ := c.site.client.List(ctx, served, c.site.client.Context().Namespace, cluster.ListOptions{})
		for _, object := range objects {
			meta := foreign.MetadataOf(object)
			for _, d := range foreignDrivers {
				if mark, marked := d.Mark(object.Key, meta); marked {
					if owner, found := c.resolve(mark); found && owner.unreadable {
						c.inferred[mark] = append(c.inferred[mark], object.Key)
					}
				}
			}
		}
	}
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
	if t.inferred = resource.JSON == nil; t.inferred {
		c.surveying.Lock()
		t.state = inferredApp(t.key, c.inferred[t.key])
		c.surveying.Unlock()
	}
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

func inferredApp(key ObjectID, objects []ObjectID) *foreign.App {
	app := &foreign.App{Key: key, Definition: &definition.App{Name: key.Name}, Objects: map[ObjectID]string{}}
	for _, object := range objects {
		app.Objects[object] = ""
	}
	app.Recipe.Missing = unreadableApp(key)
	return app
}

func unreadableApp(key ObjectID) *Problem {
	where := "the namespace " + key.Namespace
	if key.Namespace == "" {
		where = driverOf(key).Product() + "'s namespace"
	}
	return fault.New(fault.Observe, fault.RBAC,
		"Ask for list, watch and patch on "+strings.ToLower(key.Kind)+"s."+key.Group+" in "+where+".",
		"you may not read %s, so fates are unknown, and reconsole cannot pause or sync it", foreignOwner{key: key})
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
		live := argocd.Driver{}.Read(resources[key], func(ObjectID) (*cluster.Object, error) { return nil, nil }).Definition
		if def.Namespace != "" || live.Destination.Namespace == def.Destination.Namespace {
			e.attach(s, c.idOf(key, nil), resources[key], e.options.AllowLocalSources || (from.mayReadLocal && def.SameSource(live)))
			return true
		}
	}
	return false
}
