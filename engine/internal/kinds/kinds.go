// Package kinds names the built-in Kubernetes kinds that the engine treats specially.
// It must not ask a cluster: discovery is the job of cluster.Client.
package kinds

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
)

// The types that every server has, and that are needed before discovery has answered.
var (
	ConfigMap = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Plural: "configmaps", Namespaced: true}
	Namespace = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Plural: "namespaces", HasStatus: true}
	Event     = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Event"}, Plural: "events", Namespaced: true}
)

// The kinds whose version is left to discovery.
var (
	Autoscaler = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	CRD        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Claim      = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Deployment = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	Job        = schema.GroupKind{Group: "batch", Kind: "Job"}
	Pod        = schema.GroupKind{Kind: "Pod"}
	ReplicaSet = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	// ScaledObject is KEDA's, which makes an Autoscaler for each.
	ScaledObject = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

// Key names an object of a kind.
func Key(kind schema.GroupKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// ScaleTarget is the object that an autoscaler, given as JSON, scales.
func ScaleTarget(autoscaler []byte, namespace string) cluster.Key {
	var parsed struct {
		Spec struct {
			ScaleTargetRef struct{ APIVersion, Kind, Name string }
		}
	}
	_ = json.Unmarshal(autoscaler, &parsed)
	target := parsed.Spec.ScaleTargetRef
	group := schema.FromAPIVersionAndKind(cmp.Or(target.APIVersion, "apps/v1"), target.Kind).Group
	return cluster.Key{Group: group, Kind: target.Kind, Namespace: namespace, Name: target.Name}
}
