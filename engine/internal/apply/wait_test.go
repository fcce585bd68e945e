package apply

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

// activities is a Listener that behaves as an app does: it wakes every wait when the activity changes.
type activities struct {
	Listener
	changes await.Signal
	mu      sync.Mutex
	shown   string
}

func (a *activities) Progressed() { a.changes.Notify() }

func (a *activities) Waiting(activity string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shown != activity {
		a.shown = activity
		a.changes.Notify()
	}
}

func TestWaitsThatOverlapDoNotWakeEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := &activities{}
		w := &waiter{env: &Env{Changes: &app.changes}, progress: newProgress(&plan.Plan{}, app), releaseSlot: func() {}}
		waiting := func() bool { return w.progress.busySince().IsZero() }
		wait := func(what string) (end func()) {
			ctx, cancel := context.WithCancel(t.Context())
			go func() { _ = w.until(ctx, func() string { return what }, func() bool { return false }) }()
			// This returns only once every wait is at rest.
			synctest.Wait()
			return func() { cancel(); synctest.Wait() }
		}
		endFirst, endSecond := wait("one CRD"), wait("another")
		if app.shown != "waiting for one CRD" {
			t.Errorf("two waits show as %q", app.shown)
		}
		if endFirst(); app.shown != "waiting for another" || !waiting() {
			t.Errorf("the second wait alone shows as %q", app.shown)
		}
		if endSecond(); app.shown != "" || waiting() {
			t.Errorf("no wait shows as %q", app.shown)
		}
	})
}

func TestLargeSyncsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := &Limits{syncs: semaphore.NewWeighted(1)}
		type queued struct {
			progress *progress
			release  func()
			began    chan error
		}
		queue := func(ctx context.Context, automatic bool) *queued {
			q := &queued{progress: newProgress(&plan.Plan{}, &activities{}), began: make(chan error, 1)}
			go func() {
				var err error
				q.release, err = limits.takeSlot(ctx, automatic, q.progress)
				q.began <- err
			}()
			synctest.Wait()
			return q
		}
		halted, halt := context.WithCancelCause(t.Context())
		first, paused, second, third, manual := queue(t.Context(), true), queue(halted, true), queue(t.Context(), true), queue(t.Context(), true), queue(t.Context(), false)
		if len(first.began) != 1 || len(manual.began) != 1 || len(second.began) != 0 || !second.progress.busySince().IsZero() {
			t.Fatal("only the first sync and a person's may begin, and the others must not count as stuck")
		}
		if halt(ErrHeldBack); !errors.Is(<-paused.began, ErrHeldBack) {
			t.Error("a pause did not end the wait")
		}
		first.release()
		if synctest.Wait(); len(second.began) != 1 || len(third.began) != 0 || second.progress.busySince().IsZero() {
			t.Error("the slot did not pass to the second alone")
		}
		since := time.Now()
		if <-third.began; time.Since(since) != longestSlot {
			t.Errorf("a sync that hangs held up the next for %s", time.Since(since))
		}
		third.release()
	})
}

// lastActivity is a Listener that yields before it takes an activity, as one that waits for a lock does.
type lastActivity struct{ activities }

func (l *lastActivity) Waiting(activity string) {
	if activity != "" {
		runtime.Gosched()
	}
	l.activities.Waiting(activity)
}

func TestWaitsThatEndTogetherLeaveNoActivity(t *testing.T) {
	for range 200 {
		app := &lastActivity{}
		p := newProgress(&plan.Plan{}, app)
		var ending sync.WaitGroup
		for _, end := range []func(){p.beginWait(&wait{"one CRD"}), p.beginWait(&wait{"another"})} {
			ending.Go(end)
		}
		if ending.Wait(); app.shown != "" {
			t.Fatalf("after both waits, the app still shows %q", app.shown)
		}
	}
}
