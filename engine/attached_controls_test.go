package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

const (
	refreshAnnotation = argoPrefix + "refresh"
	fluxRequest       = "reconcile.fluxcd.io/requestedAt"
	gitRepository     = "gitrepositories.source.toolkit.fluxcd.io/repo"
)

// begin tries an action in the background, so that the test can answer as the controller.
func (p *process) begin(action Action, confirmed bool) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := p.try(action, confirmed)
		result <- err
	}()
	return result
}

func argoResumeRefreshes(b *bench) {
	const ref = "applications.argoproj.io/cached"
	t, id := b.t, b.id("cached")
	bad := b.commit("cached/a.yaml", configMap("a", "k: bad"))
	b.argoApp("cached", automated)
	b.argoApplies("cached", "a", `"k":"bad"`)
	b.argoLists("cached", bad, "a")
	p := b.attach("cached")
	p.do(Pause{App: id, For: time.Hour})
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", "data: {k: good}")
	good := b.commit("cached/a.yaml", configMap("a", "k: good"))
	if app := p.await("cached", "the fix", func(app *App) bool { return app.Settled && app.Revision == good && app.Sync == Synced }); app.SafeToResume() {
		t.Error("resuming is safe, although Argo CD has the bad commit")
	}
	answer := func(revision string) error {
		result := p.begin(Resume{App: id}, false)
		testenv.Eventually(t, "the refresh", func() bool { return b.text(ref, "metadata", "annotations", refreshAnnotation) != "" })
		if !b.argoPaused(ref) {
			t.Error("it is resumed before Argo CD has answered")
		}
		b.argoWrites("cached", fmt.Sprintf("{metadata: {annotations: {%s: null}}, status: {sync: {revision: %q}}}", refreshAnnotation, revision))
		return <-result
	}
	if err := answer(bad); err == nil || !strings.Contains(err.Error(), "nothing was resumed") {
		t.Errorf("with the bad commit still cached, the resume gave %v", err)
	}
	if err := answer(good); err != nil {
		t.Fatal(err)
	}
	b.wantShown("map[prune:true selfHeal:true]", ref, "spec", "syncPolicy", "automated")
}

func argoPauseOutlastsTheCache(b *bench) {
	revision := b.commit("expiring/a.yaml", configMap("a", "k: good"))
	b.argoApp("expiring", automated)
	b.argoApplies("expiring", "a", `"k":"good"`)
	b.argoLists("expiring", "0123abc", "a")
	p := b.attach("expiring")
	p.do(Pause{App: b.id("expiring"), For: time.Second})
	p.await("expiring", "an overdue pause", func(app *App) bool { return app.Pause != nil && app.Pause.Overdue })
	p.throughout(2*testInterval, "it is paused", func() bool { return p.named("expiring").Pause != nil })
	b.argoLists("expiring", revision, "a")
	p.await("expiring", "its end", func(app *App) bool { return app.Pause == nil })
}

func fluxResumeRefreshes(b *bench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/cached"
	t, id := b.t, b.id("cached")
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: bad")))
	b.Apply(t, "installer", b.ns, b.kustomization("cached", ""))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("cached", configMap("a", "k: bad")))
	p := b.attach("cached")
	p.do(Pause{App: id})
	b.Patch(t, "operator", b.ns, "configmap/a", "data: {k: good}")
	good := b.commit("shop/a.yaml", configMap("a", "k: good"))
	p.awaitFates("cached", "ConfigMap/a .data.k revert")

	result := p.begin(Resume{App: id}, true)
	testenv.Eventually(t, "the request", func() bool { return b.text(gitRepository, "metadata", "annotations", fluxRequest) != "" })
	b.wantShown("true", ref, "spec", "suspend")
	b.Patch(t, "source-controller", b.ns, gitRepository, fmt.Sprintf(`status: {lastHandledReconcileAt: %q, artifact: {revision: "main@sha1:%s"}}`,
		b.text(gitRepository, "metadata", "annotations", fluxRequest), good), "status")
	if err := <-result; err != nil {
		t.Fatal(err)
	}
	b.wantShown("<nil>", ref, "spec", "suspend")
}

func (b *bench) applicationSet() string {
	b.Apply(b.t, "installer", b.ns, `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set}
spec: {generators: [], template: {metadata: {}, spec: {project: default, destination: {}}}}`)
	return "applicationsets.argoproj.io/set"
}

