package changes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// Subject is all that is known of the past of one app, or of the objects of no app in one cluster.
type Subject struct {
	// App is zero for the objects of no app. Context has the objects.
	App     api.AppID
	Context string
	Edits   []Edit
	// Causes and Syncs are oldest first.
	Causes []Cause
	Syncs  []Sync
	// Traced says that Causes have each commit of the app's source. A sync that the loop makes of those is then no news.
	Traced bool
	// Heals are those on the app's timeline.
	Heals []record.Moment
	// Acts are what people have done to the app in reconsole, oldest first.
	Acts []record.Moment
	// Missing are the objects that were applied and are gone.
	Missing []cluster.Key
	// Mask may be nil.
	Mask  func(cluster.Key) Mask
	Means Means
}

// Change is an entry with what the choice of suspects needs to know. Its Time is zero if nothing has kept that.
type Change struct {
	api.ChangeEntry
	// unapplied marks a commit that is not known to have reached the cluster.
	unapplied, breaks bool
	progress          Progress
}

// Changes lists what has changed since a time, newest first. One person's one act is one entry. An Outstanding commit is listed whatever its age.
func (s Subject) Changes(since time.Time) []Change {
	a := analyse(s, since)
	var all []Change
	for _, c := range a.causes {
		all = append(all, a.ofCause(c))
	}
	for i := range s.Syncs {
		if change, news := a.ofSync(&s.Syncs[i]); news {
			all = append(all, change)
		}
	}
	all = append(all, a.ofOthers()...)
	all = slices.DeleteFunc(all, func(c Change) bool { return c.Time.Before(since) && c.progress != Outstanding })
	for _, key := range s.Missing {
		if writes := a.writes[key]; !slices.ContainsFunc(writes, func(w *write) bool { return w.action == api.Prune && w.heal == nil }) {
			all = append(all, a.ofWrite(&write{Edit: Edit{Object: key, action: api.Prune, note: "Nothing has kept when it was deleted, or by whom."}}))
		}
	}
	if s.Means.Syncing {
		for i := range all {
			all[i].withoutSyncs()
		}
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, NewestFirst)
	return all
}

// NewestFirst orders changes.
func NewestFirst(a, b Change) int { return b.Time.Compare(a.Time) }

// analysis puts a subject's writes down to their causes.
type analysis struct {
	Subject
	keys   []cluster.Key
	writes map[cluster.Key][]*write
	causes []*cause
	// synced has the writes of each sync that no cause tells.
	synced map[*Sync][]*write
}

func analyse(s Subject, since time.Time) *analysis {
	a := &analysis{Subject: s, writes: map[cluster.Key][]*write{}, synced: map[*Sync][]*write{}}
	edits, heals := map[cluster.Key][]Edit{}, map[cluster.Key][]record.Moment{}
	for _, e := range s.Edits {
		if e.mayBeSince(since.Add(-longestSync)) {
			edits[e.Object] = append(edits[e.Object], e)
		}
	}
	for key := range edits {
		a.writes[key] = merge(edits[key])
		nameActors(s.Acts, a.writes[key])
	}
	for _, given := range s.Causes {
		c := &cause{Cause: given, writes: map[cluster.Key]*write{}}
		for i, sync := range s.Syncs {
			if slices.Contains(sync.Commits, c.Commit) && (c.sync == nil || c.sync.Failed) {
				c.sync = &s.Syncs[i]
			}
		}
		for _, sync := range s.Syncs {
			if c.sync != nil && c.sync.Failed && !sync.Failed && sync.Finished.Before(c.sync.time()) {
				c.earliest = sync.Finished.Truncate(time.Second)
			}
		}
		a.causes = append(a.causes, c)
	}

	// The order matters. A commit that reverts another looks like a heal, and a heal like the work of any commit before it.
	a.explain(true)
	for _, moment := range s.Heals {
		heals[moment.Object] = append(heals[moment.Object], moment)
	}
	for _, writes := range a.writes {
		matchHeals(writes)
	}
	for key := range heals {
		a.writes[key] = healsOf(heals[key], a.writes[key])
	}
	a.explain(false)
	a.keys = slices.SortedFunc(maps.Keys(a.writes), cluster.Key.Compare)
	for _, key := range a.keys {
		for i := range s.Syncs {
			a.synced[&s.Syncs[i]] = append(a.synced[&s.Syncs[i]], s.Syncs[i].take(a.writes[key])...)
		}
		hideEchoes(a.writes[key])
	}
	// If the loop has synced one commit and nothing else, what it wrote is that commit's work.
	for _, c := range a.causes {
		if sync := c.sync; !c.Compared && sync != nil && sync.Automatic && len(sync.Commits) == 1 {
			for _, w := range a.synced[sync] {
				c.writes[w.Object] = w
			}
			c.Objects, a.synced[sync] = a.objectsOf(a.synced[sync]), nil
		}
	}
	return a
}

