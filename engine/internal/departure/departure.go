// Package departure has the rules that say how an app departs from plain GitOps: what belongs in a handover, and who it is due to.
//
// It is pure: it has no lock, client or clock. The package handover and the drivers gather its facts.
package departure

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Facts are all that the rules know of one app.
type Facts struct {
	App *api.App
	Steering
	// UpToDate says that the last sync has succeeded, and that no later commit has changed the app's files.
	UpToDate bool
	Branches []sources.KeptBranch
	// Resource is the app's custom resource, if it has one.
	Resource api.ObjectID
	// Deletions say since when objects that the source has are being deleted.
	Deletions map[api.ObjectID]time.Time
	// Acts are entries of the app's timeline, oldest first. They are needed only if HasRemovals.
	Acts []record.Moment

	// switched has the fields that are items of their own, of any app.
	switched map[placed][]string
}

// placed is an object in a context.
type placed struct {
	context string
	object  api.ObjectID
}

// switchedIn lists the paths of the switches that are items. A parent app has them as differences, too.
func switchedIn(apps []Facts) map[placed][]string {
	paths := map[placed][]string{}
	for _, f := range apps {
		for _, s := range f.Switches {
			at := placed{f.App.ID.Context, cmp.Or(s.Object, f.Resource)}
			if s.On == OnObjects {
				at.context = f.App.Destination
			}
			if s.departs() {
				paths[at] = append(paths[at], s.Path.String())
			}
		}
	}
	return paths
}

// Steering is what only an app's driver knows.
type Steering struct {
	Switches []Switch
	Stops    []Stop
	Rollback *Rollback
	// SyncsApp, SyncsObject and Keeps say which actions would be accepted now.
	SyncsApp, SyncsObject, Keeps bool
	// Unattended says that the app asks for automatic syncs, and that no process makes them.
	Unattended bool
	// Gaps say what could not be checked, a sentence each.
	Gaps []string
}

// Stop is something outside an app that keeps it from syncing by itself, such as a controller without replicas.
type Stop struct {
	Object         api.ObjectID
	Detail, Remedy string
	By, Reason     string
	Since, Until   time.Time
}

var rules = []func(Facts) []api.HandoverItem{holds, switches, stops, rollback, handEdits, branches}

var order = []api.Departure{
	api.DeparturePause, api.DepartureSelfHealOff, api.DepartureManualSync, api.DepartureRollback, api.DepartureHandEdit, api.DepartureUnmergedBranch,
}

// Of applies the rules to some apps.
func Of(apps []Facts, now time.Time) *api.Handover {
	h := &api.Handover{Time: now, Apps: len(apps)}
	var manual, unattended, loading, uncompared []string
	shared, switched := map[cause]int{}, switchedIn(apps)
	for _, f := range apps {
		f.switched = switched
		id := f.App.ID
		if !slices.Contains(h.Contexts, id.Context) {
			h.Contexts = append(h.Contexts, id.Context)
		}
		for _, rule := range rules {
			for _, item := range rule(f) {
				item.Apps, item.By, item.Reason = []api.AppID{id}, cmp.Or(item.By, api.Unknown), cmp.Or(item.Reason, api.Unknown)
				key, mayShare := causeOf(item)
				if i, has := shared[key]; has && mayShare {
					h.Items[i].Apps = append(h.Items[i].Apps, id)
					continue
				}
				shared[key], h.Items = len(h.Items), append(h.Items, item)
			}
		}
		name := func(list *[]string, belongs bool) {
			if belongs {
				*list = append(*list, id.Name)
			}
		}
		name(&manual, slices.ContainsFunc(f.Switches, Switch.isManualByDesign))
		name(&unattended, f.Unattended)
		name(&loading, !f.App.Settled)
		name(&uncompared, f.App.Settled && f.App.Managed() && f.App.NotCompared != nil)
		h.Gaps = append(h.Gaps, f.Gaps...)
	}
	slices.SortStableFunc(h.Items, func(a, b api.HandoverItem) int {
		return cmp.Or(slices.Index(order, a.What)-slices.Index(order, b.What), b.Since.Compare(a.Since))
	})
	h.Notes = slices.Concat(about("Synced by hand, as declared or as always", manual), about("Auto-sync is asked for, but no console or runner follows", unattended))
	slices.Sort(h.Gaps)
	h.Gaps = slices.Concat(about("Still loading", loading), about("Not compared with a source, so hand edits may be missing", uncompared), slices.Compact(h.Gaps))
	return h
}

