package external

import "testing"

func TestWhenAPreviewHoldsAfterAFetch(t *testing.T) {
	for name, c := range map[string]struct {
		previewed, now effect
		holds          bool
	}{
		"the same writes":               {effect{writes: "a"}, effect{writes: "a"}, true},
		"nothing differs any more":      {effect{writes: "a"}, effect{}, true},
		"nor beside some sealed values": {effect{"a", true}, effect{partial: true}, true},
		"other writes":                  {effect{writes: "a"}, effect{writes: "b"}, false},
		"writes where there were none":  {effect{}, effect{writes: "a"}, false},
		"it can no longer be told":      {effect{writes: "a"}, effect{partial: true}, false},
	} {
		if got := c.previewed.covers(c.now); got != c.holds {
			t.Errorf("%s: it holds: %t", name, got)
		}
	}
}
