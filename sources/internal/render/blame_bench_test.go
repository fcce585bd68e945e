package render_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// largeChart has 60 workloads, whose values are all alike.
func largeChart() render.Input {
	files := rendertest.Files{"Chart.yaml": rendertest.ChartHeader + "appVersion: 3.1.4\n", "templates/_helpers.tpl": webChart("")["templates/_helpers.tpl"]}
	for i := range 60 {
		name := fmt.Sprint("web", i)
		files["values.yaml"] += name + ":\n  " + strings.ReplaceAll(webValues, "\n", "\n  ") + "\n"
		files["templates/"+name+".yaml"] = strings.NewReplacer(".Values.", ".Values."+name+".", "{{ .Chart.Name }}", name).Replace(webTemplate)
	}
	return rendertest.Input(".", files)
}

// BenchmarkBlame reports how many renders one answer costs. RECONSOLE_BENCH_CHART names the folder of a chart to use in
// place of a generated one. Its last Deployment or StatefulSet is asked about.
func BenchmarkBlame(b *testing.B) {
	in := largeChart()
	if dir := os.Getenv("RECONSOLE_BENCH_CHART"); dir != "" {
		in.Tree = &tree.Tree{FS: os.DirFS(dir), Path: "."}
	}
	renderOnce := func(b *testing.B) (workload *render.Object) {
		out, err := render.Render(b.Context(), in)
		if err != nil {
			b.Fatal(err)
		}
		for _, object := range out.Objects {
			if object.Kind == "Deployment" || object.Kind == "StatefulSet" {
				workload = object
			}
		}
		return workload
	}
	workload, questions := renderOnce(b), map[string][]blame.Field{}
	for path := range blame.Leaves(workload.Value()) {
		questions["all"] = append(questions["all"], blame.Field{Path: path})
		questions[blame.NameOf(path)] = []blame.Field{{Path: path}}
	}
	for _, name := range []string{"replicas", "image", "memory", "all"} {
		if questions[name] == nil {
			continue
		}
		b.Run(name, func(b *testing.B) {
			var rendering time.Duration
			for b.Loop() {
				b.StopTimer()
				began := time.Now()
				renderOnce(b)
				rendering += time.Since(began)
				b.StartTimer()
				if _, err := render.Blame(b.Context(), in, workload, blame.Question{Fields: questions[name], Overrides: true}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(cmp.Or(rendering, 1)), "renders/op")
		})
	}
}
