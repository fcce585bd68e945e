package timeline

import (
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
)

// longestQueue bounds the Events that a slow server has not taken yet. Further ones are dropped.
const longestQueue = 256

// EventQueue writes Events in the background, one at a time. All apps share one. Its zero value is ready to use.
type EventQueue struct {
	mu      sync.Mutex
	waiting []func()
	// idle is closed once nothing is waiting; nil before the first Event.
	idle    chan struct{}
	writing bool
}

func (q *EventQueue) add(write func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) < longestQueue {
		q.waiting = append(q.waiting, write)
	}
	if !q.writing {
		q.writing, q.idle = true, make(chan struct{})
		go q.drain()
	}
}

func (q *EventQueue) drain() {
	defer crash.Guard()
	for {
		q.mu.Lock()
		if len(q.waiting) == 0 {
			q.writing = false
			close(q.idle)
			q.mu.Unlock()
			return
		}
		write := q.waiting[0]
		q.waiting = q.waiting[1:]
		q.mu.Unlock()
		write()
	}
}

// Flush waits, no longer than patience, until every Event has been written.
func (q *EventQueue) Flush(patience time.Duration) {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience):
		}
	}
}
