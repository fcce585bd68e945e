package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:@,-][\w./:@,=-]*$`)

// ShellLine joins words into a command that a person can paste. The shell takes each as one word, whatever it holds.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
