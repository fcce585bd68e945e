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

func TestKeepMakesSideEffectsOnlyByItsFlag(t *testing.T) {
	sh := online(t)
	sh.Write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	sh.Write("shop/values.yaml", "level: info\n")
	sh.Write("shop/templates/a.yaml", configMap("a", "k: {{ .Values.level }}\n  copy: {{ .Values.level }}\n  spare: x"))
	sh.Commit("Open the shop")
	target := sh.URL + "//shop"
	sh.run(0, "sync", target)
	sh.edit("configmap/a", "data: {k: debug}")
	sh.run(2, "keep", target, "--yes").says("would also change data.copy of ConfigMap/a", "--accept-side-effects")
	sh.run(0, "keep", target, "--accept-side-effects").says("Side effect: it changes data.copy of ConfigMap/a", "+level: debug").prints("committed")
	sh.run(2, "keep", target, "--remove").says("needs an object and its field")
	sh.run(2, "keep", target, "--remove", "--object", "configmap/a", "--field", ".data.spare").says("cannot be removed", "makes the template leave it out")
}