func ruleUnderASet(b *bench) {
	const ref = "applications.argoproj.io/ruled"
	set, id := b.applicationSet(), b.id("ruled")
	b.generated("ruled")
	state := func() string {
		return b.shown(set, "spec") + b.shown(ref, "spec") + b.shown(ref, "metadata", "annotations")
	}
	p, before := b.attach("ruled"), state()
	rule := Rule{Kind: "ConfigMap", Pointers: []string{"/data/k"}}
	if preview := p.preview(AddRules{App: id, Rules: []Rule{rule}}); !strings.Contains(preview.Text, "/set: add") || state() != before {
		b.t.Errorf("the preview is %+v", preview)
	}
	p.do(AddRules{App: id, Rules: []Rule{rule}})
	b.wantShown("map[jsonPointers:[/spec/ignoreDifferences] name:ruled]", set, "spec", "ignoreApplicationDifferences")
	b.wantShown("reconsole.dev/edits", set, "spec", "preservedFields")
	if p.do(RemoveRule{App: id, Rule: rule}); state() != before {
		b.t.Errorf("removing the rule left\n%s\nwant\n%s", state(), before)
	}

	undo := func() {
		testenv.Eventually(b.t, "the rule", func() bool { return b.shown(ref, "spec", "ignoreDifferences") != "<nil>" })
		b.argoWrites("ruled", "spec: {ignoreDifferences: null}")
	}
	result := p.begin(AddRules{App: id, Rules: []Rule{rule}}, true)
	undo()
	if err := <-result; err != nil {
		b.t.Errorf("a rule that was undone once gave %v", err)
	}
	b.wantShown("/data/k", ref, "spec", "ignoreDifferences")
	p.do(RemoveRule{App: id, Rule: rule})

	result = p.begin(AddRules{App: id, Rules: []Rule{rule}}, true)
	undo()
	undo()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "has not held") || state() != before {
		b.t.Errorf("a rule that was undone gave %v, and left %s", err, state())
	}
}

func ruleUnderAKustomization(b *bench) {
	const parent, child = "kustomizations.kustomize.toolkit.fluxcd.io/parent", "kustomizations.kustomize.toolkit.fluxcd.io/child"
	b.Apply(b.t, "installer", b.ns, b.kustomization("parent", ""))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("parent", b.kustomization("child", "ignore: [{paths: [/a]}]")))
	b.Patch(b.t, "flux", b.ns, child, "spec: {suspend: true}")
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: one")))
	p := b.attach("child")
	if preview := p.preview(Resume{App: b.id("child")}); strings.Contains(preview.Text, "parent") {
		b.t.Errorf("lifting a suspend that was set by hand takes\n%s", preview.Text)
	}
	p.do(AddRules{App: b.id("child"), Rules: []Rule{{Kind: "Service", Pointers: []string{"/b"}}}})
	b.wantShown("/spec/ignore] target:map[group:kustomize.toolkit.fluxcd.io kind:Kustomization name:child", parent, "spec", "ignore")
	b.wantShown("<nil>", child, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile")
}

// argoSelfHeals holds with the CRD of every version. Each update by Argo CD up to 3.3 drops a selfHeal that is false.
func argoSelfHeals(b *bench) {
	const ref = "applications.argoproj.io/healing"
	id := b.id("healing")
	revision := b.commit("healing/a.yaml", configMap("a", "k: one"))
	b.argoApp("healing", automated)
	b.argoApplies("healing", "a", `"k":"one"`)
	b.argoLists("healing", revision, "a")
	state := func() string { return b.shown(ref, "spec") + b.shown(ref, "metadata", "annotations") }
	p, before := b.attach("healing"), state()
	off, on, pause, resume := Pause{App: id, SelfHealOnly: true}, Resume{App: id, SelfHealOnly: true}, Pause{App: id}, Resume{App: id}
	for _, steps := range [][]Action{{off, on}, {off, pause, on, resume}, {pause, off, resume, on}} {
		for _, step := range steps {
			if p.do(step); b.shown(ref, "spec", "syncPolicy", "automated", "selfHeal") == "false" {
				b.argoWrites("healing", "spec: {syncPolicy: {automated: {selfHeal: null}}}")
			}
		}
		if state() != before {
			b.t.Errorf("%+v left\n%s\nwant\n%s", steps, state(), before)
		}
	}
	b.argoWrites("healing", "spec: {syncPolicy: {automated: {selfHeal: null}}}")
	p.do(off)
	if p.do(on); state() != before {
		b.t.Errorf("where self-heal was off before, switching it off and on left %s", state())
	}
}
