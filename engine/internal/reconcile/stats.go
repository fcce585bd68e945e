package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

// recentRuns is how many outcomes of each phase a snapshot shows.
const recentRuns = 20

// Counters are an app's metrics. They live in the app, so that its series end with it.
type Counters struct {
	Attempts     map[fault.Phase]int
	Failures     map[Failure]int
	Heals, Hangs int
	// Held says that this process is the app's holder.
	Held bool
}

// Failure is one kind of failure.
type Failure struct {
	Phase fault.Phase
	Cause fault.Cause
}

// stats is how an app's phases have gone. The app's lock guards it.
type stats struct {
	phases    api.Phases
	counters  Counters
	durations *prometheus.HistogramVec
}

func newDurations() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "reconsole_phase_duration_seconds", Help: "How long runs of a phase took.", Buckets: prometheus.ExponentialBuckets(0.005, 4, 9),
	}, []string{"phase"})
}

// ran records one run of a phase, which succeeded if problem is nil.
func (s *stats) ran(phase fault.Phase, began time.Time, problem *fault.Error) {
	p := api.PhaseOf(&s.phases, phase)
	if p.Took = time.Since(began); problem == nil {
		p.LastSuccess, p.FailingSince = time.Now(), time.Time{}
	} else if p.FailingSince.IsZero() && !p.LastSuccess.IsZero() {
		p.FailingSince = time.Now()
	}
	// Snapshots share the old slice, so it is copied.
	p.Recent = append(slices.Clone(p.Recent[max(0, len(p.Recent)-recentRuns+1):]), problem == nil)
	s.durations.WithLabelValues(string(phase)).Observe(p.Took.Seconds())
	s.count(phase, problem)
}

func (s *stats) count(phase fault.Phase, problem *fault.Error) {
	c := &s.counters
	if c.Attempts == nil {
		c.Attempts, c.Failures = map[fault.Phase]int{}, map[Failure]int{}
	}
	if c.Attempts[phase]++; problem != nil {
		c.Failures[Failure{phase, problem.Cause}]++
	}
}

// Counters copies the app's.
func (a *App) Counters() Counters {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.stats.counters
	c.Attempts, c.Failures, c.Held = maps.Clone(c.Attempts), maps.Clone(c.Failures), a.home.leases.IsOwn(a.stored.Record.Holder)
	return c
}
