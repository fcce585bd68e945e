package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// simulatedLabel hands a Node to the simulation.
	simulatedLabel = domain + "/simulated"
	// downAnnotation stops a Node's kubelet.
	downAnnotation = domain + "/down"
)

func simulated(node *corev1.Node) bool {
	return node.Name == nodeName || node.Labels[simulatedLabel] == "true"
}

func down(node *corev1.Node) bool { return node.Annotations[downAnnotation] == "true" }

// simulatedNodes must not be changed. The sandbox's own comes first, so that another gets only the Pods that ask for it.
func (n *Node) simulatedNodes() []*corev1.Node {
	var nodes []*corev1.Node
	for _, cached := range n.nodes.informer.GetStore().List() {
		if node := cached.(*corev1.Node); simulated(node) {
			nodes = append(nodes, node)
		}
	}
	rank := func(node *corev1.Node) string {
		if node.Name == nodeName {
			return ""
		}
		return node.Name
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(rank(a), rank(b)) })
	return nodes
}

// syncNode does what a kubelet does for its Node, and what the node lifecycle controller does once that kubelet is silent.
func (n *Node) syncNode(ctx context.Context, node *corev1.Node) error {
	if !simulated(node) {
		return nil
	}
	n.pods.revisit(metav1.NamespaceAll, func(pod *corev1.Pod) bool { return unscheduled(pod) || pod.Spec.NodeName == node.Name })
	status := n.status()
	ready := &status.Conditions[0]
	if down(node) {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == ready.Type && c.Status == ready.Status }) {
		node.Status = status
		_, err := n.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		if err == nil && down(node) {
			n.events.Eventf(node, corev1.EventTypeNormal, "NodeNotReady", "Node %s status is now: NodeNotReady", node.Name)
		}
		return err
	}
	unreachable := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable }
	if slices.ContainsFunc(node.Spec.Taints, unreachable) == down(node) {
		return nil
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, unreachable)
	if down(node) {
		for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: effect, TimeAdded: new(metav1.Now())})
		}
	}
	_, err := n.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}

// abandon marks a Pod whose Node is down. With no kubelet to say otherwise, its containers still read as running.
func (n *Node) abandon(ctx context.Context, pod *corev1.Pod) error {
	status := *pod.Status.DeepCopy()
	for i, condition := range status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			status.Conditions[i].Status, status.Conditions[i].LastTransitionTime = corev1.ConditionFalse, stamp(time.Now())
		}
	}
	changed, err := n.setStatus(ctx, pod, status)
	if changed {
		n.warnings.Event(pod, corev1.EventTypeWarning, "NodeNotReady", "Node is not ready")
	}
	return err
}
