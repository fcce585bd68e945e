package browse

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// List shows the objects of a kind, live.
func List(c flows.Console, query engine.ObjectQuery) tea.Cmd {
	viewer := &dialog.Viewer{Title: title(query.Kind, query.Namespace, query.Node), Filters: true, Syntax: markTrouble}
	return flows.Watch(c, viewer, func(ctx context.Context, e session.Engine, see func(*engine.ObjectList, error)) {
		e.WatchObjects(ctx, query, see)
	}, func(list *engine.ObjectList) {
		state := c.State()
		viewer.Title = title(list.Plural, list.Namespace, query.Node)
		viewer.Empty, viewer.Status = "There are no "+viewer.Title+".", status(list, query.Context, state)
		header, lines := layOut(list, appNames(state.Snapshot), state.Width-5)
		rows := make([]dialog.Row, len(lines))
		for i, object := range list.Objects {
			ref := flows.Ref{App: object.App, Context: query.Context, Object: object.ID, UID: object.UID}
			rows[i] = dialog.Row{ID: object.ID.Namespace + "/" + object.ID.Name, Text: lines[i], Subject: flows.About(c, ref), Do: []dialog.Choice{open(c, ref)}}
		}
		viewer.Header = header
		viewer.Set(rows, nil)
	})
}

// PodsOn lists the Pods of the selected Node.
func PodsOn(c flows.Console, at flows.Selection) tea.Cmd {
	return List(c, engine.ObjectQuery{Context: c.State().ContextAt(at), Kind: "pods", Node: at.Object.ID.Name})
}

// open goes from an object to what it holds, or else to its owners.
func open(c flows.Console, ref flows.Ref) dialog.Choice {
	query := engine.ObjectQuery{Context: ref.Context, Kind: "pods"}
	choice := dialog.Choice{Action: keymap.Open, Label: "pods", Run: func() tea.Cmd { return List(c, query) }}
	switch id := ref.Object; {
	case id.Is("", "Node"):
		query.Node = id.Name
	case id.Is("", "Namespace"):
		query.Namespace = id.Name
	case id.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
		query.Kind, choice.Label = id.Name, "objects"
	default:
		choice.Label, choice.Run = "owners", func() tea.Cmd { return Owners(c, ref.Select(c.State())) }
	}
	return choice
}

func title(kind, namespace, node string) string {
	if node != "" {
		kind += " on " + node
	}
	if namespace != "" {
		kind += " in " + namespace
	}
	return kind
}

func status(list *engine.ObjectList, kubeContext string, state flows.State) ui.Line {
	var parts []ui.Line
	if !list.StaleSince.IsZero() {
		parts = append(parts, ui.Text(themes.Warn, "not live: read "+text.Ago(list.StaleSince, state.Now)))
	}
	if list.Narrowed {
		parts = append(parts, ui.Text(themes.Warn, "you may not list all namespaces"))
	}
	return ui.Separated(append(parts, ui.Text(themes.Muted, text.Count(len(list.Objects), "object")), ui.Text(themes.Muted, kubeContext))...)
}

// appNames leaves out the entries that only gather the workloads of no app.
func appNames(snapshot *engine.Snapshot) map[engine.AppID]string {
	names := map[engine.AppID]string{}
	for _, app := range snapshot.Apps {
		if app.Managed() {
			names[app.ID] = app.ID.Name
		}
	}
	return names
}

// column is one of a table on the screen.
type column struct {
	title string
	cell  func(*engine.ListedObject) string
	width int
}

// columnsOf are kubectl's, then the app, then those of -o wide. usual counts the first group.
func columnsOf(list *engine.ObjectList, apps map[engine.AppID]string) (columns []column, usual int) {
	if list.Namespaced && list.Namespace == "" {
		columns = append(columns, column{title: "Namespace", cell: func(o *engine.ListedObject) string { return o.ID.Namespace }})
	}
	var wide []column
	for i, sent := range list.Columns {
		next := column{title: sent.Name, cell: func(o *engine.ListedObject) string { return o.Cells[i] }}
		if sent.Wide {
			wide = append(wide, next)
		} else {
			columns = append(columns, next)
		}
	}
	if usual = len(columns); slices.ContainsFunc(list.Objects, func(o engine.ListedObject) bool { return apps[o.App] != "" }) {
		columns = append(columns, column{title: "App", cell: func(o *engine.ListedObject) string { return apps[o.App] }})
	}
	return append(columns, wide...), usual
}

// layOut aligns a list's columns. Where kubectl's usual ones do not fit into width, the widest move their neighbours
// left. A longer cell is never cut: it shifts only its own row.
func layOut(list *engine.ObjectList, apps map[engine.AppID]string, width int) (header string, lines []string) {
	const gap, widest, narrowest = 2, 64, 16
	columns, usual := columnsOf(list, apps)
	excess := -width - gap
	for i := range columns {
		c := &columns[i]
		c.width = len(c.title)
		for row := range list.Objects {
			c.width = max(c.width, min(utf8.RuneCountInString(c.cell(&list.Objects[row])), widest))
		}
		if i < usual {
			excess += c.width + gap
		}
	}
	// The last of them may run over the edge, as an Event's message does.
	for before := columns[:max(usual-1, 0)]; excess > 0 && len(before) > 0; excess-- {
		most := slices.MaxFunc(before, func(a, b column) int { return cmp.Compare(a.width, b.width) }).width
		if most <= narrowest {
			break
		}
		before[slices.IndexFunc(before, func(c column) bool { return c.width == most })].width--
	}
	line := func(cell func(column) string) string {
		var out strings.Builder
		end, used := 0, 0
		for _, c := range columns {
			value := cell(c)
			end, used = end+c.width+gap, used+utf8.RuneCountInString(value)
			padding := max(end-used, gap)
			fmt.Fprintf(&out, "%s%*s", value, padding, "")
			used += padding
		}
		return strings.TrimRight(out.String(), " ")
	}
	lines = make([]string, len(list.Objects))
	for i := range lines {
		lines[i] = line(func(c column) string { return c.cell(&list.Objects[i]) })
	}
	return line(func(c column) string { return strings.ToUpper(c.title) }), lines
}

// trouble matches the words with which the server prints what is wrong. Names are in lower case, so they never match.
var trouble = regexp.MustCompile(`\b(\w*(BackOff|Err|Error|Failed)\w*|OOMKilled|Evicted|NotReady|Lost|Pending|Terminating|Warning|SchedulingDisabled)\b`)

func markTrouble(row string) (line ui.Line) {
	from := 0
	for _, found := range trouble.FindAllStringIndex(row, -1) {
		line, from = line.Add(themes.Text, row[from:found[0]]).Add(themes.Warn, row[found[0]:found[1]]), found[1]
	}
	return line.Add(themes.Text, row[from:])
}
