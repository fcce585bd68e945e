// Package worker runs users' programs, such as a chart's templates, in child processes of the same executable. Go can
// neither stop a goroutine nor survive its stack overflow, but a process can be killed.
//
// It must not start an executable that has not called Main, or know what any task does. It is no sandbox: a worker
// has the rights of its parent.
package worker

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
)

// The limits on one call.
const (
	// MaxTime is the default of Call.Time.
	MaxTime   = time.Minute
	maxMemory = 1 << 30
	maxStack  = 64 << 20
	maxResult = 128 << 20
)

// argument is the only argument of a worker.
const argument = "__worker"

// workers is nil until the program has called Main, and in a worker itself.
var workers atomic.Pointer[pool]

// Main lets this program start itself as a worker. It must be the first thing that the program's main does,
// because in a worker it never returns.
func Main() {
	if len(os.Args) == 2 && os.Args[1] == argument {
		os.Exit(serve())
	}
	// A program that cannot find its executable goes on without workers.
	if self, err := thisProgram(); err == nil {
		workers.CompareAndSwap(nil, newPool(self))
	}
}

// Available reports whether Task.Run may be called. If not, the caller does the work itself.
func Available() bool { return workers.Load() != nil }

// Task is a kind of work. Its input and its result travel as gobs: unexported fields are lost on the way, and so
// are pointers to false, zero or empty text.
type Task[In, Out any] struct{ name string }

// tasks is filled while packages initialise, so a parent and its workers have the same.
var tasks = map[string]func(*Parent) error{}

// NewTask must be called to initialise a package's variable.
func NewTask[In, Out any](name string, work func(*Parent, In) (Out, error)) Task[In, Out] {
	tasks[name] = func(parent *Parent) error {
		in, err := payload[In](parent.conn)
		if err != nil {
			return err
		}
		out, err := work(parent, in)
		return send(parent.conn, header{Kind: result, Failure: failureOf(err)}, out)
	}
	return Task[In, Out]{name}
}

// Call is what the parent keeps of one run of a task.
type Call struct {
	// Program identifies the user's program, such as a chart at a revision, without its values. Calls of one program
	// never take every worker, and those that do not end soon share one result. Empty means a program of its own.
	Program string
	// Time limits the run. Zero means MaxTime.
	Time time.Duration
	// Answers are for the questions that the task may ask.
	Answers []Answer
	// Fail makes the error for a run that was stopped. The cause reads like "went over the limit of 1m0s".
	Fail func(remedy, cause string) error
}

// Run does the task in a worker. The task may be stopped and started again, so it must have no effects.
// While the call is overdue, Run reports that to slot.Delayed.
func (t Task[In, Out]) Run(ctx context.Context, in In, call Call) (Out, error) {
	return t.runIn(ctx, workers.Load(), in, call)
}

func (t Task[In, Out]) runIn(ctx context.Context, p *pool, in In, call Call) (out Out, err error) {
	if call.Time == 0 {
		call.Time = MaxTime
	}
	err = p.run(ctx, &job{
		Call:  call,
		begin: func(c *conn) error { return send(c, header{Kind: start, Name: t.name}, in) },
		finish: func(c *conn) (err error) {
			out, err = payload[Out](c)
			return err
		},
	})
	return out, err
}

// job is a call, without the types of its task.
type job struct {
	Call
	begin, finish func(*conn) error
}

// LimitError is the failure of a call that went over a limit.
type LimitError struct {
	problem error
	cause   string
	retryAt time.Time
}

func (e *LimitError) Error() string { return e.problem.Error() }

func (e *LimitError) Unwrap() error { return e.problem }

// Stands reports whether it is too early to run the same input again. A retry is costly, but it must come: the
// cause may have been a busy machine, or an answer of the cluster. It is false for nil.
func (e *LimitError) Stands() bool { return e != nil && time.Now().Before(e.retryAt) }

// For how many times its time limit a failure stands. One that was only shared is less certain.
const (
	ownFailureStands    = 10
	sharedFailureStands = 2
)

const endlessRemedy = "Look for a loop or a recursion without end."

func (j *job) overLimit(format string, args ...any) *LimitError {
	cause := fmt.Sprintf(format, args...)
	return &LimitError{j.Fail(endlessRemedy, cause), cause, time.Now().Add(ownFailureStands * j.Time)}
}

func (j *job) share(other *LimitError) *LimitError {
	cause := "is slow, and with the same files for another app it " + other.cause
	return &LimitError{j.Fail(endlessRemedy, cause), cause, time.Now().Add(sharedFailureStands * j.Time)}
}

func cancelled(ctx context.Context) error { return fault.From(ctx.Err(), fault.Diff) }
