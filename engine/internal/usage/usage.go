// Package usage holds what the metrics API has measured against the requests and limits of Pods, and against what a Node
// can allocate. It must only read.
package usage

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/internal/fault"
)

// interval is how often metrics-server measures, as it is usually installed. Asking more often would bring nothing new.
const interval = 15 * time.Second

// Once gives the usage of the Pods behind an object. The zero key stands for the app.
func Once(ctx context.Context, subject inspect.Subject, key cluster.Key) (*api.Usage, error) {
	return inspect.Once(ctx, subject, (&meter{subject: subject, key: key}).look)
}

// Watch calls see with the usage now, when the Pods change, and after each interval, until ctx ends.
func Watch(ctx context.Context, subject inspect.Subject, key cluster.Key, see func(*api.Usage, error)) {
	m, ticks := &meter{subject: subject, key: key}, &await.Signal{}
	go func() {
		for await.Sleep(ctx, interval); ctx.Err() == nil; await.Sleep(ctx, interval) {
			m.current.Store(false)
			ticks.Notify()
		}
	}()
	// A change of the app alone is worth no request. The next tick picks it up.
	subject.Changes = ticks
	inspect.Watch(ctx, subject, m.look, see)
}

// meter keeps its measurements and its parsed Pods from one look to the next.
type meter struct {
	subject inspect.Subject
	key     cluster.Key
	// current is false when it is time to measure again.
	current  atomic.Bool
	measured measurements
	parsed   map[*cluster.Object]*corev1.Pod
}

func (m *meter) look(ctx context.Context, in *inspect.Inspector) (*api.Usage, error) {
	node, err := m.node(ctx)
	if err != nil {
		return nil, err
	}
	set, err := inspect.PodSetOf(m.key)(ctx, in)
	if err != nil {
		return nil, err
	}
	pods, err := m.unfinished(set.Pods)
	if err != nil {
		return nil, err
	}
	if !m.current.Swap(true) {
		m.measured = measure(ctx, m.subject.Cache.Client, node, pods)
	}
	usage := tabulate(node, pods, m.measured)
	usage.Problems = slices.DeleteFunc([]*fault.Error{set.Problem, m.measured.problem}, func(p *fault.Error) bool { return p == nil })
	return usage, nil
}

// node is nil unless a Node was asked about.
func (m *meter) node(ctx context.Context) (*corev1.Node, error) {
	if !m.key.Is("", "Node") {
		return nil, nil
	}
	_, object, err := m.subject.Cache.Live(ctx, m.key)
	if err != nil {
		return nil, err
	}
	node := new(corev1.Node)
	return node, object.Decode(node)
}

// unfinished leaves out the Pods that have ended, which neither use nor reserve anything.
func (m *meter) unfinished(objects []*cluster.Object) (pods []*corev1.Pod, _ error) {
	parsed := make(map[*cluster.Object]*corev1.Pod, len(objects))
	for _, object := range objects {
		pod := cmp.Or(m.parsed[object], new(corev1.Pod))
		if pod.Name == "" {
			if err := object.Decode(pod); err != nil {
				return nil, err
			}
		}
		if parsed[object] = pod; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			pods = append(pods, pod)
		}
	}
	m.parsed = parsed
	return pods, nil
}
