package declared

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/sources"
)

const (
	replicas = "spec.replicas"
	image    = "spec.template.spec.containers.0.image"
	limits   = "spec.template.spec.containers.0.resources.limits"

	parentChart = "{apiVersion: v2, name: apps, version: 1.0.0}"
)

type files = map[string]string

// application has options at the indentation of a source's keys.
func application(name, path, options string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %s
spec:
  destination: {namespace: shop}
  source:
    repoURL: REPO
    path: %s
    %s
`, name, path, strings.ReplaceAll(options, "\n", "\n    "))
}

func applicationSet(generator, options string) string {
	_, template, _ := strings.Cut(application(`"{{name}}"`, "chart", options), "kind: Application\n")
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all}\nspec:\n  generators:\n    - " + generator +
		"\n  template:\n    " + strings.ReplaceAll(strings.TrimSpace(template), "\n", "\n    ") + "\n"
}

const twoElements = `list:
        elements:
          - {name: blog, count: "2", tag: v2}
          - {name: shop, count: "2", tag: v2} # the big one`

func TestKeepingInADefinition(t *testing.T) {
	valuesText := "helm:\n  values: |\n    # sized last spring\n    replicas:   2 # enough\n\n    image: {tag: '2'}"
	for name, test := range map[string]struct {
		files   files
		through []string
		live    map[string]any
		edits   []edit
		reaches []string
		refusal string
	}{
		"a text of values keeps its comments and layout": {
			files: files{"root/shop.yaml": application("shop", "chart", valuesText)},
			live:  map[string]any{replicas: 5, image: "web:3"},
			edits: []edit{{"root/shop.yaml", "2 # enough", "5 # enough"}, {"root/shop.yaml", "'2'", "'3'"}},
		},
		"a new key joins valuesObject": {
			files: files{"root/shop.yaml": application("shop", "chart", "helm:\n  valuesObject:\n    replicas: 2 # enough")},
			live:  map[string]any{limits: map[string]any{"memory": "1Gi"}},
			edits: []edit{{"root/shop.yaml", "# enough\n", "# enough\n        resources:\n          limits:\n            memory: 1Gi\n"}},
		},
		"a parameter wins over the values, and a tag stays text": {
			files: files{"root/shop.yaml": application("shop", "chart", valuesText+"\n  parameters:\n    - {name: replicas, value: '3'}\n    - name: image.tag\n      value: v1")},
			live:  map[string]any{replicas: 5, image: "web:v2"},
			edits: []edit{{"root/shop.yaml", "'3'", "'5'"}, {"root/shop.yaml", "value: v1", "value: v2"}},
		},
		"a key that the definition lacks goes to the values file": {
			files: files{"chart/prod.yaml": "replicas: 2\n", "root/shop.yaml": application("shop", "chart", "helm: {valueFiles: [prod.yaml], valuesObject: {image: {tag: v1}}}")},
			live:  map[string]any{replicas: 5, image: "web:v2"},
			edits: []edit{{"chart/prod.yaml", "2", "5"}, {"root/shop.yaml", "tag: v1", "tag: v2"}},
		},
		"a new key goes beside its siblings": {
			files: files{"chart/prod.yaml": "replicas: 2\n", "root/shop.yaml": application("shop", "chart", "helm: {valueFiles: [prod.yaml], valuesObject: {resources: {limits: {memory: 1Gi}}}}")},
			live:  map[string]any{limits + ".memory": "2Gi", limits + ".cpu": "2m"},
			edits: []edit{{"root/shop.yaml", "memory: 1Gi", "memory: 2Gi, cpu: 2m"}},
		},
		"but not where it would reach other apps": {
			files: files{"chart/shop.yaml": "replicas: 2\n", "root/set.yaml": applicationSet(twoElements, "helm: {valueFiles: ['{{name}}.yaml'], valuesObject: {resources: {limits: {memory: 1Gi}}}}")},
			live:  map[string]any{limits + ".cpu": "2m"},
			edits: []edit{{"chart/shop.yaml", "2\n", "2\nresources:\n  limits:\n    cpu: 2m\n"}},
		},
		"one of several sources": {
			files: files{"root/shop.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {sources: [{repoURL: 'REPO', ref: x}, {repoURL: 'REPO', path: chart, helm: {valuesObject: {replicas: 2}}}]}}"},
			live:  map[string]any{replicas: 5},
			edits: []edit{{"root/shop.yaml", "replicas: 2", "replicas: 5"}},
		},
		"kustomize.images and kustomize.replicas": {
			files: files{"root/shop.yaml": application("shop", "plain", "kustomize:\n  images: [other:1, web=mirror/web:2]\n  replicas: [{name: web, count: 2}]")},
			live:  map[string]any{replicas: 5, image: "mirror/web:3"},
			edits: []edit{{"root/shop.yaml", "web=mirror/web:2", "'web=mirror/web:3'"}, {"root/shop.yaml", "count: 2", "count: 5"}},
		},
		"kustomize.patches": {
			files: files{"root/shop.yaml": application("shop", "plain", "kustomize:\n  patches:\n    - target: {kind: Deployment}\n      patch: |\n        - op: replace # for the sale\n          path: /spec/replicas\n          value: 2")},
			live:  map[string]any{replicas: 5},
			edits: []edit{{"root/shop.yaml", "value: 2", "value: 5"}},
		},
		"a parent's patch": {
			files: files{
				"base/kustomization.yaml": "resources: [shop.yaml]", "base/shop.yaml": application("shop", "chart", "helm: {valuesObject: {replicas: 1}}"),
				"root/kustomization.yaml": "resources: [../base]\npatches: [{path: prod.yaml}]\n", "root/prod.yaml": application("shop", "chart", "helm: {valuesObject: {replicas: 2}}"),
			},
			live:  map[string]any{replicas: 5},
			edits: []edit{{"root/prod.yaml", "replicas: 2", "replicas: 5"}},
		},
		"a parent chart's list of apps, whose values it writes as text": {
			files: files{
				"root/Chart.yaml":          parentChart,
				"root/values.yaml":         "apps:\n  - name: blog\n    values: {replicas: 2}\n  - name: shop\n    values:\n      replicas: 2 # enough\n",
				"root/templates/apps.yaml": "{{ range .Values.apps }}\n---\n" + application("{{ .name }}", "chart", "helm:\n  values: |\n    {{- toYaml .values | nindent 8 }}") + "{{ end }}",
			},
			live:  map[string]any{replicas: 5, image: "web:v2"},
			edits: []edit{{"root/values.yaml", "2 # enough\n", "5 # enough\n      image:\n        tag: v2\n"}},
		},
		"a parent chart's value that is a text of values": {
			files: files{
				"root/Chart.yaml": parentChart, "root/values.yaml": "shop: |\n  replicas: 2 # enough\n",
				"root/templates/shop.yaml": application("shop", "chart", "helm:\n  values: {{ quote .Values.shop }}"),
			},
			live:  map[string]any{replicas: 5},
			edits: []edit{{"root/values.yaml", "2 #", "5 #"}},
		},
		"a parent chart's single value, and what its template spells out": {
			files: files{
				"root/Chart.yaml": parentChart, "root/values.yaml": "count: 2\nother: 2\n",
				"root/templates/shop.yaml": "{{- if true }}\n" + application("shop", "chart", "helm:\n  values: |\n    replicas: {{ .Values.count }}\n    image:\n      tag: v1 # pinned") + "{{- end }}\n",
			},
			live:  map[string]any{replicas: 5, image: "web:v2"},
			edits: []edit{{"root/values.yaml", "count: 2", "count: 5"}, {"root/templates/shop.yaml", "tag: v1", "tag: v2"}},
		},
		"the inline values of a parent chart, in the grandparent": {
			files: files{
				"apps/Chart.yaml": parentChart, "apps/values.yaml": "shop: {}",
				"apps/templates/shop.yaml": application("shop", "chart", "helm:\n  valuesObject: {{ toJson .Values.shop }}"),
				"root/apps.yaml":           application("apps", "apps", "helm:\n  values: |\n    shop:\n      replicas: 2 # enough"),
			},
			through: []string{"apps"},
			live:    map[string]any{replicas: 5},
			edits:   []edit{{"root/apps.yaml", "2 # enough", "5 # enough"}},
		},
		"a set's element": {
			files: files{"root/set.yaml": applicationSet(twoElements, "helm:\n  values: |\n    replicas: {{count}}\n  parameters: [{name: image.tag, value: '{{tag}}-slim'}]")},
			live:  map[string]any{replicas: 5, image: "web:v3-slim"},
			edits: []edit{{"root/set.yaml", `"2", tag: v2} #`, `"5", tag: v3} #`}},
		},
		"a set's template, beside an action": {
			files:   files{"root/set.yaml": applicationSet(twoElements, "helm:\n  values: |\n    replicas: {{count}} # of each\n    image:\n      tag: v1")},
			live:    map[string]any{image: "web:v3"},
			edits:   []edit{{"root/set.yaml", "tag: v1", "tag: v3"}},
			reaches: []string{"blog"},
		},
		"a generator's file": {
			files: files{
				"root/set.yaml":  applicationSet("git: {repoURL: 'REPO', files: [{path: envs/*.yaml}]}", "helm:\n  values: 'replicas: {{size.count}}'"),
				"envs/blog.yaml": "name: blog\nsize: {count: 2}\n", "envs/shop.yaml": "name: shop\nsize: {count: 2} # enough\n",
			},
			live:  map[string]any{replicas: 5},
			edits: []edit{{"envs/shop.yaml", "2", "5"}},
		},
		"a parameter that gives more than this field is refused, and the rest is kept": {
			files:   files{"root/set.yaml": applicationSet(twoElements, "helm:\n  values: |\n    replicas: {{count}}\n    other: {{count}}\n    image:\n      tag: {{tag}}")},
			live:    map[string]any{replicas: 5, image: "web:v3"},
			edits:   []edit{{"root/set.yaml", "v2} #", "v3} #"}},
			refusal: "By hand, set spec.source.helm.values.replicas of Application/shop to 5",
		},
		"a value that a parent chart gives to other apps too is a side effect": {
			files: files{
				"root/Chart.yaml": parentChart, "root/values.yaml": "count: 2\n",
				"root/templates/apps.yaml": `{{ range list "blog" "shop" }}` + "\n---\n" + application("{{ . }}", "chart", "helm:\n  valuesObject:\n    replicas: {{ $.Values.count }}") + "{{ end }}",
			},
			live:    map[string]any{replicas: 5},
			refusal: "of Application/blog",
		},
		"a parent that is a program": {
			files: files{"root/shop.jsonnet": `local one = 1;
{apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata: {name: "shop"}, spec: {source: {repoURL: "REPO", path: "chart", helm: {valuesObject: {replicas: 1 + 1}}}}}`},
			live:    map[string]any{replicas: 5},
			refusal: "By hand, set spec.source.helm.valuesObject.replicas of Application/shop to 5",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFamily(t, test.files)
			plan := f.keep(f.app(append(test.through, "shop")...), sources.PlanOptions{}, test.live)
			f.wantEdits(plan, test.edits...)
			if !slices.Equal(plan.Reaches, test.reaches) {
				t.Errorf("it reaches %v, want %v", plan.Reaches, test.reaches)
			}
			if got := fmt.Sprint(plan.Refused); len(plan.Refused) != min(len(test.refusal), 1) || !strings.Contains(got, test.refusal) {
				t.Errorf("refused: %s", got)
			}
		})
	}
}

