package monitor

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// scrape is one collection of the metrics. Labels hold names and fixed words, never a message or a URL.
type scrape struct {
	out           chan<- prometheus.Metric
	names, values []string
	// described has each metric's description, which all apps share.
	described map[string]*prometheus.Desc
}

func (s scrape) with(name, value string) scrape {
	return scrape{s.out, append(slices.Clip(s.names), name), append(slices.Clip(s.values), value), s.described}
}

func (s scrape) emit(kind prometheus.ValueType, name, help string, value float64) {
	if s.described[name] == nil {
		s.described[name] = prometheus.NewDesc("reconsole_"+name, help, s.names, nil)
	}
	// A name that is not UTF-8 cannot be a label, and must not cost the other apps their metrics.
	if metric, err := prometheus.NewConstMetric(s.described[name], kind, value, s.values...); err == nil {
		s.out <- metric
	}
}

func (s scrape) counter(name, help string, value int) {
	s.emit(prometheus.CounterValue, name, help, float64(value))
}

func (s scrape) gauge(name, help string, value int64) {
	s.emit(prometheus.GaugeValue, name, help, float64(value))
}

func (s scrape) flag(name, help string, set bool) {
	value := int64(0)
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

// collector reads the engine's state at each scrape.
type collector struct{ loop *reconcile.Loop }

// Describe sends nothing, which tells the registry that the series vary.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	all, snapshot := scrape{out: out, described: map[string]*prometheus.Desc{}}, c.loop.Snapshot()
	all.gauge("target_problems", "Targets and generators whose apps cannot be loaded.", int64(len(snapshot.Problems)))
	for _, connection := range snapshot.Clusters {
		all.with("context", connection.Context).flag("cluster_down", "1 while the cluster cannot be reached or refuses the login.", connection.Problem != nil)
	}
	for _, view := range snapshot.Apps {
		// The label is not called "namespace", since Prometheus uses that for the Pod that it scrapes.
		s := all.with("context", view.ID.Context).with("app_namespace", view.ID.Namespace).with("app", view.ID.Name)
		s.state(view)
		if a := c.loop.Apps.Get(view.ID); a != nil {
			s.counters(a.Counters())
		}
	}
}

func (s scrape) state(view *api.App) {
	s.with("sync", string(view.Sync)).flag("app_sync", "1 for the app's sync status.", true)
	s.flag("app_not_compared", "1 while the app is not compared with its source. Its sync status is then unknown, or its controller's.", view.NotCompared != nil)
	s.with("health", string(view.Health)).flag("app_health", "1 for the app's health.", true)
	s.with("loop", string(view.Loop)).flag("app_loop", "1 for the state of the app's loop.", true)
	s.flag("app_auto_sync", "1 if the app's policy is auto-sync.", view.AutoSync)
	s.flag("app_paused", "1 while the app is paused or its self-heal is switched off.", view.Pause != nil || view.SelfHealOff != nil)
	s.flag("app_waiting", "1 while automatic writes wait for a person or for the source.", view.Waiting != "")

	holds, fights := []*api.Hold{view.Pause, view.SelfHealOff}, int64(0)
	for _, resource := range view.Resources {
		if resource.Pause != nil {
			holds = append(holds, resource.Pause)
		}
		if resource.Fight != nil {
			fights++
		}
	}
	overdue := slices.DeleteFunc(holds, func(hold *api.Hold) bool { return hold == nil || !hold.Overdue })
	s.gauge("overdue_pauses", "Pauses that have expired and stay, since resuming would write.", int64(len(overdue)))
	s.gauge("fights", "Objects with a field that is changed back as often as it is healed.", fights)

	for _, phase := range api.AllPhases {
		state, labelled := api.PhaseOf(&view.Phases, phase), s.with("phase", string(phase))
		if !state.LastSuccess.IsZero() {
			labelled.gauge("phase_last_success_timestamp_seconds", "When the phase last succeeded.", state.LastSuccess.Unix())
		}
		if state.Problem != nil {
			labelled.with("cause", string(state.Problem.Cause)).flag("phase_failing", "1 while the phase fails, with its cause.", true)
		}
	}
}

func (s scrape) counters(counted reconcile.Counters) {
	s.flag("app_held", "1 if this process is the one that writes the app.", counted.Held)
	s.counter("heals_total", "Changes by hand that were put back.", counted.Heals)
	s.counter("hangs_total", "Reads and comparisons that were cancelled for making no progress.", counted.Hangs)
	for _, phase := range api.AllPhases {
		s.with("phase", string(phase)).counter("phase_attempts_total", "Runs of a phase.", counted.Attempts[phase])
	}
	for kind, count := range counted.Failures {
		s.with("phase", string(kind.Phase)).with("cause", string(kind.Cause)).counter("phase_failures_total", "Runs of a phase that failed.", count)
	}
}
