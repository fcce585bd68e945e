package engine

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func mentions(texts []string, part string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
}

func TestForceRecreatesOnlyWhatWouldBeAcceptedAsNew(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	forced := func(manifest string) string { return annotated(manifest, argoPrefix+"sync-options: Force=true") }
	instance := func(name, zone string) string {
		return manifestOfKind(instances, "Instance", name, "spec: {zone: "+zone+"}")
	}
	service := func(name, address string) string {
		return manifestOfKind("v1", "Service", name, "spec: {selector: {a: b}, ports: [{port: 80}], "+address+"}")
	}
	cases := []struct {
		object, first, second string
		// cause is empty for an object that is recreated.
		cause fault.Cause
	}{
		{"Instance/moved", instance("moved", "a"), forced(instance("moved", "b")), ""},
		{"Instance/unforced", instance("unforced", "a"), instance("unforced", "b"), fault.Validation},
		{"Instance/invalid", instance("invalid", "a"), forced(instance("invalid", "toolong")), fault.Validation},
		{"ConfigMap/frozen", configMap("frozen", "a: b") + "immutable: true\n", forced(configMap("frozen", "'a b': c")) + "immutable: true\n", fault.Validation},
		{"Service/addressed", service("addressed", "clusterIP: None"), forced(service("addressed", "")), ""},
		{"Service/headless", service("headless", "clusterIP: None"), service("headless", ""), fault.Immutable},
	}
	var first, second []string
	for _, c := range cases {
		first, second = append(first, c.first), append(second, c.second)
	}
	b.commit("shop/all.yaml", strings.Join(first, "---\n"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.reread(p, b.commit("shop/all.yaml", strings.Join(second, "---\n")))
	before := p.named("shop")
	if _, err := p.try(Sync{App: b.id("shop")}, true); err == nil {
		t.Error("the sync succeeded, although some objects were refused")
	}
	for _, c := range cases {
		seen := resourceNamed(before, c.object)
		var cause fault.Cause
		if seen.Problem != nil {
			cause = seen.Problem.Cause
		}
		live := b.Get(t, b.ns, refOf(seen.ID))
		if cause != c.cause || seen.Action != Update || live == nil || (string(live.GetUID()) != seen.UID) != (c.cause == "") {
			t.Errorf("%s was shown as %+v with the problem %v, and is now %v", c.object, seen, seen.Problem, live)
		}
	}
	b.wantLive(t, "service/addressed", `!"clusterIP":"None"`)
}

func TestAScaleByHandShowsWhereTheSourceHasNoReplicas(t *testing.T) {
	b := newBench(t)
	source := func(image string) string {
		return b.commit("shop/web.yaml", annotated(workload("web", "", "image: '"+image+"'"), argoPrefix+"sync-options: Replace=true"))
	}
	source("web:1")
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	if _, err := b.Client.AppsV1().Deployments(b.ns).Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec":{"replicas":3}}`), metav1.PatchOptions{FieldManager: "kubectl"}, "scale"); err != nil {
		t.Fatal(err)
	}
	wantFates(t, b.judged(p, "Deployment/web"), "stay .spec.replicas")
	b.reread(p, source("web:2"))
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "deployment/web", `"replicas":3`, "web:2")
}

func TestTheServersWarningsStayOnTheirObject(t *testing.T) {
	b := newBench(t)
	b.serveWebhook("Validating", func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		response := admissionv1.AdmissionResponse{Allowed: true}
		if bytes.Contains(request.Object.Raw, []byte("aHVzaC1vbGQ=")) {
			response.Warnings = lines("hush-old is weak")
		}
		return response
	})
	source := func(value string) string {
		return b.commit("shop/a.yaml", manifestOfKind("v1", "Secret", "a", "stringData: {k: "+value+"}"))
	}
	first, want := source("hush-old"), lines("*** is weak")
	if got := b.start(Once, b.shop("")).preview(Sync{App: b.id("shop")}).Resources[0].Warnings; !slices.Equal(got, want) {
		t.Errorf("the preview of the first sync warns of %q", got)
	}

	dryRuns := b.dryRuns()
	p := b.start(Headless, b.shop(automated))
	if got := resourceNamed(p.awaitSynced("shop", first), "Secret/a").Warnings; !slices.Equal(got, want) {
		t.Errorf("after the loop's first sync the warnings are %q", got)
	}
	if more := b.dryRuns() - dryRuns; more > 0 {
		t.Errorf("the loop's first sync made %d dry runs", more)
	}
	if got := resourceNamed(p.awaitSynced("shop", source("hush-new")), "Secret/a").Warnings; got != nil {
		t.Errorf("the warnings %q outlive their cause", got)
	}
}

