package changes

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
)

// Definition is the resource that defines an app, such as a HelmRelease or an Application.
type Definition struct {
	// Context has Resource and ValueObjects, the ConfigMaps from which it takes values.
	Context      string
	Resource     cluster.Key
	ValueObjects []cluster.Key
	// Releases are those of Helm that Flux has made of it, by the Summary of their entries.
	Releases map[string]Release
}

// Release is what a release's entry has only in words.
type Release struct {
	Number int
	// Compared says that the entry has all that differs from the release before. NewChart is only known then.
	Compared, NewChart bool
	Failed, RollsBack  bool
	ChartVersion       string
}

// Delivery is a release with the commits to its definition that it has brought, newest first.
type Delivery struct {
	App     api.AppID
	Release int
	Commits []Cause
}

// amendment is what one commit or edit does to one app's definition.
type amendment struct {
	// Change is the whole entry, and at its index. commit is zero for an edit.
	Change
	at     int
	commit Cause
	// objects are those of the definition.
	objects []api.ChangedObject
	// values have the paths of Helm's values. traces are their single texts and numbers, and those of other options.
	values, traces []api.ChangedField
	// opaque says that it may change the render in ways that values do not tell, as another chart does.
	opaque bool

	// delivered is the entry of what it has done to the app. It is nil until a release or a sync has brought it.
	delivered *Change
	// spent says that it has been brought with success. A failed release is tried again.
	spent bool
}

// JoinDefinitions lists each change of an app's definition under that app, with its share of the releases and syncs that it has
// caused. all are newest first, and so is the result. causes have the commits of each app.
func JoinDefinitions(all []Change, definitions map[api.AppID]Definition, causes func(api.AppID) []Cause) (joined []Change, deliveries []Delivery) {
	all = slices.Clone(all)
	touching, own := map[cluster.Key][]int{}, map[api.AppID][]int{}
	for i, change := range slices.Backward(all) {
		own[change.App] = append(own[change.App], i)
		for _, object := range change.Objects {
			touching[object.ID] = append(touching[object.ID], i)
		}
	}
	told, handedDown := map[int]bool{}, map[int][]cluster.Key{}
	var added []Change
	for _, app := range api.SortedIDs(definitions) {
		d := definitions[app]
		u := upgrades{app: app, Definition: d, amendments: d.amendments(app, all, touching, causes)}
		for _, i := range own[app] {
			if rest, remains := u.take(all[i]); remains {
				all[i] = rest
			} else {
				told[i] = true
			}
		}
		deliveries = append(deliveries, u.deliveries...)
		for _, a := range u.amendments {
			change, listed := a.entry(app, u.amendments)
			if !listed {
				continue
			}
			// One commit may change both an app's files and its definition.
			if same := slices.IndexFunc(own[app], func(i int) bool {
				return i != a.at && a.commit.Commit != "" && all[i].Via == api.ViaCommit && all[i].Commit == a.Commit
			}); same >= 0 {
				all[own[app][same]].include(change)
			} else {
				added = append(added, change)
			}
			// A parent that has yet to apply a commit whole may be failing on it.
			for _, object := range a.objects {
				if a.progress != Outstanding {
					handedDown[a.at] = append(handedDown[a.at], object.ID)
				}
			}
		}
	}
	for i, change := range all {
		if moved := handedDown[i]; moved != nil {
			change.setObjects(slices.DeleteFunc(slices.Clone(change.Objects), func(o api.ChangedObject) bool { return slices.Contains(moved, o.ID) }))
			told[i] = told[i] || len(change.Objects) == 0
		}
		if !told[i] {
			joined = append(joined, change)
		}
	}
	slices.Reverse(added)
	joined = append(added, joined...)
	slices.SortStableFunc(joined, NewestFirst)
	return joined, deliveries
}

// amendments are oldest first.
func (d Definition) amendments(app api.AppID, all []Change, touching map[cluster.Key][]int, causes func(api.AppID) []Cause) (found []*amendment) {
	keys := append([]cluster.Key{d.Resource}, d.ValueObjects...)
	var places []int
	for _, key := range keys {
		places = append(places, touching[key]...)
	}
	slices.Sort(places)
	for _, at := range slices.Backward(slices.Compact(places)) {
		a := &amendment{Change: all[at], at: at}
		// A controller's write only carries out a commit, and says nothing of who wanted it.
		if a.Context != d.Context && a.App != app || a.Via != api.ViaCommit && (a.Via != api.ViaHand || a.By == "") {
			continue
		}
		if a.Via == api.ViaCommit {
			known := causes(a.App)
			if i := slices.IndexFunc(known, func(c Cause) bool { return c.Commit == a.Commit }); i >= 0 {
				a.commit = known[i]
			}
		}
		for _, object := range a.Objects {
			if slices.Contains(keys, object.ID) && object.Action != api.Prune {
				a.read(object, object.ID == d.Resource)
			}
		}
		if len(a.objects) > 0 {
			found = append(found, a)
		}
	}
	return found
}

