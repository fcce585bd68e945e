package diff

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestWhichDryRunIsSent(t *testing.T) {
	one := configMap("a: one")
	for name, c := range map[string]struct {
		scenario
		always bool
		want   []string
	}{
		"none if neither side has changed":     {scenario: scenario{source: one}},
		"none for a field that was added":      {scenario: scenario{source: one, steps: steps(edited("data: {b: added}"))}},
		"none for an ignored edit":             {scenario: scenario{source: one, steps: steps(ignoring("jsonPointers: [/data/a]"), edited("data: {a: edited}"))}},
		"an apply on a refresh":                {scenario{source: one}, true, lines("apply")},
		"an apply after an edit":               {scenario{source: one, steps: steps(edited("data: {a: edited}"))}, false, lines("apply")},
		"an apply after a revision":            {scenario{source: one, next: configMap("a: two")}, false, lines("apply")},
		"an apply if a section keeps an entry": {scenario{source: instance("tags: {a: x, b: x}"), next: instance("tags: {a: x}")}, false, lines("apply")},
		"a patch if a section is emptied":      {scenario{source: instance("tags: {a: x}"), next: instance("tags: {}")}, false, lines("patch")},
		"none for a null that is not compared": {scenario: scenario{source: instance("size: 1, note: null")}},
		"a patch if a takeover removes fields": {scenario{steps: steps(appliedClientSide("kubectl", configMap("a: one, b: one"))), next: one}, false, lines("patch")},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := c.play(t)
			var got []string
			_, err := o.prepare(next).Compare(t.Context(), func(ctx context.Context, request Request) (map[string]any, error) {
				got = append(got, map[bool]string{false: "apply", true: "patch"}[request.Patch != nil])
				return o.dryRun(ctx, request)
			}, c.always)
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestAMutatingWebhookShowsOnlyOnRequest(t *testing.T) {
	for name, c := range map[string]struct {
		next    string
		include bool
		want    []string
	}{
		"its rewrite and its addition are left out": {configMap("a: one, b: two"), false, lines("change .data.b")},
		"a new value still shows":                   {configMap("a: two, b: one"), false, lines("change .data.a")},
		"on request both show":                      {configMap("a: one, b: one"), true, lines("revert .data.a", "change .data.injected")},
	} {
		t.Run(name, func(t *testing.T) {
			o, _ := scenario{source: configMap("a: one, b: one")}.play(t)
			o.in.IncludeWebhooks = c.include
			wantFates(t, "by a dry run", o.compare(c.next, func(ctx context.Context, request Request) (map[string]any, error) {
				stored, err := o.dryRun(ctx, request)
				data := stored["data"].(map[string]any)
				data["a"], data["injected"] = fmt.Sprint("mirror/", data["a"]), "yes"
				return stored, err
			}), c.want)
		})
	}
}

func TestManagedFieldsOfARetiredVersionAreMoved(t *testing.T) {
	for name, c := range map[string]struct {
		version, refusal string
		moved            bool
	}{
		"the version is gone":          {"example.com/v0", "request to convert CR to an invalid group/version: example.com/v0", true},
		"the version lacks a field":    {"example.com/v0", "failed to convert merged object: .spec.tier: field not declared in schema", true},
		"another refusal is passed on": {"example.com/v0", "denied", false},
		"no entry is of an old one":    {"example.com/v1", "request to convert CR to an invalid group/version", false},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := scenario{source: instance("size: 1"), next: instance("size: 2")}.play(t)
			fields.Set(o.content, fieldpath.MakePathOrDie("metadata", "managedFields", 0, "apiVersion"), c.version)
			refusal, comparison := errors.New(c.refusal), o.prepare(next)
			result, err := comparison.Compare(t.Context(), func(ctx context.Context, request Request) (map[string]any, error) {
				if request.Patch == nil {
					return nil, refusal
				}
				return o.dryRun(ctx, request)
			}, false)
			if result.Relabel != c.moved || errors.Is(err, refusal) == c.moved {
				t.Fatalf("got %+v, %v", result, err)
			}
			if !c.moved {
				return
			}
			wantFates(t, "by a dry run", result, lines("change .spec.size"))
			write, err := comparison.Write(result.Fields, applying(Change))
			if patch := string(write.Takeover); err != nil || !strings.Contains(patch, "example.com/v1") || strings.Contains(patch, c.version) {
				t.Errorf("the patch of managedFields is %s, %v", patch, err)
			}
		})
	}
}

func TestTheValuesOfADifference(t *testing.T) {
	for name, c := range map[string]struct {
		scenario
		live, desired string
	}{
		"dropped replicas fall to one": {scenario{source: deployment("paused: true, replicas: 8"), next: deployment("paused: true")}, "8", "1"},
		"a removed field has no value": {scenario{source: configMap("a: one, b: one"), steps: steps(edited("data: {a: null}"))}, "null", "one"},
		"a list that is shown whole loses no default": {
			scenario{source: instance("rules: [{from: a}]"), steps: steps(defaulted("spec: {rules: [{from: a, allow: true}]}")), next: instance("rules: [{from: b}]")},
			"[{from: a, allow: true}]", "[{from: b, allow: true}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := c.play(t)
			differing := o.compare(next, nil).Fields
			if len(differing) != 1 {
				t.Fatalf("got %+v", differing)
			}
			kubetest.WantYAML(t, differing[0].Live, c.live)
			kubetest.WantYAML(t, differing[0].Desired, c.desired)
		})
	}
}

