package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
)

// failureMemory is how long a failed load is reused, so that a server that is down is not asked once for each caller.
const failureMemory = 500 * time.Millisecond

// refreshed is a value that is loaded once for all who ask at the same time.
type refreshed[T any] struct {
	mu      sync.Mutex
	good    *loading[T]
	attempt *loading[T]
}

type loading[T any] struct {
	done            chan struct{}
	began, finished time.Time
	value           T
	err             error
}

// get returns a value whose loading began no earlier than since.
func (r *refreshed[T]) get(ctx context.Context, since time.Time, load func(context.Context) (T, error)) (T, error) {
	r.mu.Lock()
	if good := r.good; good != nil && !good.began.Before(since) {
		r.mu.Unlock()
		return good.value, nil
	}
	attempt := r.attempt
	if attempt == nil || attempt.began.Before(since) || (attempt.err != nil && time.Since(attempt.finished) > failureMemory) {
		attempt = &loading[T]{done: make(chan struct{}), began: time.Now()}
		r.attempt = attempt
		// One caller giving up must not fail the others.
		go r.run(context.WithoutCancel(ctx), attempt, load)
	}
	r.mu.Unlock()

	select {
	case <-attempt.done:
		return attempt.value, attempt.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// last returns the newest value without loading one. It is zero before the first.
func (r *refreshed[T]) last() (value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.good != nil {
		value = r.good.value
	}
	return value
}

func (r *refreshed[T]) run(ctx context.Context, attempt *loading[T], load func(context.Context) (T, error)) {
	defer crash.Guard()
	value, err := load(Urgent(ctx))
	r.mu.Lock()
	attempt.value, attempt.err, attempt.finished = value, err, time.Now()
	if err == nil && (r.good == nil || r.good.began.Before(attempt.began)) {
		r.good = attempt
	}
	r.mu.Unlock()
	close(attempt.done)
}
