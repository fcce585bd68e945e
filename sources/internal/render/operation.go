package render

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// operation is something to do with a source. It begins in this process, and starts again in a worker if a tool asks
// for that. So a source without templates costs no process.
type operation[Out any] struct {
	work func(*job, target) (Out, error)
	task worker.Task[request, Out]
}

// target is the object and the fields that an operation is about, if it is about any.
type target struct {
	Object   *Object
	Question blame.Question
}

func newOperation[Out any](name string, work func(*job, target) (Out, error)) *operation[Out] {
	o := &operation[Out]{work: work}
	o.task = worker.NewTask(name, func(parent *worker.Parent, asked request) (Out, error) {
		run := toolkit.NewRun(context.Background(), asked.input(parent))
		run.OpenLocal = func(dir string) fs.FS { return localFolder(parent, dir) }
		return o.here(run, asked.Target)
	})
	return o
}

func (o *operation[Out]) do(ctx context.Context, in Input, on target) (out Out, err error) {
	defer toolkit.Recover(&err)
	run := toolkit.NewRun(ctx, in)
	run.CanMove = worker.Available()
	// Somebody else's definition may be built to do harm, and even plain files or a plain kustomization can.
	if run.CanMove && in.Untrusted {
		return o.inWorker(ctx, in, on, run.Dir)
	}
	out, err = o.here(run, on)
	if file := run.MovesFor(); file != nil {
		return o.inWorker(ctx, in, on, *file)
	}
	return out, err
}

func (o *operation[Out]) here(run *toolkit.Run, on target) (out Out, err error) {
	defer toolkit.Recover(&err)
	j, err := newJob(run)
	if err != nil {
		return out, err
	}
	return o.work(j, on)
}

func (o *operation[Out]) inWorker(ctx context.Context, in Input, on target, blamed toolkit.Path) (Out, error) {
	asked, answers := share(in, on)
	source := in.Source
	return o.task.Run(ctx, asked, worker.Call{
		Program: fmt.Sprintf("%q %q %q %q %t", source.RepoURL, source.Chart, path.Clean(in.Tree.Path), in.Tree.Revision, in.Untrusted),
		Time:    in.RunTime,
		Answers: answers,
		Fail: func(remedy, cause string) error {
			file := blamed.String()
			if blamed.Name == "." {
				file = strings.TrimSuffix(file, ".")
			}
			return toolkit.Failure(remedy, "rendering %s", cause).At(file, 0)
		},
	})
}

// LimitError is the failure of a render that went over a limit of its worker.
type LimitError = worker.LimitError