func TestADefinitionThatGitHasChangedSince(t *testing.T) {
	t.Parallel()
	f := newFamily(t, files{"root/shop.yaml": application("shop", "chart", "helm: {valuesObject: {replicas: 3}}")})
	app := f.app("shop")
	app.def.Sources[0].Helm.ValuesObject = []byte(`{"replicas": 2}`)
	if plan := f.keep(app, sources.PlanOptions{}, map[string]any{replicas: 5}); plan.Files != nil || !strings.Contains(fmt.Sprint(plan.Refused), "has another") {
		t.Errorf("a newer value in Git is overruled: %+v", plan.KeepPlan)
	}
	if plan := f.keep(app, sources.PlanOptions{}, map[string]any{replicas: 3}); plan.Files != nil || plan.Refused != nil || !strings.Contains(fmt.Sprint(plan.Notes), "has not delivered") {
		t.Errorf("a merged fix gives %+v, %q", plan.KeepPlan, plan.Notes)
	}
}

func (f family) carry(app App, options sources.PlanOptions, changes ...declaration.Change) (*Plan, error) {
	c := &carrier{Chain: f.chain, options: options, Plan: &Plan{KeepPlan: sources.NewKeepPlan("shop")}}
	return c.Plan, c.carry(f.t.Context(), c.KeepPlan, app, changes, 0)
}

