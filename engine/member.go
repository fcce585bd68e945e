package engine

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/health"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// member is what a tree needs to know of one version of an object.
type member struct {
	Node
	owners []string
	claims []string
	// scaledToZero marks a ReplicaSet that is kept only for its revision.
	scaledToZero bool
}

func (l *lens) parse(object *cluster.Object) *member {
	m := cmp.Or(l.members[object], l.earlier[object])
	if m == nil {
		m = newMember(object)
	}
	l.members[object] = m
	return m
}

func newMember(object *cluster.Object) *member {
	var header struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Replicas *int }
	}
	// A custom resource may give spec.replicas any type; the rest is read all the same.
	_ = object.Decode(&header)
	judged, meta := health.Of(object.Content()), header.Metadata
	m := &member{Node: Node{
		ID: object.Key, UID: object.UID, Labels: meta.Labels, Created: meta.CreationTimestamp.Time, Health: Health(judged.Status), Reason: judged.Reason,
	}}
	for _, owner := range meta.OwnerReferences {
		m.owners = append(m.owners, string(owner.UID))
	}
	m.scaledToZero = object.Key.GroupKind() == replicaSetKind && header.Spec.Replicas != nil && *header.Spec.Replicas == 0
	if pod := new(corev1.Pod); object.Key.GroupKind() == podKind && object.Decode(pod) == nil {
		m.Containers = containersOf(pod)
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				m.claims = append(m.claims, claim.ClaimName)
			}
		}
	}
	return m
}

// containersOf puts the default container first or, while that has not run, the init container that holds it up.
func containersOf(pod *corev1.Pod) []Container {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	var containers []Container
	for _, spec := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		container := Container{Name: spec.Name}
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
	first := max(0, slices.IndexFunc(containers, func(c Container) bool { return c.Name == pod.Annotations[defaultContainerAnnotation] }))
	if !containers[first].Started {
		for i := len(pod.Spec.Containers); i < len(containers) && containers[i].Started; i++ {
			first = i
		}
	}
	return slices.Concat(containers[first:first+1], containers[:first], containers[first+1:])
}
