package dialog

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Row is one line of a Viewer.
type Row struct {
	// ID, when set, keeps the cursor on the row while the rows around it change.
	ID string
	// Line is the row as it is drawn. Without one, Text is drawn through the viewer's Syntax.
	Line ui.Line
	Text string
	// Follows joins the row to the one before, to be selected with it.
	Follows bool
	// Do are the actions that the row offers.
	Do []Choice
	// Subject, when set, is what the row stands for.
	Subject Subject
}

// Subject is what a row or a whole viewer stands for, such as a Pod. It takes the actions that the viewer does not use.
type Subject interface {
	Do(keymap.Action) tea.Cmd
	// Hints are the most useful actions that can act on it now. They have no Run.
	Hints() []Choice
}

// Choice is what an action does on a row or in a viewer.
type Choice struct {
	Action keymap.Action
	// Label is "" for a choice that is not offered, and only says why its key does nothing here.
	Label string
	Run   func() tea.Cmd
	// Closes closes the viewer too.
	Closes bool
}

// TextRows gives a row for each line of a text.
func TextRows(text string) []Row {
	var rows []Row
	for line := range strings.Lines(text) {
		rows = append(rows, Row{Text: strings.TrimRight(line, "\r\n")})
	}
	return rows
}

func (r Row) plain() string { return cmp.Or(r.Text, r.Line.String()) }

// Viewer fills the screen with a text or a list. It shows that it is loading until Set or Append.
type Viewer struct {
	Title string
	// Status goes into the top border.
	Status ui.Line
	// Header, when set, stays above the rows.
	Header string
	// Empty is shown when there is no row.
	Empty  string
	Syntax func(string) ui.Line
	// Filters makes a search hide the rows that do not match.
	Filters bool
	// Do are the actions that every row offers.
	Do []Choice
	// Subject stands in for that of a row which has none.
	Subject Subject
	// Copy, when set, copies all the text. A row that has a Subject leaves the copy key to that.
	Copy func(string) tea.Cmd
	// OnClose can stop whatever feeds the viewer.
	OnClose func()

	rows   []Row
	loaded bool
	err    error
	list   ui.List[Row]
	column int
	query  string
	input  *ui.Input
}

// Set replaces the rows, or shows why there are none.
func (v *Viewer) Set(rows []Row, err error) {
	v.rows, v.err, v.loaded = rows, err, true
	v.list.Follows = func(row Row) bool { return row.Follows }
	v.list.Same = func(a, b Row) bool { return a.ID != "" && a.ID == b.ID }
	if v.Filters && v.query != "" {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return !v.matches(row) })
	}
	v.list.Set(rows)
}

// SetFollowing is Set for a list that grows at its end. A cursor on the last entry stays on the last entry.
func (v *Viewer) SetFollowing(rows []Row) {
	after := v.list.Items()[min(v.list.Index()+1, len(v.list.Items())):]
	following := !slices.ContainsFunc(after, func(row Row) bool { return !row.Follows })
	if v.Set(rows, nil); following {
		v.list.Move(keymap.Bottom)
	}
}

// Append adds rows and keeps the last limit of them. A cursor on the last row stays on the last row.
func (v *Viewer) Append(limit int, rows ...Row) {
	following, index := v.list.Index() >= len(v.list.Items())-1, v.list.Index()
	all := append(v.rows, rows...)
	dropped := max(len(all)-limit, 0)
	v.Set(all[dropped:], nil)
	if following {
		v.list.Move(keymap.Bottom)
	} else {
		v.list.GoTo(index - dropped)
	}
}

func (v *Viewer) matches(row Row) bool {
	if v.Filters {
		return v.query != "" && ui.Mentions(row.plain(), v.query)
	}
	return v.query != "" && ui.Contains(row.plain(), v.query)
}

func (v *Viewer) search(query string) {
	v.query = query
	if v.loaded {
		v.Set(v.rows, v.err)
	}
	if row, ok := v.list.Current(); ok && !v.matches(row) {
		v.list.Seek(1, v.matches)
	}
}

func (v *Viewer) choices() []Choice {
	row, _ := v.list.Current()
	choices := slices.Concat(row.Do, v.Do)
	if v.Copy != nil && len(v.rows) > 0 && row.Subject == nil {
		choices = append(choices, Choice{Action: keymap.Copy, Label: "copy", Run: func() tea.Cmd { return v.Copy(v.Text()) }})
	}
	return choices
}

// Text is all the rows as plain text.
func (v *Viewer) Text() string {
	var all strings.Builder
	if v.Header != "" {
		all.WriteString(v.Header + "\n")
	}
	for _, row := range v.rows {
		all.WriteString(row.plain() + "\n")
	}
	return all.String()
}

// subject is that of the row under the cursor, or else the viewer's. It may be nil.
func (v *Viewer) subject() Subject {
	row, _ := v.list.Current()
	return cmp.Or(row.Subject, v.Subject)
}

// Width implements Dialog.
func (v *Viewer) Width() int { return 0 }

