package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/reconsole/reconsole/internal/testenv"
)

// saveByRename writes a file as Vim and many other editors do.
func saveByRename(t testing.TB, path, content string) {
	t.Helper()
	writeFile(t, path+"~", content)
	if err := os.Rename(path+"~", path); err != nil {
		t.Fatal(err)
	}
}

func TestSavingABaseOutsideTheFolderReachesTheCluster(t *testing.T) {
	l := newLab(t, "")
	base := filepath.Join(filepath.Dir(l.folder), "base")
	writeFile(t, filepath.Join(l.folder, "kustomization.yaml"), "resources: [../base]")
	writeFile(t, filepath.Join(base, "kustomization.yaml"), "resources: [cart.yaml]")
	save := func(content string) { saveByRename(t, filepath.Join(base, "cart.yaml"), content) }
	save(configMap("cart", "a: one"))
	l.setup.options.Engine.Bare.Auto, l.setup.options.Engine.Bare.Prune = true, true
	l.setup.options.Engine.Interval = time.Hour // so that only the watch can notice
	c := l.setup.start(t)
	l.waitForValue(c, "one", "configmap/cart", "data", "a")

	save(configMap("cart", "a: two"))
	l.waitForValue(c, "two", "configmap/cart", "data", "a")

	save(configMap("cart", `a: "thr`))
	c.WaitIn("Diff", "render · blocked", "base/cart.yaml:")
	l.wantValue("two", "configmap/cart", "data", "a")

	save(configMap("cart", `a: "three"`))
	l.waitForValue(c, "three", "configmap/cart", "data", "a")
}

func TestEditOpensAWorkTreeOrElseTheDefinition(t *testing.T) {
	l := newLab(t, "")
	repo := testenv.NewRepo(t)
	repo.Write("app/cart.yaml", configMap("cart", "a: git"))
	repo.Commit("Add the cart")
	l.define(repo, "app")
	edit := l.recordEdits()
	c := l.synced()
	edit(c, "+2 "+filepath.Join(repo.Dir, "app", "cart.yaml"))
	c.Wait("Commit it")

	repo.Git("mv", "app", "moved")
	repo.Commit("Move the cart")
	c.WaitIn("Diff", "not-found · blocked")
	edit(c, "+1 "+filepath.Join(l.folder, "app.yaml"))
}

// recordEdits sets an editor that notes its arguments. edit presses e and waits for these.
func (l *lab) recordEdits() (edit func(c console, arguments string)) {
	opened := filepath.Join(l.t.TempDir(), "opened")
	l.setup.env = map[string]string{"EDITOR": `sh -c 'echo "$@" > "$0"' ` + opened}
	return func(c console, want string) {
		l.t.Helper()
		c.Press("e")
		c.WaitFor("the editor on "+want, func() bool {
			arguments, _ := os.ReadFile(opened)
			return strings.HasSuffix(string(arguments), "\n")
		})
		if arguments, _ := os.ReadFile(opened); string(arguments) != want+"\n" {
			l.t.Errorf("the editor got %q, want %q", arguments, want)
		}
		if err := os.Remove(opened); err != nil {
			l.t.Fatal(err)
		}
		c.Wait("Applications")
	}
}

// BenchmarkSaveToCluster runs the console on podinfo's dev overlay, and times
// a base's file being saved until a watch on the API server reports the change.
func BenchmarkSaveToCluster(b *testing.B) {
	deploy, cluster := filepath.Join(b.TempDir(), "deploy"), testenv.Shared(b)
	if err := os.CopyFS(deploy, os.DirFS(testenv.Corpus(b, "podinfo/deploy"))); err != nil {
		b.Fatal(err)
	}
	file := filepath.Join(deploy, "bases/frontend/deployment.yaml")
	original, err := os.ReadFile(file)
	if err != nil {
		b.Fatal(err)
	}
	user := cluster.User(b, cluster.Namespace(b))
	options := withKubeconfig(user.Kubeconfig, filepath.Join(deploy, "overlays/dev"))
	options.Engine.Bare.Auto, options.Engine.CacheDir = true, b.TempDir()
	c := setup{options: options}.start(b)
	c.WaitRow("Applications", "dev", "Synced", "Healthy")
	watch, err := kubernetes.NewForConfigOrDie(user.Config).AppsV1().Deployments("dev").
		Watch(b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=frontend"})
	if err != nil {
		b.Fatal(err)
	}
	defer watch.Stop()

	var took []time.Duration
	for limit := int32(100); b.Loop(); limit++ {
		saved := time.Now()
		saveByRename(b, file, strings.Replace(string(original), "revisionHistoryLimit: 5", fmt.Sprint("revisionHistoryLimit: ", limit), 1))
		for event := range watch.ResultChan() {
			if live, ok := event.Object.(*appsv1.Deployment); ok && *live.Spec.RevisionHistoryLimit == limit {
				break
			}
		}
		took = append(took, time.Since(saved))
		b.StopTimer()
		time.Sleep(300 * time.Millisecond) // a person's next save does not overlap this one's sync
		b.StartTimer()
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
}
