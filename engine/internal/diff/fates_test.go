package diff

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	image = web + ".image"
	env   = web + ".env"
)

func TestFates(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"a changed source is a change": {
			source: configMap("a: one, b: one"), next: configMap("a: two, c: one"),
			before: lines("change .data.a", "change .data.b", "change .data.c"), live: lines(`"data":{"a":"two","c":"one"}`),
		},
		"an edit or a removal by hand is a revert": {
			source: configMap("a: one, b: one"), steps: steps(edited("data: {a: edited, b: null}")),
			before: lines("revert .data.a", "revert .data.b"), live: lines(`"data":{"a":"one","b":"one"}`),
		},
		"a field that both a person and the source changed is a change": {
			source: configMap("a: one"), steps: steps(edited("data: {a: edited}")), next: configMap("a: two"),
			before: lines("change .data.a"), live: lines(`"a":"two"`),
		},
		"an edit that the source has taken up is no difference": {
			source: configMap("a: one"), steps: steps(edited("data: {a: two}")), next: configMap("a: two"),
		},
		"an operator's update is a revert": {
			source: configMap("a: one"), steps: steps(patchedBy("operator", "data: {a: tuned}")), before: lines("revert .data.a"), live: lines(`"a":"one"`),
		},
		"kubectl's server-side apply is a revert": {
			source: configMap("a: one"), steps: steps(appliedBy("kubectl", configMap("a: edited"))), before: lines("revert .data.a"), live: lines(`"a":"one"`),
		},
		"another applier's field is a conflict, and the rest applies": {
			source: configMap("a: one, b: one"), steps: steps(appliedBy("tuner", configMap("a: tuned"))), next: configMap("a: one, b: two"),
			before: lines("conflict .data.a", "change .data.b"), after: lines("conflict .data.a"), live: lines(`"data":{"a":"tuned","b":"two"}`),
		},
		"a conflict ends when the source drops the field": {
			source: configMap("a: one, b: one"), steps: steps(appliedBy("tuner", configMap("a: tuned"))), next: configMap("b: one"),
			before: lines("stay .data.a"), after: lines("stay .data.a"), live: lines(`"a":"tuned"`),
		},
		"a conflict can be taken": {
			source: configMap("a: one"), steps: steps(appliedBy("tuner", configMap("a: tuned"))), choose: applying(Conflict),
			before: lines("conflict .data.a"), live: lines(`"a":"one"`),
		},
		"an added variable stays": {
			source: container("image: v1"), steps: steps(editedContainer("env: [{name: TRACE, value: a}]")), next: container("image: v2"),
			before: lines("stay "+env+`[name="TRACE"].value`, "change "+image), after: lines("stay " + env + `[name="TRACE"].value`), live: lines("TRACE", "v2"),
		},
		"a section that became a single value is one field": {
			source: instance("free: {a: {b: 1}, c: 1}"), steps: steps(edited("spec: {free: {a: 1, c: {d: 1}}}")),
			before: lines("revert .spec.free.a", "revert .spec.free.c"), live: lines(`"free":{"a":{"b":1},"c":1}`),
		},
		"a new section of only defaults is a change": {source: instance("size: 1"), next: instance("size: 1, replica: {lag: 5}"), before: lines("change .spec.replica.lag")},
		"so is a new empty section":                  {source: instance("size: 1"), next: instance("size: 1, replica: {}"), before: lines("change .spec.replica")},
		"a removed probe comes back whole when part of it changes": {
			source: container("livenessProbe: {httpGet: {port: 80}, periodSeconds: 5}"), steps: steps(editedContainer("livenessProbe: null")),
			next: container("livenessProbe: {httpGet: {port: 80}, periodSeconds: 6}"), choose: applying(Change),
			before: lines("change "+web+".livenessProbe.httpGet.port", "change "+web+".livenessProbe.periodSeconds"), live: lines(`"port":80`, `"periodSeconds":6`),
		},
		"a key dropped from stringData goes": {
			source: secret("stringData: {old: x, keep: z}"), next: secret("stringData: {keep: z}"), before: lines("change .data.old"), live: lines(`"data":{"keep":"eg=="}`),
		},
		"a key that someone applies as stringData is never a conflict": {
			source: secret("stringData: {a: x}"),
			steps:  steps(appliedBy("tuner", secret("stringData: {a: z, b: z}")), defaulted("stringData: null, data: {a: eg==, b: eg==}")),
			before: lines("revert .data.a", "stay .data.b"), after: lines("stay .data.b"), live: lines(`"a":"eA=="`),
		},
	})
}

