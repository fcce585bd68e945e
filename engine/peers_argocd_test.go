package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

const (
	argoNS     = testenv.ArgoNamespace
	argoGlobal = `resource.customizations.ignoreDifferences.ConfigMap: "jsonPointers: [/data/global]"`
)

func TestRealArgoCD(t *testing.T) {
	program := testenv.Program(t, "ARGOCD_BIN")
	c := testenv.Fresh(t)
	c.StartArgoCD(t, program, argoGlobal)
	tests := map[string]func(argoBench){
		"an ignored field is overwritten, unless the offer is taken":    argoOverwritesIgnored,
		"with self-heal off a hotfix lasts until the next commit":       argoRevertsOnCommit,
		"refresh, sync, prune, rollback and resume":                     argoIsSteered,
		"a revert makes a rollback last":                                argoRollbackLasts,
		"a cancel and a pause end a running sync":                       argoTerminates,
		"its failures have their phases and causes":                     argoFails,
		"a hotfix under a paused ApplicationSet child lasts a minute":   argoSetChild,
		"a pause holds under a parent app":                              argoAppChild,
		"a pause holds under a set whose parent app manages itself":     argoGrandchild,
		"our engine refuses its objects, and the namespace infers them": argoIsRespected,
		"a resume never brings back the commit that it has cached":      argoHasTheFixOnResume,
		"a resume shows a commit that nobody has polled":                argoResumeShowsAPush,
		"an app in another namespace renders under its longer name":     argoRendersAway,
		"a sync past its cached commit is not undone":                   argoHasTheFixOnSync,
		"a rule lasts on an ApplicationSet child":                       argoRuleOnSetChild,
		"what it only warns of keeps the diff":                          argoTolerates,
		"commits have their authors, and the handover its items":        argoHandover,
	}
	for name, spec := range map[string]struct{ folder, source, options string }{
		"guestbook":              {folder: "example-apps/guestbook"},
		"sock-shop":              {folder: "example-apps/sock-shop"},
		"sock-shop, server-side": {folder: "example-apps/sock-shop", options: "ServerSideApply=true"},
		"kustomize-guestbook":    {folder: "example-apps/kustomize-guestbook", source: "kustomize: {nameSuffix: -x, commonLabels: {team: a}}"},
		"helm-guestbook":         {folder: "example-apps/helm-guestbook", source: "helm: {valueFiles: [values-production.yaml], parameters: [{name: replicaCount, value: '2'}]}"},
		"helm-hooks":             {folder: "example-apps/helm-hooks"},
		"pre-post-sync":          {folder: "example-apps/pre-post-sync"},
		"sync-waves":             {folder: "example-apps/sync-waves"},
		"podinfo's chart":        {folder: "podinfo/charts/podinfo", source: "helm: {valuesObject: {redis: {enabled: true}}}"},
		"podinfo's overlay":      {folder: "podinfo/deploy/overlays/dev"},
	} {
		tests["the verdicts agree on "+name] = func(b argoBench) { b.agreesOn(spec.folder, spec.source, spec.options) }
	}
	for _, folder := range []string{"example-apps/sock-shop", "podinfo/charts/podinfo"} {
		tests["without a login, what was last applied stands for "+folder] = func(b argoBench) { b.withoutALogin(folder) }
	}
	for name, incident := range incidents {
		tests[name] = func(b argoBench) {
			b.commit("shop/all.yaml", incident.source)
			b.create("shop", "", automated)
			b.seeSynced()
			incident.solve(b.peerBench)
		}
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newPeerBench(t, c)
			b.publish = argoBench{b}.refresh
			test(argoBench{b})
		})
	}
}

type argoBench struct{ *peerBench }

func (b argoBench) spec(path, source, policy string) string {
	return fmt.Sprintf(`{project: default, source: {repoURL: %q, targetRevision: main, path: %s, %s},
    destination: {server: "https://kubernetes.default.svc", namespace: %s}, syncPolicy: {%s}}`, b.url, path, source, b.ns, policy)
}

func (b argoBench) manifest(name, spec string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: %s}\nspec: %s\n", name, argoNS, spec)
}

// set is an ApplicationSet that generates the app which is named after the bench's namespace.
func (b argoBench) set() string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  generators: [{list: {elements: [{app: %[1]s}]}}]
  template:
    metadata: {name: "{{app}}"}
    spec: %[3]s
