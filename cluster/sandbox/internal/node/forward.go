package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// forwardAnnotation gives the loopback port of a program on this machine that stands in for a Pod's container.
const forwardAnnotation = domain + "/forward-to"

// handleForward answers the part of the kubelet's API behind kubectl port-forward.
func (n *Node) handleForward(w http.ResponseWriter, r *http.Request) {
	const idle, streamCreation = time.Hour, 30 * time.Second
	key := r.PathValue("namespace") + "/" + r.PathValue("pod")
	var port uint64
	if pod, found := n.pods.get(key); found {
		// Anything but a port gives zero, or too large a number to connect to.
		port, _ = strconv.ParseUint(pod.Annotations[forwardAnnotation], 10, 32)
	}
	if port == 0 {
		http.Error(w, "the sandbox's node is simulated: only a Pod with the annotation "+forwardAnnotation+" has a port", http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, standIn(port), key, "", &portforward.V4Options{}, idle, streamCreation, portforward.SupportedProtocols)
}

// standIn is a port on loopback. It takes the connections to every port of its Pod.
type standIn uint64

// PortForward returns no error, since the library would print it across the console. The client sees its connection end.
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
