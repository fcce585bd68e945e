package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestPatchAndKeepAFolder(t *testing.T) {
	sh := online(t)
	sh.Write("src/a.yaml", configMap("a", "k: source # why"))
	sh.Write("src/web.yaml", deployment("web:1"))
	sh.start("run", "src", "--auto")
	sh.awaitData("a", "k", "source")
	testenv.Eventually(t, "a Pod", func() bool {
		web := sh.cluster.Get(t, sh.namespace, "deployment/web")
		return web != nil && strings.Contains(fmt.Sprint(web.Object["status"]), "readyReplicas")
	})
	sh.run(2, "patch", "scale", "src", "deploy/web", "2").says("--self-heal-off")
	sh.run(0, "patch", "scale", "src", "deploy/web", "2", "--self-heal-off", "--reason", "a sale").prints("self-heal is off")
	sh.Write("editor", `sed 's/k: source/k: hand/' "$2" > "$2.new" && mv "$2.new" "$2"`)
	sh.env = append(sh.env, "VISUAL=sh editor")
	sh.run(0, "patch", "edit", "src", "cm/a")
	equal(t, "the edited value", sh.data("a", "k"), "hand")
	sh.run(2, "patch", "delete-pod", "src", "stranger").says("Name one of Pod/")

	sh.run(1, "status", "src").prints("a sale").omits("resuming is safe")
	sh.run(0, "keep", "src", "--dry-run").prints("+  k: hand # why", "+  replicas: 2")
	equal(t, "the file after a dry run", sh.Read("src/a.yaml"), configMap("a", "k: source # why"))
	sh.run(0, "keep", "src").prints("resuming is safe")
	equal(t, "the file", sh.Read("src/a.yaml"), configMap("a", "k: hand # why"))
	sh.run(0, "status", "src").prints("resuming is safe")
}

func TestPlaybookTakesEveryStepWithYes(t *testing.T) {
	sh := online(t)
	source := strings.Replace(deployment("web:1"), "{labels: {app: web}}\n    spec", "{labels: {app: web}, annotations: {sandbox.reconsole.dev/needs-memory: 3Gi}}\n    spec", 1) +
		"          resources: {limits: {memory: 1Gi}}\n"
	sh.Write("src/web.yaml", source)
	sh.run(0, "sync", "src")
	playbook := []string{"playbook", "out-of-memory", "src", "deploy/web", "--memory"}
	sh.run(2, append(playbook, "2Gi")...).says("set the limit to 2Gi", "--yes")
	sh.run(2, append(playbook, "2Gi", "--yes")...).prints("killed at its limit of 2Gi", "--memory 4Gi")
	sh.run(0, append(playbook, "4Gi", "--yes")...).prints("the playbook is done")
	equal(t, "the source", sh.Read("src/web.yaml"), strings.Replace(source, "1Gi", "4Gi", 1))
}

func TestADryRunFailsWhereTheRealRunWould(t *testing.T) {
	sh := online(t)
	sh.Write("src/a.yaml", configMap("a", "k: source"))
	sh.Write("src/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: b}\nstringData: {k: source}\n")
	sh.Write("src/web.yaml", deployment("web:1")+"---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n"+
		"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n")
	sh.run(0, "sync", "src")
	sh.run(2, "patch", "scale", "src", "deploy/web", "5", "--dry-run").says("--min and --max")
	sh.run(2, "patch", "scale", "src", "deploy/web", "5").says("--min and --max")

	sh.edit("configmap/a", `{"data": {"k": "hand"}}`)
	sh.edit("secret/b", `{"data": {"k": "aGFuZA=="}}`)
	sh.run(2, "keep", "src", "--dry-run").prints("+  k: hand").says("Secret/b .data.k cannot be kept")
	sh.run(0, "keep", "src", "--dry-run", "--object", "cm/a", "--field", "data.k").omits("nothing is committed")
	sh.run(2, "keep", "src", "--push").prints("edited").says("Secret/b .data.k cannot be kept", "nothing is committed or pushed")
}

func TestANameIsLookedUpOnlyInTheGivenNamespace(t *testing.T) {
	sh := online(t)
	name := "only-in-" + sh.namespace
	sh.Write("src/a.yaml", configMap("a", "k: v"))
	sh.run(0, "sync", "src", "--name", name)
	sh.run(2, "remove", name, "-n", "default", "--objects", "delete", "--yes").says("default has no app "+name, sh.namespace+"/"+name)
	sh.run(2, "sync", name, "-n", "default", "--allow-local-sources").says("default has no app " + name)
	sh.run(2, "render", name, "-n", "default", "--allow-local-sources").says("default has no app " + name)
	equal(t, "the object", sh.data("a", "k"), "v")
	sh.run(0, "history", name, "-n", sh.namespace)
	sh.run(0, "history", sh.namespace+"/"+name, "-n", "default")
}
