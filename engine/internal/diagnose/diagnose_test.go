package diagnose

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	clientcmd "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: new}}"

func pod(container string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {containers: [{name: c, image: i, " + container + "}]}}"
}

// dryRun applies manifest as a diff does, and classifies the answer.
func dryRun(t *testing.T, config *rest.Config, namespace, manifest string) (problem *fault.Error, transient bool) {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &object.Object); err != nil {
		t.Fatal(err)
	}
	kind := object.GroupVersionKind()
	resource := kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")
	_, err := dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(namespace).
		Apply(t.Context(), "x", object, metav1.ApplyOptions{FieldManager: "test", DryRun: []string{metav1.DryRunAll}})
	return API(err, fault.Diff, cluster.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: "x"}, resource.Resource), Transient(err)
}

func expect(t *testing.T, got *fault.Error, want, remedy string) {
	t.Helper()
	if got == nil || fmt.Sprint(got.Phase, "/", got.Cause) != want || !strings.Contains(got.Remedy, remedy) {
		t.Errorf("got %#v, want %s with %q", got, want, remedy)
	}
}

// webhook registers a validating webhook for one namespace. The handler answers every review with a denial.
func webhook(t *testing.T, down bool) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := yaml.NewYAMLOrJSONDecoder(r.Body, 1024).Decode(&review); err != nil || down {
			http.Error(w, "down", http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":false,"status":{"message":"data is immutable here"}}}`, review.Request.UID)
	}))
	t.Cleanup(server.Close)
	certificate := "-----BEGIN CERTIFICATE-----\n" + base64.StdEncoding.EncodeToString(server.Certificate().Raw) + "\n-----END CERTIFICATE-----\n"
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
  name: guard.acme.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}]}`, server.URL, base64.StdEncoding.EncodeToString([]byte(certificate)))
}

const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-configmaps}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: here}
spec: {policyName: no-configmaps, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}`

func TestRefusalsOfARealServer(t *testing.T) {
	c := testenv.Shared(t)
	const cpuQuota = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: team}\nspec: {hard: {requests.cpu: '1'}}"
	for name, test := range map[string]struct {
		given, manifest, want, remedy string
		transient                     bool
	}{
		"a policy is named":              {policy, settings, "apply/admission", "ValidatingAdmissionPolicy no-configmaps, or have it exempted in the binding here", false},
		"a webhook is named":             {webhook(t, false), settings, "apply/admission", "satisfy the webhook guard.acme.example", false},
		"a webhook may be down":          {webhook(t, true), settings, "apply/admission", "guard.acme.example does not answer", true},
		"pod security names its level":   {"apiVersion: v1\nkind: Namespace\nmetadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: restricted}}", pod(""), "apply/admission", "restricted:latest", false},
		"a quota says by how much":       {cpuQuota, pod("resources: {requests: {cpu: 1500m}}"), "apply/quota", "team is short of requests.cpu by 500m", false},
		"a quota says what it needs":     {cpuQuota, pod(""), "apply/quota", "to be set: requests.cpu", false},
		"a limit range gives its bound":  {"apiVersion: v1\nkind: LimitRange\nmetadata: {name: small}\nspec: {limits: [{type: Container, max: {memory: 1Gi}}]}", pod("resources: {limits: {memory: 2Gi}}"), "apply/quota", "maximum memory usage per Container is 1Gi.", false},
		"an immutable field":             {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\nimmutable: true", settings, "apply/immutable", "Force=true", false},
		"a conflict names its manager":   {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {a: old}", settings, "apply/conflict", "manager other holds", false},
		"a lost race can be tried again": {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}", strings.Replace(settings, "name: x", "name: x, resourceVersion: '1'", 1), "apply/conflict", "Try again", true},
		"validation names the field":     {"", pod("ports: [{containerPort: 70000}]"), "apply/validation", "spec.containers[0].ports[0].containerPort", false},
		"an unknown field":               {"", pod("imag: j"), "diff/schema", "kubectl explain pod", false},
		"a repeated key":                 {"", pod("env: [{name: A}, {name: A}]"), "diff/schema", "one of the two", false},
		"an unknown kind":                {"", "{apiVersion: acme.example/v1, kind: Gadget, metadata: {name: x}}", "observe/missing-crd", "Gadget.acme.example", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := c.Namespace(t)
			if test.given != "" {
				c.Apply(t, "other", namespace, "---\n"+strings.ReplaceAll(test.given, "$NS", namespace))
			}
			var got *fault.Error
			var transient bool
			testenv.Eventually(t, "a refusal", func() bool {
				got, transient = dryRun(t, c.Config, namespace, test.manifest)
				return got != nil && !strings.Contains(got.Message, "status unknown for quota")
			})
			if expect(t, got, test.want, test.remedy); transient != test.transient {
				t.Errorf("transient is %v", transient)
			}
		})
	}
}

