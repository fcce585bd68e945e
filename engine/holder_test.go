package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/testenv"
)

// together runs scenarios at once, whatever -parallel says, since they mostly wait.
func together(t *testing.T, scenarios map[string]func(*testing.T)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		running.Go(func() { t.Run(name, scenario) })
	}
	running.Wait()
}

func onShared(scenario func(*bench)) func(*testing.T) {
	return func(t *testing.T) { scenario(benchOn(t, testenv.Shared(t))) }
}

// colleague is the same bench under another user, whose requests the audit log tells apart.
func (b *bench) colleague() *bench {
	other := *b
	other.user = b.User(b.t, b.ns)
	return &other
}

// proxied is an engine behind a fault proxy.
type proxied struct {
	*process
	proxy *testenv.Proxy
	dead  atomic.Bool
}

func (b *bench) startProxied(hook func(*proxied, testenv.Request) testenv.Fault, targets ...string) *proxied {
	p := &proxied{proxy: b.Proxy(b.t, b.user)}
	p.proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if p.dead.Load() {
			return testenv.Fault{Status: http.StatusServiceUnavailable}
		}
		if hook == nil {
			return testenv.Fault{}
		}
		return hook(p, request)
	})
	options := b.options(Headless, targets...)
	options.Rules = &clientcmd.ClientConfigLoadingRules{ExplicitPath: p.proxy.Kubeconfig}
	p.process = startEngine(b.t, options)
	return p
}

// kill is, to the cluster, what SIGKILL is: not one more request arrives.
func (p *proxied) kill() {
	p.dead.Store(true)
	p.stop()
}

func (b *bench) leases() []string {
	list, err := b.Client.CoordinationV1().Leases(b.ns).List(b.t.Context(), metav1.ListOptions{})
	if err != nil {
		b.t.Fatal(err)
	}
	var names []string
	for _, lease := range list.Items {
		names = append(names, lease.Name)
	}
	return names
}

// expireLeases spares a test the wait for a dead process's Lease.
func (b *bench) expireLeases() {
	if err := b.Client.CoordinationV1().Leases(b.ns).DeleteCollection(b.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		b.t.Fatal(err)
	}
}

// storedRecord reads an app's record from the cluster; it is empty where there is none.
func (b *bench) storedRecord(name string) *record.Record {
	object := b.Get(b.t, b.ns, "configmap/"+record.Prefix+name)
	if object == nil {
		return &record.Record{}
	}
	encoded, _ := json.Marshal(object)
	stored, err := record.Decode(encoded)
	if err != nil {
		b.t.Fatal(err)
	}
	return stored
}

func (p *process) holds(name string) bool {
	for _, a := range p.loop.Apps.All() {
		if a.ID().Name == name {
			return a.Counters().Held
		}
	}
	return false
}

func (b *bench) editByHand(name, value string) {
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/"+name, fmt.Sprintf(`{"data":{"k":%q}}`, value))
}

func (b *bench) awaitValue(name, value string) {
	b.t.Helper()
	testenv.Eventually(b.t, name+" to hold "+value, func() bool { return b.text("configmap/"+name, "data", "k") == value })
}

// objectWrites lists the user's successful writes to the ConfigMaps a and b.
func (b *bench) objectWrites() []string {
	return slices.DeleteFunc(b.writesTo("configmaps"), func(write string) bool {
		return !strings.HasSuffix(write, " a") && !strings.HasSuffix(write, " b")
	})
}

func (b *bench) wantNoObjectWrites(who string) {
	b.t.Helper()
	if writes := b.objectWrites(); len(writes) > 0 {
		b.t.Errorf("%s wrote: %v", who, writes)
	}
}

// heldShop has a runner hold the app shop, with one ConfigMap, a.
func (b *bench) heldShop() *proxied {
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	holder := b.startProxied(nil, b.shop(automated))
	holder.awaitSynced("shop", revision)
	return holder
}

func TestASecondRunnerFollowsAndTakesOverAfterACleanStop(t *testing.T) {
	b := newBench(t)
	first, other := b.heldShop(), b.colleague()
	second := other.start(Headless, b.shop(automated))
	second.await("shop", "the holder's name", func(app *App) bool { return app.Holder != "" })
	b.editByHand("a", "edited")
	b.awaitValue("a", "one")
	second.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: two")))
	if first.holds("shop") { // on an overloaded machine its Lease may have lapsed
		other.wantNoObjectWrites("the follower")
	}

	first.stop()
	second.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: three")))
	second.stop()
	if left := b.leases(); len(left) > 0 {
		t.Errorf("Leases left after a clean stop: %v", left)
	}
}

