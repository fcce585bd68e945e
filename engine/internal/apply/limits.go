package apply

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/slot"
)

const (
	// FewObjects is up to how many objects a piece of work counts as small. Its requests then go ahead of bulk work.
	FewObjects = 4
	// ObjectsAtOnce bounds how many objects of one app are compared or written at a time.
	ObjectsAtOnce = 12

	writersAtOnce = 48
	syncsAtOnce   = 48
	// longestSlot is when a sync is taken to be waiting, as on a webhook, and lets the next one begin.
	longestSlot = 5 * time.Second
)

// Limits bound the bulk writes to one cluster.
type Limits struct {
	// writers counts the objects that are being written, and syncs the large automatic syncs.
	writers, syncs *semaphore.Weighted
}

// NewLimits makes the limits of one cluster.
func NewLimits() *Limits {
	return &Limits{writers: semaphore.NewWeighted(writersAtOnce), syncs: semaphore.NewWeighted(syncsAtOnce)}
}

// takeSlot makes large automatic syncs run a few at a time. If all ran at once, each would last
// as long as the whole fleet's sync, and its app could not be healed until then. release may be called more than once.
func (l *Limits) takeSlot(ctx context.Context, automatic bool, progress *progress) (release func(), err error) {
	if !automatic || cluster.IsUrgent(ctx) {
		return func() {}, nil
	}
	if !l.syncs.TryAcquire(1) {
		defer progress.beginWait(new(wait))()
		if l.syncs.Acquire(ctx, 1) != nil {
			return nil, context.Cause(ctx)
		}
	}
	return slot.HoldAtMost(longestSlot, func() { l.syncs.Release(1) }), nil
}
