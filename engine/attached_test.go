package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// TestAttached runs on a sandbox of its own, with the real CRDs and no controllers: each test plays the controller.
func TestAttached(t *testing.T) {
	testenv.Corpus(t, "crds")
	t.Parallel()
	c := testenv.Fresh(t)
	installedLater(benchOn(t, c))
	for name, test := range map[string]func(*bench){
		"our engine neither applies nor prunes what a live app manages": neverTwoWriters,
		"an object that a live app takes during a sync is not pruned":   takenDuringASync,
		"an owner that cannot be read counts as live, and is inferred":  unreadableOwner,
		"an Application file attaches to its live app":                  fileAttaches,
		"Argo CD's status gives phases, history and the loop's state":   argoStatus,
		"fields have Argo CD's fates":                                   argoFates,
		"an Application is synced, cancelled and rolled back":           argoOperations,
		"a pause is exempted all the way up and restored exactly":       argoPause,
		"a pause that is undone is reported and taken back":             argoPauseUndone,
		"a Kustomization is rendered and judged as Flux would":          fluxFates,
		"a Kustomization is steered through its resource":               fluxActions,
		"repository Secrets are read only on request":                   repositorySecrets,
		"an emergency patch pauses the app, even with self-heal off":    emergencyPatch,
		"a HelmRelease is compared with its stored release":             fluxRelease,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(benchOn(t, c))
		})
	}
}

