package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

const (
	finalized   = "metadata: {finalizers: [example.com/hold]}"
	unfinalized = "[{op: remove, path: /metadata/finalizers}]"
)

// withOperator commits a database in wave 1, whose finalizer needs the operator of wave 0.
func (b *bench) withOperator() string {
	return b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/pair.yaml", configMap("operator", "")+"---\n"+inWave(configMap("database", ""), 1))
}

// inBackground commits an action with a yes, and returns a function that waits for its error.
func (p *process) inBackground(action Action) func() error {
	preview, ctx, done := p.preview(action), p.context(), make(chan error, 1)
	go func() {
		_, err := p.Commit(ctx, preview, true)
		done <- err
	}()
	return func() error { return <-done }
}

func (p *process) awaitWaitingFor(what string) *App {
	p.t.Helper()
	return p.await("shop", "the wait for "+what, func(app *App) bool { return strings.Contains(app.Activity, what) })
}

func TestADeletionByHandWaitsForEachWave(t *testing.T) {
	for name, action := range map[string]func(b *bench, p *process, first string) Action{
		"a prune": func(b *bench, p *process, _ string) Action {
			b.reread(p, b.commit("shop/pair.yaml", ""))
			return Sync{App: b.id("shop")}
		},
		"a rollback": func(b *bench, _ *process, first string) Action { return Rollback{App: b.id("shop"), Revision: first} },
		"a removal":  func(b *bench, _ *process, _ string) Action { return Remove{App: b.id("shop"), Cascade: true} },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			first := b.commit("shop/a.yaml", configMap("a", "k: v"))
			b.withOperator()
			p := b.start(Once, b.shop(automated))
			p.do(Sync{App: b.id("shop")})
			b.Patch(t, "operator", b.ns, "configmap/database", finalized)
			result := p.inBackground(action(b, p, first))
			p.awaitWaitingFor("the finalizer example.com/hold")
			if deleted := b.deletions(); !slices.Equal(deleted, lines("database")) {
				t.Errorf("%v were deleted while the database was being finalized", deleted)
			}
			b.Patch(t, "operator", b.ns, "configmap/database", unfinalized)
			if err := result(); err != nil || b.Get(t, b.ns, "configmap/operator") != nil {
				t.Errorf("it ended with %v, and deleted %v", err, b.deletions())
			}
		})
	}
}

func TestWhatAFinalizerKeepsIsNotCalledPruned(t *testing.T) {
	b := newBench(t)
	b.withOperator()
	p := b.start(Once, b.shop(automated))
	p.do(Sync{App: b.id("shop")})
	b.Patch(t, "operator", b.ns, "configmap/database", finalized)
	b.reread(p, b.commit("shop/pair.yaml", ""))
	result := p.inBackground(Sync{App: b.id("shop")})
	p.awaitWaitingFor("finalizer")
	p.do(Cancel{App: b.id("shop")})
	err, app := result(), p.named("shop")
	if step := app.Operation.Steps[0]; err == nil || step.State != StepWaiting || !strings.Contains(step.Message, "example.com/hold") || app.Sync != OutOfSync {
		t.Errorf("it ended with %v, is %s, and says %+v", err, app.Sync, step)
	}

	// The next sync did not delete the database, and must wait for it all the same.
	_, err = p.try(Sync{App: b.id("shop"), Timeout: 2 * time.Second}, true)
	if problem := fault.From(err, fault.Apply); problem == nil || problem.Cause != fault.Timeout || !slices.Equal(b.deletions(), lines("database")) {
		t.Errorf("the next sync gave %v, and %v are deleted", err, b.deletions())
	}
}

func TestTheLoopHealsWhileAFinalizerHoldsUpItsPrunes(t *testing.T) {
	b := newBench(t)
	first := b.withOperator()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.Patch(t, "operator", b.ns, "configmap/database", finalized)
	second := b.commit("shop/pair.yaml", "")
	app := p.await("shop", "the prune that waits", func(app *App) bool {
		return strings.Contains(resourceNamed(app, "ConfigMap/operator").Note, "database is gone")
	})
	b.editByHand("a", "edited")
	b.awaitValue("a", "v")
	if database := resourceNamed(app, "ConfigMap/database"); database.Sync != OutOfSync || !strings.Contains(database.Note, "example.com/hold") || !slices.Equal(b.deletions(), lines("database")) {
		t.Errorf("the database is %+v, and %v are deleted", database, b.deletions())
	}
	b.Patch(t, "operator", b.ns, "configmap/database", unfinalized)
	p.awaitSynced("shop", second)
}

