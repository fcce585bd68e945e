package ui

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
)

func plain(s string) Line { return Text(themes.Text, s) }

func joined(lines ...Line) string {
	var rows []string
	for _, line := range lines {
		rows = append(rows, line.String())
	}
	return strings.Join(rows, "|")
}

func TestLines(t *testing.T) {
	screen := []Line{plain("......"), plain("界界界")}
	Overlay(screen, []Line{plain("abcdefgh"), plain("x"), plain("below")}, 1, 0)
	for name, c := range map[string][2]string{
		"control characters are escaped": {joined(plain("a\x1b[2J\nb")), `a\x1b[2J\nb`},
		"half a wide character is blank": {joined(plain("界界界").Cut(1, 5)), " 界 "},
		"cutting spans":                  {joined(plain("abc").Add(themes.Bad, "def").Cut(2, 4)), "cd"},
		"truncating":                     {joined(plain("abcdef").Truncate(4), plain("abcd").Truncate(4), plain("a").Truncate(0)), "abc…|abcd|"},
		"truncating a path":              {joined(plain("a/b/c.yaml").TruncateLeft(7)), "…c.yaml"},
		"spreading":                      {joined(Spread(plain("ab"), plain("z"), 6), Spread(plain("abcdefgh"), plain("z"), 6)), "ab   z|abc… z"},
		"empty parts get no dot":         {joined(Separated(nil, plain("a"), plain(""), plain("b"))), "a · b"},
		"only whole hints":               {joined(Hints(12, Hint("s", "sync"), Hint("p", "pause"))), "s sync"},
		"wrapping at spaces":             {joined(Hang(plain("> "), plain("one two three"), 10)...), "> one two |  three"},
		"wrapping a long word":           {joined(Hang(nil, plain("0123456789"), 8)...), "01234567|89"},
		"a paragraph's lines":            {joined(Paragraph(plain("- "), themes.Text, "a\r\nb\n", 20)...), "- a|  b"},
		"an overlay stays on the screen": {joined(screen...), ".abcde| x界界"},
		"a box":                          {joined(Box{Title: plain("T"), Lines: []Line{plain("much too long")}}.Draw(12, 4, themes.Border)...), "╭─ T ──────╮|│much too …│|│          │|╰──────────╯"},
		"the caret stays in sight":       {joined(NewInput("abcdefgh").Line("", 5, true)), "…fgh "},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %q, want %q", name, c[0], c[1])
		}
	}
}

func TestColouring(t *testing.T) {
	for name, c := range map[string]struct {
		line Line
		role themes.Role
		want string
	}{
		"every match, whatever the case": {plain("界Web web").Highlight("WEB"), themes.Match, "Webweb"},
		"a YAML key":                     {YAML("  - name: a: b"), themes.Accent, "name"},
		"a YAML number":                  {YAML("replicas: 3"), themes.Special, "3"},
		"a removed line":                 {Patch("-  replicas: 3"), themes.Removed, "-  replicas: 3"},
		"a list item is no removal":      {Patch("- name: a"), themes.Removed, ""},
	} {
		if got := slices.DeleteFunc(c.line, func(s span) bool { return s.style.Role != c.role }).String(); got != c.want {
			t.Errorf("%s: coloured %q, want %q", name, got, c.want)
		}
	}
}

func TestTheCursorOfAList(t *testing.T) {
	is := func(want string) func(string) bool { return func(item string) bool { return item == want } }
	for name, c := range map[string]struct {
		do   func(*List[string])
		want string
	}{
		"stops at the top":            {func(l *List[string]) { l.Move(keymap.Up) }, "a"},
		"passes a continued item":     {func(l *List[string]) { l.Move(keymap.Down) }, "b"},
		"ends on the last whole item": {func(l *List[string]) { l.Move(keymap.Bottom) }, "d"},
		"a page":                      {func(l *List[string]) { l.Move(keymap.PageDown) }, "c"},
		"seeks around the end":        {func(l *List[string]) { l.Seek(-1, is("c")) }, "c"},
		"stays without a match":       {func(l *List[string]) { l.Seek(1, is("z")) }, "a"},
		"follows its item":            {func(l *List[string]) { l.Set([]string{"z", "a"}) }, "a"},
		"survives a shorter list":     {func(l *List[string]) { l.Move(keymap.Bottom); l.Set([]string{"y", "z"}) }, "z"},
		"a click":                     {func(l *List[string]) { l.Click(2) }, "b"},
		"a click below the window":    {func(l *List[string]) { l.Click(4) }, "a"},
	} {
		l := &List[string]{Same: func(a, b string) bool { return a == b }, Follows: is("+")}
		l.Set(strings.Fields("a + b c d +"))
		drawn := 0
		l.Lines(Frame{Width: 10, Height: 4}, func(item string, _ int) Line { drawn++; return plain(item) })
		c.do(l)
		if got, _ := l.Current(); got != c.want || drawn != 4 {
			t.Errorf("%s: it is on %q, want %q; %d rows were drawn", name, got, c.want, drawn)
		}
	}
}

func TestScroll(t *testing.T) {
	lines := []Line{plain("a"), plain("b"), plain("c"), plain("d")}
	for action, want := range map[keymap.Action]string{keymap.Up: "a|b ▾ 2 more", keymap.Down: "b|c ▾ 1 more", keymap.Bottom: "c|d "} {
		var s Scroll
		s.Window(lines, 2)
		s.Move(action)
		if got := joined(s.Window(lines, 2)...) + " " + s.Position(); got != want {
			t.Errorf("%s shows %q, want %q", action, got, want)
		}
	}
}
