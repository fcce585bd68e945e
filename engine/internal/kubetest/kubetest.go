// Package kubetest makes Kubernetes objects and schemas from YAML, for table tests.
// It must not start or contact an API server, and only tests may import it.
package kubetest

import (
	"encoding/json"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// Must fails the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value parses YAML as Kubernetes does, with whole numbers as int64.
func Value(t testing.TB, text string) any {
	t.Helper()
	var value any
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(encoded, &value)
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return value
}

// Content parses a YAML map.
func Content(t testing.TB, text string) map[string]any {
	t.Helper()
	content, isMap := Value(t, text).(map[string]any)
	if !isMap {
		t.Fatalf("not a map:\n%s", text)
	}
	return content
}

// JSON encodes a value with sorted keys.
func JSON(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	Must(t, err)
	return string(encoded)
}

// WantYAML fails the test unless got has the same JSON as the YAML text want.
func WantYAML(t testing.TB, got any, want string) {
	t.Helper()
	if got, want := JSON(t, Value(t, JSON(t, got))), JSON(t, Value(t, want)); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// Object makes a live object from YAML.
func Object(t testing.TB, text string) *cluster.Object {
	t.Helper()
	return ObjectOf(t, Content(t, text))
}

// ObjectOf makes a live object from its content.
func ObjectOf(t testing.TB, content map[string]any) *cluster.Object {
	t.Helper()
	u := unstructured.Unstructured{Object: content}
	return &cluster.Object{
		Key:             cluster.Key{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()},
		APIVersion:      u.GetAPIVersion(),
		ResourceVersion: u.GetResourceVersion(),
		Record:          u.GetAnnotations()[cluster.AnnotationRecord],
		JSON:            []byte(JSON(t, content)),
	}
}

// Lookup finds the objects of these YAML texts by their keys. It gives nil for any other key.
func Lookup(t testing.TB, texts ...string) func(cluster.Key) (*cluster.Object, error) {
	t.Helper()
	objects := map[cluster.Key]*cluster.Object{}
	for _, text := range texts {
		object := Object(t, text)
		objects[object.Key] = object
	}
	return func(key cluster.Key) (*cluster.Object, error) { return objects[key], nil }
}

// Causes spells each problem that is not nil as phase/cause.
func Causes(problems ...*fault.Error) []string {
	var causes []string
	for _, problem := range problems {
		if problem != nil {
			causes = append(causes, string(problem.Phase)+"/"+string(problem.Cause))
		}
	}
	return causes
}

var builtIn = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

// The custom kind Instance has a field for each way in which a CRD can merge and default.
var instance = sync.OnceValues(func() (*typed.Parser, error) {
	return typed.NewParser(`types:
- name: instance
  map:
    fields:
    - {name: apiVersion, type: {scalar: string}}
    - {name: kind, type: {scalar: string}}
    - {name: metadata, type: {namedType: __untyped_deduced_}}
    - {name: status, type: {namedType: __untyped_deduced_}}
    - {name: spec, type: {namedType: spec}}
- name: spec
  map:
    fields:
    - {name: size, type: {scalar: numeric}}
    - {name: tier, type: {scalar: string}, default: basic}
    - {name: public, type: {scalar: boolean}}
    - {name: free, type: {namedType: __untyped_deduced_}}
    - {name: replica, type: {map: {fields: [{name: lag, type: {scalar: numeric}, default: 5}]}}}
    - {name: expiry, type: {scalar: string, nullable: true}, default: 24h}
    - {name: note, type: {scalar: string, nullable: true}}
    - {name: backup, type: {map: {fields: [{name: days, type: {scalar: numeric}}]}, nullable: true}, default: {days: 7}}
    - {name: tags, type: {map: {elementType: {scalar: string}}}}
    - {name: flags, type: {list: {elementType: {scalar: string}, elementRelationship: atomic}}}
    - {name: zones, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: rules, type: {list: {elementType: {namedType: rule}, elementRelationship: atomic}}}
    - {name: users, type: {list: {elementType: {namedType: user}, elementRelationship: associative, keys: [name]}}}
- name: rule
  map: {fields: [{name: from, type: {scalar: string}}, {name: allow, type: {scalar: boolean}, default: true}]}
- name: user
  map: {fields: [{name: name, type: {scalar: string}}, {name: role, type: {scalar: string}, default: reader}]}
- name: __untyped_atomic_
  scalar: untyped
  list: {elementType: {namedType: __untyped_atomic_}, elementRelationship: atomic}
  map: {elementType: {namedType: __untyped_atomic_}, elementRelationship: atomic}
- name: __untyped_deduced_
  scalar: untyped
  list: {elementType: {namedType: __untyped_atomic_}, elementRelationship: atomic}
  map: {elementType: {namedType: __untyped_deduced_}, elementRelationship: separable}
`)
})

// Schema returns the merge schema of an object's kind: client-go's for a built-in kind, or that of the custom kind Instance.
func Schema(t testing.TB, content map[string]any) typed.ParseableType {
	t.Helper()
	if content["kind"] == "Instance" {
		parser, err := instance()
		Must(t, err)
		return parser.Type("instance")
	}
	empty, err := builtIn().ObjectToTyped(&unstructured.Unstructured{Object: map[string]any{"apiVersion": content["apiVersion"], "kind": content["kind"]}})
	Must(t, err)
	return typed.ParseableType{Schema: empty.Schema(), TypeRef: empty.TypeRef()}
}
