package ui

import (
	"time"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
)

// Frame is what a pane or dialog needs in order to draw itself.
type Frame struct {
	// Width and Height are the room inside the border.
	Width, Height int
	Focused       bool
	Now           time.Time
	Keys          *keymap.Map
}

// Box is content with a border around it.
type Box struct {
	// Title and Status go into the top border, Note and Position into the bottom one.
	Title, Status, Note Line
	Position            string
	Lines               []Line
}

// Draw gives exactly height lines of exactly width cells.
func (b Box) Draw(width, height int, border themes.Role) []Line {
	lines := make([]Line, max(height, 0))
	side := Text(border, themes.Vertical)
	for i := range lines {
		var line Line
		switch {
		case i == 0:
			line = edge(themes.TopLeft, themes.TopRight, b.Title, b.Status, width, border)
		case i == height-1:
			line = edge(themes.BottomLeft, themes.BottomRight, b.Note, Text(themes.Muted, b.Position), width, border)
		case i <= len(b.Lines):
			content := b.Lines[i-1].Truncate(width - 2)
			line = side.Join(content, Spaces(width-2-content.Width()), side)
		default:
			line = side.Join(Spaces(width-2), side)
		}
		lines[i] = line.Fit(width)
	}
	return lines
}

// shortLabel is the room of a position such as "▾ 120 more", which says nothing once it is cut.
const shortLabel = 12

func edge(first, last string, left, right Line, width int, border themes.Role) Line {
	padded := func(label Line, room int) Line {
		if len(label) == 0 || room < 4 {
			return nil
		}
		return Spaces(1).Join(label.Truncate(room-2), Spaces(1))
	}
	room := width - 4
	right = padded(right, max(room-left.Width()-3, room/3, min(shortLabel, room/2)))
	left = padded(left, room-right.Width())
	return Text(border, first+themes.Horizontal).
		Join(left, Rule(border, room-left.Width()-right.Width()), right).
		Add(border, themes.Horizontal+last)
}

// Overlay draws lines over the screen, with their top left corner at x and y.
func Overlay(screen, lines []Line, x, y int) {
	for i, line := range lines {
		if row := y + i; row >= 0 && row < len(screen) {
			width := screen[row].Width()
			screen[row] = screen[row].Cut(0, x).Join(line, screen[row].Cut(x+line.Width(), width)).Cut(0, width)
		}
	}
}

// Placeholder is a pane's loading or empty state.
func Placeholder(frame Frame, message string) []Line {
	return Paragraph(Spaces(1), themes.Muted, message, frame.Width-1)
}

// Hint is a key with what it does.
func Hint(key, label string) Line {
	return Text(themes.Title, key).Add(themes.Muted, " "+label)
}

// Hints joins as many hints as fit, from the first.
func Hints(width int, hints ...Line) Line {
	var line Line
	for _, hint := range hints {
		if len(line) > 0 {
			hint = Spaces(2).Join(hint)
		}
		if line.Width()+hint.Width() > width {
			break
		}
		line = line.Join(hint)
	}
	return line
}
