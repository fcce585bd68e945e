package diff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// banners give the pauses, problems and warnings of the whole app. They leave out a problem that a finding or a shown object has too.
func banners(app *engine.App, shown []*engine.Resource, findings describe.Findings, broken bool, now time.Time, width int) []ui.Line {
	var lines []ui.Line
	if app.Pause != nil {
		lines = append(lines, describe.Hold("Paused", app.Pause, now, width)...)
	}
	if app.SelfHealOff != nil {
		lines = append(lines, describe.Hold("Self-heal switched off", app.SelfHealOff, now, width)...)
	}
	// A broken app that matches its source would stay broken.
	if app.SafeToResume() && !broken {
		lines = append(lines, ui.Paragraph(ui.Text(themes.Good, themes.OK+" "), themes.Good, "The source matches the cluster: resuming is safe.", width)...)
	}
	for _, phase := range describe.Phases(app) {
		if phase.Problem != nil && !describe.RepeatsConflict(app, phase.Problem) && !findings.Tell(phase.Problem) && !slices.ContainsFunc(shown, func(r *engine.Resource) bool {
			return r.Problem != nil && r.Problem.Message == phase.Problem.Message
		}) {
			lines = append(lines, describe.Problem(phase.Problem, width)...)
		}
	}
	if app.SourceStale {
		lines = append(lines, describe.Warning("The source is stale: this compares its last good revision, "+text.Revision(app.Revision)+".", width)...)
	}
	for _, branch := range app.Unmerged {
		lines = append(lines, describe.Branch(branch, now, width)...)
	}
	if app.Orphaned {
		lines = append(lines, describe.Warning("The app's definition is gone. Remove the app to settle its objects.", width)...)
	}
	return append(lines, ui.Paragraph(ui.Text(themes.Info, themes.Idle+" "), themes.Info, app.Waiting, width)...)
}

// appFacts describes the app below its differences.
func appFacts(app *engine.App, now time.Time, width int) []ui.Line {
	var lines []ui.Line
	for _, warning := range app.Warnings {
		lines = append(lines, describe.Warning(warning, width)...)
	}
	fact := func(label string, value ui.Line) {
		if len(value) > 0 {
			lines = append(lines, ui.Hang(ui.Text(themes.Muted, "  "+label).Pad(12), value, width)...)
		}
	}
	fact("source", ui.Text(themes.Text, app.Source))
	if last := app.LastChange; last != nil && last.Hash == app.Revision {
		fact("revision", describe.Commit(last, now))
	} else {
		fact("revision", ui.Text(themes.Special, text.Revision(app.Revision)))
		fact("changed", describe.Commit(last, now))
	}
	if app.Settled && app.Baseline != "" {
		fact("baseline", ui.Text(themes.Text, describe.Baseline(app)))
	}
	driver := ui.Text(themes.Text, app.Holder)
	if describe.External(app) && app.Managed() {
		driver = ui.Separated(ui.Text(themes.Text, string(app.Driver)), driver)
	}
	fact("driven by", driver)
	if app.Parent != nil {
		fact("parent", ui.Text(themes.Text, app.Parent.String()))
	}
	fact("hooks", ui.Text(themes.Text, strings.Join(app.Hooks, ", ")))
	fact("skipped", ui.Text(themes.Text, strings.Join(app.Skipped, ", ")))
	return lines
}

// awaitsSource reports whether a read is held up, by a long fetch or by a folder that is between two states.
func awaitsSource(app *engine.App) bool { return app.Phases.Read.Running && app.Activity != "" }

// syncLine says why an app shows no differences: it matches, is still being compared, or cannot be compared.
// A match is no good news for an app that is broken.
func syncLine(app *engine.App, broken bool) ui.Line {
	switch compared := app.NotCompared == nil; {
	case awaitsSource(app):
		return ui.Text(themes.Info, themes.Busy+" "+app.Activity+themes.Ellipsis)
	case compared && app.Sync == engine.Synced && app.SourceStale:
		return ui.Text(themes.Muted, themes.Idle+" The cluster matches the last good revision.")
	case compared && app.Sync == engine.Synced && app.Partial():
		return ui.Text(themes.Muted, themes.Idle+" What could be compared matches "+describe.Baseline(app)+".")
	case compared && app.Sync == engine.Synced && broken:
		return ui.Text(themes.Muted, themes.Idle+" The cluster matches "+describe.Baseline(app)+".")
	case compared && app.Sync == engine.Synced:
		return ui.Text(themes.Good, fmt.Sprintf("%s The cluster matches %s: %s.", themes.OK, describe.Baseline(app), text.Count(len(app.Resources), "object")))
	case !app.Settled:
		return ui.Text(themes.Muted, themes.Busy+" Comparing the source with the cluster"+themes.Ellipsis+" "+app.Activity)
	case app.Baseline == engine.BaselineApplied && !compared:
		return ui.Separated(ui.Text(themes.Muted, themes.Idle+" Compared only with "+app.BaselineName), ui.Text(themes.Muted, app.Verdict()))
	case app.Verdict() != "":
		return ui.Text(themes.Muted, themes.Idle+" Not compared; "+app.Verdict()+".")
	case !compared:
		return ui.Text(themes.Muted, themes.Idle+" Not compared.")
	}
	return ui.Text(themes.Muted, themes.Idle+" No comparison is possible at present.")
}