`, b.ns, argoNS, strings.ReplaceAll(b.spec("shop", "", automated), "\n", ""))
}

// create makes an Application that is named after the bench's namespace, and opens it.
func (b argoBench) create(path, source, policy string) {
	b.Apply(b.t, "installer", argoNS, b.manifest(b.ns, b.spec(path, source, policy)))
	b.open(argoNS, b.ns)
}

func (b argoBench) openOnceCreated() {
	testenv.Eventually(b.t, "the Application", func() bool { return b.Get(b.t, argoNS, "applications.argoproj.io/"+b.ns) != nil })
	b.open(argoNS, b.ns)
}

// refresh lets an earlier one end first, since Argo CD would take that for the answer to both.
func (b argoBench) refresh() {
	testenv.Eventually(b.t, "the last refresh to end", func() bool {
		return b.Get(b.t, b.app.Namespace, "applications.argoproj.io/"+b.app.Name).GetAnnotations()["argocd.argoproj.io/refresh"] == ""
	})
	b.do(Refresh{App: b.app})
}

func (b argoBench) sync(sync Sync) {
	b.t.Helper()
	sync.App = b.app
	b.do(sync)
	// Argo CD parses the cluster's schema anew for each object, which a busy machine takes minutes over.
	ctx, cancel := context.WithTimeout(b.t.Context(), 5*patience)
	defer cancel()
	_ = b.loop.Changes.Until(ctx, func() bool { return !b.named(b.app.Name).Phases.Apply.Running })
	if app := b.named(b.app.Name); app.Phases.Apply.Running || app.Operation == nil || app.Operation.Problem != nil {
		b.t.Fatalf("the sync is %+v", app.Operation)
	}
}

// wantAgreement holds our verdict on each object against the one in the Application's status.
func (b argoBench) wantAgreement(want SyncStatus) {
	b.t.Helper()
	b.current()
	b.publish()
	var ours, theirs map[ObjectID]string
	defer func() {
		for key := range ours {
			if ours[key] != theirs[key] {
				b.t.Logf("%s: we say %s, and Argo CD %s", key, ours[key], theirs[key])
			}
		}
	}()
	b.see("Argo CD's verdicts", func(app *App) bool {
		state := b.controllerState(b.app)
		ours, theirs = map[ObjectID]string{}, state.Objects
		for _, resource := range app.Resources {
			ours[resource.ID] = string(resource.Sync)
		}
		return app.Settled && app.Sync == want && state.Sync == string(want) && app.Commit != nil && maps.Equal(ours, theirs)
	})
}

func (b argoBench) agreesOn(folder, source, options string) {
	top, _, _ := strings.Cut(folder, "/")
	b.repo.Copy(testenv.Corpus(b.t, top), top)
	b.repo.Commit("Add the app")
	b.create(folder, source, "syncOptions: [Validate=false, "+options+"]")
	b.wantAgreement(OutOfSync)
	b.wantFatesComeTrue(func() { b.sync(Sync{}) })
	b.wantAgreement(Synced)
	b.see("the same health", func(app *App) bool { return string(app.Health) == b.controllerState(b.app).Health })
	b.meddle()
	b.current()
	b.wantAgreement(b.named(b.app.Name).Sync)
	b.wantFatesComeTrue(func() { b.sync(Sync{}) })
	b.wantAgreement(Synced)
}

func argoOverwritesIgnored(b argoBench) {
	b.commit("shop/a.yaml", configMap("a", "k: one, tuned: x, global: x, dropped: x"))
	b.create("shop", "", "")
	b.sync(Sync{})
	added := b.do(AddRules{App: b.app, Rules: []Rule{{Kind: "ConfigMap", Pointers: []string{"/data/tuned"}}}})
	tune := func() {
		b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", "data: {tuned: hot, global: hot, added: hot}")
	}
	tune()
	b.wantAgreement(Synced)
	b.push("shop/a.yaml", configMap("a", "k: two, tuned: x, global: x"))
	b.wantFatesComeTrue(func() { b.sync(Sync{}) })
	b.wantShown("map[added:hot global:x k:two tuned:x]", "configmap/a", "data")

	b.do(added.Next[0].Action)
	tune()
	b.push("shop/a.yaml", configMap("a", "k: three, tuned: x, global: x"))
	b.wantFatesComeTrue(func() { b.sync(Sync{}) })
	b.wantShown("map[added:hot global:hot k:three tuned:hot]", "configmap/a", "data")
}

func argoRevertsOnCommit(b argoBench) {
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.create("shop", "", automated)
	b.seeSynced()
	b.do(Pause{App: b.app, SelfHealOnly: true})
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hot, added: hot}")
	b.wantAgreement(OutOfSync)
	app := b.awaitFates(b.app.Name, "ConfigMap/a .data.k revert", "ConfigMap/a .data.added stay")
	if told := fmt.Sprint(app.Resources[0].Fields); !strings.Contains(told, "next commit") {
		b.t.Errorf("no word of the trap: %s", told)
	}
	b.throughout(5*time.Second, "the hotfix is there", func() bool { return b.text("configmap/a", "data", "k") == "hot" })
	b.wantFatesComeTrue(func() {
		b.push("README", "Nothing to do with the app.")
		b.seeSynced()
	})

	b.do(Resume{App: b.app, SelfHealOnly: true})
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hot}")
	b.awaitValue("one", "configmap/a", "data", "k")
}

func argoIsSteered(b argoBench) {
	first := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"), "shop/old.yaml", configMap("old", "k: one"))
	// In a namespace of its own, where its name in the tracking id is another.
	b.Apply(b.t, "installer", b.ns, strings.Replace(b.manifest("shop", b.spec("shop", "", "")), "namespace: "+argoNS, "namespace: "+b.ns, 1))
	b.open(b.ns, "shop")
	b.do(Sync{App: b.app, Wait: true})
	b.wantAgreement(Synced)

	second := b.push("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", configMap("b", "k: two"), "shop/old.yaml", "")
	b.wantAgreement(OutOfSync)
	b.sync(Sync{Objects: []ObjectID{kinds.ConfigMap.Key(b.ns, "a")}})
	b.awaitFates("shop", "ConfigMap/b .data.k change", "ConfigMap/old prune")
	b.wantFatesComeTrue(func() { b.sync(Sync{Prune: true}) })
	b.seeSynced()
	if history, err := b.History(b.context(), b.app); err != nil || len(history) != 2 || history[0].Revision != second || history[0].By != b.user.Name {
		b.t.Errorf("the history is %+v, %v", history, err)
	}
	if events, err := b.Events(b.context(), b.app, ObjectID{}); err != nil || !strings.Contains(fmt.Sprint(events), "OperationCompleted") {
		b.t.Errorf("the events are %+v, %v", events, err)
	}

	b.Patch(b.t, "installer", b.ns, "applications.argoproj.io/shop", "spec: {syncPolicy: {"+automated+"}}")
	b.see("auto-sync", func(app *App) bool { return app.AutoSync })
	rollback := Rollback{App: b.app, Revision: first[:8]}
	if preview := b.preview(rollback); len(preview.Resources) != 3 || len(preview.Warnings) > 0 {
		b.t.Errorf("the rollback's preview is %+v", preview)
	}
	b.do(rollback)
	b.awaitValue("one", "configmap/old", "data", "k")
	b.awaitValue("one", "configmap/a", "data", "k")
	b.wantAgreement(OutOfSync)
	b.throughout(5*time.Second, "it is rolled back", func() bool { return b.text("configmap/a", "data", "k") == "one" })
	b.do(Resume{App: b.app})
	b.seeSynced()
}

func argoTerminates(b argoBench) {
	b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/hook.yaml", `apiVersion: batch/v1
