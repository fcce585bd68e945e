package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
)

// Patchable is what patches and playbooks can change of a live object, with the present values.
type Patchable struct {
	UID string
	// Replicas is nil for an object that has none, and Scaler for one that no autoscaler scales.
	Replicas    *int64
	Scaler      *Scaler
	Restartable bool
	Containers  []PatchableContainer
	Pods        []PatchablePod
	// Claims are the volumes that its Pods mount, or the object itself if it is one.
	Claims []PatchableClaim
}

// Scaler is a HorizontalPodAutoscaler and its bounds.
type Scaler struct {
	ID       ObjectID
	Min, Max int64
}

// PatchableContainer is a container of a Pod template.
type PatchableContainer struct {
	Name, Image      string
	Requests, Limits map[string]string
	// MoreMemory is a limit to try, for a container that was killed at its present one.
	MoreMemory string
}

// PatchablePod is one of a workload's Pods.
type PatchablePod struct {
	ID         ObjectID
	UID, State string
}

// PatchableClaim is a PersistentVolumeClaim and the size that it requests.
type PatchableClaim struct {
	ID   ObjectID
	Size string
}

// Patchable describes a live object. It leaves out the Pods, claims and autoscaler that cannot be read.
func (e *Engine) Patchable(ctx context.Context, id AppID, key ObjectID) (*Patchable, error) {
	a, err := e.app(id)
	if err != nil {
		return nil, err
	}
	_, live, err := a.site.pinned(ctx, key, "")
	if err != nil {
		return nil, err
	}
	w := workloadOf(live)
	found := &Patchable{UID: live.UID, Replicas: w.Spec.Replicas, Restartable: restartable(key.Kind)}
	if found.Replicas != nil {
		found.Scaler, _ = a.site.scalerOf(ctx, key)
	} else if key.GroupKind() == autoscalerKind {
		found.Scaler = boundsOf(live)
	}
	pods, _ := a.site.podsOfWorkload(ctx, w)
	for _, c := range workloads.Containers(w.PodSpec()) {
		container := PatchableContainer{Name: c.Name, Image: c.Image, Requests: amounts(c.Resources.Requests), Limits: amounts(c.Resources.Limits)}
		if c.Name == w.OutOfMemory(pods) {
			container.MoreMemory = doubled(c.Resources.Limits.Memory())
		}
		found.Containers = append(found.Containers, container)
	}
	mounted := workloads.Claims(w.PodSpec())
	for _, pod := range pods {
		found.Pods = append(found.Pods, PatchablePod{coreKey("Pod", &pod.ObjectMeta), string(pod.UID), podState(&pod)})
		mounted = append(mounted, workloads.Claims(&pod.Spec)...)
	}
	if key.Is("", claimKind.Kind) {
		mounted = []string{key.Name}
	}
	if len(mounted) > 0 {
		claims, _ := listAs[corev1.PersistentVolumeClaim](ctx, a.site, claimKind.Kind, key.Namespace, "")
		for _, claim := range claims {
			if slices.Contains(mounted, claim.Name) {
				found.Claims = append(found.Claims, PatchableClaim{coreKey(claimKind.Kind, &claim.ObjectMeta), claim.Spec.Resources.Requests.Storage().String()})
			}
		}
	}
	return found, nil
}

func coreKey(kind string, metadata *metav1.ObjectMeta) ObjectID {
	return ObjectID{Kind: kind, Namespace: metadata.Namespace, Name: metadata.Name}
}

