package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
)

const claimManifest = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func (b *bench) deletions() []string {
	var names []string
	for _, request := range b.Writes(b.t, b.user) {
		if request.Verb == "delete" && request.Resource != "leases" && request.Code < 300 {
			names = append(names, request.Name)
		}
	}
	return names
}

// awaitRetired waits until the loop has dealt with an object's absence from the source.
func (b *bench) awaitRetired(p *process, revision string) *App {
	return p.await("shop", "the revision's sync", func(app *App) bool { return app.LastAppliedRevision == revision && !app.Phases.Apply.Running })
}

func TestABrokenOrEmptySourcePrunesNothing(t *testing.T) {
	b := newBench(t)
	good := b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/b.yaml", configMap("b", "k: v"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", good)

	b.commit("shop/a.yaml", "", "shop/b.yaml", "kind: ConfigMap\napiVersion: v1\nmetadata: [")
	p.await("shop", "the render error", func(app *App) bool { return app.Phases.Diff.Problem != nil })
	b.commit("shop/b.yaml", "", "elsewhere.txt", "x")
	p.await("shop", "the missing folder", func(app *App) bool {
		return app.Phases.Read.Problem != nil && app.Phases.Read.Problem.Cause == fault.NotFound
	})
	app := b.awaitRetired(p, b.commit("shop/a.yaml.bak", configMap("a", "k: v")))
	if deleted := b.deletions(); len(deleted) > 0 || app.Sync != OutOfSync || resourceNamed(app, "ConfigMap/a").Action != Prune {
		t.Fatalf("deleted %v; the app is %s", deleted, app.Sync)
	}

	if _, err := p.try(Sync{App: b.id("shop")}, false); err == nil || len(b.deletions()) > 0 {
		t.Fatalf("a sync without a yes gave %v and deleted %v", err, b.deletions())
	}
	p.do(Sync{App: b.id("shop")})
	if deleted := b.deletions(); len(deleted) != 2 {
		t.Errorf("a sync with a yes deleted %v", deleted)
	}
}

func TestOnlyWhatIsRecordedMarkedAndUnprotectedIsPruned(t *testing.T) {
	b := newBench(t)
	option := func(name, value string) string { return annotated(configMap(name, "k: v"), argoPrefix+value) }
	first := b.commit("shop/keep.yaml", configMap("keep", "k: v"), "shop/rest.yaml", strings.Join([]string{
		configMap("plain", "k: v"), configMap("unmarked", "k: v"), configMap("remade", "k: v"), claimManifest,
		option("never", "sync-options: Prune=false"), option("confirm", "sync-options: Prune=confirm"),
		annotated(configMap("extraneous", "k: v"), argoPrefix+"sync-options: Prune=false, "+argoPrefix+"compare-options: IgnoreExtraneous"),
	}, "---\n"))
	p := b.start(Headless, b.shop("automated: {prune: true}"))
	p.awaitSynced("shop", first)
	p.do(Pause{App: b.id("shop"), Reason: "setting the scene"})
	b.Patch(t, "kubectl-annotate", b.ns, "configmap/unmarked", `{"metadata":{"annotations":{"reconsole.dev/record":null}}}`)
	b.Delete(t, b.ns, "configmap/remade")
	b.Apply(t, "someone", b.ns, configMap("remade", "k: v"))
	b.Apply(t, "someone", b.ns, annotated(configMap("copied", "k: v"), "reconsole.dev/record: "+b.ns+"/reconsole.shop"))
	second := b.commit("shop/rest.yaml", "")
	p.await("shop", "the commit", func(app *App) bool { return app.Revision == second && app.Settled })
	p.do(Resume{App: b.id("shop")})

	app := p.await("shop", "the prune", func(app *App) bool {
		return resourceNamed(app, "ConfigMap/plain").Action == "" && !app.Phases.Apply.Running
	})
	if deleted := b.deletions(); !slices.Equal(deleted, []string{"plain"}) {
		t.Errorf("the loop deleted %v, want only plain", deleted)
	}
	if never, extraneous := resourceNamed(app, "ConfigMap/never"), resourceNamed(app, "ConfigMap/extraneous"); never.Sync != OutOfSync || extraneous.Sync != Synced {
		t.Errorf("never is %s and extraneous %s", never.Sync, extraneous.Sync)
	}
	if asked := p.preview(Sync{App: b.id("shop")}).Confirmations; len(asked) != 2 {
		t.Errorf("a sync asks %q, want the claim and the object with Prune=confirm", asked)
	}
	p.do(Sync{App: b.id("shop")})
	if deleted := slices.Sorted(slices.Values(b.deletions())); !slices.Equal(deleted, []string{"confirm", "data", "plain"}) {
		t.Errorf("with a yes, %v are deleted", deleted)
	}
}

