package git

import (
	"strings"
	"testing"
)

func TestHasEdit(t *testing.T) {
	for _, test := range []struct {
		name, before, after, text string
		want                      bool
	}{
		{"the same content", "a b c", "a X c", "a X c", true},
		{"not yet", "a b c", "a X c", "a b c", false},
		{"beside another edit", "a b c d e", "a X c d e", "a X c d Y", true},
		{"the same line in another place", "a b c d b e", "a X c d b e", "a b c d X e", false},
		{"one of two changes", "a b c d e", "a X c Y e", "a X c d e", false},
		{"lines that the file had elsewhere before", "a b c a X c", "a X c a X c", "a b c a X c", false},
		{"a removal", "a b c", "a c", "z a c", true},
		{"a removal at the end, not yet", "a b", "a", "a b", false},
		{"an addition at the start", "a b", "X a b", "X a b c", true},
	} {
		file := func(words string) string { return strings.ReplaceAll(words, " ", "\n") }
		if got := hasEdit(file(test.text), file(test.before), file(test.after)); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}
