package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// nameWriters finds what is behind the managers whose names do not tell. What cannot be read stays unknown.
func nameWriters(ctx context.Context, cache *clustercache.Cache, ownership *api.Ownership) {
	key := ownership.Object
	groups := []string{key.Group}
	for _, reference := range ownership.References {
		groups = append(groups, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).Group)
	}
	for i, manager := range ownership.Managers {
		switch writer := &ownership.Managers[i].Writer; writer.Kind {
		case api.WriterAutoscaler:
			autoscaler, _ := cache.Autoscaler(ctx, key)
			*writer = managers.Identify(manager, autoscaler)
		case "":
			*writer = cache.Operators.Behind(ctx, manager.Manager, key.Namespace, groups)
		}
	}
	for at, field := range ownership.Fields {
		if field.Owners == nil && field.Path == compare.ReplicasPath.String() && key.Namespace != "" {
			if autoscaler, _ := cache.Autoscaler(ctx, key); autoscaler.Key.Name != "" {
				ownership.Fields[at].Autoscaler = autoscaler.String()
			}
		}
		for i, owner := range field.Owners {
			same := func(other api.Owner) bool {
				return other.Manager == owner.Manager && other.Operation == owner.Operation && other.Subresource == owner.Subresource
			}
			field.Owners[i].Writer = ownership.Managers[slices.IndexFunc(ownership.Managers, same)].Writer
		}
	}
}
