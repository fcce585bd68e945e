package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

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
		if p.loop.Changes.Until(p.context(), func() bool { app = p.Snapshot().App(b.id("seen")); return app != nil && holds(app) }) != nil {
			t.Fatalf("never saw %s: %+v", what, app)
		}
		return app
	}
	app := await("its own verdict", func(app *App) bool {
		return app.Settled && app.Sync == Synced && resourceNamed(app, "ConfigMap/a").Health == Healthy
	})
	if app.Loop != Running || app.LastAppliedRevision != "abc" || app.Parent == nil || app.Parent.Name != "root" || !strings.HasPrefix(app.Warnings[0], "Only changes by hand are shown") {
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

	p.do(Sync{App: id, Objects: []ObjectID{kinds.ConfigMap.Key(b.ns, "a")}})
	b.wantShown(fmt.Sprintf("map[prune:true resources:[map[group: kind:ConfigMap name:a namespace:%s]] revision:%s syncOptions:[PruneLast=true]]", b.ns, revision), ref, "operation", "sync")
	b.wantShown("one", "configmap/a", "data")
	p.wantRefusal(Sync{App: id}, "already syncing")
	b.argoWrites("ops", running)
	p.do(Cancel{App: id})
	b.wantShown("Terminating", ref, "status", "operationState", "phase")

	b.argoWrites("ops", running)
	held := make(chan error)
	go func() {
		held <- p.loop.Apps.Get(id).Controls().(remediate.ObjectGuard).HoldObject(p.context(), ObjectID{}, "hotfix")
	}()
	testenv.Eventually(b.t, "the hold ends the sync", func() bool { return b.shown(ref, "status", "operationState", "phase") == "Terminating" })
	b.argoWrites("ops", `{operation: null, status: {operationState: {phase: Failed}}}`)
	if err := <-held; err != nil {
		b.t.Fatal(err)
	}
	if !b.argoPaused(ref) {
		b.t.Error("the hold has not paused it")
	}
	b.argoWrites("ops", fmt.Sprintf("status: {sync: {revision: %q}}", revision))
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
	b.wantShown("map[jsonPointers:[/spec/syncPolicy/automated/enabled] name:one]", set, "spec", "ignoreApplicationDifferences")
	b.wantShown("[reconsole.dev/pause reconsole.dev/self-heal-off]", set, "spec", "preservedFields", "annotations")
	b.wantShown("jsonPointers:[/spec/preservedFields/annotations /spec/ignoreApplicationDifferences] kind:ApplicationSet name:set", top, "spec", "ignoreDifferences")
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

func pausedByHand(b *bench) {
	const ref, parent = "applications.argoproj.io/manual", "applications.argoproj.io/above"
	b.argoApp("above", "automated: {}")
	b.argoWrites("above", fmt.Sprintf(`status: {operationState: {phase: Running, startedAt: %q, operation: {}}}`, time.Now().UTC().Format(time.RFC3339)))
	b.argoApp("manual", "automated: {enabled: false}")
	b.argoWrites("manual", "metadata: {annotations: {"+b.trackingID("above", "argoproj.io/Application", "manual")+"}}")
	b.Apply(b.t, "argocd-controller", b.ns, deployment("web", "web:1"))
	p, before := b.attach("manual"), b.shown(ref, "spec")+b.shown(parent, "spec")

	preview := p.preview(Patch{App: b.id("manual"), Object: b.workloadID("web"), Edit: Scale{Replicas: 0}})
	if len(preview.Offers) != 1 || !strings.Contains(fmt.Sprint(preview.Warnings), "above may switch that on again") {
		b.t.Fatalf("a pause by hand passes for protection: %+v", preview)
	}
	if warnings := p.preview(preview.Offers[0].Action).Warnings; !strings.Contains(fmt.Sprint(warnings), "above is in a sync") {
		b.t.Errorf("the parent's sync goes unmentioned in %q", warnings)
	}
	b.argoWrites("above", "status: {operationState: null}")
	p.do(preview.Offers[0].Action)
	b.wantShown("/spec/syncPolicy/automated/enabled", parent, "spec", "ignoreDifferences")
	p.do(Resume{App: b.id("manual")})
	if after := b.shown(ref, "spec") + b.shown(parent, "spec"); after != before {
		b.t.Errorf("resuming left %s; want %s", after, before)
	}
}

func foreignHook(b *bench) {
	hook := asHook(configMap("migrate", ""), "PreSync", "BeforeHookCreation")
	b.argoApp("theirs", "")
	b.Apply(b.t, "installer", b.ns, hook)
	b.argoApplies("theirs", "migrate", `"k":"theirs"`)
	b.Patch(b.t, "argocd-controller", b.ns, "configmap/migrate", "metadata: {annotations: {argocd.argoproj.io/hook: PreSync}}")
	b.commit("shop/hook.yaml", hook, "shop/new.yaml", configMap("new", ""))
	b.start(Once, b.shop("")).wantRefusal(Sync{App: b.id("shop")}, "theirs manages")
	b.wantShown("theirs", "configmap/migrate", "data")
}

func argoWait(b *bench) {
	const ref, earlier, later = "applications.argoproj.io/waited", "2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"
	ended := func(phase, message string) string {
		return fmt.Sprintf(`operationState: {phase: %s, message: %s, startedAt: %[3]q, finishedAt: %[3]q, operation: {}}`, phase, message, time.Now().UTC().Format(time.RFC3339))
	}
	revision := b.commit("waited/a.yaml", configMap("a", "k: two"))
	b.argoApp("waited", "")
	b.argoApplies("waited", "a", `"k":"one"`)
	b.argoLists("waited", revision, "a")
	p := b.attach("waited")
	begin := func() <-chan error {
		result := make(chan error, 1)
		go func() {
			_, err := p.try(Sync{App: b.id("waited"), Wait: true}, true)
			result <- err
		}()
		testenv.Eventually(b.t, "the request", func() bool { return b.shown(ref, "operation") != "<nil>" })
		return result
	}
	for want, answer := range map[string]string{"withdrawn": "{operation: null}", "terminated": "{operation: null, status: {" + ended("Failed", "Operation terminated") + "}}"} {
		result := begin()
		b.argoWrites("waited", answer)
		if err := <-result; err == nil || !strings.Contains(err.Error(), want) {
			b.t.Errorf("a sync that was %s gave %v", want, err)
		}
	}

	result := begin()
	b.argoWrites("waited", fmt.Sprintf("{operation: null, status: {reconciledAt: %q, conditions: [{type: SyncError, message: from before}], %s}}", earlier, ended("Succeeded", "done")))
	p.await("waited", "the end of the sync", func(app *App) bool { return strings.Contains(fmt.Sprint(app.Phases.Apply.Problem), "from before") })
	b.argoWrites("waited", fmt.Sprintf("status: {reconciledAt: %q, conditions: null}", later))
	if err := <-result; err != nil {
		b.t.Errorf("a sync that succeeded gave %v", err)
	}
}

func namedDestination(b *bench) {
	revision := b.commit("near/a.yaml", configMap("a", "k: two"), "far/a.yaml", configMap("a", "k: two"))
	b.argoApplies("near", "a", `"k":"one"`)
	for _, name := range []string{"near", "far"} {
		b.argoApp(name, "")
		b.argoWrites(name, "spec: {destination: {server: null, name: cluster-"+name+"}}")
		b.argoLists(name, revision, "a")
	}
	p := b.attach("near", "far")
	p.awaitFates("near", "ConfigMap/a .data.k change")
	p.await("far", "that its objects are elsewhere", func(app *App) bool {
		return len(app.Resources) == 0 && strings.Contains(fmt.Sprint(app.Warnings), "cluster-far")
	})
}
