package diff

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	manager = "reconsole"
	record  = "prod/reconsole.shop"
	// web is the path of the container in deployment.
	web = `.spec.template.spec.containers[name="web"]`
)

func manifestOf(apiVersion, kind, body string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: sample, namespace: prod}, " + body + "}"
}

func configMap(data string) string { return manifestOf("v1", "ConfigMap", "data: {"+data+"}") }
func secret(body string) string    { return manifestOf("v1", "Secret", body) }
func service(spec string) string   { return manifestOf("v1", "Service", "spec: {"+spec+"}") }
func instance(spec string) string {
	return manifestOf("example.com/v1", "Instance", "spec: {"+spec+"}")
}
func deployment(spec string) string {
	return manifestOf("apps/v1", "Deployment", "spec: {"+spec+"}")
}

// inPod and inContainer wrap entries so that they fit in a Deployment's spec.
func inPod(entries string) string       { return "template: {spec: {" + entries + "}}" }
func inContainer(entries string) string { return inPod("containers: [{name: web, " + entries + "}]") }
func container(entries string) string   { return deployment(inContainer(entries)) }

func lines(all ...string) []string { return all }

// liveObject is one object whose managedFields are kept by the API server's own field manager.
// Nothing here applies defaults or validates. The tests on the sandbox cover that.
type liveObject struct {
	t       *testing.T
	in      Input
	content map[string]any
	owners  *managedfields.FieldManager
}

type converter struct{ schema typed.ParseableType }

func (c converter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return c.schema.FromUnstructured(object.(*unstructured.Unstructured).Object, options...)
}

func (converter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return &unstructured.Unstructured{Object: value.AsValue().Unstructured().(map[string]any)}, nil
}

// newLiveObject starts with no fields. It takes only its kind and name from source.
func newLiveObject(t *testing.T, source string) *liveObject {
	content := kubetest.Content(t, source)
	kind, schema := (&unstructured.Unstructured{Object: content}).GroupVersionKind(), kubetest.Schema(t, content)
	return &liveObject{
		t: t,
		in: Input{
			Key: kubetest.ObjectOf(t, content).Key, Type: cluster.Type{GroupVersionKind: kind, Namespaced: true, HasStatus: true},
			Schema: schema, Manager: manager, Record: record,
		},
		content: map[string]any{"apiVersion": content["apiVersion"], "kind": content["kind"]},
		owners:  managedfieldstest.NewFakeFieldManager(converter{schema}, kind),
	}
}

func copyOf(content map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
}

func (o *liveObject) afterApply(manager string, config map[string]any) map[string]any {
	result, err := o.owners.Apply(copyOf(o.content), copyOf(config), manager, true)
	kubetest.Must(o.t, err)
	return result.(*unstructured.Unstructured).Object
}

func (o *liveObject) update(manager string, content map[string]any) {
	result, err := o.owners.Update(copyOf(o.content), copyOf(content), manager)
	kubetest.Must(o.t, err)
	o.content = result.(*unstructured.Unstructured).Object
}

func (o *liveObject) afterMergePatch(patch []byte) map[string]any {
	patched, err := jsonpatch.MergePatch([]byte(kubetest.JSON(o.t, o.content)), patch)
	kubetest.Must(o.t, err)
	return kubetest.Content(o.t, string(patched))
}

func (o *liveObject) afterJSONPatch(patch Patch) map[string]any {
	operations, err := jsonpatch.DecodePatch([]byte(kubetest.JSON(o.t, patch)))
	kubetest.Must(o.t, err)
	patched, err := operations.Apply([]byte(kubetest.JSON(o.t, o.content)))
	kubetest.Must(o.t, err)
	var content map[string]any
	kubetest.Must(o.t, kjson.Unmarshal(patched, &content))
	return content
}

// afterPatch patches as kubectl does: strategically for a built-in kind, and else by a merge patch.
func (o *liveObject) afterPatch(patch string) map[string]any {
	changes := kubetest.Content(o.t, "{"+patch+"}")
	kind, err := scheme.Scheme.New(o.in.Type.GroupVersionKind)
	if err != nil {
		return o.afterMergePatch([]byte(kubetest.JSON(o.t, changes)))
	}
	patched, err := strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(o.content), changes, kind)
	kubetest.Must(o.t, err)
	return patched
}

func (o *liveObject) dryRun(_ context.Context, request Request) (map[string]any, error) {
	if request.Patch != nil {
		return o.afterJSONPatch(request.Patch), nil
	}
	return o.afterApply(o.in.Manager, request.Config), nil
}

func (o *liveObject) prepare(source string) *Comparison {
	in := o.in
	in.Desired, in.Live = kubetest.Content(o.t, source), kubetest.ObjectOf(o.t, o.content)
	comparison, err := Prepare(in)
	kubetest.Must(o.t, err)
	return comparison
}

func (o *liveObject) compare(source string, dryRun DryRun) Result {
	result, err := o.prepare(source).Compare(o.t.Context(), dryRun, false)
	kubetest.Must(o.t, err)
	return result
}

