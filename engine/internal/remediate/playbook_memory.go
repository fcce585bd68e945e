package remediate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

type outOfMemory api.OutOfMemory

func (o outOfMemory) propose(ctx context.Context, app *reconcile.App) (*actions.Proposal, error) {
	if !restartable(o.Object.Kind) {
		return nil, api.Refusal("Choose a Deployment, a StatefulSet or a DaemonSet.", "a %s has no rollout", o.Object.Kind)
	}
	return playbook{app, "Out of memory", api.OutOfMemory(o), o.next}.propose(ctx)
}

func (o outOfMemory) next(ctx context.Context, app *reconcile.App) (step, error) {
	_, live, err := app.Destination().Existing(ctx, o.Object, "")
	if err != nil {
		return step{}, err
	}
	w := workloads.Of(live)
	pods, err := podsOf(ctx, app.Destination().Cache, w)
	if err != nil {
		return step{}, err
	}
	killed, end := w.OutOfMemory(pods), []string{api.KindAndName(o.Object) + " is healthy, and the playbook is done."}
	if o.Memory != "" {
		raise, err := o.raise(w, killed)
		if raise.action != nil || err != nil {
			return raise, err
		}
		end = append(end, raise.notes...)
	}
	if killed != "" {
		return o.stillKilled(w, killed), nil
	}
	if pod := w.Blocker(pods); pod != nil {
		why := "A StatefulSet does not replace a Pod that is not ready, so " + pod.Name + " holds up the rollout: " + podState(pod) + "."
		if w.OnDelete() {
			why = "The update strategy is OnDelete, so " + pod.Name + " keeps its old limit until it is deleted."
		}
		return step{label: "delete " + pod.Name, action: deletePod(o.App, pod), notes: []string{why}}, nil
	}
	for _, pod := range pods {
		switch {
		case !w.Outdated(&pod) || !w.Partitioned(&pod):
		case !workloads.Ready(&pod) && workloads.Killed(&pod) != "":
			return step{}, api.Refusal("Lower spec.updateStrategy.rollingUpdate.partition, then run the playbook again.",
				"%s is still out of memory: the partition keeps it at its old limit, even if it is deleted", pod.Name)
		default:
			end = append(end, "The partition keeps "+pod.Name+" at its old limit.")
		}
	}
	behind := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return w.Outdated(&pod) && !w.Partitioned(&pod) || !workloads.Ready(&pod) })
	switch state := health.Of(live.Content()); {
	case state.Status == health.Suspended:
		return step{}, api.Refusal("Set spec.paused to false, then run the playbook again.", "the rollout of %s is paused, so no Pod gets a new limit", api.KindAndName(o.Object))
	case behind || state.Status != health.Healthy:
		return step{label: "watch the rollout", waits: true, notes: []string{fmt.Sprintf("It is %s: %s.", state.Status, state.Reason)}}, nil
	}
	return keepThenResume(ctx, app, o.Object, ".resources.limits.memory", strings.Join(end, " "))
}

// raise is the step that sets the limit. If the template has that limit already, the step has no action, and at most a note.
func (o outOfMemory) raise(w *workloads.Workload, killed string) (step, error) {
	wanted, err := parseAmount("memory", o.Memory)
	if err != nil {
		return step{}, err
	}
	name, containers := cmp.Or(o.Container, killed), workloads.Containers(w.PodSpec())
	// Once the limit has been raised, it is no longer known which container was killed.
	// One that has the wanted limit is probably it, but may have had that limit all along, so the note says which it is.
	for _, c := range containers {
		switch {
		case !c.Resources.Limits.Memory().Equal(wanted):
		case name == c.Name, name == "" && len(containers) == 1:
			return step{}, nil
		case name == "":
			return step{notes: []string{fmt.Sprintf("It is the container %s that has the limit of %s; name another to raise that.", c.Name, o.Memory)}}, nil
		}
	}
	if limit := workloads.MemoryLimit(w.PodSpec(), cmp.Or(name, containers[0].Name)); wanted.Cmp(*limit) < 0 {
		return step{}, api.Refusal("Give a higher limit.", "%s is below the present limit of %s", o.Memory, limit)
	}
	return step{label: "set the limit to " + o.Memory, action: api.Patch{
		App: o.App, Object: o.Object, UID: string(w.Metadata.UID), Edit: api.SetResources{Container: name, Limits: map[string]string{"memory": o.Memory}},
		StopSelfHeal: true, Reason: playbookReason + api.KindAndName(o.Object) + " is out of memory",
	}}, nil
}

// stillKilled leaves the amount to a person, so that no run doubles a limit without end.
func (o outOfMemory) stillKilled(w *workloads.Workload, container string) step {
	limit := workloads.MemoryLimit(w.PodSpec(), container)
	o.Container, o.Memory = container, cmp.Or(doubled(limit), "1Gi")
	label := fmt.Sprintf("The container %s is killed at its limit of %s.", container, limit)
	if limit.IsZero() {
		label = fmt.Sprintf("The container %s is killed, and its template sets no limit: a LimitRange or its node does.", container)
	}
	return step{label: label, offers: []api.Offer{{Label: "Set the limit to " + o.Memory, Action: api.OutOfMemory(o)}}}
}
