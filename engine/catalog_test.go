package engine

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestAnAppOfAppsHasChildren(t *testing.T) {
	b := newBench(t)
	revision := b.commit("root/shop.yaml", b.application("shop", "shop", automated), "root/self.yaml", b.application("root", "root", automated), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Headless, b.file(b.application("root", "root", automated)))
	if child := p.awaitSynced("shop", revision); child.Parent == nil || *child.Parent != b.id("root") || len(p.Snapshot().Problems) > 0 {
		t.Errorf("its parent is %v; problems: %v", child.Parent, p.Snapshot().Problems)
	}
	if warnings := p.preview(Pause{App: b.id("root")}).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "child apps") {
		t.Errorf("pausing the parent warns %q", warnings)
	}
	b.commit("root/shop.yaml", "")
	p.await("shop", "orphaned", func(app *App) bool { return app.Orphaned && app.Settled })
	if deleted := b.deletions(); len(deleted) > 0 {
		t.Errorf("dropping a child's definition deleted %v", deleted)
	}
}

func TestAnApplicationSetFollowsItsRepository(t *testing.T) {
	b := newBench(t)
	b.repo.Write("apps/one/a.yaml", configMap("a", "k: v"))
	if err := os.Symlink("one", filepath.Join(b.repo.Dir, "apps", "current")); err != nil {
		t.Fatal(err)
	}
	first := b.repo.Commit("Start")
	p := b.start(Headless, b.file(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  goTemplate: true
  generators: [{git: {repoURL: %[1]q, revision: HEAD, directories: [{path: apps/*}]}}]
  template:
    metadata: {name: "{{.path.basename}}"}
    spec:
      source: {repoURL: %[1]q, path: "{{.path.path}}"}
      destination: {name: in-cluster, namespace: "%[2]s-{{.path.basename}}"}
      syncPolicy: {automated: {}, syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {team: shop}}}
`, b.repo.URL, b.ns)))
	if p.awaitSynced("one", first); p.named("current") != nil {
		t.Error("a link to a folder gives an app")
	}
	p.awaitSynced("two", b.commit("apps/two/b.yaml", configMap("b", "k: v")))
	if b.Get(t, b.ns+"-two", "configmap/b") == nil || b.Get(t, "", "namespace/"+b.ns+"-two").GetLabels()["team"] != "shop" {
		t.Error("the new app's namespace, label or object is missing")
	}
}

func TestAppsThatShareANamespaceKeepEachOthersLabels(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "store/b.yaml", configMap("b", "k: v"))
	for _, name := range []string{"shop", "store"} {
		policy := "syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {" + name + ": here}}"
		b.start(Once, b.file(b.application(name, name, policy))).do(Sync{App: b.id(name)})
	}
	if labels := b.Get(t, "", "namespace/"+b.ns).GetLabels(); labels["shop"] != "here" || labels["store"] != "here" {
		t.Errorf("the labels are %v", labels)
	}
}

func TestADestinationIsAKubeconfigContext(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"))
	config, err := clientcmd.LoadFromFile(b.user.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	proxy := b.Proxy(t, b.user)
	far, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	context := far.Contexts[far.CurrentContext]
	config.Clusters["far"], config.AuthInfos["far"] = far.Clusters[context.Cluster], far.AuthInfos[context.AuthInfo]
	context.Cluster, context.AuthInfo = "far", "far"
	config.Contexts["prod-eu"] = context
	to := func(name, destination string) string {
		return strings.Replace(b.application(name, "shop", ""), `server: "https://kubernetes.default.svc"`, destination, 1)
	}
	options := b.options(Once, b.file(to("by-name", "name: prod-eu"), to("by-server", "server: "+config.Clusters["far"].Server), to("lost", "name: nowhere")))
	options.Rules.ExplicitPath = filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, options.Rules.ExplicitPath); err != nil {
		t.Fatal(err)
	}
	snapshot := startEngine(t, options).Snapshot()
	if len(snapshot.Apps) != 2 || snapshot.Apps[0].ID.Context != "prod-eu" || snapshot.Apps[1].ID.Context != "prod-eu" ||
		len(snapshot.Problems) != 1 || !strings.Contains(snapshot.Problems[0].Message, "nowhere matches no kubeconfig context") {
		t.Error(describeSnapshot(snapshot))
	}

	options.Targets = []string{b.file(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  generators: [{clusters: {}}]
  template: {metadata: {name: "{{name}}"}, spec: {source: {repoURL: "` + b.repo.URL + `", path: shop}, destination: {name: "{{name}}"}}}
`)}
	options.Contexts = []string{"prod-eu"}
	if apps, err := Render(t.Context(), options); len(apps) != 2 || err != nil {
		t.Errorf("a further context gave %d apps and %v", len(apps), err)
	}
	options.Contexts = []string{"prod-ue"}
	if _, err := Render(t.Context(), options); err == nil || !strings.Contains(err.Error(), `no context "prod-ue"`) {
		t.Errorf("a misspelt context gave %v", err)
	}
}

func TestAnAppKnownInTheClusterIsShownAndNotDriven(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: v"))
	runner := b.start(Headless, b.shop(automated))
	runner.awaitSynced("shop", revision)
	runner.stop()
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)

	app := b.start(Once, b.ns+"/shop").named("shop")
	if problem := app.NotCompared; problem == nil || !strings.Contains(problem.Remedy, "--allow-local-sources") || app.Sync != SyncUnknown || resourceNamed(app, "ConfigMap/a").Health != Healthy {
		t.Errorf("a stored file:// source gave %+v, and %s", problem, app.Sync)
	}
	options := b.options(Console, b.ns+"/shop")
	options.AllowLocalSources = true
	console := startEngine(t, options)
	second := b.commit("shop/b.yaml", configMap("b", "k: v"))
	console.await("shop", "the commit", func(app *App) bool { return app.Revision == second && app.Settled && app.Sync == OutOfSync })
	if b.text("configmap/a", "data", "k") != "edited" {
		t.Error("a definition found in the cluster was applied unasked")
	}
	console.do(Sync{App: b.id("shop")})
	testenv.Eventually(t, "the sync by hand", func() bool { return b.text("configmap/a", "data", "k") == "v" })
}

func TestSomeoneWhoNamesAnAppWithoutAutoSeesItsRunnersPolicy(t *testing.T) {
	b := newBench(t)
	dir := filepath.Join(t.TempDir(), "prod")
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: v"))
	options := b.options(Headless, dir)
	options.Bare.Auto = true
	startEngine(t, options).await("prod", "its first sync", func(app *App) bool { return app.LastAppliedRevision != "" })

	b.start(Once, dir).do(Pause{App: b.id("prod"), Reason: "hotfix"})
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	p := b.start(Once, dir)
	if app, asked := p.named("prod"), p.preview(Resume{App: b.id("prod")}).Confirmations; !app.AutoSync || !app.SelfHeal || len(asked) != 1 {
		t.Errorf("auto-sync %t, self-heal %t; resuming asks %q", app.AutoSync, app.SelfHeal, asked)
	}
}

func TestAChangedDefinitionReachesTheRecordWithoutASync(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: v"))
	definitions := b.shop(automated)
	b.start(Headless, definitions).awaitSynced("shop", revision)
	writeFile(t, definitions, b.application("shop", "shop", "automated: {}"))
	testenv.Eventually(t, "the record has no self-heal", func() bool {
		return !strings.Contains(b.text("configmap/reconsole.shop", "data", "record.json"), "selfHeal")
	})
}

func TestNothingIsPrunedWhileAGeneratorMayStillYieldItsHeir(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", ""), "shop/moving.yaml", configMap("moving", ""))
	target := b.shop(automated)
	b.start(Once, target).do(Sync{App: b.id("shop")})
	revision := b.commit("shop/moving.yaml", "")

	answering, answer := context.WithCancel(t.Context())
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-answering.Done()
		w.WriteHeader(http.StatusNotFound)
	}))
	t.Cleanup(slow.Close)
	p := &process{Engine: New(b.options(Headless, target, b.file(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  generators: [{git: {repoURL: %[1]q, revision: HEAD, directories: [{path: apps/*}]}}]
  template: {metadata: {name: "{{path.basename}}"}, spec: {source: {repoURL: %[1]q, path: "{{path}}"}, destination: {name: in-cluster}}}
`, slow.URL+"/apps.git")))), t: t}
	t.Cleanup(p.Close)
	p.Start(context.Background())
	p.await("shop", "the absence", func(app *App) bool { return app.Settled && app.Revision == revision })
	p.throughout(prune.LocalGrace, "it is not pruned before all apps are known", func() bool { return b.Get(t, b.ns, "configmap/moving") != nil })
	answer()
	p.awaitSynced("shop", revision)
}
