package tui

import (
	"strconv"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/bars"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func (m *model) layout() layout.Screen {
	return layout.Screen{Width: m.width, Height: m.height, Focus: m.panes.focus, Zoomed: m.panes.zoomed, Apps: len(m.snapshot.Apps)}
}

func (m *model) frame(box layout.Rect, focused bool) ui.Frame {
	return ui.Frame{Width: max(box.Width-2, 0), Height: max(box.Height-2, 0), Focused: focused, Now: m.host.now(), Keys: m.settings.Keymap()}
}

// View implements tea.Model.
func (m *model) View() string { return ui.Paint(m.look.theme, m.screen()) }

func (m *model) screen() []ui.Line {
	if m.width <= 0 || m.height <= 0 {
		return nil
	}
	screen := make([]ui.Line, m.height)
	boxes := m.layout().Panes()
	// Each pane's lines are appended to the screen's, so a pane must come after those on its left.
	for _, id := range []layout.Pane{layout.Apps, layout.Phases, layout.Diff, layout.Owners} {
		if box := boxes[id]; box.Width > 0 {
			for i, line := range m.drawPane(id, box) {
				screen[box.Y+i] = screen[box.Y+i].Join(line)
			}
		}
	}
	body := m.layout().Body()
	if body.Y > 0 {
		screen[0], screen[m.height-1] = bars.Header(m.State()).Fit(m.width), m.footer().Fit(m.width)
	}
	for _, open := range m.dialogs.All() {
		if open.Width() == 0 || open == m.dialogs.Top() {
			m.drawDialog(screen, open, body)
		}
	}
	m.notices.Draw(screen, m.width, m.settings.Keymap())
	return screen
}

func (m *model) footer() ui.Line {
	if m.dialogs.Top() != nil {
		return nil
	}
	if m.panes.query != nil {
		placeholder := [layout.PaneCount]string{apps.FilterHelp, "search", "path, value or manager"}[m.panes.focus]
		return ui.Text(themes.Title, " /").Join(m.panes.query.Line(placeholder, m.width-3, true))
	}
	at := m.panes.selection()
	hint := func(action keymap.Action) ui.Line {
		return ui.Hint(m.settings.Keymap().Key(action), m.commands.Label(m, action, at))
	}
	var hints []ui.Line
	for _, action := range bars.FooterActions(m.panes.focus, m.snapshot, at) {
		if m.commands.Refusal(m, action, at) == "" {
			hints = append(hints, hint(action))
		}
	}
	return bars.Footer(m.width, hints, hint(keymap.Palette), hint(keymap.Help))
}

var paneTitles = [layout.PaneCount]string{"Applications", "Diff", "Owners", "Phases"}

func (m *model) drawPane(id layout.Pane, at layout.Rect) []ui.Line {
	focused := id == m.panes.focus
	box := m.panes.get(id).View(m.frame(at, focused))
	title, border := themes.Strong, themes.Border
	if focused {
		title, border = themes.Title, themes.Accent
	}
	number := ui.Text(themes.Muted, strconv.Itoa(int(id)+1)+" ")
	if focused {
		number = ui.Text(themes.Badge, "["+strconv.Itoa(int(id)+1)+"]").Join(ui.Spaces(1))
	}
	var query ui.Line
	if target, ok := m.panes.get(id).(searchable); ok && target.Query() != "" {
		query = ui.Text(themes.Warn, "/"+target.Query())
	}
	box.Title = ui.Separated(number.Add(title, paneTitles[id]), query, box.Title)
	return box.Draw(at.Width, at.Height, border)
}

// drawDialog draws a dialog over the body. One that does not fill the body dims what is behind it.
func (m *model) drawDialog(screen []ui.Line, d dialog.Dialog, at layout.Rect) {
	body := at
	if d.Width() > 0 {
		for y := body.Y; y < body.Y+body.Height; y++ {
			screen[y] = screen[y].As(themes.Border)
		}
		at.Width = min(d.Width(), body.Width)
	}
	box := d.View(m.frame(at, true))
	if d.Width() > 0 {
		at.Height = min(len(box.Lines)+2, body.Height)
		at.X, at.Y = (body.Width-at.Width)/2, body.Y+(body.Height-at.Height)/3
	}
	m.dialogBox = at
	ui.Overlay(screen, box.Draw(at.Width, at.Height, themes.Accent), at.X, at.Y)
}
