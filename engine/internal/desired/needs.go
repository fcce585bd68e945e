package desired

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

var (
	// StorageClass is the kind of a claim's class.
	StorageClass  = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	priorityClass = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClass  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
)

// needs collects the objects that one object names.
type needs struct {
	namespace string
	keys      []cluster.Key
}

// Needs lists the objects without which an object, given as JSON, is refused or cannot start. Its Namespace and its CRD are not among them.
func Needs(key cluster.Key, content []byte) []cluster.Key {
	n, object := &needs{namespace: key.Namespace}, &cluster.Object{Key: key, JSON: content}
	// An object that does not decode needs what could be read of it. The schema check reports the rest.
	switch {
	case key.GroupKind() == kinds.Pod:
		var pod struct{ Spec corev1.PodSpec }
		_ = object.Decode(&pod)
		n.addPod(&pod.Spec)
	case key.GroupKind() == kinds.Claim:
		var claim struct {
			Spec corev1.PersistentVolumeClaimSpec
		}
		_ = object.Decode(&claim)
		n.addClaim(&claim.Spec)
	case key.Group == "rbac.authorization.k8s.io":
		var binding struct{ RoleRef struct{ Kind, Name string } }
		_ = object.Decode(&binding)
		if role := binding.RoleRef; role.Kind == "Role" {
			n.add(schema.GroupKind{Group: key.Group, Kind: role.Kind}, key.Namespace, &role.Name)
		} else {
			n.add(schema.GroupKind{Group: key.Group, Kind: role.Kind}, "", &role.Name)
		}
	case key.Group == "apps", key.Group == "batch", key.Is("", "ReplicationController"):
		workload := workloads.Of(object)
		n.addPod(workload.PodSpec())
		for _, claim := range workload.Spec.VolumeClaimTemplates {
			n.addClaim(&claim.Spec)
		}
	}
	return n.keys
}

func (n *needs) add(kind schema.GroupKind, namespace string, name *string) {
	if name != nil && *name != "" {
		n.keys = append(n.keys, kinds.Key(kind, namespace, *name))
	}
}

// addLocal adds an object of the core group in the same namespace.
func (n *needs) addLocal(kind, name string, optional *bool) {
	if optional == nil || !*optional {
		n.add(schema.GroupKind{Kind: kind}, n.namespace, &name)
	}
}

func (n *needs) addClaim(claim *corev1.PersistentVolumeClaimSpec) {
	n.add(StorageClass, "", claim.StorageClassName)
	n.add(schema.GroupKind{Kind: "PersistentVolume"}, "", &claim.VolumeName)
}

func (n *needs) addPod(pod *corev1.PodSpec) {
	n.add(priorityClass, "", &pod.PriorityClassName)
	n.add(runtimeClass, "", pod.RuntimeClassName)
	n.addLocal("ServiceAccount", cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), nil)
	for _, secret := range pod.ImagePullSecrets {
		n.addLocal("Secret", secret.Name, nil)
	}
	for _, volume := range pod.Volumes {
		n.addVolume(volume.VolumeSource)
	}
	for _, container := range workloads.Containers(pod) {
		n.addEnvironment(container)
	}
}

func (n *needs) addVolume(volume corev1.VolumeSource) {
	switch {
	case volume.PersistentVolumeClaim != nil:
		n.addLocal(kinds.Claim.Kind, volume.PersistentVolumeClaim.ClaimName, nil)
	case volume.ConfigMap != nil:
		n.addLocal("ConfigMap", volume.ConfigMap.Name, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		n.addLocal("Secret", volume.Secret.SecretName, volume.Secret.Optional)
	case volume.Projected != nil:
		for _, part := range volume.Projected.Sources {
			if from := part.ConfigMap; from != nil {
				n.addLocal("ConfigMap", from.Name, from.Optional)
			}
			if from := part.Secret; from != nil {
				n.addLocal("Secret", from.Name, from.Optional)
			}
		}
	}
}

func (n *needs) addEnvironment(container corev1.Container) {
	for _, all := range container.EnvFrom {
		if from := all.ConfigMapRef; from != nil {
			n.addLocal("ConfigMap", from.Name, from.Optional)
		}
		if from := all.SecretRef; from != nil {
			n.addLocal("Secret", from.Name, from.Optional)
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.ConfigMapKeyRef != nil:
			n.addLocal("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		case from.SecretKeyRef != nil:
			n.addLocal("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		}
	}
}
