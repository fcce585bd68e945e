package testenv

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/reconsole/reconsole/cluster/sandbox"
)

// Cluster is a sandbox with an administrator's clients. The audit log leaves that administrator out,
// so give the code under test a User.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface

	sandbox *sandbox.Sandbox
	mapper  *restmapper.DeferredDiscoveryRESTMapper
	audit   *auditLog
}

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Shared returns the package's sandbox, starting it on first use. Keep to your own Namespace in it.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	if scratch == "" {
		t.Fatal("testenv.Shared needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	}
	shared.once.Do(func() { shared.cluster, shared.err = startCluster(filepath.Join(scratch, "sandbox"), false) })
	check(t, shared.err)
	return shared.cluster
}

func stopShared() {
	if shared.cluster != nil {
		_ = shared.cluster.sandbox.Stop() // its folder is removed next in any case
	}
}

// Fresh starts an empty sandbox for this test alone. That takes seconds, so prefer Shared.
func Fresh(t testing.TB) *Cluster {
	t.Helper()
	return fresh(t, false)
}

// Inert is Fresh without the controllers and the node, whose work would blur a measurement.
func Inert(t testing.TB) *Cluster {
	t.Helper()
	return fresh(t, true)
}

func fresh(t testing.TB, inert bool) *Cluster {
	t.Helper()
	c, err := startCluster(t.TempDir(), inert)
	check(t, err)
	t.Cleanup(func() { check(t, c.sandbox.Stop()) })
	return c
}

func startCluster(dir string, inert bool) (*Cluster, error) {
	box, err := sandbox.Start(context.Background(), sandbox.Options{Dir: dir, Audit: true, Inert: inert, Progress: os.Stderr})
	if err != nil {
		return nil, err
	}
	config := box.Config()
	config.WarningHandler = rest.NoWarnings{}
	client := kubernetes.NewForConfigOrDie(config)
	return &Cluster{
		Kubeconfig: box.Kubeconfig,
		Config:     config,
		Client:     client,
		Dynamic:    dynamic.NewForConfigOrDie(config),
		sandbox:    box,
		mapper:     restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
		audit:      &auditLog{path: box.AuditLog, byUser: map[string][]Request{}},
	}, nil
}

// Namespace makes a namespace that is ready for Pods. It is never deleted, since that costs more than it frees.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := unique("test")
	core := c.Client.CoreV1()
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	check(t, err)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := core.ServiceAccounts(name).Create(t.Context(), account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		check(t, err)
	}
	return name
}

// RestartAPIServer kills the API server and waits for a new one. This affects every test on the cluster.
func (c *Cluster) RestartAPIServer(t testing.TB) {
	t.Helper()
	check(t, c.sandbox.RestartAPIServer(t.Context()))
}
