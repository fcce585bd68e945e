package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/changes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// View lists all findings. It shows the console's own diagnosis, so it asks the cluster for nothing.
type View struct {
	console flows.Console
	goTo    func(engine.AppID)
	viewer  *dialog.Viewer
	shown   picture
}

// picture is what the rows depend on.
type picture struct {
	diagnosis *describe.Diagnosis
	second    time.Time
	width     int
}

// NewView makes a view that is closed. goTo puts the cursor of Applications on an app.
func NewView(c flows.Console, goTo func(engine.AppID)) *View { return &View{console: c, goTo: goTo} }

// Open shows the view, with the cursor on the selected finding or on that of the selected app.
func (v *View) Open(c flows.Console, at flows.Selection) tea.Cmd {
	c.Dialogs().Close(v.viewer)
	v.viewer, v.shown = &dialog.Viewer{Title: "Findings"}, picture{}
	flows.OpenViewer(c, v.viewer)
	if start := cmp.Or(at.Finding, c.State().Diagnosis.Of(at.App).Worst()); start != nil {
		// The cursor stays on this row when the others join it.
		v.viewer.Set([]dialog.Row{{ID: rowID(start)}}, nil)
	}
	v.Update()
	return nil
}

// Update keeps an open view current. It costs nothing while its rows would be the same.
func (v *View) Update() {
	state := v.console.State()
	now := picture{state.Diagnosis, state.Now.Truncate(time.Second), state.Width}
	if now.diagnosis == nil || now == v.shown || !v.console.Dialogs().IsOpen(v.viewer) {
		return
	}
	v.shown = now
	apps := make(map[engine.AppID]*engine.App, len(state.Snapshot.Apps))
	for _, app := range state.Snapshot.Apps {
		apps[app.ID] = app
	}
	findings := now.diagnosis.Findings.Findings
	var rows []dialog.Row
	for i := range findings {
		var app *engine.App
		if len(findings[i].Apps) > 0 {
			app = apps[findings[i].Apps[0]]
		}
		rows = append(append(rows, v.rows(&findings[i], app)...), dialog.Row{Follows: true})
	}
	for _, problem := range now.diagnosis.Unchecked {
		lines := describe.Warning("Not checked: "+problem.Error(), v.width())
		rows = append(rows, entry(problem.Error(), nil, append(lines, describe.Remedy(problem.Remedy, v.width())...))...)
	}
	v.viewer.Status = ui.Text(themes.Muted, text.Count(len(findings), "finding"))
	if len(now.diagnosis.Unchecked) > 0 {
		v.viewer.Status = ui.Separated(v.viewer.Status, ui.Text(themes.Warn, "not all was checked"))
	}
	v.viewer.Empty = "No rule finds a fault in " + text.Count(len(apps), "app") + "."
	v.viewer.Set(rows, nil)
}

func (v *View) width() int { return v.console.State().Width - 4 }

// rows give a finding with its likely change, and then each of its other suspects. app has the cause, and may be nil.
func (v *View) rows(finding *engine.Finding, app *engine.App) []dialog.Row {
	c, now, width := v.console, v.console.State().Now, v.width()
	open := func(suspect engine.ChangeEntry) dialog.Choice {
		return dialog.Choice{Action: keymap.Open, Label: "show the change", Run: func() tea.Cmd { return changes.Show(c, suspect) }}
	}
	var choices []dialog.Choice
	if len(finding.Suspects) > 0 {
		choices = append(choices, open(finding.Suspects[0]))
	}
	id, ref := rowID(finding), flows.Ref{Context: finding.Context, Object: finding.Object}
	if app != nil {
		goTo := dialog.Choice{Action: keymap.FocusApps, Label: "go to " + app.ID.Name, Closes: true, Run: func() tea.Cmd { v.goTo(app.ID); return nil }}
		if len(choices) == 0 {
			goTo.Action = keymap.Open
		}
		at := flows.Selection{App: app, Object: describe.Culprit(app, finding), Finding: finding}
		for _, mend := range Mends(c, at) {
			if mend.Action == keymap.Fix {
				mend.Label = "mend" // the border has no room for the offer's own words
			}
			choices = append(choices, dialog.Choice{Action: mend.Action, Label: mend.Label, Run: func() tea.Cmd { return c.Commands().Run(c, mend.Action, at) }})
		}
		choices, ref.App = append(choices, goTo), app.ID
	}
	rows := entry(id, choices, slices.Concat(describe.Finding(finding, now, width), describe.Sufferers(finding, width), describe.LikelyChange(finding, now, width)))
	rows[0].Subject = flows.About(c, ref)
	for i, suspect := range finding.Suspects {
		if i > 0 {
			rows = append(rows, entry(fmt.Sprint(id, " suspect ", i), []dialog.Choice{open(suspect)}, describe.Suspect("or", suspect, now, width))...)
		}
	}
	// The cursor can rest on the grounds, so that long evidence scrolls into view.
	return append(rows, entry(id+" grounds", choices, describe.Grounds(finding, width))...)
}

func rowID(finding *engine.Finding) string {
	if finding.Object.Name == "" && len(finding.Apps) > 0 {
		return fmt.Sprint(finding.Reason, finding.Apps[0].Context, finding.Apps[0])
	}
	return fmt.Sprint(finding.Reason, finding.Context, finding.Object)
}

// entry makes rows that are selected together.
func entry(id string, choices []dialog.Choice, lines []ui.Line) (rows []dialog.Row) {
	for _, line := range lines {
		rows = append(rows, dialog.Row{Line: line, Follows: true})
	}
	if len(rows) > 0 {
		rows[0] = dialog.Row{ID: id, Line: lines[0], Do: choices}
	}
	return rows
}