// Click implements Clickable.
func (v *Viewer) Click(row int) bool {
	if v.Header != "" {
		row--
	}
	return v.list.Click(row)
}

// Key implements Dialog.
func (v *Viewer) Key(key tea.KeyMsg, action keymap.Action) (cmd tea.Cmd, closed bool) {
	const sideways = 16
	choices := v.choices()
	switch i := slices.IndexFunc(choices, func(c Choice) bool { return c.Action == action }); {
	case v.input != nil:
		v.searchKey(key)
	case i >= 0:
		cmd, closed = choices[i].Run(), choices[i].Closes
	case action == keymap.Back && v.query != "":
		v.search("")
	case action == keymap.Back || action == keymap.Quit:
		closed = true
	case action == keymap.Filter:
		v.input = ui.NewInput(v.query)
	case action == keymap.NextMatch:
		v.list.Seek(1, v.matches)
	case action == keymap.PrevMatch:
		v.list.Seek(-1, v.matches)
	case action == keymap.Left:
		v.column = max(v.column-sideways, 0)
	case action == keymap.Right:
		v.column += sideways
	case v.list.Move(action), action == keymap.Open:
	case v.subject() != nil:
		cmd = v.subject().Do(action)
	}
	if closed && v.OnClose != nil {
		v.OnClose()
	}
	return cmd, closed
}

func (v *Viewer) searchKey(key tea.KeyMsg) {
	switch key.Type {
	case tea.KeyEsc:
		v.input = nil
		v.search("")
	case tea.KeyEnter:
		v.input = nil
	default:
		v.input.Key(key)
		v.search(v.input.Value())
	}
}

// View implements Dialog.
func (v *Viewer) View(frame ui.Frame) ui.Box {
	box := ui.Box{Title: ui.Text(themes.Title, v.Title), Status: v.Status}
	cut := false
	switch {
	case !v.loaded:
		box.Lines = ui.Placeholder(frame, "Loading"+themes.Ellipsis)
	case v.err != nil:
		box.Lines = inset(describe.Problem(fault.From(v.err, ""), frame.Width-2))
	case len(v.rows) == 0:
		box.Lines = ui.Placeholder(frame, cmp.Or(v.Empty, "There is nothing to show."))
	case len(v.list.Items()) == 0:
		box.Lines = ui.Placeholder(frame, "Nothing matches.")
	default:
		if v.Header != "" {
			box.Lines = inset([]ui.Line{ui.Text(themes.Strong, v.Header).Cut(v.column, v.column+frame.Width-2)})
			frame.Height--
		}
		box.Lines = append(box.Lines, v.list.Lines(frame, func(row Row, width int) ui.Line {
			line := row.Line
			if line == nil && v.Syntax != nil {
				line = v.Syntax(row.Text)
			} else if line == nil {
				line = ui.Text(themes.Text, row.Text)
			}
			cut = cut || line.Width() > v.column+width
			return line.Cut(v.column, v.column+width+1).Highlight(v.query)
		})...)
		box.Position = v.list.Position()
	}
	if box.Note = v.hints(frame, cut, box.Position); v.query != "" {
		box.Title = box.Title.Add(themes.Warn, " /"+v.query)
	}
	return box
}

func (v *Viewer) hints(frame ui.Frame, cut bool, position string) ui.Line {
	if v.input != nil {
		return ui.Text(themes.Title, "/").Join(v.input.Line("", frame.Width/2, true))
	}
	hints := []ui.Line{ui.Hint(frame.Keys.Key(keymap.Back), "close")}
	if cut {
		hints = append(hints, ui.Hint(frame.Keys.Key(keymap.Right), "more"))
	}
	hint := func(choice Choice) ui.Line { return ui.Hint(frame.Keys.Key(choice.Action), choice.Label) }
	choices := v.choices()
	for _, choice := range choices {
		if choice.Label != "" {
			hints = append(hints, hint(choice))
		}
	}
	next := len(hints)
	hints = append(hints, ui.Hint(frame.Keys.Key(keymap.Filter), "search"))
	if v.query != "" && !v.Filters {
		hints = append(hints, ui.Hint(frame.Keys.Key(keymap.NextMatch), "next match"))
	}
	if v.subject() == nil {
		return ui.Hints(frame.Width-14, hints...)
	}
	// The cursor's number is left room to grow, so that the hints stay as they are while it moves.
	_, total, _ := strings.Cut(position, "/")
	room := frame.Width - 4
	if total != "" {
		room -= 2*len(total) + 4
	}
	// The row's own actions take the room that is left. The palette has the others.
	hints = append(hints, ui.Hint(frame.Keys.Key(keymap.Palette), "commands"))
	if row, _ := v.list.Current(); row.Subject != nil {
		for _, offered := range row.Subject.Hints() {
			taken := slices.ContainsFunc(choices, func(c Choice) bool { return c.Action == offered.Action || c.Label == offered.Label })
			if !taken && ui.Hints(room, hints...).Width()+2+hint(offered).Width() <= room {
				hints, next = slices.Insert(hints, next, hint(offered)), next+1
			}
		}
	}
	return ui.Hints(room, hints...)
}
