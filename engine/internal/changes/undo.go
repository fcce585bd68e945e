package changes

import (
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/text"
)

// mostPatches is for how many of a commit's objects a patch is offered.
const mostPatches = 8

// Means are what an app's driver can do to take a change back.
type Means struct {
	Syncs, Settles, RollsBack bool
	// RevertsDefinition says that the app is declared in the source of another.
	RevertsDefinition bool
	// Syncing says that a sync is running, so that no other can start.
	Syncing bool
	// Now gives one of the subject's objects. It may be nil.
	Now func(cluster.Key) Present
}

func (m Means) now(key cluster.Key) Present {
	if m.Now == nil {
		return Present{}
	}
	return m.Now(key)
}

// Present is an object as it is now.
type Present struct {
	// App is the one through which it is patched. It is zero if there is none.
	App api.AppID
	// Live is nil if the object is gone, or is not followed.
	Live *cluster.Object
	// InSource says that the source has it, and Differing are the fields in which it differs from that.
	InSource  bool
	Differing []diff.Field
}

// withoutSyncs takes away the offers that a running sync stands in the way of.
func (c *Change) withoutSyncs() {
	had := len(c.Undo)
	c.Undo = slices.DeleteFunc(slices.Clone(c.Undo), func(offer api.Offer) bool {
		_, syncs := offer.Action.(api.Sync)
		_, rollsBack := offer.Action.(api.Rollback)
		return syncs || rollsBack
	})
	if had > 0 && len(c.Undo) == 0 {
		c.Undo, c.NoUndo = nil, "A sync of the app is running. Wait for its end, or cancel it."
	}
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
	case a.App.Name == "" && w.action == api.Prune:
		return nil, "No app here has this object, so reconsole has nothing to make it from. Apply it again."
	}
	now := a.Means.now(w.Object)
	if offer, can := putBack("Put the old values back", now, w.swaps()); can {
		return []api.Offer{offer}, ""
	} else if a.App.Name == "" {
		return nil, "No app here has this object, so no source has other values for it. Edit it with kubectl."
	}
	sync := []api.Offer{{Label: "Sync the app, to get the source's version", Action: api.Sync{App: a.App}}}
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
	drift := slices.DeleteFunc(slices.Clone(now.Differing), func(f diff.Field) bool {
		return !slices.Contains([]diff.Fate{diff.Revert, diff.Conflict, diff.Stay}, f.Fate) || !w.wrote(f)
	})
	if offers = a.toSource(now, drift); offers != nil {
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
func putBack(label string, now Present, swaps []api.Swap) (offer api.Offer, can bool) {
	live := now.Live
	if live == nil || now.App.Name == "" || len(swaps) == 0 || live.Key.Is("", "Secret") {
		return offer, false
	}
	content := live.Content()
	for _, swap := range swaps {
		if has, _ := fields.Get(content, swap.Path); !fields.Equal(has, swap.From) {
			return offer, false
		}
	}
	return api.Offer{Label: label, Action: api.Patch{App: now.App, Object: live.Key, UID: live.UID, Edit: api.PutBackOf(swaps)}}, true
}

// toSource offers to give drifted fields the source's values, for a change whose old values nothing has kept.
func (a *analysis) toSource(now Present, drift []diff.Field) []api.Offer {
	const label = "Set the source's values"
	if len(drift) == 1 && a.Means.Settles {
		settle := api.Settle{App: a.App, Object: now.Live.Key, Path: drift[0].Path.String(), Way: api.Take}
		if drift[0].Fate == diff.Stay {
			settle.Way = api.Drop
		}
		return []api.Offer{{Label: label, Action: settle}}
	}
	var swaps []api.Swap
	for _, f := range drift {
		swaps = append(swaps, api.Swap{Path: f.Path, From: f.Live, To: f.Desired})
	}
	if offer, can := putBack(label, now, swaps); can {
		return []api.Offer{offer}
	}
	return nil
}

func (a *analysis) undoCommit(c *cause, applied bool) (offers []api.Offer, noUndo string) {
	revert := "Revert it in Git: git revert " + text.Revision(c.Commit)
	if c.Pending || !applied && c.sync == nil {
		if offers = a.revertBefore(c); offers != nil {
			return offers, ""
		}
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
	offers = append(a.rollBackBefore(at), a.revertBefore(c)...)
	for _, object := range c.Objects {
		if object.Action != api.Update || len(offers) > mostPatches {
			continue
		}
		var swaps []api.Swap
		now := a.Means.now(object.ID)
		if w := c.writes[object.ID]; w != nil && !slices.ContainsFunc(a.causes, func(other *cause) bool { return other != c && other.writes[object.ID] == w }) {
			swaps = w.swaps()
		}
		if swaps == nil && now.Live != nil {
			swaps = swapsOf(object.Fields, now.Live)
		}
		if offer, can := putBack("Patch "+api.KindAndName(object.ID)+" back", now, swaps); can {
			// The source still has the new values, and the loop would write them again.
			patch, _ := offer.Action.(api.Patch)
			patch.StopSelfHeal, patch.Reason = true, "took back "+text.Revision(c.Commit)+" with a patch"
			offers = append(offers, api.Offer{Label: offer.Label, Action: patch})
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

// swapsOf take back a commit's fields where no write has kept their values. They are nil unless the live object has each
// field with the commit's value, which also tells whether the old one is a text.
func swapsOf(changed []api.ChangedField, live *cluster.Object) (swaps []api.Swap) {
	claims, _ := fields.ParseClaims(live.JSON)
	paths, content := map[string]fields.Path{}, live.Content()
	for _, c := range claims {
		for _, path := range fields.Paths(c.Fields) {
			paths[path.String()] = path
		}
	}
	for _, f := range changed {
		now, has := fields.Get(content, paths[f.Path])
		if paths[f.Path] == nil || !has || f.Before == nil || f.After == nil || *known(now).spelt() != *f.After || strings.Contains(*f.Before, mask.Live) {
			return nil
		}
		swap := api.Swap{Path: paths[f.Path], From: now}
		if _, isText := now.(string); *f.Before != "" && (isText && *f.Before != `""` || kjson.Unmarshal([]byte(*f.Before), &swap.To) != nil) {
			swap.To = *f.Before
		}
		swaps = append(swaps, swap)
	}
	return swaps
}

func (a *analysis) undoSync(s *Sync) (offers []api.Offer, noUndo string) {
	for i := range a.Syncs {
		if &a.Syncs[i] == s {
			offers = a.rollBackBefore(i)
		}
	}
	if first := slices.IndexFunc(a.causes, func(c *cause) bool { return slices.Contains(s.Commits, c.Commit) }); first >= 0 {
		offers = append(offers, a.revertBefore(a.causes[first])...)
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
			label += ", with other commits"
		}
		return []api.Offer{{Label: label, Action: api.Rollback{App: a.App, Revision: earlier.Revision}}}
	}
	return nil
}

// revertBefore offers to take the app's files back to what they were before a commit, unless that did not render.
func (a *analysis) revertBefore(c *cause) []api.Offer {
	at := slices.Index(a.causes, c)
	if !c.Revertible || c.Unrenderable && at > 0 && a.causes[at-1].Unrenderable {
		return nil
	}
	label := "Revert it in Git"
	if slices.ContainsFunc(a.causes[at+1:], func(later *cause) bool { return later.Via == api.ViaCommit }) {
		label += ", with later commits"
	}
	return []api.Offer{{Label: label, Action: api.Revert{App: a.App, Revision: c.Commit, Before: true}}}
}

func (a *analysis) undoRelease(c *cause) (offers []api.Offer, noUndo string) {
	switch {
	case c.Previous == "":
		return nil, "Helm keeps no release before it to go back to."
	case a.App.Name == "":
		return nil, "No app here has this release. Use `helm rollback`."
	case !a.Means.RollsBack && a.Means.RevertsDefinition:
		return []api.Offer{{Label: "Revert in Git to release " + c.Previous, Action: api.Revert{App: a.App, Revision: c.Previous}}}, ""
	case !a.Means.RollsBack:
		return nil, "Its controller would upgrade it again. Revert the change of its values or chart in their source."
	}
	return []api.Offer{{Label: "Roll back to release " + c.Previous, Action: api.Rollback{App: a.App, Revision: c.Previous}}}, ""
}
