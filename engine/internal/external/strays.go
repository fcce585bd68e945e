package external

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/memo"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Strays finds the apps that a cluster's objects name in their tracking metadata, and that the cluster does not have.
// Such a cluster is usually a spoke. It implements catalog.OptionalProvider.
type Strays struct{ provider *Provider }

// Strays returns the provider of the apps that are inferred on a spoke.
func (p *Provider) Strays() Strays { return Strays{p} }

// Suffix implements catalog.OptionalProvider.
func (Strays) Suffix() string { return "inferred" }

// List implements catalog.OptionalProvider.
func (s Strays) List(ctx context.Context, c *reconcile.Cluster, names []string) (candidates []catalog.Candidate, _ error) {
	apps := s.provider.in(c)
	keys, _ := apps.strays.update(ctx, catalog.Namespaces(names))
	for _, key := range keys {
		candidate := catalog.Candidate{
			Namespace: cmp.Or(key.Namespace, c.Namespace()), Name: key.Name,
			NewDriver: func(app *reconcile.App) reconcile.Driver { return apps.strays.newDriver(key, app) },
			Render: func(context.Context, func() *reconcile.App) (api.RenderedApp, error) {
				return api.RenderedApp{}, apps.strays.whyInferred(key)
			},
		}
		if slices.ContainsFunc(candidates, func(other catalog.Candidate) bool {
			return other.Namespace == candidate.Namespace && other.Name == candidate.Name
		}) {
			candidate.Name = withKind(key)
		}
		candidates = append(candidates, candidate)
	}
	return candidates, ctx.Err()
}

// Watch implements catalog.OptionalProvider.
func (s Strays) Watch(c *reconcile.Cluster, changed func()) {
	strays := s.provider.in(c).strays
	catalog.Resurvey(s.provider.loop, &strays.changes, func(ctx context.Context) bool {
		_, others := strays.update(ctx, nil)
		return others
	}, changed)
}

// strayApps are those of one cluster.
type strayApps struct {
	apps *clusterApps
	// observer has the metadata of the objects that name an app.
	observer *cluster.Observer
	changes  await.Signal

	// surveying is held through a survey. It guards the next two fields.
	surveying sync.Mutex
	// namespaces are those that may be listed, where "" is all. It is nil until that is known.
	namespaces []string
	// namedBy has the apps that each object names.
	namedBy memo.Memo[[]cluster.Key]

	mu      sync.Mutex
	objects map[cluster.Key][]cluster.Key
	links   map[cluster.Key]*link
}

func newStrayApps(apps *clusterApps) *strayApps {
	s := &strayApps{apps: apps, links: map[cluster.Key]*link{}}
	s.observer = apps.cluster.Observe(apps.loop.Context(), cluster.ObserverOptions{
		Only: cluster.ListOptions{MetadataOnly: true}, Changed: func(cluster.Key) { s.changes.Notify() }, StateChanged: s.changes.Notify,
		Keep: func(object *cluster.Object) bool { return controllers.TrackedBy(object.Key, object) != nil },
	})
	return s
}

// update surveys the cluster, and returns its stray apps. others says that one has come or gone.
func (s *strayApps) update(ctx context.Context, named []string) (keys []cluster.Key, others bool) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	s.namedBy.Begin()
	// Most clusters are no spokes. The workloads show that, and nothing more is then asked for.
	objects := s.straysAmong(ctx, s.list(ctx, workloadKinds, named))
	if len(objects) > 0 {
		objects = s.straysAmong(ctx, s.list(ctx, inferredFrom, named))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for key, l := range s.links {
		if !slices.Equal(s.objects[key], objects[key]) {
			defer l.reload()
		}
		if objects[key] == nil {
			delete(s.links, key)
		}
	}
	others = !maps.EqualFunc(s.objects, objects, func(_, _ []cluster.Key) bool { return true })
	s.objects = objects
	return slices.SortedFunc(maps.Keys(objects), controllers.Order), others
}

