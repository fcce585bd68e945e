package node

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// forwardAnnotation gives the loopback port of a program on this machine that stands in for a Pod's container.
const forwardAnnotation = domain + "/forward-to"

// handleForward answers the part of the kubelet's API behind kubectl port-forward.
func (n *Node) handleForward(w http.ResponseWriter, r *http.Request) {
	key := r.PathValue("namespace") + "/" + r.PathValue("pod")
	pod, found := n.pods.get(key)
	if !found {
		http.Error(w, fmt.Sprintf("pod %q does not exist", key), http.StatusNotFound)
		return
	}
	var forwarder portforward.PortForwarder = greeter{pod}
	// Anything but a port gives zero, or too large a number to connect to.
	if port, _ := strconv.ParseUint(pod.Annotations[forwardAnnotation], 10, 32); port != 0 {
		forwarder = standIn(port)
	}
	portforward.ServePortForward(w, r, forwarder, key, "", &portforward.V4Options{}, streamIdle, streamCreation, portforward.SupportedProtocols)
}

// greeter answers one HTTP request with a line that names its Pod. It listens on the ports that the Pod declares or,
// if it declares none, on all.
type greeter struct{ pod *corev1.Pod }

func (g greeter) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	var declared []int32
	for _, container := range slices.Concat(g.pod.Spec.InitContainers, g.pod.Spec.Containers) {
		for _, each := range container.Ports {
			declared = append(declared, each.ContainerPort)
		}
	}
	if declared != nil && !slices.Contains(declared, port) {
		return fmt.Errorf("dial tcp %s:%d: connection refused (simulated: no container declares this port)", hostIP, port)
	}
	// Whatever else a client may have sent gets the same answer, and one that has left needs none.
	_, _ = http.ReadRequest(bufio.NewReader(stream))
	body := fmt.Sprintf("simulated answer from port %d of %s\n", port, keyOf(g.pod))
	fmt.Fprintf(stream, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", len(body), body)
	return nil
}

// standIn is a port on loopback. It takes the connections to every port of its Pod.
type standIn uint64

// PortForward returns no error, since a program that is still starting is no fault. The client sees its connection end.
func (s standIn) PortForward(ctx context.Context, _, _ string, _ int32, stream io.ReadWriteCloser) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("%s:%d", hostIP, s))
	if err != nil {
		return nil //nolint:nilerr // See above.
	}
	defer connection.Close()
	go func() {
		// Whichever side has failed, the copy below ends too.
		_, _ = io.Copy(connection, stream)
		_ = connection.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(stream, connection)
	return nil
}
