package engine

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// admitWith serves a Mutating or Validating webhook for the namespace's ConfigMaps and Secrets.
// It answers with a JSON patch or a denial, either of which may be empty.
func (b *bench) admitWith(sort string, admit func(object []byte) (patch, denial string)) {
	b.serveWebhook(sort, func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		patch, denial := admit(request.Object.Raw)
		response := admissionv1.AdmissionResponse{Allowed: denial == "", Result: &metav1.Status{Message: denial}}
		if patch != "" {
			response.Patch, response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
		}
		return response
	})
}

// serveWebhook is admitWith for a webhook that needs the whole request, or gives another answer.
func (b *bench) serveWebhook(sort string, admit func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response := admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "ready"}}
		if review.Request.Name != "probe-"+strings.ToLower(sort) {
			response = admit(review.Request)
		}
		response.UID, review.Response = review.Request.UID, &response
		_ = json.NewEncoder(w).Encode(review)
	}))
	b.t.Cleanup(server.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	b.Apply(b.t, "ops", "", manifestOfKind("admissionregistration.k8s.io/v1", sort+"WebhookConfiguration", b.ns, fmt.Sprintf(`webhooks:
- {name: gate.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %s},
   namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
   rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE, UPDATE]}]}`, server.URL, authority, b.ns)))
	b.awaitDenialOf("probe-"+strings.ToLower(sort), "ready")
}

func (b *bench) awaitDenialOf(name, message string) {
	testenv.Eventually(b.t, "admission to take effect", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := b.Client.CoreV1().ConfigMaps(b.ns).Create(b.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.HasSuffix(err.Error(), message)
	})
}

func TestAMutatingWebhookIsLeftOutWithoutHidingRealChanges(t *testing.T) {
	b := newBench(t)
	source := func(image string) string {
		return b.commit("shop/a.yaml", configMap("a", "image: '"+image+"'"), "shop/old.yaml", configMap("old", "image: 'web:1'"))
	}
	b.Apply(t, "kubectl", b.ns, configMap("old", "image: 'web:1'"))
	b.admitWith("Mutating", func(object []byte) (patch, denial string) {
		var parsed corev1.ConfigMap
		if json.Unmarshal(object, &parsed) != nil || parsed.Data["image"] == "" {
			return "", ""
		}
		return `[{"op":"add","path":"/data/mirrored","value":"yes"},
			{"op":"replace","path":"/data/image","value":"mirror/` + strings.TrimPrefix(parsed.Data["image"], "mirror/") + `"}]`, ""
	})
	source("web:1")
	options := b.options(Once, b.shop(""))
	p := startEngine(t, options)
	options.IncludeMutationWebhook = true
	including := startEngine(t, options)
	wantFates(t, b.judged(p, "ConfigMap/old"))
	wantFates(t, b.judged(including, "ConfigMap/old"), "change .data.image", "change .data.mirrored")

	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/a", "mirror/web:1")
	for _, who := range []*process{p, including, b.startViewer(options.Targets...)} {
		wantFates(t, b.judged(who, "ConfigMap/a"))
	}
	b.reread(p, source("web:2"))
	wantFates(t, b.judged(p, "ConfigMap/a"), "change .data.image")
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/a", "mirror/web:2")
	wantFates(t, b.judged(p, "ConfigMap/a"))
}

