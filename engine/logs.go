package engine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// mostStreams bounds the connections that one look at logs holds open.
	mostStreams = 20
	// longestLine is where a line is broken, so that a log without line feeds cannot fill the memory.
	longestLine = 64 << 10
)

// LogOptions choose which logs are read.
type LogOptions struct {
	// Container defaults to each Pod's own default.
	Container string
	// Follow goes on until the context ends, through restarts and on to new Pods.
	Follow bool
	// Previous reads the run before the last restart. It has ended, so it is not followed.
	Previous bool
	// Tail, when above zero, is how many earlier lines of each Pod are read.
	Tail int
	// Controller reads the Pods of the Argo CD or Flux controller that applies the app, instead of the app's own.
	Controller bool
}

// LogLine is one line that a container wrote.
type LogLine struct {
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Time      time.Time `json:"time,omitzero"`
	Text      string    `json:"text"`
	// Notice marks reconsole's own words, such as why a Pod has no log.
	Notice bool `json:"notice,omitempty"`
}

// Logs hands each line of the Pods in an object's Tree to see, one call at a time. The zero ObjectID stands for the app.
func (e *Engine) Logs(ctx context.Context, id AppID, key ObjectID, options LogOptions, see func(LogLine)) error {
	a, err := e.app(id)
	if err != nil {
		return err
	}
	look := func(ctx context.Context, l *lens) (*Node, error) {
		if options.Controller {
			return l.controllerTree(ctx)
		}
		return l.tree(ctx, key, false)
	}
	root, err := look(ctx, newLens(a))
	if err != nil {
		return err
	}
	options.Follow = options.Follow && !options.Previous
	if err := checkLoggable(root, options); err != nil {
		return err
	}
	r := &logReader{site: a.site, options: options, see: see, streams: map[streamID]*logStream{}}
	if options.Follow {
		return r.follow(ctx, id, look)
	}
	for _, pod := range root.Pods() {
		if container, has := r.containerOf(pod); has && r.hasLog(pod, container) {
			if err := r.read(ctx, &logStream{pod: pod.ID, container: container.Name}); err != nil {
				if err.Cause != fault.Other {
					return err
				}
				r.notice(pod.ID, container.Name, err.Message)
			}
		}
	}
	return ctx.Err()
}

// ContainerNames lists the containers of the Pods at and below the node.
func (n *Node) ContainerNames() []string {
	var names []string
	for _, pod := range n.Pods() {
		for _, container := range pod.Containers {
			if !slices.Contains(names, container.Name) {
				names = append(names, container.Name)
			}
		}
	}
	return names
}

func checkLoggable(root *Node, options LogOptions) error {
	names := root.ContainerNames()
	switch mayGetPods := root.ID.Kind == "" || isCustom(root.ID) || ownedKinds[root.ID.GroupKind().String()] != nil; {
	case len(names) == 0 && root.firstProblem() != nil:
		return root.firstProblem()
	case len(names) == 0 && (!options.Follow || !mayGetPods):
		return fault.New(fault.Observe, fault.Other, "Its Events may say why.", "%s has no Pods", strings.TrimPrefix(root.ID.String(), "/"))
	case len(names) > 0 && options.Container != "" && !slices.Contains(names, options.Container):
		return fault.New(fault.Observe, fault.Other, "Choose one of "+strings.Join(names, ", ")+".", "no Pod has a container %q", options.Container)
	}
	return nil
}

type logReader struct {
	site    *site
	options LogOptions
	streams map[streamID]*logStream

	seeing sync.Mutex
	see    func(LogLine)
}

type streamID struct{ podUID, container string }

// logStream is how far one container's log has been read.
type logStream struct {
	pod       ObjectID
	container string
	last      time.Time
	// restarts is the run that was last opened, and opened says that one was.
	restarts           int
	opened, open, told bool
	retry              backoff
}

func (r *logReader) emit(line LogLine) {
	r.seeing.Lock()
	defer r.seeing.Unlock()
	r.see(line)
}

func (r *logReader) notice(pod ObjectID, container, text string) {
	r.emit(LogLine{Pod: pod.Name, Container: container, Text: text, Notice: true})
}

