package health

import (
	"cmp"
	"regexp"
	"strings"
)

func claim(o object) Result {
	switch o.text("status", "phase") {
	case "Lost":
		return Result{Degraded, "its volume is lost"}
	case "Bound":
		if o.condition("FileSystemResizePending").isTrue() {
			return Result{Healthy, "bound, FileSystemResizePending"}
		}
		return Result{Healthy, "bound"}
	}
	if AwaitsConsumer(o) {
		return Result{Progressing, "pending: waits for a first consumer, or for class " + o.text("spec", "storageClassName")}
	}
	return Result{Progressing, "pending: waits for a volume"}
}

// AwaitsConsumer reports whether a claim names a class, and no volume is being made for it. Either the class
// binds a claim only once a Pod uses it, or the class does not exist.
func AwaitsConsumer(claim map[string]any) bool {
	o := object(claim)
	// The volume controller names a provisioner as soon as it may provision.
	asked := o.text("metadata", "annotations", "volume.kubernetes.io/storage-provisioner") != "" ||
		o.text("metadata", "annotations", "volume.kubernetes.io/selected-node") != ""
	return o.text("spec", "storageClassName") != "" && !asked && o.text("spec", "volumeName") == ""
}

// service does not wait for a load balancer's address, because many clusters never assign one.
func service(o object) Result {
	if o.text("spec", "type") == "LoadBalancer" && len(o.list("status", "loadBalancer", "ingress")) == 0 {
		return Result{Healthy, "no external address yet"}
	}
	return Result{Status: Healthy}
}

func autoscaler(o object) Result {
	switch able, active := o.condition("AbleToScale"), o.condition("ScalingActive"); {
	case able.isFalse() && strings.HasPrefix(able.reason, "Failed"):
		return Result{Degraded, able.String()}
	case active.isFalse() && active.reason == "InvalidSelector":
		return Result{Degraded, active.String()}
	case active.isFalse() && strings.HasPrefix(active.reason, "Failed"):
		return Result{Healthy, "no metrics"}
	}
	return Result{Status: Healthy}
}

func apiService(o object) Result {
	available := o.condition("Available")
	if available.isTrue() {
		return Result{Status: Healthy}
	}
	return Result{Progressing, cmp.Or(available.reason, "not available yet")}
}

// workflow treats the phase Running as Progressing, because a Workflow runs to an end as a Job does.
func workflow(o object) Result {
	switch phase := o.text("status", "phase"); phase {
	case "Succeeded":
		return Result{Healthy, phase}
	case "Failed", "Error":
		return Result{Degraded, cmp.Or(o.text("status", "message"), phase)}
	default:
		return Result{Progressing, cmp.Or(phase, "not started")}
	}
}

var (
	soundsFailed    = regexp.MustCompile(`(?i)fail|error|invalid|degraded|unhealthy|denied|backoff|crash|lost`)
	soundsWell      = regexp.MustCompile(`(?i)^(ready|running|active|available|bound|healthy|succe.*|complete.*|established|deployed|provisioned|released|synced|online|ok)$|\bhealthy\b`)
	soundsSuspended = regexp.MustCompile(`(?i)^(paused|suspended|stopped|hibernat.*)$`)
	soundsBusy      = regexp.MustCompile(`(?i)ing\b|progress|not ?ready|unavailable`)
)

// custom checks a kind that has no rule of its own, by the conventions that operators follow.
func custom(o object) Result {
	if len(o.child("status")) == 0 {
		return Result{Status: Healthy}
	}
	if o.at("spec", "suspend") == true || o.at("spec", "paused") == true {
		return Result{Suspended, "suspended"}
	}
	if result, ok := byConditions(o); ok {
		return result
	}
	switch phase := o.text("status", "phase"); {
	case soundsFailed.MatchString(phase):
		return Result{Degraded, phase}
	case soundsSuspended.MatchString(phase):
		return Result{Suspended, phase}
	case !soundsWell.MatchString(phase) && soundsBusy.MatchString(phase):
		return Result{Progressing, phase}
	default:
		return Result{Healthy, phase}
	}
}

func byConditions(o object) (Result, bool) {
	for _, kind := range []string{"Stalled", "Degraded", "Failed"} {
		if c := o.condition(kind); c.isTrue() && !c.outdated {
			return Result{Degraded, cmp.Or(c.String(), kind)}, true
		}
	}
	if c := o.condition("Reconciling"); c.isTrue() {
		return Result{Progressing, cmp.Or(c.String(), "reconciling")}, true
	}
	judged := false
	for _, kind := range []string{"Ready", "Available", "Healthy", "Succeeded", "Synced", "Reconciled", "Accepted", "Programmed"} {
		switch c := o.condition(kind); {
		case c.status == "":
			continue
		case c.outdated:
			return notObserved, true
		case c.status == "Degraded" || c.isFalse() && soundsFailed.MatchString(c.reason):
			return Result{Degraded, c.String()}, true
		case !c.isTrue():
			return Result{Progressing, cmp.Or(c.String(), "not "+strings.ToLower(kind))}, true
		}
		judged = true
	}
	return Result{Status: Healthy}, judged
}
