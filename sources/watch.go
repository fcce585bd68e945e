package sources

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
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
	// used and holders, the number of watches, are guarded by the store's lock.
	used    time.Time
	holders int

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

func (a *app) product(index int) *product {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.good[index]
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

// watch is one call of Watch.
type watch struct {
	store   *Store
	request Request
	changed func()
	stopped atomic.Bool
	disk    *folder.Subscription
	remotes map[tracked]func() // guarded by the app's lock
}

// Watch calls changed, from any goroutine, whenever a new Fetch and Render may
// give another result. changed must not block. Servers are polled, and local
// files are watched as far as the app's last Render read them.
func (s *Store) Watch(request Request, changed func()) (stop func()) {
	a := s.app(request)
	w := &watch{store: s, request: request, changed: changed}
	w.disk = s.folders.Subscribe(func() {
		a.mu.Lock()
		w.arm(a.last)
		a.mu.Unlock()
		w.notify()
	})
	s.hold(a, 1)
	a.mu.Lock()
	a.watches = append(a.watches, w)
	a.mu.Unlock()
	a.recheck()
	return sync.OnceFunc(func() {
		w.stopped.Store(true)
		w.disk.Stop()
		a.mu.Lock()
		a.watches = slices.DeleteFunc(a.watches, func(other *watch) bool { return other == w })
		w.follow(nil)
		a.mu.Unlock()
		s.hold(a, -1)
	})
}

func (s *Store) hold(a *app, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.holders += change
}

func (w *watch) notify() {
	if !w.stopped.Load() && w.store.env.Life.Err() == nil {
		w.changed()
	}
}

// arm watches the app's sources and all that their last renders used.
func (w *watch) arm(last []*product) {
	if w.stopped.Load() {
		return
	}
	interest, remotes := folder.Interest{}, []tracked{}
	for i, source := range w.request.Sources {
		depth := folder.Contents // until a render shows which files matter
		if made := last[i]; made != nil {
			depth, remotes = folder.Itself, append(remotes, made.fetched...)
			for name, depth := range made.disk {
				interest.Add(name, depth)
			}
		}
		switch {
		case !w.request.permits(source):
		case IsLocal(source):
			interest.AddPath(filepath.Join(source.RepoURL, source.Path), depth)
		default:
			remotes = append(remotes, trackedOf(source), trackedOf(w.request.pinned(i)))
		}
		w.addValueFiles(interest, source)
	}
	w.disk.Set(interest)
	w.follow(remotes)
}

// addValueFiles covers --values, which a render that fails on them does not report as read.
func (w *watch) addValueFiles(interest folder.Interest, source Source) {
	if source.Fallback != nil && !w.request.Untrusted {
		for _, name := range source.Fallback.ValueFiles {
			interest.AddPath(name, folder.Itself)
		}
	}
}

// follow polls exactly the given places.
func (w *watch) follow(places []tracked) {
	maps.DeleteFunc(w.remotes, func(at tracked, stop func()) bool {
		unwanted := !slices.Contains(places, at)
		if unwanted {
			stop()
		}
		return unwanted
	})
	for _, at := range places {
		if w.remotes[at] != nil {
			continue
		}
		// An address that does not parse never will.
		if t, err := w.store.tracker(at.trackerKey); err == nil {
			if w.remotes == nil {
				w.remotes = map[tracked]func(){}
			}
			w.remotes[at] = t.Watch(at.target, w.notify)
		}
	}
}

// outdated reports whether a local file differs from what the last renders read.
func (w *watch) outdated(last []*product) bool {
	for _, made := range last {
		if made == nil {
			continue
		}
		for _, in := range made.inputs {
			if in.folder != nil && (in.folder.Moved() || !in.Holds(in.folder.FS)) {
				return true
			}
		}
	}
	return false
}
