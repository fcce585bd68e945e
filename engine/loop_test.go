package engine

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func TestTheLoopAppliesHealsAndPrunes(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"), "shop/web.yaml", deployment("web", "web:1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.await("shop", "healthy", func(app *App) bool { return app.Health == Healthy })

	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	testenv.Eventually(t, "the edit is healed", func() bool { return b.text("configmap/a", "data", "k") == "one" })
	b.Delete(t, b.ns, "configmap/b")
	testenv.Eventually(t, "the deletion is healed", func() bool { return b.text("configmap/b", "data", "k") == "one" })

	p.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", ""))
	if got := b.text("configmap/a", "data", "k"); got != "two" || b.Get(t, b.ns, "configmap/b") != nil {
		t.Errorf("a holds %q, and b is %v; want two and pruned", got, b.Get(t, b.ns, "configmap/b"))
	}
}

// writesTo lists the user's writes to objects of one resource, as "verb name".
func (b *bench) writesTo(resources ...string) []string {
	var writes []string
	for _, request := range b.Writes(b.t, b.user) {
		if slices.Contains(resources, request.Resource) && !strings.HasPrefix(request.Name, "reconsole.") && request.Code < 300 {
			writes = append(writes, request.Verb+" "+request.Name)
		}
	}
	return writes
}

func TestDriftInOneObjectCostsWorkOnThatObjectAlone(t *testing.T) {
	b := newBench(t)
	var files []string
	for i := range 20 {
		files = append(files, fmt.Sprintf("shop/%d.yaml", i), configMap(fmt.Sprint("c", i), "k: one"))
	}
	revision := b.commit(files...)
	p := b.start(Headless, b.shop(automated))
	before := p.awaitSynced("shop", revision)
	seen := len(b.Requests(t, b.user))

	b.Patch(t, "kubectl-patch", b.ns, "configmap/c7", `{"data":{"k":"edited"}}`)
	after := p.await("shop", "a heal", func(app *App) bool {
		return app.Operation.By == policy.BySelfHeal && !app.Operation.Finished.IsZero() && app.Sync == Synced
	})
	for _, request := range b.Requests(t, b.user)[seen:] {
		if request.Resource == "configmaps" && request.Verb != "watch" && request.Verb != "list" && request.Name != "c7" {
			t.Errorf("the heal of c7 also made the request %s", request)
		}
	}
	if !slices.Equal(before.Phases.Read.Recent, after.Phases.Read.Recent) {
		t.Error("the heal read the source again")
	}
}

func TestNothingIsWrittenBeforeAFirstSyncIsConfirmed(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Console, b.shop(automated))
	app := p.await("shop", "that it waits", func(app *App) bool { return app.Waiting != "" })
	if writes := b.Writes(t, b.user); len(writes) > 0 || app.Sync != OutOfSync || app.Health != Missing {
		t.Fatalf("it is %s and %s, after the writes %v", app.Sync, app.Health, writes)
	}
	p.do(Sync{App: b.id("shop")})
	p.awaitSynced("shop", first)
	p.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: two")))
}

func TestCommitAppliesOnlyWhatWasPreviewed(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Console, b.shop(""))
	preview := p.preview(Sync{App: b.id("shop")})
	second := b.commit("shop/a.yaml", configMap("a", "k: two"))
	p.await("shop", "the new commit", func(app *App) bool { return app.Revision == second })
	if _, err := p.Commit(p.context(), preview, true); !errors.Is(err, ErrPreviewStale) || b.Get(t, b.ns, "configmap/a") != nil {
		t.Fatalf("committing a stale preview gave %v", err)
	}
}

func TestAWriteIsRetriedWhenTheObjectHasMovedOn(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	target := b.shop("")
	b.start(Once, target).do(Sync{App: b.id("shop")})

	b.commit("shop/a.yaml", configMap("a", "k: two"))
	proxy := b.Proxy(t, b.user)
	var once sync.Once
	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if request.IsWrite() && request.Name == "a" {
			once.Do(func() { b.Patch(t, "labeller", b.ns, "configmap/a", `{"metadata":{"labels":{"late":"yes"}}}`) })
		}
		return testenv.Fault{}
	})
	options := b.options(Once, target)
	options.Rules.ExplicitPath = proxy.Kubeconfig
	startEngine(t, options).do(Sync{App: b.id("shop")})
	refused := slices.ContainsFunc(b.Writes(t, b.user), func(request testenv.Request) bool { return request.Name == "a" && request.Code == 409 })
	if k, label := b.text("configmap/a", "data", "k"), b.text("configmap/a", "metadata", "labels", "late"); !refused || k != "two" || label != "yes" {
		t.Errorf("refused once: %t; k is %q and the label %q", refused, k, label)
	}
}

func TestAFailedRevisionIsAttemptedAndNotApplied(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", good)

	bad := b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/web.yaml", deployment("web", `""`))
	app := p.await("shop", "the failure", func(app *App) bool {
		return app.LastAttemptedRevision == bad && app.Phases.Apply.Problem != nil && !app.Phases.Apply.Running
	})
	if problem := app.Phases.Apply.Problem; app.LastAppliedRevision != good || app.Loop != Broken || problem.Cause != fault.Validation || problem.File != "shop/web.yaml" {
		t.Errorf("applied %s, loop %s, problem %+v", app.LastAppliedRevision, app.Loop, problem)
	}
	if got := b.text("configmap/a", "data", "k"); got != "two" {
		t.Errorf("one failing object kept another of its wave at %q", got)
	}
	// Taking the commit back leaves nothing to write, and still ends the failure.
	p.awaitSynced("shop", b.commit("shop/web.yaml", ""))
	p.await("shop", "recovery", func(app *App) bool { return app.Loop == Running })
}

