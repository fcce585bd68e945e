package tui

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestCommitPruneHealAndPauseOnPodinfo(t *testing.T) {
	deploy := testenv.Corpus(t, "podinfo/deploy")
	l := newLab(t, "")
	repo := testenv.NewRepo(t)
	repo.Copy(deploy, "deploy")
	replace := func(file, old, with string) {
		repo.Write("deploy/"+file, strings.Replace(repo.Read("deploy/"+file), old, with, 1))
	}
	replace("overlays/dev/kustomization.yaml", "namespace: dev", "namespace: "+l.namespace)
	repo.Commit("Add podinfo")
	l.define(repo, "deploy/overlays/dev")
	holdPatches := l.throughProxy()
	c := l.synced()

	replace("bases/frontend/deployment.yaml", "minReadySeconds: 3", "minReadySeconds: 1")
	commit := repo.Commit("Become ready sooner")
	c.WaitIn("Phases", "applied "+commit[:7])
	l.wantValue("1", "deployment/frontend", "spec", "minReadySeconds")

	replace("bases/frontend/kustomization.yaml", "  - cronjob-warm-cache.yaml\n", "")
	c.WaitIn("Applications", "CronJob/warm-cache")
	repo.Commit("Stop warming the cache")
	l.waitForValue(c, "<no object>", "cronjob/warm-cache")
	c.WaitFor("its row to go", func() bool { return !strings.Contains(c.Box("Applications"), "CronJob/warm-cache") })
	c.WaitRow("Phases", "CronJob/warm-cache", "pruned")

	// The drift lasts only until the heal lands, so the proxy holds that back.
	edit := func() { l.Patch(t, "kubectl-edit", l.namespace, "deployment/frontend", "spec: {minReadySeconds: 9}") }
	holdPatches(func() {
		edit()
		c.WaitRow("Diff", "spec.minReadySeconds", "self-heal reverts it")
		c.WaitRow("Diff", "- live   9", "kubectl-edit")
		c.WaitRow("Owners", "minReadySeconds: 9", "kubectl-edit (Update)")
	})
	l.waitForValue(c, "1", "deployment/frontend", "spec", "minReadySeconds")
	c.WaitRow("Applications", "Synced")

	c.Type("photfix\r")
	c.accept()
	c.WaitRow("Applications", "paused 59m")
	edit()
	c.WaitRow("Diff", "spec.minReadySeconds", "will be reverted on resume")
	c.WaitIn("Diff", "bases/frontend/deployment.yaml:6", commit[:7], "Become ready sooner")
	// Once a later commit has been compared too, the loop has had its chance to write.
	repo.Write("README", "later")
	c.WaitIn("Diff", repo.Commit("Add a README")[:7], "will be reverted on resume")
	l.wantValue("9", "deployment/frontend", "spec", "minReadySeconds")

	c.Press("p")
	c.WaitIn("Resume", "spec.minReadySeconds", "will be reverted")
	c.accept()
	l.waitForValue(c, "1", "deployment/frontend", "spec", "minReadySeconds")
}

func TestADialogKeepsToTheObjectThatItOpenedOn(t *testing.T) {
	l := newLab(t, configMap("basket", "a: git")+configMap("cart", "a: git"))
	c := l.synced()
	for _, name := range []string{"basket", "cart"} {
		l.Patch(t, "kubectl-edit", l.namespace, "configmap/"+name, "data: {a: hand}")
		c.WaitRow("Applications", name, "update")
	}
	c.pick("ConfigMap/cart")
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/basket", "data: {a: git}")
	c.WaitRow("Applications", "✓ ConfigMap/basket")
	c.Press("S")
	c.Wait("ConfigMap/"+l.namespace+"/cart · uid "+l.value("configmap/cart", "metadata", "uid"), "enter apply")

	l.Delete(t, l.namespace, "configmap/cart")
	l.Apply(t, "successor", l.namespace, configMap("cart", "a: new"))
	c.WaitIn("Diff", "successor")
	c.Press("enter")
	c.Wait("was deleted or replaced")
	l.wantValue("new", "configmap/cart", "data", "a")
}

func TestSelfHealOffKeepsAHandEditAndLetsACommitThrough(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git\n  b: one"))
	l.setup.options.Engine.Bare.Auto = true
	c := l.setup.start(t)
	c.WaitRow("Applications", "Synced")
	c.Press("h", "enter")
	c.accept()
	c.WaitRow("Applications", "heal off")
	l.Patch(t, "kubectl-edit", l.namespace, "configmap/cart", "data: {a: hand}")
	c.WaitRow("Diff", "data.a", "kept while self-heal is off")
	l.save(configMap("cart", "a: git\n  b: two"))
	l.waitForValue(c, "two", "configmap/cart", "data", "b")
	l.wantValue("hand", "configmap/cart", "data", "a")
	c.Press("h")
	c.accept()
	l.waitForValue(c, "git", "configmap/cart", "data", "a")
}

func TestHistoryRollsBack(t *testing.T) {
	l := newLab(t, "")
	repo := testenv.NewRepo(t)
	repo.Write("app/cart.yaml", configMap("cart", "a: good"))
	good := repo.Commit("Add the cart")
	l.define(repo, "app")
	c := l.synced()
	repo.Write("app/cart.yaml", configMap("cart", "a: bad"))
	c.WaitIn("Phases", "applied "+repo.Commit("Break the cart")[:7])
	c.Press("H")
	c.WaitSelected("History of shop", "Break the cart")
	c.Press("j")
	c.WaitSelected("History of shop", good[:7])
	c.Press("enter")
	c.accept()
	l.wantValue("good", "configmap/cart", "data", "a")
}

