package engine

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/slot"
)

const (
	syncsAtOnce = 48
	// longestTurn is when a sync is taken to be waiting, as on a webhook, and lets the next begin.
	longestTurn = 5 * time.Second
)

// takeTurn has large automatic syncs run a few at a time. All at once, each would
// last as long as the whole fleet's, and its app could not be healed until then.
func (op *operation) takeTurn(ctx context.Context) error {
	if !op.automatic || cluster.IsUrgent(ctx) {
		return nil
	}
	turns := op.app.site.turns
	if !turns.TryAcquire(1) {
		defer op.beginWait(new(wait))()
		if turns.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
	}
	op.releaseTurn = slot.HoldAtMost(longestTurn, func() { turns.Release(1) })
	return nil
}

func (op *operation) endTurn() {
	if op.releaseTurn != nil {
		op.releaseTurn()
	}
}
