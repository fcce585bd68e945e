package cli

import (
	"strings"
	"testing"
)

func TestRevertMakesABranchThatStatusShowsUntilItIsDeleted(t *testing.T) {
	sh := online(t)
	target := sh.URL + "//shop"
	var commits []string
	for _, value := range []string{"good", "bad"} {
		sh.Write("shop/a.yaml", configMap("a", "k: "+value))
		commits = append(commits, sh.Commit("A "+value+" change"))
	}
	sh.run(0, "sync", target)
	sh.run(2, "revert", target, commits[0], "--field", "data.k").says("needs an object and a field")
	sh.run(0, "revert", target, commits[1], "--before", "--dry-run", "--push").prints("A bad change", "Restores shop/a.yaml", "+ good")
	equal(t, "the branches after a dry run", sh.Git("branch", "--format=%(refname:short)"), "main")

	sh.run(0, "revert", target, commits[0][:7], "--object", "configmap/a", "--field", "data.k", "--push", "--branch", "back").prints("pushed it")
	equal(t, "what the branch has against the good commit", sh.Git("diff", commits[0], "back"), "")
	equal(t, "the branch", sh.run(0, "status", target, "-o", "json").at("apps", 0, "unmergedBranches", 0, "name"), `"back"`)
	sh.run(0, "status", target).prints("back awaits its merge")
	sh.Git("branch", "--delete", "--force", "back")
	if status := sh.run(0, "status", target).out.String(); strings.Contains(status, "its merge") {
		t.Errorf("the branch is deleted, and status prints %s", status)
	}
}
