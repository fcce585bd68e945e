package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// family generates objects of one kind: base, and for each variable none or one of its YAML fragments.
type family struct {
	base      string
	variables [][]string
}

func variable(format string, values ...string) []string {
	var fragments []string
	for _, value := range values {
		fragments = append(fragments, fmt.Sprintf(format, value))
	}
	return fragments
}

func families(instances string) []family {
	spec, pod, container := "spec: {%s}", "spec: {template: {spec: {%s}}}", containerPatch("%s")
	return []family{
		{configMap("x", ""), [][]string{
			variable("data: {a: %s}", "one", "two", "''"), variable("data: {b.c: %s}", "one", "two"), variable("metadata: {labels: {l: %s}}", "one", "two"),
			variable("metadata: {annotations: {k/l: %s}}", "one", "two"), variable("binaryData: {z: %s}", "eA==", "eg=="),
		}},
		{workload("x", "", ""), [][]string{
			variable(spec, "replicas: 0", "replicas: 1", "replicas: 3"), variable(spec, "minReadySeconds: 0", "minReadySeconds: 5"),
			variable(spec, "strategy: {type: Recreate}", "strategy: {type: RollingUpdate}", "strategy: {rollingUpdate: {maxSurge: 2}}"),
			variable(pod, "serviceAccountName: one", "serviceAccountName: two"), variable(pod, "securityContext: {}", "securityContext: {runAsUser: 0}"),
			variable(pod, "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, emptyDir: {sizeLimit: 1024Mi}}]", "volumes: [{name: v, configMap: {name: c}}]"),
			variable(pod, "containers: [{name: side, image: side}]", "containers: [{name: side, image: 'side:2', args: [a]}]"),
			variable(container, "image: 'web:2'", "image: 'web:3'", "image: 'web:latest'"), variable(container, "args: []", "args: [a, b]", "args: [b, a]"),
			variable(container, "env: [{name: A, value: a}]", "env: [{name: A, value: ''}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"),
			variable(container, "env: [{name: B, value: b}]", "env: [{name: B, value: c}]"),
			variable(container, "resources: {limits: {cpu: 0.5}}", "resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 2000m, memory: 1Gi}}"),
			variable(container, "ports: [{containerPort: 80}]", "ports: [{containerPort: 80, name: http}, {containerPort: 80, protocol: UDP}]"),
			variable(container, "livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 10}", "livenessProbe: {httpGet: {port: 80, path: /up}, periodSeconds: 5}"),
		}},
		{manifestOfKind("v1", "Service", "x", "spec: {clusterIP: None, ipFamilyPolicy: SingleStack, ports: [{name: a, port: 80}]}"), [][]string{
			variable(spec, "selector: {a: one}", "selector: {a: one, b: two}"), variable(spec, "type: ClusterIP"), variable(spec, "publishNotReadyAddresses: false", "publishNotReadyAddresses: true"),
			variable(spec, "ports: [{port: 80, targetPort: 80}]", "ports: [{port: 80, targetPort: http}]"), variable(spec, "ports: [{name: b, port: 80, protocol: UDP}]", "ports: [{name: c, port: 81}]"),
		}},
		{manifestOfKind(instances, "Instance", "x", "spec: {size: 1}"), [][]string{
			variable(spec, "size: 0", "size: 2"), variable(spec, "tier: basic", "tier: gold"), variable(spec, "public: false", "public: true"),
			variable(spec, "flags: []", "flags: [a, b]", "flags: [b, a]"), variable(spec, "zones: [a]", "zones: [a, b]", "zones: [b, a]", "zones: [c]"),
			variable(spec, "free: {a: 1}", "free: {a: {b: [1]}}", "free: {a: {}}", "free: {c: 1.5}"), variable(spec, "backup: {}", "backup: {days: 7}", "backup: {days: 3, bucket: b}"),
			variable(spec, "replica: {}", "replica: {lag: 5}", "replica: {lag: 6}"), variable(spec, "rules: [{from: a}]", "rules: [{from: a, allow: true}]", "rules: [{from: a, allow: false}]"),
			variable(spec, "users: [{name: u}]", "users: [{name: u, role: reader}]", "users: [{name: u, role: admin, quota: 1}]"), variable(spec, "users: [{name: w, quota: 2}]"),
		}},
	}
}

