package remediate

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	} else if key.GroupKind() == kinds.Autoscaler || key.GroupKind() == kinds.ScaledObject {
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

// scalerOf returns what holds the bounds of an object's replicas, or nil. KEDA would put back those of an autoscaler
// that it has made, so then it is the ScaledObject.
func scalerOf(ctx context.Context, cache *clustercache.Cache, key cluster.Key) (*api.Scaler, error) {
	autoscaler, err := cache.Autoscaler(ctx, key)
	if autoscaler.Key.Name == "" {
		return nil, err
	}
	if autoscaler.Maker.GroupKind() == kinds.ScaledObject {
		if _, maker, _ := cache.Fresh(ctx, autoscaler.Maker); maker != nil {
			return boundsOf(maker), nil
		}
	}
	_, live, err := cache.Existing(ctx, autoscaler.Key, "")
	if err != nil {
		return nil, err
	}
	return boundsOf(live), nil
}

// kedaMaximum is KEDA's default for maxReplicaCount.
const kedaMaximum = 100

// boundsPaths are nil for an object that is no autoscaler.
func boundsPaths(content map[string]any) (minimum, maximum fields.Path) {
	if (&unstructured.Unstructured{Object: content}).GroupVersionKind().GroupKind() == kinds.ScaledObject {
		return fields.Named("spec", "minReplicaCount"), fields.Named("spec", "maxReplicaCount")
	}
	if maximum = fields.Named("spec", "maxReplicas"); !fields.Has(content, maximum) {
		return nil, nil
	}
	return fields.Named("spec", "minReplicas"), maximum
}

func boundsOf(autoscaler *cluster.Object) *api.Scaler {
	content, scaler := autoscaler.Content(), &api.Scaler{ID: autoscaler.Key}
	minimum, maximum := boundsPaths(content)
	least, _ := fields.Get(content, minimum)
	most, _ := fields.Get(content, maximum)
	scaler.Min, _ = least.(int64)
	if scaler.Max, _ = most.(int64); most == nil {
		scaler.Max = kedaMaximum
	}
	return scaler
}