// objectNotes give an object's problem, warnings, pause, fight, health and note.
func objectNotes(resource *engine.Resource, now time.Time, width int) []ui.Line {
	var lines []ui.Line
	width -= indent
	if resource.Problem != nil {
		problem := *resource.Problem
		problem.Object = "" // the heading names it
		lines = describe.Problem(&problem, width)
	}
	for _, warning := range resource.Warnings {
		lines = append(lines, describe.Warning(warning, width)...)
	}
	if resource.Pause != nil {
		lines = append(lines, describe.Hold("Paused", resource.Pause, now, width)...)
	}
	if fight := resource.Fight; fight != nil && fight.Message != "" {
		lines = slices.Concat(lines, describe.Warning("A fight: "+fight.Message+".", width), describe.Remedy(fight.Remedy, width))
	} else if fight != nil {
		lines = append(lines, describe.Warning(fmt.Sprintf("A fight with %s: %s was reverted %s, so healing backs off. Ignore the field to end it.",
			fight.Opponent, fight.Path, text.Count(fight.Reverts, "time")), width)...)
	}
	if resource.Health != engine.Healthy && resource.Health != engine.Missing && resource.HealthReason != "" {
		lines = append(lines, ui.Paragraph(describe.Status(resource.Health).Add(themes.Muted, ": "), themes.Text, resource.HealthReason, width)...)
	}
	lines = append(lines, ui.Paragraph(nil, themes.Muted, resource.Note, width)...)
	if len(resource.Unknown) > 0 {
		lines = append(lines, ui.Paragraph(ui.Text(themes.Muted, "? "), themes.Muted, "not compared: "+strings.Join(resource.Unknown, ", "), width)...)
	}
	for i, line := range lines {
		lines[i] = ui.Spaces(indent).Join(line)
	}
	return lines
}

// unhealthyPods names the first few Pods and claims that keep an object from being healthy.
func unhealthyPods(resource *engine.Resource, tree *engine.Node, now time.Time, width int) (rows []*row) {
	const most = 3
	found := 0
	tree.Walk(func(node *engine.Node, depth int) {
		if depth == 0 || node.Health == engine.Healthy || len(node.Children) > 0 && !node.ID.Is("", "Pod") {
			return
		}
		if found++; found <= most {
			lead := ui.Spaces(indent).Join(describe.HealthGlyph(node.Health), ui.Spaces(1))
			part := &engine.Resource{ID: node.ID, UID: node.UID}
			for i, r := range appendLines(nil, resource, 0, ui.Hang(lead, describe.Object(node.ID).Join(ui.Spaces(2), describe.Node(node, now)), width)) {
				r.part, r.follows = part, i > 0
				rows = append(rows, r)
			}
		}
	})
	if found > most {
		rows = appendLines(rows, resource, -1, []ui.Line{ui.Spaces(indent).Add(themes.Muted, fmt.Sprintf("and %d more", found-most))})
	}
	return rows
}

// Preview draws the objects of a preview. Each is named with its UID. fate says what the action does to a field.
func Preview(resources []*engine.Resource, fate func(*engine.Field) ui.Line, withChange bool, now time.Time, width int) []ui.Line {
	at := &drawing{
		now:  now,
		fate: func(_ *engine.Resource, field *engine.Field) ui.Line { return fate(field) },
		// An overlay or a values file may give the value, so the object's own file would mislead.
		origin: func(*engine.Resource, *engine.Field) string { return "" },
	}
	var lines []ui.Line
	for i, resource := range resources {
		if i > 0 && len(resources[i-1].Fields) > 0 {
			lines = append(lines, nil)
		}
		name := ui.Text(themes.Strong, resource.ID.String())
		if change := describe.Change(resource); withChange && len(change) > 0 {
			name = change.Join(ui.Spaces(1), name)
		}
		var uid ui.Line
		if resource.UID != "" {
			uid = ui.Text(themes.Muted, "uid "+resource.UID).Cut(0, 12)
		}
		lines = append(lines, ui.Hang(nil, ui.Separated(name, uid), width)...)
		lines = append(lines, objectNotes(resource, now, width)...)
		for i := range resource.Fields {
			for _, row := range (format{width: width}).fieldRows(resource, &resource.Fields[i]) {
				lines = append(lines, row.draw(at))
			}
		}
	}
	return lines
}

// Text gives the differences as plain text, to paste somewhere.
func Text(resources []*engine.Resource, now time.Time) string {
	var out strings.Builder
	for _, resource := range resources {
		if resource.Sync == engine.OutOfSync || len(resource.Fields) > 0 || len(resource.Warnings) > 0 {
			fmt.Fprintf(&out, "=== %s (%s)\n", resource.ID, resource.Action)
		}
		for _, warning := range resource.Warnings {
			fmt.Fprintln(&out, ui.Text(themes.Text, "warning: "+warning))
		}
		for i := range resource.Fields {
			field := &resource.Fields[i]
			fmt.Fprintf(&out, "@@ %s\n", ui.Separated(ui.Text(themes.Text, field.Path+": "+string(field.Fate)), describe.Who(field, now)))
			for _, edit := range textdiff.Fold(textdiff.Lines(describe.Values(field)), contextLines) {
				if edit.Op == textdiff.Gap {
					edit.Text = "..."
				}
				fmt.Fprintf(&out, "%s%s\n", sign(edit.Op), edit.Text)
			}
		}
	}
	return out.String()
}