// installedLater installs the CRDs under a running console.
func installedLater(b *bench) {
	p := b.start(Console)
	defer p.stop()
	b.InstallCRDs(b.t, "argo")
	b.InstallCRDs(b.t, "flux")
	b.argoApp("late", "")
	b.Apply(b.t, "installer", b.ns, b.kustomization("later", ""))
	for _, name := range []string{"late", "later"} {
		p.await(name, "an app of a new kind", func(*App) bool { return true })
	}
	b.Delete(b.t, b.ns, "applications.argoproj.io/late")
	b.Delete(b.t, b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/later")
}

func TestAClusterWithoutControllersIsNotAskedForTheirApps(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.start(Headless, b.shop(automated)).awaitSynced("shop", revision)
	b.start(Once, b.ns+"/shop")
	for _, request := range b.Requests(t, b.user) {
		if strings.Contains(request.URI, "argoproj") || strings.Contains(request.URI, "fluxcd") {
			t.Errorf("needless request: %s", request)
		}
	}
}

// attach starts a console on apps of the test's namespace.
func (b *bench) attach(names ...string) *process {
	options := b.options(Console)
	for _, name := range names {
		options.Targets = append(options.Targets, b.ns+"/"+name)
	}
	options.AllowLocalSources = true
	return startEngine(b.t, options)
}

// argoApp makes a live Application whose source is the repository's folder of the same name.
func (b *bench) argoApp(name, syncPolicy string) {
	b.Apply(b.t, "installer", b.ns, b.application(name, name, syncPolicy)+"  project: default\n")
}

func (b *bench) argoWrites(name, patch string) {
	b.Patch(b.t, "argocd-application-controller", b.ns, "applications.argoproj.io/"+name, patch)
}

// argoLists has an Application report that it has applied a revision, with these ConfigMaps.
func (b *bench) argoLists(name, revision string, configMaps ...string) {
	var resources []string
	for _, configMap := range configMaps {
		resources = append(resources, fmt.Sprintf("{version: v1, kind: ConfigMap, namespace: %s, name: %s, status: Synced}", b.ns, configMap))
	}
	b.argoWrites(name, fmt.Sprintf(`status: {reconciledAt: %[1]q, sync: {status: Synced, revision: %[2]q}, health: {status: Healthy}, resources: [%[3]s],
  history: [{id: 1, revision: %[2]q, deployedAt: %[1]q, initiatedBy: {automated: true}, source: {repoURL: %[4]q, path: then}}]}`,
		time.Now().UTC().Format(time.RFC3339), revision, strings.Join(resources, ","), b.repo.URL))
}

func (b *bench) trackingID(app, kind, name string) string {
	return fmt.Sprintf(`argocd.argoproj.io/tracking-id: "%s:%s:%s/%s"`, app, kind, b.ns, name)
}

// argoApplies makes a ConfigMap as Argo CD's client-side apply does.
func (b *bench) argoApplies(app, name, data string) {
	b.Apply(b.t, "installer", b.ns, configMap(name, ""))
	b.Patch(b.t, "argocd-controller", b.ns, "configmap/"+name, fmt.Sprintf(
		`{metadata: {annotations: {%s, kubectl.kubernetes.io/last-applied-configuration: '{"data":{%[2]s}}'}}, data: {%[2]s}}`, b.trackingID(app, "/ConfigMap", name), data))
}

// shown gives part of a live object on one line.
func (b *bench) shown(ref string, path ...string) string {
	var value any = b.Get(b.t, b.ns, ref).Object
	for _, name := range path {
		entries, _ := value.(map[string]any)
		value = entries[name]
	}
	return fmt.Sprint(value)
}

func (b *bench) wantShown(want, ref string, path ...string) {
	b.t.Helper()
	if got := b.shown(ref, path...); !strings.Contains(got, want) {
		b.t.Errorf("%s %v is %s; want it to hold %s", ref, path, got, want)
	}
}

func (p *process) wantRefusal(action Action, words string) {
	p.t.Helper()
	if _, err := p.try(action, true); err == nil || !strings.Contains(err.Error(), words) {
		p.t.Errorf("%T gave %v; want a refusal with %q", action, err, words)
	}
}

// awaitFates waits for exactly these differences, each as "Kind/name path fate" or "Kind/name action".
func (p *process) awaitFates(name string, want ...string) *App {
	p.t.Helper()
	slices.Sort(want)
	return p.await(name, strings.Join(want, "\n"), func(app *App) bool {
		var got []string
		for _, resource := range app.Resources {
			subject := resource.ID.Kind + "/" + resource.ID.Name + " "
			if resource.Action != None && resource.Action != Update {
				got = append(got, subject+string(resource.Action))
			}
			for _, field := range resource.Fields {
				got = append(got, subject+field.Path+" "+string(field.Fate))
			}
		}
		slices.Sort(got)
		return app.Settled && len(app.Resources) > 0 && slices.Equal(got, want)
	})
}

func neverTwoWriters(b *bench) {
	t := b.t
	first := b.commit("shop/stale.yaml", configMap("stale", "k: ours"), "shop/moved.yaml", configMap("moved", "k: ours"))
	b.argoApplies("deleted-app", "stale", `"k":"theirs"`)
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)

	b.argoApp("rival", "")
	b.argoApplies("rival", "a", `"k":"theirs"`)
	b.argoLists("rival", first, "a", "absent", "moved")
	b.Apply(t, "installer", b.ns, b.kustomization("base", ""))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("base", configMap("b", "k: theirs")))
	testenv.Eventually(t, "the engine has seen both", func() bool {
		_, listed := p.allSites()[0].controllers.ownerOf(t.Context(), configMapType.Key(b.ns, "moved"), nil)
		apps, _ := p.allSites()[0].known(t.Context(), nil)
		return listed && apps[b.id("base")] != nil
	})
	b.commit("shop/a.yaml", configMap("a", "k: ours"), "shop/b.yaml", configMap("b", "k: ours"), "shop/absent.yaml", configMap("absent", "k: ours"), "shop/moved.yaml", "")
	p.await("shop", "each owner named", func(app *App) bool {
		names := func(object, owner string) bool {
			resource := resourceNamed(app, "ConfigMap/"+object)
			return strings.Contains(fmt.Sprint(resource.Problem, resource.Note), b.ns+"/"+owner)
		}
		return names("a", "rival") && names("absent", "rival") && names("moved", "rival") && names("b", "base")
	})
	if _, err := p.try(Sync{App: b.id("shop"), Prune: true, ForceConflicts: true}, true); err == nil {
		t.Error("a forced and confirmed sync succeeded")
	}
	b.wantShown("theirs", "configmap/a", "data")
	b.wantShown("theirs", "configmap/b", "data")
	if b.Get(t, b.ns, "configmap/absent") != nil || b.Get(t, b.ns, "configmap/moved") == nil {
		t.Error("an object of the other app was created or pruned")
	}
}

