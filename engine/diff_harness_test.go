package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/internal/testenv"
)

// mainContainer is the path of the container in workload and deployment.
const mainContainer = `.spec.template.spec.containers[name="main"]`

// workload is a Deployment that starts no Pods, with further entries for its spec and its container.
func workload(name, spec, container string) string {
	if !strings.Contains(container, "image:") {
		container = `image: "web:1", ` + container
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec: {paused: true, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, %[3]s}]}}, %[2]s}
`, name, spec, container)
}

// containerPatch is a strategic merge patch of a workload's container.
func containerPatch(entries string) string {
	return "spec: {template: {spec: {containers: [{name: main, " + entries + "}]}}}"
}

func manifestOfKind(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, body)
}

func autoscalerFor(name, entries string) string {
	return manifestOfKind("autoscaling/v2", "HorizontalPodAutoscaler", name,
		"spec: {maxReplicas: 20, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+name+"}, "+entries+"}")
}

// installInstances defines the kind Instance in a group of the test's own, and returns its apiVersion.
func (b *bench) installInstances() string {
	group := b.ns + ".example.com"
	b.Apply(b.t, "installer", "", manifestOfKind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "instances."+group, `spec:
  group: `+group+`
  scope: Namespaced
  names: {kind: Instance, plural: instances}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              size: {type: integer, maximum: 100}
              tier: {type: string, default: basic}
              public: {type: boolean}
              note: {type: string, nullable: true}
              zone: {type: string, maxLength: 3, x-kubernetes-validations: [{rule: self == oldSelf, message: choose it once}]}
              retention:
                type: object
                properties:
                  expiry: {type: string, nullable: true, default: 24h}
                  tiers: {type: object, nullable: true, default: {cold: 7}, properties: {cold: {type: integer}}}
              flags: {type: array, items: {type: string}}
              zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              backup:
                type: object
                default: {}
                properties: {days: {type: integer, default: 7}, bucket: {type: string}}
              replica: {type: object, properties: {lag: {type: integer, default: 5}}}
              rules:
                type: array
                items: {type: object, properties: {from: {type: string}, allow: {type: boolean, default: true}}}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, role: {type: string, default: reader}, quota: {type: integer}}`))
	testenv.Eventually(b.t, "the schema of Instance to be published", func() bool {
		index, _ := b.Client.Discovery().RESTClient().Get().AbsPath("openapi/v3").DoRaw(b.t.Context())
		_, err := b.Client.Discovery().ServerResourcesForGroupVersion(group + "/v1")
		return err == nil && strings.Contains(string(index), "apis/"+group+"/v1")
	})
	return group + "/v1"
}

func parseManifest(t testing.TB, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		t.Fatalf("%v:\n%s", err, manifest)
	}
	return object
}

// applyClientSide creates an object as `kubectl apply` does.
func (b *bench) applyClientSide(manifest string) {
	b.t.Helper()
	object := parseManifest(b.t, manifest)
	copied, _ := json.Marshal(object)
	if annotations := object.GetAnnotations(); annotations == nil {
		object.SetAnnotations(map[string]string{diff.LastApplied: string(copied)})
	} else {
		annotations[diff.LastApplied] = string(copied)
		object.SetAnnotations(annotations)
	}
	b.createAs("kubectl-client-side-apply", object)
}

func (b *bench) createAs(manager string, object *unstructured.Unstructured) {
	b.t.Helper()
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	testenv.Eventually(b.t, "the cluster to serve "+object.GetKind(), func() bool {
		served, err := b.Client.Discovery().ServerResourcesForGroupVersion(object.GetAPIVersion())
		if err != nil {
			return false
		}
		i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == object.GetKind() && !strings.Contains(r.Name, "/") })
		if i >= 0 {
			if resource.Resource = served.APIResources[i].Name; served.APIResources[i].Namespaced && object.GetNamespace() == "" {
				object.SetNamespace(b.ns)
			}
		}
		return i >= 0
	})
	if _, err := b.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Create(b.t.Context(), object, metav1.CreateOptions{FieldManager: manager}); err != nil {
		b.t.Fatal(err)
	}
}

// startViewer starts an engine for someone who may only get, list and watch.
func (b *bench) startViewer(targets ...string) *process {
	viewer := *b
	viewer.user = b.RestrictedUser(b.t, b.ns)
	b.Grant(b.t, viewer.user, "", testenv.Rule("*", "*", "get", "list", "watch"))
	return viewer.start(Once, targets...)
}

// reread has the app shop take in a revision.
func (b *bench) reread(p *process, revision string) {
	b.t.Helper()
	p.Refresh(b.id("shop"))
	p.await("shop", "revision "+revision, func(app *App) bool { return app.Settled && app.Revision == revision })
}

// judged returns the verdict of the app shop on Kind/name, once that rests on the object as it is now.
func (b *bench) judged(p *process, kindAndName string) *Resource {
	b.t.Helper()
	id := resourceNamed(p.await("shop", kindAndName, func(app *App) bool { return resourceNamed(app, kindAndName).ID.Name != "" }), kindAndName).ID
	live := b.Get(b.t, b.ns, refOf(id))
	return resourceNamed(p.await("shop", "the latest "+kindAndName, func(app *App) bool {
		if live == nil {
			return app.Settled
		}
		seen, _ := strconv.Atoi(resourceNamed(app, kindAndName).ResourceVersion)
		latest, _ := strconv.Atoi(live.GetResourceVersion())
		return app.Settled && seen >= latest
	}), kindAndName)
}

func refOf(id ObjectID) string { return strings.TrimSuffix(id.Kind+"."+id.Group, ".") + "/" + id.Name }

// wantFates holds a resource's differing fields against lines of "fate path".
func wantFates(t *testing.T, resource *Resource, want ...string) {
	t.Helper()
	var got []string
	for _, field := range resource.Fields {
		got = append(got, string(field.Fate)+" "+field.Path)
	}
	if !slices.Equal(got, want) || resource.Problem != nil {
		t.Errorf("%s by the %s method (problem: %v):\n got %q\nwant %q\n%+v", resource.ID, resource.Method, resource.Problem, got, want, resource.Fields)
	}
}

// wantLive checks that the JSON of a live object has each part, or lacks one that starts with "!".
func (b *bench) wantLive(t *testing.T, ref string, parts ...string) {
	t.Helper()
	live := b.Get(t, b.ns, ref)
	live.SetManagedFields(nil)
	encoded, _ := json.Marshal(live)
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(string(encoded), part) == absent {
			t.Errorf("%s: holding %s is %t, want %t:\n%s", ref, part, absent, !absent, encoded)
		}
	}
}

// syncLeavingConflicts syncs the app shop, which may end in a conflict but in no other problem.
func (b *bench) syncLeavingConflicts(p *process) {
	b.t.Helper()
	outcome, err := p.try(Sync{App: b.id("shop")}, false)
	if outcome == nil {
		b.t.Fatal(err)
	}
	if outcome.Operation != nil {
		for _, step := range outcome.Operation.Steps {
			if step.State == StepFailed {
				b.t.Errorf("syncing %s: %v", step.Object, step.Problem)
			}
		}
	}
}

func (b *bench) dryRuns() int {
	return len(slices.DeleteFunc(b.Requests(b.t, b.user), func(r testenv.Request) bool { return !r.DryRun || r.Verb != "patch" }))
}
