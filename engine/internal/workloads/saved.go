package workloads

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
)

const (
	savedFormat = "1"

	formatKey = "format"
	setKey    = "statefulset.json"
	podsKey   = "pods.json"
)

// Saved is a StatefulSet that is being replaced, kept in a ConfigMap so that anyone can finish the job.
// It is that one object, which names Secrets but holds none.
type Saved struct {
	// Set is the live object with its new claim templates.
	Set *unstructured.Unstructured
	// Pods are the UIDs of its Pods, by name.
	Pods map[string]string
}

// SavedKey is where a StatefulSet's copy lives.
func SavedKey(set cluster.Key) cluster.Key {
	return cluster.Key{Kind: "ConfigMap", Namespace: set.Namespace, Name: "reconsole-saved." + set.Name}
}

// Encode builds the ConfigMap.
func (s *Saved) Encode(key cluster.Key) (*corev1.ConfigMap, error) {
	set, setErr := json.Marshal(s.Set.Object)
	pods, podsErr := json.Marshal(s.Pods)
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Data:       map[string]string{formatKey: savedFormat, setKey: string(set), podsKey: string(pods)},
	}, errors.Join(setErr, podsErr)
}

// DecodeSaved reads a ConfigMap's JSON, which must hold the StatefulSet set.
func DecodeSaved(configMap []byte, set cluster.Key) (*Saved, error) {
	var stored struct{ Data map[string]string }
	if err := json.Unmarshal(configMap, &stored); err != nil {
		return nil, err
	}
	if format := stored.Data[formatKey]; format != savedFormat {
		return nil, fmt.Errorf("it has the format %q, and this release reads only %q", format, savedFormat)
	}
	s := &Saved{Set: &unstructured.Unstructured{}}
	if err := errors.Join(s.Set.UnmarshalJSON([]byte(stored.Data[setKey])), json.Unmarshal([]byte(stored.Data[podsKey]), &s.Pods)); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if s.Set.GroupVersionKind().GroupKind() != set.GroupKind() || s.Set.GetNamespace() != set.Namespace || s.Set.GetName() != set.Name {
		return nil, fmt.Errorf("it holds another object than %s", set)
	}
	return s, nil
}

// Replacement is the object to create: the saved one without what the server gave it.
func (s *Saved) Replacement() map[string]any {
	content := s.Set.DeepCopy().Object
	delete(content, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(content, "metadata", name)
	}
	return content
}
