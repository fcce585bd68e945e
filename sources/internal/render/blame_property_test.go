package render_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// generator makes sources in which few values are used many times, so that no line can be found by its text.
type generator struct{ *rand.Rand }

func (g generator) word() string { return []string{"red", "v1", "v1.1"}[g.IntN(3)] }

func (g generator) maybe(text string) string { return []string{"", text}[g.IntN(2)] }

// generated is a source, with the fields of its Deployment that are asked about.
type generated struct {
	dir    string
	files  rendertest.Files
	source spec.Source
	fields []string
}

func (g generated) input() render.Input {
	return withSource(rendertest.Input(g.dir, g.files), g.source)
}

func (g generator) chart() generated {
	keys := []string{"a", "b", "c", "d"}
	section := func(indent string, all bool) (text string) {
		for _, key := range keys {
			if all || g.IntN(3) == 0 {
				text += indent + key + ": " + g.word() + "\n"
			}
		}
		return text + indent + "unused: " + g.word() + "\n" + indent + "count: 1\n"
	}
	values := func() string {
		return "sub:\n" + section("  ", false) + g.maybe("  global:\n"+section("    ", false)) + g.maybe("global:\n"+section("  ", false))
	}
	made := generated{dir: ".", source: spec.Source{Helm: &spec.Helm{ValueFiles: []string{"one.yaml", "two.yaml"}[:g.IntN(3)]}}}
	template := "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations:\n"
	for i := range 6 {
		key := func() string { return ".Values." + g.maybe("global.") + keys[g.IntN(len(keys))] }
		form := []string{
			"{{ " + key() + " }}", "{{ " + key() + " }}-{{ " + key() + " }}", "{{ " + key() + " | upper }}", "{{ " + key() + " | b64enc }}",
			"{{ .Values.none | default " + key() + " }}", `{{ include "helper" . }}`, g.word(),
		}
		template += fmt.Sprintf("    f%d: %s\n", i, form[g.IntN(len(form))])
		made.fields = append(made.fields, fmt.Sprint("metadata.annotations.f", i))
	}
	made.files = rendertest.Files{
		"Chart.yaml": rendertest.ChartHeader, "values.yaml": values(), "one.yaml": values(), "two.yaml": values(),
		"charts/sub/Chart.yaml":            "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/values.yaml":           section("", true) + "global:\n" + section("  ", true),
		"charts/sub/templates/web.yaml":    template,
		"charts/sub/templates/_helper.tpl": `{{ define "helper" }}{{ .Values.` + keys[g.IntN(len(keys))] + ` }}{{ end }}`,
	}
	return made
}

func (g generator) overlay() generated {
	number := func() string { return fmt.Sprint(1 + g.IntN(2)) }
	const header = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
	workload := func() string {
		return header + "  labels:\n    team: " + g.word() + "\nspec:\n  replicas: " + number() + "\n  minReadySeconds: " + number() +
			"\n  template:\n    spec:\n      containers:\n      - name: web\n        image: web:" + g.word() + "\n        env:\n        - name: A\n          value: " + g.word() + "\n"
	}
	files := rendertest.Files{"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": workload()}
	layer := func(dir, start string) {
		files[dir+"/patch.yaml"] = []string{workload(), header + "spec:\n  replicas: " + number() + "\n"}[g.IntN(2)]
		patches := g.maybe("- path: patch.yaml\n") +
			g.maybe("- target: {name: "+[]string{"web", "other"}[g.IntN(2)]+"}\n  patch: |\n    - op: replace\n      path: /spec/minReadySeconds\n      value: "+number()+"\n")
		files[dir+"/kustomization.yaml"] = start + "patches:\n" + patches +
			g.maybe("replicas:\n- name: web\n  count: "+number()+"\n") + g.maybe("images:\n- name: web\n  newTag: "+g.word()+"\n") + g.maybe("labels:\n- pairs:\n    team: "+g.word()+"\n")
	}
	layer("stage", "resources: [../base]\n")
	layer("part", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nbuildMetadata: []\nresources: []\n")
	layer("app", "resources: [../stage]\n"+g.maybe("components: [../part]\n"))
	return generated{dir: "app", files: files, fields: []string{"spec.replicas", "spec.minReadySeconds", "metadata.labels.team", image, rendertest.Container + "env.name=A.value"}}
}

// edited gives the source with another value at the end of one line, as a person would edit it.
func (g generated) edited(line blame.Line) generated {
	lines := strings.Split(g.files[line.File], "\n")
	lines[line.Number-1] += "7"
	g.files = maps.Clone(g.files)
	g.files[line.File] = strings.Join(lines, "\n")
	return g
}

func (g generated) valueOf(t *testing.T, field string) string {
	value, _ := manifest.Get(rendertest.MustRender(t, g.input()).Objects[0].Value(), rendertest.Steps(field))
	return fmt.Sprint(value)
}

func TestEditingTheBlamedLineChangesTheFieldAndAnOverriddenOneDoesNot(t *testing.T) {
	seeds := uint64(6)
	if os.Getenv("RECONSOLE_TEST_LONG") != "" {
		seeds = 100
	}
	for seed := range seeds {
		g := generator{rand.New(rand.NewPCG(seed, 16))}
		for name, source := range map[string]generated{"chart": g.chart(), "overlay": g.overlay()} {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				t.Parallel()
				question, object := blame.Question{Overrides: true}, rendertest.MustRender(t, source.input()).Objects[0]
				for _, field := range source.fields {
					question.Fields = append(question.Fields, blame.Field{Path: rendertest.Steps(field)})
				}
				report, err := render.Blame(t.Context(), source.input(), object, question)
				if err != nil {
					t.Fatal(err)
				}
				for i, field := range source.fields {
					answer := report.Answers[i]
					value, _ := manifest.Get(object.Value(), rendertest.Steps(field))
					changes := func(line blame.Line) bool { return source.edited(line).valueOf(t, field) != fmt.Sprint(value) }
					if !answer.Lines[0].Proved || !changes(answer.Lines[0]) {
						t.Errorf("%s does not follow the first of %s in %q", field, spelt(answer), source.files)
					}
					for _, line := range answer.Lines[1:] {
						// In an overlay, the further line gives the image's name, and the edit is of its tag.
						if name == "chart" && !changes(line) {
							t.Errorf("%s does not follow %s:%d of %s in %q", field, line.File, line.Number, spelt(answer), source.files)
						}
					}
					for _, line := range answer.Overrides {
						if changes(line) {
							t.Errorf("%s follows %s:%d, which %s calls overridden in %q", field, line.File, line.Number, spelt(answer), source.files)
						}
					}
				}
			})
		}
	}
}