func TestASetThatCannotBeGeneratedHere(t *testing.T) {
	t.Parallel()
	f := newFamily(t, files{"root/set.yaml": applicationSet("pullRequest: {}", "helm:\n  valuesObject: {replicas: 2, tag: '{{head_sha}}'}")})
	app := descendant{parent: Parent{App: f.app(), Set: cluster.Key{Kind: "ApplicationSet", Name: "all"}, Sharing: []string{"blog"}}}
	change := func(name string, old, value any) declaration.Change {
		return declaration.Change{Object: cluster.Key{Kind: "Application", Name: "shop"}, Path: pathOf("spec.sources.0.helm.valuesObject." + name), Old: old, Value: value}
	}
	plan, err := f.carry(app, sources.PlanOptions{}, change("replicas", 2, 5))
	check(t, err)
	if f.wantEdits(plan, edit{"root/set.yaml", "replicas: 2", "replicas: 5"}); !slices.Equal(plan.Reaches, []string{"blog"}) {
		t.Errorf("it reaches %v", plan.Reaches)
	}
	if _, err := f.carry(app, sources.PlanOptions{}, change("tag", "abc", "def")); err == nil || !strings.Contains(err.Error(), "may come from a parameter") {
		t.Errorf("an action is replaced: %v", err)
	}
}

