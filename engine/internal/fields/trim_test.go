package fields

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestTrim(t *testing.T) {
	const web = `.spec.containers[name="web"]`
	for name, c := range map[string]struct{ manifest, want, removed string }{
		"a sound manifest":           {manifest: container("args: [a, a], env: [{name: A}, {name: B}]")},
		"the last of two variables":  {container("env: [{name: A, value: a}, {name: B}, {name: A, value: b}]"), container("env: [{name: B}, {name: A, value: b}]"), web + `.env lists [name="A"] twice`},
		"an unknown built-in field":  {container("zzz: 1, image: a"), container("image: a"), "unknown field " + web + ".zzz"},
		"a custom resource's stays":  {manifest: instance("teir: gold")},
		"a value of the wrong type":  {manifest: container("env: {a: b}, resources: [a]")},
		"one port for two protocols": {manifest: service("ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]")},
		"and with the default one":   {manifest: service("ports: [{port: 53}, {port: 53, protocol: UDP}]")},
	} {
		t.Run(name, func(t *testing.T) {
			content, shape := parse(t, c.manifest)
			trimmed := Trim(content, shape)
			if removed := strings.Join(append(trimmed.Repeats, trimmed.Unknown...), "; "); removed != c.removed {
				t.Errorf("removed %q, want %q", removed, c.removed)
			}
			if c.want == "" {
				c.want = c.manifest
			}
			kubetest.WantYAML(t, content, c.want)
		})
	}
}
