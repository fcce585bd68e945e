package inspect

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// treeNode is what a tree needs to know of one version of an object.
type treeNode struct {
	api.Node
	// owners are UIDs, and claims the names of the PersistentVolumeClaims that a Pod mounts.
	owners       []string
	claims       []string
	generateName string
	// scaledToZero marks a ReplicaSet that is kept only for its revision.
	scaledToZero bool
}

func (in *Inspector) parse(object *cluster.Object) *treeNode {
	parsed := cmp.Or(in.parsed[object], in.parsedBefore[object])
	if parsed == nil {
		parsed = newTreeNode(object)
	}
	in.parsed[object] = parsed
	return parsed
}

func newTreeNode(object *cluster.Object) *treeNode {
	var header struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Replicas *int }
	}
	// A custom resource may give spec.replicas any type; the rest is read all the same.
	_ = object.Decode(&header)
	state, meta := health.Of(object.Content()), header.Metadata
	parsed := &treeNode{Node: api.Node{
		ID: object.Key, UID: object.UID, Labels: meta.Labels, Created: meta.CreationTimestamp.Time, Health: api.Health(state.Status), Reason: state.Reason,
	}}
	parsed.generateName = meta.GenerateName
	for _, owner := range meta.OwnerReferences {
		parsed.owners = append(parsed.owners, string(owner.UID))
	}
	parsed.scaledToZero = object.Key.GroupKind() == kinds.ReplicaSet && header.Spec.Replicas != nil && *header.Spec.Replicas == 0
	if pod := new(corev1.Pod); object.Key.GroupKind() == kinds.Pod && object.Decode(pod) == nil {
		parsed.Containers = containersOf(pod)
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				parsed.claims = append(parsed.claims, claim.ClaimName)
			}
		}
	}
	return parsed
}

// containersOf puts the default container first. If that has not run yet, the init container that holds it up comes first.
func containersOf(pod *corev1.Pod) []api.Container {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	var containers []api.Container
	for _, spec := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		container := api.Container{Name: spec.Name}
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			status := statuses[i]
			container.Restarts, container.Running = int(status.RestartCount), status.State.Running != nil
			container.Started = container.Running || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
		}
		containers = append(containers, container)
	}
	if len(containers) == 0 {
		return nil
	}
	first := max(0, slices.IndexFunc(containers, func(c api.Container) bool { return c.Name == pod.Annotations[defaultContainerAnnotation] }))
	if !containers[first].Started {
		for i := len(pod.Spec.Containers); i < len(containers) && containers[i].Started; i++ {
			first = i
		}
	}
	return slices.Concat(containers[first:first+1], containers[:first], containers[first+1:])
}

// Containers lists a Pod's containers, starting with the one whose log is read by default.
func Containers(pod *cluster.Object) []api.Container { return newTreeNode(pod).Containers }
