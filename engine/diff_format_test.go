package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// appliedSample is a ConfigMap that was applied from sampleSource, and whose keys were all edited by hand since.
func appliedSample(t testing.TB) map[string]any {
	content, err := os.ReadFile("testdata/applied-v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return parseManifest(t, string(content)).Object
}

var (
	sampleSource = configMap("sample", "applied: one, kept: one, replaced: one")
	appliedPath  = fields.Named("metadata", "annotations", cluster.AnnotationApplied)
)

// prepareSample holds a ConfigMap's source against a live object, which may be nil, without a cluster.
func prepareSample(t testing.TB, source string, live map[string]any) *diff.Comparison {
	t.Helper()
	in := diff.Input{
		Key: configMapType.Key("prod", "sample"), Type: configMapType, Desired: parseManifest(t, source).Object, Manager: manager, Record: "prod/reconsole.shop",
	}
	if live != nil {
		encoded, _ := json.Marshal(live)
		in.Live = &cluster.Object{Key: in.Key, APIVersion: "v1", Record: in.Record, JSON: encoded}
	}
	comparison, err := diff.Prepare(in)
	if err != nil {
		t.Fatal(err)
	}
	return comparison
}

func compareLocally(t testing.TB, comparison *diff.Comparison) diff.Result {
	t.Helper()
	result, err := comparison.Compare(t.Context(), nil, false)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAStoredAppliedAnnotationTellsChangeFromRevert(t *testing.T) {
	if result := compareLocally(t, prepareSample(t, sampleSource, appliedSample(t))); result.OwnershipOnly {
		t.Error("the source that was applied looks new")
	}
	result := compareLocally(t, prepareSample(t, strings.Replace(sampleSource, "replaced: one", "replaced: two", 1), appliedSample(t)))
	if got, want := spellFates(result.Fields), lines("revert .data.applied", "revert .data.kept", "change .data.replaced"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheAppliedAnnotationIsBounded(t *testing.T) {
	var keys strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&keys, "k%d: v, ", i)
	}
	stamp, _ := fields.Get(prepareSample(t, configMap("sample", keys.String()), nil).Creation(), appliedPath)
	if size := len(fmt.Sprint(stamp)); size > 8202 || size < 4000 {
		t.Errorf("the annotation has %d bytes", size)
	}
}

// Whatever the annotation holds, an edited field is never taken for one in sync.
func FuzzAppliedAnnotation(f *testing.F) {
	sound, _ := fields.Get(appliedSample(f), appliedPath)
	for _, seed := range []string{fmt.Sprint(sound), "", "1:", "1:AAAA", "1:AAAAAAAA", "1:!", "2:AAAAAAAA"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		live := appliedSample(t)
		fields.Set(live, appliedPath, annotation)
		differing := compareLocally(t, prepareSample(t, sampleSource, live)).Fields
		if len(differing) != 3 || slices.ContainsFunc(differing, func(field diff.Field) bool { return !field.Fate.OutOfSync() }) {
			t.Errorf("the fields are %q", spellFates(differing))
		}
	})
}

// Whatever its keys, a leaf's path leads back to it alone, and so does the rule made from that path.
func FuzzFieldPaths(f *testing.F) {
	parser, err := typed.NewParser(`types:
- name: root
  map:
    fields:
    - {name: items, type: {list: {elementType: {namedType: free}, elementRelationship: associative, keys: [the-name]}}}
    - {name: set, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: free, type: {namedType: free}}
- name: free
  scalar: untyped
  map: {elementType: {namedType: free}}
`)
	if err != nil {
		f.Fatal(err)
	}
	shape := fields.ShapeOf(parser.Type("root"))
	for _, seed := range [][2]string{{"a", "b"}, {"acme.io/rev", "~1"}, {`"] | .x`, `\(.)`}, {"", "0"}, {"a.", "\x00"}, {"and", "-"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == b || !utf8.ValidString(a) || !utf8.ValidString(b) || b == "the-name" {
			t.Skip()
		}
		object := map[string]any{
			"items": []any{map[string]any{"the-name": a, b: "1"}, map[string]any{"the-name": b, b: "2"}},
			"set":   []any{a, b},
			"free":  map[string]any{a: map[string]any{b: "3"}, a + "." + b: "4", a + "\x00." + b: "5"},
		}
		tree := fields.Flatten(object, shape, nil)
		for _, leaf := range tree.Leaves {
			if got, _ := fields.Get(object, leaf.Path); got != leaf.Value || len(tree.Under(leaf.ID)) != 1 || fields.IDOf(leaf.Path) != leaf.ID {
				t.Errorf("%s leads to %v, want %v alone", leaf.Path, got, leaf.Value)
			}
			rule, err := ignore.Compile(ruleFor(ObjectID{Kind: "Any"}, leaf.Path))
			if err != nil {
				t.Fatal(err)
			}
			if found, err := rule.Locations(object); err != nil || len(found) != 1 || !shape.PathTo(object, found[0]).Equals(leaf.Path) {
				t.Errorf("the rule %s for %s finds %v, %v", rule.Rule.Summary(), leaf.Path, found, err)
			}
		}
	})
}
