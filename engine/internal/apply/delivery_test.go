package apply

import (
	"fmt"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

func TestWhatTheRecordSaysOfAHook(t *testing.T) {
	key, then := kinds.Key(kinds.Job, "prod", "migrate"), time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)
	d := &desired.State{Hooks: []*desired.Manifest{{Object: &sources.Object{Name: key.Name}, Key: key, Hook: &desired.Hook{Events: []string{"PreSync"}}}}}
	const failure = "job.yaml:1: Job/prod/migrate: the PreSync hook failed: BackoffLimitExceeded"
	after := func(detail, attempted string, unfinished bool) *record.Record {
		return &record.Record{LastAttempted: attempted, Unfinished: unfinished, History: []record.Entry{{Revision: "v1", Result: "Failed", Detail: detail, Time: then}}}
	}
	passed := func(started time.Time) *api.Operation {
		return &api.Operation{Started: started, Steps: []api.Step{{Object: key, Hook: true, State: api.StepDone}}}
	}
	for name, c := range map[string]struct {
		record *record.Record
		op     *api.Operation
		want   string
	}{
		"nothing":                        {&record.Record{}, nil, " false"},
		"a sync is under way":            {&record.Record{Running: &record.Running{}}, nil, "waiting false"},
		"it has failed":                  {after(failure, "v1", true), nil, "failed true"},
		"it has timed out":               {after("gave up after 5m0s waiting for the hook Job/prod/migrate", "v1", true), nil, "failed true"},
		"something else has failed":      {after("Job/prod/other: the Job failed", "v1", true), nil, " false"},
		"a newer revision is tried":      {after(failure, "v2", true), nil, " false"},
		"the retry was cancelled":        {after(failure, "v1", false), nil, " false"},
		"a retry has got past it":        {after(failure, "v1", true), passed(then.Add(time.Minute)), "done false"},
		"it failed for a later teammate": {after(failure, "v1", true), passed(then.Add(-time.Minute)), "failed true"},
	} {
		view := &api.App{Operation: c.op}
		Describe(view, d, c.record)
		if hooks := view.Delivery.Hooks; len(hooks) != 1 || hooks[0].Object != key || fmt.Sprint(hooks[0].State, " ", hooks[0].Failure != nil) != c.want {
			t.Errorf("%s: %+v, want %q", name, hooks, c.want)
		}
	}

	cancelled, view := after(failure, "v1", false), &api.App{}
	cancelled.History = []record.Entry{{Revision: "v0", Time: then.Add(-time.Hour)}, cancelled.History[0], {Revision: "v1", Result: "Failed", Detail: ErrCancelled.Error()}}
	if Describe(view, d, cancelled); !view.Delivery.Hooks[0].Stopped || !view.Delivery.Hooks[0].Time.Equal(then.Add(-time.Hour)) {
		t.Errorf("after a cancel: %+v", view.Delivery.Hooks)
	}
}
