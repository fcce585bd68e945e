package workloads

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Ready reports whether a Pod serves.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Outdated reports whether a Pod has another memory limit than the template gives.
func (w *Workload) Outdated(pod *corev1.Pod) bool {
	return !w.madeFromTemplate(pod) && slices.ContainsFunc(Containers(w.PodSpec()), func(c corev1.Container) bool {
		limit := c.Resources.Limits.Memory()
		return !limit.IsZero() && !limit.Equal(*MemoryLimit(&pod.Spec, c.Name))
	})
}

// madeFromTemplate reports whether the controller says that a Pod comes from the present template. Its limit may still
// differ, because a webhook can change it.
func (w *Workload) madeFromTemplate(pod *corev1.Pod) bool {
	switch status := w.Status; {
	case status.ObservedGeneration < w.Metadata.Generation:
		return false
	case w.Kind == "StatefulSet":
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision
	case w.Kind == "DaemonSet":
		return pod.Labels["pod-template-generation"] == w.Metadata.Annotations[appsv1.DeprecatedTemplateGeneration]
	}
	return false
}

// Partitioned reports whether a StatefulSet keeps this Pod on its old revision, even if it is deleted.
func (w *Workload) Partitioned(pod *corev1.Pod) bool {
	return w.Kind == "StatefulSet" && !w.OnDelete() && Ordinal(pod.Name)-w.Spec.Ordinals.Start < w.Spec.UpdateStrategy.RollingUpdate.Partition
}

// OutOfMemory names a container that was killed at the memory limit that the template has now, or "".
func (w *Workload) OutOfMemory(pods []corev1.Pod) string {
	var statuses []corev1.ContainerStatus
	for _, pod := range pods {
		if !w.Outdated(&pod) {
			statuses = slices.Concat(statuses, pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
		}
	}
	return killedOf(statuses)
}

// Killed names a Pod's container that was killed for want of memory, or "".
func Killed(pod *corev1.Pod) string {
	return killedOf(slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses))
}

// killedOf prefers a container that is still down to one that was killed once and has recovered.
func killedOf(statuses []corev1.ContainerStatus) (recovered string) {
	killed := func(state corev1.ContainerState) bool {
		return state.Terminated != nil && state.Terminated.Reason == "OOMKilled"
	}
	for _, status := range statuses {
		switch {
		case !killed(status.State) && !killed(status.LastTerminationState):
		case !status.Ready:
			return status.Name
		default:
			recovered = cmp.Or(recovered, status.Name)
		}
	}
	return recovered
}

// Unmounted returns the first Pod that lacks the claim of one of a StatefulSet's templates, or nil. The controller is
// stuck at that Pod: it tries to add the volume, and a Pod's volumes cannot be changed.
func (w *Workload) Unmounted(pods []corev1.Pod) *corev1.Pod {
	for i, pod := range pods {
		if slices.ContainsFunc(w.Spec.VolumeClaimTemplates, func(template corev1.PersistentVolumeClaim) bool {
			return !slices.Contains(Claims(&pod.Spec), template.Name+"-"+pod.Name)
		}) {
			return &pods[i]
		}
	}
	return nil
}

// Blocker returns the Pod that must be deleted for the rollout to go on. It is nil while the
// controller has work to do, so that no more than one Pod is ever taken down.
func (w *Workload) Blocker(pods []corev1.Pod) *corev1.Pod {
	stateful := w.Kind == "StatefulSet"
	busy := slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !w.Outdated(&pod) && !Ready(&pod)
	})
	if busy || w.Status.ObservedGeneration < w.Metadata.Generation || !stateful && !w.OnDelete() {
		return nil
	}
	var last *corev1.Pod
	for i := range pods {
		switch pod := &pods[i]; {
		case stateful && Ordinal(pod.Name) != w.Spec.Ordinals.Start+i:
			return nil // an earlier Pod is yet to be made again
		case !w.Outdated(pod) || w.Partitioned(pod):
		case !Ready(pod):
			return pod
		default:
			last = pod
		}
	}
	if !w.OnDelete() || int64(len(pods)) < w.Wanted(pods) {
		return nil
	}
	return last
}

// Wanted is how many Pods the workload should have.
func (w *Workload) Wanted(pods []corev1.Pod) int64 {
	switch {
	case w.Spec.Replicas != nil:
		return *w.Spec.Replicas
	case w.Kind == "DaemonSet":
		return w.Status.DesiredNumberScheduled
	}
	return max(int64(len(pods)), 1)
}

// MountedBeyond names a claim template that a container uses and that other templates lack, if there is one.
func (w *Workload) MountedBeyond(others []corev1.PersistentVolumeClaim) string {
	spec := w.PodSpec()
	for _, template := range w.Spec.VolumeClaimTemplates {
		name := template.Name
		if slices.ContainsFunc(others, func(other corev1.PersistentVolumeClaim) bool { return other.Name == name }) {
			continue
		}
		for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
			if slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == name }) ||
				slices.ContainsFunc(container.VolumeDevices, func(device corev1.VolumeDevice) bool { return device.Name == name }) {
				return name
			}
		}
	}
	return ""
}
