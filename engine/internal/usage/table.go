package usage

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// tabulate gives a row to each container, and to the Node, which may be nil.
func tabulate(node *corev1.Node, pods []*corev1.Pod, measured measurements) *api.Usage {
	usage := &api.Usage{Simulated: measured.simulated}
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			if resources, counts := resourcesOf(pod, container); counts {
				usage.Containers = append(usage.Containers, measured.of(consumer{kinds.Key(kinds.Pod, pod.Namespace, pod.Name), container.Name}, resources))
			}
		}
	}
	nearness := func(c api.Consumption) int { return max(c.CPU.Percent(), c.Memory.Percent()) }
	slices.SortStableFunc(usage.Containers, func(a, b api.Consumption) int {
		return cmp.Or(nearness(b)-nearness(a), cmp.Compare(b.Memory.Used, a.Memory.Used), a.Object.Compare(b.Object))
	})
	if node != nil {
		whole := measured.of(consumer{object: nodeKey(node.Name)}, corev1.ResourceRequirements{Limits: node.Status.Allocatable})
		for _, pod := range pods {
			requests := resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
			whole.CPU.Request += requests.Cpu().MilliValue()
			whole.Memory.Request += requests.Memory().Value()
		}
		usage.Node = &whole
	}
	return usage
}

// resourcesOf gives the requests and limits that bind a container now. An init container counts only while it runs,
// unless it is a sidecar.
func resourcesOf(pod *corev1.Pod, container corev1.Container) (_ corev1.ResourceRequirements, counts bool) {
	resources := container.Resources
	counts = container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways ||
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name })
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if status.Name != container.Name {
			continue
		}
		// During a resize in place, the spec has what is wanted and the status what holds.
		if counts = counts || status.State.Running != nil; status.Resources != nil {
			resources = *status.Resources
		}
	}
	// A container without a limit of its own is held by its Pod's.
	if pod.Spec.Resources != nil {
		limits := corev1.ResourceList{}
		maps.Copy(limits, pod.Spec.Resources.Limits)
		maps.Copy(limits, resources.Limits)
		resources.Limits = limits
	}
	return resources, counts
}

func (found measurements) of(c consumer, resources corev1.ResourceRequirements) api.Consumption {
	used, measured := found.used[c]
	return api.Consumption{
		Object: c.object, Container: c.container, Measured: measured,
		CPU:    api.Amount{Used: used.Cpu().MilliValue(), Request: resources.Requests.Cpu().MilliValue(), Limit: resources.Limits.Cpu().MilliValue()},
		Memory: api.Amount{Used: used.Memory().Value(), Request: resources.Requests.Memory().Value(), Limit: resources.Limits.Memory().Value()},
	}
}
