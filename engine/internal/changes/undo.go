package changes

import (
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/text"
)

// Means are what an app's driver can do to take a change back.
type Means struct {
	Syncs, Settles, RollsBack bool
	// Now gives one of the app's objects. It is nil for the objects of no app.
	Now func(cluster.Key) Present
}

// Present is an object as it is now.
type Present struct {
	// Live is nil if the object is gone, or is not the app's.
	Live *cluster.Object
	// InSource says that the source has it, and Differing are the fields in which it differs from that.
	InSource  bool
	Differing []diff.Field
}

func (a *analysis) undoWrite(w *write) (offers []api.Offer, noUndo string) {
	switch {
	case w.healed():
		return nil, "It has been put back already."
	case w.restarts():
		return nil, "A restart cannot be taken back."
	case w.author.kind == api.WriterAutoscaler:
		return nil, "The autoscaler would scale it again. Set its minimum and maximum instead."
	case w.author.kind == api.WriterOperator:
		return nil, "Its operator would write it again. Change the resource that it is made from."
	case w.action == api.Create:
		return nil, "It made a new object. Delete that the way it was made: in its source, or with kubectl."
	case a.Means.Now == nil && w.action == api.Prune:
		return nil, "No app here has this object, so reconsole has nothing to make it from. Apply it again."
	case a.Means.Now == nil:
		return nil, "No app here has this object, so it is not patched here. Use kubectl."
	}
	now := a.Means.Now(w.Object)
	sync := []api.Offer{{Label: "Sync " + a.App.Name + ", which applies the source's version", Action: api.Sync{App: a.App}}}
	switch gone := now.Live == nil; {
	case w.action == api.Prune && gone && now.InSource && a.Means.Syncs:
		return sync, ""
	case w.action == api.Prune && gone:
		return nil, "No sync brings it back. Put it into the source, or apply it again."
	case w.action == api.Prune && now.Live.Terminating:
		return nil, "A deletion cannot be stopped once it has begun."
	case w.action == api.Prune:
		return nil, "It has been made again."
	case gone:
		return nil, "The object is gone, or is no longer the app's."
	}
	if offer, can := a.putBack("Put the old values back", now.Live, w.swaps()); can {
		return []api.Offer{offer}, ""
	}
	drift := slices.DeleteFunc(slices.Clone(now.Differing), func(f diff.Field) bool {
		return !slices.Contains([]diff.Fate{diff.Revert, diff.Conflict, diff.Stay}, f.Fate) || !w.wrote(f)
	})
	if offers = a.toSource(now.Live, drift); offers != nil {
		return offers, ""
	}
	switch {
	case len(drift) > 0 && a.Means.Syncs:
		return sync, ""
	case w.Object.Is("", "Secret"):
		return nil, "A Secret is not edited here, since its values are never shown. Use `kubectl edit`."
	case w.swaps() == nil:
		return nil, "Nothing has kept the old values, and the source has no others. Edit the object, or its source."
	}
	return nil, "Its fields have been changed again since. Undo the later change first."
}

// wrote reports whether a differing field has its live value from this write, or from its manager.
func (w *write) wrote(f diff.Field) bool {
	if len(w.fields) == 0 {
		return w.owned != nil && owns(w.owned.Fields, f.Path)
	}
	return slices.ContainsFunc(w.fields, func(ours field) bool {
		id := fields.IDOf(ours.path)
		return id == f.ID && !ours.after.contradicts(known(f.Live)) || id != f.ID && (id.Under(f.ID) || f.ID.Under(id))
	})
}

// swaps take back what of the write still stands. They are nil unless all its old values are known.
func (w *write) swaps() (swaps []api.Swap) {
	for _, f := range w.fields {
		if !f.before.known || !f.after.known {
			return nil
		}
		if !w.reverted[fields.IDOf(f.path)] {
			swaps = append(swaps, api.Swap{Path: f.path, From: f.after.content, To: f.before.content})
		}
	}
	return swaps
}

// putBack offers a patch, if the live object still has the values that it is to replace.
func (a *analysis) putBack(label string, live *cluster.Object, swaps []api.Swap) (offer api.Offer, can bool) {
	if live == nil || len(swaps) == 0 || live.Key.Is("", "Secret") {
		return offer, false
	}
	content := live.Content()
	for _, swap := range swaps {
		if now, _ := fields.Get(content, swap.Path); !fields.Equal(now, swap.From) {
			return offer, false
		}
	}
	return api.Offer{Label: label, Action: api.Patch{App: a.App, Object: live.Key, UID: live.UID, Edit: api.PutBackOf(swaps)}}, true
}

