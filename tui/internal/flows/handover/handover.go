// Package handover is the view of all that differs from plain GitOps, for the next person on call.
// It writes nothing itself: it hands the action that ends an item to the package write.
package handover

import (
	"context"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Commands gives the command of this package.
func Commands() flows.Commands {
	return flows.Commands{keymap.Handover: flows.When(show, flows.Connected)}
}

func show(c flows.Console, _ flows.Selection) tea.Cmd {
	viewer := &dialog.Viewer{Title: "Handover"}
	return flows.Browse(c, viewer,
		func(ctx context.Context, e session.Engine) (*engine.Handover, error) { return e.Handover(ctx) },
		func(h *engine.Handover, reload func() tea.Cmd) []dialog.Row {
			viewer.Status = ui.Text(themes.Muted, text.Count(len(h.Items), "item")+" in "+text.Count(h.Apps, "app")+", at "+h.Time.Local().Format(time.TimeOnly))
			return rowsOf(c, h, reload)
		})
}

func rowsOf(c flows.Console, h *engine.Handover, reload func() tea.Cmd) (rows []dialog.Row) {
	width := c.State().Width - 4
	copyPage := dialog.Choice{Action: keymap.Copy, Label: "copy as Markdown", Run: func() tea.Cmd { return flows.Copy(c, h.Markdown()) }}
	add := func(first dialog.Row, lines []ui.Line) {
		first.Line, first.Do = lines[0], append(first.Do, copyPage)
		rows = append(rows, first)
		for _, line := range lines[1:] {
			rows = append(rows, dialog.Row{Line: line, Follows: true})
		}
	}
	if len(h.Items) == 0 {
		add(dialog.Row{}, ui.Paragraph(nil, themes.Text, h.Verdict(), width))
	}
	for _, item := range h.Items {
		add(dialog.Row{
			ID: fmt.Sprint(item.What, item.Apps[0], item.Object, item.By, item.Since), Do: ending(c, item, reload),
			Subject: flows.About(c, refOf(c, item)),
		}, linesOf(item, h.Time, width))
	}
	for _, gap := range h.Gaps {
		add(dialog.Row{}, describe.Warning(gap, width))
	}
	for _, note := range h.Notes {
		add(dialog.Row{}, ui.Paragraph(nil, themes.Muted, note, width))
	}
	return rows
}

// refOf names what the console's other keys act on. An object outside the app, such as its controller, is in the app's home.
func refOf(c flows.Console, item engine.HandoverItem) flows.Ref {
	id := item.Apps[0]
	if app := c.State().Snapshot.App(id); item.Object.Kind != "" && (app == nil || app.Resource(item.Object) == nil) {
		return flows.Ref{Context: id.Context, Object: item.Object}
	}
	return flows.Ref{App: id, Object: item.Object}
}

func linesOf(item engine.HandoverItem, now time.Time, width int) []ui.Line {
	age := item.Age(now)
	if item.Since.IsZero() {
		age = "age " + age
	}
	title := ui.Text(themes.Warn, string(item.What)).Pad(17).Add(themes.Strong, item.Subject())
	lines := []ui.Line{ui.Spread(title, ui.Text(themes.Muted, age), width)}
	lines = append(lines, ui.Paragraph(ui.Spaces(2), themes.Text, item.State(now), width)...)
	blame := ui.Text(themes.Muted, "who: ").Add(themes.Info, item.By).Add(themes.Muted, "  why: ").Add(themes.Text, item.Reason)
	lines = append(lines, ui.Hang(ui.Spaces(2), blame, width)...)
	return append(lines, ui.Paragraph(ui.Spaces(2), themes.Muted, item.Remedy, width)...)
}

// ending offers what ends an item, unless the console may not write there.
func ending(c flows.Console, item engine.HandoverItem, reload func() tea.Cmd) []dialog.Choice {
	if len(item.Ends) == 0 || flows.Writable(c, flows.Selection{Context: item.Apps[0].Context}) != "" {
		return nil
	}
	return []dialog.Choice{{Action: keymap.Open, Label: "end it", Run: func() tea.Cmd {
		menu := &dialog.Menu{Title: "End the " + string(item.What) + " of " + item.Subject(), About: ui.Text(themes.Text, item.Detail)}
		for _, offer := range item.Ends {
			menu.Items = append(menu.Items, dialog.Item{Label: offer.Label, Run: func() tea.Cmd { return write.ProposeThen(c, offer.Action, reload) }})
		}
		if len(menu.Items) == 1 {
			return menu.Items[0].Run()
		}
		return c.Dialogs().Open(menu)
	}}}
}
