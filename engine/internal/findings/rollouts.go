package findings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// warmingUp is how long a container may take to get ready, beyond what its probes allow for.
	warmingUp = 2 * time.Minute
	// hiccup is how long a Pod that was ready may be unready.
	hiccup = 10 * time.Second
	// deadline is a Deployment's default, for the workloads that have none.
	deadline = 10 * time.Minute
)

func pastDeadline(workload *Object) bool {
	return workload.Workload.Current && conditionIn(workload.Conditions, appsv1.DeploymentProgressing).Reason == "ProgressDeadlineExceeded"
}

// refusalOf says why a workload's controller cannot create Pods. A Deployment has that in its status, and other kinds only in Events.
func (e *exam) refusalOf(g *group) string {
	if c := conditionIn(g.object.Conditions, appsv1.DeploymentReplicaFailure); c.Status == "True" {
		return c.Message
	}
	if held, own := e.owned[g.key]; own && held.app.Refused[g.key] != nil {
		return held.app.Refused[g.key].Message
	}
	return ""
}

func (e *exam) refused(p *patient) *cause {
	if p.object == nil || p.object.Workload == nil || p.wanted() == 0 {
		return nil
	}
	said, w := text.Unwrap(e.refusalOf(p.group)), p.object.Workload
	since := cmp.Or(conditionIn(p.object.Conditions, appsv1.DeploymentReplicaFailure).LastTransitionTime.Time, p.object.Changed)
	if said == "" || !e.lasted(since, Settling) {
		return nil
	}
	if key, _, found := absentIn(said, p.object); found {
		if !e.stillAbsent(key, "") {
			return nil
		}
		return missing(key, "", since, p.String()+" cannot create its Pods: "+said)
	}
	// Under a tight quota, a rollout is refused each extra Pod and still gets on by replacing the old ones.
	progressed := conditionIn(p.object.Conditions, appsv1.DeploymentProgressing).LastUpdateTime.Time
	if w.Updated > 0 && w.Updated < w.Pods && !e.lasted(progressed, warmingUp) {
		return nil
	}
	return &cause{Finding: api.Finding{
		Reason: api.ReasonRolloutStalled, Since: since, Message: p.String() + " cannot create its Pods: " + refusedPod.ReplaceAllString(said, ""),
		Evidence: []string{said}, Remedy: diagnose.Message(said, p.key).Remedy,
	}}
}

// refusedPod is the start of a refusal, which names another Pod with each try.
var refusedPod = regexp.MustCompile(`^.*pods "[^"]*" is forbidden: `)

// notSetUp explains a Pod that has a Node, and gets no volume or network there.
func (e *exam) notSetUp(p *patient, pod *Object) *cause {
	if !pod.Pod.beingSetUp() || !e.lasted(pod.Created, warmingUp) {
		return nil
	}
	said := cmp.Or(e.event(pod, "FailedAttachVolume", ""), e.event(pod, "FailedMount", ""), e.event(pod, "FailedCreatePodSandBox", ""))
	// The failure is over if images are being pulled, or if it was an absent object, which would have its own finding.
	if _, _, wasAbsent := absentIn(said, pod); said == "" || wasAbsent || cmp.Or(e.event(pod, "Pulling", ""), e.event(pod, "Pulled", "")) != "" {
		return nil
	}
	return &cause{Finding: api.Finding{
		Reason: api.ReasonRolloutStalled, Since: pod.Created, Related: claimsOf(pod), Message: fmt.Sprintf("%s cannot start a Pod on Node %s", p, pod.Pod.Node),
		Evidence: []string{api.KindAndName(pod.Key) + ": " + said}, Remedy: "Check the volume or the network plugin that the message names.",
	}}
}

// runsUnready reports whether all of a Pod's containers run, and it has been unready for longer than a start or a hiccup takes.
func (e *exam) runsUnready(pod *Object) bool {
	var started time.Time
	for _, c := range pod.Pod.Containers {
		if c.State.Running != nil {
			started = latest(started, c.State.Running.StartedAt.Time)
		} else if c.Lasting {
			return false
		}
	}
	if since := unreadySince(pod); since.After(started.Add(time.Second)) {
		return e.lasted(since, hiccup)
	}
	return e.lasted(started, longestWarmup(pod)+warmingUp)
}

