package external

import (
	"cmp"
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
		theirs := verdict{api.SyncStatus(o.Objects[ours.ID]), o.ReconciledAt, o.controller.Product()}
		if view.Resources[i] = theirs.on(*ours); view.Resources[i].Action == api.Update {
			view.Sync = api.OutOfSync
		}
	}
}

// verdict is what a controller has said of one object at some time. Its status is empty if it has said nothing.
type verdict struct {
	status  api.SyncStatus
	at      time.Time
	product string
}

// on weighs the verdict against what differs from the last apply. That does not change when a hotfix is kept in Git,
// since the controller then has nothing to apply. So only the controller can tell whether a change by hand is drift.
func (v verdict) on(r api.Resource) *api.Resource {
	if r.Action != api.ChangeUnknown && v.status != api.OutOfSync {
		r.Action = api.None
		r.Fields = slices.DeleteFunc(slices.Clone(r.Fields), func(field api.Field) bool { return field.Fate == api.FateUnknown })
		for i := range r.Fields {
			switch field := &r.Fields[i]; {
			case field.Fate != api.FateRevert:
			case v.accepts(field):
				field.Fate, field.Caveat = api.FateStay, "stays: "+v.product+" has seen it, and says Synced"
			default:
				r.Action, field.Caveat = api.Update, "reverted, unless the source has it by now"
			}
		}
	}
	if r.Action == api.Update || v.status == "" {
		return &r
	}
	if r.Sync = v.status; v.status == api.OutOfSync && r.Health == api.Missing {
		r.Note = cmp.Or(r.Note, "does not exist, and "+v.product+" says OutOfSync: its next sync creates it")
	} else if v.status == api.OutOfSync {
		r.Note = cmp.Or(r.Note, v.product+" says OutOfSync; without the source, what its next sync changes is unknown")
	}
	return &r
}

// accepts reports whether the controller has compared the object since a field was written, and found nothing.
func (v verdict) accepts(field *api.Field) bool {
	// Both times are in whole seconds.
	later := func(o api.Owner) bool { return !o.Time.Add(time.Second).Before(v.at) }
	return v.status == api.Synced && len(field.Owners) > 0 && !slices.ContainsFunc(field.Owners, later)
}