func (a *amendment) read(object api.ChangedObject, isResource bool) {
	a.objects, a.opaque = append(a.objects, object), a.opaque || len(object.Fields) == 0 && (a.Via == api.ViaCommit || !isResource)
	for _, f := range object.Fields {
		switch path, isValue := strings.CutPrefix(f.Path, ".spec.values."); {
		case isResource && isValue:
			f.Path = "." + path
			a.values = append(a.values, f)
		case isResource && renderOption.MatchString(f.Path):
			a.opaque = true
		case !isResource && strings.HasPrefix(f.Path, ".data."):
			values, isDocument := valuesIn(f)
			a.values, a.opaque = append(a.values, values...), a.opaque || !isDocument
		default:
			continue
		}
		a.traces = append(a.traces, tracesOf(f)...)
	}
}

// entry is the amendment as a change of the app. One that nothing has brought stays where it is, unless it is a commit that changes a spec or values.
func (a *amendment) entry(app api.AppID, all []*amendment) (change Change, listed bool) {
	if a.delivered != nil {
		change = *a.delivered
	} else {
		amends := slices.ContainsFunc(a.objects, func(o api.ChangedObject) bool {
			return slices.ContainsFunc(o.Fields, func(f api.ChangedField) bool { return !strings.HasPrefix(f.Path, ".metadata.") })
		})
		if a.Via != api.ViaCommit || a.progress == Outstanding || !amends || a.App == app && len(a.objects) < len(a.Objects) {
			return change, false
		}
		change = Change{ChangeEntry: a.ChangeEntry, unapplied: a.unapplied}
	}
	if len(change.Objects) == 0 || a.delivered == nil {
		change.setObjects(a.objects)
	}
	change.App, change.Undo, change.NoUndo = app, a.Undo, a.NoUndo
	if a.Via == api.ViaCommit {
		change.Undo = a.undo(app, all)
		if change.NoUndo = ""; change.Undo == nil {
			change.NoUndo = "Revert it in Git: git revert " + text.Revision(a.Commit)
		}
	}
	return change, true
}

// undo narrows the parent's ways back to the app's definition. A rollback of the parent would take its other apps along.
func (a *amendment) undo(app api.AppID, all []*amendment) (offers []api.Offer) {
	for _, offer := range a.Undo {
		switch action := offer.Action.(type) {
		case api.Revert:
			if a.objects[0].Action == api.Create {
				continue
			}
			label := "Revert it in Git"
			if slices.ContainsFunc(all[slices.Index(all, a)+1:], func(later *amendment) bool { return later.Via == api.ViaCommit }) {
				label += ", with later commits"
			}
			offers = append(offers, api.Offer{Label: label, Action: api.Revert{App: app, Revision: a.Commit, Before: true, Definition: true}})
		case api.Patch:
			if action.App != app && slices.ContainsFunc(a.objects, func(o api.ChangedObject) bool { return o.ID == action.Object }) {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

func (c *Change) setObjects(objects []api.ChangedObject) {
	if c.Objects, c.Object, c.Fields = objects, (cluster.Key{}), nil; len(objects) == 1 {
		c.Object, c.Fields = objects[0].ID, objects[0].Fields
	}
}

// include adds another's objects, fields, values and notes. It changes no slice that the entry had.
func (c *Change) include(other Change) {
	objects := slices.Clone(c.Objects)
	for _, object := range other.Objects {
		if i := slices.IndexFunc(objects, func(o api.ChangedObject) bool { return o.ID == object.ID }); i >= 0 {
			objects[i].Fields = withFields(objects[i].Fields, object.Fields)
		} else {
			objects = append(objects, object)
		}
	}
	c.setObjects(objects)
	c.Values = withFields(c.Values, other.Values)
	for _, note := range other.Notes {
		if !slices.Contains(c.Notes, note) {
			c.Notes = append(slices.Clip(c.Notes), note)
		}
	}
}

func withFields(had, more []api.ChangedField) []api.ChangedField {
	for _, f := range more {
		if !slices.ContainsFunc(had, func(other api.ChangedField) bool { return other.Path == f.Path }) {
			had = append(slices.Clip(had), f)
		}
	}
	return had
}
