package cli

import "testing"

func TestDiffShowsEveryFate(t *testing.T) {
	sh := online(t)
	settings := func(change string) string {
		return configMap("settings", "change: "+change+"\n  revert: a\n  conflict: a\n  ignored: a")
	}
	sh.Write("shop/a.yaml", settings("a"))
	sh.Commit("Open the shop")
	target := sh.URL + "//shop"
	sh.run(1, "diff", target, "--whole").prints("will be created", "+   revert: a")
	sh.run(0, "sync", target)
	sh.run(0, "ignore", "add", target, "--kind", "ConfigMap", "--pointer", "/data/ignored")
	sh.run(0, "diff", target).prints("Synced")

	sh.edit("configmap/settings", `data: {revert: b, ignored: b, stay: "\e[2J"}`)
	sh.cluster.Apply(t, "operator", sh.namespace, configMap("settings", "conflict: b"))
	sh.Write("shop/a.yaml", settings("b"))
	commit := sh.Commit("Change a setting")
	sh.run(1, "diff", target).omits("\x1b").prints(
		".data.change  change", ".data.revert  revert  kubectl-edit (Update)", "s ago", ".data.conflict  conflict  operator (Apply)",
		".data.stay  stay", ".data.ignored  ignored", "from shop/a.yaml:6, "+commit[:7]+" by ")
	sh.run(2, "sync", target, "--dry-run").says(".data.conflict is held by operator")
	sh.run(1, "diff", target, "--color", "always").prints("\x1b[31m- ")

	for method, flags := range map[string][]string{"server": nil, "local": {"--local-diff"}} {
		p := sh.run(1, append([]string{"diff", target, "-o", "json"}, flags...)...)
		equal(t, "the method", p.at("apps", 0, "resources", 0, "method"), `"`+method+`"`)
		equal(t, "the error", p.at("apps", 0, "resources", 0, "error"), "null")
		for key, want := range map[string]string{"path": `".data.revert"`, "live": `"b"`, "desired": `"a"`, "owners": `["kubectl-edit"]`, "fate": `"revert"`} {
			equal(t, key, p.at("apps", 0, "resources", 0, "fields", 3, key), want)
		}
	}
	p := sh.run(1, "status", target, "-o", "json").omits(`"resources"`)
	for key, want := range map[string]string{"name": `"shop"`, "driver": `"reconsole"`, "sync": `"OutOfSync"`, "health": `"Healthy"`, "pause": "null", "autoSync": "false"} {
		equal(t, key, p.at("apps", 0, key), want)
	}
	equal(t, "the read phase", p.at("apps", 0, "phases", "read"), `{"ok":true}`)
	sh.run(1, "status", target).prints("OutOfSync", "ConfigMap/"+sh.namespace+"/settings")

	sh.run(0, "owners", "cm/settings", "--manager", "operator").prints(".data.conflict").omits(".data.revert")
	p = sh.run(0, "owners", "configmap/settings", "--manager", "operator", "-o", "json")
	equal(t, "the operation", p.at("fields", 0, "owners", 0, "operation"), `"Apply"`)
	equal(t, "the cause", sh.run(2, "owners", "cm/absent", "-o", "json").at("errors", 0, "cause"), `"not-found"`)
}

func TestSecretValuesShowNowhere(t *testing.T) {
	sh := online(t)
	secret := func(value string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: " + value + "}\n"
	}
	values := []string{"hunter2", "hunter3", "aHVudGVy", "918273"}
	sh.Write("shop/a.yaml", secret("hunter2"))
	sh.run(1, "diff", "shop", "--whole").omits(values...)
	sh.run(0, "sync", "shop").omits(values...)
	sh.Write("shop/a.yaml", secret("hunter3"))
	sh.run(1, "diff", "shop").prints(".data.password").omits(values...)
	sh.run(1, "diff", "shop", "-o", "json").omits(values...)
	sh.run(0, "sync", "shop", "--dry-run").omits(values...)
	sh.run(0, "owners", "secret/login", "-o", "json").omits(values...)
	sh.Write("shop/a.yaml", secret("918273"))
	sh.run(2, "sync", "shop").omits(values...)
}