func TestANamespaceOrCRDGoesOnlyOnAYesThatNamesItsContents(t *testing.T) {
	b := newBench(t)
	group, extra := b.ns+".example.com", b.ns+"-extra"
	first := b.commit("shop/crd.yaml", gadgetCRD(group, "size: {type: integer}"), "shop/ns.yaml", namespaceManifest(extra), "shop/gadget.yaml", gadgetIn(group, extra, "size: 1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.awaitRetired(p, b.commit("shop/crd.yaml", "", "shop/ns.yaml", ""))

	preview := p.preview(Sync{App: b.id("shop")})
	naming := slices.DeleteFunc(preview.Warnings, func(warning string) bool { return !strings.Contains(warning, "Gadget/"+extra+"/g") })
	if deleted := b.deletions(); len(deleted) > 0 || len(preview.Confirmations) != 2 || len(naming) != 2 {
		t.Errorf("deleted %v; asks %q; names the contents in %q", deleted, preview.Confirmations, naming)
	}
}

func TestAnObjectThatMovesBetweenAppsIsHandedOver(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/moving.yaml", configMap("moving", "k: v")+"---\n"+claimManifest, "store/b.yaml", configMap("b", "k: v"))
	// The heir is synced by hand, so the old app is sure to go first.
	p := b.start(Headless, b.file(b.application("shop", "shop", automated), b.application("store", "store", "")))
	p.awaitSynced("shop", first)
	uid := b.text("configmap/moving", "metadata", "uid")

	second := b.commit("shop/moving.yaml", "", "store/moving.yaml", configMap("moving", "k: v")+"---\n"+claimManifest)
	b.awaitRetired(p, second)
	p.await("store", "the commit", func(app *App) bool { return app.Revision == second && app.Settled })
	if _, err := p.try(Sync{App: b.id("store")}, false); err != nil {
		t.Fatal(err)
	}
	p.await("shop", "that it has let go", func(app *App) bool { return len(app.Resources) == 1 && app.Sync == Synced })
	mark := b.text("configmap/moving", "metadata", "annotations", "reconsole.dev/record")
	if deleted := b.deletions(); len(deleted) > 0 || b.text("configmap/moving", "metadata", "uid") != uid || mark != b.ns+"/reconsole.store" {
		t.Errorf("deleted %v; the object now belongs to %s", deleted, mark)
	}
}

func TestNothingIsPrunedWhileAnAppThatMayHaveItDoesNotRender(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/two.yaml", configMap("moving", "k: v")+"---\n"+configMap("dropped", "k: v"), "store/b.yaml", configMap("b", "k: v"))
	p := b.start(Headless, b.file(b.application("shop", "shop", automated), b.application("store", "store", "")))
	p.awaitSynced("shop", first)
	b.commit("store/broken.yaml", "kind: [")
	p.await("store", "the render error", func(app *App) bool { return app.Phases.Diff.Problem != nil })
	b.commit("shop/two.yaml", "", "store/moving.yaml", configMap("moving", "k: v"))
	p.await("shop", "the doubt", func(app *App) bool {
		return strings.Contains(resourceNamed(app, "ConfigMap/moving").Note, "may have moved")
	})

	b.commit("store/broken.yaml", "")
	p.await("shop", "the prune", func(app *App) bool {
		return resourceNamed(app, "ConfigMap/dropped").Action == "" && !app.Phases.Apply.Running
	})
	if deleted := b.deletions(); !slices.Equal(deleted, []string{"dropped"}) {
		t.Errorf("deleted %v", deleted)
	}
}

func TestNothingIsPrunedWhileTheAppThatMayHaveItCannotBeDefined(t *testing.T) {
	generator := func(b *bench) string {
		return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  generators: [{git: {repoURL: %[1]q, revision: HEAD, files: [{path: "root/*.json"}]}}]
  template:
    metadata: {name: "{{name}}"}
    spec: {source: {repoURL: %[1]q, path: "{{name}}"}, destination: {name: in-cluster, namespace: %[2]s}}
`, b.repo.URL, b.ns)
	}
	parent := func(b *bench) string {
		return strings.Replace(b.application("root", "root", ""), "namespace: "+b.ns+"}", "namespace: default}", 1)
	}
	for name, c := range map[string]struct {
		definer      func(*bench) string
		file, broken string
		mended       func(b *bench, app string) string
	}{
		"a generator":             {generator, "root/%s.json", "{", func(_ *bench, app string) string { return `{"name": "` + app + `"}` }},
		"a parent":                {parent, "root/%s.yaml", "kind: [", func(b *bench, app string) string { return b.application(app, app, "") }},
		"a child without sources": {parent, "root/%s.yaml", "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: store}, spec: {}}", func(b *bench, app string) string { return b.application(app, app, "") }},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			first := b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/two.yaml", configMap("moving", "k: v")+"---\n"+configMap("dropped", "k: v"),
				"old/b.yaml", configMap("b", "k: v"), fmt.Sprintf(c.file, "old"), c.mended(b, "old"))
			p := b.start(Headless, b.shop(automated), b.file(c.definer(b)))
			p.awaitSynced("shop", first)
			b.commit("shop/two.yaml", "", "store/moving.yaml", configMap("moving", "k: v"), fmt.Sprintf(c.file, "store"), c.broken)
			p.await("shop", "the doubt", func(app *App) bool {
				return strings.Contains(resourceNamed(app, "ConfigMap/moving").Note, "may have moved")
			})

			b.commit(fmt.Sprintf(c.file, "store"), c.mended(b, "store"))
			p.await("shop", "the prune", func(app *App) bool {
				return resourceNamed(app, "ConfigMap/dropped").Action == "" && !app.Phases.Apply.Running
			})
			if deleted := b.deletions(); !slices.Equal(deleted, []string{"dropped"}) {
				t.Errorf("deleted %v", deleted)
			}
		})
	}
}

func TestARenamedAppTakesItsObjectsAlong(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/web.yaml", deployment("web", "web:1"))
	definitions := b.shop(automated)
	p := b.start(Headless, definitions)
	p.awaitSynced("shop", revision)
	uid := b.text("deployment/web", "metadata", "uid")

	writeFile(t, definitions, b.application("store", "shop", automated))
	p.awaitSynced("store", revision)
	p.await("shop", "orphaned", func(app *App) bool { return app.Orphaned })
	p.do(Remove{App: b.id("shop"), Cascade: true})
	if deleted := b.deletions(); !slices.Equal(deleted, []string{"reconsole.shop"}) || b.text("deployment/web", "metadata", "uid") != uid {
		t.Errorf("deleted %v, want only the old record", deleted)
	}
	if err := p.loop.Changes.Until(p.context(), func() bool { return p.named("shop") == nil }); err != nil {
		t.Error("the removed app is still listed")
	}
}

func TestRemovingAnAppLeavesOrDeletesItsObjects(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/kept.yaml", annotated(configMap("kept", "k: v"), argoPrefix+"sync-options: Delete=false"))
	target := b.shop("")
	for _, cascade := range []bool{false, true} {
		p := b.start(Once, target)
		p.do(Sync{App: b.id("shop")})
		if _, err := p.try(Remove{App: b.id("shop"), Cascade: cascade}, false); (err != nil) != cascade {
			t.Fatalf("removing with cascade=%t and without a yes gave %v", cascade, err)
		}
		if cascade {
			p.do(Remove{App: b.id("shop"), Cascade: true})
		}
		if gone := b.Get(t, b.ns, "configmap/a") == nil; gone != cascade || b.Get(t, b.ns, "configmap/kept") == nil || b.Get(t, b.ns, "configmap/reconsole.shop") != nil {
			t.Errorf("with cascade=%t, %v were deleted", cascade, b.deletions())
		}
	}
}

func TestRemovingAnAppSparesTheNamespaceOfAnObjectThatIsKept(t *testing.T) {
	b := newBench(t)
	kept := strings.Replace(annotated(configMap("kept", "k: v"), argoPrefix+"sync-options: Delete=false"), "name:", "namespace: "+b.ns+"-extra, name:", 1)
	b.commit("shop/ns.yaml", namespaceManifest(b.ns+"-extra"), "shop/kept.yaml", kept, "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	p.do(Remove{App: b.id("shop"), Cascade: true})
	if deleted := b.deletions(); !slices.Equal(deleted, []string{"a", "reconsole.shop"}) {
		t.Errorf("deleted %v", deleted)
	}
}

func TestAnObjectThatMovesToAnotherAPIGroupIsNotPruned(t *testing.T) {
	b := newBench(t)
	b.commit("shop/e.yaml", manifestOfKind("v1", "Event", "e", "involvedObject: {namespace: "+b.ns+"}"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.reread(p, b.commit("shop/e.yaml", manifestOfKind("events.k8s.io/v1", "Event", "e", "regarding: {namespace: "+b.ns+"}")))
	p.do(Sync{App: b.id("shop"), Prune: true})
	if deleted := b.deletions(); len(deleted) > 0 {
		t.Errorf("deleted %v", deleted)
	}
}

func TestAHookThatHoldsDataIsAppliedInPlace(t *testing.T) {
	b := newBench(t)
	b.commit("shop/ns.yaml", asHook(manifestOfKind("v1", "Namespace", b.ns+"-extra", ""), "PreSync", "HookSucceeded"),
		"shop/claim.yaml", annotated(claimManifest, `helm.sh/hook: "pre-install,pre-upgrade"`))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	p.do(Sync{App: b.id("shop")})
	if deleted, applied := b.deletions(), b.writesTo("persistentvolumeclaims"); len(deleted) > 0 || len(applied) != 2 {
		t.Errorf("deleted %v after %v", deleted, applied)
	}
}

func TestWhatAControllerHasAdoptedOrWhatHoldsVolumesGoesOnlyOnAYes(t *testing.T) {
	b := newBench(t)
	set := strings.NewReplacer("NAME", "db", "replicas: 0", "replicas: 0, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}").Replace(statefulSet("1Gi", "db:1"))
	volume := manifestOfKind("v1", "PersistentVolume", b.ns, "spec: {storageClassName: "+b.ns+", capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}")
	b.commit("shop/owner.yaml", configMap("owner", ""), "shop/rest.yaml", strings.Join(lines(configMap("plain", ""), configMap("adopted", ""), set, volume), "---\n"))
	p := b.start(Once, b.shop(automated))
	p.do(Sync{App: b.id("shop")})
	b.Patch(t, "operator", b.ns, "configmap/adopted",
		"metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, controller: true, uid: '"+b.text("configmap/owner", "metadata", "uid")+"'}]}")
	b.reread(p, b.commit("shop/rest.yaml", ""))
	_, err := p.try(Sync{App: b.id("shop")}, false)
	if deleted := b.deletions(); err == nil || !slices.Equal(deleted, lines("plain")) {
		t.Fatalf("a sync without a yes gave %v and deleted %v", err, deleted)
	}
	p.do(Sync{App: b.id("shop")})
	if deleted := b.deletions(); len(deleted) != 4 {
		t.Errorf("a sync with a yes deleted %v", deleted)
	}
}

func TestWhatAnObjectThatIsHeldBackStillNamesIsNotPruned(t *testing.T) {
	b := newBench(t)
	source := func(settings string, files ...string) string {
		return b.commit(append(files, "shop/settings.yaml", configMap(settings, ""), "shop/web.yaml", workload("web", "", "envFrom: [{configMapRef: {name: "+settings+"}}]"))...)
	}
	first := source("settings-1", "shop/unused.yaml", configMap("unused", ""))
	p := b.start(Headless, b.shop(automated))
	web := resourceNamed(p.awaitSynced("shop", first), "Deployment/web").ID
	p.do(Pause{App: b.id("shop"), Object: &web, Reason: "tuning"})
	second := source("settings-2", "shop/unused.yaml", "")
	app := p.await("shop", "the prune", func(app *App) bool {
		old := resourceNamed(app, "ConfigMap/settings-1")
		return app.Settled && resourceNamed(app, "ConfigMap/unused").Action == "" && !app.Phases.Apply.Running && (old.Action == "" || old.Note != "")
	})
	old := resourceNamed(app, "ConfigMap/settings-1")
	if deleted := b.deletions(); !slices.Equal(deleted, lines("unused")) || !strings.Contains(old.Note, "Deployment/") {
		t.Fatalf("deleted %v; the note is %q", deleted, old.Note)
	}
	if asked := p.preview(Sync{App: b.id("shop"), Objects: []ObjectID{old.ID}}).Confirmations; len(asked) != 1 {
		t.Errorf("pruning it alone asks %q", asked)
	}
	if asked := p.preview(Sync{App: b.id("shop")}).Confirmations; len(asked) != 0 {
		t.Errorf("a sync that also moves its user on asks %q", asked)
	}
	p.do(Resume{App: b.id("shop"), Object: &web})
	p.awaitSynced("shop", second)
}

func TestAHookMayNotBeAnOrdinaryObjectToo(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/hook.yaml", asHook(configMap("a, namespace: "+b.ns, "k: v"), "PostSync", "HookSucceeded"))
	_, err := b.start(Once, b.shop("")).try(Sync{App: b.id("shop")}, true)
	wantProblem(t, err, fault.Render, "shop/hook.yaml", "shop/a.yaml")
}

func TestAChangedDestinationNamesWhatIsLeftBehind(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "other/a.yaml", configMap("a", "k: v"))
	old := b.start(Once, b.shop(""))
	old.do(Sync{App: b.id("shop")})
	moved := *b
	moved.ns = b.Namespace(t)
	if warnings := moved.start(Once, moved.file(moved.application("shop", "other", ""))).named("shop").Warnings; len(warnings) > 0 {
		t.Errorf("a namesake with another source is warned of: %q", warnings)
	}
	tells := func(warnings []string) bool {
		return strings.Contains(strings.Join(warnings, "\n"), "reconsole remove "+b.ns+"/shop")
	}
	p := moved.start(Once, moved.shop(""))
	if warnings := p.preview(Sync{App: moved.id("shop")}).Warnings; !tells(warnings) {
		t.Errorf("the first sync warns %q", warnings)
	}
	p.do(Sync{App: moved.id("shop")})
	p = moved.start(Console, moved.shop(""))
	if warnings := p.named("shop").Warnings; !tells(warnings) || len(b.deletions()) > 0 {
		t.Errorf("a later run warns %q, and %v were deleted", warnings, b.deletions())
	}
	old.do(Remove{App: b.id("shop"), Cascade: true})
	p.await("shop", "the warning's end", func(app *App) bool { return len(app.Warnings) == 0 })
}
