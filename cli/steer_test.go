package cli

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func (sh *shell) awaitData(name, key, want string) {
	sh.t.Helper()
	testenv.Eventually(sh.t, name+" to have "+key+": "+want, func() bool { return sh.data(name, key) == want })
}

func TestPauseHoldsARunningLoop(t *testing.T) {
	sh := online(t)
	sh.Write("src/a.yaml", configMap("a", "k: source"))
	loop := sh.start("run", "src", "--name", "shop", "--auto")
	sh.awaitData("a", "k", "source")
	app := sh.namespace + "/shop"
	for _, commands := range [][3]string{{"pause", "resume", "pause"}, {"self-heal off", "self-heal on", "selfHealOff"}} {
		hold, release := strings.Fields(commands[0]), append(strings.Fields(commands[1]), app)
		sh.run(0, append(hold, app, "--reason", "hotfix", "--for", "1h")...)
		sh.edit("configmap/a", "data: {k: hotfix}")
		p := sh.run(1, "status", "src", "--name", "shop", "--auto", "-o", "json")
		equal(t, "the reason", p.at("apps", 0, commands[2], "reason"), `"hotfix"`)
		sh.run(2, append(release, "--allow-local-sources")...).says(".data.k", "--yes")
		equal(t, "the hotfix", sh.data("a", "k"), "hotfix")
		sh.run(0, append(release, "--allow-local-sources", "--yes")...)
		sh.awaitData("a", "k", "source")
	}
	loop.signal(syscall.SIGTERM).exits(0).says("stopping")
}

func TestPauseWorksWhileTheSourceHangs(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.Commit("Open the shop")
	server := servers.NewGit(t, sh.Dir)
	sh.run(0, "sync", server.URL+"//shop")
	server.Hang()
	sh.run(2, "pause", sh.namespace+"/shop", "--reason", "outage", "--as", "nobody").omits("paused")
	sh.run(0, "pause", sh.namespace+"/shop", "--reason", "outage").prints("paused")
	sh.run(0, "history", sh.namespace+"/shop").prints("Open the shop")
	server.Recover()
	sh.run(0, "status", sh.namespace+"/shop").prints("paused by " + sh.user.Name + ": outage")
}

