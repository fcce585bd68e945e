package report

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// Blamed is what the command blame has found.
type Blamed struct {
	*engine.Blame
	// Detailed asks for all the lines of each field, and not for a table.
	Detailed bool
	// Earlier is nil unless there is one field.
	Earlier *engine.EarlierValues
}

func (b Blamed) gaps() []string {
	if b.Earlier == nil {
		return b.Gaps
	}
	return slices.Concat(b.Gaps, b.Earlier.Gaps)
}

func briefValue(value any) string {
	encoded, _ := json.Marshal(value) // It came from JSON.
	return ansi.Truncate(string(encoded), valueWidth, "…")
}

func lastCommit(line engine.BlameLine, now time.Time) string {
	if c := line.Commit; c != nil {
		return text.Revision(c.Hash) + " by " + c.Author + ", " + text.Ago(c.Time, now)
	}
	return ""
}

// blameRow has the cells of a field in a table: its path, value, line, commit and a remark.
func blameRow(f engine.BlamedField, now time.Time) []string {
	if len(f.Lines) == 0 {
		value := f.Value
		if value == nil {
			value = f.Live
		}
		return []string{f.Path, briefValue(value), "-", "", when(f.Foreign(), f.Setter(now))}
	}
	return []string{f.Path, briefValue(f.Value), f.Lines[0].Place(), lastCommit(f.Lines[0], now), joinPresent("; ",
		when(f.Lines[0].Unproved, "not proved"), when(len(f.Lines) > 1, "and "+text.Count(len(f.Lines)-1, "more line")),
		when(len(f.Overrides) > 0, "overrides "+text.Count(len(f.Overrides), "line")),
		when(f.Differs, joinPresent(", ", when(f.Live != nil, "live "+briefValue(f.Live)), f.Setter(now))))}
}

// blameLines has a row for each line of a field: its role, place, content and commit.
func blameLines(f engine.BlamedField, now time.Time) (rows [][]string) {
	repository := ""
	for i, line := range slices.Concat(f.Lines, f.Overrides) {
		role := "overrides"
		if i < len(f.Lines) {
			role = []string{"decided by", "and by"}[min(i, 1)] + when(line.Caveat() != "", " ("+line.Caveat()+")")
		}
		says := ansi.Truncate(line.Says(), 2*valueWidth, "…")
		rows = append(rows, []string{role, line.Place(), says, joinPresent(", ", lastCommit(line, now), when(line.Repository != "" && line.Repository != repository, "in "+line.Repository))})
		repository = line.Repository
	}
	return rows
}

// blameValues says what the source and the cluster have, a line each.
func blameValues(f engine.BlamedField, now time.Time) (source, live string) {
	if source = "source: " + briefValue(f.Value); f.Value == nil {
		source = "source: does not set it"
	}
	return source, when(f.Foreign(), "live:   "+joinPresent(", ", when(f.Live != nil, briefValue(f.Live)), f.Setter(now)))
}

func earlierRow(change engine.ValueChange, now time.Time) []string {
	row := []string{text.Ago(change.Time, now), ansi.Truncate(change.Step(), 3*valueWidth, "…"), change.Cause(), ""}
	if change.Commit != nil {
		row[3] = change.Commit.Subject
	}
	return row
}

const noEarlierValue = "No change of it was found."

// Blame prints a table of an object's fields, or each field with all its lines.
func Blame(p *Printer, b Blamed) {
	cells := func(row []string) []span { return mapped(row, func(cell string) span { return plain.of(cell) }) }
	p.line(bold.of(b.Object.String()))
	if !b.Detailed {
		p.table("FIELD VALUE LINE COMMIT NOTE", mapped(b.Fields, func(f engine.BlamedField) []span { return cells(blameRow(f, p.now())) }))
		b.Blame = &engine.Blame{Gaps: b.Gaps}
	}
	for _, f := range b.Fields {
		source, live := blameValues(f, p.now())
		p.Line()
		p.line(bold.of(f.Path))
		p.Line("  ", source)
		p.indented("  ", yellow, live)
		for _, row := range blameLines(f, p.now()) {
			p.line(faint.of("  ", row[0], " "), cyan.of(row[1]), plain.of(when(row[2] != "", "  "+row[2])), faint.of(when(row[3] != "", "  "+row[3])))
		}
		p.indented("  ", yellow, strings.Join(f.Notes, "\n"))
	}
	if b.Earlier != nil {
		if p.Line(); len(b.Earlier.Changes) == 0 {
			p.Line(noEarlierValue)
		} else {
			p.table("WHEN CHANGE BY SUBJECT", mapped(b.Earlier.Changes, func(c engine.ValueChange) []span { return cells(earlierRow(c, p.now())) }))
		}
	}
	p.indented("", yellow, strings.Join(b.gaps(), "\n"))
}

