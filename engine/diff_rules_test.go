package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
)

func TestRulesAreBuiltListedAndRemoved(t *testing.T) {
	b := newBench(t)
	const stamp, image = ".metadata.annotations.acme.io/rev", mainContainer + ".image"
	revision := b.commit("shop/web.yaml", annotated(deployment("web", "web:1"), "acme.io/rev: one"))
	p, id := b.start(Once, b.file(b.application("shop", "shop", "")+`  ignoreDifferences:
  - {group: apps, kind: Deployment, jsonPointers: [/metadata/annotations/acme.io/rev]}
  - {kind: Deployment, jsonPointers: [/spec/replicas]}
`)), b.id("shop")
	p.do(Sync{App: id})
	b.Patch(t, "tuner", b.ns, "deployment/web", "metadata: {annotations: {acme.io/rev: two}}\n"+containerPatch(`image: "web:9"`))
	web := b.judged(p, "Deployment/web")
	wantFates(t, web, "revert "+stamp, "revert "+image)
	if origin, err := p.Origin(p.context(), id, web.ID, image); err != nil || origin.File != "shop/web.yaml" || origin.Line != 11 || origin.Commit.Hash != revision {
		t.Errorf("the image comes from %+v, %v", origin, err)
	}

	for path, hidden := range map[string][]int{stamp: {1, 2, 1}, image: {1, 2, 1}} {
		for i, want := range hidden {
			offer := p.IgnoreOffers(id, web.ID, path)[i]
			if preview := p.preview(offer.Action); len(preview.Resources) != 1 || len(preview.Resources[0].Fields) != want || len(preview.Warnings) > 0 {
				t.Errorf("%s: want %d fields hidden: %+v", offer.Label, want, preview)
			}
		}
	}
	p.do(p.IgnoreOffers(id, web.ID, stamp)[0].Action)
	rules, err := p.Rules(p.context(), id)
	if err != nil || len(rules) != 5 {
		t.Fatalf("the rules are %+v, %v", rules, err)
	}
	if !strings.Contains(rules[0].Hint, "acme.io~1rev") || !strings.Contains(rules[1].Hint, "apps") {
		t.Errorf("the rules that match nothing have the hints %q and %q", rules[0].Hint, rules[1].Hint)
	}
	added := rules[2]
	if added.Source != RuleFromRecord || !strings.Contains(added.YAML, "acme.io~1rev") || !slices.Equal(added.Matches, lines(web.ID.String()+" "+stamp)) {
		t.Errorf("the added rule shows as %+v", added)
	}
	wantFates(t, b.judged(p, "Deployment/web"), "ignored "+stamp, "revert "+image)

	_, err = p.try(RemoveRule{App: id, Rule: rules[0].Rule}, true)
	wantProblem(t, err, fault.Other, "comes from the definition")
	_, err = p.try(AddRules{App: id, Rules: []Rule{{Kind: "*", JQ: lines(".spec | select(")}}}, true)
	wantProblem(t, err, fault.Render, "jqPathExpressions[0]", "column")
	p.do(RemoveRule{App: id, Rule: added.Rule})
	p.do(Sync{App: id})
	b.wantLive(t, "deployment/web", `"acme.io/rev":"one"`)
}

func TestARuleFollowsAnItemOfAnAtomicListToItsNewPlace(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	routes := func(list string) string {
		return manifestOfKind(instances, "Instance", "NAME", "spec: {rules: ["+list+"]}")
	}
	tolerating := func(list string) string {
		return strings.Replace(workload("NAME", "", ""), "spec: {containers", "spec: {tolerations: ["+list+"], containers", 1)
	}
	const (
		injected    = `jqPathExpressions: ['.spec.template.spec.tolerations[] | select(.key | startswith("injected"))']`
		tolerations = ".spec.template.spec.tolerations"
	)
	b.tell([]story{{
		name: "an item is inserted ahead of one with an ignored field", rule: `jqPathExpressions: ['.spec.rules[] | select(.from == "web") | .allow']`,
		source: routes("{from: web, allow: true}"), next: routes("{from: admin, allow: true}, {from: web, allow: true}"),
		patch:  "spec: {rules: [{from: web, allow: false}]}",
		before: lines("change .spec.rules", "ignored .spec.rules[1].allow"), after: lines("ignored .spec.rules[1].allow"),
		live: lines(`"rules":[{"allow":true,"from":"admin"},{"allow":false,"from":"web"}]`),
	}, {
		name: "ignored items stand before and between the source's", rule: injected,
		source: tolerating("{key: a}, {key: b}"),
		tuned:  "spec: {template: {spec: {tolerations: [{key: injected-1}, {key: a}, {key: injected-2}, {key: injected-3}, {key: b}]}}}",
		before: lines("ignored "+tolerations+"[0]", "ignored "+tolerations+"[2]", "ignored "+tolerations+"[3]"),
		after:  lines("ignored "+tolerations+"[0]", "ignored "+tolerations+"[2]", "ignored "+tolerations+"[3]"),
		live:   lines(`[{"key":"injected-1"},{"key":"a"},{"key":"injected-2"},{"key":"injected-3"},{"key":"b"}]`),
	}, {
		name: "ignored items keep their places whatever their values", rule: "jsonPointers: [/spec/flags/1, /spec/flags/3]",
		source: manifestOfKind(instances, "Instance", "NAME", "spec: {flags: [min, '3', max, '5']}"), patch: "spec: {flags: [min, '5', max, '10']}",
		before: lines("ignored .spec.flags[1]", "ignored .spec.flags[3]"), after: lines("ignored .spec.flags[1]", "ignored .spec.flags[3]"),
		live: lines(`["min","5","max","10"]`),
	}, {
		name: "the source's item changes beside an ignored one", rule: injected,
		source: tolerating("{key: a}"), next: tolerating("{key: changed}"),
		tuned:  "spec: {template: {spec: {tolerations: [{key: injected}, {key: a}]}}}",
		before: lines("change "+tolerations, "ignored "+tolerations+"[0]"), after: lines("ignored " + tolerations + "[0]"),
		live: lines(`[{"key":"injected"},{"key":"changed"}]`),
	}})
}
