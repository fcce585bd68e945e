package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// The scenarios run at once, whatever -parallel says, since they mostly wait for a Lease.
func TestRunnersAsProcesses(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, scenario := range map[string]func(*shell){
		"a frozen one loses its app, and writes nothing when it wakes": frozenRunner,
		"a sync waits for a killed one":                                syncAfterAKill,
		"one in a Pod uses its service account":                        runnerInAPod,
		"one with a full disk heals, and goes on once there is room":   runnerOnAFullDisk,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				sh := (&shell{t: t, Repo: testenv.NewRepo(t)}).connect(testenv.Shared(t))
				sh.commitValue("one")
				scenario(sh)
			})
		})
	}
	running.Wait()
}

func (sh *shell) commitValue(value string) {
	sh.Write("shop/a.yaml", configMap("a", "k: "+value))
	sh.Commit("Set " + value)
}

func runArguments(repository string) []string {
	return []string{"run", repository + "//shop", "--auto", "--interval", "1s"}
}

// holder starts a runner, and returns once it has finished its first sync.
func (sh *shell) holder() *process {
	p := sh.start(runArguments(sh.URL)...)
	testenv.Eventually(sh.t, "the first sync", func() bool { return strings.Contains(sh.data("reconsole.shop", "record.json"), "Succeeded") })
	return p
}

func frozenRunner(sh *shell) {
	frozen, began := sh.holder().signal(syscall.SIGSTOP), time.Now()
	// Once awake, it finds this drift from the revision that it knows.
	sh.edit("configmap/a", "data: {k: edited}")
	sh.commitValue("two")
	next := sh.start(append(runArguments(sh.URL), "--kubeconfig", sh.cluster.User(sh.t, sh.namespace).Kubeconfig)...)
	sh.awaitData("a", "k", "two")
	sh.t.Log("synced by the next holder after", time.Since(began))

	before := len(sh.cluster.Writes(sh.t, sh.user))
	frozen.signal(syscall.SIGCONT)
	testenv.Eventually(sh.t, "a new Lease for the one that woke", func() bool {
		return slices.ContainsFunc(sh.cluster.Writes(sh.t, sh.user)[before:], func(r testenv.Request) bool { return r.Verb == "create" && r.Resource == "leases" })
	})
	frozen.signal(syscall.SIGTERM).exits(0)
	if late := sh.cluster.Writes(sh.t, sh.user)[before:]; slices.ContainsFunc(late, func(r testenv.Request) bool { return r.Name == "a" }) {
		sh.t.Errorf("it wrote after it woke: %v", late)
	}
	next.signal(syscall.SIGTERM).exits(0)
}

func syncAfterAKill(sh *shell) {
	sh.holder().signal(syscall.SIGKILL).exits(-1)
	sh.commitValue("two")
	sh.run(0, "sync", sh.URL+"//shop")
	equal(sh.t, "the value", sh.data("a", "k"), "two")
}

// startWithMounts starts the program after a script that mounts file systems, which nobody else sees.
func (sh *shell) startWithMounts(script string, args ...string) *process {
	private := []string{"--user", "--map-root-user", "--mount", "sh", "-ec"}
	if output, err := exec.Command("unshare", append(private, "mount -t tmpfs none /var/run")...).CombinedOutput(); err != nil {
		sh.t.Skipf("this system allows no private mounts: %v: %s", err, output)
	}
	return sh.prepare("unshare", slices.Concat(private, []string{script + `; exec reconsole "$@"`, "sh"}, args)...).start()
}

func runnerInAPod(sh *shell) {
	sh.cluster.Apply(sh.t, "admin", sh.namespace, `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: runner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default}]`)
	issued, err := sh.cluster.Client.CoreV1().ServiceAccounts(sh.namespace).CreateToken(sh.t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	server, unparsed := url.Parse(sh.cluster.Config.Host)
	if err := errors.Join(err, unparsed); err != nil {
		sh.t.Fatal(err)
	}
	for name, content := range map[string]string{"token": issued.Status.Token, "ca.crt": string(sh.cluster.Config.CAData), "namespace": sh.namespace} {
		sh.Write("secrets/kubernetes.io/serviceaccount/"+name, content)
	}
	sh.env = []string{"KUBECONFIG=", "KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	p := sh.startWithMounts("mount -t tmpfs none /var/run; cp -r secrets /var/run", runArguments(sh.URL)...)
	sh.awaitData("a", "k", "one")
	p.signal(syscall.SIGTERM).exits(0).says("context=in-cluster").omits(issued.Status.Token)
}

func runnerOnAFullDisk(sh *shell) {
	disk := sh.t.TempDir()
	sh.env = append(sh.env, "XDG_CACHE_HOME="+disk)
	p := sh.startWithMounts(`mount -t tmpfs -o size=1m none "$XDG_CACHE_HOME"`, runArguments(servers.NewGit(sh.t, sh.Dir).URL)...)
	sh.awaitData("a", "k", "one")
	ballast := filepath.Join(fmt.Sprintf("/proc/%d/root", p.cmd.Process.Pid), disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		sh.t.Fatalf("filling the disk: %v", err)
	}
	sh.commitValue("two")
	p.await("the disk is full")
	sh.edit("configmap/a", "data: {k: edited}")
	sh.awaitData("a", "k", "one")
	if err := os.Remove(ballast); err != nil {
		sh.t.Fatal(err)
	}
	sh.awaitData("a", "k", "two")
	p.signal(syscall.SIGTERM).exits(0).says("the source is back")
}
