package render_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func chartOf(data string) render.Input {
	return rendertest.Input("web", rendertest.Files{"web/Chart.yaml": rendertest.ChartHeader, "web/templates/a.yaml": rendertest.ConfigMap("a") + "data: " + data})
}

func briefly(in render.Input) render.Input {
	in.RunTime = 200 * time.Millisecond
	return in
}

func untrusted(in render.Input) render.Input {
	in.Untrusted = true
	return in
}

// doubling is a kustomization in which each level uses the one below it twice.
func doubling(levels int) render.Input {
	files := rendertest.Files{"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": rendertest.ConfigMap("a")}
	for level := 1; level <= levels; level++ {
		files[fmt.Sprintf("%d/kustomization.yaml", level)] = "resources: [a, b]"
		for _, side := range []string{"a", "b"} {
			files[fmt.Sprintf("%d/%s/kustomization.yaml", level, side)] = fmt.Sprintf("namePrefix: %s\nresources: [../../%d]", side, level-1)
		}
	}
	return rendertest.Input(fmt.Sprint(levels), files)
}

func TestASourceThatWouldHurtTheProcessNamesItsLimit(t *testing.T) {
	const (
		holdsItself = `{{ $_ := set .Values "root" .Values }}{a: {{ .Values | quote }}}`
		stack       = "rendering went over the limit of 64 MiB of stack"
		tooLong     = "rendering went over the limit of 200ms"
	)
	copies := "patches:\n- target: {kind: Deployment}\n  patch: |\n"
	for i := range 40 {
		copies += fmt.Sprintf("    - {op: copy, from: /spec, path: /spec/copy%d}\n", i)
	}
	plain := rendertest.Input("app", rendertest.Files{"app/a.yaml": "[" + strings.Repeat("1,", 900_000) + "]"})
	plain.RunTime = time.Millisecond
	for name, test := range map[string]struct {
		in   render.Input
		want string
	}{
		"values that hold themselves": {chartOf(holdsItself), "web/Chart.yaml: " + stack},
		"an endless loop":             {briefly(chartOf("{{ range 100000000000 }}{{ end }}")), "web/Chart.yaml: " + tooLong},
		"a chart in a kustomization": {rendertest.Overlay("helmCharts: [{name: web}]", rendertest.Files{
			"app/charts/web/Chart.yaml": rendertest.ChartHeader, "app/charts/web/templates/a.yaml": holdsItself}), "app/kustomization.yaml: " + stack},
		"endless Jsonnet": {briefly(rendertest.Input("app", rendertest.Files{
			"app/a.jsonnet": "local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); f(100)"})), "app/a.jsonnet: " + tooLong},
		"bases that double":           {briefly(doubling(19)), "0/kustomization.yaml: " + tooLong},
		"a patch that doubles":        {briefly(rendertest.Overlay(copies, nil)), "app/kustomization.yaml: " + tooLong},
		"somebody else's plain files": {untrusted(plain), "app: rendering went over the limit of 1ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := render.Render(t.Context(), test.in)
			if _, isLimit := errors.AsType[*render.LimitError](err); !isLimit || err.Error() != test.want {
				t.Errorf("got %v, want %s", err, test.want)
			}
		})
	}
}

// countingFS counts how often the source's folder is looked at. A render that moves to a worker looks again.
type countingFS struct {
	fs.FS
	looks *int
}

func (f countingFS) Stat(name string) (fs.FileInfo, error) {
	if name == "app" {
		*f.looks++
	}
	return fs.Stat(f.FS, name)
}

func TestASourceWithoutTemplatesNeedsNoWorker(t *testing.T) {
	for name, in := range map[string]render.Input{
		"plain files": rendertest.Input("app", rendertest.Files{"app/a.yaml": rendertest.ConfigMap("a")}),
		"an overlay": rendertest.Overlay("namespace: a\nimages: [{name: a, newTag: b}]\nconfigMapGenerator: [{name: a}]\n"+
			"patches: [{path: a.yaml}, {path: b.yaml, target: {kind: Deployment}}]", rendertest.Files{"app/a.yaml": rendertest.ScalePatch, "app/b.yaml": rendertest.JSONPatch}),
	} {
		var looks, looksHere int
		files := in.Tree.FS
		in.Tree.FS = countingFS{files, &looks}
		rendertest.MustRender(t, in)
		in.Tree.FS = countingFS{files, &looksHere}
		if _, err := render.RenderHere(t.Context(), in); err != nil || looks != looksHere {
			t.Errorf("%s: %d looks, and %d without workers: %v", name, looks, looksHere, err)
		}
	}
}

