// Package health tells whether a live object works, with the statuses that Argo CD uses.
//
// It looks at that one object only. It must not do I/O or compare the object with its source.
package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Status is an object's or an app's health.
type Status string

// The statuses.
const (
	Healthy     Status = "Healthy"
	Progressing Status = "Progressing"
	Degraded    Status = "Degraded"
	Suspended   Status = "Suspended"
	Missing     Status = "Missing"
	Unknown     Status = "Unknown"
)

// Result is a status with a short reason, such as "2/3 ready".
type Result struct {
	Status Status
	Reason string
}

var bestFirst = []Status{Healthy, Suspended, Progressing, Missing, Degraded, Unknown}

// Worse returns the status that weighs more in an app's health.
func Worse(a, b Status) Status {
	if slices.Index(bestFirst, b) > slices.Index(bestFirst, a) {
		return b
	}
	return a
}

// Of returns the health of a live object. A nil one is Missing.
func Of(content map[string]any) Result {
	o := object(content)
	switch {
	case o == nil:
		return Result{Status: Missing}
	case o.text("metadata", "deletionTimestamp") != "":
		return Result{Progressing, "being deleted"}
	}
	kind := (&unstructured.Unstructured{Object: content}).GroupVersionKind().GroupKind()
	if result, judged := ofFlux(o, kind.Group, kind.Kind); judged {
		return result
	}
	if o.outdated(o.child("status")) {
		return notObserved
	}
	if check, ok := checks[kind.String()]; ok {
		return check(o)
	}
	return custom(o)
}

var notObserved = Result{Progressing, "its controller has not seen the change yet"}

var checks = map[string]func(object) Result{
	"Deployment.apps":                     deployment,
	"ReplicaSet.apps":                     replicaSet,
	"ReplicationController":               replicaSet,
	"StatefulSet.apps":                    statefulSet,
	"DaemonSet.apps":                      daemonSet,
	"Job.batch":                           job,
	"CronJob.batch":                       cronJob,
	"Pod":                                 pod,
	"PersistentVolumeClaim":               claim,
	"Service":                             service,
	"HorizontalPodAutoscaler.autoscaling": autoscaler,
	"Workflow.argoproj.io":                workflow,
	"APIService.apiregistration.k8s.io":   apiService,

	"CustomResourceDefinition.apiextensions.k8s.io": byKstatus,
}

// byKstatus returns the health that the kstatus library computes.
func byKstatus(o object) Result {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: o})
	switch {
	case err != nil:
		return Result{Unknown, "its status cannot be read"}
	case result.Status == kstatus.CurrentStatus:
		return Result{Status: Healthy}
	case result.Status == kstatus.FailedStatus:
		return Result{Degraded, result.Message}
	}
	return Result{Progressing, result.Message}
}
