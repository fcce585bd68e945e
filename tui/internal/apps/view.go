package apps

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// columns hold the widths of the list, and say whether a name needs its cluster or namespace to be unique.
type columns struct {
	name, place, reason int
	contexts            bool
	duplicated          map[string]bool
}

func measure(snapshot *engine.Snapshot, shown []*entry) columns {
	c := columns{duplicated: make(map[string]bool, len(snapshot.Apps))}
	for _, app := range snapshot.Apps {
		_, seen := c.duplicated[app.ID.Name]
		c.duplicated[app.ID.Name] = seen
		c.contexts = c.contexts || app.Cluster() != snapshot.Apps[0].Cluster() || app.Cluster() != app.ID.Context
	}
	for _, app := range snapshot.Apps {
		c.name = max(c.name, len(app.ID.Name)+len(c.suffix(app)))
		c.place = max(c.place, len(app.ID.Namespace))
	}
	for _, e := range shown {
		if e.finding != nil {
			c.reason = max(c.reason, len(e.finding.Reason))
		}
	}
	return c
}

func (c columns) suffix(app *engine.App) string {
	switch {
	case c.contexts:
		return " @" + app.Cluster()
	case c.duplicated[app.ID.Name]:
		return " " + app.ID.Namespace
	}
	return ""
}

// View draws the pane.
func (m *Model) View(frame ui.Frame) ui.Box {
	box := ui.Box{Lines: m.list.Lines(frame, func(row Row, width int) ui.Line {
		mark := ui.Spaces(1)
		if _, marked := m.marks[row.id()]; marked {
			mark = ui.Text(themes.Title, themes.Marked)
		} else if row.Resource == nil && m.isOpen(m.entries[row.App]) {
			mark = ui.Text(themes.Muted, themes.Unfolded)
		} else if row.Resource == nil {
			mark = ui.Text(themes.Border, themes.Folded)
		}
		if row.Resource != nil {
			return objectLine(mark, row, frame.Now, width)
		}
		return m.appLine(mark, row, frame.Now, width)
	})}
	box.Position = m.list.Position()
	if len(m.shown) == 0 {
		box.Lines = ui.Placeholder(frame, m.emptyState(frame.Keys))
	}
	if m.filterError != nil {
		box.Lines = describe.Warning(m.filterError.Error(), frame.Width)
	}
	if m.query != "" {
		box.Status = ui.Text(themes.Muted, fmt.Sprintf("%d of %d", len(m.shown), len(m.snapshot.Apps)))
	}
	if len(m.marks) > 0 {
		box.Note = ui.Text(themes.Title, fmt.Sprintf("%s %d marked", themes.Marked, len(m.marks)))
	}
	if m.order > 0 {
		box.Note = ui.Separated(box.Note, ui.Text(themes.Muted, orders[m.order].name))
	}
	return box
}

func (m *Model) emptyState(keys *keymap.Map) string {
	switch {
	case len(m.snapshot.Apps) > 0:
		return "No app matches. " + keys.Key(keymap.Back) + " clears the filter."
	case len(m.snapshot.Problems) > 0 || slices.ContainsFunc(m.snapshot.Clusters, func(c engine.Cluster) bool { return c.Problem != nil }):
		return "No apps could be read."
	case m.snapshot.Loading:
		return "Looking for apps" + themes.Ellipsis
	}
	return "No apps in this cluster yet.\nOpen a folder: reconsole ./manifests\nOr look around: reconsole demo"
}

func (m *Model) appLine(mark ui.Line, row Row, now time.Time, width int) ui.Line {
	const lead, syncWidth, stateWidth = 4, 10, 12
	app := row.App
	name := ui.Text(themes.Strong, app.ID.Name).Add(themes.Muted, m.columns.suffix(app))
	nameWidth := min(m.columns.name+1, max(width-lead-syncWidth-stateWidth, width/3))
	line := mark.Join(ui.Spaces(1), row.severity.Glyph(), ui.Spaces(1), name.Fit(nameWidth), ui.Spaces(1))
	// In a narrow pane the reason matters more than the sync status, which Diff gives too.
	if row.finding == nil || width-line.Width()-syncWidth >= m.columns.reason {
		line = line.Join(syncColumn(row).Pad(syncWidth))
	}
	state := appState(row, now)
	// A zoomed or very wide pane has room for where each app lives and comes from.
	if width-line.Width() < 70 {
		return line.Join(state)
	}
	return line.Join(state.Fit(30), ui.Text(themes.Muted, app.ID.Namespace).Fit(m.columns.place+2)).Add(themes.Muted, app.Source)
}

