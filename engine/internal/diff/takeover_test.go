package diff

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestAdoption(t *testing.T) {
	const kubectl = "kubectl-client-side-apply"
	one, both := configMap("a: one"), configMap("a: one, b: one")
	probed := container("image: v1, livenessProbe: {httpGet: {port: 80}}")
	claim := func(entry string) string {
		return manifestOf("v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], "+entry+"}")
	}
	runScenarios(t, map[string]scenario{
		"it changes no value and removes the last-applied annotation": {
			steps: steps(appliedClientSide(kubectl, both)), next: both, live: lines(`"data":{"a":"one","b":"one"}`, record, "!"+LastApplied),
		},
		"a field of the last manifest goes, and one added by hand stays": {
			steps: steps(appliedClientSide(kubectl, both), edited("data: {c: added}")), next: one,
			before: lines("change .data.b", "stay .data.c"), after: lines("stay .data.c"), live: lines(`"data":{"a":"one","c":"added"}`),
		},
		"a field that a later revision drops goes too": {
			steps: steps(appliedClientSide(kubectl, both), synced(both)), next: one, before: lines("change .data.b"), live: lines(`"data":{"a":"one"}`),
		},
		"what the cluster allocated stays": {
			steps: steps(appliedClientSide(kubectl, claim("volumeName: disk, storageClassName: fast"))), next: claim(""), live: lines("disk", "fast"),
		},
		"a field shared with Helm 3 goes when it is dropped": {
			steps: steps(createdBy("helm", both), synced(both)), next: one, before: lines("change .data.b"), live: lines(`"data":{"a":"one"}`),
		},
		"a dropped probe takes along the defaults that its creator owns": {
			steps: steps(createdBy("kubectl-create", container("image: v1, livenessProbe: {httpGet: {port: 80, path: /}, periodSeconds: 10}")), synced(probed)),
			next:  container("image: v1"), before: lines("change " + web + ".livenessProbe.httpGet.port"), live: lines("!livenessProbe"),
		},
		"a field that the source never had stays": {
			steps: steps(createdBy("helm", both)), next: one, before: lines("stay .data.b"), after: lines("stay .data.b"), live: lines(`"b":"one"`),
		},
		"a field shared with Helm 4 stays": {
			steps: steps(appliedBy("helm", both), synced(both)), next: one, before: lines("stay .data.b"), after: lines("stay .data.b"), live: lines(`"b":"one"`),
		},
		"so does one shared with an operator": {
			steps: steps(createdBy("operator", both), synced(both)), next: one, before: lines("stay .data.b"), after: lines("stay .data.b"), live: lines(`"b":"one"`),
		},
		"a change to a field of Helm 4 is a conflict": {
			steps: steps(appliedBy("helm", one), synced(one)), next: configMap("a: two"),
			before: lines("conflict .data.a"), after: lines("conflict .data.a"), live: lines(`"a":"one"`),
		},
	})
}

