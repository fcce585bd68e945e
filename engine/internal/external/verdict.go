package external

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
)

// withoutSource falls back on the controller's own sync statuses. Only a change by hand that the controller has not
// seen yet overrules them.
func (o overlay) withoutSource(view *api.App) {
	view.Revision, view.Sync = o.Revision, api.SyncUnknown
	if o.Sync != "" && !o.Suspended {
		view.Sync = api.SyncStatus(o.Sync)
	}
	for i, ours := range view.Resources {
		if theirs := o.Objects[ours.ID]; theirs != "" {
			view.Resources[i] = withVerdict(*ours, api.SyncStatus(theirs), o.ReconciledAt, o.controller.Product())
		}
		if view.Resources[i].Action == api.Update {
			view.Sync = api.OutOfSync
		}
	}
}

// withVerdict gives an object the status that its controller has given it at some time.
// What was last applied does not change when a hotfix is kept in Git, since the controller then has nothing to apply.
// So a change that the controller has compared since, and calls synced, is in the source by now.
func withVerdict(r api.Resource, theirs api.SyncStatus, at time.Time, product string) *api.Resource {
	if r.Action == api.Update && theirs == api.Synced {
		r.Action, r.Fields = api.None, slices.Clone(r.Fields)
		for i, field := range r.Fields {
			// Both times are in whole seconds.
			seen := len(field.Owners) > 0 && !slices.ContainsFunc(field.Owners, func(o api.Owner) bool { return !o.Time.Add(time.Second).Before(at) })
			if field.Fate == api.FateRevert && seen {
				r.Fields[i].Fate, r.Fields[i].Caveat = api.FateStay, "stays: "+product+" has seen it, and says Synced"
			} else if field.Fate == api.FateRevert {
				r.Action = api.Update
			}
		}
	}
	if r.Action != api.Update {
		r.Sync = theirs
	}
	return &r
}
