package testenv

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ArgoNamespace is where StartArgoCD installs Argo CD.
const ArgoNamespace = "argocd"

// Program returns the path in an environment variable, and skips the test if that is empty.
func Program(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s names no program", variable)
	}
	return path
}

// InstallCRDs installs the corpus's CRDs of "argo" or "flux", and waits until they are served.
func (c *Cluster) InstallCRDs(t testing.TB, product string) {
	t.Helper()
	c.InstallCRDsFrom(t, Corpus(t, "crds/"+product))
}

// InstallCRDsFrom installs the CRDs in a folder, and waits until they are served.
func (c *Cluster) InstallCRDsFrom(t testing.TB, folder string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if check(t, err); len(paths) == 0 {
		t.Fatalf("%s has no CRDs", folder)
	}
	var names []string
	for _, path := range paths {
		manifest, err := os.ReadFile(path)
		check(t, err)
		names = append(names, c.Apply(t, "installer", "", string(manifest))[0].GetName())
	}
	Eventually(t, "the CRDs in "+folder+" are served", func() bool {
		_, lists, _ := c.Client.Discovery().ServerGroupsAndResources()
		served := map[string]bool{}
		for _, list := range lists {
			group, _, _ := strings.Cut(list.GroupVersion, "/")
			for _, resource := range list.APIResources {
				served[resource.Name+"."+group] = true
			}
		}
		return !slices.ContainsFunc(names, func(name string) bool { return !served[name] })
	})
}

// StartArgoCD runs Argo CD's repo server, application controller and ApplicationSet controller until the test ends.
// It needs redis-server, and the helm and kustomize that Argo CD calls, in PATH or beside program.
// settings are the entries of argocd-cm's data.
func (c *Cluster) StartArgoCD(t testing.TB, program, settings string) {
	t.Helper()
	c.InstallCRDs(t, "argo")
	c.Apply(t, "installer", ArgoNamespace, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}, data: {%s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}, stringData: {server.secretkey: test}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec: {sourceRepos: ["*"], sourceNamespaces: ["*"], destinations: [{server: "*", namespace: "*"}], clusterResourceWhitelist: [{group: "*", kind: "*"}]}
`, ArgoNamespace, settings))

	// A socket's path must be short, which a test's own folder is not.
	sockets, err := os.MkdirTemp("", "argo")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	redis, repo := freePort(t), freePort(t)
	kubeconfig := c.User(t, ArgoNamespace).Kubeconfig
	part := func(name string, args ...string) {
		// As in Argo CD's image, each part runs under its own name. That is the field manager of some of its writes.
		link := filepath.Join(t.TempDir(), name)
		check(t, os.Symlink(program, link))
		run(t, name, link, []string{
			"ARGOCD_BINARY_NAME=" + name, "KUBECONFIG=" + kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
			"ARGOCD_PLUGINSOCKFILEPATH=" + sockets, "ARGOCD_ASK_PASS_SOCK=" + filepath.Join(sockets, "ask"),
			"PATH=" + filepath.Dir(program) + string(os.PathListSeparator) + os.Getenv("PATH"),
		}, append(args, "--loglevel", "warn")...)
	}
	server := filepath.Join(filepath.Dir(program), "redis-server")
	if !exists(server) {
		server = "redis-server"
	}
	run(t, "redis", server, nil, "--bind", loopback, "--port", redis, "--save", "")
	part("argocd-repo-server", "--address", loopback, "--port", repo, "--metrics-address", loopback, "--metrics-port", freePort(t),
		"--disable-tls", "--client-ca-path", "", "--redis", local(redis))
	Eventually(t, "the repo server listens", func() bool {
		connection, err := net.Dial("tcp", local(repo))
		return err == nil && connection.Close() == nil
	})
	part("argocd-application-controller", "--repo-server", local(repo), "--repo-server-plaintext", "--redis", local(redis),
		"--metrics-port", freePort(t), "--application-namespaces", "*", "--repo-error-grace-period-seconds", "0")
	part("argocd-applicationset-controller", "--argocd-repo-server", local(repo), "--repo-server-plaintext", "--enable-scm-providers=false",
		"--metrics-addr", local(freePort(t)), "--probe-addr", local(freePort(t)), "--webhook-addr", local(freePort(t)))
}

// StartFlux runs one of Flux's controllers until the test ends. Its CRDs must be installed.
func (c *Cluster) StartFlux(t testing.TB, program string) {
	t.Helper()
	c.startFlux(t, program, nil)
}

func (c *Cluster) startFlux(t testing.TB, program string, env []string, args ...string) {
	t.Helper()
	run(t, filepath.Base(program), program, append(env, "KUBECONFIG="+c.User(t, "default").Kubeconfig, "RUNTIME_NAMESPACE=default"),
		append(args, "--metrics-addr", local(freePort(t)), "--health-addr", local(freePort(t)), "--concurrent", "8", "--log-level", "error")...)
}

// StartFluxWithSources runs source-controller behind its usual Service, and the other controllers as its clients.
func (c *Cluster) StartFluxWithSources(t testing.TB, sourceController string, others ...string) {
	t.Helper()
	port := freePort(t)
	c.Apply(t, "installer", "", `{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}`)
	c.startFlux(t, sourceController, nil, "--storage-path", t.TempDir(), "--storage-addr", local(port),
		"--storage-adv-addr", c.Expose(t, "flux-system", "source-controller", port))
	for _, program := range others {
		c.startFlux(t, program, []string{"SOURCE_CONTROLLER_LOCALHOST=" + local(port)}, "--requeue-dependency", "1s")
	}
}

// Expose gives a loopback port a Pod, and a Service on port 80, so that a port-forward reaches it. It returns the Service's host name.
func (c *Cluster) Expose(t testing.TB, namespace, name, port string) string {
	t.Helper()
	c.Apply(t, "installer", namespace, fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {sandbox.reconsole.dev/forward-to: %[2]q}}
    spec: {containers: [{name: server, image: %[1]s, ports: [{name: http, containerPort: 9090}]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80, targetPort: http}]}}`, name, port))
	Eventually(t, "the Pod of "+name+" is ready", func() bool {
		deployment, err := c.Client.AppsV1().Deployments(namespace).Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && deployment.Status.ReadyReplicas > 0
	})
	return name + "." + namespace + ".svc.cluster.local."
}

