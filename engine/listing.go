package engine

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/listing"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

// The values of a list of any kind's objects.
type (
	KindNames    = api.KindNames
	ObjectQuery  = api.ObjectQuery
	ObjectList   = api.ObjectList
	ListColumn   = api.ListColumn
	ListedObject = api.ListedObject
)

// Kinds names the kinds that an open context is known to have, without any I/O. Objects also finds newer ones.
func (e *Engine) Kinds(kubeContext string) []KindNames {
	for _, c := range e.loop.Clusters.All() {
		if c.Name == kubeContext {
			return cluster.KnownKinds(c.Client)
		}
	}
	return nil
}

// Objects lists any kind's objects with the server's printer columns. The engine need not have been started.
func (e *Engine) Objects(ctx context.Context, query ObjectQuery) (*ObjectList, error) {
	in, err := e.listingIn(query.Context)
	if err != nil {
		return nil, err
	}
	return listing.Once(ctx, in, query)
}

// WatchObjects shows see the Objects, now and after each change, until ctx ends.
func (e *Engine) WatchObjects(ctx context.Context, query ObjectQuery, see func(*ObjectList, error)) {
	in, err := e.listingIn(query.Context)
	if err != nil {
		see(nil, err)
		return
	}
	ctx, cancel := e.loop.Bind(ctx)
	defer cancel()
	listing.Watch(ctx, in, query, see)
}

func (e *Engine) listingIn(kubeContext string) (listing.Cluster, error) {
	c, err := e.loop.Clusters.Get(kubeContext)
	if err != nil {
		return listing.Cluster{}, err
	}
	return listing.Cluster{
		Cache: c.Cache, Apps: func() []*App { return e.Snapshot().Apps }, Secrets: func() mask.Texts { return e.secretsOf(AppID{}) },
	}, nil
}
