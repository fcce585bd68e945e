package clustercache

import (
	"sync"

	"github.com/reconsole/reconsole/cluster"
)

// Warnings remembers what the server warned of in its last answer to a dry run or an apply of each object. An object
// that has not changed since is compared without a request, and would otherwise lose them. They may quote a Secret.
type Warnings struct {
	mu    sync.Mutex
	byKey map[cluster.Key][]string
}

// Set replaces an object's warnings.
func (w *Warnings) Set(key cluster.Key, warnings []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(warnings) == 0 {
		delete(w.byKey, key)
		return
	}
	if w.byKey == nil {
		w.byKey = map[cluster.Key][]string{}
	}
	w.byKey[key] = warnings
}

// Of returns an object's warnings, which the caller must not change.
func (w *Warnings) Of(key cluster.Key) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byKey[key]
}
