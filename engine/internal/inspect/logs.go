package inspect

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/logmerge"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// maxLineLength is where a line is broken, so that a log without line feeds cannot fill the memory.
const maxLineLength = 64 << 10

// Logs reads the logs of the Pods in the tree that look returns. It calls see with each line in the order of their
// times, one call at a time.
func Logs(ctx context.Context, subject Subject, look Look[*api.Node], options api.LogOptions, see func(api.LogLine)) error {
	root, err := look(ctx, newInspector(subject))
	if err != nil {
		return err
	}
	options.Follow = options.Follow && !options.Previous
	if err := checkLoggable(root, options); err != nil {
		return err
	}
	var merging logmerge.Options
	if options.Follow && !root.ID.Is("", kinds.Pod.Kind) {
		merging = whileFollowing
	}
	log, finish := mergeInto(see, merging)
	defer finish()
	r := &logReader{subject: subject, options: options, log: log, streams: map[streamID]*logStream{}}
	if options.Follow {
		return r.follow(ctx, look)
	}
	return cmp.Or(r.readAll(ctx, root.Pods()), ctx.Err())
}

// readAll reads each Pod's log to its end. One that cannot be read does not cost the others their lines.
func (r *logReader) readAll(ctx context.Context, pods []*api.Node) error {
	var streams []*logStream
	for _, pod := range pods {
		if container, has := r.containerOf(pod); has && r.hasLog(pod, container) {
			streams = append(streams, &logStream{pod: pod.ID, container: container.Name})
		}
	}
	r.log.await(streams)
	var readers errgroup.Group
	readers.SetLimit(maxStreams)
	for _, s := range streams {
		readers.Go(func() error {
			defer crash.Guard()
			defer r.log.caughtUp(s)
			switch problem := r.read(ctx, s, false); {
			case problem == nil || ctx.Err() != nil:
			case problem.Cause != fault.Other:
				return problem
			default:
				r.notice(s.pod, s.container, problem.Message)
			}
			return nil
		})
	}
	return readers.Wait()
}

func firstProblem(root *api.Node) (problem *fault.Error) {
	root.Walk(func(node *api.Node, _ int) { problem = cmp.Or(problem, node.Problem) })
	return problem
}

func checkLoggable(root *api.Node, options api.LogOptions) error {
	names := root.ContainerNames()
	switch mayGetPods := root.ID.Kind == "" || isCustom(root.ID) || ownedKinds[root.ID.GroupKind().String()] != nil; {
	case len(names) == 0 && firstProblem(root) != nil:
		return firstProblem(root)
	case len(names) == 0 && (!options.Follow || !mayGetPods):
		return fault.New(fault.Observe, fault.Other, "Its Events may say why.", "%s has no Pods", strings.TrimPrefix(root.ID.String(), "/"))
	case len(names) > 0 && options.Container != "" && !slices.Contains(names, options.Container):
		return fault.New(fault.Observe, fault.Other, "Choose one of "+strings.Join(names, ", ")+".", "no Pod has a container %q", options.Container)
	}
	return nil
}

type logReader struct {
	subject Subject
	options api.LogOptions
	streams map[streamID]*logStream
	log     *mergedLog
}

type streamID struct{ podUID, container string }

// logStream is how far one container's log has been read.
type logStream struct {
	pod       cluster.Key
	container string
	last      time.Time
	// restarts and running are the container's state when its log was last opened.
	restarts int
	running  bool
	// opened says that the log has been read, and open that it is being read now. explained says that a notice has explained why it is not.
	opened, open, explained bool
	retry                   backoff.Backoff
}

func (r *logReader) notice(pod cluster.Key, container, text string) {
	r.log.add(api.LogLine{Pod: pod.Name, Container: container, Text: text, Notice: true})
}

func (r *logReader) containerOf(pod *api.Node) (api.Container, bool) {
	for _, container := range pod.Containers {
		if r.options.Container == "" || r.options.Container == container.Name {
			return container, true
		}
	}
	return api.Container{}, false
}

// hasLog reports whether there is a log to read. If there is none, it emits a notice that says why.
func (r *logReader) hasLog(pod *api.Node, container api.Container) bool {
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
func (r *logReader) read(ctx context.Context, s *logStream, follow bool) *fault.Error {
	options := cluster.LogOptions{Container: s.container, Follow: follow, Previous: r.options.Previous, Since: s.last}
	if s.last.IsZero() {
		options.Tail = r.options.Tail
	}
	body, err := r.subject.Cache.Client.Log(ctx, s.pod, options)
	if err != nil {
		problem := diagnose.API(err, fault.Observe, s.pod, "pods/log")
		if problem.Cause == fault.Validation {
			problem.Cause = fault.Other // the kubelet answers "bad request" while there is no log yet
		}
		return problem
	}
	defer body.Close()
	// The server takes the start time in whole seconds, so it repeats some lines.
	seen, line := s.last, api.LogLine{Pod: s.pod.Name, Container: s.container}
	for lines, continued := bufio.NewReaderSize(body, maxLineLength), false; ; {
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
			r.log.add(line)
		}
	}
}

func (r *logReader) interrupted(ctx context.Context, s *logStream, err error) *fault.Error {
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return diagnose.API(err, fault.Observe, s.pod, "pods/log")
}
