package engine

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func jobManifest(name, image, extra string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "%s"}]}}
  %s
`, name, image, extra)
}

func inWave(manifest string, wave int) string {
	return annotated(manifest, fmt.Sprintf(`%ssync-wave: "%d"`, argoPrefix, wave))
}

func asHook(manifest, stage, policy string) string {
	return annotated(manifest, fmt.Sprintf("%[1]shook: %[2]s, %[1]shook-delete-policy: %[3]s", argoPrefix, stage, policy))
}

var generatedSuffix = regexp.MustCompile(`(upgrade-sql-schema).*`)

func TestTheExampleAppsSyncInOrder(t *testing.T) {
	root := testenv.Corpus(t, "example-apps")
	for name, want := range map[string]string{
		"sync-waves":          "create upgrade-sql-schema, patch backend, patch backend, patch maint-page-up, patch frontend, patch frontend, patch maint-page-down",
		"helm-hooks":          "create upgrade-sql-schema, patch maint-page-up, patch frontend, patch frontend, patch maint-page-down",
		"pre-post-sync":       "patch pre-post-sync-before, patch pre-post-sync-kustomize-guestbook-ui, patch pre-post-sync-kustomize-guestbook-ui, patch pre-post-sync-after, delete pre-post-sync-before, delete pre-post-sync-after",
		"helm-guestbook":      "patch helm-guestbook, patch helm-guestbook",
		"kustomize-guestbook": "patch kustomize-guestbook-ui, patch kustomize-guestbook-ui",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			p := b.start(Once, filepath.Join(root, name))
			p.do(Sync{App: b.id(name), Wait: true})
			writes := b.writesTo("jobs", "replicasets", "deployments", "services")
			for i, write := range writes {
				// The audit log has no name for an object that the server names.
				if writes[i] = generatedSuffix.ReplaceAllString(write, "$1"); write == "create " {
					writes[i] += "upgrade-sql-schema"
				}
			}
			if got, app := strings.Join(writes, ", "), p.named(name); got != want || app.Sync != Synced || app.Health != Healthy {
				t.Errorf("it is %s and %s after\n%s, want\n%s", app.Sync, app.Health, got, want)
			}
		})
	}
	t.Run("blue-green says that it lacks its CRD", func(t *testing.T) {
		b := newBench(t)
		_, err := b.start(Once, filepath.Join(root, "blue-green")).try(Sync{App: b.id("blue-green")}, true)
		if problem := fault.From(err, fault.Apply); problem == nil || problem.Cause != fault.MissingCRD || !strings.Contains(problem.Message, "Rollout") {
			t.Errorf("got %+v", problem)
		}
	})
}

func TestAWaveWaitsForHealthUntilANewCommitArrives(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", inWave(deployment("web", "web:bad"), 1), "shop/late.yaml", inWave(configMap("late", "k: one"), 2))
	p := b.start(Headless, b.shop(automated))
	app := p.await("shop", "the wait", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })
	if b.Get(t, b.ns, "configmap/late") != nil || app.LastAppliedRevision != "" {
		t.Fatal("wave 2 did not wait for wave 1")
	}
	p.awaitSynced("shop", b.commit("shop/web.yaml", inWave(deployment("web", "web:1"), 1)))

	// The Deployment's status is healthy, but of the generation before.
	b.commit("shop/web.yaml", inWave(deployment("web", "web:bad2"), 1), "shop/late.yaml", inWave(configMap("late", "k: two"), 2))
	p.await("shop", "the second wait", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })
	p.do(Cancel{App: b.id("shop")})
	if got, app := b.text("configmap/late", "data", "k"), p.named("shop"); got != "one" || app.Operation.Problem == nil || app.Phases.Apply.Running {
		t.Errorf("wave 2 holds %q after a cancel, and the operation is %+v", got, app.Operation)
	}
}

func TestAWaitEndsAtTheTimeOutAndRunsSyncFailHooks(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", deployment("web", "web:bad"), "shop/late.yaml", inWave(configMap("late", "k: v"), 1),
		"shop/alarm.yaml", asHook(configMap("alarm", "k: v"), "SyncFail", "BeforeHookCreation"))
	p := b.start(Once, b.shop(""))
	// However slow the machine, the second sync has only the wait left.
	p.do(Sync{App: b.id("shop"), Objects: []ObjectID{{Group: "apps", Kind: "Deployment", Namespace: b.ns, Name: "web"}}})
	if written := b.writesTo("configmaps", "deployments"); !slices.Equal(written, []string{"patch web"}) {
		t.Fatalf("syncing one object wrote %v", written)
	}
	_, err := p.try(Sync{App: b.id("shop"), Timeout: 5 * time.Second}, true)
	if problem := fault.From(err, fault.Apply); problem == nil || problem.Cause != fault.Timeout || b.Get(t, b.ns, "configmap/late") != nil || b.Get(t, b.ns, "configmap/alarm") == nil {
		t.Errorf("got %+v after the writes %v", problem, b.writesTo("configmaps"))
	}
}

func TestAFailedHookStopsTheSyncAndIsRetriedAsOftenAsAllowed(t *testing.T) {
	b := newBench(t)
	b.commit("shop/migrate.yaml", asHook(jobManifest("migrate", "migrate:crash", ""), "PreSync", "HookFailed"), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Headless, b.shop(automated+", retry: {limit: 1, backoff: {duration: 100ms}}"))
	p.await("shop", "two failures", func(app *App) bool { return slices.Equal(app.Phases.Apply.Recent, []bool{false, false}) })
	if b.Get(t, b.ns, "configmap/a") != nil {
		t.Error("the sync went on after its PreSync hook had failed")
	}
	p.awaitSynced("shop", b.commit("shop/migrate.yaml", asHook(jobManifest("migrate", "migrate:1", ""), "PreSync", "HookFailed")))
	want := []string{"patch migrate", "delete migrate", "patch migrate", "delete migrate", "patch migrate"}
	if got := b.writesTo("jobs"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	testenv.Eventually(t, "the heal", func() bool { return b.text("configmap/a", "data", "k") == "v" })
	if got := b.writesTo("jobs"); !slices.Equal(got, want) {
		t.Errorf("a heal ran a hook: %v", got)
	}
}

const chartManifest = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"

func TestHelmHooksRunAtTheirOwnEvents(t *testing.T) {
	b := newBench(t)
	helmHook := func(name, event string) string { return annotated(configMap(name, "k: v"), "helm.sh/hook: "+event) }
	b.commit("shop/Chart.yaml", chartManifest, "shop/templates/all.yaml",
		strings.Join([]string{helmHook("database", "pre-install"), helmHook("migrate", "pre-upgrade"), helmHook("farewell", "pre-delete"), configMap("a", "k: v")}, "---\n"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	p.do(Sync{App: b.id("shop")})
	if got, want := b.writesTo("configmaps"), []string{"patch database", "patch a", "patch migrate"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if warnings := strings.Join(p.named("shop").Warnings, "\n"); !strings.Contains(warnings, "farewell: the hook pre-delete is not supported") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestRandomChartOutputIsLookedUpOrElseNeverHealed(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/Chart.yaml", chartManifest, "shop/templates/a.yaml", configMap("a", "k: v"), "shop/templates/secrets.yaml", `
{{- $old := lookup "v1" "Secret" .Release.Namespace "looked-up" }}
apiVersion: v1
kind: Secret
metadata: {name: looked-up}
data: {password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }} }
---
apiVersion: v1
kind: Secret
metadata: {name: random}
data: {password: {{ randAlphaNum 12 | b64enc }} }
`)
	target := b.shop(automated)
	p := b.start(Headless, target)
	p.awaitSynced("shop", first)
	p.stop()
	written := b.writesTo("secrets")

	p = b.start(Headless, target)
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"k":"edited"}}`)
	testenv.Eventually(t, "the heal", func() bool { return b.text("configmap/a", "data", "k") == "v" })
	second := b.commit("shop/templates/a.yaml", configMap("a", "k: two"))
	app := b.awaitRetired(p, second)
	lookedUp, random := resourceNamed(app, "Secret/looked-up"), resourceNamed(app, "Secret/random")
	if now := b.writesTo("secrets"); !slices.Equal(now, written) || lookedUp.Sync != Synced || !strings.Contains(random.Note, "differently each time") {
		t.Errorf("wrote %v, then %v; looked-up is %s; random's note is %q", written, now, lookedUp.Sync, random.Note)
	}
}