func (r *logReader) containerOf(pod *Node) (Container, bool) {
	for _, container := range pod.Containers {
		if r.options.Container == "" || r.options.Container == container.Name {
			return container, true
		}
	}
	return Container{}, false
}

// hasLog says why not, where it does not.
func (r *logReader) hasLog(pod *Node, container Container) bool {
	switch {
	case !container.Started:
		r.notice(pod.ID, container.Name, "has not started: "+pod.Reason)
	case r.options.Previous && container.Restarts == 0:
		r.notice(pod.ID, container.Name, "has no previous run")
	default:
		return true
	}
	return false
}

// read goes on from the last line that the stream has seen, to the log's end.
func (r *logReader) read(ctx context.Context, s *logStream) *Problem {
	options := cluster.LogOptions{Container: s.container, Follow: r.options.Follow, Previous: r.options.Previous, Since: s.last}
	if s.last.IsZero() {
		options.Tail = r.options.Tail
	}
	body, err := r.site.client.Log(ctx, s.pod, options)
	if err != nil {
		problem := diagnose.API(err, fault.Observe, s.pod, "pods/log")
		if problem.Cause == fault.Validation {
			problem.Cause = fault.Other // the node's way to say that there is no log yet
		}
		return problem
	}
	defer body.Close()
	// The server goes by whole seconds, so it repeats some lines.
	seen, line := s.last, LogLine{Pod: s.pod.Name, Container: s.container}
	for lines, continued := bufio.NewReaderSize(body, longestLine), false; ; {
		raw, more, err := lines.ReadLine()
		if err != nil {
			return r.interrupted(ctx, s, err)
		}
		line.Text = string(raw)
		stamp, rest, _ := strings.Cut(line.Text, " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && !continued {
			line.Time, line.Text = at, rest
		}
		if continued = more; seen.IsZero() || line.Time.After(seen) {
			s.last = line.Time
			r.emit(line)
		}
	}
}

func (r *logReader) interrupted(ctx context.Context, s *logStream, err error) *Problem {
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return diagnose.API(err, fault.Observe, s.pod, "pods/log")
}

type streamEnd struct {
	stream  *logStream
	problem *Problem
}

// follow keeps a stream open for each Pod that the tree has, now or later.
func (r *logReader) follow(ctx context.Context, id AppID, look func(context.Context, *lens) (*Node, error)) error {
	var workers crash.Group
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	trees, ended := make(chan []*Node), make(chan streamEnd)
	workers.Go(func() {
		defer cancel()
		keepLooking(ctx, r.site.engine, id, look, func(root *Node, err error) {
			if err == nil {
				send(ctx, trees, root.Pods())
			}
		})
	})
	retry := time.NewTicker(firstRetry)
	defer retry.Stop()
	for pods := []*Node(nil); ; {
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
		for _, s := range r.due(pods) {
			workers.Go(func() { send(ctx, ended, streamEnd{s, r.read(ctx, s)}) })
		}
	}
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
		s.retry = backoff{}
	} else if s.opened = false; s.retry.failures == 0 {
		r.notice(s.pod, s.container, end.problem.Message)
	}
	s.retry.fail(2*firstRetry, 30*time.Second, 2)
}

// due marks the streams that are to be opened now, and forgets those of Pods that are gone.
func (r *logReader) due(pods []*Node) (due []*logStream) {
	open, living := 0, map[string]bool{}
	for _, pod := range pods {
		living[pod.UID] = true
	}
	for id, s := range r.streams {
		if s.open {
			open++
		} else if !living[id.podUID] {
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
		case s.open, !s.retry.due(), s.opened && !container.Running && container.Restarts == s.restarts:
		case !container.Started:
			if pod.Health == Degraded && !s.told {
				s.told = !r.hasLog(pod, container)
			}
		case open+len(due) >= mostStreams:
			if !s.told {
				s.told = true
				r.notice(s.pod, s.container, fmt.Sprintf("is not followed, since %d others are; choose the Pod to see its log", mostStreams))
			}
		default:
			if s.opened && container.Restarts != s.restarts {
				r.notice(s.pod, s.container, "restarted")
			}
			s.open, s.opened, s.restarts = true, true, container.Restarts
			due = append(due, s)
		}
	}
	return due
}
