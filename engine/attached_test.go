package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/kinds"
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
		"a sealed value or variable costs only itself":                  fluxSealed,
		"an Application under ksops is compared in part":                argoSealed,
		"a sparse checkout hides the other files":                       fluxSparseCheckout,
		"a Kustomization is steered through its resource":               fluxActions,
		"repository Secrets are read only on request":                   repositorySecrets,
		"an emergency patch pauses the app, even with self-heal off":    emergencyPatch,
		"a pause that was made by hand is exempted too":                 pausedByHand,
		"a hook of ours leaves a live app's hook alone":                 foreignHook,
		"a wait for Argo CD ends in that very sync's result":            argoWait,
		"a hub's apps are followed into a spoke":                        hubAndSpoke,
		"a named destination may be this cluster":                       namedDestination,
		"without a comparison, the verdict is Argo CD's own":            verdictOnly,
		"last-applied-configuration stands in for a plugin":             lastAppliedStandsIn,
		"without any baseline, hand edits still show":                   handEditsWithoutABaseline,
		"Flux's artifact stands in for a private repository":            artifactStandsIn,
		"an ExternalArtifact is rendered":                               externalArtifact,
		"keep spares a commit that Argo CD has not synced":              argoKeepSparesACommit,
		"and one that Flux has not applied":                             fluxKeepSparesACommit,
		"a rule in Git holds against Argo CD's syncs":                   argoRuleInGit,
		"keep leaves Flux's variables alone":                            fluxKeep,
		"blame follows Flux's variables, values and patches":            fluxBlame,
		"a HelmRelease is compared with its stored release":             fluxRelease,
		"its next upgrade is foretold":                                  fluxUpgrade,
		"a pause stops a ResourceSet that would undo it":                pauseUnderAResourceSet,
		"a resume waits until Argo CD has the fix":                      argoResumeRefreshes,
		"a pause does not expire before that":                           argoPauseOutlastsTheCache,
		"a resume waits until Flux's source has the fix":                fluxResumeRefreshes,
		"a resume asks Argo CD's source":                                argoResumeAsksTheSource,
		"a resume asks Flux's source, and repeats its caveats":          fluxResumeAsksTheSource,
		"a pause does not expire over a commit that nobody polled":      argoPauseOutlastsAPush,
		"a patch says when it is reverted":                              patchNamesItsThreat,
		"a rule is exempted from a set, and read back":                  ruleUnderASet,
		"a rule does not detach a Kustomization from its parent":        ruleUnderAKustomization,
		"a finalizer that holds up Argo CD's prune is named":            argoFinalizer,
		"so is one on an object that Flux lists":                        fluxFinalizer,
		"and one on an object that Flux has forgotten":                  fluxLeftover,
		"a rule is shown where it is stored":                            argoRulePlaces,
		"self-heal comes back on":                                       argoSelfHeals,
		"what Argo CD only warns of keeps the diff":                     argoOnlyWarns,
		"an app outside Argo CD's namespace has another name":           argoOutsideItsNamespace,
		"another installation's object is taken only on a yes":          anotherInstallation,
		"an app with a named destination keeps what it lists":           namedDestinationIsRespected,
		"events do not need those of the Application's namespace":       eventsWithoutTheAppsNamespace,
		"Flux's own finalizer is no difference":                         fluxBookkeeping,
		"a controller without replicas is in the handover":              fluxScaledToZero,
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
		_, listed := p.loop.Clusters.All()[0].Controllers.OwnerOf(t.Context(), kinds.ConfigMap.Key(b.ns, "moved"), nil)
		apps, _ := p.catalog.Known(t.Context())
		return listed && slices.Contains(apps, b.id("base"))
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
	app := p.wantBaseline("hidden", BaselineApplied, false)
	if app.Driver != DriverArgoCD || app.Sync != SyncUnknown || app.Health != Healthy || !strings.Contains(app.Warnings[0], "Ask for list, watch and patch on applications.argoproj.io") {
		t.Errorf("the inferred app is %+v", app)
	}
	p.wantRefusal(Pause{App: app.ID}, "cannot pause")
	if _, err := p.History(t.Context(), app.ID); fault.From(err, fault.Observe) == nil || fault.From(err, fault.Observe).Cause != fault.RBAC {
		t.Errorf("its history is not unknown, but gives %v", err)
	}

	b.argoApplies("hidden", "b", `"k":"theirs"`)
	p.await("hidden", "its second object", func(app *App) bool { return len(app.Resources) == 2 })
	b.Apply(t, "argocd-controller", b.ns, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {app.kubernetes.io/instance: by-label}}}")
	p.awaitFates("by-label", "ConfigMap/c unknown")
	b.Apply(t, "argocd-controller", b.ns, "{apiVersion: v1, kind: ConfigMap, metadata: {name: d, labels: {app.kubernetes.io/instance: release, argocd.argoproj.io/instance: by-own-label}}}")
	p.awaitFates("by-own-label", "ConfigMap/d unknown")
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
