package triage

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/findings"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/internal/crash"
)

const (
	tailLines = 8
	// tailPatience bounds one read, which goes through the kubelet of a Node that may be in trouble.
	tailPatience = 10 * time.Second
	tailsAtOnce  = 4
)

// logTails reads the end of each crashed run's log once, in the background.
type logTails struct {
	ctx     context.Context
	cache   *clustercache.Cache
	changed func()
	slots   chan struct{}
	reading sync.WaitGroup

	mu    sync.Mutex
	tails map[containerID]*logTail
}

type containerID struct{ podUID, name string }

// logTail keeps the lines of a container's last run until those of the next have come.
type logTail struct {
	ended time.Time
	lines []string
	// read says that lines are a log's, and not the reason why there are none.
	read, asked bool
}

func newLogTails(ctx context.Context, cache *clustercache.Cache, changed func()) *logTails {
	return &logTails{ctx: ctx, cache: cache, changed: changed, slots: make(chan struct{}, tailsAtOnce), tails: map[containerID]*logTail{}}
}

// LastLines gives what is known now, and calls changed once there is more.
func (t *logTails) LastLines(run findings.Run) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := containerID{run.PodUID, run.Container}
	tail, known := t.tails[id]
	if !known {
		tail = &logTail{}
		t.tails[id] = tail
	}
	if tail.asked = true; !known || !tail.ended.Equal(run.Ended) {
		tail.ended = run.Ended
		t.reading.Go(func() { t.fetch(run, tail) })
	}
	return slices.Clone(tail.lines)
}

func (t *logTails) fetch(run findings.Run, tail *logTail) {
	defer crash.Guard()
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	ctx, cancel := context.WithTimeout(t.ctx, tailPatience)
	defer cancel()
	pod := func(context.Context, *inspect.Inspector) (*api.Node, error) {
		return &api.Node{ID: run.Pod, UID: run.PodUID, Containers: []api.Container{{Name: run.Container, Started: true, Restarts: 1}}}, nil
	}
	var lines []string
	var failure string
	err := inspect.Logs(ctx, inspect.NoApp(t.cache), pod, api.LogOptions{Previous: run.Previous, Tail: tailLines}, func(line api.LogLine) {
		if line.Notice {
			failure = line.Text
		} else if lines = append(lines, "  "+line.Text); len(lines) > tailLines {
			lines = lines[1:]
		}
	})
	if err != nil {
		failure = err.Error()
	}
	defer t.changed()
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case len(lines) > 0:
		tail.lines, tail.read = append([]string{"the last lines of the crashed run:"}, lines...), true
	case failure == "":
		tail.lines, tail.read = []string{"the crashed run has logged nothing"}, true
	case !tail.read:
		tail.lines = []string{"the log of the crashed run cannot be read: " + failure}
	}
}

// forgetUnasked drops the containers that nobody has asked about since its last call.
func (t *logTails) forgetUnasked() {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.tails, func(_ containerID, tail *logTail) bool {
		asked := tail.asked
		tail.asked = false
		return !asked
	})
}
