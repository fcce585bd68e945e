package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (n *Node) syncPod(ctx context.Context, pod *corev1.Pod) error {
	node, found := n.nodes.get(pod.Spec.NodeName)
	switch {
	case unscheduled(pod):
		return n.schedule(ctx, pod)
	case !found || !simulated(node):
		return nil
	case down(node):
		return n.abandon(ctx, pod)
	case pod.DeletionTimestamp != nil:
		return n.terminate(ctx, pod)
	case finished(pod):
		return nil
	}
	return n.advance(ctx, pod)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (n *Node) advance(ctx context.Context, pod *corev1.Pod) error {
	if pod.Status.StartTime == nil {
		if err := n.mount(ctx, pod); err != nil {
			return err
		}
	}
	// Containers that have started no longer need what they refer to.
	var lacking lacks
	if before, _, started := n.runs.find(pod); !started || before.lacks.any() {
		var err error
		if lacking, err = n.lacksOf(ctx, pod); err != nil {
			return err
		}
	}
	run := n.runs.of(pod, lacking)
	now := time.Now()
	if lacking.any() {
		n.pods.queue.AddAfter(keyOf(pod), min(max(now.Sub(run.started)/4, 100*time.Millisecond), 2*time.Second))
	}
	status, next := statusAt(pod, run, now)
	if !next.IsZero() {
		n.pods.queue.AddAfter(keyOf(pod), next.Sub(now))
	}
	changed, err := n.setStatus(ctx, pod, status)
	if changed {
		n.announce(pod, status, lacking)
	}
	return err
}

// setStatus leaves pod as it was, for comparison.
func (n *Node) setStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) (changed bool, err error) {
	if equality.Semantic.DeepEqual(pod.Status, status) {
		return false, nil
	}
	updated := *pod
	updated.Status = status
	stored, err := n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err == nil && stored.ResourceVersion != pod.ResourceVersion, err
}

// announce emits the Events that a kubelet would on the way from the Pod's status to the new one.
func (n *Node) announce(pod *corev1.Pod, status corev1.PodStatus, lacking lacks) {
	if pod.Status.StartTime == nil {
		for _, complaint := range misreadRules(pod) {
			n.warnings.Event(pod, corev1.EventTypeWarning, "InvalidSimulation", complaint)
		}
	}
	for _, complaint := range lacking.mounts {
		n.warnings.Event(pod, corev1.EventTypeWarning, "FailedMount", complaint)
	}
	for i, current := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		list := "containers"
		if i < len(status.InitContainerStatuses) {
			list = "initContainers"
		}
		about := &corev1.ObjectReference{
			APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
			FieldPath: fmt.Sprintf("spec.%s{%s}", list, current.Name),
		}
		before := containerStatus(pod.Status, current.Name)
		newImage := before.Image != current.Image
		if current.ContainerID != "" && (newImage || before.ContainerID == "") {
			n.events.Eventf(about, corev1.EventTypeNormal, "Pulled", "Container image %q already present on machine", current.Image)
			n.events.Event(about, corev1.EventTypeNormal, "Created", "Created container: "+current.Name)
			n.events.Event(about, corev1.EventTypeNormal, "Started", "Started container "+current.Name)
		}
		if waitsFor(current, reasonImagePull) && (newImage || !waitsFor(before, reasonImagePull)) {
			n.warnings.Eventf(about, corev1.EventTypeWarning, "Failed", "Failed to pull image %q: not found", current.Image)
			n.events.Event(about, corev1.EventTypeNormal, "BackOff", current.State.Waiting.Message)
		}
		if waitsFor(current, reasonConfigError) {
			n.warnings.Event(about, corev1.EventTypeWarning, "Failed", "Error: "+current.State.Waiting.Message)
		}
		if waitsFor(current, reasonCrashLoop) && current.RestartCount != before.RestartCount {
			n.warnings.Eventf(about, corev1.EventTypeWarning, "BackOff", "Back-off restarting failed container %s in pod %s", current.Name, podLabel(pod))
		}
		if failure := probeFailure(pod, current.Name, current.Image); failure != "" && current.State.Running != nil {
			n.warnings.Event(about, corev1.EventTypeWarning, "Unhealthy", "Readiness probe failed: "+failure)
		}
	}
}

func podLabel(pod *corev1.Pod) string {
	return fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
}

func containerStatus(status corev1.PodStatus, name string) corev1.ContainerStatus {
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if container.Name == name {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

func waitsFor(container corev1.ContainerStatus, reason string) bool {
	return container.State.Waiting != nil && container.State.Waiting.Reason == reason
}

func (n *Node) terminate(ctx context.Context, pod *corev1.Pod) error {
	if !finished(pod) && len(pod.Finalizers) > 0 {
		// The Job controller keeps its finalizer until the Pod has ended.
		status := *pod.Status.DeepCopy()
		status.Phase = corev1.PodFailed
		setReadiness(&status, true, time.Now())
		_, err := n.setStatus(ctx, pod, status)
		return err
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil
	}
	err := n.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
	for _, container := range pod.Status.ContainerStatuses {
		if err == nil && container.State.Running != nil {
			n.events.Event(pod, corev1.EventTypeNormal, "Killing", "Stopping container "+container.Name)
		}
	}
	return err
}
