package text

import (
	"slices"
	"strings"
)

// Abridge leaves out the middle of a very long message, such as a stack trace. The start says what failed, and the end often why.
func Abridge(message string) string {
	const mostLines, firstLines, lastLines = 30, 10, 5
	const mostRunes, firstRunes, lastRunes = 4000, 1500, 500
	if lines := strings.Split(message, "\n"); len(lines) > mostLines {
		gap := "[" + Count(len(lines)-firstLines-lastLines, "line") + " left out]"
		message = strings.Join(slices.Concat(lines[:firstLines], []string{gap}, lines[len(lines)-lastLines:]), "\n")
	}
	if runes := []rune(message); len(runes) > mostRunes {
		message = string(runes[:firstRunes]) + " [more left out] " + string(runes[len(runes)-lastRunes:])
	}
	return message
}

// Unwrap joins the lines of a message, for a place that holds one line of prose.
func Unwrap(message string) string {
	var out strings.Builder
	separator := ""
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		out.WriteString(separator + line)
		if separator = "; "; strings.ContainsAny(line[len(line)-1:], ".:,;") {
			separator = " "
		}
	}
	return out.String()
}
