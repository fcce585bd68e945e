package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestWithoutSelfHealOnlyARevisionOfThatFieldEndsAHotfix(t *testing.T) {
	b := newBench(t)
	source := func(replicas, image string) string {
		return b.commit("shop/web.yaml", workload("web", "replicas: "+replicas, "image: '"+image+"', env: [{name: A, value: a}, {name: B, value: b}], args: [a]"))
	}
	revision := source("1", "web:1")
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", revision)
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true, Reason: "hotfix"})
	b.Patch(t, "kubectl-edit", b.ns, "deployment/web", containerPatch(`image: "web:hotfix", args: null, env: [{name: B, $patch: delete}]`))
	hotfix := lines("revert "+mainContainer+".args", "revert "+mainContainer+`.env[name="B"].value`, "revert "+mainContainer+".image")
	awaitLive := func(part string) {
		testenv.Eventually(t, part, func() bool {
			return strings.Contains(fmt.Sprint(b.Get(t, b.ns, "deployment/web").Object["spec"]), part)
		})
	}
	for _, replicas := range []string{"2", "3"} {
		source(replicas, "web:1")
		awaitLive("replicas:" + replicas)
		wantFates(t, b.judged(p, "Deployment/web"), hotfix...)
		b.wantLive(t, "deployment/web", "web:hotfix", "!args", `"env":[{"name":"A","value":"a"}]`)
	}
	source("3", "web:2")
	awaitLive("web:2")
	wantFates(t, b.judged(p, "Deployment/web"), hotfix[:2]...)
}

func TestARolloutUndoneByHandIsAHandChange(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/web.yaml", workload("web", "", ""))
	p := b.start(Headless, b.shop("automated: {}"))
	p.awaitSynced("shop", revision)
	older := b.text("deployment/web", "metadata", "annotations", cluster.AnnotationApplied)
	p.awaitSynced("shop", b.commit("shop/web.yaml", workload("web", "", `image: "web:2"`)))

	// kubectl restores the annotations that the old ReplicaSet has copied.
	b.Patch(t, "kubectl", b.ns, "deployment/web", fmt.Sprintf("metadata: {annotations: {%s: %q}}\n", cluster.AnnotationApplied, older)+containerPatch(`image: "web:1"`))
	testenv.Eventually(t, "the annotation to be renewed", func() bool {
		return b.text("deployment/web", "metadata", "annotations", cluster.AnnotationApplied) != older
	})
	wantFates(t, b.judged(p, "Deployment/web"), "revert "+mainContainer+".image")
	p.awaitSynced("shop", b.commit("shop/web.yaml", workload("web", "", `image: "web:3"`)))
}

func TestAnObjectReplacedByHandIsAHandChange(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "a: one, b: one"))
	p := b.start(Headless, b.shop("automated: {}"))
	p.awaitSynced("shop", revision)
	b.Patch(t, "kubectl-replace", b.ns, "configmap/a", "metadata: {annotations: null}\ndata: {a: hotfix}")
	testenv.Eventually(t, "the annotation to be renewed", func() bool {
		return b.text("configmap/a", "metadata", "annotations", cluster.AnnotationApplied) != ""
	})
	wantFates(t, b.judged(p, "ConfigMap/a"), "revert .data.a")
}

