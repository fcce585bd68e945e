package store

import (
	"context"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// An app whose destination namespace changes is a new app. The old app's record and objects
// stay behind, and only the record's name and source connect the two.

// Directory finds the records of an app's name in other namespaces. Apps that start together share one list request.
type Directory struct {
	cache *clustercache.Cache
	// keepFor is how long a list is used.
	keepFor time.Duration

	mu     sync.Mutex
	byName map[string][]listed
}

type listed struct {
	key        cluster.Key
	definition func() *definition.App
}

// NewDirectory makes a directory without any request.
func NewDirectory(cache *clustercache.Cache, keepFor time.Duration) *Directory {
	return &Directory{cache: cache, keepFor: keepFor}
}

// Previous lists the records of the apps that this one may have been before its destination changed.
// Once it has been synced, only the very same sources count, since one source may well serve two namespaces.
func (d *Directory) Previous(ctx context.Context, app api.AppID, def *definition.App, synced bool) (found []cluster.Key) {
	own := api.RecordKey(app)
	for _, other := range d.named(ctx, own.Name) {
		if other.key != own && def.SameSource(other.definition()) && (!synced || def.HasSourcesOf(other.definition())) {
			found = append(found, other.key)
		}
	}
	return found
}

// named finds none for a user who may not list across namespaces.
func (d *Directory) named(ctx context.Context, name string) []listed {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byName == nil {
		found, _ := d.cache.Client.List(ctx, kinds.ConfigMap, "", cluster.ListOptions{Labels: cluster.LabelRecord})
		d.byName = map[string][]listed{}
		for _, object := range found {
			d.byName[object.Key.Name] = append(d.byName[object.Key.Name], listed{object.Key, sync.OnceValue(func() *definition.App {
				stored, _ := DefinitionIn(api.AppOfRecord(d.cache.Name, object.Key), object)
				return stored
			})})
		}
		time.AfterFunc(d.keepFor, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.byName = nil
		})
	}
	return d.byName[name]
}
