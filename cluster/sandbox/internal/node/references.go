package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// lacks is what keeps a Pod's containers from starting, in a kubelet's words. The zero value is nothing.
type lacks struct {
	mounts []string          // each holds up the whole Pod
	env    map[string]string // by container
}

func (l lacks) any() bool { return len(l.mounts)+len(l.env) > 0 }

// reference is a Pod's use of a ConfigMap or Secret.
type reference struct {
	kind, name string
	keys       []string // those that it must have
	optional   *bool
}

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

func envReferences(container *corev1.Container) []reference {
	var references []reference
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			references = append(references, reference{configMapKind, ref.Name, nil, ref.Optional})
		}
		if ref := from.SecretRef; ref != nil {
			references = append(references, reference{secretKind, ref.Name, nil, ref.Optional})
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			references = append(references, reference{configMapKind, ref.Name, []string{ref.Key}, ref.Optional})
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			references = append(references, reference{secretKind, ref.Name, []string{ref.Key}, ref.Optional})
		}
	}
	return references
}

func volumeReferences(volume *corev1.Volume) []reference {
	var references []reference
	add := func(kind, name string, items []corev1.KeyToPath, optional *bool) {
		ref := reference{kind: kind, name: name, optional: optional}
		for _, item := range items {
			ref.keys = append(ref.keys, item.Key)
		}
		references = append(references, ref)
	}
	switch {
	case volume.ConfigMap != nil:
		add(configMapKind, volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		add(secretKind, volume.Secret.SecretName, volume.Secret.Items, volume.Secret.Optional)
	// Nearly every Pod has the service account's volume, and its ConfigMap comes by itself.
	case volume.Projected != nil && !strings.HasPrefix(volume.Name, "kube-api-access-"):
		for _, source := range volume.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				add(configMapKind, ref.Name, ref.Items, ref.Optional)
			}
			if ref := source.Secret; ref != nil {
				add(secretKind, ref.Name, ref.Items, ref.Optional)
			}
		}
	}
	return references
}

// lacksOf asks the API server, since a watch would keep every ConfigMap and Secret in memory.
func (n *Node) lacksOf(ctx context.Context, pod *corev1.Pod) (lacks, error) {
	found := lacks{env: map[string]string{}}
	for _, volume := range pod.Spec.Volumes {
		if !mounted(pod, volume.Name) {
			continue
		}
		complaint, err := n.firstAbsent(ctx, pod.Namespace, volumeReferences(&volume), func(ref reference, key string) string {
			if ref.kind == secretKind {
				return "references non-existent secret key: " + key
			}
			return "configmap references non-existent config key: " + key
		})
		if err != nil {
			return lacks{}, err
		}
		if complaint != "" {
			found.mounts = append(found.mounts, fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, complaint))
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		complaint, err := n.firstAbsent(ctx, pod.Namespace, envReferences(&container), func(ref reference, key string) string {
			return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, ref.kind, pod.Namespace, ref.name)
		})
		if err != nil {
			return lacks{}, err
		}
		if complaint != "" {
			found.env[container.Name] = complaint
		}
	}
	return found, nil
}

// mounted reports whether a container uses the volume. A kubelet sets up no other.
func mounted(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}

// firstAbsent describes the first object or key that is needed and absent, if one is.
func (n *Node) firstAbsent(ctx context.Context, namespace string, references []reference, noKey func(reference, string) string) (string, error) {
	for _, ref := range references {
		if ref.optional != nil && *ref.optional {
			continue
		}
		keys, err := n.keysOf(ctx, namespace, ref)
		if apierrors.IsNotFound(err) {
			return fmt.Sprintf("%s %q not found", strings.ToLower(ref.kind), ref.name), nil
		}
		if err != nil {
			return "", err
		}
		for _, key := range ref.keys {
			if !slices.Contains(keys, key) {
				return noKey(ref, key), nil
			}
		}
	}
	return "", nil
}

func (n *Node) keysOf(ctx context.Context, namespace string, ref reference) ([]string, error) {
	if ref.kind == secretKind {
		secret, err := n.client.CoreV1().Secrets(namespace).Get(ctx, ref.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return slices.Collect(maps.Keys(secret.Data)), nil
	}
	configMap, err := n.client.CoreV1().ConfigMaps(namespace).Get(ctx, ref.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return slices.AppendSeq(slices.Collect(maps.Keys(configMap.Data)), maps.Keys(configMap.BinaryData)), nil
}
