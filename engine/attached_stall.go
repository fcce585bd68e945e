package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// logTimeout keeps a node that is down from holding up the app.
const logTimeout = 3 * time.Second

// explainStall adds the state and the last words of the controller's Pods, where they can be read, to an app that is overdue.
func (t *attachment) explainStall(ctx context.Context, state *foreign.App) {
	if state.Due.IsZero() || state.Due.After(time.Now()) {
		return
	}
	pods, err := t.site.controllers.selectFrom(ctx, "Pod", state.Pods)
	if err != nil {
		return
	}
	var described []string
	for _, pod := range pods {
		described = append(described, describeControllerPod(pod)+t.site.controllers.lastWords(ctx, pod))
	}
	if slices.Sort(described); described == nil {
		described = []string{noPod(state.Pods)}
	}
	state.Stalled.Message += "; " + strings.Join(described, "; ")
}

func describeControllerPod(object *cluster.Object) string {
	var pod struct {
		Status struct {
			Phase             string
			ContainerStatuses []struct {
				RestartCount     int
				State, LastState struct{ Waiting, Terminated struct{ Reason string } }
			}
		}
	}
	// The server has validated the Pod.
	_ = object.Decode(&pod)
	state, restarts, last := pod.Status.Phase, 0, ""
	for _, container := range pod.Status.ContainerStatuses {
		if restarts += container.RestartCount; container.State.Waiting.Reason != "" {
			state = container.State.Waiting.Reason
		}
		if reason := container.LastState.Terminated.Reason; reason != "" {
			last = ", the last for " + reason
		}
	}
	return fmt.Sprintf("the controller's Pod %s is %s, with %s%s", object.Key.Name, state, text.Count(restarts, "restart"), last)
}

// lastWords quotes the end of a Pod's log, for a message. All apps of its controller share the answer for an interval.
func (c *controllers) lastWords(ctx context.Context, pod *cluster.Object) string {
	const longest = 400
	c.selecting.Lock()
	defer c.selecting.Unlock()
	maps.DeleteFunc(c.quotes, func(_ ObjectID, q quote) bool { return time.Since(q.at) > c.site.engine.options.Interval })
	if known, fresh := c.quotes[pod.Key]; fresh {
		return known.words
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	words := ""
	if containers := newMember(pod).Containers; len(containers) > 0 && containers[0].Started {
		// The log of a container that awaits its restart is that of the run which failed.
		if body, err := c.site.client.Log(ctx, pod.Key, cluster.LogOptions{Container: containers[0].Name, Tail: 1}); err == nil {
			defer body.Close()
			line, _ := io.ReadAll(io.LimitReader(body, longest))
			if _, written, _ := strings.Cut(strings.TrimSpace(string(line)), " "); written != "" {
				words = ", and last wrote: " + strings.ToValidUTF8(written, "")
			}
		}
	}
	c.quotes[pod.Key] = quote{words, time.Now()}
	return words
}

type quote struct {
	words string
	at    time.Time
}

// controllerTree has the Pods of the controller that applies the app.
func (l *lens) controllerTree(ctx context.Context) (*Node, error) {
	t, attached := l.app.driver.(*attachment)
	switch {
	case !attached:
		return nil, refusal("`reconsole run` writes its log to standard error.", "%s has no controller in the cluster: reconsole applies it", l.app.id)
	case t.inferred:
		return nil, unreadableApp(t.key)
	}
	t.load(ctx)
	wanted := t.present().Pods
	selector, err := labels.Parse(wanted.Labels)
	if err != nil {
		return nil, err
	}
	pods, root := l.list(ctx, listingKey{podKind, wanted.Namespace}), &Node{}
	if pods.problem != nil {
		return nil, pods.problem
	}
	for _, pod := range pods.objects {
		if node := l.parse(pod).Node; selector.Matches(labels.Set(node.Labels)) {
			root.Children = append(root.Children, &node)
		}
	}
	if root.Children == nil {
		return nil, fault.New(fault.Observe, fault.NotFound, "Check that "+t.controller.Product()+" is installed there, and not scaled to zero.", "%s", noPod(wanted))
	}
	return root, nil
}

func noPod(wanted foreign.Selection) string {
	return "the namespace " + wanted.Namespace + " has no Pod with the label " + wanted.Labels
}
