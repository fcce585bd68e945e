package sources

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// appKey is a digest of all that makes a Request one app.
type appKey [sha256.Size]byte

func keyOf(request Request) appKey {
	sources, err := json.Marshal(request.Sources)
	if err != nil {
		sources = fmt.Appendf(nil, "%#v", request.Sources)
	}
	return sha256.Sum256(fmt.Appendf(sources, "%q%q%q%t", request.App, request.Namespace, request.Project, request.Untrusted))
}

// app is what the store remembers of one app: its last render and its watches.
type app struct {
	// used and watchCount are guarded by the store's lock.
	used       time.Time
	watchCount int
	// readFailed asks the next poll to wake the app. See retryLater.
	readFailed atomic.Bool
	// checked is when the poll last read the app's local files. Only the poll uses it.
	checked time.Time

	mu sync.Mutex
	// good has, per source, the last render that succeeded.
	good []*cachedRender
	// last has, per source, the last render, whether it succeeded or not.
	last    []*cachedRender
	watches []*watch
}

func (s *Store) app(request Request) *app {
	key := keyOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.apps[key]
	if a == nil {
		a = &app{good: make([]*cachedRender, len(request.Sources)), last: make([]*cachedRender, len(request.Sources))}
		s.apps[key] = a
	}
	a.used = time.Now()
	return a
}

func (a *app) renders(index int) (good, last *cachedRender) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.good[index], a.last[index]
}

// forget drops the cached renders, and returns what they fetched.
func (a *app) forget() (fetched []remoteRef) {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.good)
	for _, cached := range a.last {
		if cached != nil {
			fetched = append(fetched, cached.fetched...)
		}
	}
	return fetched
}

// remember caches a render, and watches what it read.
func (a *app) remember(index int, cached *cachedRender) {
	a.mu.Lock()
	if cached.Output != nil {
		a.good[index] = cached
	}
	same := a.last[index] == cached
	a.last[index] = cached
	a.mu.Unlock()
	if !same {
		a.recheck()
	}
}

// recheck renews the watches, and then reports any local file that changed without an event. That happens if
// the file changed before it was watched, or if its disk sends no events.
func (a *app) recheck() {
	a.mu.Lock()
	watches, last := slices.Clone(a.watches), slices.Clone(a.last)
	for _, w := range watches {
		w.subscribe(last)
	}
	a.mu.Unlock()
	for _, w := range watches {
		if w.outdated(last) {
			w.disk.Report()
		}
	}
}

// retryLater makes the next poll wake an app that could not read a remote source's files. The cause is a
// submodule or the disk cache, and no watch would notice when that recovers.
func (s *Store) retryLater(request Request, unreadable *fetchedSource) {
	if unreadable.local == nil {
		s.app(request).readFailed.Store(true)
	}
}

func (a *app) retry() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.readFailed.Swap(false) {
		for _, w := range a.watches {
			w.disk.Report()
		}
	}
}
