// Package ui holds what panes and dialogs are drawn with: styled lines, lists and boxes.
// It escapes all text for the terminal. It must not know the engine's types.
package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
)

// span is text in one style. Only Line.Add makes one from outside text, so
// nothing reaches the terminal without having been made inert.
type span struct {
	text  string
	width int
	style themes.Style
}

// Line is one row of styled text. Its methods return new lines.
type Line []span

// Text starts a line.
func Text(role themes.Role, s string) Line { return Line{}.Add(role, s) }

// Badge is a label on a coloured ground. An empty colour is the theme's accent.
func Badge(color, s string) Line {
	line := Text(themes.Badge, " "+s+" ")
	line[0].style.Color = color
	return line
}

// Add appends text.
func (l Line) Add(role themes.Role, s string) Line {
	if s == "" {
		return l
	}
	s = text.Line(s)
	return append(slices.Clip(l), span{s, cells(s), themes.Style{Role: role}})
}

// Join appends other lines.
func (l Line) Join(others ...Line) Line {
	more := 0
	for _, other := range others {
		more += len(other)
	}
	l = slices.Grow(slices.Clip(l), more)
	for _, other := range others {
		l = append(l, other...)
	}
	return l
}

// Spaces is a blank of that width.
func Spaces(width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(" ", width), width: width}}
}

// Rule is a horizontal line of that width.
func Rule(role themes.Role, width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{strings.Repeat(themes.Horizontal, width), width, themes.Style{Role: role}}}
}

// Separated joins the lines that are not empty, with a dot between them.
func Separated(parts ...Line) Line {
	var line Line
	for _, part := range parts {
		if len(line) > 0 && len(part) > 0 {
			line = line.Add(themes.Muted, " "+themes.Dot+" ")
		}
		line = line.Join(part)
	}
	return line
}

func cells(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return ansi.StringWidth(s)
		}
	}
	return len(s)
}

// Width is in display cells.
func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += s.width
	}
	return width
}

// String is the text without styles.
func (l Line) String() string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.text)
	}
	return out.String()
}

// Cut keeps the cells from one column up to another. Half a wide character becomes a space.
func (l Line) Cut(from, to int) Line {
	var kept Line
	column := 0
	for _, s := range l {
		start, end := max(from-column, 0), min(to-column, s.width)
		column += s.width
		if start < end {
			kept = append(kept, span{s.cut(start, end), end - start, s.style})
		}
	}
	return kept
}

func (s span) cut(from, to int) string {
	if from == 0 && to == s.width {
		return s.text
	}
	if len(s.text) == s.width {
		return s.text[from:to]
	}
	var out strings.Builder
	for rest, column := s.text, 0; rest != "" && column < to; {
		cluster, width := ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
		if column >= from && column+width <= to {
			out.WriteString(cluster)
		} else if column+width > from {
			out.WriteString(strings.Repeat(" ", min(column+width, to)-max(column, from)))
		}
		rest, column = rest[len(cluster):], column+width
	}
	return out.String()
}

// Truncate shortens the line's end to fit.
func (l Line) Truncate(width int) Line {
	if l.Width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	return l.Cut(0, width-1).Add(themes.Muted, themes.Ellipsis)
}

// TruncateLeft shortens the line's start to fit, as suits a path.
func (l Line) TruncateLeft(width int) Line {
	total := l.Width()
	if total <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	return Text(themes.Muted, themes.Ellipsis).Join(l.Cut(total-width+1, total))
}

// Pad fills the line up to at least that width.
func (l Line) Pad(width int) Line { return l.Join(Spaces(width - l.Width())) }

// Fit makes the line exactly that wide.
func (l Line) Fit(width int) Line { return l.Truncate(width).Pad(width) }

// Spread puts right at the right edge, and shortens left if both do not fit.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Fit(width)
	}
	right = right.Truncate(max(width-left.Width()-1, width*2/3))
	return left.Fit(width-right.Width()-1).Join(Spaces(1), right)
}

func (l Line) restyle(change func(*themes.Style)) Line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i].style)
	}
	return l
}

// As gives the whole line one role.
func (l Line) As(role themes.Role) Line {
	return l.restyle(func(style *themes.Style) { *style = themes.Style{Role: role} })
}

// Selected draws the line as the row under the cursor.
func (l Line) Selected() Line {
	return l.restyle(func(style *themes.Style) { style.Selected = true })
}

// Contains reports whether s holds query, whatever the case.
func Contains(s, query string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(query))
}

var unspaced = strings.NewReplacer(" ", "", "-", "")

// Mentions is Contains for prose: the query "rollback" also finds "roll back".
func Mentions(s, query string) bool {
	return Contains(s, query) || len(query) > 4 && Contains(unspaced.Replace(s), query)
}

// Highlight marks each place that holds query, whatever the case.
func (l Line) Highlight(query string) Line {
	if query == "" {
		return l
	}
	query = strings.ToLower(query)
	pieces := strings.Split(strings.ToLower(l.String()), query)
	column, total := 0, l.Width()
	for _, piece := range pieces[:len(pieces)-1] {
		start := column + cells(piece)
		column = start + cells(query)
		l = l.Cut(0, start).Join(l.Cut(start, column).As(themes.Match), l.Cut(column, total))
	}
	return l
}

// Paint turns lines into a frame for the terminal.
func Paint(theme *themes.Theme, lines []Line) string {
	var out strings.Builder
	out.Grow(512 * len(lines))
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, s := range line {
			theme.Paint(&out, s.style, s.text)
		}
	}
	return out.String()
}
