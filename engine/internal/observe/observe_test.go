package observe

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestEventOf(t *testing.T) {
	const early, late = "'2026-01-01T00:00:01Z'", "'2026-01-01T00:00:02.000000Z'"
	for name, c := range map[string]struct {
		event         string
		count, second int
		source        string
	}{
		"an old event":     {"count: 3, lastTimestamp: " + early + ", source: {component: kubelet}", 3, 1, "kubelet"},
		"a new event":      {"eventTime: " + late + ", reportingComponent: scheduler", 1, 2, "scheduler"},
		"a series":         {"lastTimestamp: " + early + ", series: {count: 7, lastObservedTime: " + late + "}", 7, 2, ""},
		"one with no time": {"metadata: {creationTimestamp: " + early + "}", 1, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := EventOf(kubetest.Object(t, "{type: Warning, involvedObject: {apiVersion: batch/v1, kind: Job, name: a}, "+c.event+"}"))
			if got.Count != c.count || got.Time.Second() != c.second || got.Source != c.source || !got.Warning || got.Object != (cluster.Key{Group: "batch", Kind: "Job", Name: "a"}) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestOnlyATrueReplicaFailureIsAProblem(t *testing.T) {
	for conditions, want := range map[string]bool{
		"[{type: Available}, {type: ReplicaFailure, status: 'True', message: denied}]": true,
		"[{type: ReplicaFailure, status: 'False'}]":                                    false,
		"[{type: Available, status: 'True'}]":                                          false,
		"malformed":                                                                    false,
	} {
		if got := failedCreate(cluster.Key{}, kubetest.Content(t, "status: {conditions: "+conditions+"}")); (got != nil) != want {
			t.Errorf("%s: got %v", conditions, got)
		}
	}
}

// No row may make a request, so there is no client.
func TestMissingPodsBetweenLookUps(t *testing.T) {
	for name, c := range map[string]struct {
		workload, uid string
		lacksPods     bool
		want          health.Status
		explained     bool
		again         time.Duration
	}{
		"the known reason degrades a workload": {"{apiVersion: apps/v1, kind: StatefulSet}", "known", true, health.Degraded, true, 0},
		"but not a Job, which may still run":   {"{apiVersion: batch/v1, kind: Job}", "known", true, health.Progressing, true, 0},
		"it ends once the Pods are there":      {"{apiVersion: apps/v1, kind: StatefulSet}", "known", false, health.Progressing, false, 0},
		"a new workload gets its grace period": {"{apiVersion: apps/v1, kind: StatefulSet}", "new", true, health.Progressing, false, missingPodsGrace},
	} {
		t.Run(name, func(t *testing.T) {
			m := MissingPods{uid: "known", problem: &fault.Error{Message: "quota"}, lookUp: backoff.Backoff{Next: time.Now().Add(time.Hour)}}
			o := Object{Live: kubetest.Object(t, c.workload), LacksPods: c.lacksPods, Health: health.Result{Status: health.Progressing}}
			o.Live.UID = c.uid
			again := m.Explain(t.Context(), nil, &o, false, time.Minute)
			if again != c.again || o.Health.Status != c.want || (o.WorkloadProblem != nil) != c.explained || (m.problem != nil) != c.explained {
				t.Errorf("got %+v, again after %s", o, again)
			}
		})
	}
}
