package git

import (
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestAgeingKeepsOnlyWhatIsStillUsed(t *testing.T) {
	var m memo[string]
	base := plumbing.Hash{0, 1}
	m.put(base, keptFolders, "base")
	for commit := range byte(100) {
		m.age()
		m.put(plumbing.Hash{commit}, keptFolders, "overlay")
		if _, found := m.get(base, keptFolders); !found {
			t.Fatalf("the base was dropped at commit %d", commit)
		}
	}
	if held := len(m.young) + len(m.old); held > 4 {
		t.Errorf("%d entries are held", held)
	}
}