// syncColumn has no verdict for the workloads of no app, which have nothing to be in sync with.
func syncColumn(row Row) ui.Line {
	if !row.App.Managed() {
		return ui.Text(themes.Muted, "no app")
	}
	return describe.SyncBeside(row.App, row.finding)
}

// appState gives what matters most about an app first, since the end may be cut.
func appState(row Row, now time.Time) ui.Line {
	app := row.App
	var parts []ui.Line
	if row.finding != nil {
		reason := describe.Reason(row.finding)
		if root := row.finding.Apps[0]; root != app.ID && !sharesCause(app, row.finding) {
			reason = reason.Add(themes.Muted, " in "+root.Name)
		}
		parts = append(parts, reason)
	}
	if describe.Syncing(app) {
		parts = append(parts, ui.Text(themes.Info, "syncing "+describe.Progress(app.Operation)))
	}
	if app.Pause != nil {
		parts = append(parts, describe.Countdown("paused", app.Pause, now))
	} else if app.SelfHealOff != nil {
		parts = append(parts, describe.Countdown("heal off", app.SelfHealOff, now))
	}
	switch phase, failing := describe.Failure(app); {
	case slices.ContainsFunc(app.Resources, func(r *engine.Resource) bool { return r.Fight != nil }):
		parts = append(parts, ui.Text(themes.Bad, "fight"))
	case failing && row.finding != nil: // the reason is this failure, or worse
	case failing:
		parts = append(parts, ui.Text(themes.Bad, string(phase.Problem.Cause)))
	case app.Loop == engine.Stuck:
		parts = append(parts, describe.Status(app.Loop))
	case slices.ContainsFunc(app.Resources, describe.HasConflict):
		parts = append(parts, ui.Text(themes.Bad, "conflict"))
	case app.Orphaned:
		parts = append(parts, ui.Text(themes.Warn, "orphaned"))
	case !app.Settled && (app.Sync == engine.SyncUnknown || app.NotCompared != nil):
		parts = append(parts, ui.Text(themes.Muted, "loading"))
	case !app.Managed():
	case app.Verdict() != "":
		parts = append(parts, ui.Text(themes.Muted, "says "+app.Driver.Product()))
	case app.NotCompared != nil:
		parts = append(parts, ui.Text(themes.Muted, "not compared"))
	case app.SourceStale:
		parts = append(parts, ui.Text(themes.Muted, "source down"))
	}
	if len(parts) == 0 || row.finding == nil && (app.Health == engine.Degraded || describe.Unchecked(app) && app.Health == engine.Progressing) {
		parts = append(parts, describe.Status(app.Health))
	}
	return describe.WithBranch(parts, app)
}

// sharesCause reports whether a fault hits an app itself, as a bad Node or source does, and not by way of another app.
func sharesCause(app *engine.App, finding *engine.Finding) bool {
	_, failing := describe.Failure(app)
	return app.Delivery.Dependency == nil && (failing || finding.Reason == engine.ReasonNode || finding.Reason == engine.ReasonMissingReference)
}

func objectLine(mark ui.Line, row Row, now time.Time, width int) ui.Line {
	resource := row.Resource
	state := describe.Change(resource)
	switch {
	case resource.Problem != nil:
		state = ui.Text(themes.Bad, string(resource.Problem.Cause))
	case row.finding != nil:
		state = describe.Reason(row.finding)
	case resource.Pause != nil:
		state = describe.Countdown("paused", resource.Pause, now)
	case resource.Fight != nil:
		state = ui.Text(themes.Bad, "fight")
	case describe.HasConflict(resource):
		state = ui.Text(themes.Bad, "conflict")
	case !row.App.Managed() && len(resource.Fields) > 0 && resource.Health == engine.Healthy:
		state = ui.Text(themes.Warn, "edited")
	case !row.App.Managed(), resource.Health == engine.Degraded, len(state) == 0 && resource.Health != engine.Healthy:
		state = describe.Status(resource.Health)
	}
	return ui.Spread(mark.Join(ui.Spaces(3), row.severity.Glyph(), ui.Spaces(1), describe.Object(resource.ID)), state, width)
}
