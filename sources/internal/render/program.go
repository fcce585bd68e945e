package render

import (
	"cmp"
	"context"
	"fmt"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/reconsole/reconsole/internal/fault"
)

const (
	maxRunTime = time.Minute
	// maxCount bounds the lists of numbers that a template may ask for, which would else fill the memory at once.
	maxCount = 1_000_000
)

// RunawayError is the failure of a chart or a Jsonnet file that was given up on. Neither
// interpreter can be stopped from outside, so it may run on until it next calls us.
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

// evaluate runs a program within the time limit. Its context ends when it is given up on;
// the caller must then leave alone all that it writes to.
func evaluate[T any](r *run, file place, program func(context.Context) (T, error)) (T, error) {
	limit := cmp.Or(r.RunTime, maxRunTime)
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	var result, none T
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer survive(&err)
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
	r.runaway = &RunawayError{failure("Look for a loop or a recursion without end.", "rendering went over the limit of %s", limit).At(file.String(), 0), ended}
	return none, r.runaway
}

var sprigUntilStep = sprig.TxtFuncMap()["untilStep"].(func(start, stop, step int) []int)

// loopFunctions stand in for those of Sprig that loops are made with.
func loopFunctions(ctx context.Context) template.FuncMap {
	untilStep := func(start, stop, step int) ([]int, error) {
		if step != 0 && (float64(stop)-float64(start))/float64(step) > maxCount {
			return nil, fmt.Errorf("the count is over the limit of %d", maxCount)
		}
		return sprigUntilStep(start, stop, step), ctx.Err()
	}
	return template.FuncMap{
		"untilStep": untilStep,
		"until":     func(count int) ([]int, error) { return untilStep(0, count, pick(count < 0, -1, 1)) },
	}
}
