package definition

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

func pathsOf(apps []*App) string {
	var paths []string
	for _, app := range apps {
		paths = append(paths, app.Sources[0].Path)
	}
	return strings.Join(paths, " ")
}

func TestEachAppHasItsOwnParameters(t *testing.T) {
	const (
		shared = "{list: {elements: [{base: {tier: common}, items: [{n: 0}]}]}}"
		two    = "{list: {elements: [{id: a, own: {tier: gold}}, {id: b, own: {}}]}}"
	)
	matrix := func(first, second string) string { return "{matrix: {generators: [" + first + ", " + second + "]}}" }
	for name, c := range map[string]struct{ generators, name, path, want string }{
		"a merge":                     {matrix(shared, two), "{{.id}}", "{{(mergeOverwrite .base .own).tier}}", "gold common"},
		"a map in a list":             {matrix(shared, two), "{{.id}}", `{{$m := first .items}}{{len $m}}{{$_ := set $m .id 1}}`, "1 1"},
		"a sorted path":               {matrix("{git: {"+fromGit+", files: [{path: envs/eu/*}]}}", two), "{{.id}}", "{{first .path.segments}}{{last .path.segments}}{{$_ := sortAlpha .path.segments}}", "envsprod envsprod"},
		"a generator's values":        {matrix(shared, `{clusters: {values: {v: '{{len .base}}{{$_ := set .base "seen" 1}}'}}}`), "{{.nameNormalized}}", "{{.values.v}}{{len .base}}", "11 11"},
		"a generator's options":       {matrix(shared, `{list: {elements: [{id: 'a{{$_ := set .base "tier" "x"}}'}]}}`), "{{.id}}", "{{.base.tier}}", "common"},
		"one app keeps its own value": {two, `{{.id}}{{$_ := set .own "seen" .id}}`, "{{.own.seen}}", "a b"},
	} {
		if _, apps, err := generate(t, "goTemplate: true", c.generators, c.name, c.path); err != nil || pathsOf(apps) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, pathsOf(apps), err, c.want)
		}
	}
}

func TestNumbersMayBeWrittenAsForArgoOrAsWholeOnes(t *testing.T) {
	const element = "{list: {elements: [{two: 2, half: 0.5, account: 123456789012, huge: 9007199254740993, word: b, flag: true}]}}"
	for template, want := range map[string]string{
		"{{gt .two 1.0}} {{gt .two 1}} {{lt .half 1}} {{le .two 2.0}} {{ge .half .two}} {{ne .two 2.0}}": "true true true true false false",
		"{{eq .two 1.0 2.0}} {{eq .two 1 3}} {{eq .huge 9007199254740992}}":                              "true false false",
		`{{lt .word "c"}} {{eq .flag true}} {{eq .absent "a"}} {{eq .absent nil}} {{2.0 | eq .two}}`:     "true true false true true",
		`{{.account}} {{printf "%.0f %d %v %05.1f %s" .account .account .account .two .word}}`:           "123456789012 123456789012 123456789012 123456789012 002.0 b",
		`{{kindIs "float64" .two}} {{kindIs "int64" .two}} {{typeIs "float64" .word}}`:                   "true true false",
	} {
		if _, apps, err := generate(t, "goTemplate: true", element, "a", template); err != nil || pathsOf(apps) != want {
			t.Errorf("%s: got %q, %v; want %q", template, pathsOf(apps), err, want)
		}
	}
	_, _, err := generate(t, "goTemplate: true", element, "a", "{{gt .word 1.0}}")
	wantError(t, err, "error calling gt: incompatible types for comparison")
}

func TestASetThatOverflowsTheStackNamesTheLimit(t *testing.T) {
	_, _, err := generate(t, "goTemplate: true", "{list: {elements: [{id: a}]}}", "a", `{{$_ := set . "self" .}}{{quote .}}`)
	wantError(t, err, "ApplicationSet/all: generating its apps went over the limit of 64 MiB of stack")
}

// Whatever a template does, a set gives apps or an error, and two apps with the same parameters get the same result.
func FuzzSetTemplate(f *testing.F) {
	for _, seed := range []string{
		"{{.base.tier}}", `{{len .base}}{{$_ := set .base "a" 1}}`, "{{gt .n 1.0}}", `{{printf "%5.1f" .n}}`, "{{toYaml .base | fromYaml}}",
		"{{slugify 3 false .base.tier}}", `{{range .items}}{{.k}}{{$_ := unset . "k"}}{{end}}`, "{{base.tier}} {{ n }", `{{define "a"}}b{{end}}{{template "a"}}`,
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	from := Generators{Files: func(context.Context, sources.Source) (fs.FS, error) {
		return fstest.MapFS{"a.yaml": {Data: []byte("{base: {tier: common}, 'n': 2, items: [{k: v}]}")}}, nil
	}}
	f.Fuzz(func(t *testing.T, template string, goStyle bool) {
		if !worker.Available() {
			t.Skip("a template may take all the memory")
		}
		_, set, err := Parse(fmt.Appendf(nil, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": {"goTemplate": %t,
			"generators": [{"matrix": {"generators": [{"git": {"repoURL": "https://git.example/a", "files": [{"path": "a.yaml"}]}}, {"list": {"elements": [{}, {}]}}]}}],
			"template": {"spec": {"project": %q}}}}`, goStyle, template), "set.yaml", 1, "")
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		documents, err := set.expandInWorker(ctx, from)
		if err != nil {
			if strings.Contains(err.Error(), "crashed its worker") {
				t.Error(err)
			}
			return
		}
		if len(documents) != 2 || string(documents[0]) != string(documents[1]) && !varies.MatchString(template) {
			t.Errorf("got %s", documents)
		}
	})
}

// varies matches the functions whose result is random, the time, in a map's order or an address.
var varies = regexp.MustCompile(`(?i)rand|now|ago|date|uuid|gen|shuffle|crypt|htpasswd|keys|values|%.*p`)
