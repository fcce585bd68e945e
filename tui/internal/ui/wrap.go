package ui

import (
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/themes"
)

// Breaks gives the columns at which a line's pieces end when none may be wider
// than width. With atSpaces, a piece ends after a space where there is one.
func (l Line) Breaks(width int, atSpaces bool) []int {
	if l.Width() <= width {
		return []int{l.Width()}
	}
	var ends []int
	start, column, space := 0, 0, 0
	for rest := l.String(); rest != ""; {
		cluster, size := ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
		for column+size-start > width && column > start {
			if atSpaces && space > start {
				start = space
			} else {
				start = column
			}
			ends = append(ends, start)
		}
		rest, column = rest[len(cluster):], column+size
		if cluster == " " {
			space = column
		}
	}
	return append(ends, column)
}

// Hang wraps body after lead, and indents the further lines to match.
func Hang(lead, body Line, width int) []Line {
	var lines []Line
	start := 0
	for _, end := range body.Breaks(max(width-lead.Width(), 8), true) {
		lines = append(lines, lead.Join(body.Cut(start, end)))
		start, lead = end, Spaces(lead.Width())
	}
	return lines
}

// Paragraph is Hang for text that may hold line feeds.
func Paragraph(lead Line, role themes.Role, s string, width int) []Line {
	var lines []Line
	for part := range strings.Lines(s) {
		lines = append(lines, Hang(lead, Text(role, strings.TrimRight(part, "\r\n")), width)...)
		lead = Spaces(lead.Width())
	}
	return lines
}

var (
	yamlParts  = regexp.MustCompile(`^(\s*(?:- )*)(?:("[^"]*"|[^\s#"'][^\s]*):(\s+|$))?(.*)$`)
	yamlScalar = regexp.MustCompile(`^(-?[0-9.]+|true|false|null|\{\}|\[\]|[|>][-+]?)$`)
)

// YAML colours one line of YAML by itself, so only the visible lines of a long text cost anything.
func YAML(s string) Line {
	parts := yamlParts.FindStringSubmatch(s)
	if parts == nil {
		return Text(themes.Text, s)
	}
	line := Text(themes.Muted, parts[1])
	if parts[2] != "" {
		line = line.Add(themes.Accent, parts[2]).Add(themes.Muted, ":"+parts[3])
	}
	switch value := parts[4]; {
	case strings.HasPrefix(value, "#"):
		return line.Add(themes.Muted, value)
	case yamlScalar.MatchString(value):
		return line.Add(themes.Special, value)
	default:
		return line.Add(themes.Text, value)
	}
}

// Patch colours one line of a unified diff, or else of YAML. A dash and a space start a list's item.
func Patch(s string) Line {
	switch {
	case strings.HasPrefix(s, "@@"), strings.HasPrefix(s, "--- "), strings.HasPrefix(s, "+++ "):
		return Text(themes.Info, s)
	case strings.HasPrefix(s, "+"):
		return Text(themes.Added, s)
	case strings.HasPrefix(s, "-  "), strings.HasPrefix(s, "-") && !strings.HasPrefix(s, "- "):
		return Text(themes.Removed, s)
	}
	return YAML(s)
}