func TestWhatIsNoDifference(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"a quantity in another spelling": {
			source: container("resources: {limits: {memory: 1Gi, cpu: 500m}}"), next: container("resources: {limits: {memory: 1024Mi, cpu: 0.5}}"),
		},
		"null, empty and default values": {
			source: container("image: v1"), next: deployment("replicas: 1, strategy: {}, minReadySeconds: 0, " + inContainer("image: v1, args: [], env: null, stdin: false")),
		},
		"a default that somebody's update owns": {source: container("image: v1"), steps: steps(editedContainer("terminationMessagePolicy: File"))},
		"status": {
			source: container("image: v1"), steps: steps(patchedBy("operator", "status: {replicas: 3}")),
			next: manifestOf("apps/v1", "Deployment", "status: {replicas: 1}, spec: {"+inContainer("image: v1")+"}"), live: lines(`"replicas":3`),
		},
		"what the control plane adds": {
			source: container("image: v1"), steps: steps(patchedBy("kube-controller-manager", "metadata: {annotations: {deployment.kubernetes.io/revision: '2'}}")),
		},
		"the metadata of an exported manifest": {
			source: configMap("a: one"), live: lines("!exported"),
			next: "{apiVersion: v1, kind: ConfigMap, metadata: {name: sample, uid: exported, resourceVersion: exported, labels: {}}, data: {a: one}}",
		},
		"a blank for the cluster to fill": {
			source: service("type: NodePort, ports: [{port: 80}]"), steps: steps(defaulted("spec: {clusterIP: 10.0.0.1, ports: [{port: 80, nodePort: 30000}]}")),
			next: service(`type: NodePort, clusterIP: "", ports: [{port: 80, nodePort: 0}]`), live: lines("10.0.0.1", "30000"),
		},
		"line breaks in base64": {source: secret("data: {a: b25l}"), next: secret(`data: {a: "b2\n5l\n"}`)},
		"a webhook's rewrite of a field that nobody has touched": {
			source: container("image: v1"), steps: steps(defaulted("spec: {" + inContainer("image: mirror/v1") + "}")),
		},
	})
}

func TestOrder(t *testing.T) {
	const initContainers = ".spec.template.spec.initContainers"
	swapped := edited("spec: {" + inPod("$setElementOrder/initContainers: [{name: b}, {name: a}]") + "}")
	ordered := deployment(inPod("initContainers: [{name: a}, {name: b}]"))
	runScenarios(t, map[string]scenario{
		"variables that refer to each other follow the source": {
			source: container(`env: [{name: B, value: "$(A)"}, {name: A}]`), next: container(`env: [{name: A}, {name: B, value: "$(A)"}]`),
			before: lines("change " + env), live: lines(`[{"name":"A"},{"name":"B"`),
		},
		"init containers that were swapped by hand": {
			source: ordered, steps: steps(swapped), before: lines("revert " + initContainers), live: lines(`[{"name":"a"},{"name":"b"}]`),
		},
		"they stay swapped with self-heal off": {
			source: ordered, steps: steps(swapped), choose: applying(Change),
			before: lines("revert " + initContainers), after: lines("revert " + initContainers), live: lines(`[{"name":"b"},{"name":"a"}]`),
		},
		"and under an ignore rule": {
			source: ordered, steps: steps(swapped, ignoring("jsonPointers: [/spec/template/spec/initContainers]")),
			before: lines("ignored " + initContainers), after: lines("ignored " + initContainers), live: lines(`[{"name":"b"},{"name":"a"}]`),
		},
		"an atomic list": {source: container("args: [a, b]"), steps: steps(editedContainer("args: [b, a]")), before: lines("revert " + web + ".args"), live: lines(`["a","b"]`)},
	})
}

