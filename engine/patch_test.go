package engine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func (b *bench) workloadID(name string) ObjectID {
	return ObjectID{Group: "apps", Kind: "Deployment", Namespace: b.ns, Name: name}
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error()+fault.From(err, "").Remedy, part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestPatchSwitchesSelfHealOffBeforeItWrites(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/web.yaml", deployment("web", "web:1"))
	target := b.shop(automated)
	holder := b.start(Headless, target)
	holder.awaitSynced("shop", revision)
	p := b.start(Once, target)
	patch := Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: Restart{At: time.Now()}}
	if preview := p.preview(patch); len(preview.Offers)+len(preview.Confirmations) > 0 {
		t.Errorf("a restart, which self-heal leaves alone, gives %+v", preview)
	}

	patch.Edit = SetImage{Image: "web:hotfix"}
	_, err := p.try(patch, false)
	wantRefusal(t, err, "self-heal would revert it")
	p.do(p.preview(patch).Offers[0].Action)
	// Once a later commit has been applied, the holder has had its chance to heal.
	revision = b.commit("shop/later.yaml", configMap("later", "a: b"))
	app := holder.await("shop", "the later commit", func(app *App) bool { return app.LastAppliedRevision == revision && app.Sync == OutOfSync })
	fields := resourceNamed(app, "Deployment/web").Fields
	if len(fields) != 1 || fields[0].Live != "web:hotfix" || fields[0].Owners[0].Manager != api.PatchManager+b.user.Name || fields[0].Owners[0].Operation != "Update" {
		t.Errorf("the differences are %+v", fields)
	}
	if app.SelfHealOff == nil || app.SafeToResume() {
		t.Errorf("self-heal off is %v, and safe to resume %t", app.SelfHealOff, app.SafeToResume())
	}

	patch.Edit = SetImage{Image: "web:1"}
	testenv.Eventually(t, "a patch that only restores the source", func() bool {
		return strings.Contains(strings.Join(holder.preview(patch).Notes, " "), "match the source again")
	})
	if outcome := holder.do(patch); len(outcome.Next) > 0 {
		t.Errorf("nothing is left to keep, but it offers %v", outcome.Next)
	}
}

func TestPatchRefusals(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "admin", b.ns, `apiVersion: v1
kind: LimitRange
metadata: {name: sizes}
spec: {limits: [{type: Container, max: {memory: 4Gi}, default: {memory: 1Gi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {limits.memory: 5Gi}}
`)
	b.commit("shop/web.yaml", strings.Replace(deployment("web", "web:1"), "spec:\n", "spec:\n  replicas: 2\n", 1), "shop/a.yaml", configMap("a", "x: one, z: one"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop"), Wait: true})
	testenv.Eventually(t, "the quota to count both Pods", func() bool { return b.text("resourcequota/team", "status", "used", "limits.memory") == "2Gi" })
	memory := func(amount string) Patch {
		return Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: SetResources{Limits: map[string]string{"memory": amount}}}
	}
	for amount, want := range map[string]string{"6Gi": "above the maximum of 4Gi", "3Gi": "limits.memory would be 1Gi over its 5Gi", "512m": "no amount of memory"} {
		_, err := p.try(memory(amount), true)
		wantRefusal(t, err, want)
	}
	if preview := p.preview(memory("2560Mi")); len(preview.Warnings) > 0 {
		t.Errorf("Pods that fill the quota exactly give %v", preview.Warnings)
	}

	key := ObjectID{Kind: "ConfigMap", Namespace: b.ns, Name: "a"}
	before, err := p.Manifest(p.context(), b.id("shop"), key, true)
	if err != nil {
		t.Fatal(err)
	}
	edit := func(old, with string) Patch {
		return Patch{App: b.id("shop"), Object: key, Edit: Rewrite{Before: before, After: strings.Replace(before, old, with, 1)}}
	}
	b.Patch(t, "teammate", b.ns, "configmap/a", "data: {z: theirs}")
	_, err = p.try(edit("z: one", "z: mine"), true)
	wantRefusal(t, err, "someone else has changed .data.z")
	p.do(edit("x: one", "x: mine"))
	if got := b.text("configmap/a", "data", "x") + " " + b.text("configmap/a", "data", "z"); got != "mine theirs" {
		t.Errorf("after two edits of different fields the data is %s", got)
	}

	preview := p.preview(edit("data:", "data:\n  w: new"))
	b.Delete(t, b.ns, "configmap/a")
	b.Apply(t, "successor", b.ns, configMap("a", "x: one, z: one"))
	_, err = p.Commit(p.context(), preview, true)
	wantRefusal(t, err, "replaced")
}

