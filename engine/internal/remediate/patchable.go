package remediate

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

// Patchable describes a live object. It leaves out the Pods, claims and autoscaler that cannot be read.
func Patchable(ctx context.Context, cache *clustercache.Cache, key cluster.Key) (*api.Patchable, error) {
	_, live, err := cache.Existing(ctx, key, "")
	if err != nil {
		return nil, err
	}
	w := workloads.Of(live)
	found := &api.Patchable{UID: live.UID, Replicas: w.Spec.Replicas, Restartable: restartable(key.Kind)}
	if found.Replicas != nil {
		found.Scaler, _ = scalerOf(ctx, cache, key)
	} else if key.GroupKind() == kinds.Autoscaler {
		found.Scaler = boundsOf(live)
	}
	pods, _ := podsOf(ctx, cache, w)
	for _, c := range workloads.Containers(w.PodSpec()) {
		container := api.PatchableContainer{Name: c.Name, Image: c.Image, Requests: amounts(c.Resources.Requests), Limits: amounts(c.Resources.Limits)}
		if c.Name == w.OutOfMemory(pods) {
			container.MoreMemory = doubled(c.Resources.Limits.Memory())
		}
		found.Containers = append(found.Containers, container)
	}
	mounted := workloads.Claims(w.PodSpec())
	for _, pod := range pods {
		found.Pods = append(found.Pods, api.PatchablePod{ID: kinds.Key(kinds.Pod, pod.Namespace, pod.Name), UID: string(pod.UID), State: podState(&pod)})
		mounted = append(mounted, workloads.Claims(&pod.Spec)...)
	}
	if key.GroupKind() == kinds.Claim {
		mounted = []string{key.Name}
	}
	if len(mounted) > 0 {
		claims, _ := clustercache.List[corev1.PersistentVolumeClaim](ctx, cache, kinds.Claim.Kind, key.Namespace, "")
		for _, claim := range claims {
			if slices.Contains(mounted, claim.Name) {
				found.Claims = append(found.Claims, api.PatchableClaim{ID: kinds.Key(kinds.Claim, claim.Namespace, claim.Name), Size: claim.Spec.Resources.Requests.Storage().String()})
			}
		}
	}
	return found, nil
}

func amounts(list corev1.ResourceList) map[string]string {
	formatted := map[string]string{}
	for name, amount := range list {
		formatted[string(name)] = amount.String()
	}
	return formatted
}

// doubled is twice an amount, or "" for none.
func doubled(amount *resource.Quantity) string {
	if amount.IsZero() {
		return ""
	}
	return resource.NewQuantity(2*amount.Value(), amount.Format).String()
}

func podState(pod *corev1.Pod) string {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	content["apiVersion"], content["kind"] = "v1", "Pod"
	return health.Of(content).Reason
}

func podsOf(ctx context.Context, cache *clustercache.Cache, w *workloads.Workload) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil || w.Spec.Selector == nil || len(w.PodSpec().Containers) == 0 {
		return nil, err
	}
	pods, err := clustercache.List[corev1.Pod](ctx, cache, "Pod", w.Metadata.Namespace, selector.String())
	return w.Own(pods), err
}

// scalerOf returns the autoscaler of an object, or nil.
func scalerOf(ctx context.Context, cache *clustercache.Cache, key cluster.Key) (*api.Scaler, error) {
	name, err := cache.AutoscalerOf(ctx, key)
	if name == "" {
		return nil, err
	}
	_, live, err := cache.Existing(ctx, kinds.Key(kinds.Autoscaler, key.Namespace, name), "")
	if err != nil {
		return nil, err
	}
	return boundsOf(live), nil
}

func boundsOf(autoscaler *cluster.Object) *api.Scaler {
	content, scaler := autoscaler.Content(), &api.Scaler{ID: autoscaler.Key}
	least, _ := fields.Get(content, specMinimum)
	most, _ := fields.Get(content, specMaximum)
	scaler.Min, _ = least.(int64)
	scaler.Max, _ = most.(int64)
	return scaler
}
