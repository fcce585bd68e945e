// Package diff is the Diff pane: what is broken, what differs, who changed it, what will happen
// to it and where it comes from. It must not do I/O or know of another pane.
// It asks for origins through NextOrigin, and its caller loads them.
package diff

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Subject is what the pane shows: one object or a whole app. Without an app, it shows only Problems.
type Subject struct {
	App      *engine.App
	Resource *engine.Resource
	// Findings are all of the app's.
	Findings describe.Findings
	// Tree is an unhealthy object of the app with its Pods, or nil.
	Tree *engine.Node
	// Problems belong to no app.
	Problems []*engine.Problem
}

func (s Subject) sameID(other Subject) bool {
	if s.App == nil || other.App == nil {
		return s.App == other.App
	}
	return s.App.ID == other.App.ID && objectOf(s.Resource) == objectOf(other.Resource)
}

func objectOf(resource *engine.Resource) engine.ObjectID {
	if resource == nil {
		return engine.ObjectID{}
	}
	return resource.ID
}

// Model is the pane's state.
type Model struct {
	subject Subject
	format  format
	now     time.Time
	list    ui.List[*row]
	// fields cache the rows of each object's fields until the object changes.
	fields map[*engine.Resource][]*row
	folded map[engine.ObjectID]bool
	// moved turns true once a person has placed the cursor. Until then it rests on the first field.
	moved   bool
	query   string
	origins origins
	keys    FindingKeys
}

// New makes an empty pane.
func New(keys FindingKeys) *Model {
	m := &Model{keys: keys, folded: map[engine.ObjectID]bool{}}
	m.list.Follows = func(r *row) bool { return r.follows }
	m.list.Same = func(a, b *row) bool {
		return a.index == b.index && objectOf(a.resource) == objectOf(b.resource) && objectOf(a.part) == objectOf(b.part) && sameFinding(a.finding, b.finding) &&
			(a.field == b.field || a.field != nil && b.field != nil && a.field.Path == b.field.Path)
	}
	return m
}

// Show takes the subject and the room inside the border.
func (m *Model) Show(subject Subject, width int, now time.Time) {
	width, now = max(width-2, 20), now.Truncate(time.Second)
	if subject.App == m.subject.App && subject.Resource == m.subject.Resource && slices.Equal(subject.Problems, m.subject.Problems) &&
		subject.Tree == m.subject.Tree && slices.Equal(subject.Findings, m.subject.Findings) && width == m.format.width && now.Equal(m.now) {
		return
	}
	if !subject.sameID(m.subject) {
		m.list.Set(nil)
		m.moved = false
		clear(m.folded)
	}
	if width != m.format.width {
		m.fields = nil
	}
	m.subject, m.format.width, m.now = subject, width, now
	m.rebuild()
}

// Shown gives the objects that the pane lists, the worst first.
func (m *Model) Shown() []*engine.Resource {
	if m.subject.Resource != nil {
		return []*engine.Resource{m.subject.Resource}
	}
	var shown []*engine.Resource
	if m.subject.App != nil {
		for _, resource := range m.subject.App.Resources {
			if len(resource.Fields) > 0 || len(resource.Warnings)+len(resource.Unknown) > 0 || describe.ResourceSeverity(m.subject.App, resource) < describe.Unknown {
				shown = append(shown, resource)
			}
		}
	}
	slices.SortStableFunc(shown, func(a, b *engine.Resource) int {
		return int(describe.ResourceSeverity(m.subject.App, a) - describe.ResourceSeverity(m.subject.App, b))
	})
	return shown
}

func (m *Model) rebuild() {
	app, width, shown := m.subject.App, m.format.width, m.Shown()
	var rows []*row
	var around, top []ui.Line
	for _, problem := range m.subject.Problems {
		around = append(around, describe.Problem(problem, width)...)
	}
	rows = appendLines(rows, nil, 0, around)
	findings := m.subject.findings()
	for _, finding := range findings {
		rows = append(spaced(rows), m.findingRows(finding)...)
	}
	if app != nil {
		top = banners(app, shown, findings, len(m.subject.Findings) > 0, m.now, width)
		if len(shown) == 0 || awaitsSource(app) || (app.Sync == engine.Synced || app.NotCompared != nil && describe.External(app)) && m.subject.Resource == nil {
			top = append(top, syncLine(app, len(findings) > 0))
		}
	}
	if len(findings) > 0 && len(top) > 0 {
		rows = spaced(rows)
	}
	rows = appendLines(rows, nil, len(around), top)
	known := m.fields
	m.fields = map[*engine.Resource][]*row{}
	for _, resource := range shown {
		rows = m.appendObject(spaced(rows), resource, known[resource])
	}
	if app != nil && m.subject.Resource == nil {
		rows = appendLines(spaced(rows), nil, len(around)+len(top), appFacts(app, m.now, width))
	}
	m.list.Set(rows)
	if !m.moved {
		m.placeCursor(len(top))
	}
}

// placeCursor puts the cursor on the first field, unless a finding or a problem comes before it.
func (m *Model) placeCursor(banners int) {
	m.list.GoTo(0)
	if app := m.subject.App; app != nil && len(m.subject.Problems) == 0 && m.Finding() == nil {
		if _, failing := describe.Failure(app); !failing || banners == 0 {
			_ = m.list.Select(func(r *row) bool { return r.field != nil || r.resource != nil && r.resource.Problem != nil }) ||
				m.list.Select(func(r *row) bool { return r.resource != nil })
		}
	}
}

