package health

import (
	"cmp"
	"fmt"
	"slices"
)

func ready(have, want int64) string { return fmt.Sprintf("%d/%d ready", have, want) }

func readyReplicas(o object) (have, want int64) {
	return o.number(0, "status", "readyReplicas"), o.number(1, "spec", "replicas")
}

// rollout returns kstatus's result, with the replica count that explains it best.
func rollout(o object, have, updated, want int64) Result {
	result := byKstatus(o)
	switch {
	case result.Status == Healthy || result.Status == Progressing && have < want:
		result.Reason = ready(have, want)
	case result.Status == Progressing && updated < want:
		result.Reason = fmt.Sprintf("%d/%d updated", updated, want)
	}
	return result
}

func deployment(o object) Result {
	have, want := readyReplicas(o)
	switch failure := o.condition("ReplicaFailure"); {
	case o.at("spec", "paused") == true:
		return Result{Suspended, "rollout paused"}
	case failure.isTrue():
		return Result{Degraded, failure.String()}
	case o.condition("Progressing").reason == "ProgressDeadlineExceeded":
		return Result{Degraded, "missed its rollout deadline, " + ready(have, want)}
	}
	return rollout(o, have, o.number(0, "status", "updatedReplicas"), want)
}

func replicaSet(o object) Result {
	if failure := o.condition("ReplicaFailure"); failure.isTrue() {
		return Result{Degraded, failure.String()}
	}
	have, want := readyReplicas(o)
	if o.number(0, "status", "availableReplicas") < want {
		return Result{Progressing, ready(have, want)}
	}
	return Result{Healthy, ready(have, want)}
}

func statefulSet(o object) Result {
	have, want := readyReplicas(o)
	if have < want { // kstatus does not look at Pods under OnDelete
		return Result{Progressing, ready(have, want)}
	}
	return rollout(o, have, o.number(0, "status", "updatedReplicas"), want)
}

func daemonSet(o object) Result {
	have, want := o.number(0, "status", "numberReady"), o.number(0, "status", "desiredNumberScheduled")
	observed := o.at("status", "observedGeneration") != nil
	if observed && have >= want && o.text("spec", "updateStrategy", "type") == "OnDelete" {
		return Result{Healthy, ready(have, want)}
	}
	return rollout(o, have, o.number(0, "status", "updatedNumberScheduled"), want)
}

func job(o object) Result {
	switch failed := o.condition("Failed"); {
	case failed.isTrue():
		return Result{Degraded, cmp.Or(failed.reason, "failed")}
	case o.condition("Complete").isTrue():
		return Result{Healthy, "completed"}
	case o.at("spec", "suspend") == true:
		return Result{Suspended, "suspended"}
	}
	return Result{Progressing, fmt.Sprintf("%d/%d completed", o.number(0, "status", "succeeded"), o.number(1, "spec", "completions"))}
}

func cronJob(o object) Result {
	if o.at("spec", "suspend") == true {
		return Result{Suspended, "suspended"}
	}
	return Result{Status: Healthy}
}

func pod(o object) Result {
	phase := o.text("status", "phase")
	if phase == "Succeeded" {
		return Result{Healthy, "completed"}
	}
	containers := o.list("status", "containerStatuses")
	trouble := ""
	for _, container := range slices.Concat(o.list("status", "initContainerStatuses"), containers) {
		trouble = cmp.Or(trouble, containerTrouble(container))
	}
	var running int64
	for _, container := range containers {
		if container.at("ready") == true {
			running++
		}
	}
	count := ready(running, int64(len(o.list("spec", "containers"))))
	switch scheduled := o.condition("PodScheduled"); {
	case phase == "Failed":
		return Result{Degraded, cmp.Or(o.text("status", "reason"), trouble, "failed")}
	case trouble != "":
		return Result{Degraded, trouble}
	case scheduled.isFalse():
		return Result{Progressing, cmp.Or(scheduled.String(), "not scheduled")}
	case phase == "Unknown":
		return Result{Unknown, "its node does not answer"}
	case phase != "Running":
		return Result{Progressing, "pending"}
	case o.condition("Ready").isTrue():
		return Result{Healthy, count}
	}
	return Result{Progressing, count}
}

func containerTrouble(container object) string {
	switch waiting := container.text("state", "waiting", "reason"); {
	case waiting == "CrashLoopBackOff" && container.text("lastState", "terminated", "reason") == "OOMKilled":
		return "OOMKilled, CrashLoopBackOff"
	case waiting != "" && waiting != "ContainerCreating" && waiting != "PodInitializing":
		return waiting
	case container.number(0, "state", "terminated", "exitCode") != 0:
		return cmp.Or(container.text("state", "terminated", "reason"), "Error")
	}
	return ""
}