func unreadableOwner(b *bench) {
	t := b.t
	b.commit("shop/a.yaml", configMap("a", "k: ours"))
	b.argoApplies("hidden", "a", `"k":"theirs"`)
	b.user = b.RestrictedUser(t, b.ns)
	b.Grant(t, b.user, b.ns, testenv.Rule("", "*", "*"), testenv.Rule("coordination.k8s.io", "*", "*"))

	ours := b.start(Once, b.shop(""))
	ours.wantRefusal(Sync{App: b.id("shop")}, "hidden")
	b.wantShown("theirs", "configmap/a", "data")

	p := b.start(Console)
	app := p.awaitFates("hidden", "ConfigMap/a unknown")
	if app.Driver != DriverArgoCD || app.Sync != SyncUnknown || app.Health != Healthy || !strings.Contains(app.Warnings[0], "Ask for list, watch and patch on applications.argoproj.io") {
		t.Errorf("the inferred app is %+v", app)
	}
	p.wantRefusal(Pause{App: app.ID}, "cannot pause")
	if _, err := p.History(t.Context(), app.ID); fault.From(err, fault.Observe) == nil || fault.From(err, fault.Observe).Cause != fault.RBAC {
		t.Errorf("its history is not unknown, but gives %v", err)
	}

	b.argoApplies("hidden", "b", `"k":"theirs"`)
	p.awaitFates("hidden", "ConfigMap/a unknown", "ConfigMap/b unknown")
	b.Apply(t, "argocd-controller", b.ns, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {app.kubernetes.io/instance: by-label}}}")
	p.awaitFates("by-label", "ConfigMap/c unknown")
	b.Delete(t, b.ns, "configmap/c")
	testenv.Eventually(t, "the app has gone with its last object", func() bool { return p.named("by-label") == nil })
}

func fileAttaches(b *bench) {
	revision := b.commit("twin/a.yaml", configMap("a", "k: new"))
	b.argoApp("twin", automated)
	b.argoApplies("twin", "a", `"k":"old"`)
	b.argoLists("twin", "earlier", "a")
	p := b.start(Headless, b.file(b.application("twin", "twin", automated)))
	if app := p.awaitFates("twin", "ConfigMap/a .data.k change"); app.Driver != DriverArgoCD || app.Revision != revision || len(p.Snapshot().Apps) != 1 {
		b.t.Errorf("the app is %+v", app)
	}
	if writes := b.Writes(b.t, b.user); len(writes) > 0 {
		b.t.Errorf("attaching wrote %v", writes)
	}

	b.repo.Write("twin/a.yaml", configMap("a", "k: old, draft: x"))
	for _, dir := range []string{b.repo.Dir, filepath.Join(b.repo.Dir, "twin")} {
		options := b.options(Once, b.ns+"/twin")
		options.LocalSource, options.ReadOnly = dir, true
		startEngine(b.t, options).awaitFates("twin", "ConfigMap/a .data.draft change")
	}
}

