package sources

import (
	"os/exec"
	"strings"
	"testing"
)

func TestABranchAwaitsItsMergeUntilItsEditHasLanded(t *testing.T) {
	newHome(t)
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	commitAs(repo, "other", map[string]string{"other/a.yaml": configMap("a", "1")})
	repo.Git("switch", "--quiet", "--create", "prod")
	commitAs(repo, "prod", map[string]string{"README.md": "x"})
	repo.Git("switch", "--quiet", "main")
	onMain, elsewhere := at(repo.URL, "main"), request(Source{RepoURL: repo.URL, Path: "other", TargetRevision: "main"})
	want := func(s *Store, want string) []KeptBranch {
		t.Helper()
		get(t, s, onMain)
		get(t, s, elsewhere)
		found, gaps := AwaitingMerge(t.Context(), []*Trail{s.Trail(onMain), s.Trail(elsewhere)})
		var got []string
		for _, branch := range found[0] {
			name, _, _ := strings.Cut(branch.Name, "-shop-")
			if got = append(got, name+" by "+branch.Author); branch.PushCommand != "" {
				got = append(got, "here")
			}
		}
		if strings.Join(got, ", ") != want || len(found[1])+len(gaps) > 0 {
			t.Errorf("got %q, want %q; another app has %v; gaps: %q", got, want, found[1], gaps)
		}
		return found[0]
	}
	keep := func(r Request, value, branch string, push bool) string {
		s.Refresh(r)
		result, err := s.Keep(t.Context(), planValue(t, s, r, value), KeepOptions{Branch: branch, Push: push, Author: "ana"})
		must(t, err)
		return result.Commits[0].Branch
	}

	keep(at(repo.URL, "prod"), "elsewhere", "for-prod", false)
	keep(at(repo.URL, "prod"), "elsewhere", "pushed-for-prod", true)
	keep(onMain, "draft", "draft", false)
	must(t, exec.Command("sh", "-c", want(s, "draft by ana, here")[0].DropCommand).Run())
	keep(onMain, "rejected", "rejected", true)
	want(s, "rejected by ana")
	repo.Git("branch", "--delete", "--force", "rejected")
	keep(onMain, "two", "merged", true)
	repo.Git("merge", "--quiet", "--no-ff", "--no-edit", "merged")
	want(s, "")

	squashed := keep(onMain, "three", "", true)
	newHome(t)
	teammate := newStore(t, Options{})
	want(teammate, "reconsole/keep by ana")
	commitAs(repo, "bob", map[string]string{"app/settings.yaml": "# A note.\n" + configMap("settings", "two")})
	want(teammate, "reconsole/keep by ana")
	repo.Git("merge", "--quiet", "--squash", squashed)
	repo.Commit("Squash")
	commitValue(repo, "four")
	want(teammate, "")

	repo.Remove(".git")
	if _, gaps := AwaitingMerge(t.Context(), []*Trail{teammate.Trail(onMain)}); len(gaps) != 1 || !strings.Contains(gaps[0], "Cannot check the branches") {
		t.Errorf("without the repository, the gaps are %q", gaps)
	}
}
