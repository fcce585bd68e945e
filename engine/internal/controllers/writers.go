package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// HubLookup finds the live app, in another open cluster, that tracking metadata names and that deploys to this cluster.
type HubLookup func(ctx context.Context, name cluster.Key) (Owner, bool)

// WriterOf is OwnerOf for one of our own apps, which is about to write. It also finds an app whose hub is another cluster.
// It asks other clusters only about an object that such an app's controller has written last.
func (x *Index) WriterOf(ctx context.Context, key cluster.Key, live *cluster.Object) (owner Owner, found bool) {
	if owner, found = x.OwnerOf(ctx, key, live); found && !owner.Elsewhere {
		return owner, true
	}
	for _, name := range TrackedBy(key, live) {
		if !WroteLast(name, live) {
			continue
		}
		if onHub, is := x.hubs(ctx, name); is {
			return onHub, true
		}
	}
	return owner, found
}

// WroteLast reports whether an app's controller has written an object, and later than any app of ours has.
// Tracking metadata alone may have been copied, or be left from before a takeover.
func WroteLast(app cluster.Key, live *cluster.Object) bool {
	meta := foreign.MetadataOf(live)
	last := func(managers ...string) (at time.Time) {
		for _, entry := range meta.ManagedFields {
			if slices.Contains(managers, entry.Manager) && entry.Subresource == "" && entry.Time.After(at) {
				at = entry.Time
			}
		}
		return at
	}
	managers := For(app).Managers()
	return meta.WrittenBy(managers...) && (live.Record == "" || last(managers...).After(last(api.FieldManager)))
}

// Named returns the resource of the app that tracking metadata names, or nil.
func (x *Index) Named(name cluster.Key) *cluster.Object {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.survey()
	owner, _ := x.resolve(name)
	return x.resources[owner.Key]
}

// Lacks reports whether the app that tracking metadata names is known not to be in this cluster.
func (x *Index) Lacks(name cluster.Key) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.survey()
	owner, found := x.resolve(name)
	return !found || owner.Elsewhere
}
