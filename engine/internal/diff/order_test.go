package diff

import (
	"context"
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

// named is a list of items with these names, and stored its JSON.
func named(names string) string {
	return "[{name: " + strings.Join(strings.Fields(names), "}, {name: ") + "}]"
}

func stored(names string) []string {
	return lines(`[{"name":"` + strings.Join(strings.Fields(names), `"},{"name":"`) + `"}]`)
}

func variables(names string) string { return container("env: " + named(names)) }
func users(names string) string     { return instance("users: " + named(names)) }

func sortedVariables(names string) step {
	return editedContainer("$setElementOrder/env: " + named(names))
}
func sortedUsers(names string) step { return patchedBy("operator", "spec: {users: "+named(names)+"}") }

// withoutOrders cuts the annotation to what it was before orders were recorded.
func withoutOrders(o *liveObject) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(annotation(o.content, cluster.AnnotationApplied), appliedFormat))
	kubetest.Must(o.t, err)
	raw = raw[:strings.Index(string(raw), string(ordersMark[:]))]
	fields.Set(o.content, annotationPath(cluster.AnnotationApplied), appliedFormat+base64.StdEncoding.EncodeToString(raw))
}

func TestTheOrderOfAListThatOthersMayReorder(t *testing.T) {
	unstable := func(o *liveObject) { o.in.Unstable = true }
	newVariables, newUsers, inDoubt := lines("change "+env), lines("change .spec.users"), lines("stay .spec.users")
	runScenarios(t, map[string]scenario{
		"a new order is a change":     {source: variables("A B"), next: variables("B A"), before: newVariables, live: stored("B A")},
		"in a custom resource too":    {source: users("a b c"), next: users("c a b"), before: newUsers, live: stored("c a b")},
		"and in a set":                {source: instance("zones: [a, b]"), next: instance("zones: [b, a]"), before: lines("change .spec.zones"), live: lines(`["b","a"]`)},
		"one that was left remains":   {source: users("a b"), next: users("b a"), choose: applying(), before: newUsers, after: newUsers, live: stored("a b")},
		"another's order is kept":     {source: variables("A B"), steps: steps(sortedVariables("B A")), live: stored("B A")},
		"an operator's too":           {source: users("a b"), steps: steps(sortedUsers("b a")), live: stored("b a")},
		"also after a new one":        {source: users("a b"), steps: steps(synced(users("b a")), sortedUsers("a b")), next: users("b a"), live: stored("a b")},
		"a rule keeps the live one":   {source: users("a b"), steps: steps(ignoring("jsonPointers: [/spec/users]")), next: users("b a"), before: lines("ignored .spec.users"), live: stored("a b")},
		"a random one is no change":   {source: variables("A B"), steps: steps(unstable), next: variables("B A"), live: stored("A B")},
		"an adoption restarts no Pod": {steps: steps(createdBy("helm", variables("B A"))), next: variables("A B"), live: stored("B A")},
		"but puts a pipeline right":   {steps: steps(createdBy("helm", users("b a"))), next: users("a b"), before: newUsers, live: stored("a b")},
		"a new order shows beside a new item": {
			source: variables("A B"), next: variables("C B A"), before: lines("change "+env, "change "+env+`[name="C"].name`), live: stored("C B A"),
		},
		"an item that was added by hand may be taken up in another place": {
			source: variables("A B"), steps: steps(editedContainer("env: [{name: C}]")), next: variables("A B C"), live: stored("C A B"),
		},
		"without recorded orders a built-in list is left": {source: variables("A B"), steps: steps(withoutOrders, sortedVariables("B A")), live: stored("B A")},
		"unless its order is all that was revised": {
			source: variables("A B"), steps: steps(withoutOrders), next: variables("B A"), before: newVariables, live: stored("B A"),
		},
		"a pipeline's new order is applied": {source: users("a b"), steps: steps(withoutOrders), next: users("b a"), before: newUsers, live: stored("b a")},
		"one that may be another's stays, and is shown after a write too": {
			source: users("a b"), steps: steps(withoutOrders, sortedUsers("b a")), before: inDoubt, after: inDoubt, live: stored("b a"),
		},
		"one that matches is recorded": {source: users("a b"), steps: steps(withoutOrders, synced(users("a b")), sortedUsers("b a")), live: stored("b a")},
		"a doubted one is applied when the manifest changes": {
			source: users("a b"), steps: steps(withoutOrders, sortedUsers("b a"), synced(users("a b"))), next: instance("size: 1, users: " + named("a b")),
			before: lines("change .spec.size", newUsers[0]), live: stored("a b"),
		},
	})
}

func TestANewOrderThatIsLiveAlreadyIsStillRecorded(t *testing.T) {
	o, next := scenario{source: users("a b"), steps: steps(sortedUsers("b a")), next: users("b a")}.play(t)
	if result := o.compare(next, nil); !result.OwnershipOnly || len(result.Fields) > 0 {
		t.Errorf("got %+v", result)
	}
}

func TestANewOrderKeepsAnApplyDueWhereNoneIsRecorded(t *testing.T) {
	o, next := scenario{source: variables("A B"), steps: steps(withoutOrders), next: variables("B A")}.play(t)
	if result := o.compare(next, nil); !result.OwnershipOnly {
		t.Errorf("a sync of other objects would record this manifest as applied: %+v", result)
	}
}

func TestAWebhookThatSortsAListMakesANewOrderNoChange(t *testing.T) {
	o, next := scenario{source: users("a b"), next: users("b a")}.play(t)
	wantFates(t, "by a dry run", o.compare(next, func(ctx context.Context, request Request) (map[string]any, error) {
		predicted, err := o.dryRun(ctx, request)
		list, _ := fields.Get(predicted, fields.Named("spec", "users"))
		slices.Reverse(list.([]any))
		return predicted, err
	}), nil)
}

func TestStoredAnnotationsWithAndWithoutOrders(t *testing.T) {
	samples, err := os.ReadFile("testdata/applied-v1-orders.yaml")
	kubetest.Must(t, err)
	annotations := kubetest.Content(t, string(samples))
	for name, reordered := range map[string][]string{"without": nil, "with": lines("change " + env)} {
		o, source := scenario{source: variables("A B")}.play(t)
		fields.Set(o.content, annotationPath(cluster.AnnotationApplied), annotations[name])
		result := o.compare(source, func(context.Context, Request) (map[string]any, error) {
			t.Errorf("%s: a dry run was needed", name)
			return o.content, nil
		})
		if result.OwnershipOnly || len(result.Fields) > 0 {
			t.Errorf("%s: a write is due: %+v", name, result)
		}
		wantFates(t, name, o.compare(variables("B A"), nil), reordered)
	}
}