func argoStatus(b *bench) {
	t := b.t
	// Without --allow-local-sources the source is out of reach.
	p := b.start(Console)
	b.argoApp("root", automated)
	b.argoApp("seen", automated)
	b.argoWrites("seen", "metadata: {annotations: {"+b.trackingID("root", "argoproj.io/Application", "seen")+"}}")
	b.argoApplies("seen", "a", `"k":"one"`)
	b.argoLists("seen", "abc", "a")
	await := func(what string, holds func(*App) bool) *App {
		var app *App
		if p.changes.until(p.context(), func() bool { app = p.Snapshot().App(b.id("seen")); return app != nil && holds(app) }) != nil {
			t.Fatalf("never saw %s: %+v", what, app)
		}
		return app
	}
	app := await("its own verdict", func(app *App) bool {
		return app.Settled && app.Sync == Synced && resourceNamed(app, "ConfigMap/a").Health == Healthy
	})
	if app.Loop != Running || app.LastAppliedRevision != "abc" || app.Parent == nil || app.Parent.Name != "root" || !strings.HasPrefix(app.Warnings[0], "There is no diff") {
		t.Errorf("the app is %+v", app)
	}
	if history, err := p.History(p.context(), app.ID); err != nil || len(history) != 1 || history[0].By != "auto-sync" {
		t.Errorf("its history is %v, %v", history, err)
	}
	for _, c := range []struct {
		kind, message string
		phase         func(Phases) Phase
		cause         fault.Cause
	}{
		{"ComparisonError", "Failed to load target state: authentication required", func(p Phases) Phase { return p.Read }, fault.Credentials},
		{"ComparisonError", "Failed to load live state: dial tcp: i/o timeout", func(p Phases) Phase { return p.Observe }, fault.Unreachable},
		{"ComparisonError", "Failed to load target state: `kustomize build .` failed: x not found", func(p Phases) Phase { return p.Diff }, fault.Render},
		{"SyncError", `admission webhook "policy" denied the request: no`, func(p Phases) Phase { return p.Apply }, fault.Admission},
	} {
		b.argoWrites("seen", fmt.Sprintf("status: {conditions: [{type: %s, message: %q}]}", c.kind, c.message))
		await(c.message, func(app *App) bool {
			problem := c.phase(app.Phases).Problem
			return app.Loop == Broken && problem != nil && problem.Cause == c.cause
		})
	}
	b.Apply(t, "installer", b.ns, `{apiVersion: v1, kind: Pod, metadata: {name: argo-0, annotations: {sandbox.reconsole.dev/log: redis is down}, labels: {app.kubernetes.io/name: argocd-application-controller}},
  spec: {containers: [{name: main, image: argo}]}}`)
	b.argoWrites("seen", `status: {conditions: null, reconciledAt: "2020-01-01T00:00:00Z"}`)
	await("a dead controller", func(app *App) bool {
		return app.Loop == Stuck && strings.Contains(fmt.Sprint(app.Phases.Observe.Problem), "Pod argo-0 is Running, with 0 restarts, and last wrote: ")
	})
	log := ""
	if err := p.Logs(p.context(), app.ID, ObjectID{}, LogOptions{Controller: true}, func(line LogLine) { log += line.Text }); err != nil || !strings.Contains(log, "redis is down") {
		t.Errorf("the controller's log is %q, %v", log, err)
	}
	b.argoLists("seen", "abc", "a")
	b.argoWrites("seen", `status: {operationState: {phase: Running, startedAt: "2020-01-01T00:00:00Z", operation: {}, message: waiting for a hook}}`)
	await("an endless sync", func(app *App) bool {
		return app.Loop == Stuck && app.Phases.Apply.Problem != nil && app.Phases.Apply.Running
	})
	b.argoWrites("seen", `status: {sync: {status: OutOfSync}, operationState: {phase: Failed, message: Operation terminated, syncResult: {revision: def, resources: [
  {group: "", version: v1, kind: ConfigMap, namespace: x, name: a, status: SyncFailed, message: 'ConfigMap "a" is invalid: no'}]}}}`)
	await("why a sync was failing when it was cancelled", func(app *App) bool {
		return app.Loop == Broken && app.Phases.Apply.Problem.Cause == fault.Validation
	})
	b.argoWrites("seen", `status: {sync: {status: Synced}}`)
	await("that a failure which has been made good is over", func(app *App) bool { return app.Loop == Running })
	b.Delete(t, b.ns, "applications.argoproj.io/seen")
	testenv.Eventually(t, "the app is gone", func() bool { return p.Snapshot().App(b.id("seen")) == nil })
}

