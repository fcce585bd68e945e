package flux

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestValuesAreComposedAsFluxDoes(t *testing.T) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	lookup := kubetest.Lookup(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: prod},
  data: {values.yaml: "{a: one, deep: {x: 1, z: 1}}", other: "{a: two}", empty: "", number: "1000000", quoted: "'7'", list: "{a,b}", broken: "a: [hunter2"}}`,
		fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: hidden, namespace: prod}, data: {values.yaml: %s, word: %s}}", encoded("deep: {x: hunter2}"), encoded("s3cret")))
	const plain, hidden = "{kind: ConfigMap, name: plain", "{kind: Secret, name: hidden"
	for name, c := range map[string]struct{ inline, from, want, integers, confidential, problem string }{
		"later beats earlier, and inline all": {inline: "deep: {z: 2}", from: plain + "}, " + plain + ", valuesKey: other}", want: "{a: two, deep: {x: 1, z: 2}}"},
		"an empty key":                        {from: plain + ", valuesKey: empty}", want: "{}"},
		"a Secret's values are confidential":  {from: plain + "}, " + hidden + "}", want: "{a: one, deep: {x: hunter2, z: 1}}", confidential: "[hunter2]"},
		"also at a path":                      {from: hidden + ", valuesKey: word, targetPath: 'l[0].p'}", want: "{l: [{p: s3cret}]}", confidential: "[s3cret]"},
		"a path takes a whole number":         {from: plain + ", valuesKey: number, targetPath: a.b}", want: "{a: {b: 1000000}}", integers: "[{name: a.b, value: '1000000'}]"},
		"quotes make it a text":               {from: plain + ", valuesKey: quoted, targetPath: a}", want: "{a: '7'}"},
		"braces make a list":                  {from: plain + ", valuesKey: list, targetPath: a}", want: "{a: [a, b]}"},
		"unless it is literal":                {from: plain + ", valuesKey: list, targetPath: a, literal: true}", want: "{a: '{a,b}'}"},
		"inline beats a path at the top":      {inline: "a: 5", from: plain + ", valuesKey: number, targetPath: a}", want: "{a: 5}", integers: "[]"},
		"but not one below":                   {inline: "a: {b: 5}", from: plain + ", valuesKey: quoted, targetPath: a.b}", want: "{a: {b: '7'}}"},
		"what is optional may be absent":      {from: "{kind: Secret, name: absent, optional: true}, " + plain + ", valuesKey: absent, optional: true}", want: "{}"},
		"an object may not":                   {from: "{kind: Secret, name: absent}, " + hidden + "}", problem: "does not exist", confidential: "[hunter2]"},
		"nor a key":                           {from: plain + ", valuesKey: absent}", problem: "has no key absent"},
		"broken values are not quoted":        {from: plain + ", valuesKey: broken}", problem: "holds no valid values"},
	} {
		t.Run(name, func(t *testing.T) {
			r := decode(fixture{helm: true, spec: "values: {" + c.inline + "}, valuesFrom: [" + c.from + "]"}.object(t).JSON)
			v, problem := composeValues(r.Spec.releaseSpec, "prod", lookup)
			kubetest.WantYAML(t, v.secret.Texts(), c.confidential)
			if got := fmt.Sprint(problem); (problem == nil) != (c.problem == "") || !strings.Contains(got, c.problem) || strings.Contains(got, "hunter2") {
				t.Fatalf("the problem is %v", problem)
			}
			if problem == nil {
				kubetest.WantYAML(t, v.merged, c.want)
				kubetest.WantYAML(t, v.integers, c.integers)
			}
		})
	}
}

func TestARotatedValueStaysConfidential(t *testing.T) {
	secret := foreign.SecretValues{Given: []map[string]any{kubetest.Content(t, "db: {password: new}")}}
	kubetest.WantYAML(t, secret.Texts(kubetest.Content(t, "db: {password: old, host: db}")), "[new, old]")
}

func TestTheValuesOfADeletedSecretStayConfidential(t *testing.T) {
	lookup := kubetest.Lookup(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: prod}, data: {values.yaml: "db: {host: db, word: changeme}"}}`)
	released := kubetest.Content(t, "{tag: older, db: {host: db, word: overridden}, ui: {message: hidden}}")
	for from, want := range map[string]string{
		"{kind: Secret, name: gone}":                         "[hidden, overridden]",
		"{kind: Secret, name: gone, optional: true}":         "[hidden, overridden]",
		"{kind: Secret, name: gone, targetPath: ui.message}": "[hidden]",
		"{kind: ConfigMap, name: gone}":                      "[]",
	} {
		r := decode(fixture{helm: true, spec: "values: {tag: newer}, valuesFrom: [{kind: ConfigMap, name: plain}, " + from + "]"}.object(t).JSON)
		v, _ := composeValues(r.Spec.releaseSpec, "prod", lookup)
		if got := "[" + strings.Join(v.secret.Texts(released), ", ") + "]"; got != want {
			t.Errorf("with %s, the secrets are %s, want %s", from, got, want)
		}
	}
}
