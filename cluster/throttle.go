package cluster

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reconsole/reconsole/internal/slot"
)

const (
	mostInFlight  = 48
	leastInFlight = 6
	// perRoundTrip is how much network delay earns one more request in flight.
	perRoundTrip = time.Millisecond
	// slowRequest is when a request stops counting as active. It is then probably waiting, as for a webhook, and not
	// keeping the server busy.
	slowRequest = 250 * time.Millisecond
	// urgentHeadStart is how long bulk requests wait after an urgent one. It is enough for a heal's dry run and its
	// apply.
	urgentHeadStart = 30 * time.Millisecond
)

type urgentKey struct{}

// Urgent lets the requests made under ctx pass the queue of bulk work.
func Urgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgentKey{}, true)
}

// IsUrgent reports whether ctx comes from Urgent.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// throttle limits how many bulk requests are in flight. It allows enough to cover the network's round trip. More would
// only queue inside the server, ahead of other clients' requests. There is no limit on requests a second, except the
// server's own 429 with Retry-After.
type throttle struct {
	all, active *semaphore.Weighted
	least       int64
	quietUntil  atomic.Pointer[time.Time]
	// fastest is the shortest round trip so far, in nanoseconds.
	fastest atomic.Int64
}

func newThrottle(loopback bool) *throttle {
	t := &throttle{all: semaphore.NewWeighted(mostInFlight), active: semaphore.NewWeighted(mostInFlight), least: leastInFlight}
	if loopback {
		// A server on this machine shares its cores: one request for each, and one on its way, keep them busy.
		t.least = min(t.least, int64(runtime.NumCPU()+1))
	}
	return t
}

// admit waits until a request may be sent. The caller must call done when it has ended.
func (t *throttle) admit(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		t.quietUntil.Store(new(time.Now().Add(urgentHeadStart)))
		return func() {}, nil
	}
	if err := t.all.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	weight := max(1, mostInFlight/(t.least+t.fastest.Load()/int64(perRoundTrip)))
	if err := t.active.Acquire(ctx, weight); err != nil {
		t.all.Release(1)
		return nil, err
	}
	t.giveWay(ctx)
	makeRoom := slot.HoldAtMost(slowRequest, func() { t.active.Release(weight) })
	return func() {
		makeRoom()
		t.all.Release(1)
	}, nil
}

// giveWay holds a bulk request back for a moment after an urgent one, so that a busy server finishes that first.
func (t *throttle) giveWay(ctx context.Context) {
	if until := t.quietUntil.Load(); until != nil && time.Now().Before(*until) {
		select {
		case <-time.After(time.Until(*until)):
		case <-ctx.Done():
		}
	}
}

// answered records a request's duration. The shortest one is taken as the network's round trip.
func (t *throttle) answered(took time.Duration) {
	if known := t.fastest.Load(); known == 0 || int64(took) < known {
		t.fastest.CompareAndSwap(known, int64(took))
	}
}
