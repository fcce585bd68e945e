package ui

import (
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
)

// List is a scrolling list with a cursor. It draws only its visible rows.
type List[T any] struct {
	// Same tells whether two items are one thing, so that the cursor stays on it
	// when the items change. Without it the cursor keeps its position.
	Same func(a, b T) bool
	// Follows marks items that continue the one before, and are selected with it.
	Follows func(T) bool

	items               []T
	cursor, top, height int
}

// Items gives the items. Callers do not change them.
func (l *List[T]) Items() []T { return l.items }

// Index is the cursor's position.
func (l *List[T]) Index() int { return l.cursor }

// Set replaces the items.
func (l *List[T]) Set(items []T) {
	current, had := l.Current()
	l.items = items
	if had && l.Same != nil {
		if i := slices.IndexFunc(items, func(item T) bool { return l.Same(current, item) }); i >= 0 {
			l.cursor = i
		}
	}
	l.GoTo(l.cursor)
}

// Current gives the item under the cursor.
func (l *List[T]) Current() (item T, ok bool) {
	if l.cursor < len(l.items) {
		return l.items[l.cursor], true
	}
	return item, false
}

// GoTo moves the cursor to the nearest position that can hold it.
func (l *List[T]) GoTo(index int) {
	l.cursor = max(min(index, len(l.items)-1), 0)
	for l.cursor > 0 && l.follows(l.cursor) {
		l.cursor--
	}
}

func (l *List[T]) follows(i int) bool {
	return l.Follows != nil && i < len(l.items) && l.Follows(l.items[i])
}

// end is the position after the selected item and those that follow it.
func (l *List[T]) end() int {
	end := l.cursor + 1
	for l.follows(end) {
		end++
	}
	return end
}

// Select moves to the first item that matches, if there is one.
func (l *List[T]) Select(matches func(T) bool) bool {
	i := slices.IndexFunc(l.items, matches)
	if i >= 0 {
		l.GoTo(i)
	}
	return i >= 0
}

// Seek moves to the nearest match in a direction (1 or -1), around the ends.
func (l *List[T]) Seek(direction int, matches func(T) bool) bool {
	count, from := len(l.items), l.cursor
	if direction > 0 {
		from = l.end() - 1
	}
	for step := 1; step <= count; step++ {
		if i := (from + direction*step + count) % count; matches(l.items[i]) {
			l.GoTo(i)
			return true
		}
	}
	return false
}

// Move obeys an action that moves the cursor, and reports whether it was one.
func (l *List[T]) Move(action keymap.Action) bool {
	page := max(l.height-1, 1)
	switch action {
	case keymap.Up:
		l.GoTo(l.cursor - 1)
	case keymap.Down:
		l.GoTo(l.end())
	case keymap.PageUp:
		l.top -= page
		l.GoTo(l.cursor - page)
	case keymap.PageDown:
		l.top += page
		l.GoTo(max(l.cursor+page, l.end()))
	case keymap.Top:
		l.GoTo(0)
	case keymap.Bottom:
		l.GoTo(len(l.items))
	default:
		return false
	}
	return true
}

// Click selects a visible row, and reports whether it was selected already.
func (l *List[T]) Click(row int) (again bool) {
	if row < 0 || row >= l.height || l.top+row >= len(l.items) {
		return false
	}
	before := l.cursor
	l.GoTo(l.top + row)
	return l.cursor == before
}

// Lines draws the visible items, after a column for the cursor and before one of margin.
func (l *List[T]) Lines(frame Frame, draw func(item T, width int) Line) []Line {
	l.height = max(frame.Height, 0)
	end, margin := l.end(), min((l.height-1)/4, 2)
	l.top = min(max(l.top, end+margin-l.height), l.cursor-margin)
	l.top = max(min(l.top, len(l.items)-l.height), 0)
	var lines []Line
	for i := l.top; i < min(l.top+l.height, len(l.items)); i++ {
		line := draw(l.items[i], frame.Width-2).Truncate(frame.Width - 2)
		switch {
		case i < l.cursor || i >= end, i > l.cursor && line == nil:
			line = Spaces(1).Join(line)
		case frame.Focused:
			line = Text(themes.Accent, themes.Cursor).Join(line).Pad(frame.Width).Selected()
		default:
			line = Text(themes.Border, themes.Cursor).Join(line)
		}
		lines = append(lines, line)
	}
	return lines
}

// Position gives "12/340" after Lines, or nothing when every item was visible.
func (l *List[T]) Position() string {
	if len(l.items) <= l.height {
		return ""
	}
	return fmt.Sprintf("%d/%d", l.cursor+1, len(l.items))
}

// Scroll is a window on lines that have no cursor.
type Scroll struct{ top, height, total int }

// Move obeys an action that scrolls, and reports whether it was one.
func (s *Scroll) Move(action keymap.Action) bool {
	page := max(s.height-1, 1)
	step, ok := map[keymap.Action]int{
		keymap.Up: -1, keymap.Down: 1, keymap.PageUp: -page, keymap.PageDown: page, keymap.Top: -s.total, keymap.Bottom: s.total,
	}[action]
	s.top += step
	return ok
}

// Window gives the visible lines.
func (s *Scroll) Window(lines []Line, height int) []Line {
	s.height, s.total = max(height, 0), len(lines)
	s.top = max(min(s.top, s.total-s.height), 0)
	return slices.Clone(lines[s.top:min(s.top+s.height, s.total)])
}

// Position says after Window how many lines are out of sight below.
func (s *Scroll) Position() string {
	if below := s.total - s.top - s.height; below > 0 {
		return fmt.Sprintf("%s %d more", themes.Unfolded, below)
	}
	return ""
}
