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
	remotes map[remoteRef]func() // guarded by the app's lock
}

// Watch calls changed, from any goroutine, whenever a new Fetch and Render may
// give another result. changed must not block. Servers are polled, and local
// files are watched as far as the app's last Render read them.
func (s *Store) Watch(request Request, changed func()) (stop func()) {
	a := s.app(request)
	w := &watch{store: s, app: a, request: request, changed: changed}
	w.disk = s.folders.Subscribe(func() {
		a.mu.Lock()
		w.subscribe()
		a.mu.Unlock()
		w.notify()
	})
	s.countWatch(a, 1)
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
		s.countWatch(a, -1)
	})
}

func (s *Store) countWatch(a *app, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.watchCount += change
}

func (s *Store) isWatched(a *app) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return a.watchCount > 0
}

func (w *watch) notify() {
	if !w.stopped.Load() && w.store.env.Lifetime.Err() == nil {
		w.changed()
	}
}

// subscribe watches the app's sources, and all that their last renders used. It is called with the app's lock held.
func (w *watch) subscribe() {
	if w.stopped.Load() {
		return
	}
	interest, remotes, since := folder.Interest{}, []remoteRef{}, time.Time{}
	for i, source := range w.request.Sources {
		depth := folder.Contents // until a render shows which files matter
		if cached := w.app.last[i]; cached != nil {
			depth, remotes = folder.Itself, append(remotes, cached.fetched...)
			if since.IsZero() || cached.begun.Before(since) {
				since = cached.begun
			}
			for name, depth := range cached.disk {
				interest.Add(name, depth)
			}
		}
		switch {
		case !w.request.permits(source):
		case IsLocal(source):
			interest.AddPath(filepath.Join(source.RepoURL, source.Path), depth)
		case w.request.hasServer(source):
			remotes = append(remotes, remoteRefOf(source), remoteRefOf(w.request.pinned(i)))
		}
		w.addValueFiles(interest, source)
	}
	if w.app.stopped != nil {
		w.app.stopped.AddTo(interest)
	}
	w.disk.Set(interest)
	w.follow(remotes, since)
}

// addValueFiles watches the files of --values. A render that fails on one does not report it as read.
func (w *watch) addValueFiles(interest folder.Interest, source Source) {
	if source.Fallback != nil && !w.request.Untrusted {
		for _, name := range source.Fallback.ValueFiles {
			interest.AddPath(name, folder.Itself)
		}
	}
}

// follow polls the given refs and no others. A ref that changed after since is reported at once.
func (w *watch) follow(refs []remoteRef, since time.Time) {
	maps.DeleteFunc(w.remotes, func(at remoteRef, stop func()) bool {
		unwanted := !slices.Contains(refs, at)
		if unwanted {
			stop()
		}
		return unwanted
	})
	for _, at := range refs {
		if w.remotes[at] != nil {
			continue
		}
		// The error is for an address that does not parse, so there is nothing to try again.
		if t, err := w.store.tracker(at.trackerKey); err == nil {
			if w.remotes == nil {
				w.remotes = map[remoteRef]func(){}
			}
			w.remotes[at] = t.Watch(at.target, &tracker.Watcher{Changed: w.notify, Since: since,
				Affected: func(answer *tracker.Answer) bool { return w.affected(at, answer) }})
		}
	}
}

// affected reports whether a ref's new revision may change what the app renders.
func (w *watch) affected(at remoteRef, answer *tracker.Answer) bool {
	// After a rollback, or its preview, the cached render is an earlier revision's. A revert to that would seem to change nothing.
	if !w.app.wasRenderedAt(w.request.Pins) {
		return true
	}
	for i, source := range w.request.Sources {
		cached, _ := w.app.renders(i)
		if cached == nil || cached.Volatile {
			return true
		}
		if !IsLocal(source) && remoteRefOf(source) == at && !cached.inputs[""].unchangedIn(&fetchedSource{fs: &tree.FS{Root: answer.Root}, id: answer.ID}) {
			return true
		}
	}
	return false
}
