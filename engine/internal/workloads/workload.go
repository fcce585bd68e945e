// Package workloads reasons about controllers and their Pods: whether new Pods would be admitted, what blocks a
// rollout, and what to save of a StatefulSet.
//
// It works on the objects that it is given. It must not do I/O.
package workloads

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is what Deployments, StatefulSets, DaemonSets and their like have in common.
type Workload struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		Replicas       *int64
		Selector       *metav1.LabelSelector
		Template       corev1.PodTemplateSpec
		Ordinals       struct{ Start int }
		UpdateStrategy struct {
			Type          string
			RollingUpdate struct{ Partition int }
		}
		JobTemplate struct {
			Spec struct{ Template corev1.PodTemplateSpec }
		}
		VolumeClaimTemplates []corev1.PersistentVolumeClaim
	}
	Status struct {
		ObservedGeneration, DesiredNumberScheduled int64
		CurrentRevision, UpdateRevision            string
	}
}

// PodSpec is the spec of the Pods that it makes.
func (w *Workload) PodSpec() *corev1.PodSpec {
	if w.Kind == "CronJob" {
		return &w.Spec.JobTemplate.Spec.Template.Spec
	}
	return &w.Spec.Template.Spec
}

// OnDelete reports whether Pods are replaced only when someone deletes them.
func (w *Workload) OnDelete() bool { return w.Spec.UpdateStrategy.Type == "OnDelete" }

// Containers lists a Pod's containers, and then its init containers.
func Containers(spec *corev1.PodSpec) []corev1.Container {
	return slices.Concat(spec.Containers, spec.InitContainers)
}

// MemoryLimit is a container's, or zero.
func MemoryLimit(spec *corev1.PodSpec, container string) *resource.Quantity {
	for _, c := range Containers(spec) {
		if c.Name == container {
			return c.Resources.Limits.Memory()
		}
	}
	return &resource.Quantity{}
}

// Ordinal is the number that ends the name of a StatefulSet's Pod or claim, or -1.
func Ordinal(name string) int {
	ordinal, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
	if err != nil {
		return -1
	}
	return ordinal
}

// Own keeps those of the selected Pods that are the workload's and have not ended, in order.
func (w *Workload) Own(selected []corev1.Pod) []corev1.Pod {
	pods := slices.DeleteFunc(selected, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		if owner == nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			return true
		}
		throughReplicaSet := owner.Kind == "ReplicaSet" && owner.Name[:max(strings.LastIndex(owner.Name, "-"), 0)] == w.Metadata.Name
		return owner.UID != w.Metadata.UID && !throughReplicaSet
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// TemplateOf returns the claim template that a claim of this name is made from, with its index, or nil.
func (w *Workload) TemplateOf(claim string) (*corev1.PersistentVolumeClaim, int) {
	for i := range w.Spec.VolumeClaimTemplates {
		if template := &w.Spec.VolumeClaimTemplates[i]; claim == template.Name+"-"+w.Metadata.Name+"-"+strconv.Itoa(Ordinal(claim)) {
			return template, i
		}
	}
	return nil, 0
}

// Claims names the PersistentVolumeClaims that a Pod mounts.
func Claims(spec *corev1.PodSpec) []string {
	var names []string
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}
