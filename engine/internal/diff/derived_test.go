package diff

import (
	"testing"
)

func TestADerivedDefaultFollowsItsCause(t *testing.T) {
	const pullPolicy = web + ".imagePullPolicy"
	pinned, latest := container("image: 'web:1'"), container("image: web")
	ifNotPresent := defaulted("spec: {" + inContainer("imagePullPolicy: IfNotPresent") + "}")
	both := lines("change "+image, "change "+pullPolicy)
	// The server would derive a default that is gone; nothing here does.
	gone := lines("!imagePullPolicy")
	runScenarios(t, map[string]scenario{
		"it is removed with the change": {source: pinned, steps: steps(ifNotPresent), next: latest, before: both, live: gone},
		"unless it would be the same":   {source: pinned, steps: steps(ifNotPresent), next: container("image: 'web:2'"), before: both[:1], live: lines("IfNotPresent")},
		"it is left with the change":    {source: pinned, steps: steps(ifNotPresent), next: latest, choose: applying(), before: both, after: both, live: lines("IfNotPresent")},
		"its creator's claim does not keep it": {
			steps: steps(createdBy("helm", container("image: 'web:1', imagePullPolicy: IfNotPresent")), synced(pinned)), next: latest, before: both, live: gone,
		},
		"a value that someone chose stays": {
			source: pinned, steps: steps(editedContainer("imagePullPolicy: Never")), next: latest,
			before: lines("change "+image, "stay "+pullPolicy), after: lines("stay " + pullPolicy), live: lines("Never"),
		},
		"so does an ignored one": {
			source: pinned, steps: steps(ifNotPresent, ignoring("jsonPointers: [/spec/template/spec/containers/0/imagePullPolicy]")), next: latest,
			before: lines("change "+image, "ignored "+pullPolicy), after: lines("ignored " + pullPolicy), live: lines("IfNotPresent"),
		},
		"one that has outlived its cause is shown, and restarts no Pod": {
			source: latest, steps: steps(ifNotPresent), before: lines("stay " + pullPolicy), after: lines("stay " + pullPolicy), live: lines("IfNotPresent"),
		},
		"it goes with the next image": {source: latest, steps: steps(ifNotPresent), next: container("image: other"), before: both, live: gone},
		"a hotfix of the image does not concern it": {
			source: pinned, steps: steps(ifNotPresent, editedContainer("image: web")), before: lines("revert " + image), live: lines("IfNotPresent"),
		},
	})
}

func TestWhatANewObjectWouldNotHave(t *testing.T) {
	attached := func(o *liveObject) { o.in.Record, o.in.ApplySemantics = "", &ApplySemantics{} }
	paused, plain := deployment("paused: true"), service("selector: {a: b}, ports: [{port: 80}]")
	headlessService := service("clusterIP: None, selector: {a: b}, ports: [{port: 80}]")
	policy := func(rules string) string {
		return manifestOf("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, "+rules+"}")
	}
	pod := func(image string) string {
		return manifestOf("v1", "Pod", "spec: {containers: [{name: web, image: '"+image+"'}]}")
	}
	for name, s := range map[string]scenario{
		"a scale that has no owner":            {source: paused, steps: steps(defaulted("spec: {replicas: 0}")), before: lines("stay .spec.replicas")},
		"but not the default":                  {source: paused, steps: steps(defaulted("spec: {replicas: 1}"))},
		"nor an autoscaler's":                  {source: paused, steps: steps(autoscaled, defaulted("spec: {replicas: 5}"))},
		"nor under a controller":               {source: paused, steps: steps(attached, autoscaled, defaulted("spec: {replicas: 5}"))},
		"dropping None is a change":            {source: headlessService, next: plain, before: lines("change .spec.clusterIP")},
		"unless a rule covers it":              {source: headlessService, steps: steps(ignoring("jsonPointers: [/spec/clusterIP]")), next: plain, before: lines("ignored .spec.clusterIP")},
		"a controller leaves it":               {source: headlessService, steps: steps(attached), next: plain, before: lines("stay .spec.clusterIP")},
		"one dropped earlier stays":            {source: plain, steps: steps(defaulted("spec: {clusterIP: None}")), before: lines("stay .spec.clusterIP")},
		"an address is no such field":          {source: plain, steps: steps(defaulted("spec: {clusterIP: 10.0.0.1, ipFamilyPolicy: SingleStack}"))},
		"nor is dual stack without a selector": {source: service("clusterIP: None"), steps: steps(defaulted("spec: {ipFamilyPolicy: RequireDualStack}"))},
		"a node port that is no longer wanted": {
			source: service("type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]"), steps: steps(defaulted("spec: {ports: [{port: 80, nodePort: 30000}]}")),
			before: lines(`stay .spec.ports[port=80,protocol="TCP"].nodePort`),
		},
		"a Job's count":                      {source: manifestOf("batch/v1", "Job", "spec: {parallelism: 3}"), steps: steps(defaulted("spec: {completions: 1}")), before: lines("stay .spec.completions")},
		"egress rules that are not enforced": {source: policy("egress: [{}]"), steps: steps(defaulted("spec: {policyTypes: [Ingress]}")), before: lines("stay .spec.policyTypes")},
		"and that a controller will not enforce": {
			source: policy(""), steps: steps(attached, defaulted("spec: {policyTypes: [Ingress]}")), next: policy("egress: [{}]"),
			before: lines("change .spec.egress", "stay .spec.policyTypes"),
		},
		"a Pod's pull policy, which cannot change": {
			source: pod("web:1"), steps: steps(defaulted("spec: {containers: [{name: web, imagePullPolicy: IfNotPresent}]}")), next: pod("web"),
			before: lines(`change .spec.containers[name="web"].image`, `stay .spec.containers[name="web"].imagePullPolicy`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, next := s.play(t)
			result := o.compare(next, nil)
			wantFates(t, "by the local method", result, s.before)
			for _, field := range result.Fields {
				if (field.Caveat != "") != (field.Fate == Stay) || (result.Immutable != nil) != (field.Fate == Change && field.Path.Equals(clusterIPPath)) {
					t.Errorf("%s has the caveat %q, and %q is immutable", field.Path, field.Caveat, result.Immutable)
				}
			}
		})
	}
}
