package usage

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	parsed := new(T)
	kubetest.Must(t, yaml.Unmarshal([]byte(text), parsed))
	return parsed
}

func TestEachContainerIsHeldAgainstTheLimitThatBindsIt(t *testing.T) {
	pods := []*corev1.Pod{
		parse[corev1.Pod](t, `{metadata: {name: a}, spec: {containers: [{name: app, resources: {requests: {cpu: 100m}, limits: {cpu: 1, memory: 100}}}],
initContainers: [{name: done, resources: {requests: {cpu: 50m}}}, {name: sidecar, restartPolicy: Always}]}}`),
		parse[corev1.Pod](t, `{metadata: {name: b}, spec: {resources: {limits: {memory: 200}}, containers: [{name: shared}]}}`),
		parse[corev1.Pod](t, `{metadata: {name: c}, spec: {containers: [{name: resized, resources: {requests: {cpu: 20m}, limits: {memory: 900}}}]},
status: {containerStatuses: [{name: resized, resources: {requests: {cpu: 20m}, limits: {memory: 100}}}]}}`),
	}
	measured := measurements{used: map[consumer]corev1.ResourceList{}}
	for _, text := range []string{
		`{metadata: {name: a}, containers: [{name: app, usage: {cpu: 249999999n, memory: 10}}]}`,
		`{metadata: {name: b}, containers: [{name: shared, usage: {cpu: "0", memory: 100}}]}`,
		`{metadata: {name: c}, containers: [{name: resized, usage: {memory: 95}}]}`,
		`{metadata: {name: worker}, usage: {cpu: 2, memory: 1Ki}}`,
	} {
		measured.add(*parse[metrics](t, text))
	}
	usage := tabulate(parse[corev1.Node](t, `{metadata: {name: worker}, status: {allocatable: {cpu: 4, memory: 2Ki}}}`), pods, measured)
	var got []string
	for _, c := range append(usage.Containers, *usage.Node) {
		got = append(got, fmt.Sprint(c.Object.Name, "/", c.Container, " ", c.Measured, c.CPU, c.Memory, c.Memory.NearLimit()))
	}
	want := []string{
		"c/resized true {0 20 0} {95 0 100} true", "b/shared true {0 0 0} {100 0 200} false", "a/app true {250 100 1000} {10 0 100} false",
		"a/sidecar false {0 0 0} {0 0 0} false", "worker/ true {2000 120 4000} {1024 0 2048} false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestMetricsAreAskedForNoMorePodsThanNeeded(t *testing.T) {
	var pods []*corev1.Pod
	for _, metadata := range []string{
		"namespace: shop, name: a, labels: {app: web, hash: x}", "namespace: shop, name: b, labels: {app: web, hash: z}",
		"namespace: db, name: c, labels: {app: db}", "namespace: mixed, name: d", "namespace: mixed, name: e, labels: {app: e}",
	} {
		pods = append(pods, parse[corev1.Pod](t, "metadata: {"+metadata+"}"))
	}
	got := map[string]string{}
	for namespace, options := range narrowest(pods) {
		got[namespace] = options.Labels + options.Fields
	}
	if want := "map[db:metadata.name=c mixed: shop:app=web]"; fmt.Sprint(got) != want || len(pods[0].Labels) != 2 {
		t.Errorf("got %v, want %s; the first Pod has the labels %v", got, want, pods[0].Labels)
	}
}
