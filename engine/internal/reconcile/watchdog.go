package reconcile

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	shortestHang = 30 * time.Second
	longestHang  = 15 * time.Minute
)

// watchdog cancels an app's read, or its comparison, when that stops making progress. The app's lock guards it.
type watchdog struct {
	// phase and condition say where a hang is reported.
	phase     fault.Phase
	condition condition
	// moved is when the work last made progress.
	moved time.Time
	// hangs counts the runs in a row that were cancelled.
	hangs int
}

// guard runs some work, and reports whether it ended without being cancelled.
func (w *watchdog) guard(a *App, work func(context.Context, *App)) (finished bool) {
	ctx, cancel := context.WithCancel(a.loop.ctx)
	defer cancel()

	a.mu.Lock()
	// The limit doubles after each hang, so that work which is only slow ends in time.
	limit := min(a.loop.HangAfter<<min(w.hangs, 10), max(longestHang, a.loop.HangAfter))
	var timer *time.Timer
	timer = time.AfterFunc(limit, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch left := limit - time.Since(w.moved); {
		case ctx.Err() != nil:
		case left > 0:
			timer.Reset(left)
		default:
			w.reportHang(a, limit)
			cancel()
		}
	})
	a.mu.Unlock()

	work(ctx, a)

	a.mu.Lock()
	defer a.mu.Unlock()
	timer.Stop()
	if finished = ctx.Err() == nil; finished && w.hangs > 0 {
		w.hangs, a.conditions[w.condition] = 0, nil
		a.publish()
	}
	// A timer that has fired and waits for the lock must find the context ended.
	cancel()
	return finished
}

func (w *watchdog) reportHang(a *App, limit time.Duration) {
	problem := fault.New(w.phase, fault.Other, "Check that the source's server, the cluster and its admission webhooks answer.",
		"the work made no progress for %s, so it was cancelled and started again", limit)
	w.hangs, a.conditions[w.condition] = w.hangs+1, problem
	a.stats.counters.Hangs++
	a.report(problem)
	a.publish()
}

// progress is how far an app has come with the work that is due. The app's lock guards it.
type progress struct {
	// settled is true once the newest read has been compared.
	settled bool
	// pendingSince is when the work that is due last made progress. It is zero while none is due.
	pendingSince time.Time
	// activity is what the app is busy with, for people.
	activity string
	// watchdog guards the comparisons.
	watchdog watchdog
}

// workDue starts the clock by which an app is found stuck, unless it runs already.
func (p *progress) workDue() {
	if p.pendingSince.IsZero() {
		p.pendingSince = time.Now()
	}
}

// stuck reports whether due work, or a running sync, has made no progress for two intervals. running may be nil.
func (p *progress) stuck(running *apply.Operation, interval time.Duration) bool {
	overdue := func(since time.Time) bool { return !since.IsZero() && time.Since(since) > 2*interval }
	return overdue(p.pendingSince) || (running != nil && overdue(running.BusySince()))
}

// watchForStuck publishes the apps whose work is overdue. Nothing else would, since nothing happens to them.
func (l *Loop) watchForStuck() {
	ticker := time.NewTicker(max(l.Options.Interval/2, 100*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		for _, a := range l.Apps.All() {
			a.mu.Lock()
			if a.progress.stuck(a.syncs.running, l.Options.Interval) && (a.view == nil || a.view.Loop != api.Stuck) {
				a.publish()
			}
			a.mu.Unlock()
		}
	}
}