func TestMissingRightsNameTheRole(t *testing.T) {
	c := testenv.Shared(t)
	namespace := c.Namespace(t)
	user := c.RestrictedUser(t, namespace)
	got, _ := dryRun(t, user.Config, namespace, settings)
	expect(t, got, "apply/rbac", "Missing: patch on configmaps. Bind "+user.Name+" to a Role in "+namespace+` with the rule {apiGroups: [""], resources: [configmaps], verbs: [create, patch]}`)

	deployments := appsv1.SchemeGroupVersion.WithResource("deployments")
	_, err := dynamic.NewForConfigOrDie(user.Config).Resource(deployments).List(t.Context(), metav1.ListOptions{})
	expect(t, API(err, fault.Observe, cluster.Key{}, "deployments"), "observe/rbac", `a ClusterRole with the rule {apiGroups: ["apps"], resources: [deployments], verbs: [get, list, watch]}`)

	got, _ = dryRun(t, c.Config, "absent", settings)
	expect(t, got, "apply/validation", "CreateNamespace=true")
}

func TestConnectionFailures(t *testing.T) {
	c := testenv.Shared(t)
	proxy := c.Proxy(t, c.User(t, "default"))
	for want, injected := range map[string]testenv.Fault{
		"observe/unreachable": {DropBefore: true},
		"apply/timeout":       {Status: http.StatusGatewayTimeout},
	} {
		proxy.Intercept(func(testenv.Request) testenv.Fault { return injected })
		got, transient := dryRun(t, proxy.Config, "default", settings)
		if expect(t, got, want, ""); !transient {
			t.Errorf("%s is not transient", want)
		}
	}
	proxy.Intercept(nil)
	proxy.RotateToken()
	got, _ := dryRun(t, proxy.Config, "default", settings)
	expect(t, got, "observe/credentials", "Log in")

	plugin := rest.AnonymousClientConfig(c.Config)
	plugin.ExecProvider = &clientcmd.ExecConfig{Command: "false", APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmd.NeverExecInteractiveMode}
	got, _ = dryRun(t, plugin, "default", settings)
	expect(t, got, "observe/credentials", "Log in")

	closed := httptest.NewServer(nil)
	closed.Close()
	got, _ = dryRun(t, &rest.Config{Host: closed.URL}, "default", settings)
	expect(t, got, "observe/unreachable", "reconsole demo")

	for _, cause := range []error{context.Canceled, errors.New("read-only")} {
		err := &url.Error{Op: "Patch", URL: closed.URL, Err: cause}
		if expect(t, API(err, fault.Apply, cluster.Key{}, ""), "apply/other", ""); Transient(err) {
			t.Errorf("%v is transient", err)
		}
	}
}

func TestFailedCreateIsClassified(t *testing.T) {
	c := testenv.Shared(t)
	namespace := c.Namespace(t)
	c.Apply(t, "test", namespace, `
apiVersion: v1
kind: ResourceQuota
metadata: {name: none}
spec: {hard: {pods: "0"}}`)
	testenv.Eventually(t, "the quota to count", func() bool {
		got, _ := dryRun(t, c.Config, namespace, pod(""))
		return got != nil && got.Cause == fault.Quota
	})
	c.Apply(t, "test", namespace, `
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}`)
	var message string
	testenv.Eventually(t, "a FailedCreate condition", func() bool {
		set, err := c.Client.AppsV1().ReplicaSets(namespace).Get(t.Context(), "web", metav1.GetOptions{})
		if err == nil && len(set.Status.Conditions) > 0 {
			message = set.Status.Conditions[0].Message
		}
		return message != ""
	})
	expect(t, Message(message, cluster.Key{Kind: "ReplicaSet", Name: "web"}), "apply/quota", "none is short of pods by 1")
}

func TestServerCannotQuoteASecret(t *testing.T) {
	c := testenv.Shared(t)
	for _, content := range []string{"stringData: {pin: 918273}", "data: {pin: 918273}", "stringData: {pin: [918273]}", "stringData: 918273"} {
		got, _ := dryRun(t, c.Config, "default", "{apiVersion: v1, kind: Secret, metadata: {name: x}, "+content+"}")
		if got == nil || strings.Contains(got.Error(), "918273") {
			t.Errorf("%s: got %v", content, got)
		}
	}
	got, _ := dryRun(t, c.Config, "default", "{apiVersion: v1, kind: Secret, metadata: {name: x}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: Z}}")
	if got == nil || strings.Contains(got.Error(), "Z") {
		t.Errorf("a login that is no JSON gave %v", got)
	}
	got, _ = dryRun(t, c.Config, "default", "{apiVersion: v1, kind: Secret, metadata: {name: x}, data: {pin: plain!}}")
	expect(t, got, "apply/validation", "stringData")
}
