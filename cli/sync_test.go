package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestKubePrometheusSyncsInOneCommand(t *testing.T) {
	if testing.Short() {
		t.Skip("large CRDs take minutes under the race detector")
	}
	manifests := testenv.Corpus(t, "kube-prometheus/manifests")
	sh := offline(t).connect(testenv.Fresh(t))
	sh.run(0, "sync", manifests)
	sh.run(0, "diff", manifests)
	before := len(sh.cluster.Writes(t, sh.user))
	sh.run(0, "sync", manifests)
	if writes := sh.cluster.Writes(t, sh.user)[before:]; len(writes) > 0 {
		t.Errorf("a second sync wrote %v", writes)
	}
}

func TestLookingWritesNothing(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.run(0, "sync", "shop", "--dry-run").prints("will be created")
	equal(t, "the action", sh.run(0, "sync", "shop", "--dry-run", "-o", "json").at("apps", 0, "resources", 0, "action"), `"create"`)
	sh.run(1, "status", "shop", "--auto")
	sh.run(2, "sync", "shop", "--read-only").says("read-only")
	if writes := sh.cluster.Writes(t, sh.user); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
}

func TestBadInputPrunesNothing(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.Write("shop/b.yaml", configMap("b", "k: v"))
	sh.run(0, "sync", "shop").says("ConfigMap/" + sh.namespace + "/b created")

	sh.Write("shop/b.yaml", configMap("b", "k: v\n  k: again"))
	sh.run(2, "sync", "shop", "--prune", "--yes").says("b.yaml:7")
	p := sh.run(2, "status", "shop", "-o", "json")
	equal(t, "the cause", p.at("apps", 0, "phases", "diff", "cause"), `"render"`)
	equal(t, "b", sh.data("b", "k"), "v")

	sh.Write("shop/b.yaml", configMap("b", "k: v")+"dat: {}\n")
	sh.run(2, "diff", "shop").says("b.yaml:", "schema")
	sh.run(2, "sync", "shop", "--dry-run").says("b.yaml:")

	sh.run(2, "sync", sh.URL+"/absent", "--prune").says("not-found")
	sh.run(2, "status", "no-such-app").says("no-such-app")
}

func TestDeletingEverythingNeedsAYes(t *testing.T) {
	sh := online(t)
	sh.Write("shop/notes.txt", "")
	empty := func() {
		sh.Write("shop/a.yaml", configMap("a", "k: v"))
		sh.run(0, "sync", "shop")
		sh.Remove("shop/a.yaml")
	}
	empty()
	sh.run(2, "sync", "shop", "--prune").says("--yes")
	sh.answer("Confirm?", "", 2, "sync", "shop", "--prune")
	equal(t, "a", sh.data("a", "k"), "v")
	sh.answer("Confirm?", "y", 0, "sync", "shop", "--prune")
	equal(t, "a", sh.data("a", "k"), "gone")
	empty()
	sh.run(0, "sync", "shop", "--prune", "--yes")
	equal(t, "a", sh.data("a", "k"), "gone")
}

func TestAbsentNamespaceIsExplainedOrComesFromTheSource(t *testing.T) {
	sh := online(t)
	namespace := sh.namespace + "-new"
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.run(2, "sync", "shop", "-n", namespace).says("Create the namespace " + namespace)
	sh.Write("shop/namespace.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}\n")
	sh.run(0, "sync", "shop", "-n", namespace)
	sh.run(0, "diff", "shop", "-n", namespace)
}

func TestSyncOfChosenObjects(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v")+"---\n"+configMap("b", "k: v"))
	sh.run(2, "sync", "shop", "--object", "configmap/c").says("Did you mean ConfigMap/a?")
	p := sh.run(0, "sync", "shop", "--object", "cm/b", "-o", "json")
	equal(t, "the step", p.at("apps", 0, "result", "steps", 0, "name"), `"b"`)
	equal(t, "a and b", sh.data("a", "k")+" "+sh.data("b", "k"), "gone v")
}

func TestChildrenSyncAfterTheirParent(t *testing.T) {
	sh := online(t)
	sh.Write("one/a.yaml", configMap("one", "k: v"))
	sh.Write("two/a.yaml", configMap("two", "k: v"))
	sh.Write("root/a.yaml", configMap("root", "k: v")+sh.application("child", "{repoURL: '"+sh.URL+"', path: one}"))
	sh.Commit("Add the apps")
	sh.Write("apps.yaml", sh.application("parent", "{repoURL: ., path: root}")+sh.application("other", "{repoURL: ./two}"))
	out := sh.run(0, "sync", "apps.yaml").prints("parent: ", "child: ", "other: ").out.String()
	if strings.Index(out, "child: ") < strings.Index(out, "parent: ") {
		t.Errorf("the order is\n%s", out)
	}
	equal(t, "the child's object", sh.data("one", "k"), "v")
	sh.run(0, "status", "apps.yaml").prints("child")
	sh.run(0, "status", sh.namespace+"/parent", sh.namespace+"/other").prints("child")
	sh.run(2, "history", "apps.yaml").says("gives 2 apps")
}

func TestWaitEndsWithHealthATimeoutOrCtrlC(t *testing.T) {
	sh := online(t)
	sh.Write("shop/web.yaml", deployment("web:1"))
	sh.run(0, "sync", "shop", "--wait")
	equal(t, "the health", sh.run(0, "status", "shop", "-o", "json").at("apps", 0, "health"), `"Healthy"`)

	sh.Write("shop/claim.yaml", `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: never}
spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	sh.start("sync", "shop", "--wait").await("PersistentVolumeClaim/").signal(os.Interrupt).exits(2).says("Interrupted")
	sh.run(2, "sync", "shop", "--wait", "--timeout", "200ms").says("timeout")
	sh.run(2, "cancel", "shop")
}

func TestPruningOnceIsNoStandingOrder(t *testing.T) {
	sh := online(t)
	sh.Write("src/a.yaml", configMap("a", "k: v"))
	sh.Write("src/b.yaml", configMap("b", "k: v"))
	sh.run(0, "sync", "src", "--name", "shop", "--prune")
	sh.Remove("src/b.yaml")
	sh.run(0, "sync", sh.namespace+"/shop", "--allow-local-sources").says("stays unless you prune")
	equal(t, "what the source has dropped", sh.data("b", "k"), "v")
	sh.run(0, "remove", sh.namespace+"/shop", "--objects", "delete", "--dry-run").prints("/a will be deleted")
}