func TestAdoptionChangesOnlyOwnersAndDroppedFieldsThenGo(t *testing.T) {
	b := newBench(t)
	claim := manifestOfKind("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}")
	secret := func(keys string) string { return manifestOfKind("v1", "Secret", "s", "stringData: {"+keys+"}") }
	files := lines("shop/a.yaml", configMap("a", "a: one, b: one"), "shop/claim.yaml", claim, "shop/s.yaml", secret("a: one, b: one"),
		"shop/web.yaml", workload("web", "", "env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]"))
	for file := range slices.Chunk(files, 2) {
		b.applyClientSide(file[1])
	}
	b.applyClientSide(configMap("early", "a: one, b: one"))
	b.Patch(t, "kubectl-edit", b.ns, "configmap/early", "data: {c: added}")
	if b.text("persistentvolumeclaim/data", "spec", "volumeName") == "" {
		b.Patch(t, "kube-controller-manager", b.ns, "persistentvolumeclaim/data", "spec: {volumeName: "+b.ns+"}")
	}
	b.commit(append(files, "shop/early.yaml", configMap("early", "a: one"))...)
	volume, spec := b.text("persistentvolumeclaim/data", "spec", "volumeName"), fmt.Sprint(b.Get(t, b.ns, "deployment/web").Object["spec"])

	p := b.start(Once, b.shop(""))
	wantFates(t, b.judged(p, "ConfigMap/early"), "change .data.b", "stay .data.c")
	if summary := p.preview(Sync{App: b.id("shop")}).Notes[0]; !strings.Contains(summary, "4 objects with an ownership-only change") {
		t.Errorf("the preview says %q", summary)
	}
	p.do(Sync{App: b.id("shop")})
	if after := fmt.Sprint(b.Get(t, b.ns, "deployment/web").Object["spec"]); after != spec {
		t.Errorf("adoption changed the Deployment:\n%s\n%s", spec, after)
	}
	b.wantLive(t, "persistentvolumeclaim/data", `"volumeName":"`+volume+`"`, "!"+diff.LastApplied)
	b.wantLive(t, "configmap/early", `{"a":"one","c":"added"}`)

	b.reread(p, b.commit("shop/a.yaml", configMap("a", "a: one"), "shop/s.yaml", secret("a: one"), "shop/web.yaml", workload("web", "", "env: [{name: A, value: a}]")))
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/a", `"data":{"a":"one"}`)
	b.wantLive(t, "secret/s", `"data":{"a":"b25l"}`)
	b.wantLive(t, "deployment/web", `"env":[{"name":"A","value":"a"}]`, "!containerPort")
}

