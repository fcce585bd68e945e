package ignore

import (
	"reflect"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
)

func TestOnlyAnExpressionThatSelectsRunsInThisProcess(t *testing.T) {
	for expression, want := range map[string]bool{
		`.spec.containers[]? | select(.name == "web" and (.image | startswith("a") | not)) | .env[-1:]`: true,
		`.metadata.annotations["a/b"], ."c", .a // .b, ..`:                                              true,
		`.a[("x" * 1e9)]`:       false,
		`.a["\(.)\(.)"]`:        false,
		`select([range(1e9)])`:  false,
		`select({a: ., b: .})`:  false,
		`select(tojson)`:        false,
		`def select: select; .`: false,
		`. as $a | .`:           false,
		`.[1:-(. + .)]`:         false,
	} {
		if program, err := compileJQ(expression); err != nil || program.onlySelects != want {
			t.Errorf("%s: got %+v, %v", expression, program, err)
		}
	}
}

func TestAnExpressionInAWorkerNamesTheSameFields(t *testing.T) {
	object := map[string]any{"items": []any{nil, map[string]any{"port": int64(2)}, map[string]any{"port": 0.5}}}
	got, err := mustCompile(t, Rule{Kind: "*", JQ: []string{".items[] | select(.port + 1 == 3) | .port"}}).Locations(object)
	if want := [][]any{{"items", 1, "port"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestAnExpressionThatFillsTheMemoryIsStoppedAndNotRepeated(t *testing.T) {
	rule := mustCompile(t, Rule{Kind: "*", JQ: []string{`.["x" * 2000000000]`}})
	_, err := rule.Locations(nil)
	first := rule.programs[0].overLimit.Load()
	_, again := rule.Locations(nil)
	if err == nil || !strings.Contains(err.Error(), "went over the limit of") || again == nil || rule.programs[0].overLimit.Load() != first {
		t.Errorf("got %v, and then %v", err, again)
	}
}

func TestAnOverlongRuleIsRefused(t *testing.T) {
	for _, rule := range []Rule{{Kind: "*", JQ: []string{strings.Repeat("(", 1<<20)}}, {Kind: strings.Repeat("{", 1<<20), Pointers: []string{"/a"}}} {
		if _, err := Compile(rule); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("got %.100v", err)
		}
	}
}

func TestPatternsOfKinds(t *testing.T) {
	for _, c := range []struct {
		pattern, kind string
		want          bool
	}{
		{"*Set", "StatefulSet", true}, {"*Set", "Settings", false}, {"**", "Pod", true}, {"P?d", "Pod", true}, {"P.d", "Pod", false},
		{"{Pod,Stateful*}", "StatefulSet", true}, {"{Pod,Job}", "PodJob", false}, {"Pod{,Template}", "Pod", true}, {`Pod\*`, "Pods", false},
		{"[O-Q]od", "Pod", true}, {"[!O-Q]od", "Pod", false}, {"[^P]od", "Pod", true}, {"[!P]od", "Pod", false},
		// The glob library's own matcher panics on these.
		{"Pod{,}", "Pod", true}, {"P{,}*", "P", true},
	} {
		if got := mustCompile(t, Rule{Kind: c.pattern, Pointers: []string{"/a"}}).Selects(cluster.Key{Kind: c.kind}); got != c.want {
			t.Errorf("%s on %s: got %v", c.pattern, c.kind, got)
		}
	}
}
