package tui

import (
	"strconv"

	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

type rect struct{ x, y, width, height int }

func (r rect) holds(x, y int) bool {
	return x >= r.x && x < r.x+r.width && y >= r.y && y < r.y+r.height
}

func (r rect) splitColumns(width int) (left, right rect) {
	return rect{r.x, r.y, width, r.height}, rect{r.x + width, r.y, r.width - width, r.height}
}

func (r rect) splitRows(height int) (top, bottom rect) {
	return rect{r.x, r.y, r.width, height}, rect{r.x, r.y + height, r.width, r.height - height}
}

// body is the room between the header and the footer, which a tiny terminal does without.
func (m *model) body() rect {
	if m.height < 6 {
		return rect{0, 0, m.width, m.height}
	}
	return rect{0, 1, m.width, m.height - 2}
}

// layout places the panes. One that is not shown has no room.
func (m *model) layout() (boxes [paneCount]rect) {
	body := m.body()
	switch {
	case m.zoomed || m.width < 60 || m.height < 18:
		boxes[m.focus] = body
	case m.width < 120:
		return m.stacked(body)
	default:
		left, right := body.splitColumns(min(max(m.width*34/100, 46), 66))
		boxes[appsPane], boxes[phasesPane] = left.splitRows(left.height - min(max(left.height*2/5, 8), 22))
		if m.width >= 240 {
			boxes[diffPane], boxes[ownersPane] = right.splitColumns(right.width * 55 / 100)
		} else {
			boxes[diffPane], boxes[ownersPane] = right.splitRows(right.height - boxes[phasesPane].height)
		}
	}
	return boxes
}

// stacked gives Diff and Owners the whole width of a narrow terminal, and more rows to the pane in use.
func (m *model) stacked(body rect) (boxes [paneCount]rect) {
	topHeight, ownersHeight := max(body.height*32/100, 7), max(body.height*22/100, 4)
	switch m.focus {
	case appsPane:
		topHeight = max(topHeight, min(len(m.snapshot.Apps)+2, body.height*41/100))
	case phasesPane:
		topHeight = body.height - ownersHeight - 4
	case ownersPane:
		ownersHeight = body.height - topHeight - max(body.height/4, 5)
	}
	top, rest := body.splitRows(topHeight)
	boxes[appsPane], boxes[phasesPane] = top.splitColumns(top.width * 55 / 100)
	boxes[diffPane], boxes[ownersPane] = rest.splitRows(rest.height - ownersHeight)
	return boxes
}

// diffWidth is the width that Diff has, or would have if it were the one pane shown.
func (m *model) diffWidth() int {
	if width := m.layout()[diffPane].width; width > 0 {
		return width
	}
	return m.width
}

func (m *model) frame(box rect, focused bool) ui.Frame {
	return ui.Frame{Width: max(box.width-2, 0), Height: max(box.height-2, 0), Focused: focused, Now: m.host.now(), Keys: m.keys}
}

// View implements tea.Model.
func (m *model) View() string { return ui.Paint(m.theme, m.screen()) }

func (m *model) screen() []ui.Line {
	if m.width <= 0 || m.height <= 0 {
		return nil
	}
	screen := make([]ui.Line, m.height)
	boxes := m.layout()
	// In this order, the boxes of each row come from left to right.
	for _, id := range []paneID{appsPane, phasesPane, diffPane, ownersPane} {
		if box := boxes[id]; box.width > 0 {
			for i, line := range m.drawPane(id, box) {
				screen[box.y+i] = screen[box.y+i].Join(line)
			}
		}
	}
	body := m.body()
	if body.y > 0 {
		screen[0], screen[m.height-1] = m.header().Fit(m.width), m.footer().Fit(m.width)
	}
	for _, open := range m.dialogs {
		if open.Width() == 0 || open == m.topDialog() {
			m.drawDialog(screen, open, body)
		}
	}
	m.drawNotice(screen)
	return screen
}

var paneTitles = [paneCount]string{"Applications", "Diff", "Owners", "Phases"}

func (m *model) drawPane(id paneID, at rect) []ui.Line {
	focused := id == m.focus
	box := m.pane(id).View(m.frame(at, focused))
	title, border := themes.Strong, themes.Border
	if focused {
		title, border = themes.Title, themes.Accent
	}
	number := ui.Text(themes.Muted, strconv.Itoa(int(id)+1)+" ")
	if focused {
		number = ui.Text(themes.Badge, "["+strconv.Itoa(int(id)+1)+"]").Join(ui.Spaces(1))
	}
	var query ui.Line
	if target, ok := m.pane(id).(searchable); ok && target.Query() != "" {
		query = ui.Text(themes.Warn, "/"+target.Query())
	}
	box.Title = ui.Separated(number.Add(title, paneTitles[id]), query, box.Title)
	return box.Draw(at.width, at.height, border)
}

func (m *model) drawDialog(screen []ui.Line, d dialog.Dialog, at rect) {
	body := at
	if d.Width() > 0 {
		for y := body.y; y < body.y+body.height; y++ {
			screen[y] = screen[y].As(themes.Border)
		}
		at.width = min(d.Width(), body.width)
	}
	box := d.View(m.frame(at, true))
	if d.Width() > 0 {
		at.height = min(len(box.Lines)+2, body.height)
		at.x, at.y = (body.width-at.width)/2, body.y+(body.height-at.height)/3
	}
	m.dialogBox = at
	ui.Overlay(screen, box.Draw(at.width, at.height, themes.Accent), at.x, at.y)
}
