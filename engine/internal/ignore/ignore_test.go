package ignore

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
)

var web = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}

func deployment(t *testing.T) map[string]any {
	t.Helper()
	var object map[string]any
	err := utilyaml.Unmarshal([]byte(`
metadata:
  annotations: {acme.io/rev: "7", "0": zero}
  managedFields: [{manager: tuner, operation: Update}]
spec:
  replicas: 3
  containers:
  - {name: init, image: a}
  - {name: web, image: b, port: 80, env: [{name: A}]}
  - {name: log, image: c}
`), &object)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func mustCompile(t *testing.T, rule Rule) *Compiled {
	t.Helper()
	compiled, err := Compile(rule)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestLocationsAreTheExistingPlaces(t *testing.T) {
	t.Setenv("FIELD", "spec")
	for expression, want := range map[string]string{
		"/spec/replicas":                                  "[[spec replicas]]",
		"/spec/containers/1/image":                        "[[spec containers 1 image]]",
		"/spec/containers/9":                              "[]",
		Pointer("metadata", "annotations", "acme.io/rev"): "[[metadata annotations acme.io/rev]]",
		".spec.absent":                                    "[]",
		".spec.absent[].image":                            "[]",
		".spec.replicas, .spec.replicas # twice":          "[[spec replicas]]",
		".spec.containers[] | select(.port == 80).image":  "[[spec containers 1 image]]",
		".spec.containers[].env[]":                        "[[spec containers 1 env 0]]",
		".spec.containers[-1].image":                      "[[spec containers 2 image]]",
		".spec.containers[1:]":                            "[[spec containers 1] [spec containers 2]]",
		".spec.containers[1:][].name":                     "[[spec containers 1 name] [spec containers 2 name]]",
		".[$ENV.FIELD // \"none\"]":                       "[]",
		".spec | del(.replicas)":                          "[]",
		".spec.replicas | halt":                           "[]",
	} {
		rule := Rule{Kind: "*", JQ: []string{expression}}
		if expression[0] == '/' {
			rule = Rule{Kind: "*", Pointers: []string{expression}}
		}
		object := deployment(t)
		got, err := mustCompile(t, rule).Locations(object)
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", expression, got, err, want)
		}
		if !reflect.DeepEqual(object, deployment(t)) {
			t.Errorf("%s changed the object", expression)
		}
	}
}

func TestNumericKeyStaysAKey(t *testing.T) {
	got, _ := mustCompile(t, Rule{Kind: "*", Pointers: []string{"/metadata/annotations/0", "/spec/containers/0"}}).Locations(deployment(t))
	if want := [][]any{{"metadata", "annotations", "0"}, {"spec", "containers", 0}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestEndlessExpressionIsStopped(t *testing.T) {
	defer func(limit time.Duration) { jqTimeLimit = limit }(jqTimeLimit)
	jqTimeLimit = 20 * time.Millisecond
	_, err := mustCompile(t, Rule{Kind: "*", JQ: []string{"def f: f; f"}}).Locations(deployment(t))
	if err == nil || !strings.Contains(err.Error(), "time limit") {
		t.Errorf("got %v", err)
	}
}

func TestMalformedRuleIsRefusedWithItsPosition(t *testing.T) {
	for want, rule := range map[string]Rule{
		"no kind":                                    {Pointers: []string{"/a"}},
		"names no field":                             {Kind: "Pod"},
		`jsonPointers[1] "spec", column 1`:           {Kind: "Pod", Pointers: []string{"/a", "spec"}},
		`jsonPointers[0] "/a~b", column 3`:           {Kind: "Pod", Pointers: []string{"/a~b"}},
		`jqPathExpressions[0] ".spec | ]", column 9`: {Kind: "Pod", JQ: []string{".spec | ]"}},
		`".a) | (.b", column 3`:                      {Kind: "Pod", JQ: []string{".a) | (.b"}},
		"input":                                      {Kind: "Pod", JQ: []string{"input"}},
		`kind "Pod{"`:                                {Kind: "Pod{", Pointers: []string{"/a"}},
		"managedFieldsManagers[0]":                   {Kind: "Pod", Managers: []string{""}},
	} {
		if _, err := Compile(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSelectionFollowsArgoCD(t *testing.T) {
	for _, c := range []struct {
		rule Rule
		want bool
	}{
		{Rule{Group: "apps", Kind: "Deployment"}, true},
		{Rule{Kind: "Deployment"}, false},
		{Rule{Group: "*", Kind: "{Deployment,StatefulSet}", Name: "web", Namespace: "shop"}, true},
		{Rule{Group: "*", Kind: "*", Name: "w*"}, false},
		{Rule{Group: "*", Kind: "*", Namespace: "other"}, false},
	} {
		c.rule.Managers = []string{"tuner"}
		if got := mustCompile(t, c.rule).Selects(web); got != c.want {
			t.Errorf("%s: got %v", c.rule.Summary(), got)
		}
	}
	if !mustCompile(t, StatefulPreset()[0]).Selects(cluster.Key{Kind: "Service", Name: "web"}) {
		t.Error("the group * leaves out the core group")
	}
}

func TestHintExplainsARuleThatMatchesNothing(t *testing.T) {
	objects := map[cluster.Key]map[string]any{web: deployment(t)}
	at := func(pointer string) Rule { return Rule{Group: "apps", Kind: "Deployment", Pointers: []string{pointer}} }
	replicas := []string{"/spec/replicas"}
	for want, rule := range map[string]Rule{
		"use /metadata/annotations/acme.io~1rev":   at("/metadata/annotations/acme.io/rev"),
		"use /metadata/annotations/acme.io~1later": at("/metadata/annotations/acme.io/later"),
		"Did you mean /spec/replicas?":             at("/spec/replcas"),
		"/spec/containers is a list":               at("/spec/containers/*/image"),
		"such a field at present":                  at("/spec/paused"),
		"set the group to apps":                    {Kind: "Deployment", Pointers: replicas},
		"group apps, not apps/v1":                  {Group: "apps/v1", Kind: "Deployment", Pointers: replicas},
		"Did you mean Deployment?":                 {Group: "apps", Kind: "deployments", Pointers: replicas},
		"Did you mean web?":                        {Group: "apps", Kind: "Deployment", Name: "wbe", Pointers: replicas},
		"namespace shop, not prod":                 {Group: "apps", Kind: "Deployment", Namespace: "prod", Pointers: replicas},
		"Did you mean tuner?":                      {Group: "apps", Kind: "Deployment", Managers: []string{"tunr"}},
		"fails on the selected objects":            {Group: "apps", Kind: "Deployment", JQ: []string{".spec.volumes[].name"}},
	} {
		if got := Hint(rule, objects); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Hint(at("/spec/replicas"), objects); got != "" {
		t.Errorf("a rule that matches has the hint %q", got)
	}
}

func TestYAMLReadsBackAsTheSameRule(t *testing.T) {
	odd := Rule{Group: "*", Kind: "on", Name: "1", Pointers: []string{"/b", "/a: #"}, JQ: []string{".a\n| .b"}, Managers: []string{"x"}}
	for _, rule := range append(StatefulPreset(), odd) {
		mustCompile(t, rule)
		var read []Rule
		if err := yaml.UnmarshalStrict([]byte(rule.YAML()), &read); err != nil || len(read) != 1 || !read[0].Equal(rule) {
			t.Errorf("%s read back as %v, %v", rule.YAML(), read, err)
		}
	}
}
