package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// The tests in peers_*_test.go run against the real controllers, and skip without them: see docs/drivers.md.

// peerBench is a bench with one app that a real controller applies.
type peerBench struct {
	*bench
	*process
	t   *testing.T
	app AppID
	// url serves the repository over HTTP.
	url string
	// publish makes the repository's newest commit known to the controller.
	publish func()
}

func newPeerBench(t *testing.T, c *testenv.Cluster) *peerBench {
	b := benchOn(t, c)
	return &peerBench{bench: b, t: t, url: b.served()}
}

// open starts a console on an app, with nothing but a kubeconfig.
func (b *peerBench) open(namespace, name string) {
	b.app = AppID{Context: "sandbox", Namespace: namespace, Name: name}
	options := b.options(Console, b.app.String())
	options.Interval = 2 * time.Second
	b.process = startEngine(b.t, options)
}

// push commits files as bench.commit does, and waits until the console has the commit.
func (b *peerBench) push(files ...string) string {
	b.t.Helper()
	revision := b.commit(files...)
	b.publish()
	b.see("the new commit", func(app *App) bool { return app.Settled && app.Revision == revision })
	return revision
}

func (b *peerBench) see(what string, holds func(*App) bool) *App {
	b.t.Helper()
	return b.await(b.app.Name, what, holds)
}

func (b *peerBench) seeSynced() *App {
	b.t.Helper()
	app := b.awaitSynced(b.app.Name, b.repo.Git("rev-parse", "HEAD"))
	if app.Commit == nil {
		b.t.Fatalf("that is only the controller's verdict: %s", app.Warnings)
	}
	return app
}

func (b *peerBench) awaitValue(want, ref string, path ...string) {
	b.t.Helper()
	testenv.Eventually(b.t, fmt.Sprint(ref, path, " to be ", want), func() bool { return b.Get(b.t, b.ns, ref) != nil && b.shown(ref, path...) == want })
}

// current compares the objects as the server has them now.
func (b *peerBench) current() (*reconcile.App, []*compare.Result) {
	b.t.Helper()
	a := b.loop.Apps.Get(b.app)
	for _, v := range a.Results() {
		if _, err := a.Destination().Observer.Reread(b.context(), v.Type, v.Key); v.Live != nil && err != nil {
			b.t.Fatal(err)
		}
		a.Recompare(b.context(), v.Key)
	}
	return a, a.Results()
}

