package testenv_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1"}}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clientFrom(t *testing.T, kubeconfig string) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config)
}

func TestAuditLogTellsWritesFromDryRunsAndReads(t *testing.T) {
	c := testenv.Shared(t)
	ns := c.Namespace(t)
	user, bystander := c.User(t, ns), c.User(t, ns)
	c.Apply(t, "setup", ns, settings)
	maps := clientFrom(t, user.Kubeconfig).CoreV1().ConfigMaps(ns)

	live, err := maps.Get(t.Context(), "settings", metav1.GetOptions{})
	must(t, err)
	_, err = maps.Update(t.Context(), live, metav1.UpdateOptions{DryRun: []string{"All"}})
	must(t, err)
	must(t, maps.Delete(t.Context(), "settings", metav1.DeleteOptions{DryRun: []string{"All"}}))
	must(t, maps.Delete(t.Context(), "settings", metav1.DeleteOptions{}))

	if got, want := fmt.Sprint(c.Writes(t, user)), "[delete configmaps/"+ns+"/settings: 200]"; got != want {
		t.Errorf("writes are %s, want %s", got, want)
	}
	if got := c.Requests(t, user); len(got) != 4 {
		t.Errorf("requests are %v, want four", got)
	}
	if got := c.Requests(t, bystander); len(got) != 0 {
		t.Errorf("an idle user made %v", got)
	}
}

func TestGrantsAreInEffectOnReturn(t *testing.T) {
	c := testenv.Shared(t)
	ns := c.Namespace(t)
	for _, scope := range []string{ns, ""} {
		user := c.RestrictedUser(t, ns)
		list := func() error {
			_, err := clientFrom(t, user.Kubeconfig).CoreV1().ConfigMaps(ns).List(t.Context(), metav1.ListOptions{})
			return err
		}
		if err := list(); !apierrors.IsForbidden(err) {
			t.Fatalf("before the grant: %v", err)
		}
		revoke := c.Grant(t, user, scope, testenv.Rule("", "configmaps", "list"))
		must(t, list())
		revoke()
		if err := list(); !apierrors.IsForbidden(err) {
			t.Fatalf("after the revocation: %v", err)
		}
	}
}

func TestObjectsAreWrittenUnderTheGivenManager(t *testing.T) {
	c := testenv.Shared(t)
	ns := c.Namespace(t)
	c.Apply(t, "first", ns, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: settings}, data: {a: "1"}}
---
`+settings)
	for _, ref := range []string{"ConfigMap/settings", "widgets.example.com/settings"} {
		c.Patch(t, "second", ns, ref, `{data: {b: "2"}}`)
		c.Patch(t, "third", ns, ref, `[{"op": "add", "path": "/data/c", "value": "3"}]`)
		live := c.Get(t, ns, ref)
		var managers []string
		for _, entry := range live.GetManagedFields() {
			managers = append(managers, entry.Manager)
		}
		slices.Sort(managers)
		data, _, _ := unstructured.NestedStringMap(live.Object, "data")
		if got := fmt.Sprint(managers, data); got != "[first second third] map[a:1 b:2 c:3]" {
			t.Errorf("%s: %s", ref, got)
		}
		c.Delete(t, ns, ref)
		if c.Get(t, ns, ref) != nil {
			t.Errorf("%s is still there", ref)
		}
	}
}

func TestRepoCommitsWhatWasWrittenCopiedAndRemoved(t *testing.T) {
	source := t.TempDir()
	must(t, os.WriteFile(filepath.Join(source, "b.yaml"), []byte("b"), 0o600))
	repo := testenv.NewRepo(t)
	repo.Write("app/a.yaml", "a")
	first := repo.Commit("Add a")
	repo.Copy(source, "app")
	repo.Remove("app/a.yaml")
	second := repo.Commit("Swap a for b")
	for commit, want := range map[string]string{first: "app/a.yaml", second: "app/b.yaml"} {
		if got := repo.Git("ls-tree", "-r", "--name-only", commit); got != want {
			t.Errorf("%s holds %q, want %q", commit, got, want)
		}
	}
}