func TestAChartFollowsWhatItLooksUp(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "operator", b.ns, configMap("outside", "k: one"))
	revision := b.commit("shop/Chart.yaml", chartManifest, "shop/templates/all.yaml",
		configMap("kept", `k: {{ dig "data" "k" "first" (lookup "v1" "ConfigMap" .Release.Namespace "kept") }}, fixed: x`)+"---\n"+
			configMap("copy", `k: {{ (lookup "v1" "ConfigMap" .Release.Namespace "outside").data.k }}`))
	b.start(Headless, b.shop(automated)).awaitSynced("shop", revision)

	b.Patch(t, "kubectl-patch", b.ns, "configmap/kept", "data: {k: rotated, fixed: edited}")
	testenv.Eventually(t, "the heal", func() bool { return b.text("configmap/kept", "data", "fixed") == "x" })
	b.wantLive(t, "configmap/kept", `"k":"rotated"`)
	b.Patch(t, "operator", b.ns, "configmap/outside", "data: {k: two}")
	testenv.Eventually(t, "the new answer", func() bool { return b.text("configmap/copy", "data", "k") == "two" })
}

func TestWhatAChartMakesOnlyWhileItIsAbsentIsNotPruned(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/Chart.yaml", chartManifest, "shop/templates/a.yaml", configMap("a", "k: one"), "shop/templates/once.yaml",
		`{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}`+"\n"+configMap("once", "k: v")+"{{ end }}")
	p := b.start(Headless, b.shop(automated))
	p.await("shop", "the first sync", func(app *App) bool { return app.LastAppliedRevision == first })
	app := b.awaitRetired(p, b.commit("shop/templates/a.yaml", configMap("a", "k: two")))
	if note := resourceNamed(app, "ConfigMap/once").Note; !strings.Contains(note, "because the chart finds it") || len(b.deletions()) > 0 {
		t.Errorf("its note is %q, and %v were deleted", note, b.deletions())
	}
}

