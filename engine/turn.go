package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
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
		queued := &wait{}
		op.update(func() { op.waits = append(op.waits, queued) })
		err := turns.Acquire(ctx, 1)
		op.update(func() { op.waits = slices.DeleteFunc(op.waits, func(w *wait) bool { return w == queued }) })
		if err != nil {
			return context.Cause(ctx)
		}
	}
	release := sync.OnceFunc(func() { turns.Release(1) })
	timer := time.AfterFunc(longestTurn, release)
	op.releaseTurn = func() { timer.Stop(); release() }
	return nil
}

func (op *operation) endTurn() {
	if op.releaseTurn != nil {
		op.releaseTurn()
	}
}
