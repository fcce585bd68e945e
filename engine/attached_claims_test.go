package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const keptByFinalizer = "being deleted, but kept by the finalizer acme.io/hold"

// deleteHeld deletes a ConfigMap that a finalizer then keeps.
func (b *bench) deleteHeld(name string) {
	b.Patch(b.t, "acme", b.ns, "configmap/"+name, "metadata: {finalizers: [acme.io/hold]}")
	b.Delete(b.t, b.ns, "configmap/"+name)
}

func argoFinalizer(b *bench) {
	revision := b.commit("held/a.yaml", configMap("a", "k: one"))
	b.argoApp("held", "")
	b.argoApplies("held", "a", `"k":"one"`)
	b.argoApplies("held", "fin", `"k":"one"`)
	b.argoLists("held", revision, "a", "fin")
	options := b.options(Once, b.ns+"/held")
	options.AllowLocalSources = true
	p := startEngine(b.t, options)
	p.awaitFates("held", "ConfigMap/fin prune")

	// The deletion comes after the command's own comparison, as Argo CD's does.
	b.deleteHeld("fin")
	pruned := fmt.Sprintf(`status: {operationState: {phase: Succeeded, startedAt: %q, operation: {}, syncResult: {revision: %q, resources: [
  {group: "", version: v1, kind: ConfigMap, namespace: %s, name: fin, status: Pruned, message: pruned}]}}}`, time.Now().UTC().Format(time.RFC3339), revision, b.ns)
	b.argoWrites("held", pruned)
	app := p.await("held", "a prune that waits", func(app *App) bool { return app.Operation != nil && app.Operation.Steps[0].State == StepWaiting })
	if note, step := resourceNamed(app, "ConfigMap/fin").Note, app.Operation.Steps[0]; note != "is "+keptByFinalizer || step.Message != keptByFinalizer {
		b.t.Errorf("the note is %q, and the step %+v", note, step)
	}
	_, err := p.try(Sync{App: app.ID, Prune: true, Wait: true, Timeout: 100 * time.Millisecond}, true)
	if err == nil || !strings.Contains(err.Error(), "/fin is "+keptByFinalizer) {
		b.t.Errorf("the wait gave %v", err)
	}
	b.Patch(b.t, "acme", b.ns, "configmap/fin", "metadata: {finalizers: null}")
	b.argoWrites("held", pruned)
	p.await("held", "the end of the prune", func(app *App) bool { return app.Operation != nil && app.Operation.Steps[0].State == StepDone })
}

func fluxFinalizer(b *bench) {
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: one")))
	b.Apply(b.t, "installer", b.ns, b.kustomization("held", ""))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("held", configMap("fin", "k: one")))
	b.Patch(b.t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/held",
		fmt.Sprintf(`status: {inventory: {entries: [{id: %s_fin__ConfigMap, v: v1}]}}`, b.ns), "status")
	b.deleteHeld("fin")
	p := b.attach("held")
	if got := resourceNamed(p.awaitFates("held", "ConfigMap/a create", "ConfigMap/fin prune"), "ConfigMap/fin"); got.Note != "is "+keptByFinalizer {
		b.t.Errorf("the object is %+v", got)
	}
}

func argoRulePlaces(b *bench) {
	b.commit("ruled/a.yaml", configMap("a", "k: one"))
	b.argoApp("ruled", "")
	b.argoWrites("ruled", "spec: {ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/k]}]}")
	p := b.attach("ruled")
	p.awaitFates("ruled", "ConfigMap/a create")
	rules, err := p.Rules(p.context(), b.id("ruled"))
	var got []string
	for _, rule := range rules {
		got = append(got, fmt.Sprint(rule.Rule.Pointers, " ", rule.Source, " ", rule.Place))
	}
	if err != nil || !slices.Contains(got, "[/status] definition Argo CD") || !slices.Contains(got, "[/data/k] record Application") {
		b.t.Errorf("the rules are %q, %v", got, err)
	}
}