func TestAJobIsRecreatedOnlyByChoiceAndOnlyForAnImmutableField(t *testing.T) {
	b := newBench(t)
	force := argoPrefix + `sync-options: "Force=true,Replace=true"`
	b.commit("shop/job.yaml", jobManifest("once", "job:1", ""), "shop/web.yaml", annotated(deployment("web", "web:1"), force))
	target := b.shop("")
	sync := func() *Problem {
		_, err := b.start(Once, target).try(Sync{App: b.id("shop")}, true)
		return fault.From(err, fault.Apply)
	}
	if problem := sync(); problem != nil {
		t.Fatal(problem)
	}
	b.commit("shop/job.yaml", jobManifest("once", "job:2", ""))
	if problem := sync(); problem == nil || problem.Cause != fault.Immutable || len(b.deletions()) > 0 {
		t.Fatalf("a changed Job gave %+v, and %v were deleted", problem, b.deletions())
	}
	b.commit("shop/job.yaml", annotated(jobManifest("once", "job:2", ""), force), "shop/web.yaml", annotated(deployment("web", `""`), force))
	if problem := sync(); problem == nil || problem.Cause != fault.Validation || !slices.Equal(b.deletions(), []string{"once"}) || b.Get(t, b.ns, "job/once") == nil {
		t.Errorf("got %+v, and %v were deleted; want the Job alone made again", problem, b.deletions())
	}
}

