package declared

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

func TestMain(m *testing.M) {
	worker.Main()
	os.Exit(testenv.Isolated(m).Run())
}

// descendant is one of our apps that needs no cluster.
type descendant struct {
	ours
	parent Parent
}

func (d descendant) Parent(context.Context, cluster.Key) (Parent, error) {
	if d.parent.App == nil {
		return Parent{}, errors.New("it has no parent")
	}
	return d.parent, nil
}

func (d descendant) Read(ctx context.Context, _ bool) (*desired.Render, error) {
	return desired.Reader{Store: d.loop.Sources}.Read(ctx, d.def, sources.Request{App: d.id.Name, Namespace: "shop", Sources: d.def.Sources}, nil)
}

// family is a repository whose folder root renders apps. REPO in its files stands for its URL.
type family struct {
	*testenv.Repo
	t     *testing.T
	chain *Chain
}

var common = map[string]string{
	"chart/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0}",
	"chart/values.yaml": "replicas: 1\nimage: {repository: web, tag: '1'}\nresources: {}\n",
	"chart/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  template:
    spec:
      containers:
        - name: web
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          resources: {{ toJson .Values.resources }}
`,
	"plain/kustomization.yaml": "resources: [web.yaml]\n",
	"plain/web.yaml":           "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1, template: {spec: {containers: [{name: web, image: 'web:1'}]}}}}\n",
}

func newFamily(t *testing.T, files map[string]string) family {
	f := family{Repo: testenv.NewRepo(t), t: t}
	for _, all := range []map[string]string{common, files} {
		for name, content := range all {
			f.Write(name, strings.ReplaceAll(content, "REPO", f.URL))
		}
	}
	f.Commit("Open the shop")
	loop := reconcile.NewLoop(api.Options{CacheDir: t.TempDir()})
	t.Cleanup(loop.Close)
	f.chain = &Chain{loop: loop, mayReadLocal: true, renders: map[string]*desired.Render{}}
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// app follows names down from the root.
func (f family) app(names ...string) descendant {
	f.t.Helper()
	app := descendant{ours: ours{loop: f.chain.loop, id: api.AppID{Namespace: "shop", Name: "root"},
		def: &definition.App{Bare: true, Sources: []sources.Source{{RepoURL: f.URL, Path: "root"}}}}}
	for _, name := range names {
		parent := Parent{App: app}
		content, _, err := f.chain.Object(f.t.Context(), parent, cluster.Key{Kind: "Application", Name: name})
		check(f.t, err)
		def, _, err := parse(content, parent)
		check(f.t, err)
		app = descendant{ours{loop: f.chain.loop, id: api.AppID{Namespace: "shop", Name: name}, def: def}, parent}
	}
	return app
}

func pathOf(dotted string) (path []sources.Step) {
	for part := range strings.SplitSeq(dotted, ".") {
		if index, err := strconv.Atoi(part); err == nil {
			path = append(path, sources.Step{Index: index})
		} else {
			path = append(path, sources.Step{Field: strings.ReplaceAll(part, "·", ".")})
		}
	}
	return path
}

// keep plans live values of the app's Deployment.
func (f family) keep(app App, options sources.PlanOptions, live map[string]any) *Plan {
	f.t.Helper()
	render, err := app.Read(f.t.Context(), false)
	check(f.t, err)
	var changes []sources.Change
	for field, value := range live {
		changes = append(changes, sources.Change{Object: render.Rendered.Objects[0], Path: pathOf(field), Label: field, Value: value})
	}
	plan, err := f.chain.keep(f.t.Context(), app, render.Fetched, changes, options, nil)
	check(f.t, err)
	return plan
}

// edit is all that changes in a file: one text becomes another.
type edit struct{ file, old, new string }

func (f family) wantEdits(plan *Plan, edits ...edit) {
	f.t.Helper()
	want := map[string]string{}
	for _, e := range edits {
		if want[e.file] == "" {
			want[e.file] = f.Read(e.file)
		}
		want[e.file] = strings.Replace(want[e.file], e.old, e.new, 1)
	}
	for _, file := range plan.Files {
		if string(file.After) != want[file.Path] {
			f.t.Errorf("%s becomes\n%s\nwant\n%s", file.Path, file.After, want[file.Path])
		}
	}
	if len(plan.Files) != len(want) {
		f.t.Errorf("%d files are edited, want %d; refused: %+v", len(plan.Files), len(want), plan.Refused)
	}
}
