package compare

import (
	"cmp"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/managers"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// Resource gives the result as snapshots and previews show it, with a Secret's values masked.
func (r *Result) Resource(stored *record.Record) *api.Resource {
	view := &api.Resource{
		ID: r.Key, Sync: api.OutOfSync, Action: r.Action, Method: r.Method, Problem: r.Problem, Note: r.Note, Warnings: r.Warnings, Fight: r.Fight,
		Health: api.Health(r.Health.Status), HealthReason: r.Health.Reason, Fields: r.fieldViews(r.Diff.Fields),
		OwnershipOnly: r.Action == api.None && r.Diff.OwnershipOnly, Unknown: r.Unknown,
	}
	for i, field := range r.Diff.Fields {
		view.Fields[i].Caveat = cmp.Or(view.Fields[i].Caveat, r.Kept[field.ID])
	}
	if r.Live != nil {
		view.UID, view.ResourceVersion = r.Live.UID, r.Live.ResourceVersion
	}
	if r.Terminating() {
		view.Deletion = prune.BeingDeleted(r.Live)
		view.Note = cmp.Or(view.Note, "is "+view.Deletion)
	}
	if m := r.Manifest; m != nil {
		view.File, view.Line, view.Wave = m.File, m.Line, m.Wave
		if r.Terminating() && r.Action == api.None {
			view.Action, view.OwnershipOnly = api.Create, false
		}
		if r.Terminating() {
			view.Note = "is " + view.Deletion + "; the source still has it"
		}
		if view.Action == api.Create && r.Problem == nil && stored.Inventory[r.Key].Digest == m.Digest {
			if r.Live == nil {
				view.Note = "was deleted; the source still has it"
			}
			if m.Expires() {
				view.Action, view.Health, view.Note = api.None, api.Healthy, "has run and expired"
			}
		}
	}
	view.Note = cmp.Or(r.generatedNote(stored), view.Note)
	if view.Action == api.Create && r.mayAwaitSharers(stored) {
		view.Caveat = "may need a sync by hand, since it shares a generated value"
	}
	switch {
	case view.Action == api.ChangeUnknown:
		view.Sync = api.SyncUnknown
	case view.Action == api.None || r.Prune.Extraneous:
		view.Sync = api.Synced
	}
	return view
}

// ResourceWith is Resource with only some of the fields, and without a word on what the loop keeps.
func (r *Result) ResourceWith(stored *record.Record, shown []diff.Field) *api.Resource {
	view := r.Resource(stored)
	view.Fields = r.fieldViews(shown)
	return view
}

func (r *Result) fieldViews(differing []diff.Field) []api.Field {
	var views []api.Field
	stencil := r.Stencil()
	for _, field := range differing {
		view := api.Field{
			Path: field.Path.String(), Segments: fields.Segments(field.Path), Fate: api.Fate(field.Fate), Owners: Owners(field.Owners),
			Live:    mask.Value(r.Key, field.Path, stencil.Value(field.Path, field.Live, mask.Live), mask.Live),
			Desired: mask.Value(r.Key, field.Path, stencil.Value(field.Path, field.Desired, mask.Desired), mask.Desired),
		}
		if field.Fate != diff.Ignored || field.Desired != nil {
			view.Caveat = cmp.Or(r.Caveats[field.Fate], field.Caveat)
		}
		if field.Autoscaled {
			view.Autoscaler = cmp.Or(r.Fingerprint.Autoscaler, "one that cannot be read")
		} else if field.ID == fields.IDOf(ReplicasPath) {
			view.Autoscaler = r.knownAutoscaler().Key.Name
		}
		for i, owner := range view.Owners {
			view.Owners[i].Writer = managers.Identify(owner, r.knownAutoscaler())
		}
		views = append(views, view)
	}
	return views
}

// Owners gives the claims on a field as snapshots show them.
func Owners(claims fields.Claims) []api.Owner {
	var owners []api.Owner
	for _, claim := range claims {
		owner := api.Owner{Manager: claim.Manager, Operation: string(claim.Operation), Subresource: claim.Subresource}
		if claim.Time != nil {
			owner.Time = claim.Time.Time
		}
		owner.Writer = managers.Identify(owner, managers.Autoscaler{})
		owners = append(owners, owner)
	}
	return owners
}