// history is one generated life of an object.
type history struct {
	ClientSide    bool
	First, Second []string
	Edits         []handEdit
	// AppliedFirst is the one fate of the first sync: a revision without self-heal, or a heal alone.
	AppliedFirst diff.Fate
}

type handEdit struct{ Manager, Verb, Fragment string }

func (f family) histories() *rapid.Generator[history] {
	return rapid.Custom(func(t *rapid.T) history {
		h := history{ClientSide: rapid.IntRange(0, 3).Draw(t, "made") == 3}
		for _, fragments := range f.variables {
			choice := rapid.SampledFrom(append([]string{"{}"}, fragments...))
			first := choice.Draw(t, "first")
			h.First, h.Second = append(h.First, first), append(h.Second, rapid.OneOf(rapid.Just(first), choice).Draw(t, "second"))
		}
		for range rapid.IntRange(0, 4).Draw(t, "edits") {
			h.Edits = append(h.Edits, handEdit{
				rapid.SampledFrom([]string{"kubectl", "operator", "tuner"}).Draw(t, "manager"), rapid.SampledFrom([]string{"set", "apply", "remove"}).Draw(t, "verb"),
				rapid.SampledFrom(slices.Concat(f.variables...)).Draw(t, "fragment"),
			})
		}
		h.AppliedFirst = rapid.SampledFrom([]diff.Fate{diff.Change, diff.Revert}).Draw(t, "fate")
		return h
	})
}

// specimen is one generated object in the cluster.
type specimen struct {
	t      *testing.T
	client *cluster.Client
	served cluster.Type
	schema typed.ParseableType
	key    ObjectID
}

func TestLocalAndServerDiffsAgreeAndComeTrue(t *testing.T) {
	b := newBench(t)
	seeds := 15
	if os.Getenv("RECONSOLE_TEST_LONG") != "" {
		seeds = 100
	}
	all := families(b.installInstances())
	b.commit("shop/none.yaml", configMap("none", ""))
	connected, err := b.start(Once, b.shop("")).loop.Clusters.Get("")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		kind := parseManifest(t, f.base).GroupVersionKind()
		s := specimen{t: t, client: connected.Client}
		s.served, err = s.client.Type(t.Context(), kind)
		s.must(err)
		s.schema, err = s.client.Schema(t.Context(), kind, time.Now())
		s.must(err)
		for seed := range seeds {
			t.Run(fmt.Sprintf("%s seed %d", kind.Kind, seed), func(t *testing.T) {
				h := f.histories().Example(seed)
				t.Log(strings.ReplaceAll(fmt.Sprintf("%+v", h), " {}", ""))
				s.t, s.key = t, s.served.Key(b.ns, fmt.Sprint("seed-", seed))
				s.live(b, f, h)
			})
		}
	}
}

func (s specimen) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s specimen) leaves(fragment string) []*fields.Node {
	encoded, err := yaml.YAMLToJSON([]byte(fragment))
	s.must(err)
	var content map[string]any
	s.must(kjson.Unmarshal(encoded, &content))
	fields.Normalize(content, fields.ShapeOf(s.schema))
	return s.tree(content).Leaves
}

func (s specimen) tree(content map[string]any) *fields.Tree {
	return fields.Flatten(content, fields.ShapeOf(s.schema), func(id fields.ID) bool { return diff.IsPlumbing(id) || id == fields.IDOf(fields.Named("status")) })
}

