package toolkit

import (
	"cmp"
	"context"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/worker"
)

// RunawayError is the failure of a chart or a Jsonnet file that went over the time limit in a process without
// workers. Neither interpreter can be stopped from outside, so the program may still be running.
type RunawayError struct {
	problem *fault.Error
	ended   chan struct{}
}

func (e *RunawayError) Error() string { return e.problem.Error() }

func (e *RunawayError) Unwrap() error { return e.problem }

// Running reports whether the program is still at work.
func (e *RunawayError) Running() bool {
	select {
	case <-e.ended:
		return false
	default:
		return true
	}
}

// Evaluate runs a user's program, such as a chart's templates, under the time limit. Every tool that runs a
// user's code must run it through Evaluate. If there are workers, the run moves to one first.
//
// When the time is up, the program's context ends but the program may run on. After an error, the caller must
// therefore not touch anything that the program writes to.
func Evaluate[T any](r *Run, file Path, program func(context.Context) (T, error)) (T, error) {
	var result, none T
	if err := r.NeedWorker(file); err != nil {
		return none, err
	}
	limit := cmp.Or(r.RunTime, worker.MaxTime)
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer Recover(&err)
		result, err = program(ctx)
	}()
	select {
	case <-ended:
		if err == nil || ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	if r.ctx.Err() != nil {
		return none, fault.From(r.ctx.Err(), fault.Diff)
	}
	r.runaway = &RunawayError{Failure("Look for a loop or a recursion without end.", "rendering went over the limit of %s", limit).At(file.String(), 0), ended}
	return none, r.runaway
}

// Runaway returns the evaluation that Evaluate gave up on, or nil. Tools reword errors on the way up,
// so the error that a tool returns may no longer hold it.
func (r *Run) Runaway() *RunawayError { return r.runaway }
