package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/text"
)

// selected is the answer to a Selection, which all apps of a controller share for an interval.
type selected struct {
	objects []*cluster.Object
	err     error
	at      time.Time
}

func (c *controllers) selectFrom(ctx context.Context, kind string, selection foreign.Selection) ([]*cluster.Object, error) {
	c.selecting.Lock()
	defer c.selecting.Unlock()
	answer := c.selections[selection]
	if time.Since(answer.at) > c.site.engine.options.Interval {
		var served cluster.Type
		if served, answer.err = c.site.client.Type(ctx, schema.GroupVersionKind{Version: "v1", Kind: kind}); answer.err == nil {
			answer.objects, answer.err = c.site.client.List(ctx, served, selection.Namespace, selection.ListOptions)
		}
		if answer.at = time.Now(); ctx.Err() == nil {
			c.selections[selection] = answer
		}
	}
	return answer.objects, answer.err
}

// findLogins gives the app's repository URLs the controller's own logins, where the user has asked for that.
func (t *attachment) findLogins(ctx context.Context, state *foreign.App) {
	if !t.engine.options.RepositorySecrets || t.engine.options.LocalSource != "" || state.Secrets.Namespace == "" {
		return
	}
	secrets, err := t.site.controllers.selectFrom(ctx, "Secret", state.Secrets)
	if err != nil {
		state.Warnings = append(state.Warnings, "The controller's repository Secrets cannot be read: "+err.Error())
	}
	for _, source := range state.Definition.Sources {
		state.Recipe.URLs = append(state.Recipe.URLs, state.WithLogin(source.RepoURL, secrets))
	}
}

// explainStall adds the state of the controller's Pods, where they can be read, to an app that is overdue.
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
		described = append(described, describeControllerPod(pod))
	}
	if slices.Sort(described); described == nil {
		described = []string{"the namespace " + state.Pods.Namespace + " has no Pod with the label " + state.Pods.Labels}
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
