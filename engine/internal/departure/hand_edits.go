package departure

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// edit is what one manager has changed by hand in an object.
type edit struct {
	owner  api.Owner
	fields []api.Field
}

// handEdits gives an item for each object and each manager that has edited it.
func handEdits(f Facts) (items []api.HandoverItem) {
	for _, r := range f.App.Resources {
		name := api.KindAndName(r.ID)
		if since, deleting := f.Deletions[r.ID]; deleting {
			items = append(items, api.HandoverItem{
				What: api.DepartureHandEdit, Object: r.ID, Since: since, Detail: name + " is " + r.Deletion,
				Remedy: "The source still has it, so a sync makes it again once it has gone.",
			})
		} else if r.Action == api.Create && r.Problem == nil && f.UpToDate {
			items = append(items, api.HandoverItem{What: api.DepartureHandEdit, Object: r.ID, Detail: name + " is gone, but its source has it", Ends: f.sync(r.ID)})
		}
		for _, e := range f.editsOf(r) {
			item := api.HandoverItem{What: api.DepartureHandEdit, Object: r.ID, By: strings.TrimPrefix(e.owner.Manager, api.PatchManager), Since: e.owner.Time}
			var paths, names []string
			for _, field := range e.fields {
				paths, names = append(paths, field.Path), append(names, shortPath(field))
			}
			item.Detail = name + " differs in " + listed(slices.Compact(names), 3)
			// An emergency patch has no reason of its own. It is that of the hold with which its author protects it.
			for _, hold := range []*api.Hold{f.App.SelfHealOff, f.App.Pause, r.Pause} {
				if hold != nil && e.owner.Manager == api.PatchManager+hold.By {
					item.Reason = hold.Reason
				}
			}
			if f.Keeps {
				item.Ends = []api.Offer{{Label: "Keep it in the source", Action: api.Keep{App: f.App.ID, Object: &r.ID, Paths: paths}}}
			}
			if slices.ContainsFunc(e.fields, func(field api.Field) bool { return field.Fate == api.FateRevert || field.Fate == api.FateChange }) {
				item.Ends = append(item.Ends, f.sync(r.ID)...)
			}
			items = append(items, item)
		}
	}
	return items
}

// shortPath leaves out the way to a Pod's template, which is the same in most edits.
func shortPath(field api.Field) string {
	return strings.TrimPrefix(strings.TrimPrefix(field.Path, ".spec.template.spec"), ".")
}

func (f Facts) sync(object api.ObjectID) []api.Offer {
	switch {
	case f.SyncsObject:
		return []api.Offer{{Label: "Undo it: sync " + api.KindAndName(object), Action: api.Sync{App: f.App.ID, Objects: []api.ObjectID{object}}}}
	case f.SyncsApp:
		return []api.Offer{{Label: "Undo it: sync the whole app", Action: api.Sync{App: f.App.ID}}}
	}
	return nil
}

// HasRemovals reports whether someone has removed a field from one of an app's objects.
func HasRemovals(app *api.App) bool {
	return slices.ContainsFunc(app.Resources, func(r *api.Resource) bool {
		return slices.ContainsFunc(r.Fields, func(field api.Field) bool {
			owner, byHand := editorOf(field)
			return byHand && owner.Manager == ""
		})
	})
}

// removerOf finds who has removed a field: a patch in reconsole, or else the one manager that has added its value under another key
// beside it. It is zero if neither has.
func (f Facts) removerOf(r *api.Resource, removed api.Field) (remover api.Owner) {
	for _, act := range slices.Backward(f.Acts) {
		if act.HasRemoved(r.ID, removed.Path) {
			return api.Owner{Manager: api.PatchManager + act.By, Time: act.Time}
		}
	}
	parent := func(field api.Field) []string { return field.Segments[:max(0, len(field.Segments)-1)] }
	for _, field := range r.Fields {
		if owner, byHand := editorOf(field); byHand && field.Desired == nil && slices.Equal(parent(field), parent(removed)) && fields.Equal(field.Live, removed.Desired) {
			if remover.Manager != "" && remover.Manager != owner.Manager {
				return api.Owner{}
			}
			remover = owner
		}
	}
	return remover
}

func (f Facts) editsOf(r *api.Resource) (edits []edit) {
	for _, field := range r.Fields {
		owner, byHand := editorOf(field)
		if !byHand || slices.ContainsFunc(f.switched[placed{f.App.Destination, r.ID}], func(path string) bool { return strings.HasPrefix(field.Path+".", path+".") }) {
			continue
		}
		if owner.Manager == "" {
			owner = f.removerOf(r, field)
		}
		i := slices.IndexFunc(edits, func(e edit) bool { return e.owner.Manager == owner.Manager })
		if i < 0 {
			i, edits = len(edits), append(edits, edit{owner: owner})
		}
		edits[i].fields = append(edits[i].fields, field)
	}
	return edits
}

// editorOf finds the owner that has set a differing field by hand. That is zero for a field that was removed.
func editorOf(field api.Field) (editor api.Owner, byHand bool) {
	if field.Fate == api.FateIgnored || strings.HasSuffix(field.Path, "kubectl.kubernetes.io/restartedAt") ||
		strings.HasSuffix(field.Path, "kubectl.kubernetes.io/last-applied-configuration") {
		return editor, false
	}
	// What the source has applied, and someone has changed since, is an edit even by a tool that is not known.
	overwritten := field.Fate == api.FateRevert || field.Fate == api.FateConflict
	for _, owner := range field.Owners {
		if (owner.Writer.Kind == api.WriterPerson || overwritten && owner.Writer.Kind == "") && (!byHand || owner.Time.After(editor.Time)) {
			editor, byHand = owner, true
		}
	}
	return editor, byHand || field.Fate == api.FateRevert && len(field.Owners) == 0 && field.Autoscaler == ""
}
