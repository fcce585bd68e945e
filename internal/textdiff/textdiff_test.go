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
