package engine

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// story is what happens to one object, called NAME, between two syncs.
type story struct {
	name string
	// source is synced, and then replaced by next, if that is set. Its first object is the story's.
	source, next string
	// patch is an edit by kubectl; applied is what the manager tuner applies, and tuned what it patches.
	patch, applied, tuned string
	// rule completes an ignore rule for the object.
	rule string
	// before and after are the fates around the second sync, and live is as for wantLive.
	before, after, live []string
}

func lines(all ...string) []string { return all }

// tell plays all stories in one app, for someone who may write and someone who may only look.
func (b *bench) tell(stories []story) {
	named := func(i int, text string) string {
		return strings.ReplaceAll(text, "NAME", fmt.Sprintf("%s-%d", b.ns, i))
	}
	var first, second []string
	var ids []ObjectID
	rules := "  ignoreDifferences:\n"
	for i, s := range stories {
		file := fmt.Sprintf("shop/%d.yaml", i)
		first, second = append(first, file, named(i, s.source)), append(second, file, named(i, cmp.Or(s.next, s.source)))
		object := parseManifest(b.t, strings.Split(named(i, s.source), "---\n")[0])
		id := ObjectID{Group: object.GroupVersionKind().Group, Kind: object.GetKind(), Name: object.GetName()}
		if ids = append(ids, id); s.rule != "" {
			rules += fmt.Sprintf("  - {group: %q, kind: %s, name: %s, %s}\n", id.Group, id.Kind, id.Name, s.rule)
		}
	}
	b.commit(first...)
	target := b.file(b.application("shop", "shop", "") + rules)
	writer := b.start(Once, target)
	writer.do(Sync{App: b.id("shop")})
	viewer := b.startViewer(target)
	for i, s := range stories {
		if s.patch != "" {
			b.Patch(b.t, "kubectl-patch", b.ns, refOf(ids[i]), s.patch)
		}
		if s.tuned != "" {
			b.Patch(b.t, "tuner", b.ns, refOf(ids[i]), s.tuned)
		}
		b.Apply(b.t, "tuner", b.ns, named(i, s.applied))
	}
	revision := b.commit(append(second, "notes.txt", "second")...)
	b.reread(writer, revision)
	b.reread(viewer, revision)
	verdicts := func() (all [][2]*Resource) {
		for _, id := range ids {
			all = append(all, [2]*Resource{b.judged(writer, id.Kind+"/"+id.Name), b.judged(viewer, id.Kind+"/"+id.Name)})
		}
		return all
	}
	before := verdicts()
	b.syncLeavingConflicts(writer)
	after := verdicts()
	for i, s := range stories {
		b.t.Run(s.name, func(t *testing.T) {
			for who, method := range []Method{Server, Local} {
				wantFates(t, before[i][who], s.before...)
				wantFates(t, after[i][who], s.after...)
				if before[i][who].Method != method || after[i][who].OwnershipOnly {
					t.Errorf("the method is %s, want %s; still to be written: %t", before[i][who].Method, method, after[i][who].OwnershipOnly)
				}
			}
			b.wantLive(t, refOf(ids[i]), s.live...)
		})
	}
}

func statefulSet(size, image string) string {
	return manifestOfKind("apps/v1", "StatefulSet", "NAME", `spec: {replicas: 0, selector: {matchLabels: {app: NAME}},
  template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: main, image: "`+image+`"}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: `+size+`}}}}]}`)
}

func TestAListThatIsShownWholeLosesNoDefault(t *testing.T) {
	b := newBench(t)
	store := func(size string) string { return strings.ReplaceAll(statefulSet(size, "db:1"), "NAME", "db") }
	b.commit("shop/db.yaml", store("1Gi"))
	b.start(Once, b.shop("")).do(Sync{App: b.id("shop")})
	b.commit("shop/db.yaml", store("2Gi"))
	for rule, fate := range map[string]string{"": "change", "  ignoreDifferences: [{group: apps, kind: StatefulSet, jsonPointers: [/spec/volumeClaimTemplates]}]\n": "ignored"} {
		resource := b.judged(b.start(Once, b.file(b.application("shop", "shop", "")+rule)), "StatefulSet/db")
		if len(resource.Fields) != 1 || resource.Fields[0].Path != ".spec.volumeClaimTemplates" || string(resource.Fields[0].Fate) != fate {
			t.Fatalf("want the templates alone, as %s; got %+v", fate, resource.Fields)
		}
		live, desired := fmt.Sprint(resource.Fields[0].Live), fmt.Sprint(resource.Fields[0].Desired)
		if strings.Replace(live, "1Gi", "2Gi", 1) != desired {
			t.Errorf("%s: more than the size differs:\n%s\n%s", fate, live, desired)
		}
	}
}

