package sources

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/tracker"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// watch is one call of Watch.
type watch struct {
	store   *Store
	app     *app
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
	w := &watch{store: s, app: a, request: request, changed: changed}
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
		w.follow(nil, time.Time{})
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
	interest, remotes, since := folder.Interest{}, []tracked{}, time.Time{}
	for i, source := range w.request.Sources {
		depth := folder.Contents // until a render shows which files matter
		if made := last[i]; made != nil {
			depth, remotes = folder.Itself, append(remotes, made.fetched...)
			if since.IsZero() || made.begun.Before(since) {
				since = made.begun
			}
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
	w.follow(remotes, since)
}

// addValueFiles covers --values, which a render that fails on them does not report as read.
func (w *watch) addValueFiles(interest folder.Interest, source Source) {
	if source.Fallback != nil && !w.request.Untrusted {
		for _, name := range source.Fallback.ValueFiles {
			interest.AddPath(name, folder.Itself)
		}
	}
}

// follow polls exactly the given places, which were last looked at no earlier than since.
func (w *watch) follow(places []tracked, since time.Time) {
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
			w.remotes[at] = t.Watch(at.target, &tracker.Watcher{Changed: w.notify, Since: since,
				Affected: func(answer *tracker.Answer) bool { return w.affected(at, answer) }})
		}
	}
}

// affected reports whether a place's new answer may change what the app renders.
func (w *watch) affected(at tracked, answer *tracker.Answer) bool {
	for i, source := range w.request.Sources {
		made, _ := w.app.products(i)
		if made == nil || made.Volatile {
			return true
		}
		if !IsLocal(source) && trackedOf(source) == at && !made.inputs[""].holds(&part{fs: &tree.FS{Root: answer.Root}, id: answer.ID}) {
			return true
		}
	}
	return false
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