// neverReady finds Pods that run and leave a Service without endpoints. One ready Pod is enough, since some programs
// keep their standbys unready on purpose.
func (e *exam) neverReady(p *patient) *cause {
	active := slices.DeleteFunc(p.active(), func(pod *Object) bool { return p.excused[pod] })
	if p.batch() || p.working() > 0 || len(active) == 0 {
		return nil
	}
	i := slices.IndexFunc(p.services, func(service *Object) bool {
		selected := e.spaces[p.key.Namespace].selected(service.Service.Selector)
		return !service.Service.PublishNotReadyAddresses && !slices.ContainsFunc(selected, func(pod *Object) bool { return pod.Pod.Ready })
	})
	if i < 0 || !e.runsUnready(active[0]) {
		return nil
	}
	return &cause{Finding: api.Finding{
		Reason: api.ReasonNoEndpoints, Since: unreadySince(active[0]), Evidence: e.whyUnready(active[0]),
		Message: fmt.Sprintf("%s has no endpoints: the Pods of %s run, but none is ready", api.KindAndName(p.services[i].Key), p),
		Remedy:  "Read the Pod's log, and check its readiness probe's path and port.",
	}}
}

func (e *exam) whyUnready(pod *Object) []string {
	name := api.KindAndName(pod.Key)
	if pod.Pod.Node == "" {
		return []string{name + " has no Node: " + conditionIn(pod.Conditions, "PodScheduled").String()}
	}
	for _, c := range pod.Pod.Containers {
		switch {
		case c.State.Waiting != nil:
			return []string{fmt.Sprintf("%s: its %s waits: %s", name, &c, c.waiting().Reason)}
		case c.State.Running != nil && !c.Lasting:
			return []string{fmt.Sprintf("%s: its %s has not finished", name, &c)}
		case c.State.Running != nil && !c.Ready:
			return present(fmt.Sprintf("%s: its %s runs, and is not ready", name, &c), e.event(pod, "Unhealthy", ""))
		}
	}
	return []string{name + ": " + conditionIn(pod.Conditions, "Ready").String()}
}

// stalled is the last resort, for a workload that is overdue with no cause that the other rules know.
func (e *exam) stalled(p *patient) *cause {
	if p.batch() || p.wanted() == 0 || p.object == nil || p.object.Workload == nil {
		return nil
	}
	w, active := p.object.Workload, p.active()
	found := &cause{Finding: api.Finding{Reason: api.ReasonRolloutStalled, Remedy: "Read the log and the Events of the Pod that is not ready. If a change caused this, undo it."}}
	i := slices.IndexFunc(active, func(pod *Object) bool { return !pod.Pod.Ready && !p.excused[pod] })
	rolling := p.key.GroupKind() != kinds.Deployment && !w.Held && w.Updated > 0 && w.Updated < w.Pods
	switch progress := conditionIn(p.object.Conditions, appsv1.DeploymentProgressing); {
	case pastDeadline(p.object) && !w.Held:
		found.Message, found.Evidence, found.Since = "the rollout of "+p.String()+" has passed its deadline", []string{progress.String()}, progress.LastTransitionTime.Time
	// A Deployment that is still rolling out has its own deadline.
	case i < 0, progress.Reason == "ReplicaSetUpdated", p.working() > 0 && !rolling, !e.lasted(unreadySince(active[i]), deadline+longestWarmup(active[i])):
		return nil
	case rolling:
		found.Message = fmt.Sprintf("the rollout of %s has stopped at %d of %d Pods", p, w.Updated, w.Pods)
	default:
		found.Message = p.String() + " has no ready Pod"
	}
	if i >= 0 {
		found.Since, found.Evidence = unreadySince(active[i]), append(found.Evidence, e.whyUnready(active[i])...)
	}
	return found
}

func longestWarmup(pod *Object) (longest time.Duration) {
	for _, c := range pod.Pod.Containers {
		longest = max(longest, c.Warmup)
	}
	return longest
}