func (s specimen) manifest(fragments ...string) map[string]any {
	content := map[string]any{"apiVersion": s.served.APIVersion(), "kind": s.key.Kind, "metadata": map[string]any{"name": s.key.Name}}
	for _, fragment := range fragments {
		for _, leaf := range s.leaves(fragment) {
			fields.Set(content, leaf.Path, leaf.Value)
		}
	}
	return content
}

func (s specimen) apply(ctx context.Context, manager string, config map[string]any, dryRun bool) (*cluster.Object, error) {
	return s.client.Patch(ctx, s.served, s.key, types.ApplyYAMLPatchType, config, cluster.WriteOptions{Manager: manager, Force: true, DryRun: dryRun})
}

// mergePatch leaves out any guard, since a controller may be writing the status meanwhile.
func (s specimen) mergePatch(ctx context.Context, patch []byte) (*cluster.Object, error) {
	var content map[string]any
	s.must(kjson.Unmarshal(patch, &content))
	fields.Remove(content, fields.ResourceVersion)
	return s.client.Patch(ctx, s.served, s.key, types.MergePatchType, content, cluster.WriteOptions{Manager: manager})
}

func (s specimen) jsonPatch(ctx context.Context, patch diff.Patch, dryRun bool) (*cluster.Object, error) {
	return s.client.Patch(ctx, s.served, s.key, types.JSONPatchType, patch, cluster.WriteOptions{Manager: patch.Manager(), DryRun: dryRun})
}

func (s specimen) get() *cluster.Object {
	live, err := s.client.Get(s.t.Context(), s.served, s.key)
	s.must(err)
	return live
}

// edit makes a hand edit, unless the server finds its result invalid.
func (s specimen) edit(e handEdit) {
	var err error
	if e.Verb == "apply" {
		_, err = s.apply(s.t.Context(), e.Manager, s.manifest(e.Fragment), false)
	} else {
		content, leaves := s.get().Content(), s.leaves(e.Fragment)
		for _, leaf := range leaves {
			if e.Verb == "set" {
				fields.Set(content, leaf.Path, leaf.Value)
			} else if !leaf.IsKey {
				fields.Remove(content, leaf.Path)
			}
		}
		if _, err = s.client.Update(s.t.Context(), s.served, s.key, content, cluster.WriteOptions{Manager: e.Manager}); apierrors.IsConflict(err) {
			s.edit(e)
			return
		}
	}
	if !apierrors.IsInvalid(err) {
		s.must(err)
	}
}

func (s specimen) prepare(source map[string]any, live *cluster.Object) *diff.Comparison {
	comparison, err := diff.Prepare(diff.Input{
		Key: s.key, Type: s.served, Schema: s.schema, Desired: runtime.DeepCopyJSON(source), Live: live, Manager: manager, Record: "none/reconsole.none",
	})
	s.must(err)
	return comparison
}

// compare returns the server method's fields, having checked that the local one and the shortcut give the same.
func (s specimen) compare(comparison *diff.Comparison) []diff.Field {
	s.t.Helper()
	dryRun := func(ctx context.Context, request diff.Request) (map[string]any, error) {
		var after *cluster.Object
		var err error
		if request.Patch != nil {
			after, err = s.jsonPatch(ctx, request.Patch, true)
		} else {
			after, err = s.apply(ctx, manager, request.Config, true)
		}
		s.must(err)
		return after.Content(), nil
	}
	server, err := comparison.Compare(s.t.Context(), dryRun, true)
	s.must(err)
	for _, always := range []bool{true, false} {
		local, err := comparison.Compare(s.t.Context(), nil, always)
		s.must(err)
		if !slices.Equal(spellFates(server.Fields), spellFates(local.Fields)) {
			s.t.Fatalf("server: %q\n local: %q", spellFates(server.Fields), spellFates(local.Fields))
		}
	}
	return server.Fields
}

