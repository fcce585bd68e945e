package sources

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/sources/internal/folder"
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
	// pins are those of the last render.
	pins []string
	// trusted is what was read for the last result that was a whole state of the local files.
	trusted []*folder.Reading
	// stopped is set while the last result was read from a work tree in which Git is stopped halfway.
	stopped *folder.Hold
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

func (a *app) setPins(pins []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pins = pins
}

func (a *app) wasRenderedAt(pins []string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Equal(a.pins, pins)
}

// forget drops the cached renders, and returns what they fetched.
func (a *app) forget() (fetched []remoteRef) {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.good)
	for _, cached := range a.last {
		if cached != nil {
			cached.refreshed.Store(true)
			fetched = append(fetched, cached.fetched...)
		}
	}
	return fetched
}

// remember caches a render, and watches what it read. If that is news, the caller must check that no file
// changed before it was watched.
func (a *app) remember(index int, cached *cachedRender) (isNews bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if cached != nil && cached.Output != nil {
		a.good[index] = cached
	}
	if a.last[index] == cached {
		return false
	}
	a.last[index] = cached
	for _, w := range a.watches {
		w.subscribe()
	}
	return true
}

func (a *app) trustedReadings() []*folder.Reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.trusted
}

func (a *app) trust(readings []*folder.Reading) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.trusted = readings
}

// setStopped has the watches follow Git too, since a merge can end without a change to any file.
func (a *app) setStopped(hold *folder.Hold) {
	a.mu.Lock()
	same := a.stopped == hold
	a.stopped = hold
	a.mu.Unlock()
	if !same {
		a.recheck()
	}
}

// recheck renews the watches, and then reports any local file that changed without an event. That happens if
// the file changed before it was watched, or if its disk sends no events.
func (a *app) recheck() {
	a.mu.Lock()
	watched, stopped := len(a.watches) > 0, a.stopped
	var readings []*folder.Reading
	for _, cached := range a.last {
		if cached != nil {
			readings = append(readings, cached.readings...)
		}
	}
	for _, w := range a.watches {
		w.subscribe()
	}
	a.mu.Unlock()
	if watched && (stopped != nil && stopped.Outdated() || slices.ContainsFunc(readings, (*folder.Reading).Outdated)) {
		a.report()
	}
}

// report tells the watches of a change.
func (a *app) report() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.watches {
		w.disk.Report()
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
	if a.readFailed.Swap(false) {
		a.report()
	}
}
