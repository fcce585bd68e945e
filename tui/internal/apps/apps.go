// Package apps is the Applications pane: apps and their objects, the worst first. It keeps the
// cursor, the filter and the marks. It must not do I/O or know of another pane.
package apps

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Row is an app, or with Resource set one of its objects.
type Row struct {
	App      *engine.App
	Resource *engine.Resource
	severity describe.Severity
	// finding is the worst one of the app, or the worst that goes through the object.
	finding *engine.Finding
}

type rowID struct {
	app    engine.AppID
	object engine.ObjectID
}

func (r Row) id() rowID {
	if r.Resource == nil {
		return rowID{app: r.App.ID}
	}
	return rowID{r.App.ID, r.Resource.ID}
}

func (r Row) uid() string {
	if r.Resource == nil {
		return ""
	}
	return r.Resource.UID
}

// entry caches the severity, the filter's result and the rows of one app, until the app, the findings or the filter change.
type entry struct {
	Row
	findings describe.Findings
	passes   bool
	// matched is set if the app passes the filter only because of these objects.
	matched []*engine.Resource
	rows    []Row
}

// Model is the pane's state.
type Model struct {
	list      ui.List[Row]
	snapshot  *engine.Snapshot
	diagnosis *describe.Diagnosis
	entries   map[*engine.App]*entry
	shown     []*entry
	// spare is the list's previous slice. It is used again, to save an allocation for each snapshot.
	spare []Row
	// open holds the apps that a person has unfolded or folded.
	open map[engine.AppID]bool
	// marks hold the UID of each marked object. A new object of the same name is not marked.
	marks map[rowID]string
	order int

	query       string
	terms       []term
	filterError error
	// Until a key anchors the cursor, it stays on the first row, which is the worst app. Once all apps
	// are loaded, only a finding takes it there. Otherwise it follows its app.
	anchored, loaded bool
	columns          columns
}

// New makes an empty pane.
func New() *Model {
	m := &Model{snapshot: &engine.Snapshot{Loading: true}, open: map[engine.AppID]bool{}, marks: map[rowID]string{}}
	m.list.Same = func(a, b Row) bool { return a.App.ID == b.App.ID && a.id() == b.id() }
	return m
}

// Show takes a new snapshot.
func (m *Model) Show(snapshot *engine.Snapshot) {
	m.snapshot = snapshot
	m.rebuild()
	if len(m.marks) > 0 {
		kept := map[rowID]string{}
		for _, row := range m.Marked() {
			kept[row.id()] = row.uid()
		}
		m.marks = kept
	}
	m.rest()
	m.loaded = m.loaded || !snapshot.Loading && !slices.ContainsFunc(snapshot.Apps, func(app *engine.App) bool { return !app.Settled })
}

// Diagnose takes new findings.
func (m *Model) Diagnose(diagnosis *describe.Diagnosis) {
	m.diagnosis, m.entries = diagnosis, nil
	m.rebuild()
	m.rest()
}

// rest moves a cursor that nobody has touched to the worst app.
func (m *Model) rest() {
	if !m.anchored && (!m.loaded || len(m.shown) > 0 && m.shown[0].finding != nil) {
		m.list.GoTo(0)
	}
}

// GoTo puts the cursor on an app. It clears a filter that hides the app.
func (m *Model) GoTo(app engine.AppID) {
	m.Anchor()
	isIt := func(row Row) bool { return row.App.ID == app }
	if !m.list.Select(isIt) {
		m.SetQuery("")
		m.list.Select(isIt)
	}
}

// Anchor keeps the cursor on what it is on, however the order changes from now on.
func (m *Model) Anchor() { m.anchored = m.anchored || len(m.shown) > 0 }

type order struct {
	name    string
	compare func(a, b *entry) int
}

// rank is the severity, but puts quiet workloads of no app last. They are never compared, which is no cause for concern.
func (e *entry) rank() int {
	if e.severity == describe.Unknown && !e.App.Managed() {
		return int(describe.Fine) + 1
	}
	return int(e.severity)
}

var orders = []order{
	{"worst first", func(a, b *entry) int {
		return cmp.Or(describe.Rank(a.finding, a.App.ID)-describe.Rank(b.finding, b.App.ID), a.rank()-b.rank())
	}},
	{"by name", func(_, _ *entry) int { return 0 }},
	{"by namespace", func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.App.Cluster(), b.App.Cluster()), cmp.Compare(a.App.ID.Namespace, b.App.ID.Namespace))
	}},
	{"last applied first", func(a, b *entry) int { return b.App.Phases.Apply.LastSuccess.Compare(a.App.Phases.Apply.LastSuccess) }},
}

func (m *Model) rebuild() {
	known := m.entries
	m.entries, m.shown = make(map[*engine.App]*entry, len(m.snapshot.Apps)), m.shown[:0]
	for _, app := range m.snapshot.Apps {
		e := known[app]
		if e == nil {
			findings := m.diagnosis.Of(app)
			e = &entry{Row: Row{App: app, severity: min(describe.AppSeverity(app), findings.Severity()), finding: findings.Worst()}, findings: findings}
			e.passes, e.matched = applyFilter(m.terms, e)
		}
		if m.entries[app] = e; e.passes {
			m.shown = append(m.shown, e)
		}
	}
	slices.SortFunc(m.shown, func(a, b *entry) int {
		if first := orders[m.order].compare(a, b); first != 0 {
			return first
		}
		x, y := a.App.ID, b.App.ID
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Context, y.Context))
	})
	m.columns = measure(m.snapshot, m.shown)
	m.flatten()
}

