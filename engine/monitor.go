package engine

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const scrapesAtOnce = 4

// Monitor serves /healthz, which fails while any app's loop is Stuck; /readyz,
// which succeeds once the apps are known and a cluster answers; and Prometheus /metrics.
func (e *Engine) Monitor() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{e}, e.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}))
	mux.Handle("GET /healthz", e.probe(whyUnhealthy))
	mux.Handle("GET /readyz", e.probe(whyUnready))
	return mux
}

func (e *Engine) probe(whyNot func(*Snapshot) string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if reason := whyNot(e.Snapshot()); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// whyUnhealthy leaves Broken apps out: a restart does not mend a manifest or a credential.
func whyUnhealthy(snapshot *Snapshot) string {
	var stuck []string
	for _, app := range snapshot.Apps {
		if app.Loop == Stuck {
			stuck = append(stuck, app.ID.String())
		}
	}
	if stuck == nil {
		return ""
	}
	return "stuck: " + strings.Join(stuck, ", ")
}

func whyUnready(snapshot *Snapshot) string {
	switch {
	case snapshot.Loading:
		return "the apps are being loaded"
	case len(snapshot.Apps) == 0 && len(snapshot.Problems) > 0:
		return "no app could be loaded; the log says why"
	case len(snapshot.Apps) > 0 && !slices.ContainsFunc(snapshot.Clusters, func(c Cluster) bool { return c.Connected && c.Problem == nil }):
		return "no cluster answers"
	}
	return ""
}
