package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/cluster/sandbox"
	"github.com/reconsole/reconsole/internal/testenv"
)

// Up runs the test binary again, as "serve DIR".
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		testenv.Main(m)
	}
	fmt.Println(os.Getpid())
	if err := sandbox.Serve(context.Background(), sandbox.Options{Dir: os.Args[2]}); err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// processesIn counts the processes that work under dir. Only Linux tells.
func processesIn(dir string) (count int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, err := os.Readlink(link); err == nil && strings.HasPrefix(cwd, dir+"/") {
			count++
		}
	}
	return count
}

func TestABackgroundSandbox(t *testing.T) {
	t.Parallel()
	options := sandbox.Options{Dir: t.TempDir()}
	t.Cleanup(func() { _, _ = sandbox.Down(context.Background(), options) })
	up := func() (client kubernetes.Interface, server *os.Process) {
		kubeconfig, err := sandbox.Up(t.Context(), options, "serve", options.Dir)
		must(t, err)
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		must(t, err)
		log, err := os.ReadFile(filepath.Join(options.Dir, "sandbox.log"))
		must(t, err)
		pid, err := strconv.Atoi(strings.Fields(string(log))[0])
		must(t, err)
		server, err = os.FindProcess(pid)
		must(t, err)
		return kubernetes.NewForConfigOrDie(config), server
	}

	_, first := up()
	if _, again := up(); again.Pid != first.Pid {
		t.Error("a second Up started another sandbox")
	}
	_, err := sandbox.Start(t.Context(), options)
	wantError(t, err, "already running")

	if _, err := os.Stat("/proc/self/cwd"); err == nil && processesIn(options.Dir) != 3 {
		t.Errorf("%d programs run, want 3", processesIn(options.Dir))
	}
	must(t, first.Kill())
	testenv.Eventually(t, "the programs to die with their owner", func() bool {
		return processesIn(options.Dir) == 0 && errors.Is(first.Kill(), os.ErrProcessDone)
	})

	client, _ := up()
	_, err = client.CoreV1().Nodes().Get(t.Context(), "simulated-node", metav1.GetOptions{})
	must(t, err)
	for _, want := range []bool{true, false} {
		if wasRunning, err := sandbox.Down(t.Context(), options); err != nil || wasRunning != want {
			t.Errorf("Down gave %v, %v; want %v", wasRunning, err, want)
		}
	}
	if _, err := os.Stat(filepath.Join(options.Dir, "kubeconfig")); err == nil || processesIn(options.Dir) > 0 {
		t.Error("Down left the kubeconfig or a process")
	}
}

func TestTheClusterSurvivesARestartOfItsAPIServer(t *testing.T) {
	c := testenv.Shared(t) // not parallel, since every other test would feel it
	s := space{c, t, c.Namespace(t)}
	c.RestartAPIServer(t)
	s.pod("", `containers: [{name: c, image: app}]`)
	s.await("pod/app", podState, "Running True")
}

func TestDownLeavesASandboxThatAProgramOwns(t *testing.T) {
	_, err := sandbox.Down(t.Context(), sandbox.Options{Dir: filepath.Dir(testenv.Shared(t).Kubeconfig)})
	wantError(t, err, "does not run in the background")
}

func TestAFolderWithSomebodysKubeconfigIsLeftAlone(t *testing.T) {
	options := sandbox.Options{Dir: t.TempDir()}
	file := filepath.Join(options.Dir, "kubeconfig")
	must(t, os.WriteFile(file, []byte("mine"), 0o600))
	_, err := sandbox.Start(t.Context(), options)
	wantError(t, err, "does not belong to a sandbox")
	_, err = sandbox.Down(t.Context(), options)
	must(t, err)
	if content, _ := os.ReadFile(file); string(content) != "mine" {
		t.Errorf("the file now holds %q", content)
	}
}

func TestAProgramThatFailsIsQuoted(t *testing.T) {
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "etcd"), []byte("#!/bin/sh\necho no space left\nexit 1\n"), 0o700))
	t.Setenv("RECONSOLE_SANDBOX_BIN", bin)
	options := sandbox.Options{Dir: t.TempDir()}
	_, err := sandbox.Start(t.Context(), options)
	wantError(t, err, "no space left")
	_, err = sandbox.Up(t.Context(), options, "serve", options.Dir)
	wantError(t, err, "no space left")
}

func TestWebhooksAreCalledOnlyByLoopbackURL(t *testing.T) {
	s := newSpace(t)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	address, err := url.Parse(server.URL)
	must(t, err)
	s.apply(`{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {type: ExternalName, externalName: localhost}}`)
	for target, want := range map[string]string{
		fmt.Sprintf("{url: %q}", server.URL):                                                    "unknown authority",
		fmt.Sprintf("{service: {namespace: %s, name: hook, port: %s}}", s.name, address.Port()): "proxyconnect",
	} {
		s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s},
  webhooks: [{name: hook.example.com, clientConfig: %[2]s, sideEffects: None, admissionReviewVersions: [v1],
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`, s.name, target)
		testenv.Eventually(t, "a refusal with "+want, func() bool {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "one"}}
			_, err := s.Client.CoreV1().Secrets(s.name).Create(t.Context(), secret, metav1.CreateOptions{DryRun: []string{"All"}})
			return err != nil && strings.Contains(err.Error(), want)
		})
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		box, err := sandbox.Start(b.Context(), sandbox.Options{})
		if err == nil {
			err = box.Stop()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
