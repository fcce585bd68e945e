package tui

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/apps"
)

// selection is what the cursor is on at one moment. A dialog keeps the one that it opened with.
type selection struct {
	app *engine.App
	// object is the one that Owners shows.
	object *engine.Resource
	// path and value are those of the field under the cursor, in Diff or in Owners.
	path  string
	value any // unstructured
	// field is set if that field differs.
	field *engine.Field
	// manager is set on a manager's row in Owners.
	manager string
}

func (m *model) selection() selection {
	at := selection{app: m.apps.Selected().App}
	at.object, at.field = m.shownObject()
	if at.field != nil {
		at.path, at.value = at.field.Path, at.field.Live
	}
	if m.focus == ownersPane && at.object != nil {
		owned, manager := m.owners.Selected()
		at = selection{app: at.app, object: at.object, manager: manager}
		if owned != nil {
			at.path, at.value = owned.Path, owned.Value
			if i := slices.IndexFunc(at.object.Fields, func(f engine.Field) bool { return f.Path == at.path }); i >= 0 {
				at.field = &at.object.Fields[i]
			}
		}
	}
	return at
}

var workloads = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"}

// shownObject is the object under Diff's cursor, or else the app's first workload or object.
func (m *model) shownObject() (*engine.Resource, *engine.Field) {
	app := m.apps.Selected().App
	if object, field := m.diff.Selected(); object != nil || app == nil || len(app.Resources) == 0 {
		return object, field
	}
	i := slices.IndexFunc(app.Resources, func(r *engine.Resource) bool { return slices.Contains(workloads, r.ID.Kind) })
	return app.Resources[max(i, 0)], nil
}

// targets are the marked apps and objects, or else the selected app.
func (m *model) targets(at selection) []apps.Row {
	if marked := m.apps.Marked(); len(marked) > 0 || at.app == nil {
		return marked
	}
	return []apps.Row{{App: at.app}}
}

// row is the selected object as a target.
func (at selection) row() apps.Row { return apps.Row{App: at.app, Resource: at.object} }
