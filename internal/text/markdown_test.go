package text

import "testing"

func TestMarkdownStaysText(t *testing.T) {
	for _, c := range []struct{ name, got, want string }{
		{"a link and a tag", Markdown("[a](b) <i>\x1b"), `\[a\](b) \<i\>\\x1b`},
		{"a cell with a bar and a line feed", MarkdownTable([]string{"A", "B"}, [][]string{{"x|y", "1\n2"}}), "| A | B |\n|---|---|\n| x\\|y | 1\\\\n2 |\n"},
		{"a block with a fence in it", MarkdownBlock([]string{"```", "*a*"}), "````\n```\n*a*\n````\n"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got, c.want)
		}
	}
}
