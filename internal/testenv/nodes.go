package testenv

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node adds a simulated Node until the test ends, and returns its name. A taint keeps other tests' Pods off it,
// so give yours its name as their nodeName.
func (c *Cluster) Node(t testing.TB) string {
	t.Helper()
	name := unique("node")
	c.Apply(t, "test", "", fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: %[1]s, labels: {sandbox.reconsole.dev/simulated: "true", kubernetes.io/hostname: %[1]s, kubernetes.io/os: linux}},
  spec: {taints: [{key: sandbox.reconsole.dev/reserved, effect: NoSchedule}]}}`, name))
	t.Cleanup(func() {
		// The test may have deleted it.
		_ = c.Client.CoreV1().Nodes().Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	return name
}

// SetNodeDown makes a Node unreachable, or lets it come back. Its Pods follow a moment later.
func (c *Cluster) SetNodeDown(t testing.TB, name string, down bool) {
	t.Helper()
	c.Patch(t, "test", "", "node/"+name, fmt.Sprintf(`{metadata: {annotations: {sandbox.reconsole.dev/down: "%t"}}}`, down))
}
