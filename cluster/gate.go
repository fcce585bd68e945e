package cluster

import (
	"context"
	"errors"
	"net/http"
	"regexp"
)

// ErrReadOnly is the answer to a write through a read-only client.
var ErrReadOnly = errors.New("this session is read-only")

type guardKey struct{}

// WithGuard has guard asked just before each write under ctx leaves the process,
// retries included. A write that it refuses is not sent.
func WithGuard(ctx context.Context, guard func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// writeGate sits in the transport, so that no code path can write past it.
type writeGate struct {
	next     http.RoundTripper
	readOnly bool
}

func (g writeGate) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.refusal(request); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return g.next.RoundTrip(request)
}

// intoPod matches the requests that open a stream into a Pod. Over WebSockets they are GETs, though anything can be
// changed through them.
var intoPod = regexp.MustCompile(`/api/v1/namespaces/[^/]+/pods/[^/]+/(exec|attach|portforward)/?$`)

// onlyReadsKey marks the context of a port-forward that carries nothing but this package's own GET.
type onlyReadsKey struct{}

func (g writeGate) refusal(request *http.Request) error {
	if g.readOnly && intoPod.MatchString(request.URL.Path) && request.Context().Value(onlyReadsKey{}) == nil {
		return ErrReadOnly
	}
	// A DELETE takes its options from its body, so its query proves nothing.
	dryRun := request.Method != http.MethodDelete && request.URL.Query().Get("dryRun") == "All"
	if request.Method == http.MethodGet || dryRun {
		return nil
	}
	if g.readOnly {
		return ErrReadOnly
	}
	if guard, ok := request.Context().Value(guardKey{}).(func() error); ok {
		return guard()
	}
	return nil
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (g writeGate) WrappedRoundTripper() http.RoundTripper { return g.next }