func (a *analysis) explain(exact bool) {
	for _, c := range a.causes {
		for _, object := range c.Objects {
			c.explain(object, a.writes[object.ID], exact)
		}
	}
	// Several commits may come in one write, so it is marked only once they have all been tried.
	for _, c := range a.causes {
		for _, w := range c.writes {
			w.told = true
		}
	}
}

// hideEchoes marks as told an applier's write that says nothing but its time, if another that is told has the same.
func hideEchoes(writes []*write) {
	for _, w := range writes {
		w.told = w.told || w.author.applies() && len(w.fields) == 0 && w.action == api.Update && slices.ContainsFunc(writes, func(other *write) bool {
			return other.told && other.coincides(w.Time)
		})
	}
}

func (a *analysis) objectsOf(writes []*write) (objects []api.ChangedObject) {
	for _, w := range writes {
		var m Mask
		if a.Mask != nil && len(w.fields) > 0 {
			m = a.Mask(w.Object)
		}
		shown := m.show(w.Object, w.fields)
		if last := len(objects) - 1; last >= 0 && objects[last].ID == w.Object {
			objects[last].Fields = append(objects[last].Fields, shown...)
		} else {
			objects = append(objects, api.ChangedObject{ID: w.Object, Action: w.action, Terminating: w.terminating, Fields: shown})
		}
	}
	return objects
}

// completed fills in what all entries of the subject have.
func (a *analysis) completed(entry api.ChangeEntry) Change {
	if entry.App, entry.Context = a.App, a.Context; len(entry.Objects) == 1 {
		entry.Object, entry.Fields = entry.Objects[0].ID, entry.Objects[0].Fields
	}
	return Change{ChangeEntry: entry}
}

func (a *analysis) ofCause(c *cause) Change {
	change := a.completed(c.ChangeEntry)
	if c.Via == api.ViaHelm {
		change.Undo, change.NoUndo = a.undoRelease(c)
		return change
	}
	applied, known := c.applied()
	change.Time, change.unapplied, change.progress = applied, !known || c.Pending, c.Progress
	// The commits that follow one which breaks the render do not render either.
	at := slices.Index(a.causes, c)
	change.breaks = c.Unrenderable && (at == 0 || !a.causes[at-1].Unrenderable)
	switch {
	case c.Compared && len(c.Objects) == 0:
		change.Notes = append(slices.Clip(change.Notes), "It changes none of the rendered objects.")
	case c.Pending && known:
		change.Notes = append(slices.Clip(change.Notes), "The app has gone back to a revision without it.")
		change.Standing = api.RolledBack
	case c.Pending:
		change.Notes = append(slices.Clip(change.Notes), "It has not been applied.")
		change.Standing = api.NotApplied
	case !known:
		change.Notes = append(slices.Clip(change.Notes), "Nothing shows that it has been applied.")
		if c.Attempted && c.sync != nil && c.sync.Failed {
			change.Standing = api.SyncFailed
		} else if c.Attempted {
			change.Standing = api.NotApplied
		}
	case applied.Sub(c.Time) >= time.Minute:
		change.Notes = append(slices.Clip(change.Notes), "It was committed "+text.Age(applied.Sub(c.Time))+" before it was applied.")
	}
	change.Undo, change.NoUndo = a.undoCommit(c, known && !c.Pending)
	return change
}

func (a *analysis) ofSync(s *Sync) (change Change, news bool) {
	entry := api.ChangeEntry{Time: s.time(), By: s.By, Via: api.ViaSync, Summary: s.summary(), Objects: a.objectsOf(a.synced[s])}
	if len(s.Commits) == 1 {
		entry.Commit = s.Commits[0]
	}
	if s.Detail != "" {
		entry.Notes = []string{text.Unwrap(text.Abridge(s.Detail))}
	}
	entry.Undo, entry.NoUndo = a.undoSync(s)
	return a.completed(entry), !s.Automatic || s.Failed || !a.Traced || len(entry.Objects) > 0
}

