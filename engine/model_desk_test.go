package engine

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/internal/testenv"
)

const deskGroup = "metrics.example"

// desk is the model's chart in a watched folder, whose owner keeps checking out one of two branches.
// The templates of one branch with the values of the other render an object that must never be written.
// Another object is rendered only while an aggregated API is there, and must never be deleted.
type desk struct {
	*bench
	work   *testenv.Repo
	target string
	branch string
	api    testenv.API
}

func newDesk(b *bench) *desk {
	d := &desk{bench: b, work: testenv.NewRepo(b.t), api: testenv.API{Group: deskGroup}}
	d.work.Write("desk/Chart.yaml", chartManifest)
	d.work.Write("desk/templates/guarded.yaml", `{{ if .Capabilities.APIVersions.Has "`+deskGroup+`/v1" }}`+"\n"+configMap("desk-guarded", "k: v")+"{{ end }}")
	for _, d.branch = range []string{"left", "right"} {
		d.work.Git("checkout", "--quiet", "-b", d.branch)
		d.work.Write("desk/templates/branch.yaml", configMap("desk-branch", "k: "+d.branch)+"{{ if not .Values."+d.branch+" }}\n---\n"+configMap("desk-mixed", "")+"{{ end }}")
		// Git writes these between the templates and the values.
		for i := range 40 {
			d.work.Write(fmt.Sprint("desk/unused/", i), d.branch)
		}
		d.work.Write("desk/values.yaml", d.branch+": true\n")
		d.work.Commit("Make the branch " + d.branch)
	}
	d.target = b.file(strings.Replace(b.application("desk", "desk", automated), fmt.Sprintf("%q, targetRevision: HEAD", b.repo.URL), fmt.Sprintf("%q", d.work.Dir), 1))
	return d
}

func (d *desk) checkOut() {
	d.branch = map[string]string{"left": "right", "right": "left"}[d.branch]
	d.work.Git("checkout", "--quiet", d.branch)
}

func (d *desk) police(write testenv.Request) {
	if write.Name == "desk-mixed" || write.Verb == "delete" {
		d.t.Errorf("no branch asks for this: %s", write)
	}
}

func (d *desk) isApplied(live map[string]map[string]string) bool {
	return live["desk-branch"]["k"] == d.branch && live["desk-guarded"] != nil
}
