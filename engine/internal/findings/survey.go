package findings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// space is what runs and takes traffic in one namespace.
type space struct {
	// groups are sorted by key. byKey and byPod have them too.
	groups []*group
	byKey  map[cluster.Key]*group
	byPod  map[*Object]*group
	routes []*Object
	// labelled has the Pods that have not finished, by each of their labels.
	labelled map[label][]*Object
}

type label struct{ key, value string }

// group is a workload with its Pods, or a Pod that has no controller.
type group struct {
	key cluster.Key
	// object is nil for a workload that no app has, until a rule needs it.
	object *Object
	// pods have the oldest first, so that a finding keeps to one Pod.
	pods []*Object
	// selectedBy has the Services that select one of them.
	selectedBy []*Object
	// faulty has the Pods that a rule has explained. down has those of them that do not work, even if they read as ready for a moment.
	faulty, down map[*Object]bool
}

func (e *exam) survey(apps []*App, namespaces []string) {
	for _, namespace := range namespaces {
		s := &space{byKey: map[cluster.Key]*group{}, byPod: map[*Object]*group{}, labelled: map[label][]*Object{}}
		e.spaces[namespace] = s
		for _, pod := range e.list(kinds.Pod, namespace).objects {
			g := s.group(e.workloadKey(pod))
			if s.byPod[pod], g.pods = g, append(g.pods, pod); !pod.Pod.Finished {
				for key, value := range pod.Labels {
					s.labelled[label{key, value}] = append(s.labelled[label{key, value}], pod)
				}
			}
		}
		for _, kind := range routeKinds {
			s.routes = append(s.routes, e.list(kind, namespace).objects...)
		}
	}
	for _, app := range apps {
		for _, object := range app.Objects {
			switch s := e.spaces[object.Key.Namespace]; {
			case s == nil:
			case object.Workload != nil:
				s.group(object.Key).object = object
			case object.Route != nil && !slices.Contains(routeKinds, object.Key.GroupKind()):
				s.routes = append(s.routes, object)
			}
		}
	}
	for _, namespace := range namespaces {
		s := e.spaces[namespace]
		s.groups = slices.SortedFunc(maps.Values(s.byKey), func(a, b *group) int { return a.key.Compare(b.key) })
		for _, g := range s.groups {
			slices.SortStableFunc(g.pods, func(a, b *Object) int { return a.Created.Compare(b.Created) })
		}
		for _, service := range e.list(serviceKind, namespace).objects {
			for _, pod := range s.selected(selectorOf(service)) {
				g := s.byPod[pod]
				g.selectedBy = union(g.selectedBy, service)
			}
		}
		for _, route := range s.routes {
			for _, backend := range route.Route.Backends {
				e.backed[backend.Service] = union(e.backed[backend.Service], route)
			}
		}
	}
}

func (s *space) group(key cluster.Key) *group {
	if s.byKey[key] == nil {
		s.byKey[key] = &group{key: key}
	}
	return s.byKey[key]
}

const rolloutHashLabel = "rollouts-pod-template-hash"

// workloadKey tells a Pod's Deployment from its ReplicaSet's name, which saves watching all ReplicaSets.
func (e *exam) workloadKey(pod *Object) cluster.Key {
	owner := pod.Owner
	// A static Pod's owner is its Node.
	if owner.Name == "" || owner.GroupKind() == nodeKind {
		return pod.Key
	}
	if _, own := e.owned[owner]; own || owner.GroupKind() != kinds.ReplicaSet {
		return owner
	}
	above := func(kind schema.GroupKind, hashLabel string) cluster.Key {
		if name, is := strings.CutSuffix(owner.Name, "-"+pod.Labels[hashLabel]); is {
			return kinds.Key(kind, owner.Namespace, name)
		}
		return cluster.Key{}
	}
	return cmp.Or(above(rolloutKind, rolloutHashLabel), above(kinds.Deployment, appsv1.DefaultDeploymentUniqueLabelKey), owner)
}

// selected lists the Pods that have all of a selector's labels, and have not finished.
func (s *space) selected(selector map[string]string) (pods []*Object) {
	var fewest []*Object
	for key, value := range selector {
		with := s.labelled[label{key, value}]
		if with == nil {
			return nil
		}
		if fewest == nil || len(with) < len(fewest) {
			fewest = with
		}
	}
	for _, pod := range fewest {
		if selects(selector, pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// selects is false for an empty selector, as in a Service.
func selects(selector, labels map[string]string) bool {
	for key, value := range selector {
		if has, is := labels[key]; !is || has != value {
			return false
		}
	}
	return len(selector) > 0
}

// addedLabels are put on Pods by their controllers, so no template has them.
var addedLabels = []string{
	appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, rolloutHashLabel,
}

func withoutAddedLabels(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	for _, key := range addedLabels {
		delete(labels, key)
	}
	return labels
}

// wouldSelect reports whether a selector takes the Pods that a workload makes.
func wouldSelect(selector map[string]string, workload *Object) bool {
	if workload == nil || workload.Workload == nil {
		return false
	}
	if pod, names := selector[appsv1.StatefulSetPodNameLabel]; names && !strings.HasPrefix(pod, workload.Key.Name+"-") {
		return false
	}
	for key, value := range selector {
		if has, is := workload.Workload.Labels[key]; (!is || has != value) && !slices.Contains(addedLabels, key) {
			return false
		}
	}
	return len(selector) > 0
}

// active lists the Pods that have neither finished nor been deleted.
func (g *group) active() []*Object {
	return slices.DeleteFunc(slices.Clone(g.pods), func(pod *Object) bool { return pod.Pod.Finished || pod.Deletion != nil })
}

func (g *group) works(pod *Object) bool {
	return pod.Pod.Ready && pod.Deletion == nil && !g.down[pod]
}

func (g *group) working() (count int) {
	for _, pod := range g.pods {
		if g.works(pod) {
			count++
		}
	}
	return count
}

func (g *group) wanted() int {
	if g.object != nil && g.object.Workload != nil {
		return g.object.Workload.Wanted
	}
	return len(g.active())
}

// batch reports whether the Pods are meant to end.
func (g *group) batch() bool {
	if kind := g.key.GroupKind(); kind == kinds.Job || kind == cronJobKind {
		return true
	}
	return len(g.pods) > 0 && !slices.ContainsFunc(g.pods[0].Pod.Containers, func(c Container) bool { return c.Lasting && !c.Init })
}

func (g *group) harm() api.Harm {
	switch working := g.working(); {
	case g.batch(), working >= g.wanted():
		return api.HarmBlocked
	case working == 0:
		return api.HarmDown
	}
	return api.HarmReduced
}

// lineage leads from the highest known owner of a group to the group itself. It stops at an object that an app has.
func (e *exam) lineage(g *group) []cluster.Key {
	// ownerReferences can form a cycle.
	const deepest = 5
	line := []cluster.Key{g.key}
	for len(line) < deepest {
		key := line[0]
		if _, own := e.owned[key]; own {
			break
		}
		var object *Object
		if kind := key.GroupKind(); kind == kinds.Pod || slices.Contains(workloadKinds, kind) {
			object, _ = e.get(key)
		} else {
			// Few may read an operator's inner kinds, and the Pods' own app is then most often the workloads of no app.
			object, _ = e.cluster.Metadata(key)
		}
		if key == g.key {
			g.object = object
		}
		if object == nil || object.Owner.Name == "" || object.Owner.GroupKind() == nodeKind {
			break
		}
		line = slices.Insert(line, 0, object.Owner)
	}
	return line
}
