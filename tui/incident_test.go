package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/internal/testenv"
)

const starvedWorkload = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations: {sandbox.reconsole.dev/needs-memory: 3Gi, sandbox.reconsole.dev/log: opening the index}
    spec:
      containers:
      - {name: store, image: "store:1", resources: {limits: {memory: 1Gi}}}
      - {name: exporter, image: "exporter:1"}
`

func TestFromTheTreeToAPodsEventsAndLogs(t *testing.T) {
	l := newLab(t, starvedWorkload)
	proxy := l.Proxy(t, l.user)
	l.setup.options.Engine.Rules.ExplicitPath = proxy.Kubeconfig
	c := l.synced()
	c.pick("StatefulSet/db")
	c.Press("T")
	c.WaitRow("Tree of StatefulSet/db", "Pod/db-0", "Degraded", "OOMKilled")

	c.Press("E")
	c.WaitIn("Events of StatefulSet/db", "SuccessfulCreate")
	c.Press("q")
	c.Wait("Tree of")
	c.Press("j", "l")
	c.WaitIn("Logs of Pod/db-0", "opening the index")
	c.Press("/")
	c.Type("index")
	c.Press("enter")
	c.Wait("Logs of Pod/db-0 /index")
	c.Press("p")
	c.Wait("p this run")
	c.Press("p")
	c.Wait("following")
	c.Press("enter")
	c.choose("exporter")
	c.WaitIn("Logs of Pod/db-0, container exporter", "opening the index")

	c.Press("q")
	c.Wait("Tree of")
	c.Press("q")
	// The findings keep one watch of Pods.
	c.WaitFor("the watches to end with the views", func() bool { return proxy.Watches("events") == 0 && proxy.Watches("pods") == 1 })
}

func TestTheTimelineAndTheDiffOfTwoRevisions(t *testing.T) {
	l := newLab(t, "")
	repo := testenv.NewRepo(t)
	repo.Write("shop/a.yaml", configMap("a", "k: one"))
	repo.Commit("Open the shop")
	l.define(repo, "shop")
	c := l.synced()
	repo.Write("shop/a.yaml", configMap("a", "k: two"))
	second := repo.Commit("Count on")
	c.WaitIn("Phases", "applied "+second[:7])

	c.Press("t")
	c.WaitRow("Timeline of shop", "commit", "Count on")
	c.WaitRow("Timeline of shop", "sync", second[:7]+" Succeeded", "auto-sync")
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/a", "data: {k: edited}")
	c.WaitRow("Timeline of shop", "drift", ".data.k", "kubectl-edit")
	c.WaitRow("Timeline of shop", "heal", "reverted .data.k")
	c.Press("c")
	c.WaitFor("Markdown on the clipboard", func() bool { return strings.Contains(c.Clipboard(), "| drift | kubectl-edit |") })

	c.Press("q")
	c.WaitGone("Timeline of")
	c.Press("H")
	c.WaitIn("History of shop", "Count on")
	c.Press("v")
	c.choose("Open the shop")
	c.Wait("-   k: one", "+   k: two")
}

// expiringLogin connects the lab through a plugin that has one token, and gives another only to a person who types it.
func (l *lab) expiringLogin(unattended string) (proxy *testenv.Proxy, folder string) {
	proxy, folder = l.Proxy(l.t, l.user), l.t.TempDir()
	writeFile(l.t, filepath.Join(folder, "token"), proxy.Config.BearerToken)
	script := fmt.Sprintf(`cd "$0"
case "$KUBERNETES_EXEC_INFO" in
*'"interactive":true'*) printf 'Your code: ' >&2; read token ;;
*) token=$(cat token 2>/dev/null) && rm token || { touch asked; %s; } ;;
esac
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`, unattended)
	config, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	if err != nil {
		l.t.Fatal(err)
	}
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{"-c", script, folder}, InteractiveMode: api.IfAvailableExecInteractiveMode,
		}}
	}
	path := filepath.Join(folder, "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		l.t.Fatal(err)
	}
	l.setup.options.Engine.Rules.ExplicitPath = path
	return proxy, folder
}

func fileExists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func TestAnExpiredLoginIsRenewedOnTheTerminal(t *testing.T) {
	l := newLab(t, configMap("a", "k: one"))
	proxy, _ := l.expiringLogin("exit 1")
	c := l.synced()
	token := proxy.RotateToken()
	proxy.ExpireWatches()
	c.Wait("L logs in again")
	c.Press("L")
	c.Wait("Your code:")
	c.Type(token)
	c.Press("enter")
	c.Wait("Applications")
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/a", "data: {k: edited}")
	c.WaitIn("Diff", "edited")
	if strings.Contains(c.Output(), "ExecCredential") {
		t.Error("the credential was shown")
	}
}

func TestAPluginThatHangsDoesNotHoldTheConsole(t *testing.T) {
	l := newLab(t, configMap("a", "k: one"))
	// It ends once the test's folder is removed.
	proxy, folder := l.expiringLogin(`while [ -e "$0/asked" ]; do sleep 0.2; done; exit 1`)
	c := l.synced()
	proxy.RotateToken()
	proxy.ExpireWatches()
	c.WaitFor("the plugin to be asked", func() bool { return fileExists(folder, "asked") })
	c.Press("r", "ctrl+c")
	if err := c.Exited(); err != nil {
		t.Error(err)
	}
}

func TestMarkedAppsArePausedTogetherAndCountDown(t *testing.T) {
	l := newLab(t, configMap("a", "k: one"))
	second := filepath.Join(t.TempDir(), "till")
	writeFile(t, filepath.Join(second, "b.yaml"), configMap("b", "k: one"))
	l.setup.options.Engine.Targets = append(l.setup.options.Engine.Targets, second)
	c := l.setup.start(t)
	c.WaitRow("Applications", "shop", "OutOfSync")
	c.WaitRow("Applications", "till", "OutOfSync")
	c.Press("ctrl+a")
	c.Type("pan outage\t50m\r")
	c.accept()
	c.WaitRow("Applications", "shop", "paused 4")
	c.WaitRow("Applications", "till", "paused 4")
}
