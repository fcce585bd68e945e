package inspect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// maxStreams bounds the connections that one call of Logs holds open.
const maxStreams = 20

type streamEnd struct {
	stream  *logStream
	problem *fault.Error
}

// follow keeps a stream open for each Pod that the tree has, now or later.
func (r *logReader) follow(ctx context.Context, look Look[*api.Node]) error {
	var workers crash.Group
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	trees, ended := make(chan []*api.Node), make(chan streamEnd)
	workers.Go(func() {
		defer cancel()
		Watch(ctx, r.subject, look, func(root *api.Node, err error) {
			if err == nil {
				send(ctx, trees, root.Pods())
			}
		})
	})
	retry := time.NewTicker(backoff.First)
	defer retry.Stop()
	for pods, begun := []*api.Node(nil), false; ; {
		select {
		case <-ctx.Done():
			return nil
		case pods = <-trees:
		case <-retry.C:
		case end := <-ended:
			if end.problem != nil && end.problem.Cause == fault.RBAC {
				return end.problem
			}
			r.closed(end)
		}
		due, read := r.due(pods), r.readOn
		// Pods that come later must not hold up the lines that are being followed.
		if !begun && len(due) > 1 {
			r.log.await(due)
			read = r.catchUpAndReadOn
		}
		begun = begun || len(due) > 0
		for _, s := range due {
			workers.Go(func() { send(ctx, ended, streamEnd{s, read(ctx, s)}) })
		}
	}
}

func (r *logReader) readOn(ctx context.Context, s *logStream) *fault.Error {
	return r.read(ctx, s, true)
}

// catchUpAndReadOn asks for the earlier lines first. Nothing in a followed stream says where they end, and the merge must know.
func (r *logReader) catchUpAndReadOn(ctx context.Context, s *logStream) *fault.Error {
	problem := r.read(ctx, s, false)
	if r.log.caughtUp(s); problem != nil || !s.running {
		return problem
	}
	return r.readOn(ctx, s)
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func (r *logReader) closed(end streamEnd) {
	s := end.stream
	if s.open = false; end.problem == nil {
		s.retry = backoff.Backoff{}
	} else if s.opened = false; s.retry.Failures == 0 {
		r.notice(s.pod, s.container, end.problem.Message)
	}
	s.retry.Fail(time.Now(), 2*backoff.First, 30*time.Second, 2)
}

// due marks the streams that are to be opened now, and forgets those of Pods that are gone.
func (r *logReader) due(pods []*api.Node) (due []*logStream) {
	open, existing := 0, map[string]bool{}
	for _, pod := range pods {
		existing[pod.UID] = true
	}
	for id, s := range r.streams {
		if s.open {
			open++
		} else if !existing[id.podUID] {
			r.notice(s.pod, s.container, "the Pod is gone")
			delete(r.streams, id)
		}
	}
	for _, pod := range pods {
		container, has := r.containerOf(pod)
		if !has {
			continue
		}
		id := streamID{pod.UID, container.Name}
		s := cmp.Or(r.streams[id], &logStream{pod: pod.ID, container: container.Name})
		r.streams[id] = s
		switch {
		case s.open, !s.retry.Due(time.Now()), s.opened && !container.Running && container.Restarts == s.restarts:
		case !container.Started:
			if pod.Health == api.Degraded && !s.explained {
				s.explained = !r.hasLog(pod, container)
			}
		case open+len(due) >= maxStreams:
			if !s.explained {
				s.explained = true
				r.notice(s.pod, s.container, fmt.Sprintf("is not followed, since %d others are; choose the Pod to see its log", maxStreams))
			}
		default:
			if s.opened && container.Restarts != s.restarts {
				r.notice(s.pod, s.container, "restarted")
			}
			s.open, s.opened, s.restarts, s.running = true, true, container.Restarts, container.Running
			due = append(due, s)
		}
	}
	return due
}
