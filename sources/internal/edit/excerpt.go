package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// onlyActions is a value of template actions that quote nothing but the names of other templates.
var onlyActions = regexp.MustCompile(`^(\s*\{\{((include|template|define) "[^"]*"|[^"'` + "`" + `{}])*\}\}[\s:/.@-]*)+$`)

// leadingKey is the start of a line that cannot hold a value: its indentation, dashes and plain key.
var leadingKey = regexp.MustCompile(`^[\s-]*([\w./-]+:(\s+|$))?`)

// Outline returns a file's lines to show to a person. Under the rule of Diff, it hides all values and comments if any may be a secret.
func Outline(name string, data []byte, feedsSecret bool) (lines []string, hidden bool) {
	text, _, _ := manifest.Decode(name, data)
	lines = strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), "\n")
	if !feedsSecret && !slices.ContainsFunc(lines, sensitive.MatchString) {
		return lines, false
	}
	for i, line := range lines {
		switch key := leadingKey.FindString(line); {
		case strings.HasPrefix(line[len(key):], "#"):
			lines[i] = key + "#"
		case key != line && !onlyActions.MatchString(line[len(key):]):
			lines[i] = key + "…"
		}
	}
	return lines, true
}
