package flux

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/sources"
)

func declaredObject(t *testing.T, key cluster.Key, content string) *cluster.Object {
	encoded, err := yaml.YAMLToJSON([]byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return &cluster.Object{Key: key, JSON: encoded}
}

func TestAChangedValueGoesWhereItComesFrom(t *testing.T) {
	const from = "valuesFrom: [{kind: ConfigMap, name: low}, {kind: ConfigMap, name: high}, {kind: Secret, name: login}, {kind: ConfigMap, name: high, valuesKey: count, targetPath: count}]"
	beside := map[string]string{
		"low":   `data: {values.yaml: "{a: 1, b: 1, c: 1, hosts: [x], limits: {memory: 1}}"}`,
		"high":  `data: {values.yaml: "{b: 2, c: 2}", count: "7"}`,
		"login": "data: {values.yaml: ZW52OiBbcywgdF0=}", // env: [s, t]
	}
	const merged = "{a: 1, b: 2, c: 3, count: 7, env: [s, t], hosts: [x], limits: {memory: 1}}"
	for name, test := range map[string]struct{ inline, old, new, want string }{
		"the inline values win":           {"values: {c: 3}", "c: 3", "c: 4", "[set spec.values.c of HelmRelease/shop to 4]"},
		"the last ConfigMap that has it":  {"values: {c: 3}", "b: 2", "b: 4", `[set data.values\.yaml.b of ConfigMap/high to 4]`},
		"a list grows where it is":        {"values: {c: 3}", "[x]", "[x, z]", `[set data.values\.yaml.hosts[1] of ConfigMap/low to "z"]`},
		"a targetPath":                    {"values: {c: 3}", "count: 7", "count: 8", `[set data.count of ConfigMap/high to "8"]`},
		"a new key is inline":             {"values: {c: 3}", "a: 1", "a: 1, d: 1", "[set spec.values.d of HelmRelease/shop to 1]"},
		"or beside a changed sibling":     {"values: {c: 3}", "memory: 1", "memory: 2, cpu: 1", `set data.values\.yaml.limits.cpu of ConfigMap/low to 1`},
		"or else in the last ConfigMap":   {"", "a: 1", "a: 1, d: 1", `[set data.values\.yaml.d of ConfigMap/high to 1]`},
		"a removal is made in each":       {"values: {c: 3}", "b: 2, ", "", `[remove data.values\.yaml.b of ConfigMap/high remove data.values\.yaml.b of ConfigMap/low]`},
		"a Secret's value is refused":     {"values: {c: 3}", "[s, t]", "[s, u]", "comes from Secret/login"},
		"and so is an item of its list":   {"values: {c: 3}", "[s, t]", "[s, t, u]", "comes from Secret/login"},
		"also if that must be made whole": {"values: {c: 3}", "[s, t]", "[u, s, t]", "comes from Secret/login"},
	} {
		release := declaredObject(t, cluster.Key{Kind: "HelmRelease", Name: "shop"}, "spec: {"+from+", "+test.inline+"}")
		chart := func(values string) []sources.Source {
			return []sources.Source{{Helm: &sources.Helm{ValuesObject: declaredObject(t, cluster.Key{}, values).JSON}, Fallback: &sources.Fallback{Release: &sources.Release{}}}}
		}
		changes, err := Releases().Declare(release, func(key cluster.Key) (*cluster.Object, error) { return declaredObject(t, key, beside[key.Name]), nil },
			chart(merged), chart(strings.Replace(merged, test.old, test.new, 1)))
		if got := fmt.Sprint(changes, err); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAChangedImageGoesIntoAKustomizationsEntry(t *testing.T) {
	app := declaredObject(t, cluster.Key{Kind: "Kustomization", Name: "shop"}, "spec: {images: [{name: 'host:5000/web', newTag: v1}]}")
	with := func(image string) []sources.Source {
		return []sources.Source{{Kustomize: &sources.Kustomize{Images: []string{"host:5000/web=" + image}}}}
	}
	for image, want := range map[string]string{
		"host:5000/web:v2": `[set spec.images[0].newTag of Kustomization/shop to "v2"]`,
		"mirror/web:v1":    `[set spec.images[0].newName of Kustomization/shop to "mirror/web"]`,
	} {
		if changes, err := Kustomizations().Declare(app, nil, with("host:5000/web:v1"), with(image)); fmt.Sprint(changes) != want {
			t.Errorf("%s gives %v, %v", image, changes, err)
		}
	}
}
