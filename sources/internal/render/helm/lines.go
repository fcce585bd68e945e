package helm

import (
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// templateLine is a line of a template, read as far as it looks like YAML.
type templateLine struct {
	// indent is the key's column, past any list dash, or -1 for a line with no key.
	indent     int
	key, value string
	startsItem bool
	separator  bool
}

func templateLines(data []byte) []templateLine {
	var lines []templateLine
	for raw := range strings.Lines(string(data)) {
		line := templateLine{indent: -1, separator: strings.HasPrefix(raw, "---")}
		content := strings.TrimLeft(raw, " ")
		content, line.startsItem = strings.CutPrefix(content, "- ")
		if key, value, ok := strings.Cut(content, ":"); ok && !strings.ContainsAny(key, "{# ") {
			line.indent, line.key, line.value = len(raw)-len(content), strings.Trim(key, `"'`), strings.Trim(value, "\"' \r\n")
		}
		lines = append(lines, line)
	}
	return lines
}

// lineOfKind returns the line that declares the nth object of a kind, as far as the text shows.
func lineOfKind(data []byte, kind string, nth int) int {
	found := 1
	for i, line := range templateLines(data) {
		if line.indent == 0 && line.key == "kind" && line.value == kind {
			if found = i + 1; nth == 0 {
				break
			}
			nth--
		}
	}
	return found
}

// findInTemplate finds a field in the template document that holds the line start. It follows the path by
// indentation, and stops at the last step that the template spells out. It also says how many steps that is.
func findInTemplate(lines []templateLine, start int, path []manifest.Step) (found, steps int) {
	from := max(0, min(start, len(lines))-1)
	to := from
	for from > 0 && !lines[from-1].separator {
		from--
	}
	for to < len(lines) && !lines[to].separator {
		to++
	}
	found = start
	for _, step := range path {
		var index int
		if index, from, to = narrow(lines, from, to, step); index < 0 {
			break
		}
		found, steps = index+1, steps+1
	}
	return found, steps
}

// narrow finds one step of a path in lines[from:to]. It returns the step's index, or -1, and the range of the
// lines under it.
func narrow(lines []templateLine, from, to int, step manifest.Step) (index, first, end int) {
	var level []int
	for i := from; i < to; i++ {
		if lines[i].indent >= 0 && (level == nil || lines[i].indent <= lines[level[0]].indent) {
			level = append(level, i)
		}
	}
	if step.Field != "" {
		for n, i := range level {
			if lines[i].key == step.Field {
				return i, i + 1, append(level, to)[n+1]
			}
		}
		return -1, 0, 0
	}
	var items []int
	chosen := -1
	if len(step.Keys) == 0 {
		chosen = step.Index
	}
	exact := false
	for _, i := range level {
		if lines[i].startsItem {
			items = append(items, i)
		}
		want, isKey := step.Keys[lines[i].key]
		if isKey && !exact && (lines[i].value == want || chosen < 0 && strings.Contains(lines[i].value, "{{")) {
			chosen, exact = len(items)-1, lines[i].value == want
		}
	}
	if chosen < 0 || chosen >= len(items) {
		return -1, 0, 0
	}
	return items[chosen], items[chosen], append(items, to)[chosen+1]
}
