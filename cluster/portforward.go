package cluster

import (
	"context"
	"io"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/reconsole/reconsole/internal/crash"
)

// dialPod opens one connection to a port of a Pod, also for a read-only client: the caller must only read from the Pod.
// It ends with ctx at the latest.
func (c *Client) dialPod(ctx context.Context, pod Key, port int) (io.ReadWriteCloser, error) {
	tunnel, err := c.openTunnel(context.WithValue(ctx, onlyReadsKey{}, true), pod, http.MethodGet)
	if err != nil {
		return nil, err
	}
	// The protocol needs two streams for each connection. A failure to connect also ends the second, so the first is not read.
	var stream httpstream.Stream
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		if stream, err = tunnel.CreateStream(headers); err != nil {
			tunnel.Close()
			return nil, err
		}
	}
	return podConnection{stream, tunnel}, nil
}

type podConnection struct {
	io.ReadWriter
	io.Closer
}

// openTunnel tries WebSockets and then SPDY, as kubectl does. WebSockets always use GET, and SPDY uses method.
func (c *Client) openTunnel(ctx context.Context, pod Key, method string) (httpstream.Connection, error) {
	address := c.rest.Get().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	config := c.renewer.current()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return underContext{ctx, next} })
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	webSockets, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, config)
	if err != nil {
		return nil, err
	}
	dialer := portforward.NewFallbackDialerForStreaming(webSockets,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, method, address), needsSPDY)

	// A dialer does not leave its handshake when ctx ends.
	var tunnel httpstream.Connection
	dialled := make(chan error, 1)
	go func() {
		defer crash.Guard()
		var err error
		if tunnel, _, err = dialer.Dial(portforward.PortForwardProtocolV1Name); err == nil {
			context.AfterFunc(ctx, func() { tunnel.Close() })
		}
		dialled <- err
	}()
	select {
	case err := <-dialled:
		return tunnel, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// needsSPDY reports whether the server, or a proxy on the way, has refused WebSockets.
func needsSPDY(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}

// underContext gives ctx to the requests of a dialer, which takes none.
type underContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (u underContext) RoundTrip(request *http.Request) (*http.Response, error) {
	return u.next.RoundTrip(request.WithContext(u.ctx))
}
