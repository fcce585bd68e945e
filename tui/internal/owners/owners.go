// Package owners is the Owners pane: an object's fields as a tree, each with its managers.
// It must not do I/O or know of another pane. It asks for an object through Next, and its caller loads it.
package owners

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Request names one state of one object.
type Request struct {
	Context         string
	Object          engine.ObjectID
	UID, Version    string
	serverReachable bool
}

func (r Request) sameObject(other Request) bool {
	return r.Context == other.Context && r.Object == other.Object && r.UID == other.UID
}

// Model is the pane's state.
type Model struct {
	wanted, loaded Request
	loading        bool
	ownership      *engine.Ownership
	err            error

	list    ui.List[*node]
	summary []*node
	tree    *node
	folded  map[string]bool
	// followed is the key of the field that Diff has selected. revealed is the last such key that the cursor was moved to.
	followed, revealed string
	query, manager     string

	origin origin
}

// New makes an empty pane.
func New() *Model {
	m := &Model{}
	m.list.Same = func(a, b *node) bool { return a.key == b.key }
	return m
}

// Show takes the selected object, or nil, and the field to move to, or nil.
// An object is read again when the server comes back.
func (m *Model) Show(context string, reachable bool, resource *engine.Resource, field *engine.Field) {
	var request Request
	if resource != nil {
		request = Request{context, resource.ID, resource.UID, resource.ResourceVersion, reachable}
	}
	if !request.sameObject(m.wanted) {
		m.ownership, m.err, m.loaded, m.revealed, m.manager = nil, nil, Request{}, "", ""
		m.folded = map[string]bool{}
		m.list.Set(nil)
	}
	m.wanted, m.followed = request, ""
	if field != nil {
		m.followed = keyOf(field.Segments)
	}
	m.reveal()
}

// Next gives what to load now. One load runs at a time, however fast the cursor moves.
func (m *Model) Next() (Request, bool) {
	if m.loading || m.wanted == m.loaded || m.wanted.UID == "" {
		return Request{}, false
	}
	m.loading = true
	return m.wanted, true
}

// Loaded takes the answer to a request from Next.
func (m *Model) Loaded(request Request, ownership *engine.Ownership, err error) {
	m.loading = false
	if !request.sameObject(m.wanted) {
		return
	}
	if m.loaded, m.err = request, err; err == nil {
		m.ownership, m.summary = ownership, summary(ownership)
		m.rebuild()
		m.reveal()
	}
}

func (m *Model) rebuild() {
	if m.ownership == nil {
		return
	}
	m.tree = buildTree(m.ownership.Fields, func(field *engine.OwnedField) bool {
		ownedBy := func(matches func(string) bool) bool {
			return slices.ContainsFunc(field.Owners, func(owner engine.Owner) bool { return matches(owner.Manager) })
		}
		if m.manager != "" && !ownedBy(func(name string) bool { return name == m.manager }) {
			return false
		}
		return m.query == "" || ui.Contains(field.Path, m.query) || ui.Contains(describe.Value(field.Value), m.query) ||
			ownedBy(func(name string) bool { return ui.Contains(name, m.query) })
	})
	m.flatten()
}

func (m *Model) flatten() {
	var rows []*node
	if m.query == "" {
		rows = slices.Clone(m.summary)
	}
	m.list.Set(m.tree.flatten(rows, 0, m.isFolded))
}

func (m *Model) isFolded(n *node) bool { return m.folded[n.key] && m.query == "" }

// reveal moves to the followed field once, so that a person can still move away from it.
func (m *Model) reveal() {
	if m.ownership == nil || m.followed == m.revealed {
		return
	}
	if m.revealed = m.followed; m.followed == "" {
		return
	}
	for key := range m.folded {
		if strings.HasPrefix(m.followed, key) {
			delete(m.folded, key)
		}
	}
	m.flatten()
	m.list.Select(func(n *node) bool { return strings.HasPrefix(n.key, m.followed) })
}

// Selected gives the field under the cursor, or the manager whose row it is on.
func (m *Model) Selected() (field *engine.OwnedField, manager string) {
	row, ok := m.list.Current()
	switch {
	case !ok:
		return nil, ""
	case row.manager != nil:
		return nil, row.manager.Manager
	}
	return row.field, ""
}

// Managers names those who own a part of the object.
func (m *Model) Managers() []string {
	var names []string
	if m.ownership != nil {
		for _, manager := range m.ownership.Managers {
			names = append(names, manager.Manager)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OnlyManager shows one manager's fields, or with "" everyone's.
func (m *Model) OnlyManager(name string) {
	m.manager = name
	m.rebuild()
}

// Query is the filter.
func (m *Model) Query() string { return m.query }

// SetQuery keeps the fields whose path, value or manager holds query.
func (m *Model) SetQuery(query string) {
	m.query = query
	m.rebuild()
}

// Click selects a row, and reports whether it was selected already.
func (m *Model) Click(row int) bool { return m.list.Click(row) }

// Do obeys an action, and reports whether it meant anything here.
func (m *Model) Do(action keymap.Action) bool {
	row, ok := m.list.Current()
	if !ok || m.list.Move(action) {
		return ok
	}
	switch branch := len(row.children) > 0; {
	case action == keymap.Back && m.manager != "", action == keymap.Open && row.manager != nil && row.manager.Manager == m.manager:
		m.OnlyManager("")
	case action == keymap.Open && row.manager != nil:
		m.OnlyManager(row.manager.Manager)
	case action == keymap.Open && branch:
		m.folded[row.key] = !m.folded[row.key]
	case action == keymap.Right, action == keymap.Left && branch && !m.isFolded(row):
		m.folded[row.key] = action == keymap.Left
	case action == keymap.Left && row.depth > 0:
		m.list.Seek(-1, func(n *node) bool { return n.depth < row.depth })
	case action == keymap.FoldAll:
		fold := !slices.ContainsFunc(m.list.Items(), m.isFolded)
		clear(m.folded)
		for _, top := range m.tree.children {
			m.folded[top.key] = fold && len(top.children) > 0
		}
	default:
		return false
	}
	m.flatten()
	return true
}
