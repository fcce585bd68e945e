package tracker

import (
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// headStart is the longest that notify looks for affected watchers before it tells all the others.
const headStart = time.Second

// Watcher is told whenever a target's answer changes.
type Watcher struct {
	Changed func()
	// Affected reports whether more than the revision's name changes for this watcher.
	Affected func(*Answer) bool
	// Since, when set, is when the watcher last looked: a change after it is told at once.
	Since time.Time
}

// Watch has Poll ask about a target.
func (t *Tracker) Watch(wanted remote.Target, watcher *Watcher) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.target(wanted)
	switch {
	case known.answer == nil:
		t.start(known)
	case known.answer.epoch >= known.minEpoch && !t.fresh(known):
		t.expire(known)
	}
	if !watcher.Since.IsZero() && known.changed.After(watcher.Since) {
		go watcher.Changed()
	}
	known.watchers[watcher] = struct{}{}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(known.watchers, watcher)
	}
}

// notify tells the affected watchers first. The one app that a commit changes then does not queue behind a
// thousand that only get a new revision.
func notify(watchers []*Watcher, answer *Answer) {
	told := make([]atomic.Bool, len(watchers))
	tell := func(chosen func(*Watcher) bool) {
		for i, watcher := range watchers {
			if !told[i].Load() && chosen(watcher) && !told[i].Swap(true) {
				watcher.Changed()
			}
		}
	}
	if len(watchers) > 1 && answer.Err == nil {
		sorted := make(chan struct{})
		go func() {
			defer crash.Guard()
			defer close(sorted)
			tell(func(watcher *Watcher) bool { return watcher.Affected(answer) })
		}()
		select {
		case <-sorted:
		case <-time.After(headStart):
		}
	}
	tell(func(*Watcher) bool { return true })
}

// Poll asks about every watched target, in the background. Meanwhile the last
// answers stay in use, so a server that hangs holds up nobody. Targets unused
// since idleSince are dropped, and it returns how many remain.
func (t *Tracker) Poll(idleSince time.Time) (remaining int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.epoch++
	for wanted, known := range t.targets {
		switch watched := len(known.watchers) > 0; {
		case known.resolution != nil:
		case watched && !known.fixed():
			t.start(known)
		case !watched && known.used.Before(idleSince):
			delete(t.targets, wanted)
		}
	}
	return len(t.targets)
}

// Pushed expires the targets that a push may have moved, asks about the watched
// ones at once, and returns how many there were.
func (t *Tracker) Pushed(moved func(revision string) bool) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, known := range t.targets {
		if known.fixed() || !moved(known.Revision) {
			continue
		}
		count++
		if t.expire(known); len(known.watchers) > 0 {
			t.start(known)
		}
	}
	return count
}
