package findings

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestFinalizers(t *testing.T) {
	deleted := func(i item, age, finalizer string) item {
		return i.with(fmt.Sprintf(`deletionTimestamp: %s, finalizers: [%s], managedFields: [{manager: db-operator, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"%[2]s"': {}}}}}]`, age, finalizer))
	}
	db := deleted(item{kind: "Postgres.example.com", name: "main", app: "shop"}, "<3m10s>", "example.com/backup")
	claim := deleted(item{kind: "PersistentVolumeClaim", name: "data", app: "shop"}, "<1m>", claimProtection)
	user := readyPod("web-1").but("nodeName: n1", "nodeName: n1, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
	namespace := item{kind: "Namespace", name: "shop", app: "base", meta: ", deletionTimestamp: <1h>", body: `spec: {finalizers: [kubernetes]},
 status: {conditions: [{type: NamespaceDeletionDiscoveryFailure, status: "True", message: metrics is down}]}`}
	stuck := only("finalizer blocked [shop] Postgres/main")
	check(t, []row{
		{name: "its name, age and controller", items: []item{db}, want: stuck, since: 190 * time.Second, again: 50 * time.Second,
			says: []string{"deleted over 3m ago", "example.com/backup: set by the controller db-operator (Deployment/ops/db-operator)"}},
		{name: "one that came with the manifest", items: []item{db.but("db-operator", "kubectl-edit")}, want: stuck, says: only("set by kubectl edit, so no controller is known")},
		{name: "its removal is offered", items: []item{db}, want: stuck, says: only("Remove the finalizer example.com/backup api.Patch")},
		{name: "a ConfigMap beside a workload of no app", want: only("finalizer blocked [none] ConfigMap/stuck"),
			items: []item{deployment("web", 0).of("none"), deleted(item{kind: "ConfigMap", name: "stuck"}, "<7m>", "a/b")}},
		{name: "one that an app has is that app's", want: only("finalizer blocked [shop] ConfigMap/stuck"),
			items: []item{deployment("web", 0).of("none"), deleted(item{kind: "ConfigMap", name: "stuck", app: "shop"}, "<7m>", "a/b")}},
		{name: "a deletion that has just begun", items: []item{db.but("<3m10s>", "<10s>")}, again: 20 * time.Second},
		{name: "a controller at work", items: []item{db.but("managedFields: [", "managedFields: [{subresource: status, time: <1m>}, ")}},
		{name: "a load balancer being removed", items: []item{deleted(service("lb", ""), "<2m>", "service.kubernetes.io/load-balancer-cleanup")}},
		{name: "a claim in use", items: []item{claim, user}, want: only("finalizer blocked [shop] PersistentVolumeClaim/data"), says: only("used by Pod/web-1")},
		{name: "a claim whose Pod is ending", items: []item{claim, user.with("deletionTimestamp: <0s>")}},
		{name: "Pods", want: only("finalizer down [shop] Deployment/web Pod/web-1"),
			items: []item{deployment("web", 1), deleted(readyPod("web-1"), "<1h>", "a/b"), deleted(readyPod("web-2"), "<1h>", "a/b")}},
		{name: "a namespace", items: []item{namespace}, want: only("finalizer blocked [base] Namespace/shop"), says: only("metrics is down")},
		{name: "a namespace that waits for an object", items: []item{namespace, db}, want: only("finalizer blocked [shop base] Postgres/main")},
	})
}

func TestAHealthyAppCostsOnlyTheSurvey(t *testing.T) {
	s := newScene(t, shop(readyPod("web-1"), readyPod("web-2"), waitingPod("web-3", "ContainerCreating", "").young("<2s>"), service("spare", "app: other")))
	if result := Find(s, s.apps, now); result.Findings.Findings != nil || len(s.asked) != len(Surveyed) {
		t.Errorf("asked for %v, and found %v", s.asked, result.Findings)
	}
}

func TestJoin(t *testing.T) {
	ids := func(names ...string) (apps []api.AppID) {
		for _, name := range names {
			apps = append(apps, api.AppID{Name: name})
		}
		return apps
	}
	web, other := cluster.Key{Kind: "Deployment", Name: "web"}, cluster.Key{Kind: "Deployment", Name: "other"}
	own := []api.Finding{{Reason: api.ReasonRolloutStalled, Harm: api.HarmReduced, Object: web, Path: []cluster.Key{web}, Apps: ids("shop"), Evidence: only(`pods "a" is forbidden: exceeded quota`)}}
	const alone, joined = "rollout-stalled reduced [shop] Deployment/web", "rollout-stalled reduced [shop mail] Deployment/web"
	for _, c := range []struct {
		name string
		f    api.Finding
		want []string
	}{
		{"a sync that waited for it", api.Finding{Reason: "timeout", Harm: api.HarmBlocked, Object: web, Apps: ids("shop", "mail")}, only(joined)},
		{"a sync that waited for another", api.Finding{Reason: "timeout", Harm: api.HarmBlocked, Object: other, Apps: ids("shop")}, []string{alone, "timeout blocked [shop]"}},
		{"the same refusal", api.Finding{Reason: "quota", Harm: api.HarmBlocked, Object: web, Apps: ids("shop"), Message: `pods "b" is forbidden: exceeded quota`}, only(alone)},
		{"another fault of the object", api.Finding{Reason: "admission", Harm: api.HarmDown, Object: web, Apps: ids("shop"), Message: "denied"}, []string{"admission down [shop]", alone}},
		{"apps that wait for its app", api.Finding{Reason: api.ReasonDependency, Apps: ids("shop", "mail")}, only(joined)},
		{"apps that wait for a busy one", api.Finding{Reason: api.ReasonDependency, Apps: ids("base", "shop")}, only(alone)},
	} {
		var got []string
		for _, f := range Join(own, []api.Finding{c.f}) {
			got = append(got, headline(f))
		}
		if !slices.Equal(got, c.want) || len(own[0].Apps) != 1 {
			t.Errorf("%s: got %q, want %q; the input has %v", c.name, got, c.want, own[0].Apps)
		}
	}
}
