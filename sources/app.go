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
	// used and holders, the number of watches, are guarded by the store's lock.
	used    time.Time
	holders int
	cutOff  atomic.Bool
	checked time.Time // used by the poll alone

	mu      sync.Mutex
	good    []*product // per source, the last render that succeeded
	last    []*product // and the last one of all
	watches []*watch
}

func (s *Store) app(request Request) *app {
	key := keyOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.apps[key]
	if a == nil {
		a = &app{good: make([]*product, len(request.Sources)), last: make([]*product, len(request.Sources))}
		s.apps[key] = a
	}
	a.used = time.Now()
	return a
}

func (a *app) products(index int) (good, last *product) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.good[index], a.last[index]
}

// forget drops the cached renders, and returns what they fetched.
func (a *app) forget() (fetched []tracked) {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.good)
	for _, made := range a.last {
		if made != nil {
			fetched = append(fetched, made.fetched...)
		}
	}
	return fetched
}

// keep notes a render, and watches what it read.
func (a *app) keep(index int, made *product) {
	a.mu.Lock()
	if made.Output != nil {
		a.good[index] = made
	}
	same := a.last[index] == made
	a.last[index] = made
	a.mu.Unlock()
	if !same {
		a.recheck()
	}
}

// recheck renews the watches, then reports any local file that changed
// unseen: before it was watched, or on a disk that sends no events.
func (a *app) recheck() {
	a.mu.Lock()
	watches, last := slices.Clone(a.watches), slices.Clone(a.last)
	for _, w := range watches {
		w.arm(last)
	}
	a.mu.Unlock()
	for _, w := range watches {
		if w.outdated(last) {
			w.disk.Report()
		}
	}
}

// retryLater has the next poll wake an app that could not read a remote source's
// files. A submodule or the cache has failed, and no watch sees that end.
func (s *Store) retryLater(request Request, unreadable *part) {
	if unreadable.local == nil {
		s.app(request).cutOff.Store(true)
	}
}

func (a *app) retry() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cutOff.Swap(false) {
		for _, w := range a.watches {
			w.disk.Report()
		}
	}
}
