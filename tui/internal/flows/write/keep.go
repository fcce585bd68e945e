package write

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// isLiveChange reports whether a field differs because of the cluster, not the source.
func isLiveChange(field engine.Field) bool { return field.Fate != engine.FateChange }

func aLiveChange(c flows.Console, at flows.Selection) string {
	if at.App == nil {
		return flows.AnApp(c, at)
	}
	changed := slices.ContainsFunc(at.App.Resources, func(r *engine.Resource) bool { return slices.ContainsFunc(r.Fields, isLiveChange) })
	switch {
	case changed:
		return ""
	case at.App.NotCompared != nil:
		return at.App.ID.Name + " was not compared: " + at.App.NotCompared.Error()
	case slices.ContainsFunc(at.App.Resources, func(r *engine.Resource) bool { return r.Action == engine.ChangeUnknown }):
		return "some objects of " + at.App.ID.Name + " were not compared, and the others have no changed field"
	case slices.ContainsFunc(at.App.Resources, func(r *engine.Resource) bool { return r.Action == engine.Create }):
		return at.App.ID.Name + " has no changed field, and a missing object cannot be kept"
	}
	return at.App.ID.Name + " has no live change that its source lacks"
}

// keep asks which changes by hand to write back: all of them, those of one object, or one field.
func keep(c flows.Console, at flows.Selection) tea.Cmd {
	var objects, fields []dialog.Item
	item := func(label, detail string, object *engine.ObjectID, paths ...string) dialog.Item {
		return dialog.Item{Label: label, Detail: detail, IsPath: paths != nil, Run: func() tea.Cmd { return Propose(c, engine.Keep{App: at.App.ID, Object: object, Paths: paths}) }}
	}
	for _, resource := range at.App.Resources {
		name, before := resource.ID.Kind+"/"+resource.ID.Name, len(fields)
		for _, field := range resource.Fields {
			if isLiveChange(field) {
				fields = append(fields, item(name, describe.Path(&field).String(), &resource.ID, field.Path))
			}
		}
		if len(fields) > before+1 {
			objects = append(objects, item(name, "all its changes by hand", &resource.ID))
		}
	}
	if len(fields) == 1 {
		return fields[0].Run()
	}
	if fields[0].Label == fields[len(fields)-1].Label { // with one object, its item would repeat "Every change by hand"
		objects = nil
	}
	return c.Dialogs().Open(&dialog.Menu{Title: "Keep in Git", Items: slices.Concat([]dialog.Item{item("Every change by hand", "", nil)}, objects, fields)})
}

// askingAboutSideEffects lets a Keep list its side effects and ask, wherever it was offered. There is no flag to add here.
func askingAboutSideEffects(action engine.Action) engine.Action {
	if keep, is := action.(engine.Keep); is && keep.SideEffects == engine.RefuseSideEffects {
		keep.SideEffects = engine.ConfirmSideEffects
		return keep
	}
	return action
}

// removalOffers has the offer to remove the selected field from the source, if there is one.
func removalOffers(c flows.Console, at flows.Selection) []engine.Offer {
	return slices.DeleteFunc(slices.Clone(c.State().Session.Engine.FieldOffers(at.App.ID, at.Object.ID, at.Path)), func(offer engine.Offer) bool {
		keep, is := offer.Action.(engine.Keep)
		return !is || !keep.Remove
	})
}

// AnnounceSafeToResume tells the user of each paused app whose source has caught up with the cluster
// since the snapshot before. It stays silent while a dialog is open.
func AnnounceSafeToResume(c flows.Console, before *engine.Snapshot) {
	for _, app := range c.State().Snapshot.Apps {
		if !app.SafeToResume() || len(c.State().Diagnosis.Of(app)) > 0 {
			continue
		}
		if was := before.App(app.ID); was != nil && was.Sync == engine.OutOfSync && c.Dialogs().Top() == nil {
			c.Notices().Tell(app.ID.Name + " matches its source again: resuming is safe.")
		}
	}
}
