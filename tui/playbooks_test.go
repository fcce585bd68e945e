package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func statefulSet(needs, strategy string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  updateStrategy: {type: %s}
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations: {sandbox.reconsole.dev/needs-memory: %s}
    spec:
      containers:
        - name: db
          image: example.com/db:1
          envFrom: [{secretRef: {name: login}}]
          resources:
            limits:
              memory: 2Gi # sized last spring
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: correct-horse}
`, strategy, needs)
}

// healing opens a console that syncs and heals. On the app's row, keys act on its workload.
func (l *lab) healing() console {
	l.t.Helper()
	l.setup.options.Engine.Bare.Auto = true
	c := l.setup.start(l.t)
	c.WaitIn("Phases", "applied")
	c.WaitIn("Applications", "StatefulSet/db")
	return c
}

func (l *lab) source() string {
	content, err := os.ReadFile(filepath.Join(l.folder, "app.yaml"))
	if err != nil {
		l.t.Fatal(err)
	}
	return string(content)
}

// step applies the open preview, which must show texts, and takes the offer of the step after it, if next names one.
// A busy machine may put waits in between.
func (c console) step(next string, texts ...string) {
	c.t.Helper()
	c.Wait(append(texts, "enter apply")...)
	if next == "" {
		c.accept()
		return
	}
	for {
		c.answer("enter")
		var screen string
		c.WaitFor("the step after "+texts[0], func() bool {
			screen = c.Screen()
			return strings.Contains(screen, "Next: ") || strings.Contains(screen, "This is the new preview") && strings.Contains(screen, "enter apply")
		})
		if strings.Contains(screen, "Next: ") {
			c.Press("1")
			c.WaitFor("a preview", func() bool {
				screen = c.Screen()
				return !strings.Contains(screen, "Next: ") && (strings.Contains(screen, "enter apply") || strings.Contains(screen, "enter close"))
			})
		}
		if again := strings.Contains(screen, texts[0]) && strings.Contains(screen, "This is the new preview"); !again && !strings.Contains(screen, "This step writes nothing") {
			c.Wait(next)
			return
		}
	}
}

func (l *lab) uid(ref string) string { return l.value(ref, "metadata", "uid") }

func TestOutOfMemoryPlaybook(t *testing.T) {
	for name, test := range map[string]struct {
		needs, strategy, state string
		deletes                []string
	}{
		"deletes the crashing Pod that blocks the rollout": {"3Gi", "RollingUpdate", "OOMKilled", []string{"db-0"}},
		"deletes each Pod in turn under OnDelete":          {"1Gi", "OnDelete", "", []string{"db-1", "db-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			source := statefulSet(test.needs, test.strategy)
			l := newLab(t, source)
			c := l.healing()
			c.WaitFor("the Pods to run or crash", func() bool {
				return test.state != "" && strings.Contains(l.value("pod/db-0", "status"), test.state) || l.value("statefulset/db", "status", "readyReplicas") == "2"
			})
			c.Press("b")
			c.choose("Out of memory")
			c.Wait("Memory limit")
			if test.state == "" {
				c.Type("4Gi")
			}
			c.Press("enter")
			c.step("delete "+test.deletes[0], "set the limit to 4Gi", "Self-heal would revert this at once", `+   "4Gi"`)
			for i, pod := range test.deletes {
				next := "keep it in the source"
				if i+1 < len(test.deletes) {
					next = "delete " + test.deletes[i+1]
				}
				c.step(next, "delete "+pod)
			}
			c.step("switch self-heal on", "keep it in the source", "memory: 4Gi # sized last spring")
			c.step("", "resuming is safe")
			c.WaitRow("Applications", "Synced", "Healthy")
			c.WaitGone("Self-heal switched off")
			if want := strings.Replace(source, "2Gi", "4Gi", 1); l.source() != want {
				t.Errorf("the source is\n%s", l.source())
			}
			for _, pod := range []string{"pod/db-0", "pod/db-1"} {
				if spec := l.value(pod, "spec", "containers"); !strings.Contains(spec, "memory:4Gi") {
					t.Errorf("%s has %s", pod, spec)
				}
			}
		})
	}
}

func TestGrowVolumePlaybook(t *testing.T) {
	l := newLab(t, statefulSet("1Gi", "RollingUpdate"))
	c := l.healing()
	l.waitForValue(c, "2", "statefulset/db", "status", "readyReplicas")
	bystander := l.uid("pod/db-1")
	c.Press("b")
	c.choose("Grow a volume")
	c.choose("data-db-0")
	c.Wait("Size")
	c.Type("5Gi\r")
	c.step("restart db-0", "grow data-db-0 to 5Gi", "standard allows expansion")
	c.step("keep it in the source", "FileSystemResizePending")
	l.wantValue("5Gi", "persistentvolumeclaim/data-db-0", "status", "capacity", "storage")
	c.step("Replace the templates", "storage: 5Gi", "Grow data-db-1 too")
	c.choose("Ignore the templates")
	c.accept()
	c.WaitRow("Applications", "Synced")
	if !strings.Contains(l.source(), "storage: 5Gi") || l.uid("pod/db-1") != bystander {
		t.Errorf("db-1 was restarted, or the size was not kept:\n%s", l.source())
	}
}

func TestTemplatesPlaybookKeepsThePodsAcrossAnInterruption(t *testing.T) {
	l := newLab(t, statefulSet("1Gi", "RollingUpdate"))
	c := l.healing()
	l.waitForValue(c, "2", "statefulset/db", "status", "readyReplicas")
	l.Patch(t, "kubectl-label", l.namespace, "statefulset/db", "metadata: {labels: {added: by-hand}}")
	set, pods := l.uid("statefulset/db"), l.uid("pod/db-0")+l.uid("pod/db-1")
	l.save(strings.Replace(l.source(), "storage: 1Gi", "storage: 5Gi", 1))
	c.Wait("immutable")
	c.Press("b")
	c.choose("Change volumeClaimTemplates")
	c.step("create it again", "delete it, but not its Pods", "+         storage: 5Gi")
	c.Press("esc", "q")
	if err := c.Exited(); err != nil {
		t.Fatal(err)
	}
	if saved := l.value("configmap/reconsole-saved.db", "data"); !strings.Contains(saved, "5Gi") || strings.Contains(saved, "correct-horse") {
		t.Errorf("the saved copy is %s", saved)
	}

	// Once a later change has been applied, the new loop has had its chance to create the StatefulSet.
	l.save(l.source() + configMap("later", "a: b"))
	c = l.healing()
	c.WaitRow("Applications", "✓ ConfigMap/later")
	c.WaitSelected("Diff", "StatefulSet/db")
	l.wantValue("<no object>", "statefulset/db")
	c.Press("b")
	c.choose("Change volumeClaimTemplates")
	c.step("finish", "create it again")
	c.step("", "adopted the same 2 Pods")
	l.waitForValue(c, "<no object>", "configmap/reconsole-saved.db")
	c.WaitRow("Applications", "Synced", "Healthy")
	c.WaitRow("Diff", "by-hand", "kubectl-label")
	if now := l.uid("pod/db-0") + l.uid("pod/db-1"); now != pods || l.uid("statefulset/db") == set {
		t.Errorf("the Pods were %s and are %s, or the StatefulSet was not replaced", pods, now)
	}
	if templates := l.value("statefulset/db", "spec", "volumeClaimTemplates"); !strings.Contains(templates, "5Gi") {
		t.Errorf("the templates are %s", templates)
	}
	if record := l.value("configmap/reconsole.shop", "data"); strings.Contains(record, "objectPauses") {
		t.Errorf("the pause is still in %s", record)
	}
}

func TestPatchKeepAndResumeThroughGit(t *testing.T) {
	l := newLab(t, "")
	repo := testenv.NewRepo(t)
	repo.Write("db/app.yaml", statefulSet("1Gi", "RollingUpdate"))
	repo.Commit("Add the database")
	l.define(repo, "db")
	c := l.synced()
	c.Press("P")
	c.choose("Scale")
	c.Wait("Replicas")
	c.Type("1\r")
	c.Wait("Self-heal would revert this at once")
	c.choose("Switch self-heal off")
	c.Wait("first switched off")
	c.accept()
	c.WaitIn("Diff", "spec.replicas", "Self-heal switched off")
	l.wantValue("1", "statefulset/db", "spec", "replicas")

	c.Press("w")
	c.Wait("+  replicas: 1", "Nothing is pushed")
	c.choose("push the branch")
	c.Wait("pushed to")
	c.accept()
	repo.Git("merge", "--ff-only", strings.TrimSpace(repo.Git("branch", "--list", "reconsole/*")))
	c.WaitIn("Diff", "resuming is safe")
}

func TestARefusedEditCanBeTakenUpAgain(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	script := filepath.Join(t.TempDir(), "editor")
	// The first run misspells a field, and the second corrects that.
	writeFile(t, script, `if grep -q '^dta:' "$2"; then edit='s/^dta:/data:/'; else edit='s/^data:/dta:/; s/a: git/a: hand/'; fi; sed "$edit" "$2" > "$2.new" && mv "$2.new" "$2"`)
	l.setup.env = map[string]string{"EDITOR": "sh " + script}
	c := l.synced()
	c.pick("ConfigMap/cart")
	c.Press("P")
	c.choose("Edit in your editor")
	c.Wait("dta", "enter close")
	c.Press("enter")
	c.WaitGone("enter close")
	c.Press("P")
	c.choose("Go on with your last edit")
	c.Wait(`+   "hand"`)
	c.accept()
	l.wantValue("hand", "configmap/cart", "data", "a")
}
