package helm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

// chartOf is a chart with one template, in which each of the documents is a line of flow YAML.
func chartOf(documents ...string) render.Input {
	return rendertest.Input(".", rendertest.Files{"Chart.yaml": rendertest.ChartHeader, "templates/all.yaml": strings.Join(documents, "\n---\n")})
}

// flow is a manifest on one line. metadata and rest may be empty.
func flow(kind, name, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, %s metadata: {name: %s, %s } }", kind, strings.TrimPrefix(rest+",", ","), name, metadata)
}

func TestObjectsThatShareAGeneratedValueAreNamed(t *testing.T) {
	const password = `{{ $p := randAlphaNum 16 }}`
	secret := flow("Secret", "s", "", `data: {p: {{ b64enc $p }} }`)
	for name, c := range map[string]struct {
		documents []string
		// want has the sharers of each object.
		want []string
	}{
		"a password, plain and in base64": {
			[]string{password + secret, flow("ConfigMap", "a", "", `data: {p: "{{ $p }}" }`)},
			[]string{"ConfigMap/a Secret/s", "ConfigMap/a Secret/s"},
		},
		"inside two other texts": {
			[]string{password + flow("Secret", "s", "", `stringData: {url: "postgres://u:{{ $p }}@db" }`), flow("ConfigMap", "a", "", `data: {ini: "password={{ $p }};" }`)},
			[]string{"ConfigMap/a Secret/s", "ConfigMap/a Secret/s"},
		},
		"two passwords in the same text are apart": {
			[]string{flow("Secret", "s", "", `stringData: {url: "postgres://{{ randAlpha 16 }}" }`), flow("Secret", "z", "", `stringData: {url: "postgres://{{ randAlpha 16 }}" }`)},
			[]string{"", ""},
		},
		"a date in annotations ties nothing": {
			[]string{`{{ $t := now | date "2006-01-02" }}` + flow("Secret", "s", `annotations: {at: "{{ $t }}" }`, ""), flow("ConfigMap", "a", `annotations: {at: "{{ $t }}" }`, "")},
			[]string{"", ""},
		},
		"a CA, its key and a certificate that it has signed, but not another certificate": {
			[]string{
				`{{ $ca := genCA "root" 30 }}{{ $key := genPrivateKey "ecdsa" }}` + flow("ConfigMap", "ca", "", `data: {ca: {{ b64enc $ca.Cert }} }`),
				flow("Secret", "key", "", `data: {key: {{ b64enc $ca.Key }} }`),
				flow("Secret", "leaf", "", `data: {crt: {{ (genSignedCertWithKey "web" nil nil 30 $ca $key).Cert | b64enc }} }`),
				flow("Secret", "other", "", `data: {crt: {{ (genSelfSignedCertWithKey "other" nil nil 30 (genPrivateKey "ecdsa")).Cert | b64enc }} }`),
			},
			append(slices.Repeat([]string{"ConfigMap/ca Secret/key Secret/leaf"}, 3), ""),
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, object := range rendertest.MustRender(t, chartOf(c.documents...)).Objects {
				if got = append(got, strings.Join(object.Variation.Sharers, " ")); !object.Unstable {
					t.Errorf("%s is stable", object.Name)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyTheTextsThatDifferAreGenerated(t *testing.T) {
	objects := rendertest.MustRender(t, chartOf(
		flow("ConfigMap", "a", "", `data: {fixed: same, random: "x{{ randAlpha 16 }}" }`),
		flow("ConfigMap", "b", "", `data: {"x{{ randAlpha 16 }}": same }`),
	)).Objects
	if generated := objects[0].Variation.Generated; len(generated) != 1 {
		t.Errorf("generated are %q", generated)
	} else {
		rendertest.WantField(t, objects[0], "data.random", generated[0])
	}
	if b := objects[1]; !b.Unstable || b.Variation.Generated != nil {
		t.Errorf("an object with a random key has %+v", b.Variation)
	}
}

// If two renders could agree by chance, a new order would look like a commit's, and restart Pods.
func TestAnOrderThatComesFromAMapIsAlwaysUnstable(t *testing.T) {
	const entries = `{{ $d := dict "a" "x" "b" "y" }}`
	in := chartOf(
		entries+flow("ConfigMap", "keys", "", `data: {all: {{ keys $d | join "" }} }`),
		flow("ConfigMap", "values", "", `data: {all: {{ values $d | join "" }} }`),
		flow("ConfigMap", "sorted", "", `data: {all: {{ keys $d (dict "c" 1) | sortAlpha | join "" }} }`),
	)
	for range 5 {
		objects := rendertest.MustRender(t, in).Objects
		for i, want := range []string{"ab", "xy", "abc"} {
			if rendertest.WantField(t, objects[i], "data.all", want); objects[i].Unstable != (want != "abc") {
				t.Fatalf("%s: unstable is %t", objects[i].Name, objects[i].Unstable)
			}
		}
	}
}
