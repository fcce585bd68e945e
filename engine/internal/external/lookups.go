package external

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/internal/text"
)

// logTimeout keeps a node that is down from holding up an app.
const logTimeout = 3 * time.Second

// lookups reads what a controller keeps beside its apps: its repository Secrets and its own Pods.
// No watch is kept on those. All apps of a controller share each answer for one interval.
type lookups struct {
	client  *cluster.Client
	options api.Options

	mu        sync.Mutex
	lists     map[foreign.Selection]listAnswer
	lastLines map[cluster.Key]lastLine
}

type listAnswer struct {
	objects []*cluster.Object
	err     error
	at      time.Time
}

type lastLine struct {
	quote string
	at    time.Time
}

func newLookups(client *cluster.Client, options api.Options) *lookups {
	return &lookups{client: client, options: options, lists: map[foreign.Selection]listAnswer{}, lastLines: map[cluster.Key]lastLine{}}
}

func (l *lookups) list(ctx context.Context, kind string, selection foreign.Selection) ([]*cluster.Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	answer := l.lists[selection]
	if time.Since(answer.at) > l.options.Interval {
		var served cluster.Type
		if served, answer.err = l.client.Type(ctx, schema.GroupVersionKind{Version: "v1", Kind: kind}); answer.err == nil {
			answer.objects, answer.err = l.client.List(ctx, served, selection.Namespace, selection.ListOptions)
		}
		if answer.at = time.Now(); ctx.Err() == nil {
			l.lists[selection] = answer
		}
	}
	return answer.objects, answer.err
}

// addLogins gives the app's sources the controller's own logins, where the user has asked for that.
func (l *lookups) addLogins(ctx context.Context, state *foreign.App) {
	if !l.options.RepositorySecrets || l.options.LocalSource != "" || state.Secrets.Namespace == "" {
		return
	}
	secrets, err := l.list(ctx, "Secret", state.Secrets)
	if err != nil {
		state.Warnings = append(state.Warnings, "The controller's repository Secrets cannot be read: "+err.Error())
	}
	for _, source := range state.Definition.Sources {
		login := state.LoginFor(source.RepoURL, secrets)
		if login.SSH.Private != "" && login.SSH.KnownHosts == "" {
			login.SSH.KnownHosts = l.knownHosts(ctx, state.Secrets.Namespace)
		}
		state.RenderInputs.Logins = append(state.RenderInputs.Logins, login)
	}
}

// knownHosts reads the host keys that Argo CD keeps apart from its Secrets. Without them, only the user's own are trusted.
func (l *lookups) knownHosts(ctx context.Context, namespace string) string {
	var config struct {
		Data struct {
			Hosts string `json:"ssh_known_hosts"`
		}
	}
	found, _ := l.list(ctx, "ConfigMap", foreign.Selection{Namespace: namespace, ListOptions: cluster.ListOptions{Fields: "metadata.name=argocd-ssh-known-hosts-cm"}})
	for _, object := range found {
		_ = object.Decode(&config)
	}
	return config.Data.Hosts
}

// explainStall describes the controller's Pods if it is overdue with an app. That is skipped if the Pods cannot be read.
func (l *lookups) explainStall(ctx context.Context, state *foreign.App) {
	if state.Due.IsZero() || state.Due.After(time.Now()) {
		return
	}
	pods, err := l.list(ctx, "Pod", state.Pods)
	if err != nil {
		return
	}
	var described []string
	for _, pod := range pods {
		described = append(described, describeControllerPod(pod)+l.quoteLastLine(ctx, pod))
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

// quoteLastLine quotes the last line of a Pod's log, for a message.
func (l *lookups) quoteLastLine(ctx context.Context, pod *cluster.Object) string {
	const longest = 400
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.lastLines, func(_ cluster.Key, q lastLine) bool { return time.Since(q.at) > l.options.Interval })
	if known, fresh := l.lastLines[pod.Key]; fresh {
		return known.quote
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	quote := ""
	if containers := inspect.Containers(pod); len(containers) > 0 && containers[0].Started {
		// The log of a container that awaits its restart is that of the run which failed.
		if body, err := l.client.Log(ctx, pod.Key, cluster.LogOptions{Container: containers[0].Name, Tail: 1}); err == nil {
			defer body.Close()
			line, _ := io.ReadAll(io.LimitReader(body, longest))
			if _, written, _ := strings.Cut(strings.TrimSpace(string(line)), " "); written != "" {
				quote = ", and last wrote: " + strings.ToValidUTF8(written, "")
			}
		}
	}
	l.lastLines[pod.Key] = lastLine{quote, time.Now()}
	return quote
}

func noPod(wanted foreign.Selection) string {
	return "the namespace " + wanted.Namespace + " has no Pod with the label " + wanted.Labels
}