func argoFates(b *bench) {
	t := b.t
	first := b.commit("fates/a.yaml", configMap("a", "k: one, dropped: x, tuned: x, global: x"), "fates/b.yaml", configMap("b", "k: one"))
	b.Apply(t, "installer", b.ns, configMap("argocd-cm", `resource.customizations.ignoreDifferences.ConfigMap: "jsonPointers: [/data/global]"`))
	b.argoApp("fates", "automated: {}")
	b.argoApplies("fates", "a", `"k":"one","dropped":"x","tuned":"x","global":"x"`)
	b.argoApplies("fates", "b", `"k":"one"`)
	b.argoLists("fates", first, "a", "b")
	p, id := b.attach("fates"), b.id("fates")
	if app := p.awaitFates("fates"); app.Sync != Synced {
		t.Errorf("the app is %s", app.Sync)
	}

	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `data: {k: hot, added: x, global: hot}`)
	b.Patch(t, "tuner", b.ns, "configmap/a", `data: {tuned: hot}`)
	rule := Rule{Kind: "ConfigMap", Managers: []string{"tuner"}}
	added := p.do(AddRules{App: id, Rules: []Rule{rule}})
	b.commit("fates/a.yaml", configMap("a", "k: one, tuned: x, global: x"), "fates/b.yaml", "", "fates/c.yaml", configMap("c", "k: one"))
	app := p.awaitFates("fates", "ConfigMap/a .data.k revert", "ConfigMap/a .data.added stay", "ConfigMap/a .data.global ignored",
		"ConfigMap/a .data.tuned ignored", "ConfigMap/a .data.dropped change", "ConfigMap/b prune", "ConfigMap/c create")
	caveats := func(app *App) (all string) {
		for _, field := range resourceNamed(app, "ConfigMap/a").Fields {
			all += field.Caveat + ";"
		}
		return all
	}
	if got := caveats(app); !strings.Contains(got, "a sync overwrites it") || !strings.Contains(got, "next commit") {
		t.Errorf("the caveats are %s", got)
	}
	p.do(added.Next[0].Action)
	b.wantShown("RespectIgnoreDifferences=true", "applications.argoproj.io/fates", "spec", "syncPolicy")
	p.await("fates", "no overwriting", func(app *App) bool { return app.Settled && !strings.Contains(caveats(app), "overwrites") })
	p.do(RemoveRule{App: id, Rule: rule})
	b.wantShown("<nil>", "applications.argoproj.io/fates", "spec", "ignoreDifferences")
	for _, request := range b.Requests(t, b.user) {
		if request.Resource == "configmaps" && request.Verb == "patch" && (!request.DryRun || !strings.Contains(request.URI, "fieldManager=argocd-controller")) {
			t.Errorf("not a dry run as Argo CD: %s", request.URI)
		}
	}
}

func argoOperations(b *bench) {
	const ref = "applications.argoproj.io/ops"
	revision := b.commit("ops/a.yaml", configMap("a", "k: two"))
	b.argoApp("ops", automated+", syncOptions: [PruneLast=true]")
	b.argoApplies("ops", "a", `"k":"one"`)
	b.argoLists("ops", "0123abc", "a")
	p, id := b.attach("ops"), b.id("ops")
	running := fmt.Sprintf(`status: {operationState: {phase: Running, startedAt: %q, operation: {}}}`, time.Now().UTC().Format(time.RFC3339))

	p.do(Refresh{App: id, Hard: true})
	b.wantShown("hard", ref, "metadata", "annotations", "argocd.argoproj.io/refresh")
	p.wantRefusal(Cancel{App: id}, "no sync")
	p.wantRefusal(Remove{App: id}, "not removed here")
	p.wantRefusal(Rollback{App: id, Revision: "fff"}, "no revision fff")

	p.do(Sync{App: id, Objects: []ObjectID{configMapType.Key(b.ns, "a")}})
	b.wantShown(fmt.Sprintf("map[prune:true resources:[map[group: kind:ConfigMap name:a namespace:%s]] revision:%s syncOptions:[PruneLast=true]]", b.ns, revision), ref, "operation", "sync")
	b.wantShown("one", "configmap/a", "data")
	p.wantRefusal(Sync{App: id}, "already syncing")
	b.argoWrites("ops", running)
	p.do(Cancel{App: id})
	b.wantShown("Terminating", ref, "status", "operationState", "phase")

	b.argoWrites("ops", running)
	held := make(chan error)
	go func() { held <- p.attachment(id).app.hold(p.context(), holdKind{selfHealOnly: true}, "hotfix", 0) }()
	testenv.Eventually(b.t, "the hold ends the sync", func() bool { return b.shown(ref, "status", "operationState", "phase") == "Terminating" })
	b.argoWrites("ops", `{operation: null, status: {operationState: {phase: Failed}}}`)
	if err := <-held; err != nil {
		b.t.Fatal(err)
	}
	b.wantShown("false", ref, "spec", "syncPolicy", "automated", "enabled")
	p.do(Resume{App: id})

	p.do(Rollback{App: id, Revision: "0123"})
	b.wantShown("revision:0123abc source:map[path:then", ref, "operation", "sync")
	b.wantShown("<nil>", ref, "status", "operationState")
	p.await("ops", "paused for the rollback", func(app *App) bool { return app.Pause != nil && app.AutoSync })
}