func TestWebhookWakesTheLoop(t *testing.T) {
	sh := online(t)
	sh.env = append(sh.env, webhookSecretVariable+"=shared")
	sh.Write("shop/a.yaml", configMap("a", "k: one"))
	sh.Commit("One")
	loop := sh.start("run", sh.URL+"//shop?ref=main", "--auto", "--interval", "1h", "--listen", "127.0.0.1:0", "--log-format", "json").await("listening")
	address := regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(loop.messages.String())[1]
	sh.awaitData("a", "k", "one")
	sh.Write("shop/a.yaml", configMap("a", "k: two"))
	sh.Commit("Two")

	push := func(secret string) int {
		body := fmt.Sprintf(`{"ref": "refs/heads/main", "repository": {"clone_url": %q}}`, sh.URL)
		signature := hmac.New(sha256.New, []byte(secret))
		signature.Write([]byte(body))
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/webhook", strings.NewReader(body))
		request.Header = http.Header{"X-Github-Event": {"push"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", signature.Sum(nil))}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode / 100
	}
	equal(t, "the status class for a wrong secret", push("wrong"), 4)
	equal(t, "the status class", push("shared"), 2)
	sh.awaitData("a", "k", "two")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		equal(t, "the status of "+path, response.StatusCode, http.StatusOK)
	}
	loop.signal(syscall.SIGTERM).exits(0).omits("shared")
}

func TestIgnoreRulesAreAddedListedAndRemoved(t *testing.T) {
	sh := online(t)
	sh.Write("shop/web.yaml", deployment("web:1"))
	sh.run(0, "sync", "shop")
	sh.edit("deployment/web", "spec: {replicas: 2}")
	rule := []string{"shop", "--group", "apps", "--kind", "Deployment", "--name", "web", "--pointer", "/spec/replicas"}
	sh.run(0, append([]string{"ignore", "add", "--dry-run"}, rule...)...).prints(".spec.replicas")
	sh.run(1, "status", "shop")
	sh.run(0, append([]string{"ignore", "add"}, rule...)...)
	sh.run(0, "status", "shop")

	sh.run(2, "ignore", "add", "shop", "--kind", "Pod", "--jq", ".spec | ]").says("column 9")
	sh.run(0, "ignore", "add", "shop", "--kind", "Deployment", "--pointer", "/spec/paused")
	sh.run(0, "ignore", "add", "shop", "--preset", "stateful")
	sh.run(0, "ignore", "list", "shop").prints("/web .spec.replicas", "set the group to apps", "/spec/volumeClaimTemplates")
	sh.run(0, "ignore", "list", "shop", "-o", "yaml").prints("ignoreDifferences:\n- group: apps\n  kind: Deployment\n  name: web\n")

	sh.run(0, "ignore", "remove", "shop", "--preset", "stateful")
	sh.run(0, append([]string{"ignore", "remove", "--yes"}, rule...)...)
	sh.run(2, append([]string{"ignore", "remove"}, rule...)...)
	sh.run(0, "ignore", "list", "shop", "-o", "json").prints("/spec/paused").omits("/spec/replicas", "volumeClaimTemplates")
	sh.run(1, "status", "shop")
}

func TestConflictsAreSettled(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "take: ours\n  give: ours\n  force: ours"))
	sh.run(0, "sync", "shop")
	sh.cluster.Apply(t, "operator", sh.namespace, configMap("a", "take: theirs\n  give: theirs\n  force: theirs"))
	sh.edit("configmap/a", "data: {extra: x}")
	sh.run(2, "sync", "shop").says("conflict", "operator")

	sh.run(0, "settle", "shop", "cm/a", ".data.take", "--take", "--yes")
	sh.run(0, "settle", "shop", "cm/a", ".data.give", "--give-up", "--yes")
	sh.run(0, "settle", "shop", "cm/a", "data.extra", "--drop", "--yes")
	sh.run(2, "settle", "shop", "cm/a", ".data.absent", "--take")
	equal(t, "the unsettled field", sh.data("a", "force"), "theirs")
	sh.run(0, "sync", "shop", "--force-conflicts")
	for key, want := range map[string]string{"take": "ours", "give": "theirs", "force": "ours", "extra": ""} {
		equal(t, key, sh.data("a", key), want)
	}
	sh.run(0, "settle", "shop", "cm/a", "--clear-manager", "operator", "--yes")
	sh.run(0, "owners", "cm/a").omits("operator")
}

func TestRollbackFollowsTheHistory(t *testing.T) {
	sh := online(t)
	target := sh.URL + "//shop"
	var commits []string
	for _, value := range []string{"good", "bad"} {
		sh.Write("shop/a.yaml", configMap("a", "k: "+value))
		commits = append(commits, sh.Commit("A "+value+" change"))
		sh.run(0, "sync", target)
	}
	sh.run(0, "history", target).prints(commits[0][:7], "A bad change", "Succeeded")
	equal(t, "the newest entry", sh.run(0, "history", target, "-o", "json").at("history", 0, "revision"), `"`+commits[1]+`"`)
	sh.run(2, "rollback", target, "0000000")
	sh.run(0, "rollback", target, commits[0][:7]).says("To make it last: reconsole revert")
	equal(t, "the value", sh.data("a", "k"), "good")
}

func TestRemoveAsksAboutTheObjects(t *testing.T) {
	sh := online(t)
	sh.Write("shop/a.yaml", configMap("a", "k: v"))
	sh.run(0, "sync", "shop")
	sh.run(2, "remove", "shop", "--yes").says("--objects keep")
	sh.answer("[keep/delete]", "keep", 0, "remove", "shop", "--yes")
	equal(t, "the record and the object", sh.data("reconsole.shop", "")+" "+sh.data("a", "k"), "gone v")
	sh.run(0, "sync", "shop")
	sh.run(0, "remove", "shop", "--objects", "delete", "--yes")
	sh.awaitData("a", "k", "gone")
}
