package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

const database = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations: {sandbox.reconsole.dev/needs-memory: NEEDS}
    spec:
      containers:
      - name: db
        image: db:1
        resources:
          limits:
            memory: 2Gi
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 1Gi
`

// incident is a StatefulSet in a folder, and the runner that drives it while people follow playbooks.
type incident struct {
	*bench
	runner *process
	file   string
	set    ObjectID
	// crashes names the writes after which a process has been killed.
	crashes []string
}

func (b *bench) incident(needs, podState string) *incident {
	i := &incident{bench: b, file: filepath.Join(b.t.TempDir(), "shop", "db.yaml"), set: ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: b.ns, Name: "db"}}
	writeFile(b.t, i.file, strings.Replace(database, "NEEDS", needs, 1))
	options := b.colleague().options(Headless, filepath.Dir(i.file))
	options.Bare.Auto = true
	i.runner = startEngine(b.t, options)
	testenv.Eventually(b.t, "the Pod to be "+podState, func() bool { return strings.Contains(jsonOf(b.t, b.Get(b.t, b.ns, "pod/db-0")), podState) })
	return i
}

// followWithCrashes takes a playbook to its end. Each write that is made for the first time kills its process, and a new one goes on.
func (i *incident) followWithCrashes(book Action) {
	for done := false; !done; {
		var mu sync.Mutex
		var title string
		var writes int
		person := i.startProxied(func(p *proxied, request testenv.Request) (fault testenv.Fault) {
			mu.Lock()
			defer mu.Unlock()
			if !request.IsWrite() || request.Resource == "leases" || request.Resource == "events" {
				return fault
			}
			writes++
			if write := fmt.Sprintf("%s, write %d: %s %s", title, writes, request.Verb, request.Resource); !slices.Contains(i.crashes, write) {
				i.crashes, fault.DropAfter = append(i.crashes, write), true
				p.dead.Store(true)
			}
			return fault
		}, filepath.Dir(i.file))
		for !done && !person.dead.Load() {
			preview := person.preview(book)
			mu.Lock()
			title, writes = preview.Title, 0
			mu.Unlock()
			if done = preview.Nothing; done {
				break
			}
			if _, err := person.Commit(person.context(), preview, true); err != nil && !person.dead.Load() && !errors.Is(err, ErrPreviewStale) {
				i.t.Fatalf("%s: %v", preview.Title, err)
			}
		}
		person.kill()
	}
}

// wantMended checks that no playbook has left anything behind, and that the process crashed after writes of each sort.
func (i *incident) wantMended(inSource string, crashes ...string) {
	i.t.Helper()
	i.runner.await("shop", "health", func(app *App) bool { return app.Sync == Synced && app.Health == Healthy && app.Loop == Running })
	if r := i.storedRecord("shop"); len(r.Scopes()) > 0 || i.Get(i.t, i.ns, "configmap/reconsole-saved.db") != nil {
		i.t.Errorf("a hold or the saved copy is left: %+v", r)
	}
	if source, _ := os.ReadFile(i.file); !strings.Contains(string(source), inSource) {
		i.t.Errorf("the source lacks %q:\n%s", inSource, source)
	}
	for _, sort := range crashes {
		if !slices.ContainsFunc(i.crashes, func(write string) bool { return strings.HasSuffix(write, sort) }) {
			i.t.Errorf("no crash followed %q, only these:\n%s", sort, strings.Join(i.crashes, "\n"))
		}
	}
}

func memoryPlaybookWithCrashes(b *bench) {
	i := b.incident("3Gi", "OOMKilled")
	i.followWithCrashes(OutOfMemory{App: b.id("shop"), Object: i.set, Memory: "4Gi"})
	i.wantMended("memory: 4Gi", "update configmaps", "statefulsets", "delete pods")
}

func volumePlaybooksWithCrashes(b *bench) {
	i := b.incident("1Gi", `"ready":true`)
	b.Patch(b.t, "kubectl-label", b.ns, "statefulset/db", "metadata: {labels: {added: by-hand}}")
	claim := ObjectID{Kind: kinds.Claim.Kind, Namespace: b.ns, Name: "data-db-0"}
	uid := func(ref string) string { return b.text(ref, "metadata", "uid") }
	volume := uid("persistentvolumeclaim/data-db-0")
	grow := GrowVolume{App: b.id("shop"), Claim: claim, Size: "5Gi"}
	i.followWithCrashes(grow)
	pod := uid("pod/db-0")
	i.followWithCrashes(ReplaceTemplates{App: b.id("shop"), Object: i.set})
	i.followWithCrashes(grow)
	i.wantMended("storage: 5Gi", "persistentvolumeclaims", "delete pods", "create configmaps", "delete statefulsets", "create statefulsets", "delete configmaps")
	if uid("pod/db-0") != pod || uid("persistentvolumeclaim/data-db-0") != volume || b.text("statefulset/db", "metadata", "labels", "added") != "by-hand" {
		b.t.Error("the Pod, its claim or a label added by hand was lost")
	}
	if size := b.text("persistentvolumeclaim/data-db-0", "status", "capacity", "storage"); size != "5Gi" {
		b.t.Errorf("the volume has %s", size)
	}
}
