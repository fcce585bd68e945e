// Package findings names root causes from the objects themselves. It follows traffic and references: from an Ingress
// or a route to a Service, to its Pods, and on to what those need.
//
// It is pure: it has no lock, client or clock. It asks a Cluster for an object only when a rule needs it, so a
// healthy cluster costs its Pods, Services and routes, and the metadata of the ConfigMaps beside workloads of no app.
package findings

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

// Cluster answers the rules' questions. A problem means that the answer is unknown.
type Cluster interface {
	// List gives a kind's objects in a namespace. A kind that is not served has none.
	List(kind schema.GroupKind, namespace string) ([]*Object, *fault.Error)
	// ListMetadata is List without the objects' bodies.
	ListMetadata(kind schema.GroupKind, namespace string) ([]*Object, *fault.Error)
	// Metadata reads one object without its body. It is nil if there is none.
	Metadata(key cluster.Key) (*Object, *fault.Error)
	// Events gives the Events with one reason in a namespace.
	Events(namespace, reason string) ([]api.Event, *fault.Error)
	// LastLines gives the end of a run's log, or why there is none.
	LastLines(run Run) []string
	// Operator names the workload that writes to an object under a field manager's name, or gives "".
	Operator(object cluster.Key, manager string) string
}

// Run is one run of a container that has ended.
type Run struct {
	Pod               cluster.Key
	PodUID, Container string
	Ended             time.Time
	// Previous says that the kubelet has the run as the previous one, and not as the current.
	Previous bool
}

// App is what the rules know of one app.
type App struct {
	ID api.AppID
	// Objects are those that exist, and Absent those of its source that do not.
	Objects []*Object
	Absent  []Absent
	// Leftovers are being deleted, and are no longer among Objects.
	Leftovers []*Object
	// Refused says why a workload's controller cannot create its Pods.
	Refused map[cluster.Key]*fault.Error
	// Syncing says that absent objects may be on their way.
	Syncing bool
	// Unmanaged marks the workloads of no app. The Services and routes of no app in their namespace count as theirs.
	Unmanaged bool
}

// Absent is an object that a source has and the cluster lacks.
type Absent struct {
	// Object is read from the manifest.
	*Object
	// Since is when it was first missed. It is zero if it was already absent at the first look.
	Since time.Time
}

// Result is what the rules have found in one cluster.
type Result struct {
	api.Findings
	// Again is when time alone changes the result, such as at the end of a grace period. It is zero for never.
	Again time.Time
}

// Settling is how long a state must have lasted to count, since the writes of one change do not all arrive at once.
const Settling = 3 * time.Second

// Find applies the rules to the apps of one cluster.
func Find(c Cluster, apps []*App, now time.Time) Result {
	e := &exam{
		cluster: c, now: now, owned: map[cluster.Key]holding{}, absent: map[cluster.Key]absence{}, unmanaged: map[string]*App{},
		lists: map[listKey]*list{}, reported: map[eventsKey]map[cluster.Key][]api.Event{}, spaces: map[string]*space{}, backed: map[cluster.Key][]*Object{},
	}
	for _, app := range apps {
		for _, object := range app.Objects {
			e.owned[object.Key] = holding{object, app}
			if app.Unmanaged {
				e.unmanaged[object.Key.Namespace] = app
			}
		}
		for _, object := range app.Absent {
			e.absent[object.Key] = absence{object, app}
		}
	}
	namespaces := Namespaces(apps)
	e.survey(apps, namespaces)
	// Workloads come first, since their faults explain those of the Services in front of them.
	for _, namespace := range namespaces {
		for _, g := range e.spaces[namespace].groups {
			e.examineWorkload(g)
		}
	}
	for _, namespace := range namespaces {
		for _, service := range e.list(serviceKind, namespace).objects {
			e.examineService(service)
		}
		for _, route := range e.spaces[namespace].routes {
			e.examineRoute(route)
		}
	}
	e.examineDeletions(apps)
	return Result{api.Findings{Findings: merge(e.found), Unchecked: e.unchecked.problems()}, e.again}
}

// Namespaces lists where the apps run Pods or take traffic. Find reads the kinds in Surveyed in each.
func Namespaces(apps []*App) []string {
	namespaces := map[string]bool{}
	note := func(o *Object) {
		if o.Key.Namespace != "" && (o.Workload != nil || o.Pod != nil || o.Service != nil || o.Route != nil || mayRunPods(o.Key)) {
			namespaces[o.Key.Namespace] = true
		}
	}
	for _, app := range apps {
		for _, object := range app.Objects {
			note(object)
		}
		for _, absent := range app.Absent {
			note(absent.Object)
		}
	}
	return slices.Sorted(maps.Keys(namespaces))
}