func TestAWebhookThatRefusesDryRunsCostsOnlyTheServersCheck(t *testing.T) {
	b := newBench(t)
	b.serveWebhook("Validating", func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: !*request.DryRun, Result: &metav1.Status{Message: "dry runs are not supported"}}
	})
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Once, b.shop(""))
	wantUnchecked := func(fates ...string) {
		t.Helper()
		resource := b.judged(p, "ConfigMap/a")
		if wantFates(t, resource, fates...); resource.Method != Local || !mentions(resource.Warnings, "gate.example.com") {
			t.Errorf("by the %s method, with the warnings %q", resource.Method, resource.Warnings)
		}
	}
	wantUnchecked()
	p.do(Sync{App: b.id("shop")})
	b.reread(p, b.commit("shop/a.yaml", configMap("a", "k: two")))
	wantUnchecked("change .data.k")
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/a", `"k":"two"`)

	id := resourceNamed(p.named("shop"), "ConfigMap/a").ID
	before, _ := json.Marshal(b.Get(t, b.ns, "configmap/a"))
	patch := Patch{App: b.id("shop"), Object: id, Edit: Rewrite{Before: string(before), After: strings.Replace(string(before), `"k":"two"`, `"k":"hotfix"`, 1)}}
	if preview := p.preview(patch); !strings.Contains(preview.Text, "hotfix") || !mentions(preview.Warnings, "gate.example.com") {
		t.Errorf("the preview of a patch is %+v", preview)
	}
	p.do(patch)
	b.wantLive(t, "configmap/a", `"k":"hotfix"`)
}

func TestAProxyWithoutOpenAPIGivesTheSameFields(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	source := func(value string) string {
		return b.commit("shop/web.yaml", workload("web", "", "ports: [{containerPort: 80}], env: [{name: A, value: "+value+"}, {name: B}]"),
			"shop/db.yaml", manifestOfKind(instances, "Instance", "db", "spec: {users: [{name: a, role: "+value+"}, {name: b}]}"))
	}
	source("one")
	b.start(Once, b.shop("")).do(Sync{App: b.id("shop")})

	proxy := b.Proxy(t, b.user)
	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if strings.HasPrefix(request.URI, "/openapi/") {
			return testenv.Fault{Status: http.StatusNotFound}
		}
		return testenv.Fault{}
	})
	options := b.options(Once, b.shop(""))
	options.Rules.ExplicitPath = proxy.Kubeconfig
	p := startEngine(t, options)
	if app := p.named("shop"); !mentions(app.Warnings, "OpenAPI v3") || !p.preview(Sync{App: app.ID}).Nothing {
		t.Errorf("the warnings are %q, of\n%s", app.Warnings, describeSnapshot(p.Snapshot()))
	}
	b.reread(p, source("two"))
	wantFates(t, b.judged(p, "Deployment/web"), "change "+mainContainer+`.env[name="A"].value`)
	wantFates(t, b.judged(p, "Instance/db"), `change .spec.users[name="a"].role`)
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "deployment/web", `"value":"two"`)

	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if strings.HasPrefix(request.URI, "/openapi/v3/") || (request.Resource == "customresourcedefinitions" && request.Verb == "get") {
			return testenv.Fault{Status: http.StatusForbidden}
		}
		return testenv.Fault{}
	})
	source("three")
	db := resourceNamed(startEngine(t, options).named("shop"), "Instance/db")
	if wantFates(t, db, "change .spec.users"); !strings.Contains(db.Note, "no schema") {
		t.Errorf("without its CRD the note is %q", db.Note)
	}
}