// BlameMarkdown is Blame as a page.
func BlameMarkdown(p *Printer, b Blamed) {
	page := []string{"# Blame of " + text.Markdown(b.Object.String()) + "\n"}
	paragraphs := func(sentences ...string) {
		for _, sentence := range slices.DeleteFunc(slices.Clone(sentences), func(s string) bool { return s == "" }) {
			page = append(page, text.Markdown(sentence)+"\n")
		}
	}
	if !b.Detailed {
		page = append(page, text.MarkdownTable([]string{"Field", "Value", "Line", "Commit", "Note"}, mapped(b.Fields, func(f engine.BlamedField) []string { return blameRow(f, p.now()) })))
		b.Blame = &engine.Blame{Gaps: b.Gaps}
	}
	for _, f := range b.Fields {
		page = append(page, "## "+text.Markdown(f.Path)+"\n")
		paragraphs(blameValues(f, p.now()))
		if len(f.Lines) > 0 {
			page = append(page, text.MarkdownTable([]string{"", "Line", "Says", "Commit"}, blameLines(f, p.now())))
		}
		paragraphs(f.Notes...)
	}
	if b.Earlier != nil {
		if page = append(page, "## Earlier values\n"); len(b.Earlier.Changes) == 0 {
			paragraphs(noEarlierValue)
		} else {
			page = append(page, text.MarkdownTable([]string{"When", "Change", "By", "Subject"}, mapped(b.Earlier.Changes, func(c engine.ValueChange) []string { return earlierRow(c, p.now()) })))
		}
	}
	paragraphs(b.gaps()...)
	p.Document(strings.Join(page, "\n"))
}

type blameJSON struct {
	engine.ObjectID
	Fields []blamedFieldJSON `json:"fields"`
	Gaps   []string          `json:"gaps,omitempty"`
}

// blamedFieldJSON has the keys of its deciding line, except that its value is the field's.
type blamedFieldJSON struct {
	Path  string `json:"path"`
	Value any    `json:"value"`
	*blameLineJSON
	Inputs     []blameLineJSON   `json:"inputs,omitempty"`
	Overrides  []blameLineJSON   `json:"overrides"`
	Live       any               `json:"live,omitempty"`
	Differs    bool              `json:"differs"`
	Owners     []ownerJSON       `json:"owners,omitempty"`
	Autoscaler string            `json:"autoscaler,omitempty"`
	Notes      []string          `json:"notes,omitempty"`
	Earlier    []valueChangeJSON `json:"earlier,omitempty"`
}

type blameLineJSON struct {
	File       string `json:"file"`
	Line       int    `json:"line,omitempty"`
	Repository string `json:"repository,omitempty"`
	Key        string `json:"key,omitempty"`
	Value      string `json:"value,omitempty"`
	// Proved is left out for an overridden line.
	Proved           *bool `json:"proved,omitempty"`
	PartlyOverridden bool  `json:"partlyOverridden,omitempty"`
	blameCommitJSON
}

type blameCommitJSON struct {
	Commit  string     `json:"commit,omitempty"`
	Author  string     `json:"author,omitempty"`
	Time    *time.Time `json:"time,omitempty"`
	Subject string     `json:"subject,omitempty"`
}

type valueChangeJSON struct {
	blameCommitJSON
	ChartVersion string  `json:"chartVersion,omitempty"`
	Release      int     `json:"release,omitempty"`
	Key          string  `json:"key,omitempty"`
	Before       *string `json:"before,omitempty"`
	After        *string `json:"after,omitempty"`
}

func newBlameCommit(c *engine.Commit) blameCommitJSON {
	if c == nil {
		return blameCommitJSON{}
	}
	return blameCommitJSON{c.Hash, c.Author, instant(c.Time), c.Subject}
}

func newBlameLine(l engine.BlameLine) blameLineJSON {
	return blameLineJSON{File: l.File, Line: l.Line, Repository: l.Repository, Key: l.Key, Value: l.Value, PartlyOverridden: l.PartlyOverridden, blameCommitJSON: newBlameCommit(l.Commit)}
}

// BlameJSON is Blame as JSON.
func BlameJSON(p *Printer, b Blamed) error {
	document := blameJSON{ObjectID: b.Object, Fields: []blamedFieldJSON{}, Gaps: b.gaps()}
	for _, f := range b.Fields {
		field := blamedFieldJSON{
			Path: f.Path, Value: f.Value, Overrides: append([]blameLineJSON{}, mapped(f.Overrides, newBlameLine)...),
			Live: f.Live, Differs: f.Differs, Owners: mapped(f.Owners, newOwner), Autoscaler: f.Autoscaler, Notes: f.Notes,
		}
		for _, line := range f.Lines {
			converted := newBlameLine(line)
			if converted.Proved = new(!line.Unproved); field.blameLineJSON == nil {
				field.blameLineJSON = &converted
			} else {
				field.Inputs = append(field.Inputs, converted)
			}
		}
		if b.Earlier != nil {
			field.Earlier = mapped(b.Earlier.Changes, func(c engine.ValueChange) valueChangeJSON {
				change := valueChangeJSON{newBlameCommit(c.Commit), c.ChartVersion, c.Release, c.Key, c.Before, c.After}
				change.Time = instant(c.Time)
				return change
			})
		}
		document.Fields = append(document.Fields, field)
	}
	return printJSON(p, document)
}
