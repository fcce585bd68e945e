package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// inferredFrom are the kinds whose tracking metadata is searched for apps that cannot be read.
var inferredFrom = []string{
	"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "CronJob.batch", "Job.batch", "Service", "ConfigMap", "ServiceAccount",
	"PersistentVolumeClaim", "Ingress.networking.k8s.io", "HorizontalPodAutoscaler.autoscaling", "PodDisruptionBudget.policy",
}

// inference follows the objects from which apps that cannot be read are inferred.
type inference struct {
	// observer is apart from the site's, which keeps only the objects of known apps.
	observer *cluster.Observer
	// marks has the apps that each object names.
	marks map[*cluster.Object][]ObjectID
}

// infer groups the objects of the context's namespace by the unreadable apps that they name. The caller holds surveying.
func (c *controllers) infer(ctx context.Context) {
	marks, inferred := map[*cluster.Object][]ObjectID{}, map[ObjectID][]ObjectID{}
	for _, object := range c.candidates(ctx) {
		named, seen := c.inference.marks[object]
		if !seen {
			named = marksOf(object.Key, object)
		}
		marks[object] = named
		for _, mark := range named {
			if owner, found := c.resolve(mark); found && owner.unreadable {
				inferred[mark] = append(inferred[mark], object.Key)
			}
		}
	}
	for _, objects := range inferred {
		slices.SortFunc(objects, ObjectID.Compare)
	}
	before := c.inferred
	c.inference.marks, c.inferred = marks, inferred
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, objects := range before {
		if t := c.attached[key]; t != nil && t.inferred && !slices.Equal(objects, inferred[key]) {
			t.reload()
		}
	}
}

// candidates leaves out the kinds that may not be read.
func (c *controllers) candidates(ctx context.Context) (all []*cluster.Object) {
	s := c.site
	if c.inference.observer == nil && s.engine.options.Mode != Once {
		c.inference.observer = s.client.Observe(s.engine.ctx, cluster.ObserverOptions{
			Changed: func(ObjectID) { c.announce() }, StateChanged: func() {}, WatchFor: s.engine.watchFor(),
		})
	}
	for _, kind := range inferredFrom {
		served, err := s.client.TypeSince(ctx, schema.ParseGroupKind(kind).WithVersion(""), time.Time{})
		var objects []*cluster.Object
		switch observer := c.inference.observer; {
		case err != nil:
		case observer == nil:
			objects, _ = s.client.List(ctx, served, s.client.Context().Namespace, cluster.ListOptions{})
		default:
			observer.WantAll(served.GroupKind())
			objects, _ = observer.Kept(ctx, served, s.client.Context().Namespace)
		}
		all = append(all, objects...)
	}
	return all
}

// loadInferred ends the app once no object names it, or its resource can be read after all.
func (t *attachment) loadInferred() {
	c := t.site.controllers
	c.surveying.Lock()
	objects := c.inferred[t.key]
	c.surveying.Unlock()
	t.take(inferredApp(t.key, objects))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deleted = objects == nil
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
