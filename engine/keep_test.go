package engine

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

// keepAndMerge keeps shop's changes, merges the branch, waits for the source to catch up and returns the edit.
func (b *bench) keepAndMerge(p *process, keep Keep) string {
	b.t.Helper()
	keep.App, keep.Branch, keep.Push = b.id("shop"), "kept", true
	p.do(keep)
	edit := b.repo.Git("diff", "--unified=0", "HEAD", "kept")
	b.repo.Git("merge", "--ff-only", "kept")
	p.await("shop", "that resuming is safe", (*App).SafeToResume)
	var lines []string
	for line := range strings.Lines(edit) {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--- ") {
			lines = append(lines, strings.TrimRight(line, "\n"))
		}
	}
	return strings.Join(lines, "\n")
}

// held syncs shop and pauses it.
func (b *bench) held(target string) *process {
	p := b.start(Console, target)
	p.do(Sync{App: b.id("shop")})
	p.do(Pause{App: b.id("shop"), Reason: "hotfix"})
	return p
}

func (p *process) awaitFields(object string, count int) {
	p.t.Helper()
	p.await("shop", "the changes to "+object, func(app *App) bool { return len(resourceNamed(app, object).Fields) == count })
}

func TestKeepRoundTripsPlainYAML(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", deployment("web", "web:1 # pinned")+"        env:\n        - {name: OLD, value: a}\n        - {name: KEPT, value: b}\n")
	p := b.held(b.shop(""))
	b.Patch(t, "kubectl-edit", b.ns, "deployment/web", `spec: {template: {spec: {containers: [{name: main, image: "web:2", env: [{name: OLD, $patch: delete}]}]}}}`)
	b.Patch(t, "some-operator", b.ns, "deployment/web", `metadata: {annotations: {seen: "yes"}}`)
	p.do(Patch{App: b.id("shop"), Object: b.workloadID("web"), Edit: SetResources{Limits: map[string]string{"memory": "1Gi"}}})
	p.awaitFields("Deployment/web", 4)
	want := `+++ b/shop/web.yaml
-        image: web:1 # pinned
+        image: web:2 # pinned
-        - {name: OLD, value: a}
+        resources:
+          limits:
+            memory: 1Gi`
	if edit := b.keepAndMerge(p, Keep{}); edit != want {
		t.Errorf("the edit is\n%s\nwant\n%s", edit, want)
	}
}

func TestKeepRoundTripsPodinfo(t *testing.T) {
	t.Parallel()
	t.Run("the overlay, not its base", func(t *testing.T) {
		b := newBench(t)
		b.repo.Copy(testenv.Corpus(t, "podinfo/deploy"), "deploy")
		const file = "deploy/overlays/dev/kustomization.yaml"
		b.commit(file, strings.Replace(b.repo.Read(file), "namespace: dev", "namespace: "+b.ns, 1))
		p := b.held(b.file(b.application("shop", "deploy/overlays/dev", "")))
		b.Patch(t, "kubectl-edit", b.ns, "deployment/backend", `spec: {template: {spec: {containers: [{name: backend, resources: {limits: {memory: 1Gi}}}]}}}`)
		p.awaitFields("Deployment/backend", 1)
		if edit := b.keepAndMerge(p, Keep{}); !strings.HasPrefix(edit, "+++ b/"+file) || strings.Count(edit, "+++") != 1 || !strings.HasSuffix(edit, "memory: 1Gi") {
			t.Errorf("the edit is\n%s", edit)
		}
	})
	t.Run("the chart's own values", func(t *testing.T) {
		b := newBench(t)
		b.repo.Copy(testenv.Corpus(t, "podinfo/charts/podinfo"), "chart")
		b.commit("chart/own.yaml", "# Ours\n")
		p := b.held(b.file(b.application("shop", "chart, helm: {valueFiles: [own.yaml]}", "")))
		p.do(Patch{App: b.id("shop"), Object: b.workloadID("shop-podinfo"), Edit: Scale{Replicas: 2}})
		if edit := b.keepAndMerge(p, Keep{}); edit != "+++ b/chart/own.yaml\n+replicaCount: 2" {
			t.Errorf("the edit is\n%s", edit)
		}
	})
}

func TestKeepNamesOtherAppsAndRefusesSecrets(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "x: one, z: one"), "shop/login.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: first}\n",
		"other/a.yaml", configMap("unrelated", "x: one"))
	twin := strings.Replace(b.application("twin", "shop", ""), b.ns+"}", b.Namespace(t)+"}", 1)
	p := b.held(b.file(b.application("shop", "shop", ""), twin, b.application("other", "other", "")))
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {x: two, z: two}")
	b.Patch(t, "kubectl-edit", b.ns, "secret/login", "stringData: {password: second}")
	p.awaitFields("ConfigMap/a", 2)
	p.awaitFields("Secret/login", 1)

	preview := p.preview(Keep{App: b.id("shop"), Paths: []string{".data.x", ".data.password"}})
	shown := preview.Text + strings.Join(append(preview.Notes, preview.Warnings...), "\n")
	for part, wanted := range map[string]bool{
		"{x: two, z: one}": true, "/twin.": true, "Secret/login .data.password cannot be kept": true, "/other": false, "second": false, "c2Vjb25k": false,
	} {
		if strings.Contains(shown, part) != wanted {
			t.Errorf("%q should be there: %t, in\n%s", part, wanted, shown)
		}
	}
	outcome, err := p.Commit(p.context(), preview, true)
	wantRefusal(t, err, "cannot be kept")
	if outcome == nil || !strings.Contains(outcome.Summary, "push origin") || b.repo.Git("branch", "--list", "reconsole/*") != "" {
		t.Errorf("without Push the outcome is %+v, or a branch was pushed", outcome)
	}
}

func TestKeepPutsNewItemsInTheirLivePlaces(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"base", "overlay"} {
		t.Run(path, func(t *testing.T) {
			b := newBench(t)
			b.commit("base/web.yaml", deployment("web", "web:1")+"        env:\n        - {name: URL, value: a}\n      initContainers:\n      - {name: second, image: \"init:1\"}\n",
				"base/kustomization.yaml", "resources: [web.yaml]\n", "overlay/kustomization.yaml", "resources: [../base]\n")
			p := b.held(b.file(b.application("shop", path, "")))
			b.Patch(t, "kubectl-edit", b.ns, "deployment/web", `spec: {template: {spec: {
  initContainers: [{name: first, image: "init:1"}, {name: second}, {name: third, image: "init:1"}],
  containers: [{name: main, env: [{name: HOST, value: h}, {name: URL, value: $(HOST)}]}]}}}`)
			p.awaitFields("Deployment/web", 4)
			// Another order would leave the app out of sync.
			b.keepAndMerge(p, Keep{})
		})
	}
}

func TestKeepNamesAFieldThatWasPatchedAgainAfterItWasKept(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.held(b.shop(""))
	b.hotfix(p, "a")
	b.keepAndMerge(p, Keep{})
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: again}")
	p.awaitFields("ConfigMap/a", 1)
	_, err := p.try(Keep{App: b.id("shop")}, true)
	wantRefusal(t, err, ".data.k cannot be kept", "--field")
	if edit := p.preview(Keep{App: b.id("shop"), Paths: []string{".data.k"}}).Text; !strings.Contains(edit, "k: again") {
		t.Errorf("the edit is\n%s", edit)
	}
}