// storedSample has no schema. Its three keys were applied as "one" and have all been edited since.
func storedSample(t *testing.T) *liveObject {
	stored, err := os.ReadFile("testdata/applied-v1.yaml")
	kubetest.Must(t, err)
	o := newLiveObject(t, string(stored))
	o.content, o.in.Schema = kubetest.Content(t, string(stored)), typed.ParseableType{}
	return o
}

func TestAStoredAppliedAnnotationTellsChangeFromRevert(t *testing.T) {
	if storedSample(t).compare(configMap("applied: one, kept: one, replaced: one"), nil).OwnershipOnly {
		t.Error("the source that was applied looks new")
	}
	wantFates(t, "with one new value", storedSample(t).compare(configMap("applied: one, kept: one, replaced: two"), nil),
		lines("revert .data.applied", "revert .data.kept", "change .data.replaced"))
}

// An apply once turned U+0085 into a space, and stored the digest of the raw character.
func TestTextThatAnEarlierApplyChangedIsAChange(t *testing.T) {
	o, source := scenario{source: configMap(`a: "x\x85y"`), steps: steps(defaulted("data: {a: x y}"))}.play(t)
	wantFates(t, "as a webhook's rewrite", o.compare(source, nil), nil)

	var none digest
	raw := sum(string(none[:]), o.in.Key.String(), string(fields.IDOf(fields.Named("data", "a"))), "\"x\u0085y\"")
	earlier := sourceDigests{whole: sum(string(none[:]), string(raw[:])), groups: []digestGroup{{digest: raw}}}
	fields.Set(o.content, annotationPath(cluster.AnnotationApplied), earlier.annotation(nil, nil))
	wantFates(t, "with the earlier digest", o.compare(source, nil), lines("change .data.a"))
}

func TestADamagedAppliedAnnotationMakesEveryRevertAChange(t *testing.T) {
	for _, damaged := range []string{"", "1:", "1:AAAA", "1:!", "2:AAAAAAAA"} {
		o := storedSample(t)
		fields.Set(o.content, annotationPath(cluster.AnnotationApplied), damaged)
		wantFates(t, damaged, o.compare(configMap("applied: one, kept: one, replaced: one"), nil), lines("change .data.applied", "change .data.kept", "change .data.replaced"))
	}
}

func TestALargeObjectSharesDigests(t *testing.T) {
	var keys strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&keys, "k%d: v, ", i)
	}
	o, next := scenario{
		source: configMap(keys.String() + "both: one, revised: one"), steps: steps(edited("data: {both: edited}")), next: configMap(keys.String() + "both: two, revised: two"),
	}.play(t)
	if size := len(annotation(o.content, cluster.AnnotationApplied)); size > 8202 || size < 4000 {
		t.Errorf("the annotation has %d bytes", size)
	}
	wantFates(t, "in doubt the edit is protected", o.compare(next, nil), lines("revert .data.both", "change .data.revised"))
}

func TestWhichFieldsOfASecretAreMasked(t *testing.T) {
	for path, masked := range map[string]bool{
		"data a": true, "stringData a": true, "stringdata a": true, "metadata data a": true,
		"metadata annotations": true, "metadata annotations " + LastApplied: true, "metadata annotations kapp.k14s.io/original": true,
		"type": false, "immutable": false, "metadata name": false, "metadata uid": false, "metadata labels team": false, "metadata annotations note": false,
	} {
		named := fields.Named(strings.Fields(path)...)
		if got := IsSecretValue(cluster.Key{Kind: "Secret"}, named); got != masked {
			t.Errorf("%s: masked is %t", path, got)
		}
		for _, misspelt := range []cluster.Key{{Kind: "secret"}, {Kind: "Secrets"}, {Group: "core", Kind: "Secret"}} {
			if got := IsSecretValue(misspelt, named); got != masked {
				t.Errorf("%s of a %v: masked is %t", path, misspelt, got)
			}
		}
		for _, other := range []cluster.Key{{Group: "example.com", Kind: "Secret"}, {Kind: "Secert"}} {
			if got := IsSecretValue(other, named); got != (path == "stringData a") {
				t.Errorf("%s of a %v: masked is %t", path, other, got)
			}
		}
	}
}

func TestSecretValuesHasBothSpellingsOfData(t *testing.T) {
	got := SecretValues(kubetest.Content(t, "data: {a: b25l}"), kubetest.Content(t, "stringData: {b: dHdv}"))
	if want := lines("b25l", "one", "dHdv"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Whatever the annotation holds, an edited field is never taken for one in sync.
func FuzzAppliedAnnotation(f *testing.F) {
	for _, seed := range []string{"", "1:", "1:AAAA", "1:AAAAAAAA", "1:!", "2:AAAAAAAA"} {
		f.Add(seed, false)
	}
	f.Add("", true)
	f.Fuzz(func(t *testing.T, annotation string, afterSound bool) {
		o, path := storedSample(t), annotationPath(cluster.AnnotationApplied)
		if sound, _ := fields.Get(o.content, path); afterSound {
			annotation = fmt.Sprint(sound) + annotation
		}
		fields.Set(o.content, path, annotation)
		differing := o.compare(configMap("applied: one, kept: one, replaced: one"), nil).Fields
		if len(differing) != 3 || slices.ContainsFunc(differing, func(field Field) bool { return !field.Fate.OutOfSync() }) {
			t.Errorf("the fields are %+v", differing)
		}
	})
}
