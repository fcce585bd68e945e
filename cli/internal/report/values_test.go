package report

import (
	"strings"
	"testing"
)

func TestValuesShowOnlyWhatChanged(t *testing.T) {
	lines, words := strings.Repeat("same\n", 10), strings.Repeat("ab ", 100)
	cut := words[:contextRunes] + " … " + words[len(words)-contextRunes:]
	for name, c := range map[string]struct {
		live, desired any
		want          string
	}{
		"a line in long text":        {lines + "old\n", lines + "new\n", "  … 8 equal lines|  same|  same|- old|+ new"},
		"a word in a long line":      {"x\n" + words + "old", "x\n" + words + "new", "  x|- " + cut + "old|+ " + cut + "new"},
		"text that looks the same":   {"1", int64(1), `- "1"|+ 1`},
		"a final line break":         {"a", "a\n", `- "a"|+ "a\n"`},
		"an absent value":            {nil, map[string]any{"a": true}, "+ a: true"},
		"empty text is not absence":  {"", nil, `- ""`},
		"two masks":                  {"***", "***", `- "***"|+ "***"`},
		"a control sequence in text": {"a\nb", "a\n\x1b[2J", `  a|- b|+ \x1b[2J`},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			live, desired := displayValues(c.live, c.desired)
			printValues(NewPrinter(&out), live, desired, red, green)
			got := strings.NewReplacer("\n"+valueIndent, "|", "\n", "").Replace(strings.TrimPrefix(out.String(), valueIndent))
			if got != c.want {
				t.Errorf("the diff is %s, want %s", got, c.want)
			}
		})
	}
}
