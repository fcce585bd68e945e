// Package monitor serves the probes and the Prometheus metrics of a running engine.
//
// It only reads the engine's state. It must not make a request to a cluster or a source, so that a probe answers while those hang.
package monitor

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

const scrapesAtOnce = 4

// Handler serves /healthz, which fails while any app's loop is Stuck; /readyz,
// which succeeds once the apps are known and a cluster answers; and Prometheus /metrics.
func Handler(loop *reconcile.Loop) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{loop}, loop.Durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}))
	mux.Handle("GET /healthz", probe(loop, whyUnhealthy))
	mux.Handle("GET /readyz", probe(loop, whyUnready))
	return mux
}

func probe(loop *reconcile.Loop, whyNot func(*api.Snapshot) string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if reason := whyNot(loop.Snapshot()); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// whyUnhealthy leaves Broken apps out: a restart does not mend a manifest or a credential.
func whyUnhealthy(snapshot *api.Snapshot) string {
	var stuck []string
	for _, app := range snapshot.Apps {
		if app.Loop == api.Stuck {
			stuck = append(stuck, app.ID.String())
		}
	}
	if stuck == nil {
		return ""
	}
	return "stuck: " + strings.Join(stuck, ", ")
}

func whyUnready(snapshot *api.Snapshot) string {
	switch {
	case snapshot.Loading:
		return "the apps are being loaded"
	case len(snapshot.Apps) == 0 && len(snapshot.Problems) > 0:
		return "no app could be loaded; the log says why"
	case len(snapshot.Apps) > 0 && !slices.ContainsFunc(snapshot.Clusters, func(c api.Cluster) bool { return c.Connected && c.Problem == nil }):
		return "no cluster answers"
	}
	return ""
}