func TestValuesInAGeneratedConfigMap(t *testing.T) {
	t.Parallel()
	f := newFamily(t, files{
		"root/kustomization.yaml": "configMapGenerator: [{name: values, files: [values.yaml=prod.yaml]}]\n",
		"root/prod.yaml":          "# production\nreplicas: 2 # enough\nimage:\n  tag: v1\n",
	})
	root := f.app()
	render, err := root.Read(t.Context(), false)
	check(t, err)
	app, key := descendant{parent: Parent{App: root}}, cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: render.Rendered.Objects[0].Name}
	changes := []declaration.Change{
		{Object: key, Path: pathOf("data.values·yaml.replicas"), Old: 2, Value: 5},
		{Object: key, Path: pathOf("data.values·yaml.image.tag"), Old: "v1", Value: "v2"},
	}
	if _, err := f.carry(app, sources.PlanOptions{}, changes...); err == nil || !strings.Contains(err.Error(), "the name of ConfigMap") {
		t.Errorf("without side effects: %v", err)
	}
	plan, err := f.carry(app, sources.PlanOptions{SideEffects: true}, changes...)
	check(t, err)
	if f.wantEdits(plan, edit{"root/prod.yaml", "2 #", "5 #"}, edit{"root/prod.yaml", "v1", "v2"}); len(plan.SideEffects) != 1 {
		t.Errorf("the side effects are %v", plan.SideEffects)
	}
}

