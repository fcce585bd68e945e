package clustercache

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// ForCharts returns the cluster as a Helm chart may ask about it.
func (c *Cache) ForCharts() sources.Cluster { return chartCluster{c.Client} }

type chartCluster struct{ client *cluster.Client }

func (c chartCluster) Capabilities(ctx context.Context) (string, []string, error) {
	version, err := c.client.Version(ctx)
	if err != nil {
		return "", nil, diagnose.API(err, fault.Observe, cluster.Key{}, "")
	}
	versions, err := c.client.APIVersions(ctx)
	return version, versions, err
}

func (c chartCluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	served, err := c.client.Type(ctx, schema.FromAPIVersionAndKind(apiVersion, kind))
	if diagnose.UnknownKind(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if name != "" {
		found, err := c.client.Get(ctx, served, served.Key(namespace, name))
		if found == nil {
			return nil, err
		}
		return found.Content(), nil
	}
	found, err := c.client.List(ctx, served, namespace, cluster.ListOptions{})
	items := make([]any, len(found))
	for i, object := range found {
		items[i] = object.Content()
	}
	return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "items": items}, err
}

// Namespaced reports whether a kind's objects have a namespace. known is false if the cluster does not serve the kind, or its API is down.
func (c *Cache) Namespaced(ctx context.Context, kind schema.GroupKind) (namespaced, known bool, err error) {
	served, err := c.Client.Type(ctx, kind.WithVersion(""))
	var down *cluster.APIDownError
	switch {
	case err == nil:
		return served.Namespaced, true, nil
	case diagnose.UnknownKind(err), errors.As(err, &down):
		return false, false, nil
	}
	return false, false, diagnose.API(err, fault.Observe, cluster.Key{}, "")
}