func TestRefusalsShowInTheDiffWithTheirPlace(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	b.admitWith("Validating", func(object []byte) (patch, denial string) {
		if bytes.Contains(object, []byte(`"forbidden"`)) {
			return "", "no such words"
		}
		return "", ""
	})
	const admission = "admissionregistration.k8s.io/v1"
	b.Apply(t, "ops", "", manifestOfKind(admission, "ValidatingAdmissionPolicy", b.ns, `spec: {validations: [{expression: "object.metadata.name != 'policy'", message: not that name}],
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}}`)+"---\n"+
		manifestOfKind(admission, "ValidatingAdmissionPolicyBinding", b.ns, "spec: {policyName: "+b.ns+
			", validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+b.ns+"}}}}"))
	b.awaitDenialOf("policy", "not that name")
	b.Apply(t, "kubectl", b.ns, configMap("webhook", "k: one")+"---\n"+strings.ReplaceAll(statefulSet("1Gi", "db:1"), "NAME", "immutable"))
	cases := []struct {
		object, manifest string
		cause            fault.Cause
		says             []string
	}{
		{"Instance/misspelt", manifestOfKind(instances, "Instance", "misspelt", "spec:\n  size: 1\n  teir: gold"), fault.Schema, lines("misspelt.yaml:6", ".spec.teir", "did you mean tier")},
		{"Deployment/unknown", deployment("unknown", "web:1") + "        imagePulPolicy: Always\n", fault.Schema, lines("unknown.yaml:12", "did you mean imagePullPolicy")},
		{"Deployment/env", deployment("env", "web:1") + "        env:\n        - name: A\n        - name: A\n", fault.Schema, lines("env.yaml:14", `[name="A"] twice`)},
		{"Service/port", manifestOfKind("v1", "Service", "port", "spec:\n  ports:\n  - port: 80\n  - {port: 80, protocol: TCP}"), fault.Schema, lines("port.yaml:7", "port=80", "twice")},
		{"ConfigMap/number", configMap("number", "k: 1"), fault.Schema, lines("number.yaml:4", ".data.k must be a string", "quotes")},
		{"Instance/large", manifestOfKind(instances, "Instance", "large", "spec:\n  size: 101"), fault.Validation, lines("large.yaml:5", "100")},
		{"ConfigMap/webhook", configMap("webhook", "k: forbidden"), fault.Admission, lines("webhook.yaml", "no such words", "gate.example.com")},
		{"ConfigMap/policy", configMap("policy", ""), fault.Admission, lines("policy.yaml", "not that name")},
		{"StatefulSet/immutable", strings.ReplaceAll(statefulSet("2Gi", "db:1"), "NAME", "immutable"), fault.Immutable, lines("immutable.yaml", "preset")},
		{"ConfigMap/homeless", configMap("homeless, namespace: "+b.ns+"-none", ""), fault.Validation, lines("homeless.yaml", "CreateNamespace")},
	}
	files := lines("shop/new.yaml", manifestOfKind("v1", "Namespace", b.ns+"-new", "")+"---\n"+configMap("new, namespace: "+b.ns+"-new", ""))
	for _, c := range cases {
		files = append(files, "shop/"+c.object[strings.Index(c.object, "/")+1:]+".yaml", c.manifest)
	}
	b.commit(files...)
	app := b.start(Once, b.shop("")).named("shop")
	for _, c := range cases {
		t.Run(c.object, func(t *testing.T) { wantProblem(t, resourceNamed(app, c.object).Problem, c.cause, c.says...) })
	}
	if denied := resourceNamed(app, "ConfigMap/webhook"); len(denied.Fields) != 1 {
		t.Errorf("a denial hides what differs: %+v", denied)
	}
	if early := resourceNamed(app, "ConfigMap/new"); early.Problem != nil || early.Action != Create {
		t.Errorf("an object in a namespace that the sync creates shows as %+v", early)
	}
	if writes := b.Writes(t, b.user); len(writes) > 0 {
		t.Errorf("a diff wrote %v", writes)
	}
}

// transcript gathers all that a person could see.
type transcript struct{ testenv.Buffer }

func (tr *transcript) note(result any, err error) {
	encoded, _ := json.Marshal(result)
	fmt.Fprintln(tr, string(encoded), err)
}

