package cli

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func (sh *shell) writeChart(folder, template string) {
	sh.Write(folder+"/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	sh.Write(folder+"/templates/a.yaml", template)
}

func TestAChartThatOverflowsTheStackBreaksOnlyItsApp(t *testing.T) {
	sh := online(t)
	sh.Write("good/a.yaml", configMap("good", "k: v"))
	sh.writeChart("bad", `{{ $_ := set .Values "root" .Values }}{{ quote .Values }}`)
	sh.Write("apps.yaml", sh.application("bad", "{repoURL: ./bad}")+sh.application("good", "{repoURL: ./good}"))
	p := sh.run(2, "status", "apps.yaml", "-o", "json").prints("went over the limit of 64 MiB of stack").omits("goroutine")
	equal(t, "the bad app's loop", p.at("apps", 0, "loop"), `"Broken"`)
	equal(t, "the good app's status", p.at("apps", 1, "sync"), `"OutOfSync"`)
}

func TestEndlessChartsDoNotFillTheQueue(t *testing.T) {
	sh := online(t)
	sh.Write("good/a.yaml", configMap("good", "k: v"))
	sh.writeChart("bad", "{{ range 1000000000000 }}{{ end }}")
	var apps strings.Builder
	// These are more than a queue has workers, and their names come first.
	for i := range 17 {
		apps.WriteString(sh.application(fmt.Sprint("bad", i), "{repoURL: ./bad}"))
	}
	sh.Write("apps.yaml", apps.String()+sh.application("good", "{repoURL: ./good}")+"  syncPolicy: {automated: {}}\n")
	runner := sh.start("run", "apps.yaml")
	sh.awaitData("good", "k", "v")
	runner.signal(syscall.SIGTERM).exits(0).omits("went over the limit")
}

func TestASaveEndsAnEndlessRender(t *testing.T) {
	sh := online(t)
	sh.writeChart("shop", configMap("a", "k: one"))
	runner := sh.start("run", "shop", "--auto")
	sh.awaitData("a", "k", "one")
	sh.Write("shop/templates/a.yaml", "{{ lookup `v1` `Secret` .Release.Namespace `none` }}{{ range 1000000000000 }}{{ end }}")
	testenv.Eventually(t, "the endless render's lookup", func() bool {
		return slices.ContainsFunc(sh.cluster.Requests(t, sh.user), func(r testenv.Request) bool { return r.Resource == "secrets" })
	})
	sh.Write("shop/templates/a.yaml", configMap("a", "k: two"))
	sh.awaitData("a", "k", "two")
	runner.signal(syscall.SIGTERM).exits(0).omits("went over the limit")
}

func TestASetThatFailsLeavesTheOtherAppsOfItsTargetRunning(t *testing.T) {
	sh := online(t)
	set := func(name, template string) string {
		return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s}
spec:
  goTemplate: true
  generators: [{list: {elements: [{name: generated}]}}]
  template:
    metadata: {name: '%s'}
    spec: {source: {repoURL: ./generated}, destination: {name: in-cluster}, syncPolicy: {automated: {}}}
`, name, template)
	}
	sh.Write("plain/a.yaml", configMap("plain", "k: v"))
	sh.Write("generated/a.yaml", configMap("generated", "k: v"))
	sh.Write("apps.yaml", set("bad", `{{ fail "broken" }}`)+set("good", "{{ .name }}")+sh.application("plain", "{repoURL: ./plain}")+"  syncPolicy: {automated: {}}\n")
	sh.run(2, "sync", "apps.yaml").says("broken")
	equal(t, "what a sync by hand has written", sh.data("plain", "k"), "gone")

	runner := sh.start("run", "apps.yaml").await("broken")
	sh.awaitData("plain", "k", "v")
	sh.awaitData("generated", "k", "v")
	runner.signal(syscall.SIGTERM).exits(0)
}

func TestChildrenWithoutEndAreRefused(t *testing.T) {
	sh := online(t)
	sh.writeChart("kids", sh.application(`"{{ .Release.Name }}x"`, "{repoURL: '"+sh.URL+"', path: kids}"))
	sh.Commit("Add an app that renders a copy of itself")
	sh.Write("apps.yaml", sh.application("r", "{repoURL: '"+sh.URL+"', path: kids}"))
	p := sh.run(2, "status", "apps.yaml", "-o", "json").prints("child apps nest over the limit of 10 levels").omits(`"r` + strings.Repeat("x", 11))
	equal(t, "the last app's loop", p.at("apps", 10, "loop"), `"Broken"`)
}

func TestHelmsLogLinesStayOffStandardError(t *testing.T) {
	sh := offline(t)
	sh.writeChart("shop", configMap("a", "k: v"))
	sh.Write("shop/values.yaml", "login: {password: hunter2}\n")
	sh.Write("shop/requirements.yaml", "dependencies: []\n")
	equal(t, "standard error", sh.run(0, "render", "shop", "--set", "login=none").messages.String(), "")
}
