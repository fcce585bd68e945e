package cli

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestGetListsAKind(t *testing.T) {
	sh := online(t)
	sh.cluster.Apply(t, "kubectl", sh.namespace, deployment("web:1")+`---
apiVersion: v1
kind: Secret
metadata: {name: db, annotations: {copy: correct-horse}}
stringData: {password: correct-horse}
`)
	sh.run(0, "get", "deploy").prints("NAMESPACE", "UP-TO-DATE", sh.namespace).omits("web:1")
	sh.run(0, "get", "deployments.v1.apps", "-n", sh.namespace, "-o", "wide").prints("web:1").omits("NAMESPACE")
	secrets := sh.run(0, "get", "secret", "-n", sh.namespace, "-o", "json").omits("correct-horse")
	equal(t, "the Secret's count of keys", secrets.at("objects", 0, "columns", "Data"), `"1"`)
	sh.run(2, "get", "shop").says("no kind shop", "KIND/NAME is missing")
	sh.run(2, "get", "bindings").says("no table of bindings")
	sh.run(2, "get", "deploy", "--node", "n1").says("do not run on a Node")

	viewer := sh.cluster.RestrictedUser(t, sh.namespace)
	sh.cluster.Grant(t, viewer, sh.namespace, testenv.Rule("apps", "deployments", "list"))
	sh.run(0, "get", "deploy", "--kubeconfig", viewer.Kubeconfig).prints("web").says("only those of " + sh.namespace)
}

func TestLogsOfSeveralPodsAreMergedByTime(t *testing.T) {
	sh := online(t)
	sh.cluster.Apply(t, "kubectl", sh.namespace, strings.Replace(deployment("web:1"), "replicas: 1", "replicas: 2", 1))
	// Each Pod writes a line every two seconds. So after two of them, one Pod's log after the other's is out of order.
	written := func(p *process) bool { return strings.Count(p.out.String(), "running for") >= 4 }
	early := sh.start("logs", "deploy/web", "--follow", "--timestamps")
	testenv.Eventually(t, "two lines of each Pod", func() bool { return written(early) })
	began := time.Now()
	late := sh.start("logs", "deploy/web", "--follow", "--timestamps")
	once := sh.run(0, "logs", "deploy/web", "--timestamps")
	testenv.Eventually(t, "the earlier lines", func() bool { return written(late) })
	early.signal(syscall.SIGINT).exits(0)
	for _, p := range []*process{once, late.signal(syscall.SIGINT).exits(0)} {
		var times []time.Time
		for word := range strings.FieldsSeq(p.out.String()) {
			if at, err := time.Parse(time.RFC3339Nano, word); err == nil && at.Before(began) {
				times = append(times, at)
			}
		}
		if len(times) < 4 || !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("the lines are out of order: %s", p)
		}
	}
}
