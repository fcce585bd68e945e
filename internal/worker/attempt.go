package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// activity is who an attempt is waiting for.
type activity int32

const (
	working activity = iota
	answering
	fetching
)

// attempt is one run of a job in one worker.
type attempt struct {
	*job
	worker *process
	// mayGoOn is asked again and again once the attempt has taken patience. If it says no, the worker is killed.
	patience time.Duration
	mayGoOn  func(activity) bool

	activity atomic.Int32
}

// errStopped ends an attempt that was not allowed to go on.
var errStopped = errors.New("stopped to make room")

// run returns the job's error. reusable says that the worker came to the end of the task.
func (a *attempt) run(ctx context.Context) (reusable bool, err error) {
	// Ending this context ends the supervision, and any answer that is still in the works.
	answers, stop := context.WithCancel(ctx)
	defer stop()
	verdict := make(chan error, 1)
	go func() {
		err := a.supervise(answers)
		if err != nil || ctx.Err() != nil {
			a.worker.kill()
			stop()
		}
		verdict <- err
	}()
	outcome, broken := a.converse(ctx, answers)
	stop()
	switch stopped := <-verdict; {
	case ctx.Err() != nil:
		return false, cancelled(ctx)
	case broken == nil:
		return stopped == nil, outcome.err()
	case stopped != nil:
		return false, stopped
	}
	return false, a.worker.explainEnd(a.job, broken)
}

// converse starts the task and answers its questions. Its error is that of the connection.
// A fetch gets the context of the call, so that it outlasts this attempt.
func (a *attempt) converse(call, attempt context.Context) (*failure, error) {
	c := a.worker.conn
	if err := a.begin(c); err != nil {
		return nil, err
	}
	for {
		h, err := c.receive()
		if err != nil {
			return nil, err
		}
		if h.Kind == result {
			return h.Failure, a.finish(c)
		}
		i := slices.IndexFunc(a.Answers, func(known Answer) bool { return known.name == h.Name })
		if h.Kind != question || i < 0 {
			return nil, fmt.Errorf("unexpected message %d %q", h.Kind, h.Name)
		}
		ctx, doing := attempt, answering
		if a.Answers[i].fetches {
			ctx, doing = call, fetching
		}
		a.activity.Store(int32(doing))
		err = a.Answers[i].reply(ctx, c)
		a.activity.Store(int32(working))
		if err != nil {
			return nil, err
		}
	}
}

// supervise returns why the attempt must be stopped, or nil when ctx ends.
// It counts ticks and not the clock, so the time for which this process is suspended is not held against the task.
func (a *attempt) supervise(ctx context.Context) error {
	step := max(min(a.Time, a.patience)/20, time.Millisecond)
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	var spent [fetching + 1]time.Duration
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		doing := activity(a.activity.Load())
		spent[doing] += step
		switch timed := spent[working] + spent[answering]; {
		case timed >= a.Time && spent[answering] > spent[working]:
			// This says nothing against the user's program, so it is no LimitError.
			return a.Fail("Check that the cluster and the disk answer, and how often the templates use lookup.",
				fmt.Sprintf("went over the limit of %s, mostly waiting for the cluster or for files", a.Time))
		case timed >= a.Time:
			return a.overLimit("went over the limit of %s", a.Time)
		case timed+spent[fetching] >= a.patience && !a.mayGoOn(doing):
			return errStopped
		}
	}
}
