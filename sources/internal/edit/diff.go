package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/reconsole/reconsole/internal/manifest"
)

var (
	sensitive = regexp.MustCompile(`(?i)secret|passw|token|credential|private|api_?key`)
	// wholeSecret is a line that holds all of a Secret, values included.
	wholeSecret = regexp.MustCompile(`(?m)^([-+]).*kind"?: ?"?Secret\b.*$`)
)

// Diff is a unified diff to show to a person. It has no lines of context in a file that may hold secrets:
// one that says so, or any of an app that has a Secret, since a chart's value may feed that under any name.
func Diff(name string, before, after []byte, feedsSecret bool) string {
	lines := func(data []byte) []string {
		text, _, _ := manifest.Decode(name, data)
		return slices.Collect(strings.Lines(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n") + "\n"))
	}
	diff := difflib.UnifiedDiff{A: lines(before), B: lines(after), FromFile: name, ToFile: name, Context: 3}
	if feedsSecret || slices.ContainsFunc(diff.A, sensitive.MatchString) {
		diff.Context = 0
	}
	text, _ := difflib.GetUnifiedDiffString(diff) // It writes to memory.
	return wholeSecret.ReplaceAllString(text, "$1(a line that holds a Secret)")
}