func TestARenamedServiceGetsItsNodePortOnAYes(t *testing.T) {
	b := newBench(t)
	service := func(name, port string) string {
		return manifestOfKind("v1", "Service", name, "spec: {type: NodePort, ports: [{port: 80"+port+"}]}")
	}
	b.commit("shop/service.yaml", service("old", ""))
	p := b.start(Once, b.shop(automated))
	p.do(Sync{App: b.id("shop")})
	old, err := b.Client.CoreV1().Services(b.ns).Get(t.Context(), "old", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(old.Spec.Ports[0].NodePort)
	b.reread(p, b.commit("shop/service.yaml", service("new", ", nodePort: "+port)))
	shown, previewed := resourceNamed(p.named("shop"), "Service/new"), resourceNamed(&App{Resources: p.preview(Sync{App: b.id("shop")}).Resources}, "Service/new")
	outcome, err := p.try(Sync{App: b.id("shop")}, false)
	if err == nil || len(b.deletions()) > 0 {
		t.Fatalf("a sync without a yes gave %v, and deleted %v", err, b.deletions())
	}
	for where, problem := range map[string]*Problem{"the app": shown.Problem, "the preview": previewed.Problem, "the sync": outcome.Operation.Problem} {
		if problem == nil || !strings.Contains(problem.Remedy, "/old is no longer in the source, and holds the node port "+port) || !strings.Contains(problem.Remedy, "--prune --yes") {
			t.Errorf("%s says %#v", where, problem)
		}
	}
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "service/new", `"nodePort":`+port)
}

func TestAReplacementWaitsUntilItsQuotaIsFree(t *testing.T) {
	b := newBench(t)
	b.commit("shop/secret.yaml", manifestOfKind("v1", "Secret", "old", ""))
	p := b.start(Once, b.shop(automated))
	p.do(Sync{App: b.id("shop")})
	b.Apply(t, "admin", b.ns, manifestOfKind("v1", "ResourceQuota", "tight", "spec: {hard: {secrets: 1}}"))
	testenv.Eventually(t, "the quota to count", func() bool { return b.text("resourcequota/tight", "status", "used", "secrets") == "1" })
	b.reread(p, b.commit("shop/secret.yaml", manifestOfKind("v1", "Secret", "new", "")))
	if _, err := p.try(Sync{App: b.id("shop")}, true); err != nil || b.Get(t, b.ns, "secret/new") == nil {
		t.Errorf("the sync gave %v, and deleted %v", err, b.deletions())
	}
}

func TestNoWaveWaitsForWhatOnlyALaterOneBrings(t *testing.T) {
	b := newBench(t)
	class := manifestOfKind("storage.k8s.io/v1", "StorageClass", b.ns, "provisioner: example.com/disk\nvolumeBindingMode: WaitForFirstConsumer")
	claim := strings.Replace(claimManifest, "spec: {", "spec: {storageClassName: "+b.ns+", ", 1)
	b.commit("shop/all.yaml", strings.Join(lines(inWave(class, -2), inWave(claim, -1), configMap("late", "k: v")), "---\n"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop"), Wait: true})

	// A claim whose class is missing may yet be bound, and still holds up the next wave.
	b.reread(p, b.commit("shop/more.yaml", strings.NewReplacer("name: data", "name: more", b.ns, "absent").Replace(inWave(claim, -1))+"---\n"+configMap("later", "")))
	result := p.inBackground(Sync{App: b.id("shop")})
	p.awaitWaitingFor("more (pending")
	p.do(Cancel{App: b.id("shop")})
	if err := result(); err == nil || b.Get(t, b.ns, "configmap/later") != nil {
		t.Errorf("the sync gave %v, and wrote %v", err, b.writesTo("configmaps"))
	}
}

func TestAUserWhoMayNotReadClassesWaitsForTheRightClaims(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "admin", "", manifestOfKind("storage.k8s.io/v1", "StorageClass", b.ns, "provisioner: example.com/disk\nvolumeBindingMode: WaitForFirstConsumer"))
	b.user = b.RestrictedUser(t, b.ns)
	b.Grant(t, b.user, b.ns, testenv.Rule("", "*", "*"), testenv.Rule("coordination.k8s.io", "*", "*"))
	claim := func(name, class string) string {
		return strings.NewReplacer("name: data", "name: "+name, "spec: {", "spec: {storageClassName: "+class+", ").Replace(claimManifest)
	}
	b.commit("shop/late.yaml", claim("late", b.ns), "shop/prompt.yaml", claim("prompt", "standard"))
	p := b.start(Once, b.shop(""))
	if p.do(Sync{App: b.id("shop"), Wait: true}); b.text("persistentvolumeclaim/prompt", "spec", "volumeName") == "" {
		t.Error("the sync did not wait for a claim that is bound at once")
	}
	b.reread(p, b.commit("shop/stuck.yaml", claim("stuck", "absent")))
	_, err := p.try(Sync{App: b.id("shop"), Wait: true, Timeout: time.Second}, false)
	wantProblem(t, err, fault.Timeout, "stuck")
}