// spaced ends the rows with a blank one, which the cursor passes over.
func spaced(rows []*row) []*row {
	if len(rows) == 0 {
		return rows
	}
	return append(rows, blank)
}

var blank = &row{index: -1, follows: true, draw: func(*drawing) ui.Line { return nil }}

func appendLines(rows []*row, resource *engine.Resource, first int, lines []ui.Line) []*row {
	for i, line := range lines {
		rows = append(rows, &row{resource: resource, index: first + i, text: line.String(), draw: func(*drawing) ui.Line { return line }})
	}
	return rows
}

func (m *Model) appendObject(rows []*row, resource *engine.Resource, fields []*row) []*row {
	folded := m.isFolded(resource)
	lines := []ui.Line{m.heading(resource, folded)}
	if folded {
		return appendLines(rows, resource, 0, lines)
	}
	if fate := describe.ObjectFate(m.subject.App, resource); len(fate) > 0 {
		lines = append(lines, m.format.annotated(fate, ui.Text(themes.Muted, describe.Place(resource.File, resource.Line))))
	} else if resource.Sync == engine.Synced && len(resource.Fields) == 0 {
		lines = append(lines, m.format.annotated(m.match(resource), ui.Text(themes.Muted, describe.Place(resource.File, resource.Line))))
	}
	lines = append(lines, objectNotes(untold(resource, m.subject.findings()), m.now, m.format.width)...)
	rows = appendLines(rows, resource, 0, lines)
	if tree := m.subject.Tree; tree != nil && tree.ID == resource.ID && resource.Health != engine.Healthy {
		rows = append(rows, unhealthyPods(resource, tree, m.now, m.format.width)...)
	}
	if fields == nil {
		for _, i := range byFate(resource.Fields) {
			fields = append(fields, m.format.fieldRows(resource, &resource.Fields[i])...)
		}
	}
	m.fields[resource] = fields
	return append(rows, fields...)
}

// byFate gives the fields' positions, with those that need a decision first.
func byFate(fields []engine.Field) []int {
	var order []int
	for _, fate := range []engine.Fate{engine.FateConflict, engine.FateRevert, engine.FateChange, engine.FateUnknown, engine.FateStay, engine.FateIgnored} {
		for i := range fields {
			if fields[i].Fate == fate {
				order = append(order, i)
			}
		}
	}
	return order
}

func (m *Model) isFolded(resource *engine.Resource) bool {
	return m.folded[resource.ID] && m.query == ""
}

// Selected gives the object and the field under the cursor. Either may be nil.
func (m *Model) Selected() (*engine.Resource, *engine.Field) {
	r, ok := m.list.Current()
	if !ok || r.resource == nil {
		return m.subject.Resource, nil
	}
	return r.resource, r.field
}

// SelectedPart gives the Pod or claim under the cursor, or nil. Selected then gives its workload.
func (m *Model) SelectedPart() *engine.Resource {
	if r, ok := m.list.Current(); ok {
		return r.part
	}
	return nil
}

// SetSideBySide chooses the layout.
func (m *Model) SetSideBySide(on bool) {
	m.format.sideBySide, m.fields = on, nil
	m.rebuild()
}

// Query is the search.
func (m *Model) Query() string { return m.query }

// SetQuery searches, from the row under the cursor on.
func (m *Model) SetQuery(query string) {
	m.query, m.moved = query, true
	m.rebuild()
	if r, ok := m.list.Current(); ok && query != "" && !m.matches(r) {
		m.list.Seek(1, m.matches)
	}
}

func (m *Model) matches(r *row) bool { return m.query != "" && ui.Contains(r.text, m.query) }

// Click selects a row, and reports whether it was selected already.
func (m *Model) Click(row int) bool {
	m.moved = true
	return m.list.Click(row)
}

// Do obeys an action, and reports whether it meant anything here.
func (m *Model) Do(action keymap.Action) bool {
	resource, field := m.Selected()
	if m.list.Move(action) {
		m.moved = true
		return true
	}
	switch {
	case action == keymap.NextMatch:
		return m.list.Seek(1, m.matches)
	case action == keymap.PrevMatch:
		return m.list.Seek(-1, m.matches)
	case action == keymap.SideBySide:
		m.format.sideBySide, m.fields = !m.format.sideBySide, nil
	case action == keymap.WholeText:
		m.format.wholeText, m.fields = !m.format.wholeText, nil
	case action == keymap.FoldAll:
		fold := !slices.ContainsFunc(m.Shown(), m.isFolded)
		for _, shown := range m.Shown() {
			m.folded[shown.ID] = fold
		}
	case resource != nil && m.Finding() == nil && (action == keymap.Left || action == keymap.Right || action == keymap.Open && field == nil):
		m.folded[resource.ID] = action == keymap.Left || action == keymap.Open && !m.isFolded(resource)
		m.moved = true
		m.list.Select(func(r *row) bool { return r.resource == resource && r.finding == nil })
	default:
		return false
	}
	m.rebuild()
	return true
}
