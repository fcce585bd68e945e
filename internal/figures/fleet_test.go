package figures

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/internal/testenv"
)

const (
	objectsPerApp = 10
	floorWorkers  = 8
)

// baseObjects is the Kustomize base that every app of the fleet shares.
func baseObjects() []string {
	var env, settings strings.Builder
	for i := range 10 {
		fmt.Fprintf(&env, `{name: OPTION_%d, value: "%[1]d"}, `, i)
		fmt.Fprintf(&settings, "key%d: %s, key1%[1]d: %s, ", i, strings.Repeat("v", 40), strings.Repeat("w", 40))
	}
	object := func(apiVersion, kind, name, body string) string {
		return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, body)
	}
	const rbac, selector = "rbac.authorization.k8s.io", "{matchLabels: {app: web}}"
	return []string{
		object("apps/v1", "Deployment", "web", `spec:
  replicas: 2
  selector: `+selector+`
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: example.com/web:1.0.0
        ports: [{name: http, containerPort: 8080}]
        env: [`+env.String()+`]
        envFrom: [{configMapRef: {name: settings}}]
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
        readinessProbe: {httpGet: {path: /ready, port: http}}`),
		object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}"),
		object("v1", "ConfigMap", "settings", "data: {"+settings.String()+"mode: steady}"),
		object("v1", "ConfigMap", "routes", `data: {routes.conf: "`+strings.Repeat(`route /path upstream web\n`, 80)+`"}`),
		object("v1", "Secret", "web", "data: {greeting: aGVsbG8=}"),
		object("v1", "ServiceAccount", "web", ""),
		object(rbac+"/v1", "Role", "web", `rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]`),
		object(rbac+"/v1", "RoleBinding", "web", "roleRef: {apiGroup: "+rbac+", kind: Role, name: web}\nsubjects: [{kind: ServiceAccount, name: web}]"),
		object("networking.k8s.io/v1", "NetworkPolicy", "web", "spec: {podSelector: "+selector+", ingress: [{ports: [{port: 8080}]}]}"),
		object("policy/v1", "PodDisruptionBudget", "web", "spec: {maxUnavailable: 1, selector: "+selector+"}"),
	}
}

// fleet is a Git repository with one overlay per app, and an empty cluster with their namespaces.
type fleet struct {
	*testenv.Cluster
	user        *testenv.User
	repo        *testenv.Repo
	apps        []string
	definitions string
}

func overlay(app, extra string) (path, content string) {
	return "apps/" + app + "/kustomization.yaml", "namespace: " + app + "\nresources: [../../base]\n" + extra
}

func newFleet(b *testing.B, size int) *fleet {
	f := &fleet{Cluster: testenv.Inert(b), repo: testenv.NewRepo(b), definitions: filepath.Join(b.TempDir(), "apps.yaml")}
	f.user = f.User(b, "default")
	f.repo.Write("base/objects.yaml", strings.Join(baseObjects(), "---\n"))
	f.repo.Write("base/kustomization.yaml", "resources: [objects.yaml]\n")
	var definitions strings.Builder
	for i := range size {
		app := fmt.Sprintf("app-%04d", i)
		f.apps = append(f.apps, app)
		f.repo.Write(overlay(app, ""))
		fmt.Fprintf(&definitions, `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  source: {repoURL: %[2]q, targetRevision: main, path: apps/%[1]s}
  destination: {name: in-cluster, namespace: %[1]s}
  syncPolicy: {automated: {prune: true, selfHeal: true}}
`, app, f.repo.URL)
	}
	f.repo.Commit("Add the fleet")
	must(b, os.WriteFile(f.definitions, []byte(definitions.String()), 0o600))
	inParallel(b, size, func(i int) error {
		_, err := f.Client.CoreV1().Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.apps[i]}}, metav1.CreateOptions{})
		return err
	})
	return f
}

// floor sends the fleet's objects straight to the API server, eight apps at a time.
func (f *fleet) floor(b *testing.B) time.Duration {
	type request struct {
		root, resource, name string
		body                 []byte
	}
	var requests []request
	for _, manifest := range baseObjects() {
		var object unstructured.Unstructured
		must(b, yaml.Unmarshal([]byte(manifest), &object.Object))
		body, err := json.Marshal(object.Object)
		must(b, err)
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		root := "/apis/" + object.GetAPIVersion()
		if resource.Group == "" {
			root = "/api/v1"
		}
		requests = append(requests, request{root, resource.Resource, object.GetName(), body})
	}
	client, began := kubernetes.NewForConfigOrDie(f.user.Config).RESTClient(), time.Now()
	inParallel(b, len(f.apps), func(i int) error {
		for _, r := range requests {
			if _, err := client.Patch(types.ApplyPatchType).AbsPath(r.root, "namespaces", f.apps[i], r.resource, r.name).
				Param("fieldManager", "floor").Body(r.body).DoRaw(b.Context()); err != nil {
				return err
			}
		}
		return nil
	})
	return time.Since(began)
}

// crowd fills a namespace of no app's with ConfigMaps and Secrets.
func (f *fleet) crowd(b *testing.B, count int) {
	core, data := f.Client.CoreV1(), map[string]string{"payload": strings.Repeat("x", 1024)}
	inParallel(b, count/2, func(i int) error {
		name := metav1.ObjectMeta{Name: fmt.Sprint("stranger-", i)}
		_, err := core.ConfigMaps("default").Create(b.Context(), &corev1.ConfigMap{ObjectMeta: name, Data: data}, metav1.CreateOptions{})
		if err == nil {
			_, err = core.Secrets("default").Create(b.Context(), &corev1.Secret{ObjectMeta: name, StringData: data}, metav1.CreateOptions{})
		}
		return err
	})
}

// untilSetting times an action until an app's settings, on a watch, have the given mode.
func (f *fleet) untilSetting(b *testing.B, app, mode string, act func()) time.Duration {
	maps := f.Client.CoreV1().ConfigMaps(app)
	current, err := maps.List(b.Context(), metav1.ListOptions{})
	must(b, err)
	watch, err := maps.Watch(b.Context(), metav1.ListOptions{ResourceVersion: current.ResourceVersion, TimeoutSeconds: new(int64(60))})
	must(b, err)
	defer watch.Stop()
	began := time.Now()
	act()
	for event := range watch.ResultChan() {
		if settings, ok := event.Object.(*corev1.ConfigMap); ok && settings.Data["mode"] == mode {
			return time.Since(began)
		}
	}
	b.Fatalf("the settings of %s never became %s", app, mode)
	return 0
}

// heal is the median time from sending a hand edit to seeing it reverted.
func (f *fleet) heal(b *testing.B, apps []string) time.Duration {
	return median(len(apps), func(i int) time.Duration {
		return f.untilSetting(b, apps[i], "steady", func() {
			_, err := f.Client.CoreV1().ConfigMaps(apps[i]).Patch(b.Context(), "settings", types.MergePatchType,
				[]byte(`{"data":{"mode":"edited"}}`), metav1.PatchOptions{FieldManager: "kubectl-patch"})
			must(b, err)
		})
	})
}

func inParallel(b *testing.B, count int, work func(int) error) {
	var group errgroup.Group
	group.SetLimit(floorWorkers)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	must(b, group.Wait())
}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
