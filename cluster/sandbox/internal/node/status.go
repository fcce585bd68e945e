package node

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	reasonCrashLoop   = "CrashLoopBackOff"
	reasonImagePull   = "ImagePullBackOff"
	reasonConfigError = "CreateContainerConfigError"
	maxBackOff        = 5 * time.Minute
)

// moment is a Pod at one time. Its status follows from the Pod and its run alone.
type moment struct {
	pod  *corev1.Pod
	run  run
	now  time.Time
	next time.Time // when the status changes by itself; zero for never
}

// statusAt returns the Pod's status, and the time at which to ask again.
func statusAt(pod *corev1.Pod, run run, now time.Time) (corev1.PodStatus, time.Time) {
	m := &moment{pod: pod, run: run, now: now}
	status := *pod.Status.DeepCopy()
	status.HostIP, status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	mounted := len(run.lacks.mounts) == 0
	if mounted {
		status.PodIP, status.PodIPs = run.ip, []corev1.PodIP{{IP: run.ip}}
	}
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(stamp(run.started))
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	initialized := true
	for _, container := range pod.Spec.InitContainers {
		sidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		current := m.container(&container, initialized, !sidecar, 0)
		status.InitContainerStatuses = append(status.InitContainerStatuses, current)
		initialized = sidecar && *current.Started || succeeded(current)
	}
	for _, container := range pod.Spec.Containers {
		finishes := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		status.ContainerStatuses = append(status.ContainerStatuses, m.container(&container, initialized, finishes, runFor(pod)))
	}
	status.Phase = phaseOf(status)
	setReadiness(&status, initialized, now)
	putCondition(&status, corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: truth(mounted && status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed)}, now)
	return status, m.next
}

func (m *moment) container(container *corev1.Container, mayStart, finishes bool, duration time.Duration) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Started: new(false)}
	fate := fateOf(m.pod, container)
	unmounted := len(m.run.lacks.mounts) > 0
	switch {
	case unmounted && len(m.pod.Spec.InitContainers) == 0:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		return status
	case unmounted || !mayStart:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
		return status
	case fate.unpullable:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonImagePull, Message: fmt.Sprintf("Back-off pulling image %q", container.Image)}
		return status
	case m.run.lacks.env[container.Name] != "":
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonConfigError, Message: m.run.lacks.env[container.Name]}
		return status
	}
	status.ContainerID = fmt.Sprintf("simulated://%s-%s", m.pod.UID, container.Name)
	end := m.run.started.Add(duration)
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(m.run.started)}}
	switch {
	case m.now.Before(end):
		status.State, status.Started = running, new(true)
		m.changesAt(end)
	case fate.exitCode != 0 && m.pod.Spec.RestartPolicy != corev1.RestartPolicyNever:
		m.crashLoop(&status, fate, duration)
	case fate.exitCode != 0:
		status.State = terminated(fate, m.run.started, end)
	case finishes:
		status.State = terminated(completed, m.run.started, end)
	default:
		status.State, status.Started, status.Ready = running, new(true), probeFailure(m.pod, container.Name, container.Image) == ""
	}
	return status
}

var completed = fate{reason: "Completed"}

// crashLoop shows the container only between its runs, so that its state does not flicker.
func (m *moment) crashLoop(status *corev1.ContainerStatus, fate fate, duration time.Duration) {
	backOff := 10 * time.Second
	if m.pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		backOff = 100 * time.Millisecond // lets a Job reach its backoffLimit in seconds
	}
	crashed := m.run.started.Add(duration)
	status.RestartCount = 1
	for !m.now.Before(crashed.Add(backOff)) {
		crashed, backOff = crashed.Add(backOff), min(2*backOff, maxBackOff)
		status.RestartCount++
	}
	m.changesAt(crashed.Add(backOff))
	status.LastTerminationState = terminated(fate, crashed.Add(-duration), crashed)
	status.State.Waiting = &corev1.ContainerStateWaiting{
		Reason:  reasonCrashLoop,
		Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", backOff, status.Name, podLabel(m.pod)),
	}
}

func (m *moment) changesAt(when time.Time) {
	if m.next.IsZero() || when.Before(m.next) {
		m.next = when
	}
}

func terminated(fate fate, started, finished time.Time) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: fate.exitCode, Reason: fate.reason, StartedAt: stamp(started), FinishedAt: stamp(finished),
	}}
}

// stamp rounds as the API server does, so that an unchanged status compares equal.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func succeeded(s corev1.ContainerStatus) bool { return s.State.Terminated != nil && !failed(s) }

func failed(s corev1.ContainerStatus) bool {
	return s.State.Terminated != nil && s.State.Terminated.ExitCode != 0
}

func phaseOf(status corev1.PodStatus) corev1.PodPhase {
	containers := status.ContainerStatuses
	switch {
	case slices.ContainsFunc(status.InitContainerStatuses, failed):
		return corev1.PodFailed
	case slices.ContainsFunc(containers, func(s corev1.ContainerStatus) bool { return s.ContainerID == "" }):
		return corev1.PodPending
	case slices.ContainsFunc(containers, func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil }):
		return corev1.PodRunning
	case slices.ContainsFunc(containers, failed):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func setReadiness(status *corev1.PodStatus, initialized bool, now time.Time) {
	var unready []string
	for _, container := range status.ContainerStatuses {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	var notInitialized, notReady, message string
	if !initialized {
		notInitialized = "ContainersNotInitialized"
	}
	switch {
	case status.Phase == corev1.PodSucceeded:
		notReady = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		notReady = "PodFailed"
	case len(unready) > 0:
		notReady, message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	}
	setCondition(status, corev1.PodScheduled, "", "", now)
	setCondition(status, corev1.PodInitialized, notInitialized, "", now)
	setCondition(status, corev1.ContainersReady, notReady, message, now)
	setCondition(status, corev1.PodReady, notReady, message, now)
}

// setCondition makes a condition true, or false if there is a reason.
func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, whyNot, message string, now time.Time) {
	putCondition(status, corev1.PodCondition{Type: kind, Status: truth(whyNot == ""), Reason: whyNot, Message: message}, now)
}

func truth(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func putCondition(status *corev1.PodStatus, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = stamp(now)
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
