package cli

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

const servedPod = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}, annotations: {sandbox.reconsole.dev/needs-memory: 96Mi}}
spec:
  containers:
  - {name: app, image: "alpine:3", ports: [{name: http, containerPort: 3000}], resources: {limits: {cpu: 200m, memory: 128Mi}}}
  - {name: bare, image: "distroless/static:1"}
`

func (sh *shell) servePod() {
	sh.t.Helper()
	sh.cluster.Apply(sh.t, "installer", sh.namespace, servedPod)
	testenv.Eventually(sh.t, "the Pod to run", func() bool {
		status, _ := sh.cluster.Get(sh.t, sh.namespace, "pod/web").Object["status"].(map[string]any)
		return status["phase"] == "Running"
	})
}

// restrict goes on as a user who may read Pods and Services, and has only the verb create for streams. That takes SPDY.
func (sh *shell) restrict() {
	user := sh.cluster.RestrictedUser(sh.t, sh.namespace)
	sh.cluster.Grant(sh.t, user, sh.namespace, testenv.Rule("", "pods", "get", "list", "watch"), testenv.Rule("", "services", "get"),
		testenv.Rule("", "pods/exec", "create"), testenv.Rule("", "pods/portforward", "create"))
	sh.env = append(sh.env, "KUBECONFIG="+user.Kubeconfig)
}

func TestDescribeHidesATokenAndSaysWhatItCannotRead(t *testing.T) {
	sh := online(t)
	sh.servePod()
	sh.cluster.Apply(t, "installer", sh.namespace, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, stringData: {token: hush-token, pin: "1234"},
  metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}}}`)
	sh.run(0, "describe", "secret/robot").prints(" ********\n", " 4 bytes").omits("hush", "eyJ")
	sh.restrict()
	sh.run(0, "describe", "pod/web").prints("alpine:3", "<unknown>", "events: forbidden")
}

func TestShellPassesOnInputAndExitStatus(t *testing.T) {
	sh := online(t)
	sh.servePod()
	p := sh.prepare("reconsole", "shell", "svc/web")
	p.cmd.Stdin = strings.NewReader("hostname\nexit 7\n")
	equal(t, "the output", p.start().exits(7).says("/web, container app").out.String(), "web\n")
	sh.run(2, "shell", "pod/web", "-c", "bare").says("neither bash nor sh")
	sh.run(2, "shell", "pod/web", "--read-only").says("read-only, which forbids a shell")
	sh.restrict()
	sh.run(1, "shell", "pod/web", "--", "sh", "-c", "echo over SPDY; false").prints("over SPDY")
}

func TestForwardOutlivesAFailedConnectionAndEndsWithItsPod(t *testing.T) {
	sh := online(t)
	sh.servePod()
	sh.restrict()
	listen := func(args ...string) (p *process, port string) {
		p = sh.start(args...)
		var found []string
		testenv.Eventually(t, "the port-forward to listen", func() bool {
			found = regexp.MustCompile(`127\.0\.0\.1:(\d+) `).FindStringSubmatch(p.out.String())
			return found != nil
		})
		return p, found[1]
	}
	get := func(port string) string {
		response, err := http.Get("http://127.0.0.1:" + port)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	served, port := listen("forward", "svc/web", ":80")
	equal(t, "the answer", get(port), "simulated answer from port 3000 of "+sh.namespace+"/web\n")
	sh.run(2, "forward", "pod/web", port+":http").says("the local port " + port + " cannot be used")

	refused, port := listen("forward", "pod/web", ":9")
	get(port)
	refused.await("connection refused").signal(os.Interrupt).exits(0)

	sh.cluster.Delete(t, sh.namespace, "pod/web")
	served.exits(2).says("/web has gone")
}

// A metrics API would change what the other tests' cluster discovers, so this has its own.
func TestTopWithAndWithoutAMetricsAPI(t *testing.T) {
	sh := offline(t).connect(testenv.Fresh(t))
	sh.servePod()
	sh.run(2, "top", "svc/web").prints("200m", "128Mi", "?").says("no metrics API")

	sh.cluster.Patch(t, "person", "", "node/simulated-node", `metadata: {annotations: {sandbox.reconsole.dev/metrics: "true"}}`)
	testenv.Eventually(t, "the metrics API", func() bool {
		return sh.prepare("reconsole", "top", "pod/web").cmd.Run() == nil
	})
	p := sh.run(0, "top", "node/simulated-node", "-o", "json")
	equal(t, "the container", p.at("containers", 0, "cpu")+p.at("containers", 0, "memory", "used"), `{"limit":200,"request":200,"used":100}100663296`)
	equal(t, "the Node", p.at("node", "cpu")+p.at("simulated"), `{"limit":64000,"request":200,"used":105}true`)
}
