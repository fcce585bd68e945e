package cli

import "testing"

func TestADryRunOfKeepChecksTheBranch(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: source"))
	sh.Commit("Open the shop")
	target := sh.URL + "//shop"
	sh.run(0, "sync", target)
	sh.edit("configmap/a", "data: {k: hand}")
	sh.run(2, "keep", target, "--dry-run", "--branch", "main").says("exists already")
	sh.run(0, "keep", target, "--dry-run", "--branch", "fix").prints("+  k: hand")
}