func TestWhenAnApplyIsDueWithoutADifference(t *testing.T) {
	one := configMap("a: one")
	for name, c := range map[string]struct {
		scenario
		due bool
	}{
		"not after our own apply":         {scenario{source: one}, false},
		"for an object made by others":    {scenario{steps: steps(createdBy("helm", one)), next: one}, true},
		"for an object of another app":    {scenario{source: one, steps: steps(func(o *liveObject) { o.in.Record = "prod/reconsole.other" })}, true},
		"for a source that is spelt anew": {scenario{source: instance("size: 1"), next: instance("size: 1, tier: basic")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := c.play(t)
			if result := o.compare(next, nil); result.OwnershipOnly != c.due || len(result.Fields) > 0 {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestFieldsThatCannotStandTogether(t *testing.T) {
	const port80, port81 = `.spec.ports[port=80,protocol="TCP"]`, `.spec.ports[port=81,protocol="TCP"]`
	reference := container("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")
	variable := func(fate string) []string {
		return lines(fate+" "+env+`[name="A"].value`, fate+" "+env+`[name="A"].valueFrom.fieldRef`)
	}
	fixed := editedContainer("env: [{name: A, value: fixed, valueFrom: null}]")
	runScenarios(t, map[string]scenario{
		"a value that displaced valueFrom is removed": {source: reference, steps: steps(fixed), before: variable("revert"), live: lines("fieldRef", "!fixed")},
		"with self-heal off both are left": {
			source: reference, steps: steps(fixed), choose: applying(Change), before: variable("revert"), after: variable("revert"), live: lines("!fieldRef", "fixed"),
		},
		"another applier's value makes both a conflict": {
			source: reference, steps: steps(editedContainer("env: [{name: A, valueFrom: null}]"), appliedBy("tuner", container("env: [{name: A, value: fixed}]"))),
			before: variable("conflict"), after: variable("conflict"), live: lines("!fieldRef", "fixed"),
		},
		"a probe has one handler": {
			source: container("livenessProbe: {httpGet: {port: 80}}"), steps: steps(editedContainer("livenessProbe: {httpGet: null, tcpSocket: {port: 80}}")),
			before: lines("revert "+web+".livenessProbe.httpGet.port", "revert "+web+".livenessProbe.tcpSocket.port"), live: lines("httpGet", "!tcpSocket"),
		},
		"Recreate clears the defaulted rollingUpdate": {
			source: deployment("paused: true"), steps: steps(defaulted("spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}")),
			next: deployment("paused: true, strategy: {type: Recreate}"), before: lines("change .spec.strategy.type"), live: lines(`"strategy":{"type":"Recreate"}`),
		},
		"a switch to Recreate by hand is reverted": {
			source: deployment("strategy: {rollingUpdate: {maxSurge: 2}}"), steps: steps(edited("spec: {strategy: {type: Recreate, rollingUpdate: null}}")),
			before: lines("revert .spec.strategy.rollingUpdate.maxSurge", "revert .spec.strategy.type"), live: lines(`"maxSurge":2`, "!Recreate"),
		},
		"a port that was renumbered by hand gives way": {
			source: service("ports: [{name: http, port: 80}]"), steps: steps(edited("spec: {ports: [{port: 80, $patch: delete}, {name: http, port: 81, protocol: TCP}]}")),
			before: lines("revert "+port80+".name", "revert "+port81+".name"), live: lines(`"port":80`, `!"port":81`),
		},
		"so does one without a name": {
			source: service("ports: [{port: 80, targetPort: 8}]"), steps: steps(edited("spec: {ports: [{port: 80, $patch: delete}, {port: 81, targetPort: 8, protocol: TCP}]}")),
			before: lines("revert "+port80+".targetPort", "revert "+port81+".targetPort"), live: lines(`"port":80`, `!"port":81`),
		},
		"an added port with a name of its own stays": {
			source: service("ports: [{name: http, port: 80}]"), steps: steps(edited("spec: {ports: [{name: debug, port: 81, protocol: TCP}]}")),
			before: lines("stay " + port81 + ".name"), after: lines("stay " + port81 + ".name"), live: lines(`"port":80`, `"port":81`),
		},
		"a dropped service account takes the server's copy along": {
			source: deployment(inPod("hostname: a, serviceAccountName: admin")), steps: steps(defaulted("spec: {" + inPod("serviceAccount: admin") + "}")),
			next: deployment(inPod("hostname: a")), before: lines("change .spec.template.spec.serviceAccountName"), live: lines("!admin"),
		},
	})
}

func TestAConflictIsSharedOnlyByChoice(t *testing.T) {
	for choice, want := range map[Choice][]string{Leave: {"tuner"}, Match: {manager, "tuner"}, Apply: {manager}} {
		o, source := scenario{source: configMap("a: one"), steps: steps(appliedBy("tuner", configMap("a: tuned")))}.play(t)
		o.sync(source, func(Field) Choice { return choice })
		var got []string
		for _, claim := range o.prepare(source).claims.On(fields.Named("data", "a")) {
			got = append(got, claim.Manager)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("after choice %d the owners are %q, want %q", choice, got, want)
		}
	}
}

func TestRemovingAFieldThatStays(t *testing.T) {
	for name, c := range map[string]struct {
		scenario
		// removals are those of the first field, and live is the object after the last of them.
		removals []string
	}{
		"a key goes alone": {
			scenario{source: configMap("a: one"), steps: steps(edited("data: {b: added}")), live: lines(`"data":{"a":"one"}`)}, lines(".data.b"),
		},
		"a list item goes with its last field": {
			scenario{source: container("env: [{name: A}]"), steps: steps(editedContainer("env: [{name: B, value: b}]")), live: lines(`"env":[{"name":"A"}]`)},
			lines(env + `[name="B"]`),
		},
		"the parts around it follow, narrowest first": {
			scenario{source: container("image: v1"), steps: steps(editedContainer("livenessProbe: {httpGet: {port: 80}, periodSeconds: 5}")), live: lines("!livenessProbe")},
			lines(web+".livenessProbe.httpGet.port", web+".livenessProbe.httpGet", web+".livenessProbe"),
		},
		"but not a part that has an ignored field": {
			scenario{source: instance("size: 1"), steps: steps(edited("spec: {free: {a: 1, b: 1}}"), ignoring("jsonPointers: [/spec/free/b]")), live: lines(`"free":{"b":1}`)},
			lines(".spec.free.a"),
		},
		"a section of the source is kept empty": {
			scenario{source: instance("replica: {}"), steps: steps(edited("spec: {replica: {lag: 1}}")), live: lines(`"replica":{}`)}, lines(".spec.replica.lag"),
		},
		"a service account takes the server's copy along": {
			scenario{source: container("image: v1"), steps: steps(edited("spec: {" + inPod("serviceAccountName: admin, serviceAccount: admin") + "}")), live: lines("!admin")},
			lines(".spec.template.spec.serviceAccountName"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, source := c.play(t)
			defaulted("metadata: {resourceVersion: '7'}")(o)
			differing := o.compare(source, nil).Fields
			paths := o.prepare(source).Removals(differing[0], differing)
			if got := spell(paths); !slices.Equal(got, c.removals) {
				t.Fatalf("got %q, want %q", got, c.removals)
			}
			patch, err := RemovalPatch(kubetest.ObjectOf(t, o.content), kubetest.Content(t, source), paths[len(paths)-1:])
			kubetest.Must(t, err)
			if version, _ := fields.Get(kubetest.Content(t, string(patch)), fields.Named("metadata", "resourceVersion")); version != "7" {
				t.Errorf("the patch is not tied to the version that was seen: %s", patch)
			}
			o.content = o.afterMergePatch(patch)
			o.wantLive(c.live...)
		})
	}
}

func spell(paths []fields.Path) []string {
	var spelt []string
	for _, path := range paths {
		spelt = append(spelt, path.String())
	}
	return spelt
}
