package sources

import (
	"os"
	"strings"
	"testing"
)

func TestABranchIsCheckedBeforeAnythingIsWritten(t *testing.T) {
	newHome(t)
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	repo.Git("branch", "fix/memory")
	kept, other := planValue(t, s, at(repo.URL, "main"), "two"), planValue(t, s, at(repo.URL, "main"), "three")
	want := func(plan *KeepPlan, branch, refusal string) {
		t.Helper()
		if err := s.CheckBranch(t.Context(), plan, branch); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%q gives %v, want %q", branch, err, refusal)
		}
	}
	for branch, refusal := range map[string]string{
		"": "", "new": "", "fix/cpu": "", "main": "exists already", "a..b": "not a valid", "--force": "not a valid", "fix": "beside fix/memory", "main/x": "beside main",
	} {
		want(kept, branch, refusal)
	}
	home, err := keepHome()
	must(t, err)
	if _, err := os.Stat(home); err == nil {
		t.Error("a check has written")
	}

	_, err = s.Keep(t.Context(), kept, KeepOptions{Branch: "new"})
	must(t, err)
	want(kept, "new", "")
	want(other, "new", "exists already")
}