func TestWithSelfHealOff(t *testing.T) {
	source := func(replicas, image string) string {
		return deployment("replicas: " + replicas + ", " + inContainer("image: "+image+", args: [a], env: [{name: A, value: a}, {name: B, value: b}]"))
	}
	hotfix := editedContainer("image: hotfix, args: null, env: [{name: B, $patch: delete}]")
	reverts := lines("revert "+web+".args", "revert "+env+`[name="B"].value`, "revert "+image)
	withoutHealing := func(source string) step { return func(o *liveObject) { o.sync(source, applying(Change)) } }
	var firstAnnotation string
	runScenarios(t, map[string]scenario{
		"a hotfix survives revisions of other fields": {
			source: source("1", "v1"), steps: steps(hotfix, withoutHealing(source("2", "v1"))), next: source("3", "v1"), choose: applying(Change),
			before: append(lines("change .spec.replicas"), reverts...), after: reverts,
			live: lines(`"replicas":3`, "hotfix", "!args", `"env":[{"name":"A","value":"a"}]`),
		},
		"a revision of that very field ends it": {
			source: source("1", "v1"), steps: steps(hotfix, withoutHealing(source("2", "v1"))), next: source("2", "v2"), choose: applying(Change),
			before: lines(reverts[0], reverts[1], "change "+image), after: reverts[:2], live: lines(`"image":"v2"`),
		},
		"a change that was left is still a change": {
			source: configMap("a: one"), next: configMap("a: two"), choose: applying(),
			before: lines("change .data.a"), after: lines("change .data.a"), live: lines(`"a":"one"`),
		},
		"kubectl rollout undo, which brings an older annotation back, is a hotfix": {
			source: container("image: v1"), next: container("image: v2"), choose: applying(Change),
			steps: steps(
				func(o *liveObject) { firstAnnotation = annotation(o.content, cluster.AnnotationApplied) },
				synced(container("image: v2")),
				func(o *liveObject) {
					edited(fmt.Sprintf("metadata: {annotations: {%s: %q}}, spec: {%s}", cluster.AnnotationApplied, firstAnnotation, inContainer("image: v1")))(o)
				},
			),
			before: lines("revert " + image), after: lines("revert " + image), live: lines(`"image":"v1"`),
		},
	})
}

func TestAReplacedObjectIsAHotfixOnlyIfTheSourceIsUnchanged(t *testing.T) {
	for replaced, want := range map[bool]string{true: "revert .data.a", false: "change .data.a"} {
		o, source := scenario{source: configMap("a: one"), steps: steps(edited("metadata: {annotations: null}, data: {a: hotfix}"))}.play(t)
		o.in.Replaced = replaced
		wantFates(t, fmt.Sprint("with Replaced ", replaced), o.compare(source, nil), lines(want))
	}
}

func TestReplicas(t *testing.T) {
	unknown := func(o *liveObject) { o.in.AutoscalersUnknown = true }
	eight, none := deployment("replicas: 8, paused: true"), deployment("paused: true")
	conflict, revert := lines("conflict .spec.replicas"), lines("revert .spec.replicas")
	runScenarios(t, map[string]scenario{
		"kubectl scale is reverted":                 {source: eight, steps: steps(scaledBy("kubectl", "5")), before: revert, live: lines(`"replicas":8`)},
		"an autoscaler's count is left":             {source: eight, steps: steps(autoscaled, scaledBy("kube-controller-manager", "5")), before: conflict, after: conflict, live: lines(`"replicas":5`)},
		"dropping them is a change":                 {source: eight, next: none, before: lines("change .spec.replicas"), live: lines("!replicas")},
		"unless an autoscaler takes over":           {source: eight, steps: steps(autoscaled), next: none, live: lines(`"replicas":8`)},
		"a scale by a program may be one":           {source: eight, steps: steps(unknown, scaledBy("keda", "5")), before: conflict, after: conflict, live: lines(`"replicas":5`)},
		"a scale by kubectl is never taken for one": {source: eight, steps: steps(unknown, scaledBy("kubectl", "5")), before: revert},
	})
}

func TestAServiceKeepsWhatWasAllocatedWhileItsTypeNeedsIt(t *testing.T) {
	const nodePort = `.spec.ports[port=80,protocol="TCP"].nodePort`
	allocate := defaulted("spec: {ports: [{port: 80, nodePort: 30000}]}")
	for name, s := range map[string]scenario{
		"node ports go with the type": {
			source: service("type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]"), next: service("ports: [{port: 80}]"),
			steps:  steps(allocate, defaulted("spec: {healthCheckNodePort: 30001}")),
			before: lines("change .spec.externalTrafficPolicy", "change .spec.healthCheckNodePort", "change "+nodePort, "change .spec.type"),
		},
		"so do addresses": {
			source: service("ports: [{port: 80}]"), steps: steps(defaulted("spec: {type: ClusterIP, clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1]}")),
			next:   service("type: ExternalName, externalName: example.com, ports: [{port: 80}]"),
			before: lines("change .spec.clusterIP", "change .spec.clusterIPs", "change .spec.externalName", "change .spec.type"),
		},
		"they share the fate of a type that was changed by hand": {
			source: service("type: ClusterIP, ports: [{port: 80}]"), steps: steps(edited("spec: {type: NodePort}"), allocate),
			before: lines("revert "+nodePort, "revert .spec.type"),
		},
		"an address that the source stops naming is kept": {source: service("clusterIP: 10.0.0.1, ports: [{port: 80}]"), next: service("ports: [{port: 80}]")},
		"so is a node port": {source: service("type: NodePort, ports: [{port: 80, nodePort: 30000}]"), next: service("type: NodePort, ports: [{port: 80}]")},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := s.play(t)
			wantFates(t, "by the local method", o.compare(next, nil), s.before)
		})
	}
}

