package desired

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/sources"
)

// LastOfEach keeps the last of the manifests that name one object, as Argo CD and Helm do, and warns of the others.
// namespace is that of the objects that name none. A hook is no repeat of anything.
func LastOfEach(objects []*sources.Object, namespace string) (kept []*sources.Object, warnings []string) {
	isHook := func(object *sources.Object) bool { return AnnotationsOf(object.JSON).Hook() != nil }
	later := map[cluster.Key][]*sources.Object{}
	for _, object := range slices.Backward(objects) {
		key := cluster.Key{
			Group: schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).Group, Kind: object.Kind,
			Namespace: cmp.Or(object.Namespace, namespace), Name: object.Name,
		}
		if object.Name != "" && slices.ContainsFunc(later[key], func(twin *sources.Object) bool { return !isHook(twin) }) && !isHook(object) {
			warnings = append(warnings, fmt.Sprintf("%s/%s is declared more than once; the last one is compared", object.Kind, object.Name))
			continue
		}
		kept, later[key] = append(kept, object), append(later[key], object)
	}
	slices.Reverse(kept)
	return kept, slices.Compact(warnings)
}
