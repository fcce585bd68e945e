package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reconsole/reconsole/internal/fault"
)

var allPhases = []fault.Phase{fault.Read, fault.Observe, fault.Diff, fault.Apply}

// tally is an app's counters. They live in the app, so that its series end with it. The app's mu guards them.
type tally struct {
	attempts     map[fault.Phase]int
	failures     map[failureKind]int
	heals, hangs int
}

type failureKind struct {
	phase fault.Phase
	cause fault.Cause
}

func (p *Phases) of(phase fault.Phase) *Phase {
	switch phase {
	case fault.Read:
		return &p.Read
	case fault.Observe:
		return &p.Observe
	case fault.Diff:
		return &p.Diff
	}
	return &p.Apply
}

// notePhase records one run of a phase, which succeeded if problem is nil. The caller holds mu.
func (a *app) notePhase(phase fault.Phase, began time.Time, problem *Problem) {
	a.phases.of(phase).note(began, problem == nil)
	a.engine.durations.WithLabelValues(string(phase)).Observe(time.Since(began).Seconds())
	a.count(phase, problem)
}

func (a *app) count(phase fault.Phase, problem *Problem) {
	if a.tally.attempts == nil {
		a.tally.attempts, a.tally.failures = map[fault.Phase]int{}, map[failureKind]int{}
	}
	if a.tally.attempts[phase]++; problem != nil {
		a.tally.failures[failureKind{phase, problem.Cause}]++
	}
}

func newDurations() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "reconsole_phase_duration_seconds", Help: "How long runs of a phase took.", Buckets: prometheus.ExponentialBuckets(0.005, 4, 9),
	}, []string{"phase"})
}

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
type collector struct{ engine *Engine }

// Describe sends nothing, which tells the registry that the series vary.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	all, snapshot := scrape{out: out, described: map[string]*prometheus.Desc{}}, c.engine.Snapshot()
	all.gauge("target_problems", "Targets and generators whose apps cannot be loaded.", int64(len(snapshot.Problems)))
	for _, connection := range snapshot.Clusters {
		all.with("context", connection.Context).flag("cluster_down", "1 while the cluster cannot be reached or refuses the login.", connection.Problem != nil)
	}
	for _, view := range snapshot.Apps {
		// Prometheus gives "namespace" to the namespace of the Pod that it scrapes.
		s := all.with("context", view.ID.Context).with("app_namespace", view.ID.Namespace).with("app", view.ID.Name)
		s.state(view)
		if a, err := c.engine.app(view.ID); err == nil {
			s.counters(a)
		}
	}
}

func (s scrape) state(view *App) {
	s.with("sync", string(view.Sync)).flag("app_sync", "1 for the app's sync status.", true)
	s.with("health", string(view.Health)).flag("app_health", "1 for the app's health.", true)
	s.with("loop", string(view.Loop)).flag("app_loop", "1 for the state of the app's loop.", true)
	s.flag("app_auto_sync", "1 if the app's policy is auto-sync.", view.AutoSync)
	s.flag("app_paused", "1 while the app is paused or its self-heal is switched off.", view.Pause != nil || view.SelfHealOff != nil)
	s.flag("app_waiting", "1 while automatic writes wait for a person or for the source.", view.Waiting != "")

	holds, fights := []*Hold{view.Pause, view.SelfHealOff}, int64(0)
	for _, resource := range view.Resources {
		if resource.Pause != nil {
			holds = append(holds, resource.Pause)
		}
		if resource.Fight != nil {
			fights++
		}
	}
	overdue := slices.DeleteFunc(holds, func(hold *Hold) bool { return hold == nil || !hold.Overdue })
	s.gauge("overdue_pauses", "Pauses that have expired and stay, since resuming would write.", int64(len(overdue)))
	s.gauge("fights", "Objects with a field that is changed back as often as it is healed.", fights)

	for _, phase := range allPhases {
		state, labelled := view.Phases.of(phase), s.with("phase", string(phase))
		if !state.LastSuccess.IsZero() {
			labelled.gauge("phase_last_success_timestamp_seconds", "When the phase last succeeded.", state.LastSuccess.Unix())
		}
		if state.Problem != nil {
			labelled.with("cause", string(state.Problem.Cause)).flag("phase_failing", "1 while the phase fails, with its cause.", true)
		}
	}
}

func (s scrape) counters(a *app) {
	a.mu.Lock()
	counted, holder := a.tally, a.basis().record.Holder
	counted.attempts, counted.failures = maps.Clone(counted.attempts), maps.Clone(counted.failures)
	a.mu.Unlock()
	s.flag("app_held", "1 if this process is the one that writes the app.", a.site.isOwn(holder))
	s.counter("heals_total", "Changes by hand that were put back.", counted.heals)
	s.counter("hangs_total", "Reads and passes that were cancelled for making no progress.", counted.hangs)
	for _, phase := range allPhases {
		s.with("phase", string(phase)).counter("phase_attempts_total", "Runs of a phase.", counted.attempts[phase])
	}
	for kind, count := range counted.failures {
		s.with("phase", string(kind.phase)).with("cause", string(kind.cause)).counter("phase_failures_total", "Runs of a phase that failed.", count)
	}
}