func (m *Model) flatten() {
	before, had := m.list.Current()
	rows := m.spare[:0]
	m.spare = m.list.Items()
	for _, e := range m.shown {
		rows = append(rows, e.Row)
		if m.isOpen(e) {
			rows = append(rows, e.objects()...)
		}
	}
	m.list.Set(rows)
	// The cursor of an object that is gone goes to its app, not to a neighbour.
	if now, _ := m.list.Current(); had && len(rows) > 0 && now.id() != before.id() {
		m.list.Select(func(row Row) bool { return row.App.ID == before.App.ID })
	}
}

func (m *Model) isOpen(e *entry) bool {
	if open, chosen := m.open[e.App.ID]; chosen {
		return open
	}
	return e.matched != nil || len(m.snapshot.Apps) == 1
}

func (e *entry) objects() []Row {
	if e.rows != nil {
		return e.rows
	}
	resources := e.App.Resources
	if e.matched != nil {
		resources = e.matched
	}
	rows := make([]Row, len(resources))
	for i, resource := range resources {
		through := e.findings.Through(resource.ID)
		rows[i] = Row{e.App, resource, min(describe.ResourceSeverity(e.App, resource), through.Severity()), through.Worst()}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return int(a.severity - b.severity) })
	e.rows = rows
	return rows
}

// Selected is the row under the cursor; its App is nil in an empty pane.
func (m *Model) Selected() Row {
	row, _ := m.list.Current()
	return row
}

// Marked gives the marked rows, also those that a filter or a fold hides.
func (m *Model) Marked() []Row {
	if len(m.marks) == 0 {
		return nil
	}
	var rows []Row
	add := func(row Row) {
		if uid, marked := m.marks[row.id()]; marked && uid == row.uid() {
			rows = append(rows, row)
		}
	}
	withObjects := map[engine.AppID]bool{}
	for id := range m.marks {
		withObjects[id.app] = withObjects[id.app] || id.object.Name != ""
	}
	for _, app := range m.snapshot.Apps {
		add(Row{App: app})
		if withObjects[app.ID] {
			for _, resource := range app.Resources {
				add(Row{App: app, Resource: resource})
			}
		}
	}
	return rows
}

// ClearMarks reports whether there were any.
func (m *Model) ClearMarks() bool {
	had := len(m.marks) > 0
	clear(m.marks)
	return had
}

// Query is the filter.
func (m *Model) Query() string { return m.query }

// SetQuery filters the apps. If an app has exactly that name, the cursor moves to it.
// Otherwise the cursor moves to the first match, but only if the filter hides its row.
func (m *Model) SetQuery(query string) {
	before := m.Selected()
	m.query, m.entries = query, nil
	m.terms, m.filterError = parseFilter(query)
	m.rebuild()
	if before.App != nil && before.App.ID.Name == query {
		return
	}
	if m.list.Select(func(row Row) bool { return row.Resource == nil && row.App.ID.Name == query }) {
		return
	}
	if now := m.Selected(); query != "" && (now.App != before.App || now.Resource != before.Resource) {
		m.list.GoTo(0)
	}
}

// Click selects a row, and reports whether it was selected already.
func (m *Model) Click(row int) bool { return m.list.Click(row) }

// Do obeys an action, and reports whether it meant anything here.
func (m *Model) Do(action keymap.Action) bool {
	row, ok := m.list.Current()
	if !ok || m.list.Move(action) {
		return ok
	}
	switch action {
	case keymap.Open:
		if row.Resource != nil {
			return false
		}
		m.open[row.App.ID] = !m.isOpen(m.entries[row.App])
	case keymap.Left, keymap.Right:
		m.open[row.App.ID] = action == keymap.Right
	case keymap.FoldAll:
		open := !slices.ContainsFunc(m.shown, m.isOpen)
		for _, e := range m.shown {
			m.open[e.App.ID] = open
		}
	case keymap.Sort:
		m.order = (m.order + 1) % len(orders)
	case keymap.Mark:
		m.toggle(map[rowID]string{row.id(): row.uid()})
		m.list.Move(keymap.Down)
	case keymap.MarkAll:
		all := map[rowID]string{}
		for _, e := range m.shown {
			all[e.id()] = ""
		}
		m.toggle(all)
	case keymap.NextProblem:
		return m.list.Seek(1, func(row Row) bool { return row.severity < describe.Progressing })
	default:
		return false
	}
	m.rebuild()
	return true
}

// toggle marks the rows, or unmarks them if all are marked.
func (m *Model) toggle(rows map[rowID]string) {
	before := len(m.marks)
	maps.Copy(m.marks, rows)
	if len(m.marks) == before {
		maps.DeleteFunc(m.marks, func(id rowID, _ string) bool { _, among := rows[id]; return among })
	}
}
