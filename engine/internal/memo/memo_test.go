package memo

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
)

func TestAnObjectIsParsedAgainOnlyAfterAPassWithoutIt(t *testing.T) {
	var m Memo[int]
	object, parses := &cluster.Object{}, 0
	parse := func(*cluster.Object) int { parses++; return parses }
	for pass, want := range []int{1, 1, 0, 2} {
		if m.Begin(); want == 0 {
			continue
		}
		if first, second := m.Of(object, parse), m.Of(object, parse); first != want || second != want {
			t.Errorf("pass %d gives %d and %d, want %d", pass, first, second, want)
		}
	}
}
