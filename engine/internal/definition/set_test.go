package definition

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reconsole/reconsole/sources"
)

var world = Generators{
	Files: func(context.Context, sources.Source) (fs.FS, error) {
		return fstest.MapFS{
			"apps/Web_UI/a.yaml":       {},
			"apps/api/a.yaml":          {},
			"apps/old/a.yaml":          {},
			"apps/.hidden/a.yaml":      {},
			"envs/eu/prod/config.json": {Data: []byte(`{"env": {"name": "prod", "size": 10000000}}`)},
			"envs/dev/config.json":     {Data: []byte(`[{"env": {"name": "dev", "size": 1}}, {"env": {"name": "qa", "size": 2}}]`)},
			"broken/config.yaml":       {Data: []byte("a: 1\nb: [")},
		}, nil
	},
	Clusters: []Cluster{{Name: "laptop", Local: true}, {Name: "Prod_EU", Server: "https://eu.example"}},
}

const fromGit = "repoURL: 'https://git.example/shop', revision: main"

// generate runs a set whose template takes its name and path from the arguments.
func generate(t *testing.T, options, generators, name, path string) (*Set, []*App, error) {
	t.Helper()
	_, set, err := parseYAML(t, fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all, namespace: argocd}
spec:
  generators: [%s]
  template:
    metadata: {name: %q}
    spec: {source: {repoURL: 'https://git.example/shop', path: %q}}
  %s`, generators, name, path, options))
	if err != nil {
		return nil, nil, err
	}
	apps, err := set.Generate(t.Context(), world)
	return set, apps, err
}

func TestGenerators(t *testing.T) {
	const (
		goStyle = "goTemplate: true"
		folders = "{git: {" + fromGit + ", directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}]}}"
		files   = "{git: {" + fromGit + ", files: [{path: 'envs/*/config.json'}]}}"
	)
	for name, c := range map[string]struct{ options, generators, name, path, want string }{
		"a list keeps unknown tags":   {"", "{list: {elements: [{id: a, values: {v: x}}], elementsYaml: '[{id: b}]'}}", "{{ id }}", "{{values.v}}", "a=x b={{values.v}}"},
		"a value is not filled twice": {"", "{list: {elements: [{id: a, v: '{{id}}\"'}]}}", "{{id}}", "{{v}}", `a={{id}}"`},
		"a selector filters":          {"", "{list: {elements: [{id: a, u: 'https://x'}, {id: b}]}, selector: {matchExpressions: [{key: u, operator: NotIn, values: ['https://x']}]}}", "{{id}}", "p", "b=p"},
		"a generator has a template":  {"", "{list: {elements: [{id: a}], template: {metadata: {}, spec: {project: '', source: {repoURL: '', path: own}}}}}", "{{id}}", "p", "a=own"},
		"folders":                     {"", folders, "{{path.basenameNormalized}}", "{{path}}:{{path[0]}}", "web-ui=apps/Web_UI:apps api=apps/api:apps"},
		"folders in Go":               {goStyle, folders, "{{.path.basename | slugify 4}}", "{{index .path.segments 1 | upper}}", "web=WEB_UI api=API"},
		"files":                       {"", files, "{{env.name}}", "{{path.basename}}/{{env.size}}", "dev=dev/1 qa=dev/2 prod=prod/10000000"},
		"files in Go":                 {goStyle, files, "{{.env.name}}", "{{.path.filename}}/{{.env.size}}", "dev=config.json/1 qa=config.json/2 prod=config.json/10000000"},
		"every cluster":               {"", "{clusters: {values: {at: '{{server}}'}}}", "{{nameNormalized}}", "{{values.at}}", "in-cluster=https://kubernetes.default.svc prod-eu=https://eu.example"},
		"other clusters":              {goStyle, "{clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}}", "{{normalize .name}}", "{{.server}}", "prod-eu=https://eu.example"},
		"a folder excludes its files": {"", "{git: {" + fromGit + ", files: [{path: 'envs/*/config.json'}, {path: envs/eu, exclude: true}]}}", "{{env.name}}", "p", "dev=p qa=p"},
		"values prefer the first generator's parameters": {goStyle,
			"{matrix: {generators: [{list: {elements: [{name: web}]}}, {clusters: {values: {first: '{{.name}}', own: '{{.name}}@{{.project}}'}}}]}}", "{{.nameNormalized}}", "{{.values.first}}/{{.values.own}}", "in-cluster=web/in-cluster@ prod-eu=web/Prod_EU@"},
		"a matrix": {"", "{matrix: {generators: [" + folders + ", {list: {elements: [{env: a}, {env: b}]}}]}}", "{{path.basenameNormalized}}-{{env}}", "p", "web-ui-a=p web-ui-b=p api-a=p api-b=p"},
		"a matrix passes parameters on": {goStyle + "\n  goTemplateOptions: [missingkey=error]",
			"{matrix: {generators: [" + files + ", {clusters: {selector: {matchExpressions: [{key: argocd.argoproj.io/secret-type, operator: NotIn, values: ['{{.env.name}}']}]}, values: {both: '{{.env.name}}@{{.name}}'}}}]}}", "{{.env.name}}", "{{.values.both}}", "dev=dev@Prod_EU qa=qa@Prod_EU prod=prod@Prod_EU"},
	} {
		t.Run(name, func(t *testing.T) {
			_, apps, err := generate(t, c.options, c.generators, c.name, c.path)
			var got []string
			for _, app := range apps {
				if got = append(got, app.Name+"="+app.Sources[0].Path); app.Warnings != nil || app.Namespace != "argocd" {
					t.Errorf("got %+v", app)
				}
			}
			if err != nil || strings.Join(got, " ") != c.want {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestTemplatePatchSetsOtherTypes(t *testing.T) {
	_, apps, err := generate(t, `goTemplate: true
  strategy: {type: RollingSync}
  templatePatch: "{{if .auto}}spec: {syncPolicy: {automated: {prune: {{.auto}} }}}{{end}}"`,
		"{list: {elements: [{id: a, auto: true}, {id: b, auto: false}]}}", "{{.id}}", "p")
	if err != nil || !apps[0].Prune || apps[1].AutoSync || fmt.Sprint(apps[0].Warnings) != "[ApplicationSet/all: spec.strategy is not honoured]" {
		t.Errorf("got %+v, %v", apps, err)
	}
}

func TestRepositoriesIncludeTemplatedOnes(t *testing.T) {
	set, _, err := generate(t, "", "{matrix: {generators: [{list: {elements: [{repo: a}, {repo: b}]}}, {git: {repoURL: 'https://git.example/{{repo}}', directories: [{path: apps/api}]}}]}}", "{{repo}}", "p")
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Repositories(); len(got) != 2 || got[1].RepoURL != "https://git.example/b" {
		t.Errorf("got %+v", got)
	}
}

func TestFaultySetYieldsNoApps(t *testing.T) {
	const one = "{list: {elements: [{id: a}]}}"
	for want, c := range map[string][3]string{
		"the pullRequest generator is not supported": {"", "{matrix: {generators: [" + one + ", {pullRequest: {}}]}}", "a"},
		"contexts have no label env":                 {"", "{clusters: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}}", "a"},
		"exactly two":                                {"", "{matrix: {generators: [" + one + "]}}", "a"},
		"two generated apps are named":               {"", one + "," + one, "{{id}}"},
		"both generators set":                        {"", "{matrix: {generators: [" + one + ", {list: {elements: [{id: b}]}}]}}", "a"},
		`"{{typo}}" is no valid name`:                {"", one, "{{typo}}"},
		`no entry for key "typo"`:                    {"goTemplate: true\n  goTemplateOptions: [missingkey=error]", one, "{{.typo}}"},
		`"strict" is unknown`:                        {"goTemplateOptions: [strict]", one, "a"},
		`function "env" not defined`:                 {"goTemplate: true", one, `{{env "HOME"}}`},
		"broken/config.yaml:":                        {"", "{git: {" + fromGit + ", files: [{path: 'broken/*'}]}}", "a"},
		"is a relative path":                         {"", "{git: {repoURL: ., directories: [{path: '*'}]}}", "a"},
	} {
		_, apps, err := generate(t, c[0], c[1], c[2], "p")
		if wantError(t, err, want); apps != nil {
			t.Errorf("%s: got apps too", want)
		}
	}
}
