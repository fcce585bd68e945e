package flux

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
)

// Dependents names the resources whose dependsOn leads to one, the nearest first.
func Dependents(root cluster.Key, resources map[cluster.Key]*cluster.Object) (names []string) {
	if root.Group != kustomizeGroup && root.Group != helmGroup {
		return nil
	}
	waiting := map[cluster.Key][]cluster.Key{}
	for key, object := range resources {
		var r struct {
			Spec struct{ DependsOn []reference }
		}
		if key.GroupKind() != root.GroupKind() || object.Decode(&r) != nil {
			continue
		}
		for _, on := range r.Spec.DependsOn {
			awaited := cluster.Key{Group: key.Group, Kind: key.Kind, Namespace: cmp.Or(on.Namespace, key.Namespace), Name: on.Name}
			waiting[awaited] = append(waiting[awaited], key)
		}
	}
	seen := map[cluster.Key]bool{root: true}
	for queue := []cluster.Key{root}; len(queue) > 0; queue = queue[1:] {
		slices.SortFunc(waiting[queue[0]], cluster.Key.Compare)
		for _, key := range waiting[queue[0]] {
			if !seen[key] {
				seen[key], queue, names = true, append(queue, key), append(names, key.Name)
			}
		}
	}
	return names
}