func TestWhatTheSourceDropsGoesAlthoughAnEarlierToolSetItToo(t *testing.T) {
	b := newBench(t)
	const extras = "env: [{name: A, value: a}], livenessProbe: {httpGet: {port: 80}}"
	var first, second []string
	for _, tool := range lines("helm", "kubectl-create") {
		b.createAs(tool, parseManifest(t, workload(tool, "", extras)))
		first, second = append(first, workload(tool, "", extras)), append(second, workload(tool, "", ""))
	}
	b.commit("shop/all.yaml", strings.Join(first, "---\n"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.reread(p, b.commit("shop/all.yaml", strings.Join(second, "---\n")))
	wantFates(t, b.judged(p, "Deployment/helm"), "change "+mainContainer+`.env[name="A"].value`, "change "+mainContainer+".livenessProbe.httpGet.port")
	p.do(Sync{App: b.id("shop")})
	for _, tool := range lines("helm", "kubectl-create") {
		wantFates(t, b.judged(p, "Deployment/"+tool))
		b.wantLive(t, "deployment/"+tool, `!"env"`, "!livenessProbe")
	}
}

func TestACustomResourceMovesToANewVersion(t *testing.T) {
	b := newBench(t)
	group := b.ns + ".example.com"
	const both = "size: {type: integer}, old: {type: string}"
	b.commit("shop/crd.yaml", gadgetCRD(group, both), "shop/g.yaml", gadgetIn(group, b.ns, "size: 1, old: x"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.Patch(t, "operator", b.ns, "gadget."+group+"/g", "metadata: {labels: {seen: once}}")
	second := "  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}, " + both + "}}}}}}\n"
	second = strings.Replace(gadgetCRD(group, both), "storage: true", "storage: false", 1) + second
	b.reread(p, b.commit("shop/crd.yaml", second, "shop/g.yaml", strings.Replace(gadgetIn(group, b.ns, "size: 1, colour: red"), "/v1", "/v2", 1)))
	p.do(Sync{App: b.id("shop")})
	live, err := b.Dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v2", Resource: "gadgets"}).Namespace(b.ns).Get(t.Context(), "g", metav1.GetOptions{})
	if err != nil || fmt.Sprint(live.Object["spec"], live.GetLabels()) != "map[colour:red size:1] map[seen:once]" {
		t.Errorf("got %v, %v", live, err)
	}
}

func TestFieldsThatControllersFillAreNeverWiped(t *testing.T) {
	b := newBench(t)
	const rbac = "rbac.authorization.k8s.io/v1"
	b.Apply(t, "ops", "", strings.Replace(manifestOfKind(rbac, "ClusterRole", b.ns+"-part", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"), "{name:", "{labels: {part: "+b.ns+"}, name:", 1))
	source := func(note string) string {
		role := manifestOfKind(rbac, "ClusterRole", b.ns, "rules: []\naggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "+b.ns+"}}]}")
		// Without rules it is never called.
		hook := manifestOfKind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", b.ns,
			"webhooks: [{name: idle.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: none, namespace: "+b.ns+"}}}]")
		return b.commit("shop/role.yaml", annotated(role, "note: "+note), "shop/hook.yaml", annotated(hook, "note: "+note))
	}
	revision := source("one")
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", revision)
	role, hook := "clusterrole/"+b.ns, "validatingwebhookconfiguration/"+b.ns
	b.Patch(t, "cainjector", "", hook, "webhooks: [{name: idle.example.com, clientConfig: {caBundle: cmVhbA==}}]")
	testenv.Eventually(t, "the rules to be gathered", func() bool { return strings.Contains(fmt.Sprint(b.Get(t, "", role).Object["rules"]), "pods") })
	wantFates(t, b.judged(p, "ClusterRole/"+b.ns), "ignored .rules")
	wantFates(t, b.judged(p, "ValidatingWebhookConfiguration/"+b.ns), `ignored .webhooks[name="idle.example.com"].clientConfig.caBundle`)

	p.awaitSynced("shop", source("two"))
	b.wantLive(t, hook, "cmVhbA==")
	if owners := b.managersOf(p, resourceNamed(p.named("shop"), "ClusterRole/"+b.ns).ID, ".rules"); owners != "clusterrole-aggregation-controller" {
		t.Errorf("the rules belong to %q", owners)
	}
	if writes := slices.DeleteFunc(b.Writes(t, b.user), func(r testenv.Request) bool { return r.Name != b.ns || r.Code >= 300 }); len(writes) != 4 {
		t.Errorf("want one write for each object and revision: %v", writes)
	}
}

func TestDryRunsAreSpentOnlyOnWhatHasChanged(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	b.commit("shop/db.yaml", manifestOfKind(instances, "Instance", "db", "spec: {size: 1}"), "shop/a.yaml", configMap("a", "k: one"))
	target, db := b.shop(""), "instances."+strings.TrimSuffix(instances, "/v1")+"/db"
	first := b.start(Once, target)
	first.do(Sync{App: b.id("shop")})
	first.stop()
	spent, writes := b.dryRuns(), len(b.Writes(t, b.user))
	wantSpent := func(on string, want int) {
		t.Helper()
		now := b.dryRuns()
		if now-spent != want {
			t.Errorf("%s cost %d dry runs, want %d", on, now-spent, want)
		}
		spent = now
	}
	p := b.start(Once, target)
	p.do(Sync{App: b.id("shop")})
	if wantSpent("a restart", 0); len(b.Writes(t, b.user)) != writes {
		t.Errorf("a sync of nothing wrote %v", b.Writes(t, b.user)[writes:])
	}
	p.stop()
	b.Patch(t, "kubectl-edit", b.ns, db, "spec: {size: 2}")
	spent = b.dryRuns()
	p = b.start(Console, target)
	wantFates(t, b.judged(p, "Instance/db"), "revert .spec.size")
	wantSpent("one edit", 1)
	b.Patch(t, "operator", b.ns, db, "status: {ready: true}", "status")
	wantFates(t, b.judged(p, "Instance/db"), "revert .spec.size")
	wantSpent("a status update", 0)
	revision := b.commit("notes.txt", "unrelated")
	p.await("shop", "the commit", func(app *App) bool { return app.Settled && app.Revision == revision })
	wantFates(t, b.judged(p, "Instance/db"), "revert .spec.size")
	wantSpent("an unrelated commit", 0)
}
