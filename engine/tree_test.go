package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func withPodAnnotations(manifest, annotations string) string {
	return strings.Replace(manifest, "    metadata: {labels", "    metadata: {annotations: {"+annotations+"}, labels", 1)
}

// awaitTree waits until the app's tree, a line for each node, has every part.
func (p *process) awaitTree(id AppID, parts ...string) {
	p.t.Helper()
	ctx, stop := context.WithCancel(p.context())
	defer stop()
	var drawn string
	complete := false
	p.WatchTree(ctx, id, ObjectID{}, func(root *Node, err error) {
		if drawn = fmt.Sprintln(err); err == nil {
			root.Walk(func(node *Node, depth int) {
				drawn += fmt.Sprintf("%d %s %s %s %v\n", depth, node.ID.Kind, node.Health, node.Reason, node.Columns)
			})
		}
		if complete = !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(drawn, part) }); complete {
			stop()
		}
	})
	if !complete {
		p.t.Fatalf("never saw %q in\n%s", parts, drawn)
	}
}

func TestTheTreeSaysWhyEachPodIsUnwell(t *testing.T) {
	b := newBench(t)
	group := b.ns + ".example.com"
	columns := "    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}, {name: Age, type: date, jsonPath: .metadata.creationTimestamp}]\n"
	b.Apply(t, "admin", "", gadgetCRD(group, "size: {type: integer}")+columns)
	starved := withPodAnnotations(deployment("oom", "oom:1"), "sandbox.reconsole.dev/needs-memory: 3Gi") + "        resources: {limits: {memory: 1Gi}}\n"
	late := strings.Replace(deployment("late", "late:missing"), "spec:\n", "spec:\n  progressDeadlineSeconds: 1\n", 1)
	unbound := strings.NewReplacer("replicas: 0", "replicas: 1", "accessModes", "storageClassName: absent, accessModes", "NAME", "db").Replace(statefulSet("1Gi", "db:1"))
	p := b.loopOn(starved, late, unbound, gadgetIn(group, b.ns, "size: 3"))
	p.awaitTree(b.id("shop"), "3 Pod Degraded OOMKilled", "3 Pod Degraded ImagePullBackOff", "1 Deployment Degraded missed its rollout deadline",
		"2 Pod Progressing", "3 PersistentVolumeClaim Progressing", "[{Size 3}]")
	p.awaitMoments(b.id("shop"), "| health |  | Deployment/"+b.ns+"/late | Degraded")

	gadget := b.Get(t, b.ns, "gadgets."+group+"/g")
	owner := fmt.Sprintf("{name: operated, ownerReferences: [{apiVersion: %s/v1, kind: Gadget, name: g, uid: %s}]}", group, gadget.GetUID())
	b.Apply(t, "operator", b.ns, strings.Replace(deployment("operated", "web:1"), "{name: operated}", owner, 1))
	p.awaitTree(b.id("shop"), "2 Deployment Healthy", "4 Pod Healthy")

	db := ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: b.ns, Name: "db"}
	testenv.Eventually(t, "the Events of db's Pod, and of no other", func() bool {
		events, _ := p.Events(t.Context(), b.id("shop"), db)
		return slices.ContainsFunc(events, func(e Event) bool { return e.Reason == "FailedScheduling" && e.Warning && e.Object.Name == "db-0" }) &&
			!slices.ContainsFunc(events, func(e Event) bool { return !strings.Contains(e.Object.Name, "db") })
	})
}

func TestPodsThatMayNotBeListedAreSaidToBeUnknown(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", deployment("web", "web:1"))
	b.Apply(t, "kubectl", b.ns, deployment("web", "web:1"))
	b.user = b.RestrictedUser(t, b.ns)
	b.Grant(t, b.user, b.ns, testenv.Rule("", "configmaps", "get", "list", "watch"), testenv.Rule("apps", "*", "get", "list", "watch"))
	p := b.start(Once, b.shop(""))
	p.awaitTree(b.id("shop"), "2 ReplicaSet Healthy")
	err := fault.From(p.Logs(p.context(), b.id("shop"), ObjectID{}, LogOptions{}, func(LogLine) {}), "")
	if err == nil || err.Cause != fault.RBAC || !strings.Contains(err.Remedy, "resources: [pods]") {
		t.Errorf("got %+v, want the missing right", err)
	}
}

func TestLogsCarryOnWithTheNewPodsAfterARollout(t *testing.T) {
	b := newBench(t)
	release := func(name string) string {
		return withPodAnnotations(deployment("web", "web:1"), "sandbox.reconsole.dev/log: this is "+name)
	}
	p, proxy := b.proxiedLoop(release("one"))
	if open := proxy.Watches("pods", "events"); open != 0 {
		t.Errorf("%d watches of Pods or Events are open while nobody looks", open)
	}
	var mu sync.Mutex
	counts := map[string]int{}
	count := func(text string) int { mu.Lock(); defer mu.Unlock(); return counts[text] }
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- p.Logs(ctx, b.id("shop"), ObjectID{}, LogOptions{Follow: true}, func(line LogLine) { mu.Lock(); defer mu.Unlock(); counts[line.Text]++ })
	}()
	testenv.Eventually(t, "the first Pod's line", func() bool { return count("this is one") > 0 })
	b.commit("shop/a.yaml", release("two"))
	testenv.Eventually(t, "the second Pod's line", func() bool { return count("this is two") > 0 && count("the Pod is gone") > 0 })
	stop()
	if err := <-ended; err != nil || count("this is one") != 1 {
		t.Errorf("ended with %v, having shown the first line %d times", err, count("this is one"))
	}
	testenv.Eventually(t, "the watch of Pods to end", func() bool { return proxy.Watches("pods") == 0 })
}

func TestThePreviousRunOfACrashingPodIsRead(t *testing.T) {
	b := newBench(t)
	p := b.loopOn(manifestOfKind("v1", "Pod", "crashing", `spec: {restartPolicy: OnFailure, containers: [{name: main, image: "web:crash"}]}`))
	testenv.Eventually(t, "a line of the previous run", func() (found bool) {
		_ = p.Logs(t.Context(), b.id("shop"), ObjectID{}, LogOptions{Previous: true}, func(line LogLine) { found = found || !line.Notice && !line.Time.IsZero() })
		return found
	})
}
