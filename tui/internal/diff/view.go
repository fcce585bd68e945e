package diff

import (
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// View draws the pane.
func (m *Model) View(frame ui.Frame) ui.Box {
	app := m.subject.App
	if len(m.list.Items()) == 0 {
		return ui.Box{Lines: ui.Placeholder(frame, "No app is selected.")}
	}
	at := &drawing{
		now: frame.Now, stored: app != nil && app.Baseline == engine.BaselineApplied,
		fate: func(resource *engine.Resource, field *engine.Field) ui.Line {
			return describe.Fate(app, resource, field, frame.Now)
		},
		origin: func(resource *engine.Resource, field *engine.Field) string {
			if origin := m.origins.known[m.request(resource, field)]; origin.File != "" {
				return describe.Place(origin.File, origin.Line)
			}
			return describe.Place(resource.File, 0)
		},
	}
	box := ui.Box{Lines: m.list.Lines(frame, func(r *row, _ int) ui.Line { return r.draw(at).Highlight(m.query) })}
	box.Position = m.list.Position()
	if app == nil {
		return box
	}
	box.Title = ui.Text(themes.Text, app.ID.Name)
	// Health says less than a finding, and "Healthy" or "Progressing" beside one would mislead.
	finding := m.subject.findings().Worst()
	state := func(health engine.Health) ui.Line {
		if finding != nil {
			return describe.Reason(finding)
		}
		return describe.Status(health)
	}
	box.Status = ui.Separated(describe.SyncBeside(app, finding), state(app.Health))
	if app.BaselineName != "" {
		box.Title = ui.Separated(box.Title, ui.Text(themes.Muted, "against "+app.BaselineName))
	}
	if resource := m.subject.Resource; resource != nil {
		box.Title = ui.Separated(box.Title, describe.Object(resource.ID))
		verdict := describe.Status(resource.Sync)
		switch {
		case resource.Sync != engine.Synced:
		case len(resource.Unknown) > 0 || app.NotCompared != nil && app.Baseline == engine.BaselineApplied:
			verdict = ui.Text(themes.Muted, "partly compared")
		case describe.Unchecked(app):
			verdict = ui.Text(themes.Muted, "not compared")
		case finding != nil:
			verdict = verdict.As(themes.Muted)
		}
		box.Status = ui.Separated(verdict, state(resource.Health))
	}
	// Beside a finding, the last commit of its object's first line would look like the cause.
	if origin := m.origins.known[m.request(m.Selected())]; origin.File != "" && m.Finding() == nil {
		box.Note = describe.Origin(origin, frame.Now, frame.Width/2)
	}
	return box
}

func (m *Model) heading(resource *engine.Resource, folded bool) ui.Line {
	severity := min(describe.ResourceSeverity(m.subject.App, resource), m.subject.Findings.Through(resource.ID).Severity())
	name := severity.Glyph().Add(themes.Title, " "+resource.ID.Kind+"/"+resource.ID.Name)
	if resource.ID.Namespace != "" && resource.ID.Namespace != m.subject.App.ID.Namespace {
		name = name.Add(themes.Muted, " in "+resource.ID.Namespace)
	}
	state := describe.Change(resource)
	if folded {
		state = ui.Separated(state, ui.Text(themes.Muted, themes.Folded+" "+text.Count(len(resource.Fields), "field")))
	}
	if resource.Method == engine.Local {
		state = ui.Separated(state, ui.Text(themes.Muted, "local diff"))
	}
	if len(state) > 0 {
		state = ui.Spaces(1).Join(state)
	}
	rule := ui.Rule(themes.Border, m.format.width-name.Width()-state.Width()-1)
	return name.Join(ui.Spaces(1), rule).Truncate(m.format.width - state.Width()).Join(state)
}

// OriginRequest names a field, or with no path an object, at one revision.
type OriginRequest struct {
	App            engine.AppID
	Object         engine.ObjectID
	Path, Revision string
}

type origins struct {
	known   map[OriginRequest]engine.Origin
	loading bool
}

const maxOrigins = 1000

func (m *Model) request(resource *engine.Resource, field *engine.Field) OriginRequest {
	if resource == nil || resource.Action == engine.Prune || field != nil && field.Desired == nil {
		return OriginRequest{}
	}
	request := OriginRequest{App: m.subject.App.ID, Object: resource.ID, Revision: m.subject.App.Revision}
	if field != nil {
		request.Path = field.Path
	}
	return request
}

// NextOrigin gives the origin to load now: that of the selection, then those of the rows near it.
func (m *Model) NextOrigin() (OriginRequest, bool) {
	const near = 40
	if m.origins.loading {
		return OriginRequest{}, false
	}
	rows, at := m.list.Items(), m.list.Index()
	for distance := range 2 * near {
		i := at + distance
		if distance >= near {
			i = at + near - distance - 1
		}
		if i < 0 || i >= len(rows) || rows[i].finding != nil || i != at && rows[i].field == nil {
			continue
		}
		request := m.request(rows[i].resource, rows[i].field)
		if _, known := m.origins.known[request]; !known && request != (OriginRequest{}) {
			m.origins.loading = true
			return request, true
		}
	}
	return OriginRequest{}, false
}

// LoadedOrigin takes the answer to a request from NextOrigin. It is empty if there is none.
func (m *Model) LoadedOrigin(request OriginRequest, origin engine.Origin) {
	if m.origins.known == nil || len(m.origins.known) >= maxOrigins {
		m.origins.known = map[OriginRequest]engine.Origin{}
	}
	m.origins.known[request], m.origins.loading = origin, false
}