// toSource offers to give drifted fields the source's values, for a change whose old values nothing has kept.
func (a *analysis) toSource(live *cluster.Object, drift []diff.Field) []api.Offer {
	const label = "Set the source's values, since nothing has kept the old ones"
	if len(drift) == 1 && a.Means.Settles {
		settle := api.Settle{App: a.App, Object: live.Key, Path: drift[0].Path.String(), Way: api.Take}
		if drift[0].Fate == diff.Stay {
			settle.Way = api.Drop
		}
		return []api.Offer{{Label: label, Action: settle}}
	}
	var swaps []api.Swap
	for _, f := range drift {
		swaps = append(swaps, api.Swap{Path: f.Path, From: f.Live, To: f.Desired})
	}
	if offer, can := a.putBack(label, live, swaps); can {
		return []api.Offer{offer}
	}
	return nil
}

func (a *analysis) undoCommit(c *cause, applied bool) (offers []api.Offer, noUndo string) {
	revert := "Revert it in Git: git revert " + text.Revision(c.Commit)
	if c.Pending || !applied && c.sync == nil {
		return nil, revert
	}
	at := slices.IndexFunc(a.Syncs, func(s Sync) bool { return slices.Contains(s.Commits, c.Commit) })
	if at < 0 {
		// Its sync has not ended, so the history does not have it yet.
		at = len(a.Syncs)
		for at > 0 && !a.Syncs[at-1].time().Before(c.Time) {
			at--
		}
	}
	offers = a.rollBackBefore(at)
	if writes := slices.Collect(maps.Values(c.writes)); len(c.Objects) == 1 && len(writes) == 1 && a.Means.Now != nil {
		if offer, can := a.putBack("Patch the old values back, until the source is mended", a.Means.Now(writes[0].Object).Live, writes[0].swaps()); can {
			offers = append(offers, offer)
		}
	}
	switch {
	case offers != nil:
		return offers, ""
	case a.Means.RollsBack:
		return nil, "The history has no sync before it to go back to. " + revert
	}
	return nil, "This app cannot be rolled back. " + revert
}

func (a *analysis) undoSync(s *Sync) (offers []api.Offer, noUndo string) {
	for i := range a.Syncs {
		if &a.Syncs[i] == s {
			offers = a.rollBackBefore(i)
		}
	}
	switch {
	case offers != nil:
		return offers, ""
	case a.Means.RollsBack:
		return nil, "The history has no other revision before it to go back to."
	}
	return nil, "This app cannot be rolled back. Restore its source, and sync."
}

// rollBackBefore offers the revision that the app had before the sync at an index, unless it has that now.
func (a *analysis) rollBackBefore(at int) []api.Offer {
	for _, earlier := range slices.Backward(a.Syncs[:at]) {
		if earlier.Failed || earlier.Finished.IsZero() {
			continue
		}
		last := a.Syncs[len(a.Syncs)-1]
		if !a.Means.RollsBack || at < len(a.Syncs) && (earlier.Revision == a.Syncs[at].Revision || earlier.Revision == last.Revision) {
			return nil
		}
		label := "Roll back to " + text.Revision(earlier.Revision)
		if at < len(a.Syncs) && (last.Revision != a.Syncs[at].Revision || len(last.Commits) > 1) {
			label += ", which undoes other commits too"
		}
		return []api.Offer{{Label: label, Action: api.Rollback{App: a.App, Revision: earlier.Revision}}}
	}
	return nil
}

func (a *analysis) undoRelease(c *cause) (offers []api.Offer, noUndo string) {
	switch {
	case c.Previous == "":
		return nil, "Helm keeps no release before it to go back to."
	case a.App.Name == "":
		return nil, "No app here has this release. Use `helm rollback`."
	case !a.Means.RollsBack:
		return nil, "Its controller would upgrade it again. Revert the change of its values or chart in their source."
	}
	return []api.Offer{{Label: "Roll back to release " + c.Previous, Action: api.Rollback{App: a.App, Revision: c.Previous}}}, ""
}