func TestAWorkerGivesWhatTheProcessWould(t *testing.T) {
	for name, in := range map[string]render.Input{
		"a chart":               chartOf(`{a: {{ .Release.Name }}}`),
		"a failing chart":       chartOf(`{{ fail "no" }}`),
		"a kustomization":       untrusted(rendertest.Overlay("namePrefix: a-", nil)),
		"skipped files":         untrusted(rendertest.Input("app", rendertest.Files{"app/a.yaml": rendertest.ConfigMap("a"), "app/b.yaml": "b: 1"})),
		"a path that is absent": untrusted(rendertest.Input("app", nil)),
	} {
		got, gotErr := render.Render(t.Context(), in)
		want, wantErr := render.RenderHere(t.Context(), in)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotErr, wantErr) {
			t.Errorf("%s: got %+v, %v; want %+v, %v", name, got, gotErr, want, wantErr)
		}
	}
}

// A field that gob drops would be lost only where there are workers, and in silence.
func TestEveryFieldReachesTheOtherProcess(t *testing.T) {
	answeredByParent := map[string]bool{"Cluster": true, "Fetch": true, "Decrypt": true, "FS": true}
	seen := map[reflect.Type]bool{}
	var check func(path string, of reflect.Type)
	check = func(path string, of reflect.Type) {
		switch kind := of.Kind(); {
		case kind == reflect.Interface, kind == reflect.Func, kind == reflect.Chan, kind == reflect.Pointer && of.Elem().Kind() != reflect.Struct:
			t.Errorf("%s is a %s", path, of)
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			check(path, of.Elem())
		case kind == reflect.Struct && !seen[of]:
			seen[of] = true
			for field := range of.Fields() {
				if !field.IsExported() {
					t.Errorf("%s.%s is not exported", path, field.Name)
				} else if !answeredByParent[field.Name] {
					check(path+"."+field.Name, field.Type)
				}
			}
		}
	}
	check("request", reflect.TypeFor[render.Request]())
	check("Output", reflect.TypeFor[render.Output]())
}

// silentCluster keeps a chart that looks something up running until the test ends.
type silentCluster struct{ render.Cluster }

func (silentCluster) Lookup(ctx context.Context, _, _, _, _ string) (map[string]any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestWithoutWorkersARunawayIsGivenUpOn(t *testing.T) {
	in := chartOf(`{{ lookup "v1" "Secret" "a" "b" }}`)
	in.Cluster, in.RunTime = silentCluster{}, time.Millisecond
	_, err := render.RenderHere(t.Context(), in)
	if runaway, ok := errors.AsType[*render.RunawayError](err); !ok || !runaway.Running() || err.Error() != "web/Chart.yaml: rendering went over the limit of 1ms" {
		t.Errorf("got %v", err)
	}
}

// BenchmarkChartInWorker renders a chart in turn in a worker and in this process. "ratio" is the first time over the second.
func BenchmarkChartInWorker(b *testing.B) {
	small := chartOf("{}")
	large := rendertest.Files{"web/Chart.yaml": rendertest.ChartHeader, "web/values.yaml": "labels: {a: b, c: d}\nreplicas: 2\n"}
	for i := range 100 {
		large[fmt.Sprintf("web/templates/%d.yaml", i)] = strings.Replace(rendertest.Deployment, "name: web\n",
			fmt.Sprintf("name: {{ .Release.Name }}-%d\n  labels: {{- toYaml .Values.labels | nindent 4 }}\n", i), 1)
	}
	podinfo := render.Input{Tree: &tree.Tree{FS: os.DirFS(corpus), Path: "podinfo/charts/podinfo"}, App: "shop", Namespace: "prod"}
	for _, chart := range []struct {
		name string
		in   render.Input
	}{{"one template", small}, {"podinfo", podinfo}, {"100 templates", rendertest.Input("web", large)}} {
		b.Run(chart.name, func(b *testing.B) {
			if _, err := fs.Stat(chart.in.Tree.FS, chart.in.Tree.Path); err != nil {
				b.Skip(err)
			}
			timed := func(render func(context.Context, render.Input) (*render.Output, error)) time.Duration {
				began := time.Now()
				if _, err := render(b.Context(), chart.in); err != nil {
					b.Fatal(err)
				}
				return time.Since(began)
			}
			first := timed(render.Render)
			var inWorker, here []time.Duration
			for b.Loop() {
				inWorker, here = append(inWorker, timed(render.Render)), append(here, timed(render.RenderHere))
			}
			b.ReportMetric(median(inWorker)/median(here), "ratio")
			b.ReportMetric(median(here), "ms-in-process")
			b.ReportMetric(first.Seconds()*1000, "ms-first")
		})
	}
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
