// Package help holds the palette, the list of keys and the welcome panel. Its caller gives it
// the actions, so it must not name a key or know what an action does.
package help

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Action is an action as it stands for the present selection.
type Action struct {
	keymap.Binding
	// Refusal says why it cannot act now, or is "".
	Refusal string
	Run     func() tea.Cmd
}

// Palette opens a menu that finds any action by name, and whatever kinds suggests.
func Palette(c flows.Console, actions []Action, kinds dialog.Suggester) tea.Cmd {
	menu := &dialog.Menu{Title: "Commands", Search: true, Suggest: kinds, Placeholder: "an action, or a kind such as pods"}
	for _, action := range actions {
		if action.Action != keymap.Palette {
			menu.Items = append(menu.Items, dialog.Item{
				Label: action.Label, Detail: action.Help, Key: strings.Join(action.Keys, " "), Disabled: action.Refusal, Run: action.Run,
			})
		}
	}
	return c.Dialogs().Open(menu)
}

// Keys opens the help: every action with its keys, the filter's syntax and the signs. welcome may be empty.
func Keys(c flows.Console, actions []Action, welcome []string) tea.Cmd {
	var rows []dialog.Row
	heading := func(title string) {
		if len(rows) > 0 {
			rows = append(rows, dialog.Row{})
		}
		rows = append(rows, dialog.Row{Line: ui.Text(themes.Title, title)})
	}
	group := ""
	for _, action := range actions {
		if action.Group != group {
			group = action.Group
			heading(group)
		}
		line := ui.Text(themes.Warn, "  "+strings.Join(action.Keys, " ")).Pad(17).Add(themes.Text, action.Help)
		rows = append(rows, dialog.Row{
			Line: line.Pad(84).Add(themes.Muted, " "+string(action.Action)).Cut(0, helpWidth(line, c.State().Width)),
			Text: line.String() + " " + string(action.Action),
			Do:   []dialog.Choice{{Action: keymap.Open, Label: "run", Closes: true, Run: action.Run}},
		})
	}
	heading("Filters in Applications")
	rows = append(rows, dialog.Row{Text: "  " + apps.FilterHelp}, dialog.Row{Text: "  Such as: status:outofsync ns:shop label:team=payments !canary"})
	heading("Signs")
	for severity, meaning := range []string{
		describe.Failing: "a phase fails, or the loop is stuck", describe.Degraded: "degraded", describe.Conflicting: "a conflict or a fight",
		describe.Differing: "out of sync", describe.Paused: "paused, or self-heal off", describe.Progressing: "progressing or syncing",
		describe.Unknown: "unknown, or not compared", describe.Fine: "in sync",
	} {
		rows = append(rows, dialog.Row{Line: ui.Spaces(2).Join(describe.Severity(severity).Glyph()).Add(themes.Text, " "+meaning)})
	}
	viewer := &dialog.Viewer{Title: "Help", Filters: true}
	if len(welcome) > 0 {
		viewer.Do = []dialog.Choice{{Action: keymap.Welcome, Label: "welcome", Closes: true, Run: func() tea.Cmd { return Welcome(c, welcome) }}}
	}
	viewer.Set(rows, nil)
	return c.Dialogs().Open(viewer)
}

// helpWidth leaves the actions' names out where the terminal has no room for them.
func helpWidth(line ui.Line, width int) int {
	if width < 110 {
		return line.Width()
	}
	return width
}

// Welcome opens a panel with these paragraphs.
func Welcome(c flows.Console, welcome []string) tea.Cmd {
	copyLine := func() tea.Cmd { return copyFromWelcome(c, welcome) }
	return c.Dialogs().Open(&dialog.Panel{Title: "Welcome", Copy: copyLine, Lines: func(width int) []ui.Line {
		var lines []ui.Line
		for _, paragraph := range welcome {
			// An indented paragraph is something to type or copy.
			body := strings.TrimLeft(paragraph, " ")
			role := themes.Text
			if body != paragraph {
				role = themes.Info
			}
			lines = append(lines, ui.Paragraph(ui.Spaces(len(paragraph)-len(body)), role, body+"\n", width)...)
		}
		return append(lines, nil, ui.Text(themes.Muted, c.State().Key(keymap.Welcome)+" shows this again, and "+c.State().Key(keymap.Help)+" every key."))
	}})
}

// copyFromWelcome offers the panel's commands for copying. A long one is wrapped, so the mouse cannot select it well.
func copyFromWelcome(c flows.Console, welcome []string) tea.Cmd {
	var all, indented []dialog.Item
	for _, paragraph := range welcome {
		line := strings.TrimSpace(paragraph)
		item := dialog.Item{Label: line, Run: func() tea.Cmd { return flows.Copy(c, line) }}
		if line != "" {
			all = append(all, item)
		}
		if line != "" && paragraph[0] == ' ' {
			indented = append(indented, item)
		}
	}
	if len(indented) > 0 {
		all = indented
	}
	return c.Dialogs().Open(&dialog.Menu{Title: "Copy", Items: all})
}
