package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/testenv"
)

func (s space) awaitWarning(reason, text string) {
	s.t.Helper()
	testenv.Eventually(s.t, "an Event "+reason+": "+text, func() bool {
		events, err := s.Client.CoreV1().Events(s.name).List(s.t.Context(), metav1.ListOptions{FieldSelector: "type=Warning,reason=" + reason})
		return err == nil && slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
	})
}

func TestAPodWaitsForWhatItRefersTo(t *testing.T) {
	t.Parallel()
	const (
		env    = `containers: [{name: c, image: app, %s}]`
		volume = `containers: [{name: c, image: app, volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, %s}]`
		config = "CreateContainerConfigError"
	)
	for name, test := range map[string]struct{ spec, part, waiting, event, message string }{
		"a ConfigMap in env": {env, `envFrom: [{configMapRef: {name: late}}]`, config, "Failed", `Error: configmap "late" not found`},
		"a Secret's key in env": {env, `env: [{name: A, valueFrom: {secretKeyRef: {name: early, key: k}}}]`,
			config, "Failed", "Error: couldn't find key k in Secret test"},
		"a ConfigMap as a volume": {volume, `configMap: {name: late}`,
			"ContainerCreating", "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap "late" not found`},
		"a Secret's key in a projected volume": {volume, `projected: {sources: [{secret: {name: early, items: [{key: k, path: k}]}}]}`,
			"ContainerCreating", "FailedMount", "references non-existent secret key: k"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			s.apply(`{apiVersion: v1, kind: Secret, metadata: {name: early}}`)
			s.pod("", fmt.Sprintf(test.spec, test.part))
			s.await("pod/app", podState, "Pending False "+test.waiting)
			s.awaitWarning(test.event, test.message)
			s.apply(`{apiVersion: v1, kind: Secret, metadata: {name: early}, stringData: {k: v}}`)
			s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: late}}`)
			s.await("pod/app", podState, "Running True")
		})
	}
}

func TestOnlyWhatAPodNeedsAtItsStartHoldsItUp(t *testing.T) {
	s := newSpace(t)
	const spec = `containers: [{name: c, image: app, envFrom: [{secretRef: {name: absent, optional: true}}, {configMapRef: {name: settings}}]}],
  volumes: [{name: unused, secret: {secretName: absent}}]`
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)
	s.pod("", spec)
	s.await("pod/app", podState, "Running True")
	s.Delete(t, s.name, "configmap/settings")
	s.pod("sandbox.reconsole.dev/unready: no database", spec)
	s.await("pod/app", podState, "Running False")
	s.awaitWarning("Unhealthy", "Readiness probe failed: no database")
	s.pod("", spec)
	s.await("pod/app", podState, "Running True")
}

func TestAPodThatFitsNoNodeIsUnschedulable(t *testing.T) {
	t.Parallel()
	for spec, reason := range map[string]string{
		`nodeSelector: {disk: ssd}, containers: [{name: c, image: app}]`:         "1 node(s) didn't match Pod's node affinity/selector",
		`containers: [{name: c, image: app, resources: {requests: {cpu: 100}}}]`: "1 Insufficient cpu",
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSpace(t)
			s.pod("", spec)
			s.await("pod/app", "{.status.phase} {.status.conditions[*].reason}", "Pending Unschedulable")
			s.awaitWarning("FailedScheduling", reason)
		})
	}
}

func TestANodeGoesDownAndComesBack(t *testing.T) {
	s := newSpace(t)
	node := s.Node(t)
	s.pod("", `nodeSelector: {kubernetes.io/hostname: `+node+`}, tolerations: [{key: sandbox.reconsole.dev/reserved, operator: Exists}],
  containers: [{name: c, image: app}]`)
	s.await("pod/app", podState+" {.spec.nodeName}", "Running True "+node)

	const nodeState = ready + ` {.spec.taints[*].effect}`
	s.SetNodeDown(t, node, true)
	s.await("node/"+node, nodeState, "Unknown NoSchedule NoSchedule NoExecute")
	s.await("pod/app", podState+" {.status.containerStatuses[0].ready}", "Running False true")
	s.awaitWarning("NodeNotReady", "Node is not ready")

	s.SetNodeDown(t, node, false)
	s.await("node/"+node, nodeState, "True NoSchedule")
	s.await("pod/app", podState, "Running True")
}
