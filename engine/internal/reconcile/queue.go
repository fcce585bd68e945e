package reconcile

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/reconsole/reconsole/internal/slot"
)

// WorkersPerQueue is how many apps of one cluster each queue works on at a time.
const WorkersPerQueue = 16

// workQueue runs one kind of work on apps. Each cluster has a queue and workers of its own, so that one which is down holds up no other.
type workQueue struct {
	loop *Loop
	// watchdogOf picks the watchdog that guards this kind of work.
	watchdogOf func(*App) *watchdog
	work       func(context.Context, *App)

	mu     sync.Mutex
	queues map[*Cluster]workqueue.TypedDelayingInterface[*App]
	closed bool
}

func newWorkQueue(l *Loop, watchdogOf func(*App) *watchdog, work func(context.Context, *App)) *workQueue {
	return &workQueue{loop: l, watchdogOf: watchdogOf, work: work, queues: map[*Cluster]workqueue.TypedDelayingInterface[*App]{}}
}

// add queues an app, unless it is queued already. It may be called with the app's lock held.
func (q *workQueue) add(a *App) { q.addAfter(a, 0) }

// addAfter is add after a delay. Of several delays only the shortest is kept, so the work must ask again for the later ones.
func (q *workQueue) addAfter(a *App, delay time.Duration) {
	if queue := q.of(a.destination); queue != nil {
		queue.AddAfter(a, delay)
	}
}

func (q *workQueue) of(c *Cluster) workqueue.TypedDelayingInterface[*App] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queues[c] == nil && !q.closed {
		queue := workqueue.NewTypedDelayingQueue[*App]()
		q.queues[c] = queue
		for range WorkersPerQueue {
			q.loop.Go(func() { q.drain(queue) })
		}
	}
	return q.queues[c]
}

func (q *workQueue) drain(queue workqueue.TypedDelayingInterface[*App]) {
	for {
		a, closed := queue.Get()
		if closed {
			return
		}
		// Work that is overdue, such as an endless chart's render, gives its place to a new worker. Otherwise a few
		// such apps would fill the queue.
		var replaced atomic.Bool
		replace := func() {
			if !replaced.Swap(true) {
				q.loop.Go(func() { q.drain(queue) })
			}
		}
		work := func(ctx context.Context, a *App) { q.work(slot.OnDelay(ctx, replace), a) }
		switch {
		case q.loop.ctx.Err() != nil:
		case !q.loop.Continuous():
			work(q.loop.ctx, a)
		case !q.watchdogOf(a).guard(a, work):
			q.add(a)
		}
		if queue.Done(a); replaced.Load() {
			return
		}
	}
}

func (q *workQueue) shutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	for _, queue := range q.queues {
		queue.ShutDown()
	}
}
