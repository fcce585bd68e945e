package cli

import "testing"

func TestAStoppedMergeIsShownAndNotSynced(t *testing.T) {
	sh := online(t)
	sh.Commit("Start")
	sh.Git("checkout", "-qb", "other")
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.Commit("Open the shop")
	sh.Git("checkout", "-q", "main")
	sh.Git("merge", "--no-ff", "--no-commit", "other")
	sh.run(2, "sync", "shop").says("waiting for the merge", "git merge --abort")
	equal(t, "the value", sh.data("a", "k"), "gone")
	sh.run(1, "diff", "shop").says("a mix of two states")
	sh.run(0, "render", "shop").says("a mix of two states")
}