// straysAmong gives the objects of each stray app that is not shown from its hub.
func (s *strayApps) straysAmong(ctx context.Context, candidates []*cluster.Object) map[cluster.Key][]cluster.Key {
	index, objects := s.apps.cluster.Controllers, map[cluster.Key][]cluster.Key{}
	for _, object := range candidates {
		for _, app := range s.namedBy.Of(object, appsThatWroteLast) {
			objects[app] = append(objects[app], object.Key)
		}
	}
	followed := s.apps.provider.followedInto(s.apps.cluster)
	maps.DeleteFunc(objects, func(app cluster.Key, keys []cluster.Key) bool {
		slices.SortFunc(keys, cluster.Key.Compare)
		if !index.Lacks(app) || isAmong(app, followed) {
			return true
		}
		// Argo CD shortens a long name in its label.
		_, listed := index.OwnerOf(ctx, keys[0], nil)
		return listed
	})
	return objects
}

func appsThatWroteLast(object *cluster.Object) []cluster.Key {
	return slices.DeleteFunc(appsNamedBy(object), func(app cluster.Key) bool { return !controllers.WroteLast(app, object) })
}

func isAmong(name cluster.Key, apps []cluster.Key) bool {
	return slices.ContainsFunc(apps, func(app cluster.Key) bool { return controllers.IsNamed(app, name) })
}

// list reads kinds side by side, in every namespace that may be read. It leaves out what cannot be read.
func (s *strayApps) list(ctx context.Context, kinds, named []string) []*cluster.Object {
	c := s.apps.cluster
	typeOf := func(kind string) (cluster.Type, error) {
		return c.Client.TypeSince(ctx, schema.ParseGroupKind(kind).WithVersion(""), time.Time{})
	}
	if first, err := typeOf(workloadKinds[0]); err == nil && s.namespaces == nil {
		if _, err := s.observer.Kept(ctx, first, ""); apierrors.IsForbidden(err) {
			s.namespaces = c.Controllers.ReadableNamespaces(ctx, first, slices.DeleteFunc(named, func(namespace string) bool { return namespace == "" }))
		} else if err == nil {
			s.namespaces = []string{""}
		}
	}
	found := make([][]*cluster.Object, len(kinds))
	var lists sync.WaitGroup
	for i, kind := range kinds {
		lists.Go(func() {
			for _, namespace := range s.namespaces {
				if served, err := typeOf(kind); err == nil {
					objects, _ := s.observer.Kept(ctx, served, namespace)
					found[i] = append(found[i], objects...)
				}
			}
		})
	}
	lists.Wait()
	return slices.Concat(found...)
}

func (s *strayApps) newDriver(key cluster.Key, app *reconcile.App) reconcile.Driver {
	l := s.apps.newLink(key, s.apps.cluster)
	l.inferred, l.inferredBy = true, s
	driver := l.newDriver(app)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[key] = l
	return driver
}

// objectsOf implements inferrer. A survey may have ended just before the app's hub found it here, so that is looked at again.
func (s *strayApps) objectsOf(app cluster.Key) []cluster.Key {
	if isAmong(app, s.apps.provider.followedInto(s.apps.cluster)) {
		s.giveWay(app)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[app]
}

// giveWay drops the inferred twin of an app that is shown from its hub. It does so at once, since a command takes only one snapshot.
func (s *strayApps) giveWay(app cluster.Key) {
	var twins []*link
	s.mu.Lock()
	for name, l := range s.links {
		if controllers.IsNamed(app, name) {
			twins = append(twins, l)
		}
	}
	s.mu.Unlock()
	for _, l := range twins {
		s.apps.loop.Apps.Drop(l.app)
	}
	s.changes.Notify()
}

// whyInferred implements inferrer. It names the hub if the user has opened this cluster as a spoke of one.
func (s *strayApps) whyInferred(app cluster.Key) *fault.Error {
	here := s.apps.cluster
	command := "reconsole --context HUB " + text.ShellLine("--contexts", here.Name)
	if hub := s.apps.loop.Clusters.HubOf(here); hub != "" {
		command = text.ShellLine("reconsole", "--context", hub, "--contexts", here.Name)
	}
	return fault.New(fault.Observe, fault.NotFound, "Its source, pause and sync are on the hub that deploys here, unless it has been deleted: `"+command+"`.",
		"it is known only from its objects, since %s is not in this cluster", controllers.Owner{Key: app})
}
