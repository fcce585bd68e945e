package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// isLiveChange reports whether a field differs because of the cluster, not the source.
func isLiveChange(field engine.Field) bool { return field.Fate != engine.FateChange }

func aLiveChange(m *model, at selection) string {
	if at.app == nil {
		return anApp(m, at)
	}
	changed := slices.ContainsFunc(at.app.Resources, func(r *engine.Resource) bool { return slices.ContainsFunc(r.Fields, isLiveChange) })
	return unless(changed, at.app.ID.Name+" has no live change that its source lacks")
}

// keep lets a person choose among all changes by hand, one object's and one field.
func (m *model) keep(at selection) tea.Cmd {
	var objects, fields []dialog.Item
	item := func(label, detail string, object *engine.ObjectID, paths ...string) dialog.Item {
		return dialog.Item{Label: label, Detail: detail, IsPath: paths != nil, Run: func() tea.Cmd { return m.propose(engine.Keep{App: at.app.ID, Object: object, Paths: paths}) }}
	}
	for _, resource := range at.app.Resources {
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
	if fields[0].Label == fields[len(fields)-1].Label { // one object's changes are all of them
		objects = nil
	}
	return m.open(&dialog.Menu{Title: "Keep in Git", Items: slices.Concat([]dialog.Item{item("Every change by hand", "", nil)}, objects, fields)})
}

// tellCaughtUp announces the held apps whose source has come to match the cluster.
func (m *model) tellCaughtUp(before *engine.Snapshot) {
	for _, app := range m.snapshot.Apps {
		if !app.SafeToResume() {
			continue
		}
		if was := before.App(app.ID); was != nil && was.Sync == engine.OutOfSync && len(m.dialogs) == 0 {
			m.tell(app.ID.Name + " matches its source again: resuming is safe.")
		}
	}
}
