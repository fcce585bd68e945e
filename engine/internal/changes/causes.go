package changes

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

const (
	// clockSkew is how far a committer's clock may be ahead of the cluster's.
	clockSkew = time.Minute
	// longestSync is how long before its end a sync whose start is not kept may have written an object.
	longestSync = 5 * time.Minute
)

// Cause is a commit or a Helm release. Its Objects are what it changes in the rendered objects, so it is never blamed for more than that.
type Cause struct {
	api.ChangeEntry
	// Compared says that Objects are known. Unrenderable says that they are not, since the source does not render with the commit, or before it.
	Compared, Unrenderable bool
	// Pending says that the app is known to be at a revision without this commit.
	Pending bool
	// Attempted says that no sync with this commit has succeeded.
	Attempted bool
	// Revertible says that the app had files before this commit.
	Revertible bool
	// Progress says where a commit stands to the last revision that was applied whole.
	Progress Progress
	// Previous is what a rollback takes to undo a release. It is empty if there is no earlier one.
	Previous string
}

// Progress says how far a commit has come. It is zero where that is not known.
type Progress int

// The two sides of the last revision that was applied whole.
const (
	Done Progress = iota + 1
	Outstanding
)

// cause is a Cause with the writes that have carried it out.
type cause struct {
	Cause
	writes map[cluster.Key]*write
	// sync has brought the commit. It is nil if none is known to have.
	sync *Sync
	// earliest is set if that sync has failed. It is the end of the last one that succeeded, whose writes are not this commit's.
	earliest time.Time
}

// explain finds the write that has carried out a cause's change of one object. An exact one has the same values, and may be of
// unknown authorship. Any other must be the next that an applier has made.
func (c *cause) explain(object api.ChangedObject, writes []*write, exact bool) {
	if c.writes[object.ID] != nil || c.Pending && c.sync == nil {
		return
	}
	for _, w := range writes {
		earliest, fits := c.Time.Truncate(time.Second), (w.author.applies() || c.Via == api.ViaHelm && w.rollsOutOnly(object)) && !w.told && w.mayDo(object)
		if exact {
			fits = (w.author.applies() || w.author.unknown()) && w.does(object)
		}
		if exact && w.author.applies() && w.action == api.Update {
			earliest = earliest.Add(-clockSkew)
		} else if c.Via == api.ViaHelm {
			earliest = earliest.Add(-lag)
		}
		if fits && w.mayBeSince(earliest) && w.mayBeSince(c.earliest) && (w.undated || !c.endedBefore(w.Time)) {
			c.writes[object.ID] = w
			return
		}
	}
}

// endedBefore reports whether the cause is known to have been carried out by then. A later write is a heal.
func (c *cause) endedBefore(at time.Time) bool {
	if c.Via == api.ViaHelm {
		return at.After(c.Time.Add(longestSync))
	}
	// Flux dates a sync by when it first applied that content, which a revert brings back.
	s := c.sync
	return s != nil && !s.Failed && !s.Finished.Before(c.Time.Truncate(time.Second)) && at.After(s.Finished.Add(lag))
}

// does reports whether the write has made a change, by its values.
func (w *write) does(object api.ChangedObject) bool {
	if w.action != object.Action || w.action != api.Update {
		return w.action == object.Action
	}
	same := func(ours value, theirs *string) bool { return theirs != nil && ours.known && *ours.spelt() == *theirs }
	for _, ours := range w.fields {
		path := ours.path.String()
		for _, theirs := range object.Fields {
			if path == theirs.Path && same(ours.after, theirs.After) && (!ours.before.known || same(ours.before, theirs.Before)) {
				return true
			}
		}
	}
	return false
}

// mayDo reports whether the write may have made a change. The server spells some values otherwise, and a secret one is masked.
func (w *write) mayDo(object api.ChangedObject) bool {
	// An object that two commits made and then changed is written once.
	if w.action != api.Update || object.Action != api.Update {
		return (w.action == api.Prune) == (object.Action == api.Prune)
	}
	return len(w.fields) == 0 || len(object.Fields) == 0 || slices.ContainsFunc(w.fields, func(ours field) bool {
		return slices.ContainsFunc(object.Fields, func(theirs api.ChangedField) bool { return overlap(ours.path, theirs.Path) })
	})
}

var itemKeys = regexp.MustCompile(`\[[^\]]*\]`)

// overlap reports whether one path leads through the other, whatever names their list items. The server adds defaults to those names.
func overlap(path fields.Path, spelt string) bool {
	a, b := itemKeys.ReplaceAllString(path.String(), "")+".", itemKeys.ReplaceAllString(spelt, "")+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// applied is when the cause first reached the cluster. known is false if nothing shows that it has.
func (c *cause) applied() (at time.Time, known bool) {
	for _, w := range c.writes {
		if known = true; !w.undated && (at.IsZero() || w.Time.Before(at)) {
			at = w.Time
		}
	}
	if s := c.sync; s != nil && !s.Finished.IsZero() {
		if known = known || !s.Failed; known && at.IsZero() {
			at = s.Finished
		}
	}
	if at.Before(c.Time) {
		at = c.Time
	}
	return at, known
}