func amounts(list corev1.ResourceList) map[string]string {
	spelt := map[string]string{}
	for name, amount := range list {
		spelt[string(name)] = amount.String()
	}
	return spelt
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

// workloadOf reads what an object has of a workload, which may be nothing.
func workloadOf(object *cluster.Object) *workloads.Workload {
	w := &workloads.Workload{}
	// In other kinds these names may have other types, which decoding passes over.
	_ = object.Decode(w)
	w.Kind = object.Key.Kind
	return w
}

func (s *site) podsOfWorkload(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil || w.Spec.Selector == nil || len(w.PodSpec().Containers) == 0 {
		return nil, err
	}
	pods, err := listAs[corev1.Pod](ctx, s, "Pod", w.Metadata.Namespace, selector.String())
	return w.Own(pods), err
}

// listAs reads the objects of a kind of the core group from the server.
func listAs[T any](ctx context.Context, s *site, kind, namespace, labels string) ([]T, error) {
	served, err := s.client.Type(ctx, corev1.SchemeGroupVersion.WithKind(kind))
	var objects []*cluster.Object
	if err == nil {
		objects, err = s.client.List(cluster.Urgent(ctx), served, namespace, cluster.ListOptions{Labels: labels})
	}
	if err != nil {
		return nil, diagnose.API(err, fault.Observe, ObjectID{Kind: kind, Namespace: namespace}, served.Plural)
	}
	items := make([]T, len(objects))
	for i, object := range objects {
		err = errors.Join(err, object.Decode(&items[i]))
	}
	return items, err
}

// scalerOf returns the autoscaler of an object, or nil.
func (s *site) scalerOf(ctx context.Context, key ObjectID) (*Scaler, error) {
	name, err := s.autoscalerOf(ctx, key)
	if name == "" {
		return nil, err
	}
	_, live, err := s.pinned(ctx, ObjectID{Group: autoscalerKind.Group, Kind: autoscalerKind.Kind, Namespace: key.Namespace, Name: name}, "")
	if err != nil {
		return nil, err
	}
	return boundsOf(live), nil
}

func boundsOf(autoscaler *cluster.Object) *Scaler {
	content, scaler := autoscaler.Content(), &Scaler{ID: autoscaler.Key}
	least, _ := fields.Get(content, specMinimum)
	most, _ := fields.Get(content, specMaximum)
	scaler.Min, _ = least.(int64)
	scaler.Max, _ = most.(int64)
	return scaler
}

// readFresh reads an object past the informer, in the version that its source uses. It is nil if there is none.
func (s *site) readFresh(ctx context.Context, key ObjectID) (cluster.Type, *cluster.Object, error) {
	kind := key.GroupKind().WithVersion("")
	for _, follower := range s.followersOf(key) {
		if m, _, err := follower.app.manifestOf(key); err == nil {
			kind = kindOf(m.Object)
		}
	}
	served, err := s.client.Type(ctx, kind)
	var object *cluster.Object
	if err == nil {
		object, err = s.client.Get(cluster.Urgent(ctx), served, key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return served, object, nil
}

// pinned is readFresh for an object that must exist and, unless uid is empty, be that very one.
func (s *site) pinned(ctx context.Context, key ObjectID, uid string) (cluster.Type, *cluster.Object, error) {
	served, object, err := s.readFresh(ctx, key)
	switch {
	case err != nil:
	case object == nil:
		err = fault.New(fault.Observe, fault.NotFound, "Check its name and namespace.", "%s does not exist", key)
	case uid != "" && object.UID != uid:
		err = refusal("Choose it again.", "%s was replaced after you chose it, so it was not written", key)
	}
	return served, object, err
}

// atLatest makes a write that is guarded by an object's version, again while the same object moves on.
func (s *site) atLatest(ctx context.Context, served cluster.Type, seen *cluster.Object, write func(*cluster.Object) error) error {
	for attempt, live := 1, seen; ; attempt++ {
		err := write(live)
		if isMoved(err) && attempt < saveAttempts {
			if _, live, err = s.pinned(ctx, seen.Key, seen.UID); err == nil {
				continue
			}
		}
		if err == nil || errors.Is(err, ErrPreviewStale) {
			return err
		}
		problem := *diagnose.API(err, fault.Apply, seen.Key, served.Plural)
		problem.Remedy = strings.Replace(problem.Remedy, " in the source", "", 1)
		return &problem
	}
}