func TestRemovingAnAppAsksAboutItsObjects(t *testing.T) {
	for choice, want := range map[string]string{"keep": "git", "delete": "<no object>"} {
		t.Run(choice, func(t *testing.T) {
			l := newLab(t, configMap("cart", "a: git"))
			c := l.synced()
			c.Press("ctrl+d")
			c.choose(choice + " its objects")
			c.accept()
			l.waitForValue(c, "<no object>", "configmap/reconsole.shop")
			l.waitForValue(c, want, "configmap/cart", "data", "a")
		})
	}
}

func TestAWaitingSyncShowsItsStepsAndIsCancelled(t *testing.T) {
	l := newLab(t, `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {argocd.argoproj.io/sync-wave: "-1"}}
spec: {storageClassName: absent, volumeName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`+configMap("cart", "a: git"))
	c := l.setup.start(t)
	c.WaitRow("Applications", "OutOfSync")
	c.Press("s")
	c.Wait("enter apply")
	c.Press("enter")
	c.WaitRow("Sync shop", "◐ wave -1 PersistentVolumeClaim/data")
	c.Press("esc")
	c.WaitIn("Phases", "Syncing 0/2")
	c.Press("X")
	c.accept()
	c.WaitIn("Phases", "Sync cancelled")
	l.wantValue("<no object>", "configmap/cart")
}

func TestAHalfWrittenFileShowsItsErrorAndOpensThere(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	edit, file := l.recordEdits(), filepath.Join(l.folder, "app.yaml")
	c := l.synced()
	l.save(configMap("cart", "a: next"))
	c.WaitRow("Diff", "+ source next", "app.yaml:7")
	edit(c, "+7 "+file)
	l.save(configMap("cart", "a: next\n  b: c: d"))
	c.WaitIn("Diff", "render · ", "app.yaml:8", "→")
	edit(c, "+8 "+file)
	l.wantValue("git", "configmap/cart", "data", "a")
}

func TestReadOnlyWritesNothing(t *testing.T) {
	for name, lock := range map[string]func(*lab){
		"by the flag":          func(l *lab) { l.setup.options.Engine.ReadOnly = true },
		"by the configuration": func(l *lab) { l.setup.config = "contexts: {sand*: {readOnly: true}}" },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, configMap("cart", "a: git"))
			l.setup.options.Engine.Bare.Auto = true
			lock(l)
			c := l.setup.start(t)
			c.Wait("read-only", "OutOfSync")
			c.Press("s")
			c.Wait("Cannot sync: the console is read-only in sandbox")
			c.Press("q")
			if err := c.Exited(); err != nil || len(l.Writes(t, l.user)) > 0 {
				t.Errorf("ended with %v after writing %v", err, l.Writes(t, l.user))
			}
		})
	}
}

func TestAReadOnlyClientRefusesWhatNoKeyGuards(t *testing.T) {
	l := newLab(t, "")
	l.Apply(t, "kubectl", l.namespace, configMap("cart", "a: live"))
	config, err := cluster.LoadConfig(l.setup.options.Engine.Rules, nil)
	if err != nil {
		t.Fatal(err)
	}
	client, err := config.Connect(config.Current().Name, cluster.ClientOptions{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	served, err := client.TypeNamed(t.Context(), "configmap")
	if err != nil {
		t.Fatal(err)
	}
	for dryRun, want := range map[bool]error{true: nil, false: cluster.ErrReadOnly} {
		patch := map[string]any{"data": map[string]any{"a": "written"}}
		_, err := client.Patch(t.Context(), served, served.Key(l.namespace, "cart"), types.MergePatchType, patch, cluster.WriteOptions{DryRun: dryRun})
		if !errors.Is(err, want) {
			t.Errorf("a patch with DryRun %v gave %v, want %v", dryRun, err, want)
		}
	}
	l.wantValue("live", "configmap/cart", "data", "a")
}

func TestTheConsoleStaysOnItsContextUntilItIsSwitched(t *testing.T) {
	l := newLab(t, configMap("cart", "a: git"))
	kubeconfig, err := clientcmd.LoadFromFile(l.user.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	prod := *kubeconfig.Contexts["sandbox"]
	prod.Namespace = l.Namespace(t)
	kubeconfig.Contexts["prod"] = &prod
	useContext := func(name string) {
		kubeconfig.CurrentContext = name
		if err := clientcmd.WriteToFile(*kubeconfig, l.user.Kubeconfig); err != nil {
			t.Fatal(err)
		}
	}
	useContext("sandbox")
	c := l.setup.start(t)
	c.Wait("reconsole  sandbox", "OutOfSync")
	useContext("prod")
	// A change of the read-only contexts makes a new engine, which reads the kubeconfig again.
	writeFile(t, c.configPath, "contexts: {prod: {readOnly: true}}")
	c.Wait("reloaded", "reconsole  sandbox", "OutOfSync")
	c.Press("s")
	c.Wait("In context sandbox")
	c.accept()
	l.wantValue("git", "configmap/cart", "data", "a")

	c.Type("Cswitch to prod\r")
	c.Wait("reconsole  prod  read-only", "live")
	if l.Get(t, prod.Namespace, "configmap/cart") != nil {
		t.Error("the folder was applied to the other context")
	}
}

func TestWithoutAKubeconfigItMentionsTheDemo(t *testing.T) {
	t.Parallel()
	options := withKubeconfig("")
	options.Engine.CacheDir = t.TempDir()
	setup{options: options}.start(t).WaitIn("Diff", "kubeconfig", "demo")
}
