package apply

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestWhenAHookHasEnded(t *testing.T) {
	object := func(text string) *cluster.Object {
		live := kubetest.Object(t, "{metadata: {name: hook}, "+text+"}")
		live.UID = "ours"
		return live
	}
	const job, pod = "apiVersion: batch/v1, kind: Job, ", "apiVersion: v1, kind: Pod, "
	const deleted = "it was deleted before it was seen to end"
	for name, row := range map[string]struct {
		live          *cluster.Object
		ended, failed bool
		reason        string
	}{
		"a running Job has not":               {live: object(job + "status: {active: 1}")},
		"nor has a suspended one":             {live: object(job + "spec: {suspend: true}")},
		"a complete Job has succeeded":        {live: object(job + "status: {conditions: [{type: Complete, status: 'True'}]}"), ended: true},
		"a failed Job says why":               {live: object(job + "status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}"), ended: true, failed: true, reason: "DeadlineExceeded"},
		"a ready Pod is still running":        {live: object(pod + "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}")},
		"a Pod that cannot start may yet":     {live: object(pod + "status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]}")},
		"a Pod succeeds with its phase":       {live: object(pod + "status: {phase: Succeeded}"), ended: true},
		"and fails with it":                   {live: object(pod + "status: {phase: Failed}"), ended: true, failed: true},
		"a ConfigMap ends at once":            {live: object("apiVersion: v1, kind: ConfigMap"), ended: true},
		"so does a suspended CronJob":         {live: object("apiVersion: batch/v1, kind: CronJob, spec: {suspend: true}"), ended: true},
		"a pending claim is not waited for":   {live: object("apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}"), ended: true},
		"a hook that is gone is no success":   {ended: true, failed: true, reason: deleted},
		"nor is another object with its name": {live: &cluster.Object{UID: "other"}, ended: true, failed: true, reason: deleted},
	} {
		t.Run(name, func(t *testing.T) {
			ended, failure := hookOutcome("ours", row.live)
			if ended != row.ended || (failure != "") != row.failed || (row.reason != "" && failure != row.reason) {
				t.Errorf("ended %v, with the failure %q", ended, failure)
			}
		})
	}
}
