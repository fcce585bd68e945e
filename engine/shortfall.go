package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/health"
)

// shortfallGrace is how long a workload may lack a Pod before its Events are read. An ordinary rollout costs no request.
const shortfallGrace = 3 * time.Second

// shortfall is what is known of a workload that lacks Pods. The object's judging guards it.
type shortfall struct {
	uid     string
	lookUp  backoff
	problem *Problem
}

// explainShortfall completes a verdict, before it is stored, with the controller's FailedCreate Event.
func (a *app) explainShortfall(ctx context.Context, s *shortfall, v *verdict) {
	if !v.lacksPods {
		*s = shortfall{}
		return
	}
	once, first := a.engine.options.Mode == Once, s.uid != v.live.UID
	if first {
		*s = shortfall{uid: v.live.UID}
	}
	if s.lookUp.due() {
		if once || !first {
			s.problem = a.lastFailedCreate(ctx, v.live)
		}
		time.AfterFunc(s.lookUp.fail(shortfallGrace, max(a.engine.options.Interval, shortfallGrace), 2), func() { a.objectChanged(v.key) })
	}
	if s.problem == nil {
		return
	}
	v.workloadProblem, v.health.Reason = s.problem, "FailedCreate: "+s.problem.Message
	// A Degraded Job has failed for good, which this one has not.
	if v.key.GroupKind() != jobKind {
		v.health.Status = health.Degraded
	}
}

// lastFailedCreate is nil if the controller has made a Pod since, or its Events cannot be read.
func (a *app) lastFailedCreate(ctx context.Context, workload *cluster.Object) *Problem {
	objects, _ := a.site.client.List(ctx, eventType, workload.Key.Namespace, cluster.ListOptions{Fields: "involvedObject.uid=" + workload.UID})
	var attempts []Event
	for _, object := range objects {
		if event := newEvent(decodeEvent(object)); event.Reason == "FailedCreate" || event.Reason == "SuccessfulCreate" {
			attempts = append(attempts, event)
		}
	}
	if len(attempts) == 0 {
		return nil
	}
	// Within one second a failure counts as the later, since a Pod is still lacking.
	last := slices.MaxFunc(attempts, func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(b.Reason, a.Reason)) })
	if last.Reason != "FailedCreate" {
		return nil
	}
	return diagnose.Message(last.Message, workload.Key)
}
