package text

import "testing"

func TestWordsAreQuotedForTheShell(t *testing.T) {
	if got := ShellLine("a b", "it's", "$(x)", "k=v"); got != `'a b' 'it'\''s' '$(x)' k=v` {
		t.Errorf("quoted as %s", got)
	}
}
