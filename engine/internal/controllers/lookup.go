package controllers

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// readLifetime is how long the answer to a lookup is reused.
const readLifetime = 30 * time.Second

// recentReads are the objects that were read to find an owner. All objects of an app ask for the same few.
type recentReads struct {
	mu    sync.Mutex
	byKey map[cluster.Key]read
}

type read struct {
	object *cluster.Object
	err    error
	at     time.Time
}

// lookup reads single objects without starting a watch.
func (x *Index) lookup(ctx context.Context) foreign.Lookup {
	return func(key cluster.Key) (*cluster.Object, error) {
		r := &x.recent
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.DeleteFunc(r.byKey, func(_ cluster.Key, old read) bool { return time.Since(old.at) > readLifetime })
		answer, known := r.byKey[key]
		if !known {
			_, answer.object, answer.err = x.cache.Fresh(ctx, key)
			if answer.at = time.Now(); ctx.Err() == nil {
				r.byKey[key] = answer
			}
		}
		return answer.object, answer.err
	}
}
