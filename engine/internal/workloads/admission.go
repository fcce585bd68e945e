package workloads

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

// The server checks LimitRanges and quotas on Pods, not on a workload's template. So this file repeats those checks. A
// dry run of one Pod would not do: the quota would count it in addition to the Pod that it replaces.

// Admitted returns a Pod of this spec, with the resources that the server and the LimitRanges fill in.
func Admitted(spec *corev1.PodSpec, ranges []corev1.LimitRange) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			own := &containers[i].Resources
			own.Requests = filled(own.Requests, own.Limits)
			for _, limitRange := range ranges {
				for _, item := range limitRange.Spec.Limits {
					if item.Type == corev1.LimitTypeContainer {
						own.Requests, own.Limits = filled(own.Requests, item.DefaultRequest), filled(own.Limits, item.Default)
					}
				}
			}
		}
	}
	return pod
}

func filled(own, defaults corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, defaults)
	maps.Copy(all, own)
	return all
}

func total(pod *corev1.Pod) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: podresource.PodRequests(pod, podresource.PodResourcesOptions{}), Limits: podresource.PodLimits(pod, podresource.PodResourcesOptions{}),
	}
}

func names(list corev1.ResourceList) []corev1.ResourceName { return slices.Sorted(maps.Keys(list)) }

// OutOfRange says how an admitted Pod breaks the LimitRanges.
func OutOfRange(pod *corev1.Pod, ranges []corev1.LimitRange) []string {
	var found []string
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			check := func(subject string, has corev1.ResourceRequirements) {
				for _, breach := range breaches(item, has) {
					found = append(found, fmt.Sprintf("LimitRange %s: %s %s", limitRange.Name, subject, breach))
				}
			}
			if item.Type == corev1.LimitTypePod {
				check("the Pod", total(pod))
			}
			for _, container := range Containers(&pod.Spec) {
				if item.Type == corev1.LimitTypeContainer {
					check("container "+container.Name, container.Resources)
				}
			}
		}
	}
	return found
}

func breaches(item corev1.LimitRangeItem, has corev1.ResourceRequirements) []string {
	var found []string
	for _, name := range names(filled(filled(item.Min, item.Max), filled(item.Default, item.MaxLimitRequestRatio))) {
		request, least, most, ratio := has.Requests[name], item.Min[name], item.Max[name], item.MaxLimitRequestRatio[name]
		switch limit, limited := has.Limits[name]; {
		case request.Cmp(least) < 0:
			found = append(found, fmt.Sprintf("requests %s of %s, below the minimum of %s", &request, name, &least))
		case !limited && (!most.IsZero() || !ratio.IsZero()):
			found = append(found, fmt.Sprintf("needs a %s limit", name))
		case !most.IsZero() && limit.Cmp(most) > 0:
			found = append(found, fmt.Sprintf("has a %s limit of %s, above the maximum of %s", name, &limit, &most))
		case limited && request.Cmp(limit) > 0:
			found = append(found, fmt.Sprintf("requests %s of %s, above the default limit of %s", &request, name, &limit))
		case !ratio.IsZero() && limit.AsApproximateFloat64() > request.AsApproximateFloat64()*ratio.AsApproximateFloat64():
			found = append(found, fmt.Sprintf("has a %s limit of %s, more than %s times its request of %s", name, &limit, &ratio, &request))
		}
	}
	return found
}

// OverQuota says by how much the quotas are exceeded once count Pods like this one have replaced the present ones.
func OverQuota(pod *corev1.Pod, count int64, present []corev1.Pod, quotas []corev1.ResourceQuota) []string {
	var found []string
	for _, quota := range quotas {
		if !inScope(pod, &quota) {
			continue
		}
		for _, name := range names(quota.Spec.Hard) {
			if container := lacking(pod, name); container != "" {
				found = append(found, fmt.Sprintf("ResourceQuota %s: container %s must set %s", quota.Name, container, name))
				continue
			}
			more := charge(pod, name)
			more.Mul(count)
			for i := range present {
				if inScope(&present[i], &quota) {
					more.Sub(charge(&present[i], name))
				}
			}
			hard, excess := quota.Spec.Hard[name], more.DeepCopy()
			excess.Add(quota.Status.Used[name])
			if excess.Sub(hard); more.Sign() > 0 && excess.Sign() > 0 {
				found = append(found, fmt.Sprintf("ResourceQuota %s: %s would be %s over its %s", quota.Name, name, &excess, &hard))
			}
		}
	}
	return found
}

func charged(has corev1.ResourceRequirements, name corev1.ResourceName) (resource.Quantity, bool) {
	list, plain := has.Requests, strings.TrimPrefix(string(name), "requests.")
	if limit, isLimit := strings.CutPrefix(plain, "limits."); isLimit {
		list, plain = has.Limits, limit
	}
	amount, set := list[corev1.ResourceName(plain)]
	return amount, set
}

// charge is what one Pod adds to an entry of a quota.
func charge(pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	if name == corev1.ResourcePods || name == "count/pods" {
		return *resource.NewQuantity(1, resource.DecimalSI)
	}
	amount, _ := charged(total(pod), name)
	return amount
}

// lacking names a container that leaves out the CPU or memory that a quota counts.
func lacking(pod *corev1.Pod, name corev1.ResourceName) string {
	plain := strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "limits.")
	for _, container := range Containers(&pod.Spec) {
		if _, set := charged(container.Resources, name); !set && pod.Spec.Resources == nil && (plain == "cpu" || plain == "memory") {
			return container.Name
		}
	}
	return ""
}

func inScope(pod *corev1.Pod, quota *corev1.ResourceQuota) bool {
	var tests []corev1.ScopedResourceSelectorRequirement
	if quota.Spec.ScopeSelector != nil {
		tests = slices.Clone(quota.Spec.ScopeSelector.MatchExpressions)
	}
	for _, scope := range quota.Spec.Scopes {
		tests = append(tests, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	requests, class := total(pod).Requests, pod.Spec.PriorityClassName
	bestEffort := requests.Cpu().IsZero() && requests.Memory().IsZero()
	return !slices.ContainsFunc(tests, func(test corev1.ScopedResourceSelectorRequirement) bool {
		return !map[corev1.ResourceQuotaScope]bool{
			corev1.ResourceQuotaScopeTerminating:    pod.Spec.ActiveDeadlineSeconds != nil,
			corev1.ResourceQuotaScopeNotTerminating: pod.Spec.ActiveDeadlineSeconds == nil,
			corev1.ResourceQuotaScopeBestEffort:     bestEffort,
			corev1.ResourceQuotaScopeNotBestEffort:  !bestEffort,
			corev1.ResourceQuotaScopePriorityClass: map[corev1.ScopeSelectorOperator]bool{
				corev1.ScopeSelectorOpExists: class != "", corev1.ScopeSelectorOpDoesNotExist: class == "",
				corev1.ScopeSelectorOpIn: slices.Contains(test.Values, class), corev1.ScopeSelectorOpNotIn: !slices.Contains(test.Values, class),
			}[test.Operator],
		}[test.ScopeName]
	})
}
