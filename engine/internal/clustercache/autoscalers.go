package clustercache

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// AutoscalerOf names the HorizontalPodAutoscaler that targets an object, or gives "". It is otherwise like Autoscaler.
func (c *Cache) AutoscalerOf(ctx context.Context, key cluster.Key) (name string, err error) {
	autoscaler, err := c.Autoscaler(ctx, key)
	return autoscaler.Key.Name, err
}

// Autoscaler finds the HorizontalPodAutoscaler that targets an object. It is zero if there is none.
// From then on, the object's subscribers are told when an autoscaler in its namespace changes.
func (c *Cache) Autoscaler(ctx context.Context, key cluster.Key) (managers.Autoscaler, error) {
	c.mu.Lock()
	if c.scalable[key.Namespace] == nil {
		c.scalable[key.Namespace] = map[cluster.Key]bool{}
	}
	c.scalable[key.Namespace][key] = true
	c.mu.Unlock()

	served, err := c.Client.Type(ctx, kinds.Autoscaler.WithVersion(""))
	if err != nil {
		return managers.Autoscaler{}, err
	}
	autoscalers, err := c.Observer.Kept(ctx, served, key.Namespace)
	for _, autoscaler := range autoscalers {
		if kinds.ScaleTarget(autoscaler.JSON, key.Namespace) == key {
			return autoscalerFrom(autoscaler)
		}
	}
	return managers.Autoscaler{}, err
}

func autoscalerFrom(object *cluster.Object) (managers.Autoscaler, error) {
	var parsed struct {
		Spec struct{ MinReplicas, MaxReplicas int64 }
	}
	err := object.Decode(&parsed)
	return managers.Autoscaler{Key: object.Key, Maker: ControllerOf(object), Min: parsed.Spec.MinReplicas, Max: parsed.Spec.MaxReplicas}, err
}

// ControllerOf names the object that controls another, as if that were in the same namespace. It is zero if there is none.
func ControllerOf(object *cluster.Object) cluster.Key {
	var meta struct{ OwnerReferences []metav1.OwnerReference }
	// The server has checked the metadata.
	_ = cluster.DecodeMetadata(object.JSON, &meta)
	owner := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: meta.OwnerReferences})
	if owner == nil {
		return cluster.Key{}
	}
	return kinds.Key(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), object.Key.Namespace, owner.Name)
}
