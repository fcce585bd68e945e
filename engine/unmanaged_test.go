package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

// confine gives the bench a user who has rights in its namespace alone, so that other tests' workloads are out of sight.
func (b *bench) confine() {
	b.user = b.RestrictedUser(b.t, b.ns)
	b.Grant(b.t, b.user, b.ns, testenv.Rule("*", "*", "*"))
}

func (p *process) awaitObjects(name string, want ...string) *App {
	p.t.Helper()
	return p.await(name, fmt.Sprint("the objects ", want), func(app *App) bool {
		var got []string
		for _, resource := range app.Resources {
			got = append(got, resource.ID.Kind+"/"+resource.ID.Name)
		}
		return app.Settled && slices.Equal(slices.Sorted(slices.Values(got)), want)
	})
}

func controlledBy(manifest, apiVersion, kind, name, uid string) string {
	owner := fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}], ", apiVersion, kind, name, uid)
	return strings.Replace(manifest, "\nmetadata: {", "\nmetadata: {"+owner, 1)
}

// installKind installs a CRD that takes any content, and returns its apiVersion.
func (b *bench) installKind(group, kind string) string {
	b.Apply(b.t, "installer", "", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, kind, strings.ToLower(kind)+"s"))
	return group + "/v1"
}

func TestWorkloadsOfNoAppComeAndGo(t *testing.T) {
	b := newBench(t)
	b.confine()
	apply := func(manifest string) string {
		return string(b.Apply(t, "kubectl", b.ns, manifest)[0].GetUID())
	}
	version := b.installKind(b.ns+".example.com", "Queue")
	queue := func(name, annotations string) string {
		uid := apply(fmt.Sprintf("{apiVersion: %s, kind: Queue, metadata: {name: %s, annotations: {%s}}}", version, name, annotations))
		return controlledBy(deployment(name, "queue:1"), version, "Queue", name, uid)
	}
	ofRelease := func(name string) string {
		return annotated(deployment(name, "web:1"), "meta.helm.sh/release-name: "+name+", meta.helm.sh/release-namespace: "+b.ns)
	}
	apply(deployment("web", "web:1"))
	apply("{apiVersion: v1, kind: Pod, metadata: {name: shell}, spec: {containers: [{name: main, image: 'shell:missing'}]}}")
	apply(queue("loose", ""))
	apply(queue("deployed", "reconsole.dev/record: elsewhere/reconsole.queues"))
	apply(annotated(deployment("ours", "web:1"), "reconsole.dev/record: elsewhere/reconsole.shop"))
	apply(ofRelease("installed") + "---\n" + ofRelease("uninstalled"))
	apply("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.installed.v1, labels: {owner: helm, name: installed, status: deployed}}}")

	p := b.start(Console)
	app := p.awaitObjects(b.ns, "Deployment/loose", "Deployment/uninstalled", "Deployment/web", "Pod/shell")
	if app.Driver != DriverNone || app.Baseline != BaselineNone || app.Sync != SyncUnknown || app.Loop != Running || p.Snapshot().Problems != nil {
		t.Errorf("got %s, %s in\n%s", app.Driver, app.Baseline, describeSnapshot(p.Snapshot()))
	}
	p.await(b.ns, "the Pod's trouble", func(app *App) bool { return app.Health == Degraded })
	for _, request := range b.Requests(t, b.user) {
		if request.Resource == "pods" && !strings.Contains(request.URI, "labelSelector") {
			t.Errorf("Pods were read without a selector: %s", request.URI)
		}
	}
	if writes := b.Writes(t, b.user); len(writes) > 0 {
		t.Errorf("looking wrote %v", writes)
	}

	id := b.id(b.ns)
	for _, action := range []Action{Sync{App: id}, Pause{App: id}, Keep{App: id}, Remove{App: id, Cascade: true}} {
		if _, err := p.Preview(p.context(), action); err == nil || !strings.Contains(err.Error(), "no app") {
			t.Errorf("%T: %v", action, err)
		}
	}
	if warnings := p.preview(Patch{App: id, Object: b.workloadID("loose"), Edit: Scale{Replicas: 2}}).Warnings; !strings.Contains(fmt.Sprint(warnings), "Queue/loose controls it") {
		t.Errorf("a patch of an operator's workload warns of %q", warnings)
	}
	p.do(Patch{App: id, Object: b.workloadID("web"), Edit: SetImage{Image: "web:2"}})
	p.await(b.ns, "the patch, with its author", func(app *App) bool {
		return slices.ContainsFunc(resourceNamed(app, "Deployment/web").Fields, func(f Field) bool {
			return f.Live == "web:2" && f.Owners[0].Writer.Name == "an emergency patch by "+b.user.Name
		})
	})

	b.Delete(t, b.ns, "secret/sh.helm.release.v1.installed.v1")
	b.Delete(t, b.ns, "deployment/web")
	p.awaitObjects(b.ns, "Deployment/installed", "Deployment/loose", "Deployment/uninstalled", "Pod/shell")
	for _, ref := range []string{"deployment/installed", "deployment/loose", "deployment/uninstalled", "pod/shell"} {
		b.Delete(t, b.ns, ref)
	}
	testenv.Eventually(t, "the app to go", func() bool { return p.named(b.ns) == nil })
	apply(deployment("again", "web:1"))
	p.awaitObjects(b.ns, "Deployment/again")
}

func TestAnAppTakesItsNameFromTheWorkloadsOfNoApp(t *testing.T) {
	b := newBench(t)
	b.confine()
	b.Apply(t, "kubectl", b.ns, deployment("loose", "web:1")+"---\n"+deployment("web", "web:1"))
	console := b.start(Console)
	console.awaitObjects(b.ns, "Deployment/loose", "Deployment/web")

	b.commit("shop/web.yaml", deployment("web", "web:1"))
	b.start(Once, b.file(b.application(b.ns, "shop", ""))).do(Sync{App: b.id(b.ns)})
	console.await(b.ns, "the app of that name", func(app *App) bool { return app.Driver == DriverReconsole })
	console.awaitObjects(b.ns+".workloads", "Deployment/loose")

	all := b.options(Once)
	all.All = true
	for want, options := range map[string]Options{
		"[reconsole]": b.options(Once), "[reconsole none]": all, "[none]": b.options(Once, b.ns+".workloads"), "[]": b.options(Headless, b.ns+".workloads"),
	} {
		drivers := []Driver{}
		for _, app := range startEngine(t, options).Snapshot().Apps {
			drivers = append(drivers, app.Driver)
		}
		if fmt.Sprint(drivers) != want {
			t.Errorf("got %v, want %s", drivers, want)
		}
	}
}

func TestPlaybooksEndWithoutASource(t *testing.T) {
	b := &peerBench{bench: newBench(t), t: t}
	b.Apply(t, "kubectl", b.ns, databaseSet("3Gi"))
	b.open(b.ns, b.ns)
	testenv.Eventually(t, "the kill", func() bool {
		return b.Get(t, b.ns, "pod/db-0") != nil && strings.Contains(b.shown("pod/db-0", "status"), "OOMKilled")
	})
	b.play(OutOfMemory{App: b.app, Object: b.databaseID(), Memory: "4Gi"})
	b.see("health", func(app *App) bool { return app.Health == Healthy })
	b.play(GrowVolume{App: b.app, Claim: ObjectID{Kind: "PersistentVolumeClaim", Namespace: b.ns, Name: "data-db-0"}, Size: "5Gi"})
	b.wantShown("5Gi", "persistentvolumeclaim/data-db-0", "status", "capacity")
}
