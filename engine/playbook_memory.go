package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

// OutOfMemory is the playbook for a workload whose container is killed at its limit: self-heal off,
// a higher limit, the rollout, the limit in the source, self-heal on.
type OutOfMemory struct {
	App    AppID
	Object ObjectID
	// Container defaults to the one that was killed, or the only one.
	Container string
	// Memory is the new limit. Without it the playbook goes on from where it is.
	Memory string
}

func (o OutOfMemory) preview(ctx context.Context, e *Engine) (*Preview, error) {
	if !restartable(o.Object.Kind) {
		return nil, refusal("Choose a Deployment, a StatefulSet or a DaemonSet.", "a %s has no rollout", o.Object.Kind)
	}
	return previewPlaybook(ctx, e, o.App, "Out of memory", o)
}

func (o OutOfMemory) next(ctx context.Context, a *app) (move, error) {
	_, live, err := a.site.pinned(ctx, o.Object, "")
	if err != nil {
		return move{}, err
	}
	w := workloadOf(live)
	pods, err := a.site.podsOfWorkload(ctx, w)
	if err != nil {
		return move{}, err
	}
	killed, end := w.OutOfMemory(pods), []string{kindAndName(o.Object) + " is healthy, and the playbook is done."}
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
		return move{label: "delete " + pod.Name, action: DeletePod{a.id, coreKey("Pod", &pod.ObjectMeta), string(pod.UID)}, notes: []string{why}}, nil
	}
	for _, pod := range pods {
		switch {
		case !w.Outdated(&pod) || !w.Partitioned(&pod):
		case !workloads.Ready(&pod) && workloads.Killed(&pod) != "":
			return move{}, refusal("Lower spec.updateStrategy.rollingUpdate.partition, then run the playbook again.",
				"%s is still out of memory: the partition keeps it at its old limit, even if it is deleted", pod.Name)
		default:
			end = append(end, "The partition keeps "+pod.Name+" at its old limit.")
		}
	}
	behind := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return w.Outdated(&pod) && !w.Partitioned(&pod) || !workloads.Ready(&pod) })
	switch state := health.Of(live.Content()); {
	case state.Status == health.Suspended:
		return move{}, refusal("Set spec.paused to false, then run the playbook again.", "the rollout of %s is paused, so no Pod gets a new limit", kindAndName(o.Object))
	case behind || state.Status != health.Healthy:
		return move{label: "watch the rollout", waits: true, notes: []string{fmt.Sprintf("It is %s: %s.", state.Status, state.Reason)}}, nil
	}
	return a.keepThenResume(ctx, o.Object, ".resources.limits.memory", strings.Join(end, " "))
}

// raise is the step that sets the limit. Where the template has it, there is only a note on which container does.
func (o OutOfMemory) raise(w *workloads.Workload, killed string) (move, error) {
	wanted, err := parseAmount("memory", o.Memory)
	if err != nil {
		return move{}, err
	}
	name, containers := cmp.Or(o.Container, killed), workloads.Containers(w.PodSpec())
	// Once the limit is raised, no container is known as the killed one. But another may have had that limit all along.
	for _, c := range containers {
		switch {
		case !c.Resources.Limits.Memory().Equal(wanted):
		case name == c.Name, name == "" && len(containers) == 1:
			return move{}, nil
		case name == "":
			return move{notes: []string{fmt.Sprintf("It is the container %s that has the limit of %s; name another to raise that.", c.Name, o.Memory)}}, nil
		}
	}
	if limit := workloads.MemoryLimit(w.PodSpec(), cmp.Or(name, containers[0].Name)); wanted.Cmp(*limit) < 0 {
		return move{}, refusal("Give a higher limit.", "%s is below the present limit of %s", o.Memory, limit)
	}
	return move{label: "set the limit to " + o.Memory, action: Patch{
		App: o.App, Object: o.Object, UID: string(w.Metadata.UID), Edit: SetResources{Container: name, Limits: map[string]string{"memory": o.Memory}},
		StopSelfHeal: true, Reason: playbookReason + kindAndName(o.Object) + " is out of memory",
	}}, nil
}

// stillKilled leaves the amount to a person, so that no run doubles a limit without end.
func (o OutOfMemory) stillKilled(w *workloads.Workload, container string) move {
	limit := workloads.MemoryLimit(w.PodSpec(), container)
	o.Container, o.Memory = container, cmp.Or(doubled(limit), "1Gi")
	label := fmt.Sprintf("The container %s is killed at its limit of %s.", container, limit)
	if limit.IsZero() {
		label = fmt.Sprintf("The container %s is killed, and its template sets no limit: a LimitRange or its node does.", container)
	}
	return move{label: label, offers: []Offer{{"Set the limit to " + o.Memory, o}}}
}