func spellFates(differing []diff.Field) []string {
	var spelt []string
	for _, field := range differing {
		spelt = append(spelt, fmt.Sprint(field.Fate, " ", field.Path))
	}
	return spelt
}

// sync applies the fields with some fates, and checks that exactly those change, to what the diff has said.
func (s specimen) sync(source map[string]any, fates ...diff.Fate) {
	live := s.get()
	comparison := s.prepare(source, live)
	differing := s.compare(comparison)
	write, err := comparison.Write(differing, func(field diff.Field) diff.Choice {
		if slices.Contains(fates, field.Fate) {
			return diff.Apply
		}
		return diff.Leave
	})
	s.must(err)
	s.t.Logf("applying %v of %q", fates, spellFates(differing))
	if write.Takeover != nil {
		_, err = s.mergePatch(s.t.Context(), write.Takeover)
		s.must(err)
	}
	if write.Patch != nil {
		_, err = s.jsonPatch(s.t.Context(), write.Patch, false)
		s.must(err)
	}
	written, err := s.apply(s.t.Context(), manager, write.Config, false)
	s.must(err)
	disowning, err := diff.Disown(written)
	if s.must(err); disowning != nil {
		_, err = s.mergePatch(s.t.Context(), disowning)
		s.must(err)
	}
	before, after := s.tree(live.Content()), s.tree(written.Content())
	for _, field := range differing {
		want, shape := field.Live, comparison.Shape().At(field.Path)
		if slices.Contains(fates, field.Fate) {
			want = field.Desired
		}
		got, _ := fields.Get(after.Root, field.Path)
		if isOrder := field.ID != fields.IDOf(field.Path); isOrder {
			var order []any
			for _, name := range after.Node(fields.IDOf(field.Path)).ItemNames() {
				if name = strings.Trim(name, "[]"); slices.Contains(want.([]any), any(name)) {
					order = append(order, name)
				}
			}
			got = order
		}
		if node := s.tree(source).Leaf(field.ID); !fields.Equal(fields.Canonical(got, shape), fields.Canonical(want, shape)) && (got != nil || node == nil || !node.IsDefault()) {
			s.t.Errorf("%s is %v, want %v", field.Path, got, want)
		}
	}
	for _, leaf := range slices.Concat(before.Leaves, after.Leaves) {
		listed := slices.ContainsFunc(differing, func(field diff.Field) bool {
			return leaf.ID.Under(field.ID) || field.ID.Under(leaf.ID) || leaf.IsKey && field.ID.Under(fields.IDOf(leaf.Path[:len(leaf.Path)-1]))
		})
		controllers := fields.LastName(leaf.Path) == "deployment.kubernetes.io/revision"
		if !listed && !controllers && !leaf.IsDefault() && !fields.Identical(leaf.ID, before, after) {
			s.t.Errorf("%s has changed unannounced", leaf.Path)
		}
	}
}

func (s specimen) live(b *bench, f family, h history) {
	first, second := s.manifest(append([]string{f.base}, h.First...)...), s.manifest(append([]string{f.base}, h.Second...)...)
	if h.ClientSide {
		encoded, _ := kjson.Marshal(first)
		own := *b
		own.t = s.t
		own.applyClientSide(string(encoded))
	} else {
		_, err := s.apply(s.t.Context(), manager, s.prepare(first, nil).Creation(), false)
		s.must(err)
	}
	if differing := s.compare(s.prepare(first, s.get())); len(differing) > 0 {
		s.t.Fatalf("a new object differs: %q", spellFates(differing))
	}
	for _, e := range h.Edits {
		s.edit(e)
	}
	s.sync(second, h.AppliedFirst)
	s.sync(second, diff.Change, diff.Revert, diff.Conflict)
	if differing := s.compare(s.prepare(second, s.get())); slices.ContainsFunc(differing, func(field diff.Field) bool { return field.Fate != diff.Stay }) {
		s.t.Errorf("a forced sync left %q", spellFates(differing))
	}
}
