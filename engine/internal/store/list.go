package store

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// List returns the records in some namespaces, by app. The namespace "" stands for
// the whole cluster, or for the context's namespace if the user may not list everywhere.
func List(ctx context.Context, cache *clustercache.Cache, namespaces []string) (map[api.AppID]*cluster.Object, error) {
	records := map[api.AppID]*cluster.Object{}
	for _, namespace := range namespaces {
		found, err := cache.Observer.Kept(ctx, kinds.ConfigMap, namespace)
		if apierrors.IsForbidden(err) && namespace == "" {
			namespace = cache.Namespace()
			found, err = cache.Observer.Kept(ctx, kinds.ConfigMap, namespace)
		}
		if err != nil {
			return nil, diagnose.API(err, fault.Observe, kinds.ConfigMap.Key(namespace, ""), kinds.ConfigMap.Plural)
		}
		for _, object := range found {
			if object.IsRecord && NamesRecord(object.Key) {
				records[api.AppOfRecord(cache.Name, object.Key)] = object
			}
		}
	}
	cache.Observer.ExpectNamespaces(len(records))
	return records, nil
}

// NamesRecord reports whether a key has the kind and the prefix of a record.
func NamesRecord(key cluster.Key) bool {
	return key.Is("", "ConfigMap") && strings.HasPrefix(key.Name, record.Prefix)
}

// DefinitionIn returns the definition and the parent that a record holds.
// A record that cannot be read gives an empty definition, so that its app is still shown, with the reason.
func DefinitionIn(id api.AppID, object *cluster.Object) (def *definition.App, parent *api.AppID) {
	stored, err := record.Decode(object.JSON)
	if err != nil || stored.Definition == nil {
		return &definition.App{Name: id.Name}, nil
	}
	if namespace, name, ok := strings.Cut(stored.Parent, "/"); ok {
		parent = &api.AppID{Context: id.Context, Namespace: namespace, Name: name}
	}
	return stored.Definition, parent
}
