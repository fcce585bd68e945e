package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// missingPodsGrace is how long a workload may lack a Pod before its Events are read. An ordinary rollout then costs no request.
const missingPodsGrace = 3 * time.Second

// MissingPods remembers why a workload lacks Pods. Only a Deployment says so in its status; other kinds say it in Events.
type MissingPods struct {
	uid     string
	lookUp  backoff.Backoff
	problem *fault.Error
}

// Explain adds the controller's last FailedCreate Event to an object that lacks Pods. With atOnce it does not wait out the grace period.
// If again is above zero, the object should be observed again after that time, which grows up to interval.
func (m *MissingPods) Explain(ctx context.Context, client *cluster.Client, o *Object, atOnce bool, interval time.Duration) (again time.Duration) {
	if !o.LacksPods {
		*m = MissingPods{}
		return 0
	}
	first := m.uid != o.Live.UID
	if first {
		*m = MissingPods{uid: o.Live.UID}
	}
	if m.lookUp.Due(time.Now()) {
		if atOnce || !first {
			m.problem = lastFailedCreate(ctx, client, o.Live)
		}
		again = m.lookUp.Fail(time.Now(), missingPodsGrace, max(interval, missingPodsGrace), 2)
	}
	if m.problem != nil {
		o.WorkloadProblem, o.Health.Reason = m.problem, "FailedCreate: "+m.problem.Message
		// A Degraded Job has failed for good, which this one has not.
		if o.Live.Key.GroupKind() != kinds.Job {
			o.Health.Status = health.Degraded
		}
	}
	return again
}

// lastFailedCreate is nil if the controller has made a Pod since, or its Events cannot be read.
func lastFailedCreate(ctx context.Context, client *cluster.Client, workload *cluster.Object) *fault.Error {
	objects, _ := client.List(ctx, kinds.Event, workload.Key.Namespace, cluster.ListOptions{Fields: "involvedObject.uid=" + workload.UID})
	var attempts []api.Event
	for _, object := range objects {
		if event := EventOf(object); event.Reason == "FailedCreate" || event.Reason == "SuccessfulCreate" {
			attempts = append(attempts, event)
		}
	}
	if len(attempts) == 0 {
		return nil
	}
	// Event times are whole seconds. In a tie the failure counts as the later one, since a Pod is still lacking.
	last := slices.MaxFunc(attempts, func(a, b api.Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(b.Reason, a.Reason)) })
	if last.Reason != "FailedCreate" {
		return nil
	}
	return diagnose.Message(last.Message, workload.Key)
}
