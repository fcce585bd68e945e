package engine

import (
	"fmt"
	"strings"
)

// wantCommitSpared takes an app whose source has changed the key k of the ConfigMap a since the last sync, and not the key own.
func (b *bench) wantCommitSpared(name string) {
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", `data: {k: hot, own: hot}`)
	p := b.attach(name)
	app := p.awaitFates(name, "ConfigMap/a .data.k revert", "ConfigMap/a .data.own revert")
	preview := p.preview(Keep{App: app.ID})
	wantText(b.t, "the edit", preview.Text, "k: eve, own: hot")
	wantText(b.t, "the warnings", preview.Warnings, ".data.k cannot be kept: the source has changed it too")

	preview = p.preview(Keep{App: app.ID, Object: &resourceNamed(app, "ConfigMap/a").ID, Paths: []string{".data.k"}, Push: true})
	wantText(b.t, "the chosen edit", preview.Text, "k: hot, own: one")
	wantText(b.t, "its warnings", preview.Warnings, "overwrites that change")
	if back := preview.Offers[0].Action.(Keep); back.Push {
		b.t.Errorf("the first offer is %+v", back)
	}
	if outcome := p.do(Keep{App: app.ID, Object: &resourceNamed(app, "ConfigMap/a").ID, Paths: []string{".data.own"}, Push: true}); strings.Contains(outcome.Summary, "resum") {
		b.t.Errorf("the app is not paused, but: %s", outcome.Summary)
	}
}

func argoKeepSparesACommit(b *bench) {
	synced := b.commit("spared/a.yaml", configMap("a", "k: one, own: one"))
	b.commit("spared/a.yaml", configMap("a", "k: eve, own: one"))
	b.argoApp("spared", "syncOptions: []")
	b.argoApplies("spared", "a", `"k":"one","own":"one"`)
	b.argoLists("spared", synced, "a")
	b.wantCommitSpared("spared")
}

func fluxKeepSparesACommit(b *bench) {
	synced := b.commit("shop/a.yaml", configMap("a", "k: one, own: one"))
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: eve, own: one")))
	b.Apply(b.t, "installer", b.ns, b.kustomization("spared", "force: false"))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("spared", configMap("a", "k: one, own: one")))
	b.Patch(b.t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/spared",
		fmt.Sprintf(`status: {%s, lastAppliedRevision: "main@sha1:%s"}`, ready("True", "ReconciliationSucceeded", "applied"), synced), "status")
	b.wantCommitSpared("spared")
}

func argoRuleInGit(b *bench) {
	revision := b.commit("ruled/a.yaml", configMap("a", "k: one"))
	b.argoApp("ruled", "syncOptions: []")
	b.argoApplies("ruled", "a", `"k":"one"`)
	b.argoLists("ruled", revision, "a")
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", `data: {k: hot}`)
	p := b.start(Console, b.file(b.application("ruled", "ruled", "syncOptions: []")))
	app, rules := p.awaitFates("ruled", "ConfigMap/a .data.k revert"), []Rule{{Kind: "ConfigMap", Pointers: []string{"/data/k"}}}
	wantText(b.t, "a stored rule's caveat", p.preview(AddRules{App: app.ID, Rules: rules}).Resources[0].Fields[0].Caveat, "a sync overwrites it")
	preview := p.preview(KeepRules{App: app.ID, Rules: rules})
	wantText(b.t, "the edit", preview.Text, "RespectIgnoreDifferences=true")
	if field := preview.Resources[0].Fields[0]; field.Fate != FateIgnored || field.Caveat != "" {
		b.t.Errorf("the field would be %+v", field)
	}
}
