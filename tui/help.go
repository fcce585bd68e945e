package tui

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func (m *model) showPalette(at selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Commands", Search: true}
	for _, binding := range m.keys.Bindings() {
		if binding.Action != keymap.Palette {
			menu.Items = append(menu.Items, dialog.Item{
				Label: m.label(binding.Action, at), Detail: binding.Help, Key: strings.Join(binding.Keys, " "),
				Disabled: m.refusal(binding.Action, at), Run: func() tea.Cmd { return m.doAt(binding.Action, at) },
			})
		}
	}
	return m.open(menu)
}

func (m *model) showHelp(at selection) tea.Cmd {
	var rows []dialog.Row
	heading := func(title string) {
		if len(rows) > 0 {
			rows = append(rows, dialog.Row{})
		}
		rows = append(rows, dialog.Row{Line: ui.Text(themes.Title, title)})
	}
	group := ""
	for _, binding := range m.keys.Bindings() {
		if binding.Group != group {
			group = binding.Group
			heading(group)
		}
		line := ui.Text(themes.Warn, "  "+strings.Join(binding.Keys, " ")).Pad(17).Add(themes.Text, binding.Help)
		rows = append(rows, dialog.Row{
			Line: line.Pad(84).Add(themes.Muted, " "+string(binding.Action)).Cut(0, helpWidth(line, m.width)),
			Text: line.String() + " " + string(binding.Action),
			Do:   []dialog.Choice{{Action: keymap.Open, Label: "run", Closes: true, Run: func() tea.Cmd { return m.doAt(binding.Action, at) }}},
		})
	}
	heading("Filters in Applications")
	rows = append(rows, dialog.Row{Text: "  " + apps.FilterHelp}, dialog.Row{Text: "  Such as: status:outofsync ns:shop label:team=payments !canary"})
	heading("Signs")
	for severity, meaning := range []string{
		describe.Failing: "a phase fails, or the loop is stuck", describe.Degraded: "degraded", describe.Contested: "a conflict or a fight",
		describe.Differing: "out of sync", describe.Held: "paused, or self-heal off", describe.Progressing: "progressing or syncing",
		describe.Unknown: "unknown", describe.Fine: "in sync",
	} {
		rows = append(rows, dialog.Row{Line: ui.Spaces(2).Join(describe.Severity(severity).Glyph()).Add(themes.Text, " "+meaning)})
	}
	viewer := &dialog.Viewer{Title: "Help", Filters: true}
	if len(m.options.Welcome) > 0 {
		viewer.Do = []dialog.Choice{{Action: keymap.Welcome, Label: "welcome", Closes: true, Run: func() tea.Cmd { return m.showWelcome(at) }}}
	}
	viewer.Set(rows, nil)
	return m.open(viewer)
}

// helpWidth leaves the actions' names out where the terminal has no room for them.
func helpWidth(line ui.Line, width int) int {
	if width < 110 {
		return line.Width()
	}
	return width
}

func (m *model) showWelcome(selection) tea.Cmd {
	return m.open(&dialog.Panel{Title: "Welcome", Copy: m.copyFromWelcome, Lines: func(width int) []ui.Line {
		var lines []ui.Line
		for _, paragraph := range m.options.Welcome {
			// An indented paragraph is something to type or copy.
			body := strings.TrimLeft(paragraph, " ")
			role := themes.Text
			if body != paragraph {
				role = themes.Info
			}
			lines = append(lines, ui.Paragraph(ui.Spaces(len(paragraph)-len(body)), role, body+"\n", width)...)
		}
		return append(lines, nil, ui.Text(themes.Muted, m.keys.Key(keymap.Welcome)+" shows this again, and "+m.keys.Key(keymap.Help)+" every key."))
	}})
}

// copyFromWelcome spares a person selecting a long command that the panel has wrapped.
func (m *model) copyFromWelcome() tea.Cmd {
	var all, indented []dialog.Item
	for _, paragraph := range m.options.Welcome {
		line := strings.TrimSpace(paragraph)
		item := dialog.Item{Label: line, Run: func() tea.Cmd { return m.copyText(line) }}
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
	return m.open(&dialog.Menu{Title: "Copy", Items: all})
}