func TestAPauseReturnsOnlyOnceTheHolderHasAcknowledgedIt(t *testing.T) {
	b := newBench(t)
	holder := b.heldShop()
	person := b.colleague().start(Once, b.shop(automated))
	resume := holder.proxy.StallWatches("configmaps")
	paused := make(chan error, 1)
	go func() {
		_, err := person.try(Pause{App: b.id("shop"), Reason: "incident"}, true)
		paused <- err
	}()
	testenv.Eventually(t, "the pause to be stored", func() bool { return b.storedRecord("shop").Pause != nil })
	resume()
	if err := <-paused; err != nil {
		t.Fatal(err)
	}
	if r := b.storedRecord("shop"); r.Acknowledged != r.Serial {
		t.Errorf("the pause returned with %d of %d acknowledged", r.Acknowledged, r.Serial)
	}
	b.editByHand("a", "edited")
	holder.await("shop", "the drift", func(app *App) bool { return app.Sync == OutOfSync && app.Pause != nil })
	holder.stop()
	if got := b.text("configmap/a", "data", "k"); got != "edited" {
		t.Errorf("the paused app was healed to %q", got)
	}
}

func TestTheHolderServesASyncRequestForACommitThatItHasNotPolled(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/a.yaml", configMap("a", "k: one"))
	options := b.options(Headless, b.shop(automated))
	options.Interval = time.Hour
	holder := startEngine(t, options)
	holder.awaitSynced("shop", first)
	holder.do(Pause{App: b.id("shop"), Reason: "so that only a request syncs"})
	b.commit("shop/a.yaml", configMap("a", "k: two"))

	other := b.colleague()
	other.start(Once, b.shop(automated)).do(Sync{App: b.id("shop")})
	if got := b.text("configmap/a", "data", "k"); got != "two" {
		t.Errorf("a holds %q after the sync", got)
	}
	other.wantNoObjectWrites("the requester")
	if history := b.storedRecord("shop").History; history[len(history)-1].By != other.user.Name {
		t.Errorf("the history does not name the requester: %+v", history)
	}
}

func TestAForcedSyncBorrowsTheAppAndGivesItBack(t *testing.T) {
	b := newBench(t)
	holder, other := b.heldShop(), b.colleague()
	b.Apply(t, "rival", b.ns, configMap("a", "k: theirs"))
	console := other.start(Console, b.shop(""))
	console.do(Sync{App: b.id("shop"), ForceConflicts: true})
	if got := b.text("configmap/a", "data", "k"); got != "one" || len(other.objectWrites()) == 0 {
		t.Errorf("a holds %q after the person's writes %v; want one, under the person's own rights", got, other.objectWrites())
	}
	testenv.Eventually(t, "the runner to hold the app again", func() bool { return holder.holds("shop") })
	b.editByHand("a", "edited")
	b.awaitValue("a", "one")
}

func TestReplicasShareTheAppsWithOneLeaseEach(t *testing.T) {
	b := newBench(t)
	// Any replica is left without a share once in 2^24 runs.
	const count = 24
	var files, names, applications []string
	for i := range count {
		name := fmt.Sprint("app", i)
		files = append(files, name+"/c.yaml", configMap(name, "k: one"))
		names, applications = append(names, name), append(applications, b.application(name, name, automated))
	}
	revision, target := b.commit(files...), b.file(applications...)
	first := b.start(Headless, target)
	for _, name := range names {
		first.awaitSynced(name, revision)
	}
	second := b.start(Headless, target)
	testenv.Eventually(t, "each app to have one holder, and each replica a share and a Lease", func() bool {
		return slices.ContainsFunc(names, first.holds) && slices.ContainsFunc(names, second.holds) && len(b.leases()) == 2 &&
			!slices.ContainsFunc(names, func(name string) bool { return first.holds(name) == second.holds(name) })
	})
	first.stop()
	for _, name := range names {
		b.editByHand(name, "edited")
	}
	for _, name := range names {
		b.awaitValue(name, "one")
	}
}

func TestFaultsThatTakeTimeToNotice(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"a dead holder's app moves and its Lease is deleted": onShared(deadHolder),
		"a frozen holder writes nothing once it wakes":       onShared(frozenHolder),
		"a holder without a Lease stops writing":             onShared(holderWithoutLease),
		"a one-off sync waits for a dead holder":             onShared(syncAfterKill),
		"a lost event is made up for":                        onShared(lostEvent),
		"a crash after each write of the memory playbook":    onShared(memoryPlaybookWithCrashes),
		"a crash after each write of the volume playbooks":   onShared(volumePlaybooksWithCrashes),
		"the loop outlives a restart of the API server":      apiServerRestart,
	})
}

