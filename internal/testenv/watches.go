package testenv

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Watches counts the open watches on the named resources (plurals), or on all if none is named.
func (p *Proxy) Watches(resources ...string) int {
	return p.eachWatch(resources, func(*watchStream) {})
}

// StallWatches makes the watches that are open now fall silent without closing, even when the API server ends
// them. Later watches work. resume delivers what was held back.
func (p *Proxy) StallWatches(resources ...string) (resume func()) {
	gate, open := context.WithCancel(context.Background())
	p.eachWatch(resources, func(w *watchStream) { w.gate = gate.Done() })
	return open
}

// LoseEvents makes each watch that is open now skip its next count events.
func (p *Proxy) LoseEvents(count int, resources ...string) {
	p.eachWatch(resources, func(w *watchStream) { w.lose = count })
}

// ExpireWatches ends the watches that are open now with 410 Gone. What a stall held back is lost.
func (p *Proxy) ExpireWatches(resources ...string) {
	p.eachWatch(resources, func(w *watchStream) { w.expire() })
}

func (p *Proxy) eachWatch(resources []string, visit func(*watchStream)) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if len(resources) == 0 || slices.Contains(resources, w.resource) {
			visit(w)
			count++
		}
	}
	return count
}

// watchStream relays one watch, event by event.
type watchStream struct {
	proxy    *Proxy
	resource string
	expire   func()

	// The proxy's lock guards these.
	gate <-chan struct{} // nil unless stalled
	lose int
}

// jsonOnly narrows an Accept header to JSON, in which each watch event is one line.
func jsonOnly(accept string) string {
	kinds := slices.DeleteFunc(strings.Split(accept, ","), func(kind string) bool { return !strings.Contains(kind, "json") })
	return strings.Join(append(kinds, "application/json"), ",")
}

func (p *Proxy) trackWatch(response *http.Response) error {
	request := parseRequest(response.Request.Method, response.Request.URL)
	if request.Verb != "watch" || response.StatusCode != http.StatusOK {
		return nil
	}
	upstream := response.Body
	ctx, cancel := context.WithCancel(response.Request.Context())
	context.AfterFunc(ctx, func() { upstream.Close() })
	w := &watchStream{proxy: p, resource: request.Resource, expire: cancel}
	p.mu.Lock()
	p.watches[w] = struct{}{}
	p.mu.Unlock()

	reader, writer := io.Pipe()
	response.Body = reader
	go func() {
		defer cancel()
		err := w.relay(ctx, bufio.NewReader(upstream), writer)
		p.mu.Lock()
		delete(p.watches, w)
		p.mu.Unlock()
		if ctx.Err() != nil {
			err = json.NewEncoder(writer).Encode(struct {
				Type   string        `json:"type"`
				Object metav1.Status `json:"object"`
			}{"ERROR", statusOf(apierrors.NewResourceExpired("too old resource version"))})
		}
		writer.CloseWithError(err)
	}()
	return nil
}

func (w *watchStream) relay(ctx context.Context, from *bufio.Reader, to io.Writer) error {
	for {
		event, err := from.ReadBytes('\n')
		gate, lost := w.verdict(event)
		if gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		case lost:
			continue
		}
		if _, err := to.Write(event); err != nil {
			return err
		}
	}
}

func (w *watchStream) verdict(event []byte) (gate <-chan struct{}, lost bool) {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	if w.lose > 0 && !strings.HasPrefix(string(event), `{"type":"BOOKMARK"`) {
		w.lose--
		lost = true
	}
	return w.gate, lost
}
