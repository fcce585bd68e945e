package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/testenv"
)

func autoscalerOf(name, target string, least int) string {
	return fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %s}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, minReplicas: %d, maxReplicas: 5}
`, name, target, least)
}

func TestWhatIsBehindEachManager(t *testing.T) {
	b := newBench(t)
	b.confine()
	version := b.installKind("keda.sh", "ScaledObject")
	scaled := b.Apply(t, "kubectl", b.ns, "{apiVersion: "+version+", kind: ScaledObject, metadata: {name: web}, spec: {minReplicaCount: 2}}")[0]
	b.Apply(t, "kubectl", b.ns, deployment("web", "web:1")+"  replicas: 1\n---\n"+deployment("injector", "injector:1")+"---\n"+autoscalerOf("injector", "injector", 1))
	b.Apply(t, "keda", b.ns, controlledBy(autoscalerOf("keda-hpa-web", "web", 2), version, "ScaledObject", "web", string(scaled.GetUID())))
	b.Patch(t, "sidecars", b.ns, "deployment/web", `metadata: {annotations: {injected: "yes"}}`)
	b.Patch(t, "stranger", b.ns, "deployment/web", `metadata: {annotations: {seen: "yes"}}`)
	testenv.Eventually(t, "the operator's Pod, and the autoscaler's write", func() bool {
		pods, err := b.Client.CoreV1().Pods(b.ns).List(t.Context(), metav1.ListOptions{LabelSelector: "app=injector"})
		if err != nil || len(pods.Items) == 0 {
			return false
		}
		b.Apply(t, "sidecars", b.ns, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock},
			spec: {holderIdentity: `+pods.Items[0].Name+`_1234, renewTime: "2026-01-01T00:00:00.000000Z"}}`)
		return b.shown("deployment/web", "spec", "replicas") == "2"
	})

	p := b.start(Once, b.ns)
	ownership, err := p.Owners(p.context(), "", b.workloadID("web"))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, field := range ownership.Fields {
		for _, owner := range field.Owners {
			got[field.Path] = string(owner.Writer.Kind) + ": " + owner.Writer.Name
		}
	}
	for path, want := range map[string]string{
		".spec.replicas":                     "autoscaler: HorizontalPodAutoscaler/keda-hpa-web of ScaledObject/web",
		".metadata.annotations.injected":     "operator: Deployment/" + b.ns + "/injector",
		".metadata.annotations.seen":         ": ",
		".spec.template.metadata.labels.app": "person: kubectl apply --server-side",
	} {
		if got[path] != want {
			t.Errorf("%s is written by %q, want %q", path, got[path], want)
		}
	}

	if ownership, err = p.Owners(p.context(), "", b.workloadID("injector")); err != nil ||
		!slices.ContainsFunc(ownership.Fields, func(f OwnedField) bool { return f.Autoscaler == "HorizontalPodAutoscaler/injector" }) {
		t.Errorf("replicas that nobody owns do not name their autoscaler: %v", err)
	}

	// KEDA would undo a change of its autoscaler's bounds.
	offers := p.preview(Patch{App: b.id(b.ns), Object: b.workloadID("web"), Edit: Scale{Replicas: 4}}).Offers
	p.do(offers[0].Action)
	if bounds := b.Get(t, b.ns, "scaledobjects.keda.sh/web").Object["spec"]; fmt.Sprint(bounds) != "map[maxReplicaCount:100 minReplicaCount:4]" {
		t.Errorf("%q gave %v", offers[0].Label, bounds)
	}
}

// fightsAnAutoscaler runs under a real controller, whose app has the Deployment web with one replica in its source.
func (b *peerBench) fightsAnAutoscaler() {
	b.Apply(b.t, "kubectl", b.ns, autoscalerOf("web", "web", 3))
	fight := func(app *App) *Fight { return resourceNamed(app, "Deployment/web").Fight }
	app := b.see("replicas that go back and forth", func(app *App) bool { return fight(app) != nil && fight(app).Reverts > 1 })
	if message := fight(app).Message; !strings.Contains(message, "HorizontalPodAutoscaler/web and "+app.Driver.Product()) {
		b.t.Errorf("the fight is told as %q", message)
	}
	b.push("shop/all.yaml", deployment("web", "web:1"))
	b.see("the fight's end", func(app *App) bool { return fight(app) == nil && app.Sync == Synced })
	b.awaitValue("3", "deployment/web", "spec", "replicas")
}
