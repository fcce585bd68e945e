package textdiff

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFoldShowsAChangedLineWithItsContext(t *testing.T) {
	got := Fold(Lines("a\nb\nc\nd\ne\nf\ng\n", "a\nb\nc\nD\ne\nf\ng\n"), 1)
	want := []Edit{{Op: Gap, Skipped: 2}, {Text: "c"}, {Op: Delete, Text: "d"}, {Op: Insert, Text: "D"}, {Text: "e"}, {Op: Gap, Skipped: 2}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestLinesShowsALostFinalLineFeed(t *testing.T) {
	if got := Lines("a\n", "a"); !slices.Equal(got, []Edit{{Text: "a"}, {Op: Delete}}) {
		t.Errorf("got %v", got)
	}
}

func TestWordsRebuildBothSides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sentence := func() (s string) {
		for range random.IntN(12) {
			s += []string{"web", ":", " ", "1", ".", "数据", "\n"}[random.IntN(7)]
		}
		return s
	}
	for range 500 {
		before, after := sentence(), sentence()
		var left, right strings.Builder
		for _, edit := range Words(before, after) {
			if edit.Op != Insert {
				left.WriteString(edit.Text)
			}
			if edit.Op != Delete {
				right.WriteString(edit.Text)
			}
		}
		if left.String() != before || right.String() != after {
			t.Fatalf("%q and %q became %q and %q", before, after, &left, &right)
		}
	}
}

func TestUnified(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		context       int
		want          string
	}{
		"no change":                  {"a b", "a b", 1, ""},
		"a changed line":             {"a b c d e", "a b X d e", 1, "@@ -2,3 +2,3 @@| b|-c|+X| d|"},
		"contexts that touch":        {"a b c d", "X b c Y", 1, "@@ -1,4 +1,4 @@|-a|+X| b| c|-d|+Y|"},
		"contexts that do not touch": {"a b c d e", "X Y b c d", 1, "@@ -1,2 +1,3 @@|-a|+X|+Y| b|@@ -4,2 +5 @@| d|-e|"},
		"no context":                 {"a b c", "X a c", 0, "@@ -0,0 +1 @@|+X|@@ -2 +2,0 @@|-b|"},
	} {
		want := strings.ReplaceAll(test.want, "|", "\n")
		if want != "" {
			want = "--- f\n+++ f\n" + want
		}
		if got := Unified("f", strings.Fields(test.before), strings.Fields(test.after), test.context); got != want {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}
