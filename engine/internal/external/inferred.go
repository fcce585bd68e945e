package external

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/memo"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	workloadKinds = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "CronJob.batch"}
	// inferredFrom are the kinds whose tracking metadata is searched for apps that cannot be read.
	inferredFrom = slices.Concat(workloadKinds, []string{
		"Job.batch", "Service", "ConfigMap", "ServiceAccount",
		"PersistentVolumeClaim", "Ingress.networking.k8s.io", "HorizontalPodAutoscaler.autoscaling", "PodDisruptionBudget.policy",
	})
)

// inferrer knows apps only from their objects' tracking metadata.
type inferrer interface {
	// objectsOf is nil once the app is no longer inferred.
	objectsOf(app cluster.Key) []cluster.Key
	// whyInferred says why the app has no source and no controls, and how to get them.
	whyInferred(app cluster.Key) *fault.Error
}

// inference finds the apps that this user may not read, from the tracking metadata of the objects in the context's namespace.
type inference struct {
	apps *clusterApps

	mu sync.Mutex
	// observer is separate from that of the cluster cache, which keeps only the objects of known apps.
	observer *cluster.Observer
	// trackedBy has the apps that each object names.
	trackedBy memo.Memo[[]cluster.Key]
	// objects has the objects of each inferred app. It is nil until there has been a reason to infer.
	objects map[cluster.Key][]cluster.Key
}

// update returns the inferred apps. restricted says that the user may not list some kind of app everywhere.
func (n *inference) update(ctx context.Context, restricted bool) []cluster.Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !restricted && n.objects == nil {
		return nil
	}
	n.trackedBy.Begin()
	objects := map[cluster.Key][]cluster.Key{}
	for _, object := range n.candidates(ctx) {
		for _, app := range n.trackedBy.Of(object, appsNamedBy) {
			if n.apps.cluster.Controllers.Unreadable(app) {
				objects[app] = append(objects[app], object.Key)
			}
		}
	}
	for _, keys := range objects {
		slices.SortFunc(keys, cluster.Key.Compare)
	}
	before := n.objects
	n.objects = objects
	for app, keys := range before {
		if l := n.apps.linkOf(app); l != nil && l.inferred && !slices.Equal(keys, objects[app]) {
			l.reload()
		}
	}
	return slices.Collect(maps.Keys(objects))
}

func appsNamedBy(object *cluster.Object) []cluster.Key {
	return controllers.TrackedBy(object.Key, object)
}

// candidates leaves out the kinds that may not be read.
func (n *inference) candidates(ctx context.Context) (all []*cluster.Object) {
	c, loop := n.apps.cluster, n.apps.loop
	if n.observer == nil && loop.Continuous() {
		n.observer = c.NewObserver(loop.Context(), func(cluster.Key) { n.apps.notifyAppeared() }, func() {})
	}
	for _, kind := range inferredFrom {
		served, err := c.Client.TypeSince(ctx, schema.ParseGroupKind(kind).WithVersion(""), time.Time{})
		var objects []*cluster.Object
		switch {
		case err != nil:
		case n.observer == nil:
			objects, _ = c.Client.List(ctx, served, c.Namespace(), cluster.ListOptions{})
		default:
			n.observer.WantAll(served.GroupKind())
			objects, _ = n.observer.Kept(ctx, served, c.Namespace())
		}
		all = append(all, objects...)
	}
	return all
}

func (n *inference) objectsOf(app cluster.Key) []cluster.Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.objects[app]
}

func (*inference) whyInferred(app cluster.Key) *fault.Error { return unreadableApp(app) }

func inferredApp(key cluster.Key, objects []cluster.Key, why *fault.Error) *foreign.App {
	app := &foreign.App{Key: key, Definition: &definition.App{Name: key.Name}, Objects: map[cluster.Key]string{}}
	for _, object := range objects {
		app.Objects[object] = ""
	}
	app.RenderInputs.Missing = why
	return app
}

func unreadableApp(key cluster.Key) *fault.Error {
	where := "the namespace " + key.Namespace
	if key.Namespace == "" {
		where = controllers.For(key).Product() + "'s namespace"
	}
	return fault.New(fault.Observe, fault.RBAC,
		"Ask for list, watch and patch on "+strings.ToLower(key.Kind)+"s."+key.Group+" in "+where+".",
		"you may not read %s, so fates are unknown, and reconsole cannot pause or sync it", controllers.Owner{Key: key})
}

// inferredControls has none of the abilities in the package actions. Its guard can only warn that a patch is not protected.
type inferredControls struct{ guard }

func (c inferredControls) Refuse(context.Context, api.Action) error {
	return c.holds.inferredBy.whyInferred(c.holds.key)
}

func (c inferredControls) ControllerPods(context.Context) (inspect.Look[*api.Node], error) {
	return nil, c.holds.inferredBy.whyInferred(c.holds.key)
}