func TestScaleUnderAnAutoscalerOffersItsBounds(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", deployment("web", "web:1"), "shop/hpa.yaml", `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 1, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
`)
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	scale := Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: Scale{Replicas: 3}}
	_, err := p.try(scale, true)
	wantRefusal(t, err, "between 1 and 2", "--min")
	p.do(p.preview(scale).Offers[0].Action)
	testenv.Eventually(t, "the autoscaler to scale it", func() bool {
		return strings.Contains(fmt.Sprint(b.Get(t, b.ns, "deployment/web").Object["spec"]), "replicas:3")
	})
}

func TestGrowVolumeKeepsAClaimOfTheSource(t *testing.T) {
	b := newBench(t)
	claim := func(name, class string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s}\nspec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}\n---\n", name, class)
	}
	folder := t.TempDir()
	writeFile(t, folder+"/app.yaml", claim("data", "standard")+claim("fixed", "fixed-size")+deployment("web", "web:1")+
		"      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n")
	options := b.options(Console, folder)
	options.Bare.Name, options.Bare.Auto = "shop", true
	p := startEngine(t, options)
	p.await("shop", "health", func(app *App) bool { return app.Sync == Synced && app.Health == Healthy })
	grow := func(name, size string) Action {
		return GrowVolume{App: b.id("shop"), Claim: ObjectID{Kind: "PersistentVolumeClaim", Namespace: b.ns, Name: name}, Size: size}
	}
	_, err := p.try(grow("fixed", "3Gi"), true)
	wantRefusal(t, err, "fixed-size does not allow")
	_, err = p.try(grow("data", "1Gi"), true)
	wantRefusal(t, err, "cannot shrink")

	testenv.Eventually(t, "the playbook to end", func() bool {
		outcome, err := p.try(grow("data", "3Gi"), true)
		if err != nil && !errors.Is(err, ErrPreviewStale) {
			t.Fatal(err)
		}
		return err == nil && len(outcome.Next) == 0
	})
	p.await("shop", "in sync and healing", func(app *App) bool { return app.Sync == Synced && app.SelfHeal })
	if size := b.text("persistentvolumeclaim/data", "status", "capacity", "storage"); size != "3Gi" {
		t.Errorf("the volume has %s", size)
	}
}

func TestOutOfMemoryKeepsALimitThatIsRaisedTwice(t *testing.T) {
	b := newBench(t)
	folder := t.TempDir()
	writeFile(t, folder+"/app.yaml", deployment("web", "web:1")+
		"        resources: {limits: {memory: 1Gi}}\n      - {name: sidecar, image: \"side:1\", resources: {limits: {memory: 4Gi}}}\n  replicas: 0\n")
	options := b.options(Console, folder)
	options.Bare.Name = "shop"
	p := startEngine(t, options)
	p.do(Sync{App: b.id("shop")})
	book := OutOfMemory{App: b.id("shop"), Object: b.workloadID("web")}
	for _, run := range []struct{ container, memory, end string }{{"", "4Gi", "the container sidecar"}, {"main", "2Gi", "done"}, {"main", "3Gi", "done"}} {
		book.Container, book.Memory = run.container, run.memory
		testenv.Eventually(t, "the playbook to say "+run.end, func() bool {
			outcome, err := p.try(book, true)
			if err != nil && !errors.Is(err, ErrPreviewStale) {
				t.Fatal(err)
			}
			return err == nil && strings.Contains(outcome.Summary, run.end)
		})
	}
	if source, err := os.ReadFile(folder + "/app.yaml"); err != nil || !bytes.Contains(source, []byte("memory: 3Gi")) {
		t.Errorf("the source is\n%s%v", source, err)
	}
	b.Patch(t, "kubectl-rollout", b.ns, "deployment/web", "spec: {paused: true}")
	testenv.Eventually(t, "the playbook to refuse a paused rollout", func() bool {
		_, err := p.Preview(t.Context(), book)
		return err != nil && strings.Contains(err.Error(), "is paused")
	})
}

func TestPlaybooksRefuseWhatWouldHarmAStatefulSet(t *testing.T) {
	b := newBench(t)
	source := strings.Replace(database, "NEEDS", "1Gi", 1)
	b.commit("shop/db.yaml", annotated(source, argoPrefix+"sync-options: Force=true"))
	p, id := b.start(Console, b.shop("")), b.id("shop")
	p.do(Sync{App: id, Wait: true})
	var err error
	testenv.Eventually(t, "the step that keeps the size", func() bool {
		_, err = p.try(GrowVolume{App: id, Claim: ObjectID{Kind: kinds.Claim.Kind, Namespace: b.ns, Name: "data-db-0"}, Size: "2Gi"}, true)
		return err != nil && !errors.Is(err, ErrPreviewStale)
	})
	wantRefusal(t, err, "Force=true")

	replace := ReplaceTemplates{App: id, Object: ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: b.ns, Name: "db"}}
	b.reread(p, b.commit("shop/db.yaml", strings.ReplaceAll(source, "name: data", "name: store")))
	_, err = p.try(replace, true)
	wantRefusal(t, err, "mount data")
	p.do(Pause{App: id, Object: &replace.Object, Reason: "a teammate's hotfix", For: time.Hour})
	_, err = p.try(replace, true)
	wantRefusal(t, err, "a teammate's hotfix")
}

func TestAPatchGoesThroughWhileItsOwnConsoleWaitsForHealth(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/web.yaml", deployment("web", "web:1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true})
	b.commit("shop/web.yaml", deployment("web", "web:bad"), "shop/late.yaml", inWave(configMap("late", "k: v"), 1))
	p.await("shop", "the wait", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })
	p.do(Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}})
	b.wantLive(t, "deployment/web", "web:hotfix")
}