// meddle changes the app's workloads, Services and ConfigMaps in the ways that people and operators do.
func (b *peerBench) meddle() {
	for _, resource := range b.see("its objects", func(app *App) bool { return app.Settled }).Resources {
		patch := func(manager, patch string) { b.Patch(b.t, manager, resource.ID.Namespace, refOf(resource.ID), patch) }
		switch resource.ID.Kind {
		case "Deployment", "StatefulSet", "DaemonSet":
			patch("kubectl-set", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "hotfix:1"}]`)
			name := workloads.Of(b.result(resource.ID).Live).PodSpec().Containers[0].Name
			patch("kubectl-edit", `spec: {template: {spec: {containers: [{name: `+name+`, env: [{name: TRACE, value: "1"}], livenessProbe: null}]}}}`)
			patch("operator", `spec: {template: {metadata: {annotations: {injected: "true"}}}}`)
		case "Service":
			patch("kubectl-label", `metadata: {labels: {by: hand}}`)
		case "ConfigMap":
			patch("operator", `data: {added: x}`)
		case "HorizontalPodAutoscaler":
			patch("kubectl-patch", `spec: {maxReplicas: 17}`)
		}
	}
}

func (b *peerBench) result(key ObjectID) *compare.Result {
	v, err := actions.ResultOf(b.loop.Apps.Get(b.app), key)
	if err != nil {
		b.t.Fatal(err)
	}
	return v
}

// wantFatesComeTrue has the controller act, and holds every object against what was predicted:
// each field that was to be written has its value, and no other has changed.
func (b *peerBench) wantFatesComeTrue(act func()) {
	b.t.Helper()
	a, before := b.current()
	act()
	for _, v := range before {
		served, after, err := a.Destination().Fresh(b.context(), v.Key)
		if err != nil {
			b.t.Fatal(err)
		}
		if exists, wanted := after != nil && !after.Terminating, v.Action != Prune || v.Prune.Stays(); exists != wanted {
			b.t.Errorf("%s was to get %q, and exists: %t", v.Key, v.Action, exists)
		}
		if after == nil || v.Live == nil {
			continue
		}
		var written []diff.Field
		for _, field := range v.Diff.Fields {
			want := field.Live
			if field.Fate.OutOfSync() || (field.Fate == diff.Ignored && field.Desired != nil && v.Caveats[diff.Ignored] != "") {
				want, written = field.Desired, append(written, field)
			}
			if got, _ := fields.Get(after.Content(), field.Path); !fields.Equal(got, want) {
				b.t.Errorf("%s %s had the fate %s, and is %v; want %v", v.Key, field.Path, field.Fate, got, want)
			}
		}
		shape, err := a.Destination().Shape(b.context(), served)
		if err != nil {
			b.t.Fatal(err)
		}
		for _, change := range remediate.Changes(v.Live.Content(), after.Content(), shape) {
			predicted := slices.ContainsFunc(written, func(field diff.Field) bool {
				return field.ID.Under(change.ID) || change.ID.Under(fields.IDOf(outermost(field.Path, v.Live, after)))
			})
			autoscaled := v.Fingerprint.Autoscaler != "" && change.Path.String() == ".spec.replicas"
			if !predicted && !autoscaled && !isBookkeeping.MatchString(change.Path.String()) {
				b.t.Errorf("%s %s went from %v to %v, which was not predicted", v.Key, change.Path, change.Live, change.Desired)
			}
		}
	}
}

// outermost widens a path to all that has come or gone with it, such as an item's key or a probe's defaults.
func outermost(path fields.Path, before, after *cluster.Object) fields.Path {
	was, now := before.Content(), after.Content()
	for len(path) > 1 && fields.Has(was, path[:len(path)-1]) != fields.Has(now, path[:len(path)-1]) {
		path = path[:len(path)-1]
	}
	return path
}

// isBookkeeping matches the fields that Kubernetes writes by itself.
var isBookkeeping = regexp.MustCompile(`^\.status|deployment\.kubernetes\.io/revision|deprecated\.daemonset|last-applied-configuration`)

func databaseSet(needs string) string {
	return `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {sandbox.reconsole.dev/needs-memory: ` + needs + `}}
    spec:
      containers:
      - name: db
        image: db:1
        resources: {limits: {memory: 2Gi}}
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`
}

// play takes a playbook's steps until it has none, and merges each branch that it pushes. It returns their titles.
func (b *peerBench) play(book Action) (titles []string) {
	b.t.Helper()
	testenv.Eventually(b.t, "the playbook's end", func() bool {
		preview := b.preview(book)
		if preview.Nothing {
			return true
		}
		titles = append(titles, preview.Title)
		if i := slices.IndexFunc(preview.Offers, func(offer Offer) bool { _, keeps := offer.Action.(Keep); return keeps }); i >= 0 {
			b.keep(preview.Offers[i].Action.(Keep))
		} else if _, err := b.Commit(b.context(), preview, false); err != nil && !errors.Is(err, ErrPreviewStale) {
			b.t.Fatalf("%s: %v\n%s", preview.Title, err, describeSnapshot(b.Snapshot()))
		}
		return false
	})
	return titles
}

// keep pushes a branch, and merges it as a reviewer would.
func (b *peerBench) keep(keep Keep) {
	b.t.Helper()
	keep.Push, keep.Branch = true, "kept-"+b.repo.Git("rev-parse", "--short", "HEAD")
	b.do(keep)
	b.repo.Git("merge", "--ff-only", keep.Branch)
	b.publish()
	revision := b.repo.Git("rev-parse", "HEAD")
	b.see("the merge", func(app *App) bool { return app.Settled && app.Revision == revision })
}

// incidents are the same under either controller. Each starts with a source, which an automatic app then applies.
var incidents = map[string]struct {
	source string
	solve  func(*peerBench)
}{
	"an emergency patch outlasts a commit, and is kept and resumed": {deployment("web", "web:1"), func(b *peerBench) {
		hotfix := func() bool { return strings.Contains(b.shown("deployment/web", "spec"), "web:hotfix") }
		patched := b.do(Patch{App: b.app, Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true})
		b.push("shop/later.yaml", configMap("later", "k: one"))
		b.throughout(10*time.Second, "the hotfix is there", hotfix)
		b.keep(patched.Next[0].Action.(Keep))
		if _, err := b.try(Resume{App: b.app}, false); err != nil {
			b.t.Fatalf("resuming needs a yes: %v", err)
		}
		if b.seeSynced(); !hotfix() || !strings.Contains(b.repo.Read("shop/all.yaml"), "web:hotfix") {
			b.t.Error("the hotfix is lost")
		}
	}},
	"a fight with an autoscaler that is in no app": {deployment("web", "web:1") + "  replicas: 1\n", (*peerBench).fightsAnAutoscaler},
	"the out-of-memory playbook": {databaseSet("3Gi"), func(b *peerBench) {
		testenv.Eventually(b.t, "the kill", func() bool {
			return b.Get(b.t, b.ns, "pod/db-0") != nil && strings.Contains(b.shown("pod/db-0", "status"), "OOMKilled")
		})
		steps := b.play(OutOfMemory{App: b.app, Object: b.databaseID(), Memory: "4Gi"})
		app := b.see("health", func(app *App) bool { return app.Sync == Synced && app.Health == Healthy && app.Pause == nil })
		if !app.SelfHeal || !strings.Contains(b.repo.Read("shop/all.yaml"), "4Gi") {
			b.t.Errorf("after %q the source is\n%s", steps, b.repo.Read("shop/all.yaml"))
		}
	}},
	"the playbooks that grow a volume and replace the claim templates": {databaseSet("1Gi"), func(b *peerBench) {
		b.awaitValue("2", "statefulset/db", "status", "readyReplicas")
		grow := GrowVolume{App: b.app, Claim: ObjectID{Kind: "PersistentVolumeClaim", Namespace: b.ns, Name: "data-db-0"}, Size: "5Gi"}
		b.play(grow)
		b.wantShown("5Gi", "persistentvolumeclaim/data-db-0", "status", "capacity")
		b.replaceTemplates("5Gi")
		b.play(grow)
		b.see("all is well", isWell)
	}},
	"the claim templates are replaced while the controller's syncs fail": {databaseSet("1Gi"), func(b *peerBench) {
		b.awaitValue("2", "statefulset/db", "status", "readyReplicas")
		b.push("shop/all.yaml", strings.Replace(databaseSet("1Gi"), "storage: 1Gi", "storage: 2Gi", 1))
		b.see("the refusal", func(app *App) bool {
			return app.Phases.Apply.Problem != nil && app.Phases.Apply.Problem.Cause == fault.Immutable
		})
		b.replaceTemplates("2Gi")
		b.see("all is well", isWell)
	}},
}

func isWell(app *App) bool { return app.Sync == Synced && app.Loop == Running && app.Pause == nil }

func (b *peerBench) databaseID() ObjectID {
	return ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: b.ns, Name: "db"}
}

func (b *peerBench) replaceTemplates(size string) {
	b.t.Helper()
	pods := func() string { return b.shown("pod/db-0", "metadata", "uid") + b.shown("pod/db-1", "metadata", "uid") }
	before := pods()
	steps := b.play(ReplaceTemplates{App: b.app, Object: b.databaseID()})
	if b.wantShown(size, "statefulset/db", "spec", "volumeClaimTemplates"); pods() != before {
		b.t.Errorf("%q replaced a Pod", steps)
	}
}