const loopback = "127.0.0.1"

func local(port string) string { return net.JoinHostPort(loopback, port) }

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", local("0"))
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// run starts a program, and shows the end of its output if the test fails.
func run(t testing.TB, name, program string, env []string, args ...string) {
	t.Helper()
	const shown = 4000
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, name+".log"))
	check(t, err)
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	command.Env = slices.Concat(os.Environ(), env, emptyHome(t), noCloudMetadata(t), []string{"TMPDIR=" + dir})
	check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill() // fails only when it has ended already
		_ = command.Wait()
		log.Close()
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s wrote:\n%s", name, output[max(0, len(output)-shown):])
		}
	})
}

// emptyHome gives a program a home folder of its own, so that it finds nobody's keys, logins or settings.
func emptyHome(t testing.TB) []string {
	home := t.TempDir()
	env := []string{"HOME=" + home}
	for _, kind := range []string{"CACHE", "CONFIG", "DATA", "STATE"} {
		env = append(env, "XDG_"+kind+"_HOME="+filepath.Join(home, strings.ToLower(kind)))
	}
	return env
}

// noCloudMetadata stops the cloud SDKs in a controller from asking the machine's metadata service for credentials.
func noCloudMetadata(t testing.TB) []string {
	// Google's SDK has no switch for this, so it gets a local server that knows nothing.
	empty := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(empty.Close)
	return []string{
		"AWS_EC2_METADATA_DISABLED=true",
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
		"GCE_METADATA_HOST=" + empty.Listener.Addr().String(),
	}
}
