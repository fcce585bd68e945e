package cli

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestBlame(t *testing.T) {
	sh := online(t)
	const password, earlier = "correct-horse", "battery-staple"
	sh.Write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	sh.Write("shop/values.yaml", "tag: one\npassword: "+earlier+"\n")
	sh.Write("shop/templates/web.yaml", deployment("web:{{ .Values.tag }}"))
	sh.Write("shop/templates/login.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: {{ .Values.password }}\n")
	sh.Commit("Add the shop")
	sh.Write("shop/values.yaml", "tag: two\npassword: "+password+"\n")
	commit := sh.Commit("Ship two")
	sh.run(0, "sync", "shop")
	sh.edit("deployment/web", "spec: {template: {spec: {containers: [{name: web, image: 'web:hot'}]}}}")

	sh.run(0, "blame", "shop", "deploy/web", "image").
		prints(`source: "web:two"`, `"web:hot", set by kubectl-edit`, "decided by shop/values.yaml:1  tag: two  "+commit[:7], "web:one → web:two", "Ship two")
	one := sh.run(0, "blame", "deploy/web", "spec.template.spec.containers[0].image", "-o", "json")
	for key, want := range map[string]string{"value": `"web:two"`, "file": `"shop/values.yaml"`, "line": "1", "commit": `"` + commit + `"`, "author": `"Test Author"`, "overrides": "[]", "proved": "true"} {
		equal(t, key, one.at("fields", 0, key), want)
	}
	sh.run(0, "blame", "deploy/web").prints("FIELD", ".spec.replicas", "shop/templates/web.yaml:6", ".spec.revisionHistoryLimit", "no manager owns it")
	sh.run(0, "blame", "shop", "deploy/web", "spec.selector", "-o", "markdown").prints("| decided by | shop/templates/web.yaml:7 |")
	sh.run(0, "blame", "shop", "secret/login", "data.password").prints("shop/values.yaml:2  password: ********", "******** → ++++++++").omits(password, earlier)
	sh.run(2, "blame", "shop", "deploy/web", "spec.replics").says("Did you mean .spec.replicas?")
	sh.run(2, "blame", "shop").says("KIND/NAME is missing")

	sh.cluster.Apply(t, "kubectl", sh.namespace, configMap("notes", "k: v"))
	sh.run(0, "blame", "cm/notes", "data.k").prints("set by kubectl", "No line is known")

	t.Run("a sealed value has its line, and stays hidden", func(t *testing.T) {
		sealed := testenv.Seal(t, "db.yaml", configMap("db", "password: "+password), "--encrypted-regex", "^password$")
		sh.Write("sealed/db.yaml", sealed)
		for _, flags := range []string{"", "--sops"} {
			sh.run(0, append([]string{"blame", "sealed", "cm/db", "password"}, strings.Fields(flags)...)...).prints("decided by sealed/db.yaml:", "********").omits(password, "ENC[")
		}
	})
}
