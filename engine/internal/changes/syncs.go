package changes

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// Sync is one entry of an app's history, or the sync that is running.
type Sync struct {
	// Revision is empty where it is not known.
	Revision, By string
	// Automatic says that no person has started it.
	Automatic bool
	// Started is zero where only the end is kept, and Finished while it runs.
	Started, Finished  time.Time
	Failed, RolledBack bool
	// Retrying says that a failed sync is still being tried.
	Retrying bool
	Detail   string
	// Commits are the hashes of the app's own commits that it has brought.
	Commits []string
}

func (s *Sync) time() time.Time {
	if s.Finished.IsZero() {
		return s.Started
	}
	return s.Finished
}

// covers reports whether a write was made while the sync ran. Where its start is not kept, it is taken to have run for as long as given.
func (s *Sync) covers(w *write, lasting time.Duration) bool {
	started := s.Started
	if started.IsZero() {
		started = s.Finished.Add(-lasting)
	}
	return !w.undated && !w.Time.Before(started.Truncate(time.Second)) && (s.Finished.IsZero() || w.Time.Before(s.Finished.Add(time.Second)))
}

// take marks the writes that a sync has made as told, and returns them. Earlier syncs must have taken theirs.
func (s *Sync) take(writes []*write) (taken []*write) {
	during := slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return !s.covers(w, lag) || len(w.fields) == 0 && w.action == api.Update })
	for _, w := range writes {
		// A write of unknown authorship is the sync's only if nothing else wrote the object then, as a sync that reverts a hand edit would have.
		alone := w.author.unknown() && w.heal == nil && len(during) == 1 && during[0] == w
		if !w.told && (alone || w.author.applies() && s.covers(w, longestSync)) {
			w.told, taken = true, append(taken, w)
		}
	}
	return taken
}

func (s *Sync) summary() string {
	summary := "synced "
	switch {
	case s.Retrying:
		summary = "is retrying the sync of "
	case s.Failed:
		summary = "failed to sync "
	case s.RolledBack:
		summary = "rolled back to "
	case s.Finished.IsZero():
		summary = "is syncing "
	}
	return strings.TrimSpace(summary + text.Revision(s.Revision))
}

// healsOf joins the heals on an app's timeline with one object's writes. A heal is all that is left of an edit that it has
// reverted, unless the edit was seen or made a rollout. It names the edit's manager, too.
func healsOf(moments []record.Moment, writes []*write) []*write {
	for _, moment := range moments {
		what, manager, _ := strings.Cut(moment.Text, ", changed by ")
		by := authorNamed(manager)
		if i := slices.IndexFunc(writes, func(w *write) bool { return w.heal != nil && (w.heal.undated || near(w.heal.Time, moment.Time)) }); i >= 0 {
			if writes[i].author.unknown() {
				writes[i].author = by
			}
			continue
		}
		heal := &write{Edit: Edit{Time: moment.Time, author: authorNamed(api.FieldManager)}}
		edit := &write{Edit: Edit{Time: moment.Time, Object: moment.Object, action: api.Update, author: by, witness: event}, heal: heal}
		if edit.note = "Only the heal is on record, and this is its time: " + what + "."; !strings.HasPrefix(what, "reverted ") {
			edit.action = api.Prune
		}
		for _, w := range writes {
			w.told = w.told || w.author.applies() && near(w.Time, moment.Time)
		}
		writes = append(writes, edit)
	}
	return writes
}
