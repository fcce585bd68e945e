package cli

import (
	"strings"
	"syscall"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestLookingAtAWorkload(t *testing.T) {
	sh := online(t)
	logging := strings.Replace(deployment("web:1"), "metadata: {labels", `metadata: {annotations: {sandbox.reconsole.dev/log: "serving \e[2J"}, labels`, 1)
	sh.Write("shop/web.yaml", logging)
	sh.run(0, "sync", "shop", "--wait")

	sh.run(0, "tree", "shop").prints("  Deployment/web", "    ReplicaSet/web-", "      Pod/web-", "1/1 ready")
	pod := strings.Trim(sh.run(0, "tree", "shop", "deploy/web", "-o", "json").at("children", 0, "children", 0, "name"), `"`)
	sh.run(0, "get", "shop", "pod/"+pod).prints("phase: Running")
	sh.run(0, "get", "shop", "deploy/web", "--desired").prints("image: web:1").omits("status:")
	sh.run(0, "logs", "shop", "--grep", "^serv").prints(pod + " serving").omits("\x1b")
	equal(t, "the log with --tail 0", sh.run(0, "logs", "shop", "--tail", "0").out.String(), "")
	sh.run(2, "logs", "shop", "pod/web").says("Pod/" + pod)
	sh.run(0, "owners", "Deployment/"+sh.namespace+"/web", "-n", "default").prints("Deployment/"+sh.namespace+"/web", ".spec.replicas")
	sh.run(2, "logs", "shop", "deploy/web", "-c", "db").says("Choose one of web")

	news := sh.start("logs", "shop", "--follow", "--tail", "0")
	testenv.Eventually(t, "a new line", func() bool { return strings.Contains(news.out.String(), "running for") })
	news.signal(syscall.SIGINT).exits(0).omits("serving")

	watch := sh.start("events", "shop", "deploy/web", "--watch")
	testenv.Eventually(t, "the rollout's Event", func() bool { return strings.Contains(watch.out.String(), "ScalingReplicaSet") })
	watch.signal(syscall.SIGINT).exits(0)
}

func TestTimelineHistoryAndThePauseOfOneObject(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: one"))
	first := sh.Commit("Open the shop")
	sh.Write("shop/a.yaml", configMap("a", "k: two"))
	second := sh.Commit("Count on")
	target := sh.URL + "//shop?ref=main"
	sh.run(0, "sync", target)
	sh.run(0, "pause", target, "--object", "cm/a", "--reason", "a | b", "--for", "3d")
	sh.run(0, "resume", target, "--object", "cm/a")

	object := "ConfigMap/" + sh.namespace + "/a"
	sh.run(0, "timeline", target, "-o", "markdown").prints("Count on", "| sync | "+sh.user.Name, "Pause "+object+`, for 3d: a \| b`, "Resume "+object)
	sh.run(0, "history", target, "--diff", first[:7], second).prints(object, "-   k: one", "+   k: two")
}