func gadgetCRD(group, properties string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[2]s}}}}}
`, group, properties)
}

func gadgetIn(group, namespace, spec string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: Gadget\nmetadata: {name: g, namespace: %s}\nspec: {%s}\n", group, namespace, spec)
}

func namespaceManifest(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}\n"
}

func TestANamespaceACRDAndTheirUserArriveInOneSync(t *testing.T) {
	b := newBench(t)
	group, extra := b.ns+".example.com", b.ns+"-extra"
	b.commit("shop/crd.yaml", gadgetCRD(group, "size: {type: integer}"), "shop/ns.yaml", namespaceManifest(extra),
		"shop/gadget.yaml", gadgetIn(group, extra, "size: 1"), "shop/a.yaml", strings.Replace(configMap("a", "k: v"), "{name", "{namespace: "+extra+", name", 1))
	target := b.shop("")
	p := b.start(Once, target)
	for _, name := range []string{"Gadget/g", "ConfigMap/a"} {
		if resource := resourceNamed(p.named("shop"), name); resource.Action != Create || resource.Problem != nil || !strings.Contains(resource.Note, "will be created") {
			t.Errorf("%s: %+v", name, resource)
		}
	}
	p.do(Sync{App: b.id("shop")})
	if app := b.start(Once, target).named("shop"); app.Sync != Synced || resourceNamed(app, "Gadget/g").OwnershipOnly {
		t.Fatalf("after one sync:\n%s", describeSnapshot(&Snapshot{Apps: []*App{app}}))
	}

	b.commit("shop/crd.yaml", gadgetCRD(group, "size: {type: integer}, colour: {type: string}"), "shop/gadget.yaml", gadgetIn(group, extra, "size: 1, colour: red"))
	p = b.start(Once, target)
	p.do(Sync{App: b.id("shop")})
	p.await("shop", "a field and the CRD that brings it in one sync", func(app *App) bool { return app.Sync == Synced })
}

func TestAKindThatAnOperatorBringsLaterIsPickedUp(t *testing.T) {
	b := newBench(t)
	group := b.ns + ".example.com"
	revision := b.commit("shop/gadget.yaml", gadgetIn(group, b.ns, "size: 1"), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Headless, b.shop(automated))
	p.await("shop", "the missing CRD, and the rest applied", func(app *App) bool {
		problem := app.Phases.Observe.Problem
		return problem != nil && problem.Cause == fault.MissingCRD && resourceNamed(app, "ConfigMap/a").Sync == Synced
	})
	b.Apply(t, "operator", "", gadgetCRD(group, "size: {type: integer}"))
	p.awaitSynced("shop", revision)
}

func TestAWatchedFolderIsAppliedAsItIsSaved(t *testing.T) {
	b := newBench(t)
	dir := filepath.Join(t.TempDir(), "prod")
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: one"))
	writeFile(t, filepath.Join(dir, "deep/b.yaml"), configMap("b", "k: one"))
	options := b.options(Console, dir)
	options.Bare = Bare{Auto: true, Prune: true}
	p := startEngine(t, options)
	p.await("prod", "in sync", func(app *App) bool { return app.Sync == Synced && len(app.Resources) == 2 })

	writeFile(t, filepath.Join(dir, "a.yaml"), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a\n")
	app := p.await("prod", "the half-written file", func(app *App) bool { return app.Phases.Diff.Problem != nil })
	if problem := app.Phases.Diff.Problem; problem.Cause != fault.Render || filepath.Base(problem.File) != "a.yaml" || problem.Line == 0 || app.Sync != SyncUnknown {
		t.Errorf("it is %s, with %+v", app.Sync, problem)
	}
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: two"))
	testenv.Eventually(t, "the saved file is applied", func() bool { return b.text("configmap/a", "data", "k") == "two" })

	removed := time.Now()
	if err := os.Remove(filepath.Join(dir, "deep/b.yaml")); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the removed file is pruned", func() bool { return b.Get(t, b.ns, "configmap/b") == nil })
	if waited := time.Since(removed); waited < prune.LocalGrace {
		t.Errorf("it was pruned after only %s of absence", waited)
	}

	other := filepath.Join(t.TempDir(), "prod")
	writeFile(t, filepath.Join(other, "c.yaml"), configMap("c", "k: one"))
	_, err := b.start(Once, other).try(Sync{App: b.id("prod"), Prune: true}, true)
	if problem := fault.From(err, fault.Apply); problem == nil || !strings.Contains(problem.Remedy, "--name") || b.Get(t, b.ns, "configmap/a") == nil {
		t.Errorf("syncing another folder of the same name gave %+v", problem)
	}
}

func TestASourceThatIsDownKeepsItsLastGoodRevision(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	server := servers.NewGit(t, b.repo.Dir)
	b.repo.URL = server.URL
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", revision)

	unrelated := b.commit("elsewhere.txt", "x")
	p.await("shop", "a commit that changes nothing", func(app *App) bool { return app.Revision == unrelated && app.Settled })
	server.Fail(http.StatusBadGateway)
	p.await("shop", "stale", func(app *App) bool { return app.SourceStale && app.Phases.Read.Problem != nil && app.Sync == Synced })
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	testenv.Eventually(t, "healing goes on", func() bool { return b.text("configmap/a", "data", "k") == "one" })
	server.Recover()
	p.await("shop", "recovery", func(app *App) bool { return !app.SourceStale && app.Loop == Running })
}
