package cli

import (
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestHandoverInEachFormat(t *testing.T) {
	sh := online(t)
	sh.Write("relief/a.yaml", configMap("a", "k: one"))
	sh.Commit("Open the shop")
	target := sh.URL + "//relief?ref=main"
	sh.run(0, "sync", target)
	sh.run(0, "pause", target, "--reason", "a | b")

	// A viewer of one namespace does not see the apps of other tests.
	viewer := sh.cluster.RestrictedUser(t, sh.namespace)
	sh.cluster.Grant(t, viewer, sh.namespace, testenv.Rule("*", "*", "get", "list", "watch"))
	sh.env = append(sh.env, "KUBECONFIG="+viewer.Kubeconfig)
	sh.run(0, "handover").prints("WHAT", "pause", "relief", sh.user.Name, "a | b")
	sh.run(0, "handover", "-o", "markdown").prints("| pause | " + sh.namespace + "/relief | the app is paused | " + sh.user.Name + ` | a \| b |`)
	sh.run(0, "handover", "-o", "json").prints(`"what": "pause"`, `"app": "relief"`, `"reason": "a | b"`)
}
