package cluster

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Key names an object whatever its API version.
type Key struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String gives Kind/namespace/name, or Kind/name for a cluster-scoped object.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + "/" + k.Name
	}
	return k.Kind + "/" + k.Namespace + "/" + k.Name
}

// GroupKind is the object's type.
func (k Key) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

// Is reports whether the object has this type.
func (k Key) Is(group, kind string) bool {
	return k.Group == group && k.Kind == kind
}

// Compare orders keys by kind, namespace, name and group.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name), cmp.Compare(k.Group, other.Group))
}