func TestEveryDifferingFieldHasItsFateByBothMethods(t *testing.T) {
	b := newBench(t)
	instances := b.installInstances()
	instance := func(spec string) string { return manifestOfKind(instances, "Instance", "NAME", "spec: {"+spec+"}") }
	web := func(spec, container string) string { return workload("NAME", spec, container) }
	secret := func(body string) string { return manifestOfKind("v1", "Secret", "NAME", body) }
	service := func(spec string) string { return manifestOfKind("v1", "Service", "NAME", "spec: {"+spec+"}") }
	policy := func(rules string) string {
		return manifestOfKind("networking.k8s.io/v1", "NetworkPolicy", "NAME", "spec: {podSelector: {}, ingress: [{}], "+rules+"}")
	}
	withAccount := func(entry string) string {
		return strings.Replace(web("", ""), "{containers:", "{"+entry+", containers:", 1)
	}
	claim := func(entry string) string {
		return manifestOfKind("v1", "PersistentVolumeClaim", "NAME", "spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, "+entry+"}")
	}
	metric := func(name string) string {
		return "{type: Resource, resource: {name: " + name + ", target: {type: Utilization, averageUtilization: 70}}}"
	}
	const reference = "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"
	const side, nodePort = `.spec.template.spec.containers[name="side"]`, `.spec.ports[port=80,protocol="TCP"].nodePort`
	image, env := mainContainer+".image", mainContainer+".env"
	b.tell([]story{
		{
			name: "a changed source is a change", source: configMap("NAME", "a: one, b: one"), next: configMap("NAME", "a: two, c: one"),
			before: lines("change .data.a", "change .data.b", "change .data.c"), live: lines(`"data":{"a":"two","c":"one"}`),
		},
		{
			name: "an edit or a removal by hand is reverted", source: configMap("NAME", "a: one, b: one"), patch: "data: {a: edited, b: null}",
			before: lines("revert .data.a", "revert .data.b"), live: lines(`"data":{"a":"one","b":"one"}`),
		},
		{
			name: "another applier's field is left in conflict while the rest applies", source: configMap("NAME", "a: one, b: one"),
			applied: configMap("NAME", "a: tuned"), next: configMap("NAME", "a: one, b: two"),
			before: lines("conflict .data.a", "change .data.b"), after: lines("conflict .data.a"), live: lines(`"data":{"a":"tuned","b":"two"}`),
		},
		{
			name: "a conflict ends when the source drops the field", source: configMap("NAME", "a: one, b: one"),
			applied: configMap("NAME", "a: tuned"), next: configMap("NAME", "b: one"),
			before: lines("stay .data.a"), after: lines("stay .data.a"), live: lines(`"a":"tuned"`),
		},
		{
			name: "an added variable and a restart stamp stay", source: web("", ""), next: web("", `image: "web:2"`),
			patch:  `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}, spec: {containers: [{name: main, env: [{name: TRACE, value: "1"}]}]}}}`,
			before: lines("stay .spec.template.metadata.annotations.kubectl.kubernetes.io/restartedAt", "stay "+env+`[name="TRACE"].value`, "change "+image),
			after:  lines("stay .spec.template.metadata.annotations.kubectl.kubernetes.io/restartedAt", "stay "+env+`[name="TRACE"].value`),
			live:   lines("TRACE", "restartedAt", "web:2"),
		},
		{
			name: "quantities spelt anew are no difference", source: web("", `resources: {limits: {cpu: 2000m, memory: 1024Mi}, requests: {cpu: 0.5}}`),
			next: web("", `resources: {limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 500m}}`),
		},
		{
			name: "null, empty and default values are no difference", source: web("", ""),
			next: strings.Replace(web("replicas: 1, strategy: {}, minReadySeconds: 0", "args: [], env: null, resources: {}, stdin: false"), "metadata: {", "metadata: {annotations: null, ", 2),
		},
		{name: "defaults in an atomic list are no difference", source: statefulSet("1024Mi", "db:1"), next: statefulSet("1Gi", "db:2"), before: lines("change " + image)},
		{
			name: "a CRD's defaults are no difference", source: instance("size: 1, tier: basic, rules: [{from: a, allow: true}], backup: {days: 7}"),
			next: instance("size: 1, rules: [{from: a}]"), live: lines(`"tier":"basic"`),
		},
		{
			name: "an autoscaler's metrics are no difference", source: autoscalerFor("NAME", "metrics: ["+metric("cpu")+", "+metric("memory")+"]"),
			next: autoscalerFor("NAME", "minReplicas: 1, metrics: ["+metric("cpu")+", "+metric("memory")+"]"),
		},
		{
			name: "a keyed list's new order is a change", source: instance("users: [{name: a}, {name: b}]"), next: instance("users: [{name: b}, {name: a}]"),
			before: lines("change .spec.users"), live: lines(`"users":[{"name":"b"`),
		},
		{
			name: "another's reordering is no difference, and is kept", source: web("", "env: [{name: A}, {name: B}]"), patch: containerPatch("$setElementOrder/env: [{name: B}, {name: A}]"),
			next: web("replicas: 2", "env: [{name: A}, {name: B}]"), before: lines("change .spec.replicas"), live: lines(`[{"name":"B"},{"name":"A"}]`),
		},
		{
			name: "an emptied section stays, empty", source: instance("size: 1, free: {a: {b: 1}}, users: [{name: a}]"), next: instance("size: 2, free: {a: {}}, users: []"),
			before: lines("change .spec.free.a.b", "change .spec.size", `change .spec.users[name="a"].name`), live: lines(`"free":{"a":{}}`, `"users":[]`, `"size":2`),
		},
		{name: "or gets its defaults", source: instance("replica: {lag: 6}"), next: instance("replica: {}"), before: lines("change .spec.replica.lag"), live: lines(`"replica":{"lag":5}`)},
		{name: "also those that it had", source: instance("replica: {lag: 5}"), next: instance("replica: {}"), live: lines(`"replica":{"lag":5}`)},
		{
			name: "null keeps a nullable field from its default", source: instance("size: 1, retention: {}"), next: instance("size: 1, note: null, retention: {expiry: null, tiers: null}"),
			before: lines("change .spec.retention.expiry", "change .spec.retention.tiers"), live: lines(`"retention":{"expiry":null,"tiers":null}`, `"note":null`),
		},
		{
			name: "a pull policy follows its image", source: web("", ""), next: web("", "image: web"),
			before: lines("change "+image, "change "+mainContainer+".imagePullPolicy"), live: lines(`"imagePullPolicy":"Always"`),
		},
		{
			name: "a policy's types follow its new egress rules", source: policy(""), next: policy("egress: [{}]"),
			before: lines("change .spec.egress", "change .spec.policyTypes"), live: lines(`"policyTypes":["Ingress","Egress"]`),
		},
		{
			name: "and dropped ones", source: policy("egress: [{}]"), next: policy(""),
			before: lines("change .spec.egress", "change .spec.policyTypes"), live: lines(`"policyTypes":["Ingress"]`),
		},
		{
			name: "a target port follows its port", source: service("ports: [{name: http, port: 80}]"), next: service("ports: [{name: http, port: 81}]"),
			before: lines(`change .spec.ports[port=80,protocol="TCP"].name`, `change .spec.ports[port=81,protocol="TCP"].name`), live: lines(`"targetPort":81`, `!"targetPort":80`),
		},
		{
			name: "a dropped IP family policy stays", source: service("ipFamilyPolicy: PreferDualStack, ports: [{port: 80}]"), next: service("ports: [{port: 80}]"),
			before: lines("stay .spec.ipFamilyPolicy"), after: lines("stay .spec.ipFamilyPolicy"), live: lines("PreferDualStack"),
		},
		{
			name: "control characters arrive as written", source: configMap("NAME", `a: "x\x85y"`), next: configMap("NAME", `a: "x\x85y", b: "\x7f\x80\uffff"`),
			before: lines("change .data.b"), live: lines("x\u0085y", "\x7f\u0080\uffff"),
		},
		{
			name: "the order of variables that refer to each other is one", source: web("", `env: [{name: B, value: "$(A)"}, {name: A}]`),
			next: web("", `env: [{name: A}, {name: B, value: "$(A)"}]`), before: lines("change " + env), live: lines(`[{"name":"A"},{"name":"B"`),
		},
		{name: "the order of args is one", source: web("", "args: [a, b]"), patch: containerPatch("args: [b, a]"), before: lines("revert " + mainContainer + ".args"), live: lines(`["a","b"]`)},
		{
			name: "a key dropped from stringData goes", source: secret("stringData: {old: x, keep: z}"), next: secret("stringData: {keep: z}"),
			before: lines("change .data.old"), live: lines(`"data":{"keep":"eg=="}`),
		},
		{
			name: "a change in content without a schema shows", source: instance(`free: {image: "db:1", nested: {list: [1]}}`), next: instance(`free: {image: "db:2", nested: {list: [1]}}`),
			before: lines("change .spec.free.image"), live: lines("db:2"),
		},
		{
			name: "a section that became a single value is one field", source: instance("free: {a: {b: 1}, c: 1}"), patch: "spec: {free: {a: 1, c: {d: 1}}}",
			before: lines("revert .spec.free.a", "revert .spec.free.c"), live: lines(`"free":{"a":{"b":1},"c":1}`),
		},
		{
			name: "a removed probe comes back whole with a change to part of it", source: web("", "livenessProbe: {httpGet: {port: 80}, periodSeconds: 5}"),
			patch: containerPatch("livenessProbe: null"), next: web("", "livenessProbe: {httpGet: {port: 80}, periodSeconds: 6}"),
			before: lines("change "+mainContainer+".livenessProbe.httpGet.port", "change "+mainContainer+".livenessProbe.periodSeconds"), live: lines(`"periodSeconds":6`),
		},
		{
			name: "one port may serve TCP and UDP", source: service("ports: [{name: tcp, port: 53}]"), next: service("ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]"),
			before: lines(`change .spec.ports[port=53,protocol="UDP"].name`), live: lines("UDP", "TCP"),
		},
		{
			name: "a port renumbered by hand gives way", source: service("ports: [{name: http, port: 80}]"), patch: "spec: {ports: [{port: 80, $patch: delete}, {name: http, port: 81}]}",
			before: lines(`revert .spec.ports[port=80,protocol="TCP"].name`, `revert .spec.ports[port=81,protocol="TCP"].name`), live: lines(`"ports":[{"name":"http","port":80,`, `!"port":81`),
		},
		{
			name: "so does one without a name", source: service("ports: [{port: 80, targetPort: 8}]"), patch: "spec: {ports: [{port: 80, $patch: delete}, {port: 81, targetPort: 8}]}",
			before: lines(`revert .spec.ports[port=80,protocol="TCP"].targetPort`, `revert .spec.ports[port=81,protocol="TCP"].targetPort`), live: lines(`"ports":[{"port":80,`, `!"port":81`),
		},
		{
			name: "a switch to Recreate clears the defaulted rollingUpdate", source: web("", ""), next: web("strategy: {type: Recreate}", ""),
			before: lines("change .spec.strategy.type"),
			live:   lines(`"strategy":{"type":"Recreate"}`),
		},
		{
			name: "a switch to Recreate by hand is reverted", source: web("strategy: {rollingUpdate: {maxSurge: 2}}", ""), patch: "spec: {strategy: {type: Recreate, rollingUpdate: null}}",
			before: lines("revert .spec.strategy.rollingUpdate.maxSurge", "revert .spec.strategy.type"), live: lines(`"maxSurge":2`, "!Recreate"),
		},
		{
			name: "a dropped service account really goes", source: withAccount("serviceAccountName: admin"), next: web("", ""),
			before: lines("change .spec.template.spec.serviceAccountName"), live: lines("!admin"),
		},
		{
			name: "so does one that is set to nothing", source: withAccount("serviceAccountName: admin"), next: withAccount(`serviceAccountName: ""`),
			before: lines("change .spec.template.spec.serviceAccountName"), live: lines("!admin"),
		},
		{
			name: "an account changes under its older name too", source: withAccount("serviceAccount: admin"), next: withAccount("serviceAccount: guest"),
			before: lines("change .spec.template.spec.serviceAccountName"), live: lines("!admin", "guest"),
		},
		{
			name: "a blank for the cluster to fill is no difference", source: service(`type: NodePort, ports: [{port: 80}]`),
			next: service(`type: NodePort, clusterIP: "", ports: [{port: 80, nodePort: 0}]`),
		},
		{
			name: "nor is a claim's", source: claim(`volumeName: ""`), tuned: "spec: {volumeName: bound}", next: claim(`volumeName: ""`),
			before: lines("stay .spec.volumeName"), after: lines("stay .spec.volumeName"), live: lines(`"volumeName":"bound"`),
		},
		{
			name: "a new section of nothing but defaults is a change", source: instance("size: 1"), next: instance("size: 1, replica: {lag: 5}"),
			before: lines("change .spec.replica.lag"), live: lines(`"lag":5`),
		},
		{name: "so is a new empty one", source: instance("size: 1"), next: instance("size: 1, replica: {}"), before: lines("change .spec.replica"), live: lines(`"lag":5`)},
		{name: "so is dropping it", source: instance("size: 1, replica: {}"), next: instance("size: 1"), before: lines("change .spec.replica"), live: lines("!lag")},
		{
			name: "a value that displaced valueFrom is removed first", source: web("", reference), patch: containerPatch("env: [{name: A, value: fixed, valueFrom: null}]"),
			before: lines("revert "+env+`[name="A"].value`, "revert "+env+`[name="A"].valueFrom.fieldRef`), live: lines("fieldRef", "!fixed"),
		},
		{
			name: "dropping replicas warns of the fall to one", source: web("replicas: 8", ""), next: web("", ""),
			before: lines("change .spec.replicas"), live: lines(`"replicas":1`),
		},
		{
			name: "replicas handed to an autoscaler are kept", source: web("replicas: 8", ""), next: web("", "") + "---\n" + autoscalerFor("NAME", ""),
			live: lines(`"replicas":8`),
		},
		{
			name: "a pointer binds the apply", source: web("replicas: 2", ""), patch: "spec: {replicas: 5}", next: web("replicas: 2", `image: "web:2"`), rule: "jsonPointers: [/spec/replicas]",
			before: lines("ignored .spec.replicas", "change "+image), after: lines("ignored .spec.replicas"), live: lines(`"replicas":5`, "web:2"),
		},
		{
			name: "an ignored field that we own alone keeps its value", source: web("replicas: 5", ""), next: web("", `image: "web:2"`), rule: "jsonPointers: [/spec/replicas]",
			before: lines("ignored .spec.replicas", "change "+image), after: lines("ignored .spec.replicas"), live: lines(`"replicas":5`, "web:2"),
		},
		{
			name: "an ignored immutable field does not stop the rest", source: statefulSet("1Gi", "db:1"), next: statefulSet("2Gi", "db:2"), rule: "jsonPointers: [/spec/volumeClaimTemplates]",
			before: lines("change "+image, "ignored .spec.volumeClaimTemplates"), after: lines("ignored .spec.volumeClaimTemplates"), live: lines("1Gi", "db:2"),
		},
		{
			name: "a manager's name binds the apply", source: web("", ""), tuned: containerPatch(`image: "web:9"`), next: web("replicas: 2", ""), rule: "managedFieldsManagers: [tuner]",
			before: lines("change .spec.replicas", "ignored "+image), after: lines("ignored " + image), live: lines(`"replicas":2`, "web:9"),
		},
		{
			name: "an expression binds the apply", source: web("", "env: [{name: A, value: a}, {name: B, value: b}]"), patch: containerPatch("env: [{name: A, value: x}, {name: B, value: x}]"),
			rule:   `jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.name == "B")']`,
			before: lines("revert "+env+`[name="A"].value`, "ignored "+env+`[name="B"].value`), after: lines("ignored " + env + `[name="B"].value`),
			live: lines(`{"name":"A","value":"a"},{"name":"B","value":"x"}`),
		},
		{
			name: "an ignored field that was removed stays away", source: configMap("NAME", "a: one, b: one"), patch: "data: {a: null}", next: configMap("NAME", "a: one, b: two"),
			rule: "jsonPointers: [/data/a]", before: lines("ignored .data.a", "change .data.b"), after: lines("ignored .data.a"), live: lines(`"data":{"b":"two"}`),
		},
		{
			name: "a dropped container goes with its ignored fields", rule: "jqPathExpressions: ['.spec.template.spec.containers[].resources']",
			source: web("", "image: 'web:1'}, {name: side, image: side, resources: {limits: {cpu: 1}}"), next: web("", ""),
			before: lines("change "+side+".image", "change "+side+".resources.limits.cpu"), live: lines("!side"),
		},
		{
			name: "so does a dropped probe", rule: "jqPathExpressions: ['.spec.template.spec.containers[].livenessProbe.periodSeconds']",
			source: web("", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}"), next: web("", ""),
			before: lines("change "+mainContainer+".livenessProbe.periodSeconds", "change "+mainContainer+".livenessProbe.tcpSocket.port"), live: lines("!livenessProbe"),
		},
		{
			name: "a dropped item that is ignored whole stays", rule: `jqPathExpressions: ['.spec.template.spec.containers[].env[] | select(.name == "B") | .value']`,
			source: web("", "env: [{name: B, value: b}]"), next: web("", ""),
			before: lines("ignored " + env + `[name="B"].value`), after: lines("ignored " + env + `[name="B"].value`), live: lines(`{"name":"B","value":"b"}`),
		},
		{
			name: "a Secret's keys that someone applies as stringData are seen", source: secret("stringData: {a: x}"), applied: secret("stringData: {a: z, b: z}"),
			before: lines("revert .data.a", "stay .data.b"), after: lines("stay .data.b"), live: lines(`"a":"eA=="`),
		},
		{
			name: "and are covered by their manager's name", source: secret("stringData: {a: x}"), applied: secret("stringData: {a: z}"), next: secret("stringData: {a: x, b: x}"),
			rule: "managedFieldsManagers: [tuner]", before: lines("ignored .data.a", "change .data.b"), after: lines("ignored .data.a"), live: lines(`"a":"eg=="`),
		},
		{
			name: "node ports go with a Service's type", source: service("type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]"), next: service("ports: [{port: 80}]"),
			before: lines("change .spec.externalTrafficPolicy", "change .spec.healthCheckNodePort", "change "+nodePort, "change .spec.type"), live: lines("!odePort"),
		},
		{
			name: "so do its addresses", source: service("ports: [{port: 80}]"), next: service("type: ExternalName, externalName: example.com, ports: [{port: 80}]"),
			before: lines("change .spec.clusterIP", "change .spec.clusterIPs", "change .spec.externalName", "change .spec.ipFamilies", "change .spec.type"), live: lines("!clusterIP"),
		},
		{
			name: "they share the fate of a type that was changed by hand", source: service("type: ClusterIP, ports: [{port: 80}]"), patch: "spec: {type: NodePort}",
			before: lines("revert "+nodePort, "revert .spec.type"), live: lines("!nodePort"),
		},
		{
			name: "a rule reaches into an atomic list", source: web("", "args: [a, b]"), patch: containerPatch("args: [a, x]"), next: web("", "args: [c, b]"),
			rule:   "jsonPointers: [/spec/template/spec/containers/0/args/1]",
			before: lines("change "+mainContainer+".args", "ignored "+mainContainer+".args[1]"), after: lines("ignored " + mainContainer + ".args[1]"), live: lines(`["c","x"]`),
		},
		{
			name: "a rule finds a Secret's key where the source spells it", source: secret("stringData: {a: x}"), patch: "stringData: {a: z}", rule: "jsonPointers: [/stringData/a]",
			before: lines("ignored .data.a"), after: lines("ignored .data.a"), live: lines(`"a":"eg=="`),
		},
	})
}
