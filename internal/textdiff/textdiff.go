// Package textdiff compares texts by line and by word. It must not colour or mask what it returns: callers
// hide secrets themselves.
package textdiff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Op says which side holds a piece of text.
type Op int

// The operations. Gap stands for equal lines that Fold left out.
const (
	Equal Op = iota
	Delete
	Insert
	Gap
)

// Edit is a line without its line feed, or a run of words.
type Edit struct {
	Op   Op
	Text string
	// Skipped is the number of lines that a Gap stands for.
	Skipped int
}

// Lines compares two texts. Within a change, deletions come before insertions.
// A final line feed on one side only shows as an empty line.
func Lines(before, after string) []Edit {
	if (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || strings.HasSuffix(after, "\n")) {
		before, after = strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n")
	}
	return compare(splitLines(before), splitLines(after))
}

func splitLines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(s, "\n")
}

// Fold keeps context equal lines around each change and puts a Gap for the rest.
func Fold(lines []Edit, context int) []Edit {
	var kept []Edit
	for start := 0; start < len(lines); {
		end := start
		for end < len(lines) && lines[end].Op == Equal {
			end++
		}
		head, tail := context, context
		if start == 0 {
			head = 0
		}
		if end == len(lines) {
			tail = 0
		}
		if skipped := end - start - head - tail; skipped > 1 {
			kept = append(kept, lines[start:start+head]...)
			kept = append(kept, Edit{Op: Gap, Skipped: skipped})
			start = end - tail
		}
		end = min(end+1, len(lines))
		kept = append(kept, lines[start:end]...)
		start = end
	}
	return kept
}

// splitWords gives runs of letters and digits, and each other character by itself.
func splitWords(s string) []string {
	words := make([]string, 0, len(s)/2)
	for s != "" {
		size := strings.IndexFunc(s, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) })
		if size < 0 {
			size = len(s)
		} else if size == 0 {
			_, size = utf8.DecodeRuneInString(s)
		}
		words, s = append(words, s[:size]), s[size:]
	}
	return words
}

// Words compares two lines. Leaving out the insertions gives before, and
// leaving out the deletions gives after.
func Words(before, after string) []Edit {
	var runs []Edit
	for _, edit := range compare(splitWords(before), splitWords(after)) {
		if last := len(runs) - 1; last >= 0 && runs[last].Op == edit.Op {
			runs[last].Text += edit.Text
		} else {
			runs = append(runs, edit)
		}
	}
	return runs
}

// compare returns the edits that turn one list of tokens into another. Tokens that only one side has cannot
// match, so they are left out of the search. That keeps it fast on a text that was mostly rewritten.
func compare(before, after []string) []Edit {
	// The library compares runes, so each token gets one. They start above the surrogates, which a Go string
	// cannot hold.
	const first = 0xe000
	inBefore, runeOf := make(map[string]bool, len(before)), make(map[string]rune, len(before))
	for _, token := range before {
		inBefore[token] = true
	}
	var shared []string
	for _, token := range after {
		if inBefore[token] && runeOf[token] == 0 {
			runeOf[token] = rune(first + len(shared))
			shared = append(shared, token)
		}
	}
	encode := func(side []string) []rune {
		runes := make([]rune, 0, len(side))
		for _, token := range side {
			if r := runeOf[token]; r != 0 {
				runes = append(runes, r)
			}
		}
		return runes
	}

	edits := make([]Edit, 0, max(len(before), len(after)))
	emit := func(op Op, side []string, count int) []string {
		for _, token := range side[:count] {
			edits = append(edits, Edit{Op: op, Text: token})
		}
		return side[count:]
	}
	for _, diff := range diffmatchpatch.New().DiffMainRunes(encode(before), encode(after), false) {
		if diff.Type != diffmatchpatch.DiffEqual {
			continue
		}
		for _, r := range diff.Text {
			token := shared[r-first]
			before = emit(Delete, before, slices.Index(before, token))
			after = emit(Insert, after, slices.Index(after, token))
			before, after = emit(Equal, before, 1), after[1:]
		}
	}
	emit(Delete, before, len(before))
	emit(Insert, after, len(after))
	return edits
}
