package diff

import (
	"github.com/reconsole/reconsole/internal/textdiff"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// side is one line of a value, with the line that it replaces or is replaced by.
type side struct {
	op          textdiff.Op
	text, other string
}

// sides is one line of a diff. A unified diff has only a left side.
type sides struct {
	left, right *side
	skipped     int
}

func (p sides) String() (s string) {
	if p.left != nil {
		s = p.left.text
	}
	if p.right != nil {
		s += "\n" + p.right.text
	}
	return s
}

// pair matches each run of deleted lines with the inserted ones that follow it.
func pair(edits []textdiff.Edit, deleted textdiff.Op, sideBySide bool) []sides {
	var pairs []sides
	take := func(op textdiff.Op) (run []*side) {
		for ; len(edits) > 0 && edits[0].Op == op; edits = edits[1:] {
			run = append(run, &side{op: op, text: edits[0].Text})
		}
		return run
	}
	for len(edits) > 0 {
		if edits[0].Op == textdiff.Gap {
			pairs, edits = append(pairs, sides{skipped: edits[0].Skipped}), edits[1:]
		}
		for _, line := range take(textdiff.Equal) {
			if pairs = append(pairs, sides{left: line}); sideBySide {
				pairs[len(pairs)-1].right = line
			}
		}
		before, after := take(textdiff.Delete), take(textdiff.Insert)
		start := len(pairs)
		for _, line := range before {
			line.op = deleted
			pairs = append(pairs, sides{left: line})
		}
		for i, line := range after {
			if i < len(before) {
				line.other, before[i].other = before[i].text, line.text
			}
			switch {
			case !sideBySide:
				pairs = append(pairs, sides{left: line})
			case i < len(before):
				pairs[start+i].right = line
			default:
				pairs = append(pairs, sides{right: line})
			}
		}
	}
	return pairs
}

func sign(op textdiff.Op) ui.Line {
	switch op {
	case textdiff.Delete:
		return ui.Text(themes.Removed, "- ")
	case textdiff.Insert:
		return ui.Text(themes.Added, "+ ")
	}
	return ui.Spaces(2)
}

// maxWordDiff bounds the bytes that are compared word by word in a frame.
const maxWordDiff = 2000

// line colours the side, and stresses the words that the other side lacks.
func (s side) line() ui.Line {
	plain, stressed := themes.Removed, themes.RemovedWord
	switch s.op {
	case textdiff.Equal:
		return ui.YAML(s.text)
	case textdiff.Insert:
		plain, stressed = themes.Added, themes.AddedWord
	}
	if s.other == "" || len(s.text)+len(s.other) > maxWordDiff {
		return ui.Text(plain, s.text)
	}
	var line ui.Line
	for _, edit := range textdiff.Words(s.text, s.other) {
		switch edit.Op {
		case textdiff.Equal:
			line = line.Add(plain, edit.Text)
		case textdiff.Delete:
			line = line.Add(stressed, edit.Text)
		}
	}
	return line
}

// pieces gives the columns at which the side is wrapped.
func (s *side) pieces(width int) []int {
	if s == nil {
		return nil
	}
	return ui.Text(themes.Text, s.text).Breaks(max(width, 8), false)
}

func (s *side) piece(ends []int, i int) ui.Line {
	switch {
	case i >= len(ends):
		return nil
	case i == 0:
		return sign(s.op).Join(s.line().Cut(0, ends[0]))
	}
	return ui.Spaces(2).Join(s.line().Cut(ends[i-1], ends[i]))
}
