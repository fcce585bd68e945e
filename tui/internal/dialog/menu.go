package dialog

import (
	"cmp"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Item is one choice of a Menu.
type Item struct {
	Label, Detail string
	// IsPath cuts a long Detail at its start, since paths differ at their ends.
	IsPath bool
	// Key is shown in a searching menu, as the quicker way next time.
	Key string
	// Disabled says why the item cannot be chosen now.
	Disabled string
	Run      func() tea.Cmd
}

// Suggester gives the items for what was typed into a Menu.
type Suggester func(typed string) Suggestions

// Suggestions are items that the typed text names, or begins to name. Otherwise is shown only if nothing else matches.
type Suggestions struct{ Exact, Partial, Otherwise []Item }

// Menu offers a choice: by number, or with Search by typing a part of it.
type Menu struct {
	Title string
	// About says what the choice concerns.
	About  ui.Line
	Items  []Item
	Search bool
	// Suggest, when set, adds items that depend on what was typed. Placeholder says what may be typed.
	Suggest     Suggester
	Placeholder string

	input *ui.Input
	list  ui.List[int]
	// found are the items that match. The list holds their positions.
	found  []Item
	header int
}

func (m *Menu) start() {
	if m.input == nil {
		m.input = ui.NewInput("")
		m.filter()
	}
}

// filter ranks labels that equal the query first, then fuzzy matches of labels, then details that contain it.
// Exact suggestions come after the first group, and the others last.
func (m *Menu) filter() {
	query := strings.TrimSpace(m.input.Value())
	var more Suggestions
	if m.Suggest != nil {
		more = m.Suggest(query)
	}
	var found []Item
	taken := make([]bool, len(m.Items))
	add := func(i int) {
		if !taken[i] {
			found, taken[i] = append(found, m.Items[i]), true
		}
	}
	labels := make([]string, len(m.Items))
	for i, item := range m.Items {
		if labels[i] = item.Label; query == "" || strings.EqualFold(item.Label, query) {
			add(i)
		}
	}
	found = append(found, more.Exact...)
	for _, match := range fuzzy.Find(query, labels) {
		add(match.Index)
	}
	for i, item := range m.Items {
		if query != "" && ui.Mentions(item.Detail, query) {
			add(i)
		}
	}
	if found = append(found, more.Partial...); len(found) == 0 {
		found = more.Otherwise
	}
	positions := make([]int, len(found))
	for i := range positions {
		positions[i] = i
	}
	m.found = found
	m.list.Set(positions)
	m.list.GoTo(0)
}

// Width implements Dialog.
func (m *Menu) Width() int {
	label, detail := m.columns()
	return min(max(label+detail+16, m.About.Width()+4, 50), 110)
}

func (m *Menu) columns() (label, detail int) {
	for _, item := range m.Items {
		label, detail = max(label, len(item.Label)), max(detail, len(item.Detail), len(item.Disabled))
	}
	return label, detail
}

// Key implements Dialog.
func (m *Menu) Key(key tea.KeyMsg, action keymap.Action) (tea.Cmd, bool) {
	m.start()
	number, err := strconv.Atoi(key.String())
	switch {
	case m.Search && (isText(key) || action == "" || action == keymap.Left || action == keymap.Right):
		m.input.Key(key)
		m.filter()
	case key.Type == tea.KeyEsc || action == keymap.Back || action == keymap.Quit:
		return nil, true
	case key.Type == tea.KeyEnter || action == keymap.Open:
		return m.choose()
	case err == nil && number >= 1 && number <= len(m.Items):
		m.list.GoTo(number - 1)
		return m.choose()
	default:
		m.list.Move(action)
	}
	return nil, false
}

func (m *Menu) choose() (tea.Cmd, bool) {
	i, ok := m.list.Current()
	if !ok || m.found[i].Disabled != "" {
		return nil, false
	}
	return m.found[i].Run(), true
}

// Click implements Clickable.
func (m *Menu) Click(row int) bool { return m.list.Click(row - m.header) }

// View implements Dialog.
func (m *Menu) View(frame ui.Frame) ui.Box {
	m.start()
	var lines []ui.Line
	if len(m.About) > 0 {
		lines = append(inset(ui.Hang(nil, m.About, frame.Width-2)), nil)
	}
	if m.Search {
		lines = append(lines, ui.Text(themes.Title, " > ").Join(m.input.Line(cmp.Or(m.Placeholder, "type to search"), frame.Width-4, true)), ui.Rule(themes.Border, frame.Width))
	}
	m.header = len(lines)
	frame.Height = min(frame.Height-m.header, 16, len(m.Items))
	lines = append(lines, m.list.Lines(frame, m.line)...)
	if len(m.list.Items()) == 0 {
		lines = append(lines, ui.Text(themes.Muted, " Nothing matches."))
	}
	// A steady height keeps the box from jumping while a person types.
	for len(lines) < m.header+frame.Height {
		lines = append(lines, nil)
	}
	return ui.Box{
		Title: ui.Text(themes.Title, m.Title), Lines: lines, Position: m.list.Position(),
		Note: ui.Hints(frame.Width-4, ui.Hint("enter", "choose"), ui.Hint("esc", "cancel")),
	}
}

func (m *Menu) line(i, width int) ui.Line {
	item := m.found[i]
	label, detail := ui.Text(themes.Text, item.Label), ui.Text(themes.Muted, item.Detail)
	if item.Disabled != "" {
		label, detail = label.As(themes.Muted), ui.Text(themes.Muted, themes.Failed+" "+item.Disabled)
	}
	if labels, details := m.columns(); details > 0 {
		const number, gap = 2, 2
		label = label.Pad(min(labels, max(width/2, width-number-gap-details))).Join(ui.Spaces(gap))
		if item.IsPath {
			detail = detail.TruncateLeft(width - number - label.Width())
		}
		label = label.Join(detail)
	}
	if m.Search {
		return ui.Spread(label, ui.Text(themes.Title, item.Key), width)
	}
	if i >= 9 {
		return ui.Spaces(2).Join(label)
	}
	return ui.Hint(strconv.Itoa(i+1), "").Join(label)
}
