package node

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/reconsole/reconsole/cluster/sandbox/internal/shell"
)

const streamIdle, streamCreation = time.Hour, 30 * time.Second

// handleExec answers the part of the kubelet's API behind kubectl exec.
func (n *Node) handleExec(w http.ResponseWriter, r *http.Request) {
	key, name := r.PathValue("namespace")+"/"+r.PathValue("pod"), r.PathValue("container")
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	pod, found := n.pods.get(key)
	if !found || !n.runsNow(pod, name) {
		http.Error(w, fmt.Sprintf("container not found (%q)", name), http.StatusInternalServerError)
		return
	}
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	container := containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })]
	remotecommand.ServeExec(w, r, simulatedExec{Hostname: pod.Name, Container: container}, key, "", name, r.URL.Query()["command"],
		options, streamIdle, streamCreation, remotecommand.SupportedStreamingProtocols)
}

// runsNow asks the rules, since the node's copy of the Pod may be older than the status that a client has seen.
func (n *Node) runsNow(pod *corev1.Pod, container string) bool {
	run, now, started := n.runs.find(pod)
	if !started {
		return false
	}
	status, _ := statusAt(pod, run, now)
	return containerStatus(status, container).State.Running != nil
}

type simulatedExec shell.Shell

// ExecInContainer implements remotecommand.Executor.
func (e simulatedExec) ExecInContainer(_ context.Context, _, _, _ string, command []string,
	in io.Reader, out, messages io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	status, err := shell.Shell(e).Run(command, shell.Streams{In: in, Out: out, Err: messages, TTY: tty, Resize: resize})
	if status != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", status), Code: status}
	}
	return err
}