// cause is the same for the items that several apps have from one object or branch.
type cause struct {
	what            api.Departure
	context, detail string
	object          api.ObjectID
	since           int64
}

func causeOf(item api.HandoverItem) (_ cause, mayShare bool) {
	outside := item.Object != api.ObjectID{} && item.What != api.DepartureHandEdit || item.What == api.DepartureUnmergedBranch
	return cause{item.What, item.Apps[0].Context, item.Detail, item.Object, item.Since.Unix()}, outside && len(item.Ends) == 0
}

func about(lead string, apps []string) []string {
	if len(apps) == 0 {
		return nil
	}
	return []string{lead + ": " + listed(apps, 10) + "."}
}

func listed(names []string, most int) string {
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + text.Count(len(names)-most, "other")
	}
	return strings.Join(names, ", ")
}

// holds are those that reconsole has stored. A pause by other means has no time, and is among the switches.
func holds(f Facts) (items []api.HandoverItem) {
	add := func(hold *api.Hold, item api.HandoverItem, end api.Offer) {
		if hold != nil && !hold.Since.IsZero() {
			item.By, item.Reason, item.Since, item.Until, item.Ends = hold.By, hold.Reason, hold.Since, hold.Until, []api.Offer{end}
			items = append(items, item)
		}
	}
	app := f.App
	add(app.Pause, api.HandoverItem{What: api.DeparturePause, Detail: "the app is paused"}, ending(app.ID, api.DeparturePause))
	add(app.SelfHealOff, api.HandoverItem{What: api.DepartureSelfHealOff, Detail: "self-heal is off"}, ending(app.ID, api.DepartureSelfHealOff))
	for _, r := range app.Resources {
		name := api.KindAndName(r.ID)
		add(r.Pause, api.HandoverItem{What: api.DeparturePause, Object: r.ID, Detail: name + " is paused"},
			api.Offer{Label: "Resume " + name, Action: api.Resume{App: app.ID, Object: &r.ID}})
	}
	return items
}

func ending(app api.AppID, what api.Departure) api.Offer {
	if what == api.DepartureSelfHealOff {
		return api.Offer{Label: "Switch self-heal on", Action: api.Resume{App: app, SelfHealOnly: true}}
	}
	return api.Offer{Label: "Resume", Action: api.Resume{App: app}}
}

func stops(f Facts) (items []api.HandoverItem) {
	for _, s := range f.Stops {
		items = append(items, api.HandoverItem{
			What: api.DepartureManualSync, Object: s.Object, Detail: s.Detail, By: s.By, Reason: s.Reason, Since: s.Since, Until: s.Until, Remedy: s.Remedy,
		})
	}
	return items
}

func branches(f Facts) (items []api.HandoverItem) {
	for _, branch := range f.Branches {
		item := api.HandoverItem{
			What: api.DepartureUnmergedBranch, By: branch.Author, Reason: branch.Subject, Since: branch.Time,
			Detail: branch.Name + " awaits its merge", Remedy: "Merge it in " + branch.Repository + ", or delete it there.",
		}
		if branch.PushCommand != "" {
			item.Detail = branch.Name + " is only on this machine"
			item.Remedy = "Push it with `" + branch.PushCommand + "`, or drop it with `" + branch.DropCommand + "`."
		}
		items = append(items, item)
	}
	return items
}
