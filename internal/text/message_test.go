package text

import (
	"strings"
	"testing"
)

func TestAbridgeKeepsBothEnds(t *testing.T) {
	at := func(n int) string { return strings.Repeat("at\n", n) }
	for message, want := range map[string]string{
		at(29) + "why":             at(29) + "why",
		"what\n" + at(300) + "why": "what\n" + at(9) + "[287 lines left out]\n" + at(4) + "why",
		strings.Repeat("é", 5000):  strings.Repeat("é", 1500) + " [more left out] " + strings.Repeat("é", 500),
	} {
		if got := Abridge(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnwrap(t *testing.T) {
	for message, want := range map[string]string{
		"":                         "",
		"Push it with:\ngit push":  "Push it with: git push",
		"edited a\n\n  edited b\n": "edited a; edited b",
	} {
		if got := Unwrap(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
