package engine

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/reconsole/reconsole/internal/fault"
)

const (
	workersPerLane = 16
	shortestHang   = 30 * time.Second
	longestHang    = 15 * time.Minute
)

// lanes runs one kind of work on apps, with a queue and workers for each
// cluster, so that one that is down holds up no other.
type lanes struct {
	engine *Engine
	// phase is the one in which a hang is reported.
	phase fault.Phase
	work  func(context.Context, *app)

	mu     sync.Mutex
	queues map[*site]workqueue.TypedDelayingInterface[*app]
	closed bool
}

func newLanes(e *Engine, phase fault.Phase, work func(context.Context, *app)) *lanes {
	return &lanes{engine: e, phase: phase, work: work, queues: map[*site]workqueue.TypedDelayingInterface[*app]{}}
}

// Add queues an app, unless it is queued already.
func (l *lanes) Add(a *app) { l.AddAfter(a, 0) }

// AddAfter is Add after a delay.
func (l *lanes) AddAfter(a *app, delay time.Duration) {
	if queue := l.queue(a.site); queue != nil {
		queue.AddAfter(a, delay)
	}
}

func (l *lanes) queue(s *site) workqueue.TypedDelayingInterface[*app] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[s] == nil && !l.closed {
		queue := workqueue.NewTypedDelayingQueue[*app]()
		l.queues[s] = queue
		for range workersPerLane {
			l.engine.workers.Go(func() { l.drain(queue) })
		}
	}
	return l.queues[s]
}

func (l *lanes) drain(queue workqueue.TypedDelayingInterface[*app]) {
	for {
		a, closed := queue.Get()
		if closed {
			return
		}
		if l.engine.ctx.Err() == nil {
			l.run(a)
		}
		queue.Done(a)
	}
}

func (l *lanes) shutDown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, queue := range l.queues {
		queue.ShutDown()
	}
}

// pulse is the progress of an app's reads, or of its passes. The app's mu guards it.
type pulse struct {
	moved time.Time
	// hangs counts the runs in a row that were cancelled, and problem reports the last.
	hangs   int
	problem *Problem
}

// run does the work, and cancels and queues it again if it stops making progress.
func (l *lanes) run(a *app) {
	if l.engine.options.Mode == Once {
		l.work(l.engine.ctx, a)
		return
	}
	p := &a.passPulse
	if l.phase == fault.Read {
		p = &a.readPulse
	}
	ctx, cancel := context.WithCancel(l.engine.ctx)
	defer cancel()

	a.mu.Lock()
	// Patience doubles, so that work which is only slow ends in time.
	limit := min(l.engine.hangAfter<<min(p.hangs, 10), max(longestHang, l.engine.hangAfter))
	var timer *time.Timer
	timer = time.AfterFunc(limit, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch left := limit - time.Since(p.moved); {
		case ctx.Err() != nil:
		case left > 0:
			timer.Reset(left)
		default:
			a.noteHang(p, l.phase, limit)
			cancel()
		}
	})
	a.mu.Unlock()

	l.work(ctx, a)

	a.mu.Lock()
	defer a.mu.Unlock()
	timer.Stop()
	if ctx.Err() != nil {
		l.Add(a)
	} else if p.problem != nil {
		*p = pulse{}
		a.touch()
	}
	cancel()
}

func (a *app) noteHang(p *pulse, phase fault.Phase, limit time.Duration) {
	p.hangs++
	p.problem = fault.New(phase, fault.Other, "Check that the source's server, the cluster and its admission webhooks answer.",
		"the work made no progress for %s, so it was cancelled and started again", limit)
	a.tally.hangs++
	a.logProblem(p.problem)
	a.touch()
}
