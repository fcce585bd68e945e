package changes

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// write is one write of one object, with all that its witnesses tell, and what has been found out about it.
type write struct {
	Edit
	// told marks a write that needs no entry, since that of a commit, a release, a sync or a healed edit tells it.
	told bool
	// reverted has the fields that a controller has put back, and heal is the last write that did so.
	reverted map[fields.ID]bool
	heal     *write
}

func (w *write) healed() bool { return w.heal != nil && len(w.reverted) == len(w.fields) }

// merge joins the edits of one object that are one write. The result is oldest first.
func merge(edits []Edit) (writes []*write) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(cmp.Compare(a.witness, b.witness), a.Time.Compare(b.Time)) })
	for i := range edits {
		edits[i].fields = slices.Clone(edits[i].fields)
	}
	attribute(edits)
	for _, e := range edits {
		var closest *write
		for _, w := range writes {
			if w.isToldBy(e) && (closest == nil || w.Time.Sub(e.Time).Abs() <= closest.Time.Sub(e.Time).Abs() || e.undated) {
				closest = w
			}
		}
		if closest == nil {
			writes = append(writes, &write{Edit: e})
		} else {
			closest.absorb(e)
		}
	}
	slices.SortStableFunc(writes, oldestFirst)
	return writes
}

func oldestFirst(a, b *write) int {
	// Only a watch tells the order within a second, and an object that it saw deleted is made again after that.
	if a.Time.Truncate(time.Second).Equal(b.Time.Truncate(time.Second)) && (a.witness != seen || b.witness != seen) {
		return 0
	}
	return a.Time.Compare(b.Time)
}

// attribute names the authors of rollouts and scalings, which neither ReplicaSets nor Events do. That is certain only for the last
// change of a field, and only if the manager that owns it now has written at that time, or can have got it in no other way.
func attribute(edits []Edit) {
	var claims []Edit
	for _, e := range edits {
		if e.witness == claim && e.owned != nil {
			claims = append(claims, e)
		}
	}
	changedLater := map[fields.ID]bool{}
	for i := range slices.Backward(edits) {
		e := &edits[i]
		if e.witness != revision && e.witness != event || !e.author.unknown() {
			continue
		}
		var writers []Edit
		for _, c := range claims {
			ownsOne := slices.ContainsFunc(e.fields, func(f field) bool {
				return !changedLater[fields.IDOf(f.path)] && f.after.content != nil && owns(c.owned.Fields, f.path)
			})
			if ownsOne && !c.undated && (e.coincides(c.Time) || e.witness == revision && c.Time.After(e.Time) && !c.owned.Applied() && !c.author.applies()) {
				writers = append(writers, c)
			}
		}
		for _, f := range e.fields {
			changedLater[fields.IDOf(f.path)] = true
		}
		if len(writers) != 1 {
			continue
		}
		if c := writers[0]; e.coincides(c.Time) {
			if e.author, e.owned = c.author, c.owned; e.undated {
				e.Time, e.undated = c.Time, false
			}
		} else {
			e.author = c.author
		}
	}
}

// coincides reports whether the edit may be the work of a write at a time.
func (e *Edit) coincides(written time.Time) bool {
	if e.undated {
		return !written.Before(e.Time) && (e.latest.IsZero() || !written.After(e.latest))
	}
	return near(e.Time, written)
}

// isToldBy reports whether an edit of a lesser witness is this very write.
func (w *write) isToldBy(e Edit) bool {
	autoscaled := w.author.kind == api.WriterAutoscaler && e.author.kind == api.WriterAutoscaler
	switch {
	case w.action != e.action, w.witness == e.witness && (e.witness != event || w.author == e.author):
		return false
	case w.author != e.author && !w.author.unknown() && !e.author.unknown() && !autoscaled:
		return false
	case w.owned != nil && e.witness == claim:
		// A manager has one entry, which tells its last write.
		return w.author == e.author && timeOf(w.owned).Equal(timeOf(e.owned)) && (!e.undated || w.agrees(e))
	case !w.undated && !e.undated && !near(w.Time, e.Time):
		return false
	case w.action != api.Update:
		return true
	case len(w.fields) == 0 || len(e.fields) == 0:
		return w.author == e.author && !w.author.unknown() && !w.undated && !e.undated
	}
	return w.agrees(e)
}

// agrees reports whether both changed some field, and no field in different ways.
func (w *write) agrees(e Edit) (shared bool) {
	for _, theirs := range e.fields {
		ours := w.fieldAt(theirs.path)
		if ours == nil {
			continue
		}
		if ours.after.contradicts(theirs.after) || ours.before.contradicts(theirs.before) {
			return false
		}
		shared = shared || ours.after.is(theirs.after)
	}
	return shared
}

// absorb adds what a lesser witness knows.
func (w *write) absorb(e Edit) {
	if w.author.unknown() || e.author.kind == api.WriterAutoscaler && e.witness == event {
		w.author = e.author
	}
	w.terminating = w.terminating || e.terminating
	if w.undated && !e.undated {
		w.Time, w.undated = e.Time, false
	}
	if w.witness != seen {
		w.note = cmp.Or(w.note, e.note)
	} else if e.witness == event {
		w.note = e.note
	}
	for _, theirs := range e.fields {
		switch ours := w.fieldAt(theirs.path); {
		case ours != nil && !ours.before.known:
			ours.before = theirs.before
		// A revision has all of the Pod template, and nothing else.
		case ours == nil && w.witness == revision && !theirs.inTemplate():
			w.fields = append(w.fields, theirs)
		}
	}
}

// matchHeals finds, among one object's writes, the edits that a controller has reverted. The write that did so needs no entry of its own.
func matchHeals(writes []*write) {
	for i, heal := range writes {
		// A rollback that nothing dates has no entry, whoever made it. It still shows that the edit before it no longer stands.
		if !heal.author.applies() && !heal.undated {
			continue
		}
		if heal.action == api.Create && i > 0 && writes[i-1].action == api.Prune && writes[i-1].isByHand() && heal.author.applies() {
			writes[i-1].heal, heal.told = heal, true
		}
		putBack := 0
		for _, f := range heal.fields {
			reverted := revertedBy(f, writes[:i])
			for _, w := range reverted {
				if w.reverted == nil {
					w.reverted = map[fields.ID]bool{}
				}
				w.reverted[fields.IDOf(f.path)], w.heal = true, heal
			}
			putBack += min(1, len(reverted))
		}
		heal.told = heal.told || putBack > 0 && putBack == len(heal.fields)
	}
}

func (w *write) isByHand() bool { return !w.told && !w.author.applies() }

// revertedBy lists the edits by hand that a later change of a field takes back. There may be several in a row.
func revertedBy(f field, earlier []*write) (run []*write) {
	for _, w := range slices.Backward(earlier) {
		changed := w.fieldAt(f.path)
		switch {
		case changed == nil:
			continue
		case !w.isByHand():
			return nil
		}
		if run = append(run, w); changed.before.is(f.after) {
			return run
		}
	}
	return nil
}