func TestHowAnotherControllersApplyRemovesFields(t *testing.T) {
	const controller = "controller"
	under := func(semantics ApplySemantics) step {
		return func(o *liveObject) { o.in.Manager, o.in.Record, o.in.ApplySemantics = controller, "", &semantics }
	}
	clientSide, stripsKubectl := under(ApplySemantics{ClientSide: true}), under(ApplySemantics{StripsKubectl: true})
	one, users := configMap("a: one"), instance("users: [{name: a}]")
	addUser := patchedBy("operator", "spec: {users: [{name: a}, {name: b, role: admin}]}")
	selects, addKey := service("selector: {app: web}"), edited("spec: {selector: {x: added}}")
	unlimited, limit := container("resources: {limits: null, requests: {cpu: 1m}}"), editedContainer("resources: {limits: {memory: 2Gi}, requests: {cpu: 1m}}")
	const memory = `.spec.template.spec.containers[name="web"].resources.limits.memory`
	helm3 := func(source string) step { return under(ApplySemantics{Previous: kubetest.Content(t, source)}) }
	helm4, uncounted, noPort := under(ApplySemantics{SendsNulls: true}), deployment("paused: true, replicas: null"), service("ports: [{port: 80, protocol: TCP, nodePort: null}]")
	for name, s := range map[string]scenario{
		"a key added to an atomic map stays client-side": {
			steps: steps(clientSide, appliedClientSide(controller, selects), addKey), next: selects, before: lines("stay .spec.selector.x"),
		},
		"and under Helm 3": {
			steps: steps(helm3(selects), createdBy(controller, selects), addKey), next: selects, before: lines("stay .spec.selector.x"),
		},
		"but not server-side": {
			steps: steps(helm4, appliedBy(controller, selects), addKey), next: selects, before: lines("change .spec.selector"),
		},
		"a key that the source drops from an atomic map goes": {
			steps: steps(clientSide, appliedClientSide(controller, service("selector: {app: web, x: old}"))), next: selects, before: lines("change .spec.selector"),
		},
		"a changed key of an atomic map is put back": {
			steps: steps(clientSide, appliedClientSide(controller, selects), edited("spec: {selector: {app: other}}")), next: selects, before: lines("change .spec.selector"),
		},
		"a null removes what is beneath it client-side": {
			steps: steps(clientSide, appliedClientSide(controller, unlimited), limit), next: unlimited, before: lines("change " + memory),
		},
		"as it does under Helm 3": {
			steps: steps(helm3(unlimited), createdBy(controller, unlimited), limit), next: unlimited, before: lines("change " + memory),
		},
		"but not an allocated value": {
			steps: steps(clientSide, appliedClientSide(controller, noPort), defaulted("spec: {ports: [{port: 80, protocol: TCP, nodePort: 30080}]}")), next: noPort,
		},
		"server-side, a null leaves a map's entries": {
			steps: steps(helm4, appliedBy(controller, unlimited), limit), next: unlimited, before: lines("stay " + memory),
		},
		"and removes a single value": {
			steps: steps(helm4, appliedBy(controller, uncounted), edited("spec: {replicas: 2}")), next: uncounted, before: lines("change .spec.replicas"),
		},
		"client-side apply removes what the last manifest had": {
			steps: steps(clientSide, appliedClientSide(controller, configMap("a: one, b: one"))), next: one, before: lines("change .data.b"),
		},
		"and leaves what was added": {
			steps: steps(clientSide, appliedClientSide(controller, one), edited("data: {b: added}")), next: one, before: lines("stay .data.b"),
		},
		"but replaces a custom resource's list whole": {
			steps: steps(clientSide, appliedClientSide(controller, users), addUser), next: users, before: lines(`change .spec.users[name="b"].role`),
		},
		"server-side apply merges that list": {
			steps: steps(under(ApplySemantics{}), appliedBy(controller, users), addUser), next: users, before: lines(`stay .spec.users[name="b"].role`),
		},
		"Flux removes what only kubectl owns, and leaves what others added": {
			steps: steps(stripsKubectl, appliedBy(controller, one), edited("data: {b: added}"), patchedBy("operator", "data: {c: added}")), next: one,
			before: lines("change .data.b", "stay .data.c"),
		},
		"it leaves what kubectl set through a subresource": {
			steps: steps(stripsKubectl, appliedBy(controller, deployment("paused: true")), scaledBy("kubectl", "5")), next: deployment("paused: true"),
			before: lines("stay .spec.replicas"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := s.play(t)
			wantFates(t, "by the local method", o.compare(next, nil), s.before)
			wantFates(t, "by a dry run", o.compare(next, o.dryRun), s.before)
		})
	}
}
