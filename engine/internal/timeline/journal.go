// Package timeline notes what happens to an app, and tells other processes of it through Kubernetes Events.
//
// An entry holds titles, paths and classified errors, and never a Secret's value.
// Nothing here may hold up the loop: Events are written in the background, and dropped if the server is too slow.
package timeline

import (
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/record"
)

// saveAfter is well within the hour for which a cluster keeps Events.
const saveAfter = 10 * time.Minute

// Journal holds the entries that this process has seen and that the record lacks. They reach the
// record with its next write, which costs no request of its own. Its methods may be called with any lock held.
type Journal struct {
	mu sync.Mutex
	// stored is the record's own slice, not a copy.
	stored, unsaved []record.Moment
	// saveTimer is set while the record lacks an entry that deserves a write of its own.
	saveTimer *time.Timer
}

// Add notes an entry.
func (j *Journal) Add(entry record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unsaved = record.Bounded(j.unsaved, entry)
}

// Entries returns those that the record has, and those that it lacks.
func (j *Journal) Entries() (stored, unsaved []record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stored, j.unsaved
}

// Follow takes in a new version of the record. If that is gone or unusable, its entries count as unsaved again.
func (j *Journal) Follow(r *record.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r == record.None {
		j.stored, j.unsaved = nil, record.Bounded(j.stored, j.unsaved...)
		return
	}
	j.stored = r.Journal
	j.drop(r.Journal)
}

// Saved drops the entries that a write has carried, even if the record had no room left for them.
func (j *Journal) Saved(entries []record.Moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.drop(entries)
}

func (j *Journal) drop(entries []record.Moment) {
	if j.unsaved = record.Without(j.unsaved, entries); len(j.unsaved) == 0 {
		j.stopTimer()
	}
}

// saveLater has save called if no other write carries the unsaved entries soon enough.
func (j *Journal) saveLater(save func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.saveTimer == nil && len(j.unsaved) > 0 {
		j.saveTimer = time.AfterFunc(saveAfter, save)
	}
}

// takePendingSave reports whether a save is pending, and leaves it to the caller.
func (j *Journal) takePendingSave() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stopTimer()
}

func (j *Journal) stopTimer() (wasSet bool) {
	if wasSet = j.saveTimer != nil; wasSet {
		j.saveTimer.Stop()
		j.saveTimer = nil
	}
	return wasSet
}
