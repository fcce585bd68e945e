package report

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
)

const (
	valueIndent  = "      "
	contextLines = 2
	// contextRunes is how much of a long line stays on each side of a change.
	contextRunes = 40
)

// printValues prints the lines that differ between a live and a desired value.
func printValues(p *Printer, live, desired string, removed, added style) {
	if live == desired { // two masked Secret values look the same although they differ
		p.indented(valueIndent+"- ", removed, live)
		p.indented(valueIndent+"+ ", added, desired)
		return
	}
	indent := plain.of(valueIndent)
	edits := textdiff.Fold(textdiff.Lines(live, desired), contextLines)
	for i := 0; i < len(edits); i++ {
		switch edit := edits[i]; {
		case edit.Op == textdiff.Gap:
			p.line(indent, faint.of("  … ", text.Count(edit.Skipped, "equal line")))
		case edit.Op == textdiff.Equal:
			p.line(indent, plain.of("  ", edit.Text))
		case edit.Op == textdiff.Insert:
			p.line(indent, added.of("+ ", edit.Text))
		case replacesOneLine(edits, i):
			words := textdiff.Words(edit.Text, edits[i+1].Text)
			printWords(p, "- ", removed, textdiff.Delete, words)
			printWords(p, "+ ", added, textdiff.Insert, words)
			i++
		default:
			p.line(indent, removed.of("- ", edit.Text))
		}
	}
}

// replacesOneLine reports whether the deleted line at i stands alone, and exactly one inserted line follows it.
func replacesOneLine(edits []textdiff.Edit, i int) bool {
	is := func(i int, op textdiff.Op) bool { return i >= 0 && i < len(edits) && edits[i].Op == op }
	return !is(i-1, textdiff.Delete) && is(i+1, textdiff.Insert) && !is(i+2, textdiff.Insert)
}

// printWords prints one side of a changed line. It marks the changed words and cuts long unchanged stretches.
func printWords(p *Printer, sign string, s style, side textdiff.Op, words []textdiff.Edit) {
	spans := []span{plain.of(valueIndent), s.of(sign)}
	for _, word := range words {
		switch runes := []rune(word.Text); {
		case word.Op == side && len(words) > 2:
			spans = append(spans, (s + reverse).of(word.Text))
		case word.Op == textdiff.Equal && len(runes) > 3*contextRunes:
			spans = append(spans, s.of(string(runes[:contextRunes]), " … ", string(runes[len(runes)-contextRunes:])))
		case word.Op == textdiff.Equal || word.Op == side:
			spans = append(spans, s.of(word.Text))
		}
	}
	p.line(spans...)
}

// displayValues writes two unstructured values so that different ones look different, such as "1" and 1.
func displayValues(live, desired any) (string, string) {
	liveText, isText := live.(string)
	desiredText, bothText := desired.(string)
	if isText && bothText && strings.Contains(strings.TrimSpace(liveText+desiredText), "\n") && strings.TrimSpace(liveText) != strings.TrimSpace(desiredText) {
		return liveText, desiredText
	}
	return displayValue(live), displayValue(desired)
}

func displayValue(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return displayText(value)
	}
	return strings.TrimSuffix(toYAML(value), "\n")
}

func displayText(value string) string {
	if strings.Contains(strings.TrimSpace(value), "\n") {
		return value
	}
	return fmt.Sprintf("%q", value)
}
