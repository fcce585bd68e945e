package worker

import (
	"context"
	"sync"
	"time"
)

// group is the calls of one program that are under way. Their values differ, and one app's values may be what makes a
// chart endless. So each call gets its own try in the quick lane. Of those that outlast it, one leads: it runs on to
// the limits, and the others wait for its result.
type group struct {
	// quick is the group's share of the quick lane.
	quick lane
	// members is guarded by the pool's lock.
	members int

	mu sync.Mutex
	// leading is closed when the leader ends. It is nil while there is none.
	leading chan struct{}
	// failure is that of the last leader.
	failure *LimitError
	// usual is a generous time for this program, once a leader has shown that it is slow but ends.
	usual time.Duration
}

func (g *group) suspect() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leading != nil || g.failure.Stands()
}

func (g *group) usualTime() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.usual
}

func (g *group) tryLead() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leading != nil || g.failure.Stands() {
		return false
	}
	g.leading = make(chan struct{})
	return true
}

// resign ends the lead. took is zero unless the leader succeeded.
func (g *group) resign(failure *LimitError, took time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.leading)
	g.leading, g.failure, g.usual = nil, failure, max(g.usual, 2*took)
}

// awaitLeader returns the failure to share, or nil if the caller should try again.
func (g *group) awaitLeader(ctx context.Context) *LimitError {
	g.mu.Lock()
	leading := g.leading
	g.mu.Unlock()
	if leading != nil {
		select {
		case <-leading:
		case <-ctx.Done():
			return nil
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.failure.Stands() {
		return nil
	}
	return g.failure
}
