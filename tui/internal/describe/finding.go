package describe

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Reason names the kind of a finding. The cause "other" of a phase would say nothing in an app's row.
func Reason(finding *engine.Finding) ui.Line {
	if finding.Reason == engine.Reason(fault.Other) {
		return ui.Text(themes.Bad, "failing")
	}
	return ui.Text(themes.Bad, string(finding.Reason))
}

// SyncBeside is Sync for an app that may have a finding. Nothing of such an app is green.
func SyncBeside(app *engine.App, finding *engine.Finding) ui.Line {
	if finding != nil && app.Sync == engine.Synced {
		return Sync(app).As(themes.Muted)
	}
	return Sync(app)
}

// Harm says in a word how much a finding hurts.
func Harm(finding *engine.Finding) string {
	switch finding.Harm {
	case engine.HarmDown:
		return "down"
	case engine.HarmReduced:
		return "reduced"
	}
	return "blocked"
}

// Finding gives a finding's reason, object, harm and age, and below them its message.
func Finding(finding *engine.Finding, now time.Time, width int) []ui.Line {
	var object ui.Line
	if finding.Object.Name != "" {
		object = Object(finding.Object)
	}
	harm := Harm(finding)
	if !finding.Since.IsZero() {
		harm += " for " + text.Age(now.Sub(finding.Since))
	}
	lead := Findings{finding}.Severity().Glyph().Join(ui.Spaces(1))
	head := ui.Hang(lead, ui.Separated(Reason(finding), object, ui.Text(themes.Muted, harm)), width)
	return append(head, ui.Paragraph(ui.Spaces(2), themes.Text, text.Abridge(finding.Message), width)...)
}

// Suspect gives a change that may have caused a finding, under a label.
func Suspect(label string, entry engine.ChangeEntry, now time.Time, width int) []ui.Line {
	return ui.Hang(findingLabel(label), ChangeEntry(entry, now), width)
}

// LikelyChange gives the first of a finding's suspects, if it has any.
func LikelyChange(finding *engine.Finding, now time.Time, width int) []ui.Line {
	if len(finding.Suspects) == 0 {
		return nil
	}
	return Suspect("change", finding.Suspects[0], now, width)
}

// Sufferers names the first few apps of a finding.
func Sufferers(finding *engine.Finding, width int) []ui.Line {
	const most = 12
	var names ui.Line
	for i, app := range finding.Apps[:min(len(finding.Apps), most)] {
		if i > 0 {
			names = names.Add(themes.Muted, ", ")
		}
		names = names.Add(themes.Strong, app.Name)
	}
	if len(finding.Apps) > most {
		names = names.Add(themes.Muted, " and "+text.Count(len(finding.Apps)-most, "other"))
	}
	if len(names) == 0 {
		return nil
	}
	return ui.Hang(findingLabel("apps"), names, width)
}

// Grounds gives a finding's path, its evidence and its remedy.
func Grounds(finding *engine.Finding, width int) (lines []ui.Line) {
	if len(finding.Path) > 1 {
		path := Object(finding.Path[0])
		for _, id := range finding.Path[1:] {
			path = path.Add(themes.Muted, " "+themes.Arrow+" ").Join(Object(id))
		}
		lines = ui.Hang(findingLabel("path"), path, width)
	}
	label := "evidence"
	for _, fact := range finding.Evidence {
		lines, label = append(lines, ui.Paragraph(findingLabel(label), themes.Text, text.Abridge(fact), width)...), ""
	}
	return append(lines, Remedy(finding.Remedy, width)...)
}

func findingLabel(label string) ui.Line { return ui.Text(themes.Muted, "  "+label).Pad(11) }
