package remote

import (
	"slices"
	"strings"
	"testing"
)

func TestHighest(t *testing.T) {
	for _, c := range []struct{ versions, wanted, tag, listed, argo string }{
		{"1.4.0 4821937", ">=1.0.0", "1.4.0", "1.4.0", "4821937"},
		{"1.4.0 4821937-dirty.1", ">=1.0.0-0", "1.4.0", "1.4.0", "4821937-dirty.1"},
		{"1.4.0 4821937", ">=2.0.0", "", "", "4821937"},
		{"v1.4.0 1.3.0 latest", "1.x", "v1.4.0", "v1.4.0", "v1.4.0"},
		{"1.4.0 1.5", "1.x", "1.4.0", "1.5", "1.5"},
		{"1.4.0 2024.01.05", "*", "1.4.0", "2024.01.05", "2024.01.05"},
		{"2 3", "*", "", "3", "3"},
		{"1.0.0 2.0.0-rc.1", "*", "1.0.0", "1.0.0", "1.0.0"},
		{"1.0.0+a 1.0.0+b", "*", "1.0.0+b", "1.0.0+b", "1.0.0+a"},
		{"1.0.0", "main", "", "", ""},
	} {
		versions := strings.Fields(c.versions)
		tag, _ := Own.HighestTag(versions, c.wanted)
		listed, _ := Own.HighestListed(versions, c.wanted)
		argoTag, _ := ArgoCD.HighestTag(versions, c.wanted)
		argoListed, _ := ArgoCD.HighestListed(versions, c.wanted)
		if got, want := []string{tag, listed, argoTag, argoListed}, []string{c.tag, c.listed, c.argo, c.argo}; !slices.Equal(got, want) {
			t.Errorf("%s of %s: got %q, want %q", c.wanted, c.versions, got, want)
		}
	}
}

func FuzzHighest(f *testing.F) {
	f.Add("1.4.0 4821937 v2.0.0-rc.1+b 1.5", ">=1.0.0-0 <3 || ~4.x")
	f.Fuzz(func(t *testing.T, listed, wanted string) {
		versions := strings.Split(listed, " ")
		best, found := Own.HighestTag(versions, wanted)
		if found && (!slices.Contains(versions, best) || strings.Count(best, ".") < 2) {
			t.Fatalf("picked %q", best)
		}
		slices.Reverse(versions)
		if other, _ := Own.HighestTag(versions, wanted); other != best {
			t.Fatalf("picked %q in one order and %q in the other", best, other)
		}
		if best, found := Own.HighestListed(versions, wanted); found && !slices.Contains(versions, best) {
			t.Fatalf("picked %q", best)
		}
	})
}