kind: Job
metadata: {name: slow, annotations: {argocd.argoproj.io/hook: PreSync}}
spec:
  template:
    metadata: {annotations: {sandbox.reconsole.dev/run-for: 1h}}
    spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}
`)
	waitsForHook := func(app *App) bool {
		return app.Phases.Apply.Running && app.Operation != nil && slices.ContainsFunc(app.Operation.Steps, func(s Step) bool { return s.Hook && s.State == StepWaiting })
	}
	b.create("shop", "", automated)
	b.see("the hook", waitsForHook)
	b.do(Cancel{App: b.app})
	b.see("the sync's end", func(app *App) bool { return !app.Phases.Apply.Running && app.Operation.Problem != nil })

	b.do(Sync{App: b.app})
	b.see("the hook again", waitsForHook)
	b.do(Pause{App: b.app, Reason: "incident"})
	if app := b.named(b.app.Name); app.Phases.Apply.Running || b.Get(b.t, b.ns, "configmap/a") != nil {
		b.t.Errorf("the sync went on: %+v", app.Operation)
	}
}

func argoFails(b argoBench) {
	fails := func(phase fault.Phase, cause fault.Cause) {
		b.t.Helper()
		b.publish()
		b.see(fmt.Sprint(phase, " failing for ", cause), func(app *App) bool {
			problem := api.PhaseOf(&app.Phases, phase).Problem
			return app.Loop == Broken && problem != nil && problem.Cause == cause
		})
	}
	b.commit("elsewhere/a.yaml", configMap("a", "k: one"))
	b.create("shop", "", "")
	fails(fault.Read, fault.NotFound)
	b.commit("shop/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: [\n")
	fails(fault.Diff, fault.Render)
	b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/kustomization.yaml", "resources: [absent.yaml]")
	fails(fault.Diff, fault.Render)
	b.push("shop/a.yaml", configMap("a", "'no key': one"), "shop/kustomization.yaml", "")
	b.wantAgreement(OutOfSync)
	b.do(Sync{App: b.app})
	fails(fault.Apply, fault.Validation)
	b.push("shop/a.yaml", "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}")
	b.do(Sync{App: b.app})
	fails(fault.Observe, fault.MissingCRD)
	b.push("shop/a.yaml", configMap("a", "k: one"))
	b.sync(Sync{})
	b.see("its recovery", func(app *App) bool { return app.Loop == Running && app.Sync == Synced })

	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer guarded.Close()
	b.Patch(b.t, "installer", argoNS, "applications.argoproj.io/"+b.ns, "spec: {source: {repoURL: "+guarded.URL+"/shop.git}}")
	fails(fault.Read, fault.Credentials)
	guarded.Close()
	fails(fault.Read, fault.Network)
}

// wantPauseHolds makes a hotfix under a pause, keeps all that manages the app busy for a while, and resumes from another console.
func (b argoBench) wantPauseHolds(lasting time.Duration, parents ...string) {
	b.openOnceCreated()
	b.seeSynced()
	own := "applications.argoproj.io/" + b.ns
	state := func() (all string) {
		for _, ref := range append(parents, own) {
			object := b.Get(b.t, argoNS, ref)
			// Its controller fills in a set's generators.
			unstructured.RemoveNestedField(object.Object, "spec", "generators")
			all += fmt.Sprintln(object.Object["spec"], object.GetAnnotations()["reconsole.dev/pause"])
		}
		return all
	}
	before := state()
	b.Patch(b.t, "kubectl-patch", argoNS, own, "spec: {syncPolicy: {automated: {selfHeal: false}}}")
	testenv.Eventually(b.t, "a parent undoes a change without an exemption", func() bool { return state() == before })

	b.do(Patch{App: b.app, Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true, Reason: "incident"})
	b.Patch(b.t, "teammate", argoNS, own, "metadata: {annotations: {note: for a parent to remove}}")
	b.push("shop/later.yaml", configMap("later", "k: one"))
	for _, ref := range parents {
		if name, isApp := strings.CutPrefix(ref, "applications.argoproj.io/"); isApp {
			parent := AppID{Context: "sandbox", Namespace: argoNS, Name: name}
			p := b.start(Once, parent.String())
			testenv.Eventually(b.t, "a sync of the parent", func() bool { _, err := p.try(Sync{App: parent}, true); return err == nil })
		} else {
			b.Patch(b.t, "teammate", argoNS, ref, `metadata: {annotations: {argocd.argoproj.io/application-set-refresh: "true"}}`)
		}
	}
	b.throughout(lasting, "the hotfix and the pause are there", func() bool {
		return strings.Contains(b.shown("deployment/web", "spec"), "web:hotfix") && b.named(b.ns).Pause != nil
	})

	b.stop()
	b.user = b.User(b.t, b.ns)
	b.open(argoNS, b.ns)
	b.do(Resume{App: b.app})
	b.seeSynced()
	if after := state(); after != before {
		b.t.Errorf("resuming left\n%swant\n%s", after, before)
	}
}

func argoSetChild(b argoBench) {
	b.commit("shop/web.yaml", deployment("web", "web:1"))
	b.Apply(b.t, "installer", argoNS, b.set())
	b.wantPauseHolds(time.Minute, "applicationsets.argoproj.io/"+b.ns)
}

func argoAppChild(b argoBench) {
	root := b.ns + "-root"
	b.commit("shop/web.yaml", deployment("web", "web:1"), "root/child.yaml", b.manifest(b.ns, b.spec("shop", "", automated)))
	b.Apply(b.t, "installer", argoNS, b.manifest(root, b.spec("root", "", automated)))
	b.wantPauseHolds(20*time.Second, "applications.argoproj.io/"+root)
}

func argoGrandchild(b argoBench) {
	root := b.ns + "-root"
	itself := b.manifest(root, b.spec("root", "", automated))
	b.commit("shop/web.yaml", deployment("web", "web:1"), "root/set.yaml", b.set(), "root/root.yaml", itself)
	b.Apply(b.t, "installer", argoNS, itself)
	b.wantPauseHolds(20*time.Second, "applications.argoproj.io/"+root, "applicationsets.argoproj.io/"+b.ns)
}

func argoIsRespected(b argoBench) {
	b.commit("shop/a.yaml", configMap("a", "k: theirs"), "ours/a.yaml", configMap("a", "k: ours"))
	b.create("shop", "", automated)
	b.seeSynced()
	b.start(Once, b.file(b.application("ours", "ours", ""))).wantRefusal(Sync{App: b.id("ours")}, b.app.String())
	b.wantShown("theirs", "configmap/a", "data")

	b.user = b.RestrictedUser(b.t, b.ns)
	b.Grant(b.t, b.user, b.ns, testenv.Rule("", "*", "*"))
	p := b.start(Console)
	p.wantBaseline(b.ns, BaselineApplied, false)
	b.push("shop/b.yaml", configMap("b", "k: theirs"))
	p.await(b.ns, "its second object", func(app *App) bool { return len(app.Resources) == 2 })
}

// watchImages returns a function that lists each image that the Deployment web has had since this call.
func (b argoBench) watchImages() func() []string {
	watch, err := b.Cluster.Client.AppsV1().Deployments(b.ns).Watch(b.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=web"})
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(watch.Stop)
	return func() (images []string) {
		// This mark comes after all that has happened so far.
		b.Patch(b.t, "tester", b.ns, "deployment/web", "metadata: {labels: {watched: done}}")
		for event := range watch.ResultChan() {
			web := event.Object.(*appsv1.Deployment)
			if images = slices.Compact(append(images, web.Spec.Template.Spec.Containers[0].Image)); web.Labels["watched"] != "" {
				return images
			}
		}
		b.t.Fatal("the watch has ended")
		return nil
	}
}

// deployBad has Argo CD apply and cache a bad commit. Nothing but reconsole asks it to refresh after that.
func (b argoBench) deployBad() (revision string) {
	b.publish = func() {}
	revision = b.commit("shop/web.yaml", deployment("web", "web:bad-config"))
	b.create("shop", "", automated)
	b.seeSynced()
	return revision
}

// wantOnly waits until Argo CD has the newest commit and has had time to act on it.
func (b argoBench) wantOnly(images func() []string, want ...string) {
	head := b.repo.Git("rev-parse", "HEAD")
	b.see("Argo CD at rest", func(*App) bool {
		state := b.controllerState(b.app)
		return state.Revision == head && state.Sync == "Synced" && !state.Busy
	})
	b.throughout(10*time.Second, "it stays at that commit", func() bool { return b.controllerState(b.app).Revision == head })
	if got := images(); !slices.Equal(got, want) {
		b.t.Errorf("the Deployment has had the images %q; want %q", got, want)
	}
}

func argoHasTheFixOnResume(b argoBench) {
	bad := b.deployBad()
	patched := b.do(Patch{App: b.app, Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true})
	images := b.watchImages()
	b.keep(patched.Next[0].Action.(Keep))
	if cached := b.controllerState(b.app).Revision; cached != bad || b.named(b.app.Name).SafeToResume() {
		b.t.Fatalf("Argo CD has %s, and the bad commit is %s; resuming is safe: %t", cached, bad, b.named(b.app.Name).SafeToResume())
	}
	if _, err := b.try(Resume{App: b.app}, false); err != nil {
		b.t.Fatal(err)
	}
	b.wantOnly(images, "web:hotfix")
}

func argoResumeShowsAPush(b argoBench) {
	b.deployBad()
	p, resume := b.unpolled(Console, b.app.Namespace+"/"+b.app.Name), Resume{App: b.app}
	p.do(Pause{App: b.app})
	harmless := p.preview(resume)
	b.commit("shop/web.yaml", deployment("web", "web:pushed"))
	if _, err := p.Commit(p.context(), harmless, true); !errors.Is(err, ErrPreviewStale) {
		b.t.Fatalf("after a push, committing the old preview gave %v", err)
	}
	if got := writtenBy(p.preview(resume)); got != "update web" {
		b.t.Fatalf("the resume writes %q", got)
	}
	p.do(resume)
	testenv.Eventually(b.t, "the previewed image", func() bool { return strings.Contains(b.shown("deployment/web", "spec"), "web:pushed") })
}

func argoHasTheFixOnSync(b argoBench) {
	b.deployBad()
	images := b.watchImages()
	b.push("shop/web.yaml", deployment("web", "web:fixed"))
	// Argo CD may follow its first sync with a needless heal.
	testenv.Eventually(b.t, "the sync's turn", func() bool { _, err := b.try(Sync{App: b.app}, false); return err == nil })
	b.wantOnly(images, "web:bad-config", "web:fixed")
}

func argoRuleOnSetChild(b argoBench) {
	set, own := "applicationsets.argoproj.io/"+b.ns, "applications.argoproj.io/"+b.ns
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.Apply(b.t, "installer", argoNS, b.set())
	b.openOnceCreated()
	b.seeSynced()
	spec := func(ref string) string { return fmt.Sprint(b.Get(b.t, argoNS, ref).Object["spec"]) }
	rule := Rule{Kind: "ConfigMap", Pointers: []string{"/data/k"}}
	b.do(AddRules{App: b.app, Rules: []Rule{rule}})
	b.do(Pause{App: b.app, SelfHealOnly: true})
	b.do(Resume{App: b.app, SelfHealOnly: true})
	b.Patch(b.t, "teammate", argoNS, set, `metadata: {annotations: {argocd.argoproj.io/application-set-refresh: "true"}}`)
	b.throughout(10*time.Second, "the rule is there, and self-heal is on", func() bool {
		return strings.Contains(spec(own), "/data/k") && strings.Contains(spec(own), "selfHeal:true")
	})
	if b.do(RemoveRule{App: b.app, Rule: rule}); strings.Contains(spec(own)+spec(set), "ignore") {
		b.t.Errorf("removing the rule left %s and %s", spec(own), spec(set))
	}
}

func argoTolerates(b argoBench) {
	twice := deployment("web", "web:1") + "        env: [{name: A, value: first}, {name: A, value: last}]\n"
	b.commit("shop/web.yaml", twice, "shop/a.yaml", configMap("a", "k: first")+"---\n"+annotated(configMap("a", "k: last"), argoPrefix+"sync-wave: soon"))
	b.create("shop", "", "syncOptions: [Prune=maybe]")
	b.Patch(b.t, "installer", argoNS, "applications.argoproj.io/"+b.ns, "spec: {ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [spec/template]}]}")
	b.sync(Sync{})
	b.wantAgreement(Synced)
	b.Patch(b.t, "kubectl-set", b.ns, "deployment/web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]`)
	b.wantAgreement(OutOfSync)
	b.push("shop/web.yaml", twice+"        misspelt: true\n")
	b.sync(Sync{})
	b.wantAgreement(OutOfSync)
}

func argoRendersAway(b argoBench) {
	b.commit("shop/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}",
		"shop/templates/a.yaml", configMap("a", `app: "{{ .Values.app }}", release: "{{ .Release.Name }}"`),
		"shop/.argocd-source-"+b.ns+"_shop.yaml", "helm: {parameters: [{name: app, value: $ARGOCD_APP_NAME}]}")
	b.Apply(b.t, "installer", b.ns, strings.Replace(b.manifest("shop", b.spec("shop", "", "syncOptions: [Replace=true]")), "namespace: "+argoNS, "namespace: "+b.ns, 1))
	b.open(b.ns, "shop")
	b.sync(Sync{})
	b.wantAgreement(Synced)
	b.wantShown("map[app:"+b.ns+"_shop release:shop]", "configmap/a", "data")
	b.push("shop/templates/a.yaml", configMap("a", "app: other, release: shop"))
	b.awaitFates("shop", "ConfigMap/a .data.app change")
}
