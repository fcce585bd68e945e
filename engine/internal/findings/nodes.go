package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// starting is how long a new Pod may be unready before its Node is looked at.
	starting = 30 * time.Second
	// scheduling lets a cluster's autoscaler notice a Pod, which it does every 10 s.
	scheduling = 15 * time.Second
	// makingRoom is how long a volume or a preemption may take, and joining how long a new Node may.
	makingRoom, joining = 2 * time.Minute, 10 * time.Minute
)

var pressures = []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}

// ailment is the condition that makes a Node unfit, and its words for that. They are empty for a Node that is well.
func ailment(node *Object) (Condition, string) {
	if ready := conditionIn(node.Conditions, corev1.NodeReady); ready.Status == "False" || ready.Status == "Unknown" {
		return ready, "is not ready"
	}
	for _, kind := range pressures {
		if c := conditionIn(node.Conditions, kind); c.Status == "True" {
			return c, "reports " + c.Type
		}
	}
	return Condition{}, ""
}

func nodeCause(node *Object, evidence ...string) *cause {
	condition, words := ailment(node)
	return &cause{Finding: api.Finding{
		Reason: api.ReasonNode, Object: node.Key, Since: condition.LastTransitionTime.Time, Message: api.KindAndName(node.Key) + " " + words,
		Evidence: append([]string{condition.String()}, evidence...), Remedy: "Repair the Node, or drain and replace it so that its Pods move.",
	}}
}

// badNode looks only at the Nodes of Pods that are in trouble. Kubernetes marks each Pod of a lost Node as not ready.
func (e *exam) badNode(p *patient, pod *Object) *cause {
	evicted := pod.Pod.Eviction != "" && !p.batch() && p.working() < p.wanted()
	// Only a Pod whose kubelet has fallen silent is unready while all its containers read as ready.
	abandoned := !slices.ContainsFunc(pod.Pod.Containers, func(c Container) bool { return !c.Ready && !c.Init })
	switch {
	case pod.Pod.Node == "", pod.Pod.Ready, pod.Pod.Finished && !evicted:
		return nil
	case evicted, abandoned:
	case pod.Deletion != nil && !e.lasted(pod.Deletion.Due, starting), !e.lasted(pod.Created, starting):
		return nil
	}
	node, _ := e.get(kinds.Key(nodeKind, "", pod.Pod.Node))
	if node == nil {
		return nil
	}
	switch condition, words := ailment(node); {
	case words == "":
		return nil
	case e.inTransit(p, node):
		p.excused[pod] = true
		return nil
	case evicted:
		return nodeCause(node, api.KindAndName(pod.Key)+" was evicted: "+text.Unwrap(pod.Pod.Eviction))
	// Under pressure the Pods that stay go on running, so their faults are their own.
	case strings.HasSuffix(condition.Type, "Pressure"):
		return nil
	}
	return nodeCause(node)
}

// inTransit excuses a DaemonSet's Pod on a Node that is coming or going, which happens all day where Nodes are autoscaled.
func (e *exam) inTransit(p *patient, node *Object) bool {
	if p.key.GroupKind() != daemonSetKind {
		return false
	}
	ready := conditionIn(node.Conditions, corev1.NodeReady)
	neverReady := ready.Status == "False" && ready.LastTransitionTime.Sub(node.Created) < starting
	return ready.Status != "True" && (node.Node.Leaving || neverReady && !e.lasted(node.Created, joining))
}

func (e *exam) unschedulable(p *patient, pod *Object) *cause {
	refusal := conditionIn(pod.Conditions, corev1.PodScheduled)
	since := latest(pod.Created, refusal.LastTransitionTime.Time)
	if pod.Pod.Node != "" || refusal.Reason != corev1.PodReasonUnschedulable || !e.lasted(since, scheduling) {
		return nil
	}
	// What follows says only that evicting other Pods would not help.
	said, _, _ := strings.Cut(text.Unwrap(refusal.Message), " preemption:")
	found := &cause{Finding: api.Finding{
		Reason: api.ReasonUnschedulable, Since: since, Message: fmt.Sprintf("%s gets no Node: %s", p, strings.TrimSuffix(said, ".")),
		Evidence: []string{api.KindAndName(pod.Key) + ": " + refusal.String()},
		Remedy:   "Lower the Pod's requests, correct its nodeSelector, affinity or tolerations, or add a Node.",
	}}
	provisioning := false
	for _, key := range claimsOf(pod) {
		if claim, _ := e.get(key); claim != nil && !claim.Claim.Bound && strings.Contains(said, "unbound") {
			failure := e.event(claim, "ProvisioningFailed", "")
			provisioning = failure == ""
			found.Related, found.Remedy = append(found.Related, key), "Find out why the claim gets no volume: its Events say more."
			found.Evidence = append(found.Evidence, api.KindAndName(key)+": "+cmp.Or(failure, "is not bound"))
		}
	}
	if (provisioning || pod.Pod.Preempting) && !e.lasted(since, makingRoom) {
		return nil
	}
	// These are the words of the Cluster Autoscaler and of Karpenter for a Node that is on its way.
	if cmp.Or(e.event(pod, "TriggeredScaleUp", ""), e.event(pod, "Nominated", "")) != "" && !e.lasted(since, joining) {
		return nil
	}
	// The scheduler's word is a whole answer, so a user who may not list Nodes misses nothing.
	nodes, _ := e.cluster.List(nodeKind, "")
	if len(nodes) > 0 && !slices.ContainsFunc(nodes, func(node *Object) bool { _, words := ailment(node); return words == "" }) {
		return nodeCause(slices.MinFunc(nodes, byKey), found.Message)
	}
	return found
}