// ofOthers gives the entries of the writes that nothing else tells. What one manager applies or makes in one go is one entry.
func (a *analysis) ofOthers() (all []Change) {
	var others []*write
	for _, key := range a.keys {
		for _, w := range a.writes[key] {
			if !w.told && !w.undated {
				others = append(others, w)
			}
		}
	}
	slices.SortStableFunc(others, func(x, y *write) int { return x.Time.Truncate(time.Second).Compare(y.Time.Truncate(time.Second)) })
	type act struct {
		author    author
		namespace string
	}
	var groups [][]*write
	open := map[act]int{}
	for _, w := range others {
		by := act{w.author, w.Object.Namespace}
		if a.App.Name != "" {
			by.namespace = ""
		}
		switch i, begun := open[by]; {
		case !w.author.applies() && (w.action != api.Create || w.author.unknown()):
			groups = append(groups, []*write{w})
		case begun && near(groups[i][len(groups[i])-1].Time, w.Time) && !slices.ContainsFunc(groups[i], func(other *write) bool { return other.Object == w.Object }):
			groups[i] = append(groups[i], w)
		default:
			open[by], groups = len(groups), append(groups, []*write{w})
		}
	}
	for _, group := range groups {
		change := a.ofWrite(group[0])
		if len(group) > 1 {
			change.Objects, change.Object, change.Fields, change.Notes = a.objectsOf(group), cluster.Key{}, nil, nil
			change.Summary = "created"
			if group[0].author.applies() {
				change.Summary, change.Undo, change.NoUndo = "applied", nil, "No commit or sync that is on record explains it. Restore what it was applied from."
			}
		}
		all = append(all, change)
	}
	return all
}

func (a *analysis) ofWrite(w *write) Change {
	change := a.completed(api.ChangeEntry{Time: w.Time, By: w.author.name, Via: w.via(), Objects: a.objectsOf([]*write{w}), Healed: w.healed()})
	if change.Healed && !w.heal.author.applies() {
		// Nothing says that a controller has put it back.
		change.Healed, change.Standing, change.unapplied = false, api.Undone, true
	}
	change.Summary = change.Objects[0].String()
	switch {
	case w.restarts():
		change.Summary = api.KindAndName(w.Object) + " restarted"
	case w.witness == revision && len(w.fields) == 0:
		change.Summary = api.KindAndName(w.Object) + " rolled out"
	}
	change.Notes = w.notes()
	change.Undo, change.NoUndo = a.undoWrite(w)
	return change
}

func (w *write) via() api.Via {
	switch rolls := w.witness == revision || slices.ContainsFunc(w.fields, field.inTemplate); {
	case w.author.kind == api.WriterAutoscaler:
		return api.ViaAutoscaler
	case w.author.kind == api.WriterHelm || strings.HasPrefix(w.author.name, "helm-"):
		return api.ViaHelm
	case w.author.applies():
		return api.ViaSync
	case w.author.kind == api.WriterOperator && !rolls:
		return api.ViaSync
	case w.author.kind == api.WriterOperator, w.author.unknown() && (rolls || w.scales()):
		return api.ViaRollout
	}
	return api.ViaHand
}

func (w *write) notes() (notes []string) {
	if w.note != "" {
		notes = append(notes, w.note)
	}
	if w.heal != nil {
		note := cmp.Or(w.heal.author.name, "A later write") + " has put it back"
		if !w.healed() {
			note = cmp.Or(w.heal.author.name, "A later write") + " has put a part of it back"
		}
		if after := w.heal.Time.Sub(w.Time); after >= time.Second && !w.heal.undated {
			note += ", after " + text.Age(after)
		}
		notes = append(notes, note+".")
	}
	switch unkept := slices.DeleteFunc(slices.Clone(w.fields), func(f field) bool { return f.before.known }); {
	case w.witness == claim && w.action == api.Update && len(w.fields) == 0:
		notes = append(notes, "This is the last write of "+w.author.name+". Nothing has kept which of its fields that changed.")
	case len(unkept) > 0 && w.owned != nil && len(w.fields) > 1:
		notes = append(notes, "This is the last write of "+w.author.name+". It may have set the fields without an old value at an earlier time.")
	}
	if w.author.unknown() && !w.Time.IsZero() {
		notes = append(notes, "Nothing has kept who did it.")
	}
	return notes
}
