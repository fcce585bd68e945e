package access

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/internal/fault"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	parsed := new(T)
	kubetest.Must(t, yaml.Unmarshal([]byte(text), parsed))
	return parsed
}

func TestWhichContainerGetsTheShell(t *testing.T) {
	const runs, crashes = "{running: {}}", "{waiting: {reason: CrashLoopBackOff}}"
	pod := func(name, owner, state string) *corev1.Pod {
		return parse[corev1.Pod](t, fmt.Sprintf(`{metadata: {name: %s, namespace: shop, ownerReferences: [{uid: %s, controller: true}]},
spec: {containers: [{name: app}, {name: proxy}], ephemeralContainers: [{name: debug}]},
status: {containerStatuses: [{name: app, state: %s}, {name: proxy, state: %[4]s}], ephemeralContainerStatuses: [{name: debug, state: %[4]s}]}}`, name, owner, state, runs))
	}
	annotated := pod("a", "web", runs)
	annotated.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": "proxy"}
	for name, c := range map[string]struct {
		pods      []*corev1.Pod
		container string
		wholeApp  bool
		want      string
	}{
		"the first":                    {[]*corev1.Pod{pod("a", "web", runs), pod("b", "web", runs)}, "", true, "a app"},
		"the annotation's":             {[]*corev1.Pod{annotated}, "", false, "a proxy"},
		"an ephemeral one":             {[]*corev1.Pod{pod("a", "web", crashes)}, "debug", false, "a debug"},
		"past a Pod that crashes":      {[]*corev1.Pod{pod("a", "web", crashes), pod("b", "web", runs)}, "", false, "b app"},
		"never a sidecar instead":      {[]*corev1.Pod{pod("a", "web", crashes)}, "", false, "the container app of Pod/shop/a does not run: CrashLoopBackOff"},
		"an unknown name":              {[]*corev1.Pod{pod("a", "web", runs)}, "db", false, `has no container "db"`},
		"not among an app's workloads": {[]*corev1.Pod{pod("a", "web", runs), pod("b", "db", runs)}, "", true, "the Pods of 2 workloads"},
		"not when the others crash":    {[]*corev1.Pod{pod("a", "db", runs), pod("b", "web", crashes)}, "", true, "the Pods of 2 workloads"},
		"among a rollout's Pods":       {[]*corev1.Pod{pod("a", "old", runs), pod("b", "new", runs)}, "", false, "a app"},
	} {
		key, container, err := chooseContainer(c.pods, c.container, c.wholeApp)
		if got := fmt.Sprint(key.Name, " ", container, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhereAPortLeads(t *testing.T) {
	pod := parse[corev1.Pod](t, `{metadata: {name: web}, spec: {containers: [{ports: [{name: http, containerPort: 3000}]}]}}`)
	service := parse[corev1.Service](t, `{metadata: {name: web}, spec: {clusterIP: None, ports: [{name: web, port: 80, targetPort: http},
{name: admin, port: 81, targetPort: 9000}, {name: lost, port: 82, targetPort: grpc}, {name: dns, port: 53, protocol: UDP}]}}`)
	for _, c := range []struct {
		written string
		service *corev1.Service
		want    string
	}{
		{"5432", nil, "5432 5432"}, {"1:2", nil, "1 2"}, {":2", nil, "0 2"}, {"http", nil, "3000 3000"}, {"grpc", nil, "named port 'grpc'"},
		{"80", service, "80 3000"}, {"web", service, "80 3000"}, {"8081:admin", service, "8081 9000"},
		{"82", service, "named port 'grpc'"}, {"53", service, "no TCP port 53"}, {"3000", service, "no TCP port 3000"},
		{"", nil, "not [LOCAL:]PORT"}, {"0", nil, "not [LOCAL:]PORT"}, {"80:", nil, "not [LOCAL:]PORT"}, {"65536", nil, "not [LOCAL:]PORT"},
		{"-1:80", nil, "not [LOCAL:]PORT"}, {"0.0.0.0:80:http", nil, "not [LOCAL:]PORT"},
	} {
		var local, remote int
		m, err := parseMapping(c.written)
		if err == nil {
			local, remote, err = m.resolve(c.service, pod)
		}
		if got := fmt.Sprint(local, remote, err); !strings.Contains(got, c.want) {
			t.Errorf("%q gives %s, want %s", c.written, got, c.want)
		}
	}
}

func TestWhichPortsAreOffered(t *testing.T) {
	const containers = `{containers: [{ports: [{containerPort: 1}, {containerPort: 2, protocol: UDP}]}], initContainers: [{ports: [{containerPort: 3}]}]}`
	for object, want := range map[string]string{
		`apiVersion: v1, kind: Service, spec: {ports: [{port: 80}, {port: 53, protocol: UDP}]}`:                     "[80]",
		`apiVersion: v1, kind: Pod, spec: ` + containers:                                                            "[1 3]",
		`apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: ` + containers + `}}`:                       "[1 3]",
		`apiVersion: example.com/v1, kind: Rollout, spec: {ports: all, template: {spec: ` + containers + `}}`:       "[1 3]",
		`apiVersion: example.com/v1, kind: Policy, spec: {ports: [{port: 80}], containers: [{ports: [{name: a}]}]}`: "[]",
	} {
		var numbers []int
		for _, port := range declaredPorts(kubetest.Object(t, "{metadata: {name: a}, "+object+"}")) {
			numbers = append(numbers, port.Number)
		}
		if got := fmt.Sprint(numbers); got != want {
			t.Errorf("%s offers %s, want %s", object, got, want)
		}
	}
}

func TestWhenAPodHasGone(t *testing.T) {
	pod := func(uid, phase string) inspect.PodSet {
		return inspect.PodSet{Pods: []*cluster.Object{{UID: uid, JSON: []byte(`{"status": {"phase": "` + phase + `"}}`)}}}
	}
	for name, c := range map[string]struct {
		set  inspect.PodSet
		err  error
		want bool
	}{
		"it runs":           {set: pod("1", "Running")},
		"it cannot be read": {err: errors.New("connection refused")},
		"it was deleted":    {err: &fault.Error{Cause: fault.NotFound}, want: true},
		"it was evicted":    {set: pod("1", "Failed"), want: true},
		"it was replaced":   {set: pod("2", "Running"), want: true},
	} {
		if got := hasGone("1", c.set, c.err); got != c.want {
			t.Errorf("%s: gone is %t", name, got)
		}
	}
}