func deadHolder(b *bench) {
	first := b.heldShop()
	dead := b.storedRecord("shop").Holder.Lease
	b.Apply(b.t, "other", b.ns, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: reconsole-of-another-tool}, spec: {renewTime: "2001-01-01T00:00:00.000000Z"}}`)
	b.start(Headless, b.shop(automated))
	first.kill()
	killed := time.Now()
	b.editByHand("a", "edited")
	b.awaitValue("a", "one")
	b.t.Log("healed by the next holder after", time.Since(killed))
	testenv.Eventually(b.t, "the dead Lease to go", func() bool { return !slices.Contains(b.leases(), dead) })
	if !slices.Contains(b.leases(), "reconsole-of-another-tool") {
		b.t.Error("a Lease that is not reconsole's was deleted")
	}
}

func frozenHolder(b *bench) {
	first := b.heldShop()
	second := b.colleague().start(Headless, b.shop(automated))
	thaw := make(chan struct{})
	first.proxy.Intercept(func(testenv.Request) testenv.Fault {
		select {
		case <-thaw:
		case <-b.t.Context().Done():
		}
		return testenv.Fault{}
	})
	resume, frozen, before := first.proxy.StallWatches(), time.Now(), len(b.objectWrites())
	// The frozen one learns of this commit, and its sync hangs in its first request.
	revision := b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", configMap("b", "k: two"))
	second.awaitSynced("shop", revision)
	b.t.Log("synced by the next holder after", time.Since(frozen))
	resume()
	close(thaw)
	first.await("shop", "the new holder", func(app *App) bool { return app.Holder != "" && app.Sync == Synced && !app.Phases.Apply.Running })
	if writes := b.objectWrites()[before:]; len(writes) > 0 {
		b.t.Errorf("the frozen holder wrote: %v", writes)
	}
}

func holderWithoutLease(b *bench) {
	p := b.heldShop()
	p.proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.Resource == "leases" {
			fault.Status = http.StatusInternalServerError
		}
		return fault
	})
	p.await("shop", "the lost Lease", func(app *App) bool { return app.Phases.Apply.Problem != nil })
	b.editByHand("a", "edited")
	p.await("shop", "the drift", func(app *App) bool { return app.Sync == OutOfSync })
	if _, err := p.try(Sync{App: b.id("shop")}, true); err == nil || b.text("configmap/a", "data", "k") != "edited" {
		b.t.Errorf("it wrote without a Lease (%v)", err)
	}
	p.proxy.Intercept(nil)
	b.awaitValue("a", "one")
	p.await("shop", "recovery", func(app *App) bool { return app.Loop == Running })
	testenv.Eventually(b.t, "the lapsed Lease to go", func() bool { return len(b.leases()) == 1 })
}

func syncAfterKill(b *bench) {
	b.heldShop().kill()
	b.commit("shop/a.yaml", configMap("a", "k: two"))
	b.start(Once, b.shop(automated)).do(Sync{App: b.id("shop")})
	if r := b.storedRecord("shop"); b.text("configmap/a", "data", "k") != "two" || r.Holder != nil || r.Request != nil {
		b.t.Errorf("a holds %q, and the record keeps the holder %v and the request %v", b.text("configmap/a", "data", "k"), r.Holder, r.Request)
	}
}

func TestARequestEndsTheHoldersWaitAndBringsItsTimeout(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", deployment("web", "web:bad"), "shop/late.yaml", inWave(configMap("late", "k: v"), 1))
	holder := b.start(Headless, b.shop(automated))
	holder.await("shop", "the wait", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })
	person := b.colleague().start(Once, b.shop(automated))
	asked := make(chan error, 1)
	go func() {
		_, err := person.try(Sync{App: b.id("shop"), Timeout: 30 * time.Minute}, true)
		asked <- err
	}()
	testenv.Eventually(t, "the holder runs the person's sync with their timeout", func() bool {
		running, request := holder.named("shop").Operation, b.storedRecord("shop").Request
		return request != nil && running != nil && running.Finished.IsZero() && running.By == request.By && policy.Requested(*request).Timeout == 30*time.Minute
	})

	person.do(Remove{App: b.id("shop"), Cascade: true})
	if <-asked; b.Get(t, b.ns, "configmap/late") != nil {
		t.Error("the sync went on while its app was removed")
	}
}

func TestAPatchWaitsUntilTheHoldThatProtectsItIsAcknowledged(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/web.yaml", deployment("web", "web:1"))
	holder := b.startProxied(nil, b.shop(automated))
	holder.awaitSynced("shop", revision)
	person := b.colleague().start(Once, b.shop(automated))
	stored := person.loop.Apps.Get(b.id("shop")).Timeline().Storage.(*store.Store)
	resume := holder.proxy.StallWatches("configmaps")
	if err := stored.Edit(t.Context(), func(r *record.Record, _ bool) error {
		r.SelfHealOff, r.Serial = &record.Hold{By: "an earlier try"}, r.Serial+1
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	patch := Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true}
	preview := person.preview(patch)
	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := person.Commit(brief, preview, true); err == nil {
		if r := b.storedRecord("shop"); r.Acknowledged < r.Serial {
			t.Error("it was written while the holder knew of no hold")
		}
	}
	resume()
	person.do(patch)
	b.wantLive(t, "deployment/web", "web:hotfix")
}