func (b *bench) generated(name string) {
	b.argoApp(name, automated)
	b.argoWrites(name, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, uid: %s}]}",
		b.Get(b.t, b.ns, "applicationsets.argoproj.io/set").GetUID()))
}

func argoPause(b *bench) {
	t := b.t
	const set, top = "applicationsets.argoproj.io/set", "applications.argoproj.io/top"
	revision := b.commit("one/a.yaml", configMap("a", "k: one"))
	b.argoApp("top", automated)
	b.argoWrites("top", "metadata: {annotations: {"+b.trackingID("top", "argoproj.io/Application", "top")+"}}")
	b.Apply(t, "argocd-controller", b.ns, annotated(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set}
spec: {generators: [], template: {metadata: {}, spec: {project: default, destination: {}}}}`, b.trackingID("top", "argoproj.io/ApplicationSet", "set")))
	b.generated("one")
	b.generated("two")
	b.argoApplies("one", "a", `"k":"one"`)
	b.argoLists("one", revision, "a")
	state := func() string {
		return b.shown(set, "spec") + b.shown(top, "spec") + b.shown("applications.argoproj.io/one", "spec") + b.shown("applications.argoproj.io/one", "metadata", "annotations")
	}
	before := state()

	p := b.attach("one", "two")
	preview := p.preview(Pause{App: b.id("one"), Reason: "incident", For: time.Hour})
	if !strings.Contains(preview.Text, "ApplicationSet/"+b.ns+"/set: add") || !strings.Contains(fmt.Sprint(preview.Notes), "cannot expire while no reconsole") || state() != before {
		t.Errorf("the preview is %+v", preview)
	}
	p.do(preview.Action)
	p.do(Pause{App: b.id("two"), SelfHealOnly: true})
	b.wantShown("map[jsonPointers:[/metadata/annotations/reconsole.dev~1pause /spec/syncPolicy/automated/enabled] name:one]", set, "spec", "ignoreApplicationDifferences")
	b.wantShown("jsonPointers:[/spec/ignoreApplicationDifferences] kind:ApplicationSet name:set", top, "spec", "ignoreDifferences")
	b.wantShown("jsonPointers:[/spec/ignoreDifferences /spec/syncPolicy/syncOptions] kind:Application name:top", top, "spec", "ignoreDifferences")
	b.wantShown("selfHeal:false", "applications.argoproj.io/two", "spec")
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `data: {k: hot}`)

	teammate := b.attach("one", "two")
	if pause := teammate.named("one").Pause; pause == nil || pause.By != b.user.Name || pause.Reason != "incident" || pause.Until.IsZero() {
		t.Errorf("a teammate sees the pause %+v", pause)
	}
	if _, err := teammate.try(Resume{App: b.id("one")}, false); err == nil {
		t.Error("a resume that reverts needed no yes")
	}
	teammate.do(Resume{App: b.id("one")})
	b.wantShown("RespectIgnoreDifferences=true", top, "spec")
	b.wantShown("name:two", set, "spec")
	teammate.do(Resume{App: b.id("two"), SelfHealOnly: true})
	if after := state(); after != before {
		t.Errorf("resuming left\n%s\nwant\n%s", after, before)
	}
}

func argoPauseUndone(b *bench) {
	const ref = "applications.argoproj.io/undone"
	b.argoApp("boss", automated)
	b.argoApp("undone", automated)
	b.argoWrites("undone", "metadata: {annotations: {"+b.trackingID("boss", "argoproj.io/Application", "undone")+"}}")
	before := b.shown("applications.argoproj.io/boss", "spec")
	proxy := b.Proxy(b.t, b.user)
	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if request.Verb == "get" && request.Name == "undone" && b.shown(ref, "spec", "syncPolicy", "automated", "enabled") == "false" {
			b.argoWrites("undone", "spec: {syncPolicy: {automated: {enabled: null}}}")
		}
		return testenv.Fault{}
	})
	b.user.Kubeconfig = proxy.Kubeconfig
	p := b.attach("undone")
	p.wantRefusal(Pause{App: p.named("undone").ID}, "has not held")
	b.wantShown(before, "applications.argoproj.io/boss", "spec")
	b.wantShown("<nil>", ref, "metadata", "annotations", "reconsole.dev/pause")
}