func TestARuleJoinsTheDefinition(t *testing.T) {
	const rule = "- group: apps\n      jsonPointers:\n        - /spec/replicas\n      kind: Deployment\n"
	for name, test := range map[string]struct {
		files files
		edits []edit
	}{
		"the first": {
			files{"root/shop.yaml": application("shop", "chart", "targetRevision: main")},
			[]edit{{"root/shop.yaml", "main\n", "main\n  ignoreDifferences:\n    - kind: Deployment\n      group: apps\n      jsonPointers:\n        - /spec/replicas\n"}},
		},
		"one that it has": {files: files{"root/shop.yaml": application("shop", "chart", "targetRevision: main") + "  ignoreDifferences:\n    " + rule}},
		"in the app's entry of a parent chart's values": {
			files{
				"root/Chart.yaml": parentChart, "root/values.yaml": "apps:\n  - name: shop\n  - name: blog\n",
				"root/templates/apps.yaml": "{{ range .Values.apps }}\n---\n" + application("{{ .name }}", "chart", "") + "{{- with .ignoreDifferences }}\n  ignoreDifferences: {{ toJson . }}\n{{ end }}{{ end }}",
			},
			[]edit{{"root/values.yaml", "shop\n", "shop\n    ignoreDifferences:\n      - kind: Deployment\n        group: apps\n        jsonPointers:\n          - /spec/replicas\n"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFamily(t, test.files)
			app := f.app("shop")
			changes, err := app.Ignore(t.Context(), []ignore.Rule{{Group: "apps", Kind: "Deployment", Pointers: []string{"/spec/replicas"}}})
			check(t, err)
			plan, err := f.carry(app, sources.PlanOptions{}, changes...)
			check(t, err)
			f.wantEdits(plan, test.edits...)
		})
	}
}

// substituting is a parent that fills in one variable after rendering, as Flux does.
type substituting struct{ descendant }

func (s substituting) Read(ctx context.Context, pastCache bool) (*desired.Render, error) {
	render, err := s.descendant.Read(ctx, pastCache)
	if err != nil {
		return nil, err
	}
	filled := *render.Rendered.Objects[0]
	filled.JSON = bytes.ReplaceAll(filled.JSON, []byte("${count}"), []byte("2"))
	render.Unfilled, render.Rendered = render.Rendered.Objects, &sources.Rendered{Objects: []*sources.Object{&filled}}
	return render, nil
}

func TestAParentsVariablesStay(t *testing.T) {
	t.Parallel()
	f := newFamily(t, files{"root/values.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\ndata:\n  values: |\n    replicas: ${count}\n    tag: v1\n"})
	app, key := descendant{parent: Parent{App: substituting{f.app()}}}, cluster.Key{Kind: "ConfigMap", Name: "values"}
	plan, err := f.carry(app, sources.PlanOptions{}, declaration.Change{Object: key, Path: pathOf("data.values.tag"), Old: "v1", Value: "v2"})
	check(t, err)
	f.wantEdits(plan, edit{"root/values.yaml", "tag: v1", "tag: v2"})
	for _, change := range []declaration.Change{
		{Object: key, Path: pathOf("data.values.replicas"), Old: 2, Value: 5},
		{Object: key, Path: pathOf("data.values.tag"), Old: "v1", Value: "${tag}"},
	} {
		if _, err := f.carry(app, sources.PlanOptions{}, change); err == nil || !strings.Contains(err.Error(), "variable") {
			t.Errorf("%s: %v", change, err)
		}
	}
}

func TestASetThatNoAppAppliesHasOnlyItsFilesEdited(t *testing.T) {
	t.Parallel()
	f := newFamily(t, files{
		"root/set.yaml":  applicationSet("git: {repoURL: 'REPO', files: [{path: envs/*.yaml}]}", "helm:\n  values: |\n    replicas: {{count}}\n    image: {tag: v1}"),
		"envs/shop.yaml": "name: shop\ncount: 2\n",
	})
	app, key := f.app("shop"), cluster.Key{Kind: "ApplicationSet", Name: "all"}
	live := &cluster.Object{Key: key, JSON: f.chain.renders[app.parent.Name()].Rendered.Objects[0].JSON}
	app.parent = Parent{App: Unapplied(live, errors.New("nobody applies it")), Set: key}
	plan := f.keep(app, sources.PlanOptions{}, map[string]any{replicas: 5, image: "web:v2"})
	if f.wantEdits(plan, edit{"envs/shop.yaml", "2", "5"}); len(plan.Refused) != 1 || !strings.Contains(plan.Refused[0].Reason, "nobody applies it") {
		t.Errorf("refused: %v", plan.Refused)
	}
}
