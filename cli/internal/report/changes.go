package report

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// Changes prints a table of what has changed, and then what cannot be known.
func Changes(p *Printer, changes *engine.Changes) {
	if len(changes.Entries) == 0 {
		p.Line("No change is known.")
	} else {
		p.table("TIME APP WHO VIA WHAT", mapped(changes.Entries, func(entry engine.ChangeEntry) []span {
			return mapped(changeCells(entry, entry.Time.Local()), func(cell string) span { return plain.of(cell) })
		}))
	}
	for i, gap := range changes.Gaps {
		if i == 0 {
			p.Line()
			p.line(bold.of("What cannot be known"))
		}
		p.line(faint.of("  ", gap))
	}
}

func changeCells(entry engine.ChangeEntry, at time.Time) []string {
	app := entry.App.Name
	if app == "" && len(entry.Objects) > 0 && entry.Objects[0].ID.Namespace != "" {
		app = "ns:" + entry.Objects[0].ID.Namespace
	}
	// The standing comes first, since a long line may be cut.
	standing := when(entry.Standing != "", "("+string(entry.Standing)+") ")
	return []string{at.Format(time.DateTime), app, entry.Who(), string(entry.Via), standing + entry.What() + when(entry.Healed, " (healed)")}
}

// ChangesMarkdown is Changes as a page, with times in UTC.
func ChangesMarkdown(p *Printer, changes *engine.Changes) {
	page := "# Changes\n\nNo change is known.\n"
	if len(changes.Entries) > 0 {
		page = "# Changes\n\n" + text.MarkdownTable([]string{"Time (UTC)", "App", "Who", "Via", "What"},
			mapped(changes.Entries, func(entry engine.ChangeEntry) []string { return changeCells(entry, entry.Time.UTC()) }))
	}
	for i, gap := range changes.Gaps {
		page += when(i == 0, "\n## What cannot be known\n\n") + "- " + text.Markdown(gap) + "\n"
	}
	p.write(page)
}

// ChangesJSON is Changes as JSON.
func ChangesJSON(p *Printer, changes *engine.Changes) error {
	return printJSON(p, struct {
		Changes []changeJSON `json:"changes"`
		Gaps    []string     `json:"gaps"`
	}{append([]changeJSON{}, mapped(changes.Entries, newChange)...), append([]string{}, changes.Gaps...)})
}

type changeJSON struct {
	Time     time.Time           `json:"time,omitzero"`
	App      string              `json:"app,omitempty"`
	Context  string              `json:"context,omitempty"`
	Object   string              `json:"object,omitempty"`
	By       string              `json:"by"`
	Via      engine.Via          `json:"via"`
	Commit   string              `json:"commit,omitempty"`
	Summary  string              `json:"summary"`
	Fields   []changedFieldJSON  `json:"fields"`
	Objects  []changedObjectJSON `json:"objects,omitempty"`
	Values   []changedFieldJSON  `json:"values,omitempty"`
	Healed   bool                `json:"healed,omitempty"`
	Standing string              `json:"standing,omitempty"`
	Notes    []string            `json:"notes,omitempty"`
}

type changedObjectJSON struct {
	Object string `json:"object"`
	Action string `json:"action"`
}

type changedFieldJSON struct {
	// Object is set where the change has none of its own.
	Object string  `json:"object,omitempty"`
	Path   string  `json:"path"`
	Before *string `json:"before,omitempty"`
	After  *string `json:"after,omitempty"`
}

var changeActions = map[engine.Change]string{engine.Create: "create", engine.Update: "update", engine.Prune: "delete"}

func newChange(entry engine.ChangeEntry) changeJSON {
	fieldsOf := func(object string, changed []engine.ChangedField) []changedFieldJSON {
		return mapped(changed, func(f engine.ChangedField) changedFieldJSON {
			return changedFieldJSON{object, f.Path, f.Before, f.After}
		})
	}
	change := changeJSON{
		Time: entry.Time.UTC(), App: entry.App.Name, Context: entry.Context, Object: when(entry.Object.Name != "", entry.Object.String()),
		By: entry.By, Via: entry.Via, Commit: entry.Commit, Summary: entry.Summary, Healed: entry.Healed, Standing: string(entry.Standing), Notes: entry.Notes,
		Fields: append([]changedFieldJSON{}, fieldsOf("", entry.Fields)...), Values: fieldsOf("", entry.Values),
	}
	for _, object := range entry.Objects {
		if change.Objects = append(change.Objects, changedObjectJSON{object.ID.String(), changeActions[object.Action]}); change.Object == "" {
			change.Fields = append(change.Fields, fieldsOf(object.ID.String(), object.Fields)...)
		}
	}
	return change
}
