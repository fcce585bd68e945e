package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

func unscheduled(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0
}

func (n *Node) schedule(ctx context.Context, pod *corev1.Pod) error {
	nodes := n.simulatedNodes()
	if len(nodes) == 0 {
		return errors.New("the node has not registered yet")
	}
	var chosen string
	obstacle, err := n.awaitClaims(ctx, pod)
	if err != nil {
		return err
	}
	if obstacle == "" {
		chosen, obstacle = choose(pod, nodes)
	}
	if obstacle != "" {
		message := fmt.Sprintf("0/%[1]d nodes are available: %[2]s. preemption: 0/%[1]d nodes are available: %[1]d Preemption is not helpful for scheduling.",
			len(nodes), obstacle)
		status := *pod.Status.DeepCopy()
		setCondition(&status, corev1.PodScheduled, corev1.PodReasonUnschedulable, message, time.Now())
		changed, err := n.setStatus(ctx, pod, status)
		if changed {
			n.warnings.Event(pod, corev1.EventTypeWarning, "FailedScheduling", message)
		}
		return err
	}
	err = n.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: chosen},
	}, metav1.CreateOptions{})
	if err == nil {
		n.events.Eventf(pod, corev1.EventTypeNormal, "Scheduled", "Successfully assigned %s to %s", keyOf(pod), chosen)
	}
	return err
}

// choose returns the first Node that the Pod fits, or else how many it does not fit for each reason.
func choose(pod *corev1.Pod, nodes []*corev1.Node) (name, obstacle string) {
	counts := map[string]int{}
	for _, node := range nodes {
		reasons := misfits(pod, node)
		if len(reasons) == 0 {
			return node.Name, ""
		}
		for _, reason := range reasons {
			counts[reason]++
		}
	}
	var parts []string
	for reason, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return "", strings.Join(parts, ", ")
}

// misfits has kube-scheduler's filters, in their order and words. Other Pods take no room, so a Node is never full.
func misfits(pod *corev1.Pod, node *corev1.Node) []string {
	tolerated := func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || scheduling.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, false)
	}
	// A term that cannot be parsed matches nothing.
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	switch {
	case node.Spec.Unschedulable && !tolerated(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}):
		return []string{"node(s) were unschedulable"}
	case slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return !tolerated(taint) }):
		return []string{"node(s) had untolerated taint(s)"}
	case !selected:
		return []string{"node(s) didn't match Pod's node affinity/selector"}
	}
	var reasons []string
	for name, request := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		if request.Cmp(node.Status.Allocatable[name]) > 0 {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	return reasons
}
