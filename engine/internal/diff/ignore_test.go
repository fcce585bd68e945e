package diff

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestIgnoreRulesBindTheDiffAndTheSync(t *testing.T) {
	const side = `.spec.template.spec.containers[name="side"]`
	a := ignoring("jsonPointers: [/data/a]")
	variableB := ignoring(`jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.name == "B")']`)
	ignoredA, ignoredB := lines("ignored .data.a"), lines("ignored "+env+`[name="B"].value`)
	runScenarios(t, map[string]scenario{
		"a pointer keeps the live value while the rest applies": {
			source: configMap("a: one, b: one"), steps: steps(a, edited("data: {a: edited}")), next: configMap("a: one, b: two"),
			before: lines("ignored .data.a", "change .data.b"), after: ignoredA, live: lines(`"data":{"a":"edited","b":"two"}`),
		},
		"a new object gets the source's value": {steps: steps(a, created(configMap("a: one"))), next: configMap("a: one"), live: lines(`"a":"one"`)},
		"a change of the source is not applied": {
			source: configMap("a: one"), steps: steps(a), next: configMap("a: two"), before: ignoredA, after: ignoredA, live: lines(`"a":"one"`),
		},
		"a field that we own alone is kept when the source drops it": {
			source: configMap("a: one, b: one"), steps: steps(a), next: configMap("b: one"), before: ignoredA, after: ignoredA, live: lines(`"a":"one"`),
		},
		"a field that was removed stays absent": {
			source: configMap("a: one, b: one"), steps: steps(a, edited("data: {a: null}")), before: ignoredA, after: ignoredA, live: lines(`"data":{"b":"one"}`),
		},
		"an added field shows as ignored": {source: configMap("b: one"), steps: steps(a, edited("data: {a: added}")), before: ignoredA, after: ignoredA},
		"a rule for another object does nothing": {
			source: configMap("a: one"), steps: steps(ignoring("name: other, jsonPointers: [/data/a]"), edited("data: {a: edited}")), before: lines("revert .data.a"),
		},
		"a manager's name covers its fields only": {
			source: configMap("a: one, b: one"), steps: steps(ignoring("managedFieldsManagers: [tuner]"), patchedBy("tuner", "data: {a: tuned}"), edited("data: {b: edited}")),
			before: lines("ignored .data.a", "revert .data.b"), after: ignoredA, live: lines(`"data":{"a":"tuned","b":"one"}`),
		},
		"an expression covers the item that it selects": {
			source: container("env: [{name: A, value: a}, {name: B, value: b}]"), steps: steps(variableB, editedContainer("env: [{name: A, value: x}, {name: B, value: x}]")),
			before: lines("revert "+env+`[name="A"].value`, ignoredB[0]), after: ignoredB, live: lines(`{"name":"A","value":"a"},{"name":"B","value":"x"}`),
		},
		"a dropped item that is ignored whole stays": {
			source: container("env: [{name: B, value: b}]"), steps: steps(variableB), next: container(""), before: ignoredB, after: ignoredB, live: lines(`{"name":"B","value":"b"}`),
		},
		"a dropped container goes with its ignored fields": {
			source: deployment(inPod("containers: [{name: web}, {name: side, image: v1, resources: {limits: {cpu: 1}}}]")), next: container(""),
			steps:  steps(ignoring("jqPathExpressions: ['.spec.template.spec.containers[].resources']")),
			before: lines("change "+side+".image", "change "+side+".resources.limits.cpu"), live: lines("!side"),
		},
		"so does a dropped probe": {
			source: container("livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}"), next: container(""),
			steps:  steps(ignoring("jqPathExpressions: ['.spec.template.spec.containers[].livenessProbe.periodSeconds']")),
			before: lines("change "+web+".livenessProbe.periodSeconds", "change "+web+".livenessProbe.tcpSocket.port"), live: lines("!livenessProbe"),
		},
		"a Secret's key is found where the source spells it": {
			source: secret("stringData: {a: x}"), steps: steps(ignoring("jsonPointers: [/stringData/a]"), edited("data: {a: eg==}")),
			before: ignoredA, after: ignoredA, live: lines(`"a":"eg=="`),
		},
	})
}

