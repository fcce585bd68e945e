package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/reconsole/reconsole/internal/crash"
)

// loopback is the only address that a port-forward listens on. With "localhost", client-go would take ::1 alone while
// another program has the port on this one, and clients would reach either.
const loopback = "127.0.0.1"

// Forward leads a port on loopback to a port of a Pod, until ctx ends or the Pod cannot be reached. A local port of
// zero takes any that is free. If it cannot be had, the error is a *net.OpError whose Op is "listen". A read-only client refuses it.
//
// client-go gives up its tunnel when one connection fails, so the tunnel is opened again. listening is called after each
// opening, with the failure that ended the tunnel before, if there was one.
func Forward(ctx context.Context, c *Client, pod Key, local, remote int, listening func(address string, failure error)) error {
	// client-go does not say why it cannot listen.
	trial, err := new(net.ListenConfig).Listen(ctx, "tcp4", net.JoinHostPort(loopback, strconv.Itoa(local)))
	if err != nil {
		return err
	}
	address := trial.Addr().(*net.TCPAddr)
	trial.Close()

	var failures lastError
	ctx = logr.NewContext(ctx, logr.New(&failures))
	for pace := rate.NewLimiter(rate.Every(time.Second), 5); pace.Wait(ctx) == nil; {
		err := c.forwardOnce(ctx, pod, fmt.Sprintf("%d:%d", address.Port, remote), func() { listening(address.String(), failures.take()) })
		if ctx.Err() == nil && !errors.Is(err, portforward.ErrLostConnectionToPod) {
			return err
		}
	}
	return ctx.Err()
}

func (c *Client) forwardOnce(ctx context.Context, pod Key, ports string, listening func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// POST, as kubectl sends it: many roles have only the verb create on pods/portforward.
	tunnel, err := c.openTunnel(ctx, pod, http.MethodPost)
	if err != nil {
		return err
	}
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, openedTunnel{tunnel}, []string{loopback}, []string{ports}, ready, nil, nil)
	if err != nil {
		return err
	}
	go func() {
		defer crash.Guard()
		ended <- forwarder.ForwardPorts()
	}()
	select {
	case <-ready:
		listening()
		return <-ended
	case err := <-ended:
		return err
	}
}

// openedTunnel is a dialer that has dialled. The forwarder would reduce a dialer's error to its text.
type openedTunnel struct{ tunnel httpstream.Connection }

func (o openedTunnel) Dial(...string) (httpstream.Connection, string, error) {
	return o.tunnel, portforward.PortForwardProtocolV1Name, nil
}

// lastError is a logr.LogSink that keeps the last error. The forwarder tells only its logger why a connection has failed.
type lastError struct{ err atomic.Pointer[error] }

func (l *lastError) take() error {
	if err := l.err.Swap(nil); err != nil {
		return *err
	}
	return nil
}

// Error leaves out the errors of the local connection. They only follow from the failure, or from a client that has left.
func (l *lastError) Error(err error, _ string, _ ...any) {
	if _, local := errors.AsType[*net.OpError](err); !local {
		l.err.Store(&err)
	}
}

func (l *lastError) Init(logr.RuntimeInfo)          {}
func (l *lastError) Enabled(int) bool               { return false }
func (l *lastError) Info(int, string, ...any)       {}
func (l *lastError) WithValues(...any) logr.LogSink { return l }
func (l *lastError) WithName(string) logr.LogSink   { return l }