func TestAFinishedJobIsNotRunAgain(t *testing.T) {
	b := newBench(t)
	b.commit("shop/job.yaml", jobManifest("once", "job:1", "ttlSecondsAfterFinished: 0"), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Headless, b.shop(automated))
	p.await("shop", "the Job's expiry", func(app *App) bool { return resourceNamed(app, "Job/once").Note == "has run and expired" })
	p.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: two")))
	p.do(Sync{App: b.id("shop")})
	if got := b.writesTo("jobs"); len(got) != 1 {
		t.Errorf("the Job was written %v", got)
	}
}

func TestPruneLastWaitsForHealth(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/old.yaml", annotated(configMap("old", "k: v"), argoPrefix+"sync-options: PruneLast=true"), "shop/web.yaml", deployment("web", "web:1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.commit("shop/old.yaml", "", "shop/web.yaml", deployment("web", "web:bad"))
	p.await("shop", "the wait", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })
	if len(b.deletions()) > 0 {
		t.Fatal("it was pruned before the rest was healthy")
	}
	p.awaitSynced("shop", b.commit("shop/web.yaml", deployment("web", "web:2")))
	if !slices.Equal(b.deletions(), []string{"old"}) {
		t.Errorf("deleted %v", b.deletions())
	}
}

func TestReplaceAlsoDropsWhatWasAddedByHand(t *testing.T) {
	b := newBench(t)
	replaced := func(data string) string {
		return annotated(configMap("a", data), argoPrefix+"sync-options: Replace=true")
	}
	first := b.commit("shop/a.yaml", replaced("k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", `{"data":{"extra":"x"},"metadata":{"finalizers":["example.com/cleanup"]}}`)
	p.awaitSynced("shop", b.commit("shop/a.yaml", replaced("k: two")))
	b.wantLive(t, "configmap/a", "example.com/cleanup")
	if k, extra := b.text("configmap/a", "data", "k"), b.text("configmap/a", "data", "extra"); k != "two" || extra != "" || len(b.deletions()) > 0 {
		t.Errorf("k is %q and extra %q; deleted %v", k, extra, b.deletions())
	}
}

func TestReplaceLeavesAutoscaledReplicas(t *testing.T) {
	b := newBench(t)
	web := func(image string) string {
		return annotated(workload("web", "", "image: \""+image+"\""), argoPrefix+"sync-options: Replace=true")
	}
	b.commit("shop/web.yaml", web("web:1"), "shop/scaler.yaml", autoscalerFor("web", "minReplicas: 4"))
	target := b.shop("")
	b.start(Once, target).do(Sync{App: b.id("shop")})
	testenv.Eventually(t, "the autoscaler has scaled", func() bool { return b.shown("deployment/web", "spec", "replicas") == "4" })
	b.Patch(t, "kubectl-patch", b.ns, "deployment/web", "spec: {minReadySeconds: 7}")
	b.commit("shop/web.yaml", web("web:2"))
	b.start(Once, target).do(Sync{App: b.id("shop")})
	live := b.Get(t, b.ns, "deployment/web")
	if spec := fmt.Sprint(live.Object["spec"]); strings.Contains(spec, "minReadySeconds") || !strings.Contains(spec, "replicas:4") || !strings.Contains(spec, "web:2") {
		t.Errorf("the spec is %s", spec)
	}
}

func TestAClaimIsRecreatedOnlyOnAYes(t *testing.T) {
	b := newBench(t)
	claim := annotated(claimManifest, argoPrefix+"sync-options: Force=true")
	first := b.commit("shop/data.yaml", claim, "shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.commit("shop/data.yaml", strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1), "shop/a.yaml", configMap("a", "k: two"))
	p.await("shop", "the rest of the revision", func(app *App) bool {
		return b.text("configmap/a", "data", "k") == "two" && app.Settled && !app.Phases.Apply.Running
	})
	if asked := p.preview(Sync{App: b.id("shop")}).Confirmations; len(asked) != 1 || !strings.Contains(asked[0], "with all that it holds") {
		t.Errorf("it asks %q", asked)
	}
	if _, _ = p.try(Sync{App: b.id("shop")}, false); len(b.deletions()) > 0 {
		t.Fatalf("%v were deleted without a yes", b.deletions())
	}
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "persistentvolumeclaim/data", "ReadWriteMany")
}

func TestSkipDryRunWaitsForAKindThatSomeoneElseBrings(t *testing.T) {
	b := newBench(t)
	group := b.ns + ".example.com"
	revision := b.commit("shop/gadget.yaml", annotated(gadgetIn(group, b.ns, "size: 1"), argoPrefix+"sync-options: SkipDryRunOnMissingResource=true"))
	p := b.start(Headless, b.shop(automated))
	if app := p.await("shop", "the sync", func(app *App) bool { return app.Phases.Apply.Running }); app.Phases.Observe.Problem != nil {
		t.Errorf("the missing kind is reported: %v", app.Phases.Observe.Problem)
	}
	b.Apply(t, "operator", "", gadgetCRD(group, "size: {type: integer}"))
	p.awaitSynced("shop", revision)
}

func TestAPruneThatFollowsItsRevisionRunsNoHookAgain(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/hook.yaml", asHook(configMap("migrate", ""), "PreSync", "HookSucceeded"), "shop/a.yaml", configMap("a", "k: one"), "shop/old.yaml", configMap("old", ""))
	p, old := b.start(Headless, b.shop(automated)), kinds.ConfigMap.Key(b.ns, "old")
	p.awaitSynced("shop", first)
	// The pause stands in for the wait until an absence is believed.
	p.do(Pause{App: b.id("shop"), Object: &old, Reason: "later"})
	second := b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/old.yaml", "")
	b.awaitRetired(p, second)
	p.do(Resume{App: b.id("shop"), Object: &old})
	p.awaitSynced("shop", second)
	if deleted := b.deletions(); !slices.Equal(deleted, lines("migrate", "migrate", "old")) {
		t.Errorf("deleted %v, want the hook once for each revision", deleted)
	}
}

func TestOnlyASyncOfAllThatDiffersRecreatesAnObject(t *testing.T) {
	b := newBench(t)
	frozen := func(label, data string) string {
		manifest := annotated(configMap("a", data), argoPrefix+"sync-options: Force=true") + "immutable: true\n"
		return strings.Replace(manifest, "name: a", "name: a, labels: {taken: "+label+", fixed: one}", 1)
	}
	first := b.commit("shop/a.yaml", frozen("one", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true, Reason: "hotfix"})
	b.Patch(t, "kubectl-label", b.ns, "configmap/a", "metadata: {labels: {fixed: hotfix}}")
	b.judged(p, "ConfigMap/a")
	b.awaitRetired(p, b.commit("shop/a.yaml", frozen("two", "k: two"), "shop/b.yaml", configMap("b", "k: two")))
	if len(b.deletions()) > 0 {
		t.Error("a revision recreated an object with a hotfix")
	}
	p.do(Settle{App: b.id("shop"), Object: kinds.ConfigMap.Key(b.ns, "a"), Path: ".metadata.labels.taken", Way: Take})
	if b.wantLive(t, "configmap/a", `"taken":"two"`, "hotfix", `"k":"one"`); len(b.deletions()) > 0 {
		t.Error("taking one field recreated the object")
	}
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/a", `"k":"two"`)
}

func TestNoHookRunsForAnAppWhoseObjectsAreAllAnothers(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "store/a.yaml", configMap("a", "k: v"), "store/hook.yaml", asHook(configMap("migrate", ""), "PreSync", "BeforeHookCreation"))
	b.start(Once, b.shop("")).do(Sync{App: b.id("shop")})
	p := b.start(Once, b.file(b.application("store", "store", "")))
	if _, err := p.try(Sync{App: b.id("store")}, false); err == nil || b.Get(t, b.ns, "configmap/migrate") != nil {
		t.Fatalf("a sync without a yes gave %v and wrote %v", err, b.writesTo("configmaps"))
	}
	if p.do(Sync{App: b.id("store")}); b.Get(t, b.ns, "configmap/migrate") == nil {
		t.Error("the sync that took the app over ran no hook")
	}
}