func TestIgnoreRulesInsideAtomicLists(t *testing.T) {
	const tolerations = ".spec.template.spec.tolerations"
	tolerating := func(list string) string { return inPod("tolerations: [" + list + "]") }
	injected := ignoring(`jqPathExpressions: ['.spec.template.spec.tolerations[] | select(.key | startswith("injected"))']`)
	three := lines("ignored "+tolerations+"[0]", "ignored "+tolerations+"[2]", "ignored "+tolerations+"[3]")
	flags := lines("ignored .spec.flags[1]", "ignored .spec.flags[3]")
	runScenarios(t, map[string]scenario{
		"one item is kept while another changes": {
			source: container("args: [a, b]"), steps: steps(ignoring("jsonPointers: [/spec/template/spec/containers/0/args/1]"), editedContainer("args: [a, x]")),
			next:   container("args: [c, b]"),
			before: lines("change "+web+".args", "ignored "+web+".args[1]"), after: lines("ignored " + web + ".args[1]"), live: lines(`["c","x"]`),
		},
		"an ignored field follows its item to a new place": {
			source: instance("rules: [{from: web, allow: true}]"), next: instance("rules: [{from: admin, allow: true}, {from: web, allow: true}]"),
			steps:  steps(ignoring(`jqPathExpressions: ['.spec.rules[] | select(.from == "web") | .allow']`), edited("spec: {rules: [{from: web, allow: false}]}")),
			before: lines("change .spec.rules", "ignored .spec.rules[1].allow"), after: lines("ignored .spec.rules[1].allow"),
			live: lines(`"rules":[{"allow":true,"from":"admin"},{"allow":false,"from":"web"}]`),
		},
		"an item whose content changes is recognised by its name": {
			source: instance("free: {l: [{name: a, v: 1, w: 1}]}"), next: instance("free: {l: [{name: b, v: 1, w: 1}, {name: a, v: 2, w: 1}]}"),
			steps:  steps(ignoring(`jqPathExpressions: ['.spec.free.l[] | select(.name == "a") | .w']`), edited("spec: {free: {l: [{name: a, v: 1, w: 9}]}}")),
			before: lines("change .spec.free.l", "ignored .spec.free.l[1].w"), after: lines("ignored .spec.free.l[1].w"),
			live: lines(`[{"name":"b","v":1,"w":1},{"name":"a","v":2,"w":9}]`),
		},
		"ignored items stay before and between the source's": {
			source: deployment(tolerating("{key: a}, {key: b}")),
			steps:  steps(injected, patchedBy("tuner", "spec: {"+tolerating("{key: injected-1}, {key: a}, {key: injected-2}, {key: injected-3}, {key: b}")+"}")),
			before: three, after: three, live: lines(`[{"key":"injected-1"},{"key":"a"},{"key":"injected-2"},{"key":"injected-3"},{"key":"b"}]`),
		},
		"ignored items keep their places whatever their values": {
			source: instance("flags: [min, '3', max, '5']"), steps: steps(ignoring("jsonPointers: [/spec/flags/1, /spec/flags/3]"), edited("spec: {flags: [min, '5', max, '10']}")),
			before: flags, after: flags, live: lines(`["min","5","max","10"]`),
		},
		"the source's item changes beside an ignored one": {
			source: deployment(tolerating("{key: a}")), next: deployment(tolerating("{key: changed}")),
			steps:  steps(injected, patchedBy("tuner", "spec: {"+tolerating("{key: injected}, {key: a}")+"}")),
			before: lines("change "+tolerations, three[0]), after: three[:1], live: lines(`[{"key":"injected"},{"key":"changed"}]`),
		},
	})
}

func TestBuiltInIgnoreRules(t *testing.T) {
	const caBundle = `.webhooks[name="a"].clientConfig.caBundle`
	bundle := func(value string) string { return "webhooks: [{name: a, clientConfig: {caBundle: " + value + "}}]" }
	webhook := func(value string) string {
		return manifestOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", bundle(value))
	}
	role := func(more string) string {
		return manifestOf("rbac.authorization.k8s.io/v1", "ClusterRole", "rules: [], "+more)
	}
	gathered := patchedBy("aggregator", "rules: [{verbs: [get]}]")
	runScenarios(t, map[string]scenario{
		"the rules of an aggregated ClusterRole": {
			source: role("aggregationRule: {clusterRoleSelectors: [{}]}"), steps: steps(gathered), before: lines("ignored .rules"), after: lines("ignored .rules"), live: lines("get"),
		},
		"but of no other": {source: role(""), steps: steps(gathered), before: lines("revert .rules"), live: lines("!get")},
		"a caBundle that an injector has set": {
			source: webhook("Cg=="), steps: steps(patchedBy("cainjector", bundle("cmVhbA=="))), before: lines("ignored " + caBundle), after: lines("ignored " + caBundle), live: lines("cmVhbA=="),
		},
		"but not one of our own":         {source: webhook("Cg=="), next: webhook("bmV3"), before: lines("change " + caBundle), live: lines("bmV3")},
		"nor one of an earlier deployer": {steps: steps(createdBy("helm", webhook("Cg=="))), next: webhook("bmV3"), before: lines("change " + caBundle), live: lines("bmV3")},
	})
}

func TestCoveredListsFieldsThatDoNotDifferToo(t *testing.T) {
	o, source := scenario{
		source: configMap("a: one, b: one"),
		steps:  steps(ignoring("jsonPointers: [/data/a, /data/absent], managedFieldsManagers: [tuner]"), patchedBy("tuner", "data: {c: added}")),
	}.play(t)
	paths, err := o.prepare(source).Covered()
	kubetest.Must(t, err)
	if got, want := spell(paths), lines(".data.a", ".data.c"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
