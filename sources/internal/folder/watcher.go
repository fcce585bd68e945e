package folder

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/reconsole/reconsole/internal/crash"
)

const (
	// quiet is how long a burst of writes must pause before it is reported.
	quiet = 15 * time.Millisecond
	// longestBurst is the longest that a report is put off. Without it, a file that never stops changing would
	// hide every other change.
	longestBurst = 500 * time.Millisecond
)

// Watcher shares one set of kernel watches between subscriptions. It watches
// folders, never files, so a file replaced by a rename stays watched. Where the
// kernel refuses a watch, events are missed: callers also check now and then.
type Watcher struct {
	mu      sync.Mutex
	kernel  *fsnotify.Watcher // made on first use
	closed  bool
	folders map[string]map[*Subscription]struct{}
}

// Subscription is one subscriber's set of watched paths.
type Subscription struct {
	watcher *Watcher
	changed func()
	// The rest is guarded by the watcher's lock.
	interest Interest
	folders  map[string]struct{}
	timer    *time.Timer
	since    time.Time // when the unreported burst began
	stopped  bool
}

// Subscribe returns a subscription that is interested in nothing yet.
func (w *Watcher) Subscribe(changed func()) *Subscription {
	return &Subscription{watcher: w, changed: changed}
}

// Set replaces the watched paths, and renews the watches of folders that were replaced. The caller must not
// change interest afterwards.
func (s *Subscription) Set(interest Interest) {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.stopped || len(interest) > 0 && !w.start() {
		return
	}
	before := s.folders
	s.interest, s.folders = interest, map[string]struct{}{}
	for name, depth := range interest {
		s.cover(filepath.Dir(name))
		if depth > Itself {
			s.cover(name)
		}
	}
	for dir := range before {
		if _, kept := s.folders[dir]; !kept {
			w.release(dir, s)
		}
	}
}

// cover watches dir or, while it is missing, the nearest folder above it.
func (s *Subscription) cover(dir string) {
	if _, done := s.folders[dir]; done || s.watcher.hold(dir, s) {
		return
	}
	if parent := filepath.Dir(dir); parent != dir {
		s.cover(parent)
		s.interest.Add(dir, Itself)
		s.watcher.hold(dir, s) // it may have appeared before its parent was watched
	}
}

// Report has the subscription's function called as if a file had changed.
func (s *Subscription) Report() {
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	s.schedule()
}

// Stop ends the subscription.
func (s *Subscription) Stop() {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	s.stopped = true
	if s.timer != nil {
		s.timer.Stop()
	}
	for dir := range s.folders {
		w.release(dir, s)
	}
}

func (w *Watcher) start() bool {
	if w.kernel == nil && !w.closed {
		if kernel, err := fsnotify.NewWatcher(); err == nil {
			w.kernel, w.folders = kernel, map[string]map[*Subscription]struct{}{}
			go w.listen(kernel)
		}
	}
	return w.kernel != nil && !w.closed
}

func (w *Watcher) hold(dir string, s *Subscription) bool {
	if w.folders[dir] == nil {
		if stat, err := os.Lstat(dir); err != nil || !stat.IsDir() || w.kernel.Add(dir) != nil {
			return false
		}
		w.folders[dir] = map[*Subscription]struct{}{}
	}
	w.folders[dir][s] = struct{}{}
	s.folders[dir] = struct{}{}
	return true
}

func (w *Watcher) release(dir string, s *Subscription) {
	holders, watched := w.folders[dir]
	if delete(holders, s); watched && len(holders) == 0 {
		w.drop(dir)
	}
}

// drop forgets a folder's watch and notifies its subscribers, which then call Set again.
func (w *Watcher) drop(dir string) {
	for s := range w.folders[dir] {
		s.schedule()
	}
	delete(w.folders, dir)
	_ = w.kernel.Remove(dir) // the kernel has already dropped a deleted folder's
}

// listen drains fsnotify's channels without taking the lock. The holder of the lock may be waiting for
// fsnotify, so taking it here could deadlock.
func (w *Watcher) listen(kernel *fsnotify.Watcher) {
	events, lost := make(chan fsnotify.Event, 1024), make(chan struct{}, 1)
	defer close(events)
	go w.work(events, lost)
	for {
		select {
		case event, open := <-kernel.Events:
			if !open {
				return
			}
			select {
			case events <- event:
				continue
			default:
			}
		case <-kernel.Errors:
		}
		select {
		case lost <- struct{}{}:
		default:
		}
	}
}

func (w *Watcher) work(events <-chan fsnotify.Event, lost <-chan struct{}) {
	defer crash.Guard()
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			w.handle(event)
		case <-lost:
			w.mu.Lock()
			for dir := range w.folders {
				w.drop(dir)
			}
			w.mu.Unlock()
		}
	}
}

func (w *Watcher) handle(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := filepath.Clean(event.Name)
	needed := Contents
	if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		needed = Listing
		if w.folders[name] != nil || event.Has(fsnotify.Rename) {
			w.dropTree(name)
		}
	}
	dir := filepath.Dir(name)
	for s := range w.folders[dir] {
		if _, named := s.interest[name]; named || s.interest[dir] >= needed {
			s.schedule()
		}
	}
}

// dropTree forgets the watches at and under root, which follow a renamed folder to its new name.
func (w *Watcher) dropTree(root string) {
	prefix := root + string(filepath.Separator)
	for dir := range w.folders {
		if dir == root || strings.HasPrefix(dir, prefix) {
			w.drop(dir)
		}
	}
}

func (s *Subscription) schedule() {
	switch {
	case s.timer == nil:
		s.since, s.timer = time.Now(), time.AfterFunc(quiet, s.fire)
	case time.Since(s.since) < longestBurst:
		s.timer.Reset(quiet)
	}
}

func (s *Subscription) fire() {
	defer crash.Guard()
	s.watcher.mu.Lock()
	s.timer = nil
	ended := s.stopped || s.watcher.closed
	s.watcher.mu.Unlock()
	if !ended {
		s.changed()
	}
}

// Close ends every subscription.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.closed = true
	kernel := w.kernel
	w.mu.Unlock()
	if kernel != nil {
		_ = kernel.Close()
	}
}