func TestNoSecretValueIsEverShown(t *testing.T) {
	b := newBench(t)
	b.admitWith("Validating", func(object []byte) (patch, denial string) {
		var secret corev1.Secret
		if json.Unmarshal(object, &secret) == nil && secret.Data["quoted"] != nil {
			return "", fmt.Sprintf("%s is weak, in %s", secret.Data["quoted"], object)
		}
		return "", ""
	})
	secret := func(name, body string) string { return manifestOfKind("v1", "Secret", name, body) }
	b.applyClientSide(secret("adopted", "stringData: {k: hush-adopted}"))
	b.applyClientSide(secret("denied", "stringData: {dropped: hush-dropped}"))
	b.Apply(t, "tuner", b.ns, secret("changed", "stringData: {k: hush-before}\ndata: {held: aHVzaC1oZWxk, added: aHVzaC1hZGRlZA==}")+"---\n"+
		secret("frozen", "immutable: true\nstringData: {k: hush-frozen}"))
	b.commit("shop/secrets.yaml", strings.Join(lines(
		secret("adopted", "stringData: {k: hush-adopted}"), secret("changed", "stringData: {k: hush-after, held: hush-wanted}"),
		secret("frozen", "immutable: true\nstringData: {k: hush-thawed}"), secret("denied", "stringData: {quoted: hush-weak}"),
		secret("unencoded", "data: {k: hush-plain!}"),
		secret("misspelt", "stringdata: {k: hush-misspelt}"), secret("misplaced, stringData: {k: hush-misplaced}", ""),
		secret("docker", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hush-docker}"),
	), "---\n"))
	var seen transcript
	options := b.options(Once, b.shop(""))
	options.Logger = slog.New(slog.NewTextHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug}))
	p, id := startEngine(t, options), b.id("shop")
	wantFates(t, b.judged(p, "Secret/changed"), "stay .data.added", "conflict .data.held", "change .data.k")
	lookEverywhere := func() {
		seen.note(p.Snapshot(), nil)
		for _, resource := range p.named("shop").Resources {
			seen.note(p.Manifest(p.context(), id, resource.ID, true))
			seen.note(p.Manifest(p.context(), id, resource.ID, false))
			seen.note(p.Owners(p.context(), "", resource.ID))
			for _, field := range resource.Fields {
				seen.note(p.Origin(p.context(), id, resource.ID, field.Path))
				for _, offer := range append(p.FieldOffers(id, resource.ID, field.Path), p.IgnoreOffers(id, resource.ID, field.Path)[0]) {
					seen.note(p.Preview(p.context(), offer.Action))
				}
			}
		}
		seen.note(p.Preview(p.context(), Sync{App: id}))
	}
	lookEverywhere()
	seen.note(p.try(Sync{App: id}, true))
	lookEverywhere()
	seen.note(p.History(p.context(), id))
	seen.note(b.Get(t, b.ns, "configmap/reconsole.shop"), nil)
	seen.note(b.Get(t, b.ns, "secret/adopted").GetAnnotations(), nil)
	for _, broken := range []string{"stringData: {password: hush-beside, pin: 73917391}", "stringData: hush-flat", "stringData: {k: 'hush-unclosed}", "stringData: {k: *hush-alias}"} {
		before := p.named("shop").Phases.Diff.Problem
		b.commit("shop/broken.yaml", secret("broken", broken))
		p.Refresh(id)
		seen.note(p.await("shop", "another failure to render", func(app *App) bool {
			problem := app.Phases.Diff.Problem
			return app.Settled && problem != nil && problem.Cause == fault.Render && (before == nil || problem.Message != before.Message)
		}), nil)
	}
	p.stop()

	all := seen.String()
	for _, leak := range []string{"hush-", "aHVzaC", "73917391"} {
		if at := strings.Index(all, leak); at >= 0 {
			t.Errorf("a value shows: %s", all[max(0, at-400):min(len(all), at+100)])
		}
	}
	for _, shown := range []string{"is weak", "stringData.pin", "did you mean stringData", mask.Desired, "ownership only"} {
		if !strings.Contains(all, shown) {
			t.Errorf("%q was never shown", shown)
		}
	}
}

func TestAChangeThatNoApplySettlesBacksOff(t *testing.T) {
	b := newBench(t)
	var stamps atomic.Int64
	b.admitWith("Mutating", func(object []byte) (patch, denial string) {
		if !bytes.Contains(object, []byte(`"k":"stamped"`)) {
			return "", ""
		}
		return fmt.Sprintf(`[{"op":"add","path":"/data/stamp","value":"%d"}]`, stamps.Add(1)), ""
	})
	b.commit("shop/a.yaml", configMap("a", "k: stamped"))
	options := b.options(Headless, b.shop("automated: {}"))
	options.IncludeMutationWebhook = true
	app := startEngine(t, options).await("shop", "a fight", func(app *App) bool { return resourceNamed(app, "ConfigMap/a").Fight != nil })
	if fight := resourceNamed(app, "ConfigMap/a").Fight; fight.Path != ".data.stamp" {
		t.Errorf("the fight shows as %+v", fight)
	}
}
