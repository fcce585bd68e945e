package listing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// controllerOf skips the ReplicaSet of a Deployment's Pod. Its name is the Deployment's with the Pod's template hash,
// so a cluster's many ReplicaSets need not be listed.
func controllerOf(object *cluster.Object, labels map[string]string) cluster.Key {
	controller := clustercache.ControllerOf(object)
	hash := labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if name, hashed := strings.CutSuffix(controller.Name, "-"+hash); hashed && hash != "" && controller.GroupKind() == kinds.ReplicaSet {
		return kinds.Key(kinds.Deployment, controller.Namespace, name)
	}
	return controller
}

// between are the kinds that may stand between an app's object and its Pods.
var between = []schema.GroupKind{
	kinds.Job, kinds.Deployment, kinds.ReplicaSet, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "CronJob"},
}

// owners finds the app of an object through its controllers.
type owners struct {
	in Cluster
	// metadata lists one kind in one namespace.
	metadata func(cluster.Type, string) ([]*cluster.Object, error)
	// parsed has the controller of each object that the last finder has listed.
	parsed map[*cluster.Object]cluster.Key
}

func newOwners(in Cluster, metadata func(cluster.Type, string) ([]*cluster.Object, error)) *owners {
	return &owners{in: in, metadata: metadata}
}

// finder gives a function that answers for the apps as they are now.
func (o *owners) finder(ctx context.Context) func(object, controller cluster.Key) api.AppID {
	before, listed, controllers := o.parsed, map[cluster.Key]bool{}, map[cluster.Key]cluster.Key{}
	o.parsed = map[*cluster.Object]cluster.Key{}
	return appFinder(o.in.Apps(), o.in.Cache.Name, func(key cluster.Key) cluster.Key {
		if scope := kinds.Key(key.GroupKind(), key.Namespace, ""); !listed[scope] {
			listed[scope] = true
			// What cannot be read leaves an object without an app, and costs the list nothing else.
			var objects []*cluster.Object
			if served, err := o.in.Cache.Client.Type(ctx, key.GroupKind().WithVersion("")); err == nil {
				objects, _ = o.metadata(served, key.Namespace)
			}
			for _, object := range objects {
				controller, known := before[object]
				if !known {
					controller = clustercache.ControllerOf(object)
				}
				o.parsed[object], controllers[object.Key] = controller, controller
			}
		}
		return controllers[key]
	})
}

// appFinder gives a function that names the app of an object in a context. It calls controllerOf, which costs a request,
// only in a namespace where an app has a CronJob or a custom resource, since only those make workloads.
func appFinder(apps []*api.App, kubeContext string, controllerOf func(cluster.Key) cluster.Key) func(object, controller cluster.Key) api.AppID {
	has, makesWorkloads := map[cluster.Key]*api.App{}, map[string]bool{}
	for _, app := range apps {
		if app.Unfollowed != nil || cmp.Or(app.Destination, app.ID.Context) != kubeContext {
			continue
		}
		for _, resource := range app.Resources {
			id := resource.ID
			if has[id] == nil || app.Managed() {
				has[id] = app
			}
			if id.Is("batch", "CronJob") || !scheme.Scheme.IsGroupRegistered(id.Group) {
				makesWorkloads[id.Namespace] = true
			}
		}
	}
	// ownerReferences can form a cycle.
	const deepest = 6
	return func(object, controller cluster.Key) api.AppID {
		app := cmp.Or(has[object], has[controller])
		for depth := 0; app == nil && depth < deepest && makesWorkloads[object.Namespace] && slices.Contains(between, controller.GroupKind()); depth++ {
			controller = controllerOf(controller)
			app = has[controller]
		}
		if app == nil {
			return api.AppID{}
		}
		return app.ID
	}
}
