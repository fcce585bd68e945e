package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/textdiff"
)

var (
	sensitive = regexp.MustCompile(`(?i)secret|passw|token|credential|private|api_?key`)
	// wholeSecret is a line that holds all of a Secret, values included.
	wholeSecret = regexp.MustCompile(`(?m)^([-+]).*kind"?: ?"?Secret\b.*$`)
)

// Diff returns a unified diff to show to a person. It leaves out the lines of context if they may hold a secret.
// That is so if the file has a word such as "password". It is also so if feedsSecret says that the app renders a
// Secret, because a chart may fill that Secret from a value of any name.
func Diff(name string, before, after []byte, feedsSecret bool) string {
	lines := func(data []byte) []string {
		text, _, _ := manifest.Decode(name, data)
		return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), "\n")
	}
	old, context := lines(before), 3
	if feedsSecret || slices.ContainsFunc(old, sensitive.MatchString) {
		context = 0
	}
	return wholeSecret.ReplaceAllString(textdiff.Unified(name, old, lines(after), context), "$1(a line that holds a Secret)")
}
