package cluster

import (
	"context"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// Exec runs a command in a container, and returns its exit status. Like kubectl, it tries WebSockets and then SPDY.
// A read-only client refuses it.
func Exec(ctx context.Context, c *Client, pod Key, container string, command []string, streams remotecommand.StreamOptions) (status int, err error) {
	address := c.rest.Get().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		SpecificallyVersionedParams(&corev1.PodExecOptions{
			Container: container, Command: command,
			Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
		}, scheme.ParameterCodec, corev1.SchemeGroupVersion).URL()
	config := c.renewer.current()
	webSockets, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	if err != nil {
		return 0, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
	if err != nil {
		return 0, err
	}
	executor, err := remotecommand.NewFallbackExecutor(webSockets, spdy, needsSPDY)
	if err != nil {
		return 0, err
	}
	err = executor.StreamWithContext(ctx, streams)
	if exit, exited := errors.AsType[exec.ExitError](err); exited {
		return exit.ExitStatus(), nil
	}
	return 0, err
}