func (o *liveObject) sync(source string, choose func(Field) Choice) {
	write, err := o.prepare(source).Write(o.compare(source, nil).Fields, choose)
	kubetest.Must(o.t, err)
	if write.Takeover != nil {
		o.content = o.afterMergePatch(write.Takeover)
	}
	if write.Patch != nil {
		patched := o.afterJSONPatch(write.Patch)
		// The server starts from the claims in the request.
		claims, _ := fields.Get(patched, managedFieldsPath)
		fields.Set(o.content, managedFieldsPath, claims)
		o.update(write.Patch.Manager(), patched)
	}
	o.content = o.afterApply(o.in.Manager, write.Config)
	disowning, err := Disown(kubetest.ObjectOf(o.t, o.content))
	if kubetest.Must(o.t, err); disowning != nil {
		o.content = o.afterMergePatch(disowning)
	}
}

// applying is a sync that applies the fields with these fates and leaves the others.
func applying(fates ...Fate) func(Field) Choice {
	return func(field Field) Choice {
		if slices.Contains(fates, field.Fate) {
			return Apply
		}
		return Leave
	}
}

// wantLive checks that the object's JSON has each part, or lacks one that starts with "!".
func (o *liveObject) wantLive(parts ...string) {
	o.t.Helper()
	live := copyOf(o.content)
	live.SetManagedFields(nil)
	encoded := kubetest.JSON(o.t, live.Object)
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(encoded, part) == absent {
			o.t.Errorf("having %s is %t, want %t:\n%s", part, absent, !absent, encoded)
		}
	}
}

func wantFates(t *testing.T, when string, result Result, want []string) {
	t.Helper()
	var got []string
	for _, field := range result.Fields {
		got = append(got, string(field.Fate)+" "+field.Path.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", when, got, want)
	}
}

// A step is one thing that happens to a live object.
type step func(*liveObject)

// created is reconsole's first apply.
func created(source string) step {
	return func(o *liveObject) {
		in := o.in
		in.Desired = kubetest.Content(o.t, source)
		comparison, err := Prepare(in)
		kubetest.Must(o.t, err)
		o.content = o.afterApply(in.Manager, comparison.Creation())
	}
}

func synced(source string) step {
	return func(o *liveObject) { o.sync(source, applying(Change, Revert)) }
}

func createdBy(manager, source string) step {
	return func(o *liveObject) { o.update(manager, kubetest.Content(o.t, source)) }
}

func appliedClientSide(manager, source string) step {
	return func(o *liveObject) {
		content := kubetest.Content(o.t, source)
		fields.Set(content, lastAppliedPath, kubetest.JSON(o.t, content))
		o.update(manager, content)
	}
}

func appliedBy(manager, source string) step {
	return func(o *liveObject) { o.content = o.afterApply(manager, kubetest.Content(o.t, source)) }
}

func patchedBy(manager, patch string) step {
	return func(o *liveObject) { o.update(manager, o.afterPatch(patch)) }
}

func edited(patch string) step          { return patchedBy("kubectl-edit", patch) }
func editedContainer(patch string) step { return edited("spec: {" + inContainer(patch) + "}") }

// defaulted sets fields without an owner, as the server does with defaults and with what it allocates.
func defaulted(patch string) step {
	return func(o *liveObject) { o.content = o.afterPatch(patch) }
}

// scaledBy writes replicas through the scale subresource.
func scaledBy(manager, replicas string) step {
	return func(o *liveObject) {
		patchedBy(manager, "spec: {replicas: "+replicas+"}")(o)
		live := copyOf(o.content)
		entries := live.GetManagedFields()
		for i := range entries {
			if entries[i].Manager == manager {
				entries[i].Subresource = "scale"
			}
		}
		live.SetManagedFields(entries)
		o.content = live.Object
	}
}

// ignoring adds an ignore rule for every kind.
func ignoring(entries string) step {
	return func(o *liveObject) {
		rule := ignore.Rule{Group: "*", Kind: "*"}
		kubetest.Must(o.t, json.Unmarshal([]byte(kubetest.JSON(o.t, kubetest.Content(o.t, "{"+entries+"}"))), &rule))
		compiled, err := ignore.Compile(rule)
		kubetest.Must(o.t, err)
		o.in.Rules = append(o.in.Rules, compiled)
	}
}

func autoscaled(o *liveObject) { o.in.Autoscaled = true }

// scenario is what happens to one object up to a sync, and what that sync must do.
type scenario struct {
	// source, if set, is what reconsole creates the object from. steps follow, and then next replaces source.
	source string
	steps  []step
	next   string
	// choose defaults to applying changes and reverts.
	choose func(Field) Choice
	// before and after are the fates around the sync. live is as for wantLive.
	before, after, live []string
}

func steps(all ...step) []step { return all }

// play sets the object up, and returns it with the source to compare.
func (s scenario) play(t *testing.T) (*liveObject, string) {
	next := cmp.Or(s.next, s.source)
	o := newLiveObject(t, next)
	if s.source != "" {
		created(s.source)(o)
	}
	for _, step := range s.steps {
		step(o)
	}
	o.in.Revised = s.source != "" && next != s.source
	return o, next
}

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			o, next := s.play(t)
			wantFates(t, "before the sync", o.compare(next, nil), s.before)
			if s.choose == nil {
				s.choose = applying(Change, Revert)
			}
			o.sync(next, s.choose)
			o.in.Revised = false
			after := o.compare(next, nil)
			wantFates(t, "after the sync", after, s.after)
			if after.OwnershipOnly {
				t.Error("another apply is due after the sync")
			}
			o.wantLive(s.live...)
		})
	}
}
