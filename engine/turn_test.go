package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

func TestLargeSyncsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{turns: semaphore.NewWeighted(1)}
		queue := func(ctx context.Context, automatic bool) (*operation, chan error) {
			op := &operation{app: &app{engine: &Engine{}, site: s}, plan: &plan{intent: intent{automatic: automatic}}}
			began := make(chan error, 1)
			go func() { began <- op.takeTurn(ctx) }()
			synctest.Wait()
			return op, began
		}
		halted, halt := context.WithCancelCause(t.Context())
		first, firstBegan := queue(t.Context(), true)
		_, pausedBegan := queue(halted, true)
		second, secondBegan := queue(t.Context(), true)
		third, thirdBegan := queue(t.Context(), true)
		_, manualBegan := queue(t.Context(), false)
		if len(firstBegan) != 1 || len(manualBegan) != 1 || len(secondBegan) != 0 || !second.waiting() {
			t.Fatal("only the first sync and a person's may begin, and the others must not count as stuck")
		}
		if halt(errHeldBack); !errors.Is(<-pausedBegan, errHeldBack) {
			t.Error("a pause did not end the wait")
		}
		first.endTurn()
		if synctest.Wait(); len(secondBegan) != 1 || len(thirdBegan) != 0 || second.waiting() {
			t.Error("the turn did not pass to the second alone")
		}
		since := time.Now()
		if <-thirdBegan; time.Since(since) != longestTurn {
			t.Errorf("a sync that hangs held up the next for %s", time.Since(since))
		}
		third.endTurn()
	})
}
