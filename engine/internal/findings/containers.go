package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// steadyRun is how long a container must run for a kubelet to forget its crashes.
	steadyRun = 10 * time.Minute
	// outlived is by how much a run must outlast twice the crashed one before the loop counts as over.
	outlived = 30 * time.Second
	// A kubelet's delay between restarts doubles from firstBackOff to lastBackOff.
	firstBackOff, lastBackOff = 10 * time.Second, 5 * time.Minute

	oomKilled = "OOMKilled"
)

// runTime is zero for a container that could not be started, whose start a runtime gives as 1970.
func runTime(run *corev1.ContainerStateTerminated) time.Duration {
	if run.StartedAt.Unix() <= 0 {
		return 0
	}
	return run.FinishedAt.Sub(run.StartedAt.Time)
}

// crash gives the last run of a container that keeps failing, or nil. One failure is no loop. A loop goes on while the
// container runs between two crashes.
func (e *exam) crash(c *Container) *corev1.ContainerStateTerminated {
	last := cmp.Or(c.State.Terminated, c.Last.Terminated)
	switch {
	case last == nil, last.ExitCode == 0 && !c.Lasting:
		return nil
	case c.waiting().Reason == "CrashLoopBackOff":
		return last
	case c.State.Terminated != nil && c.Restarts >= 1 && runTime(last) < steadyRun:
		return last
	case c.Restarts < 2:
		return nil
	// A leak kills a container again and again, after runs that are too long for a back-off.
	case last.Reason == oomKilled && runTime(last) >= steadyRun && !e.lasted(last.FinishedAt.Time, steadyRun):
		return last
	case runTime(last) >= steadyRun:
		return nil
	case c.State.Running == nil, !e.lasted(c.State.Running.StartedAt.Time, min(2*runTime(last)+outlived, steadyRun)):
		return last
	}
	return nil
}

// loopBegan works back from the restart count where a Pod without a probe was ready during each of its runs.
func loopBegan(pod *Object, c *Container, last *corev1.ContainerStateTerminated) time.Time {
	if runTime(last) >= steadyRun {
		return last.FinishedAt.Time
	}
	began := last.FinishedAt.Time
	if since := unreadySince(pod); !pod.Pod.Ready && since.Before(began.Add(-runTime(last))) {
		return since
	}
	for i, delay := 0, firstBackOff; i < c.Restarts && began.After(pod.Created); i, delay = i+1, min(2*delay, lastBackOff) {
		began = began.Add(-delay - runTime(last))
	}
	return latest(pod.Created, began)
}

func (e *exam) crashing(p *patient, pod *Object) *cause {
	for i := range pod.Pod.Containers {
		c := &pod.Pod.Containers[i]
		// A Job retries by design, and fails for good if that does not help.
		if last := e.crash(c); last != nil && !p.batch() {
			return e.crashCause(p, pod, c, last)
		}
		if w := c.waiting(); (w.Reason == "CreateContainerConfigError" || w.Reason == "CreateContainerError") && e.lasted(unreadySince(pod), 2*Settling) {
			if _, _, lacks := absentIn(w.Message, pod); !lacks {
				return &cause{Finding: api.Finding{
					Reason: api.ReasonCrashLoop, Since: unreadySince(pod), Message: fmt.Sprintf("%s cannot start its %s: %s", p, c, text.Unwrap(w.Message)),
					Evidence: []string{api.KindAndName(pod.Key) + ": " + w.Reason}, Remedy: "Correct what the message names in the Pod template.",
				}}
			}
		}
	}
	return nil
}

func (e *exam) crashCause(p *patient, pod *Object, c *Container, last *corev1.ContainerStateTerminated) *cause {
	found := &cause{
		Finding: api.Finding{
			Reason: api.ReasonCrashLoop, Since: loopBegan(pod, c, last),
			Message:  fmt.Sprintf("%s keeps crashing: its %s exits with status %d", p, c, last.ExitCode),
			Evidence: present(fmt.Sprintf("%s runs %s, and has had %s", api.KindAndName(pod.Key), c.Image, text.Count(c.Restarts, "restart")), text.Unwrap(last.Message)),
			Remedy:   "Read the log of the crashed run. If a change caused this, undo it.",
		},
		run: Run{Pod: pod.Key, PodUID: pod.UID, Container: c.Name, Ended: last.FinishedAt.Time, Previous: c.State.Terminated == nil},
	}
	if runTime(last) >= steadyRun && c.State.Running != nil {
		found.recovered, found.Harm = true, api.HarmReduced
	}
	if last.Reason != oomKilled {
		// A kubelet kills a container whose liveness probe fails, and the status then says nothing of that.
		if slices.Contains([]int32{0, 2, 137, 143}, last.ExitCode) {
			found.Evidence = append(found.Evidence, present(cmp.Or(e.event(pod, "Unhealthy", "Liveness"), e.event(pod, "Unhealthy", "Startup")))...)
		}
		return found
	}
	found.Reason, found.Remedy = api.ReasonOutOfMemory, "Raise the memory limit, or undo the change that made it need more."
	found.Message = fmt.Sprintf("%s runs out of memory: its %s is killed at its limit of %s", p, c, c.MemoryLimit)
	if c.MemoryLimit == nil {
		found.Message = fmt.Sprintf("%s runs out of memory: its %s has no limit, and is killed when Node %s runs short", p, c, pod.Pod.Node)
		found.Remedy = "Request as much memory as it needs, so that it gets a Node with room."
	} else if held, own := e.owned[p.key]; own && slices.Contains(rollingKinds, p.key.GroupKind()) {
		more := c.MemoryLimit.DeepCopy()
		more.Add(*c.MemoryLimit)
		found.Offers = []api.Offer{{Label: "Raise the limit to " + more.String(), Action: api.OutOfMemory{App: held.app.ID, Object: p.key, Container: c.Name, Memory: more.String()}}}
	}
	return found
}

var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed"}

func (e *exam) unpullable(p *patient, pod *Object) *cause {
	i := slices.IndexFunc(pod.Pod.Containers, func(c Container) bool { return slices.Contains(pullFailures, c.waiting().Reason) })
	if i < 0 {
		return nil
	}
	c := &pod.Pod.Containers[i]
	// The status loses the registry's answer during the back-off, and an Event keeps it.
	answer := e.event(pod, "Failed", "Failed to pull image")
	return &cause{Finding: api.Finding{
		Reason: api.ReasonImagePull, Since: unreadySince(pod), Message: fmt.Sprintf("%s cannot pull the image %s", p, c.Image),
		Evidence: present(
			fmt.Sprintf("%s, %s: %s", api.KindAndName(pod.Key), c, text.Unwrap(cmp.Or(answer, c.waiting().Message, c.waiting().Reason))),
			e.event(pod, "FailedToRetrieveImagePullSecret", "")),
		Remedy: "Correct the image's name or tag, or the Pod's imagePullSecrets.",
	}}
}
