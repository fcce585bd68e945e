// Package phases is the Phases pane: the state of read, observe, diff and apply, their
// errors, and the steps of the last sync. It must not do I/O or know of another pane.
package phases

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// maxSteps bounds the work of a frame during a very large sync.
const maxSteps = 200

// Model is the pane's state.
type Model struct {
	app    *engine.App
	scroll ui.Scroll
}

// Show takes the selected app, or nil.
func (m *Model) Show(app *engine.App) {
	if app == nil || m.app == nil || app.ID != m.app.ID {
		m.scroll = ui.Scroll{}
	}
	m.app = app
}

// Do obeys an action, and reports whether it meant anything here.
func (m *Model) Do(action keymap.Action) bool { return m.scroll.Move(action) }

// Click does nothing, since the pane has no cursor.
func (m *Model) Click(int) bool { return false }

// View draws the pane.
func (m *Model) View(frame ui.Frame) ui.Box {
	if m.app == nil {
		return ui.Box{Lines: ui.Placeholder(frame, "No app is selected.")}
	}
	var box ui.Box
	if m.app.Managed() {
		box = ui.Box{Status: describe.Status(m.app.Loop), Note: ui.Text(themes.Muted, describe.Policy(m.app))}
	}
	for _, line := range m.scroll.Window(m.lines(frame), frame.Height) {
		box.Lines = append(box.Lines, ui.Spaces(1).Join(line))
	}
	box.Position = m.scroll.Position()
	return box
}

func (m *Model) lines(frame ui.Frame) []ui.Line {
	app, now, width, height := m.app, frame.Now, frame.Width-2, frame.Height
	var lines []ui.Line
	if !app.Managed() {
		lines = ui.Paragraph(nil, themes.Muted, "No loop applies these workloads. They are only observed.", width)
		if problem := app.Phases.Observe.Problem; problem != nil {
			lines = append(lines, describe.Problem(problem, width)...)
		}
		return lines
	}
	roomy := height >= 10
	if roomy {
		label := func(s string) ui.Line { return ui.Text(themes.Muted, s) }
		lines = append(lines, tableRow(nil, label("took"), label("success"), label("last ok"), width))
	}
	for _, phase := range describe.Phases(app) {
		lines = append(lines, phaseLine(app, phase, now, width))
	}
	lines = append(lines, revisions(app, width))
	if app.Inferred {
		lines = append(lines, ui.Text(themes.Muted, "what "+app.Driver.Product()+" reports is not known"))
	} else if describe.External(app) {
		lines = append(lines, ui.Text(themes.Muted, "as "+app.Driver.Product()+" reports it"))
	}
	section := func(more []ui.Line) {
		if roomy && len(more) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, more...)
	}
	section(ui.Paragraph(ui.Text(themes.Info, themes.Busy+" "), themes.Info, app.Activity, width))
	if describe.Syncing(app) {
		section(describe.Operation(app.Operation, now, width, min(max(height-len(lines)-2, 3), maxSteps)))
	}
	for _, phase := range describe.Phases(app) {
		switch {
		case phase.Problem == nil:
		case describe.RepeatsConflict(app, phase.Problem):
			section(conflict(phase.Problem, frame.Keys, width))
		default:
			section(describe.Problem(phase.Problem, width))
		}
	}
	if app.Operation != nil && !describe.Syncing(app) {
		section(describe.Operation(app.Operation, now, width, maxSteps))
	}
	return lines
}

// conflict describes a conflict with the console's keys as its remedy. The problem's own remedy names command-line flags.
func conflict(problem *engine.Problem, keys *keymap.Map, width int) []ui.Line {
	remedy := fmt.Sprintf("On the field in Diff, %s settles it and %s ignores it. Or drop it from the source.", keys.Key(keymap.Fix), keys.Key(keymap.Ignore))
	return slices.Concat(
		ui.Paragraph(describe.Conflicting.Glyph().Join(ui.Spaces(1)), themes.Bad, "conflict in "+problem.Object, width),
		ui.Paragraph(ui.Spaces(2), themes.Text, problem.Message, width),
		describe.Remedy(remedy, width))
}

const nameWidth, tookWidth, lastWidth = 10, 6, 8

func tableRow(name, took, success, last ui.Line, width int) ui.Line {
	left := name.Fit(nameWidth).Join(ui.Spaces(tookWidth-1-took.Width()), took, ui.Spaces(1), success)
	return ui.Spread(left, last, width)
}

func phaseLine(app *engine.App, phase describe.Phase, now time.Time, width int) ui.Line {
	severity, idle := describe.Fine, "not run yet"
	switch {
	case phase.Problem != nil && describe.RepeatsConflict(app, phase.Problem):
		severity, idle = describe.Conflicting, "in conflict"
	case phase.Problem != nil:
		severity, idle = describe.Failing, "blocked"
	case phase.Running && describe.External(app):
		severity, idle = describe.Progressing, "running"
	case phase.Running:
		severity = describe.Progressing
	case phase.Name == "apply" && app.Pause != nil:
		severity, idle = describe.Paused, "paused"
	case phase.Name == "diff" && describe.Unchecked(app):
		severity, idle = describe.Unknown, "not compared"
	case phase.Name == "read" && app.SourceStale:
		severity, idle = describe.Unknown, "source down"
	case phase.Name == "read" && app.NotCompared != nil && (describe.External(app) || app.NotCompared.Phase == fault.Read):
		severity, idle = describe.Unknown, "not read here"
	case describe.External(app) && !phase.LastSuccess.IsZero():
		// Argo CD and Flux report their present state, but no single runs.
		idle = "ok, " + text.Ago(phase.LastSuccess, now)
	case phase.Name == "apply" && len(phase.Recent) == 0 && app.Sync == engine.Synced && !describe.Unchecked(app):
		idle = "nothing to do"
	case len(phase.Recent) == 0:
		severity = describe.Unknown
	}
	name := severity.Glyph().Add(themes.Text, " "+phase.Name)
	last := ui.Text(themes.Muted, cmp.Or(text.Ago(phase.LastSuccess, now), "never"))
	if len(phase.Recent) == 0 {
		return tableRow(name, nil, ui.Text(themes.Muted, idle), nil, width)
	}
	success := successRate(phase.Recent, width-nameWidth-tookWidth-lastWidth)
	return tableRow(name, ui.Text(themes.Muted, took(phase.Took)), success, last, width)
}

// successRate gives a percentage and a sparkline of the latest runs that fit.
func successRate(recent []bool, width int) ui.Line {
	var spark ui.Line
	successes := 0
	for i, ok := range recent {
		role, bar := themes.Bad, themes.SparkDown
		if ok {
			successes++
			role, bar = themes.Good, themes.SparkUp
		}
		if len(recent)-i <= width-5 {
			spark = append(spark, ui.Text(role, bar)...)
		}
	}
	return ui.Text(themes.Text, fmt.Sprintf("%3d%% ", 100*successes/len(recent))).Join(spark)
}

func took(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return text.Age(d)
}

func revisions(app *engine.App, width int) ui.Line {
	role, applied := themes.Text, cmp.Or(text.Revision(app.LastAppliedRevision), "none")
	if app.LastAttemptedRevision != app.LastAppliedRevision {
		role = themes.Bad
	}
	line := func(label string) ui.Line {
		return ui.Text(themes.Muted, "applied ").Add(themes.Text, applied).
			Add(themes.Muted, label).Add(role, cmp.Or(text.Revision(app.LastAttemptedRevision), "none"))
	}
	if full := line("  attempted "); full.Width() <= width {
		return full
	}
	return line("  tried ")
}
