package clustercache

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

// Live returns any object. If an app follows it, that is the version which the app last saw. Otherwise it comes from the server.
func (c *Cache) Live(ctx context.Context, key cluster.Key) (cluster.Type, *cluster.Object, error) {
	for _, s := range c.subscriptionsOf(key) {
		if served, live := s.app.Live(key); live != nil {
			return served, live, nil
		}
	}
	served, object, err := c.get(ctx, key, "")
	if diagnose.UnknownKind(err) || (err == nil && object == nil) {
		return served, nil, notFound(key)
	}
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return served, object, nil
}

// Fresh reads an object from the server, in the API version that its source uses. The object is nil if there is none.
func (c *Cache) Fresh(ctx context.Context, key cluster.Key) (cluster.Type, *cluster.Object, error) {
	version := ""
	for _, s := range c.subscriptionsOf(key) {
		version = cmp.Or(s.version, version)
	}
	served, object, err := c.get(ctx, key, version)
	if err != nil {
		return served, nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return served, object, nil
}

// Existing is Fresh for an object that must exist. Unless uid is empty, it must also have that UID.
func (c *Cache) Existing(ctx context.Context, key cluster.Key, uid string) (cluster.Type, *cluster.Object, error) {
	served, object, err := c.Fresh(ctx, key)
	switch {
	case err != nil:
	case object == nil:
		err = notFound(key)
	case uid != "" && object.UID != uid:
		err = api.Refusal("Choose it again.", "%s was replaced after you chose it, so it was not written", key)
	}
	return served, object, err
}

func (c *Cache) get(ctx context.Context, key cluster.Key, version string) (served cluster.Type, object *cluster.Object, err error) {
	if served, err = c.Client.Type(ctx, key.GroupKind().WithVersion(version)); err == nil {
		object, err = c.Client.Get(cluster.Urgent(ctx), served, key)
	}
	return served, object, err
}

func notFound(key cluster.Key) error {
	return fault.New(fault.Observe, fault.NotFound, "Check its name and namespace.", "%s does not exist", key)
}

// Shape is a kind's schema. It is empty where the cluster publishes none.
func (c *Cache) Shape(ctx context.Context, served cluster.Type) (fields.Shape, error) {
	published, err := c.Client.Schema(ctx, served.GroupVersionKind, time.Time{})
	if err != nil && !errors.Is(err, cluster.ErrNoSchema) {
		return fields.Shape{}, diagnose.API(err, fault.Observe, cluster.Key{}, "")
	}
	return fields.ShapeOf(published), nil
}

// List reads the objects of one kind of the core group from the server.
func List[T any](ctx context.Context, c *Cache, kind, namespace, labels string) ([]T, error) {
	served, err := c.Client.Type(ctx, corev1.SchemeGroupVersion.WithKind(kind))
	var objects []*cluster.Object
	if err == nil {
		objects, err = c.Client.List(cluster.Urgent(ctx), served, namespace, cluster.ListOptions{Labels: labels})
	}
	if err != nil {
		return nil, diagnose.API(err, fault.Observe, cluster.Key{Kind: kind, Namespace: namespace}, served.Plural)
	}
	items := make([]T, len(objects))
	for i, object := range objects {
		err = errors.Join(err, object.Decode(&items[i]))
	}
	return items, err
}
