package cli

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestWhyNamesTheCauseOrSaysWhatItCouldNotCheck(t *testing.T) {
	sh := online(t)
	// The workload belongs to no app, so it goes by its namespace.
	sh.cluster.Apply(t, "kubectl", sh.namespace, deployment("web:1"))
	sh.run(0, "why", sh.namespace).prints("Nothing is broken.")

	sh.cluster.Apply(t, "kubectl", sh.namespace, deployment("web:crash"))
	testenv.Eventually(t, "the new Pod to crash", func() bool {
		pods, _ := sh.cluster.Client.CoreV1().RESTClient().Get().Namespace(sh.namespace).Resource("pods").DoRaw(t.Context())
		return strings.Contains(string(pods), "CrashLoopBackOff")
	})
	p := sh.run(1, "why", sh.namespace, "-o", "json").prints("fatal: web:crash failed to start")
	equal(t, "the reason", p.at("findings", 0, "reason"), `"crash-loop"`)
	equal(t, "the path", p.at("findings", 0, "path"), `["Deployment/`+sh.namespace+`/web"]`)
	equal(t, "the apps", p.at("findings", 0, "apps"), `["`+sh.namespace+`"]`)

	viewer := sh.cluster.RestrictedUser(t, sh.namespace)
	sh.cluster.Grant(t, viewer, sh.namespace, testenv.Rule("apps", "*", "get", "list", "watch"))
	sh.env = append(sh.env, "KUBECONFIG="+viewer.Kubeconfig)
	sh.run(2, "why").prints("not everything could be checked", `cannot list resource "pods"`).omits("Nothing is broken")
}
