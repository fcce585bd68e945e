package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// complete gives the phases and the loop as the controller reports them. That we cannot render is no fault of its.
func (t *attachment) complete(view *App) {
	state := t.state
	view.Driver, view.Activity = Driver(t.controller.Name()), cmp.Or(state.Activity, view.Activity)
	view.Operation = operationOf(state.Operation)
	view.Warnings = slices.Concat(view.Warnings, state.Warnings, t.holdWarnings())
	if view.Source == "" && state.Source.Name != "" {
		view.Source = state.Source.String()
	}
	if theirs := health.Status(state.Health); theirs != "" && (view.Health == HealthUnknown || len(view.Resources) == 0) {
		view.Health = Health(theirs)
	} else if theirs != "" {
		view.Health = Health(health.Worse(health.Status(view.Health), theirs))
	}
	if t.engine.options.LocalSource != "" {
		return
	}
	if t.unusable() != nil {
		t.withoutDiff(view)
	} else if state.Revision != "" && state.Revision != view.Revision {
		view.Warnings = append(view.Warnings, t.controller.Product()+" has last compared "+text.Revision(state.Revision)+"; this diff is of "+text.Revision(view.Revision)+".")
	}

	view.Phases, view.Loop = Phases{Apply: Phase{Running: state.Busy}}, Running
	phases := map[fault.Phase]*Phase{fault.Read: &view.Phases.Read, fault.Observe: &view.Phases.Observe, fault.Diff: &view.Phases.Diff, fault.Apply: &view.Phases.Apply}
	for name, phase := range phases {
		phase.LastSuccess = state.Looked
		if name == fault.Apply && len(state.History) > 0 {
			phase.LastSuccess = state.History[len(state.History)-1].Time
		}
	}
	for _, problem := range append([]*Problem{t.stored.problem}, state.Problems...) {
		if problem != nil {
			phases[problem.Phase].Problem, view.Loop = cmp.Or(phases[problem.Phase].Problem, problem), Broken
		}
	}
	if !state.Due.IsZero() && time.Now().After(state.Due) {
		phases[state.Stalled.Phase].Problem, view.Loop = cmp.Or(phases[state.Stalled.Phase].Problem, state.Stalled), Stuck
	}
}

// withoutDiff falls back on the controller's own verdicts.
func (t *attachment) withoutDiff(view *App) {
	state := t.state
	if why := cmp.Or(t.readProblem, t.placeProblem, t.rulesProblem); why != nil {
		view.Warnings = slices.Insert(view.Warnings, 0, strings.TrimSpace("There is no diff: "+why.Error()+". "+why.Remedy))
	}
	view.Revision, view.Sync = state.Revision, SyncUnknown
	if state.Sync != "" && !state.Suspended {
		view.Sync = SyncStatus(state.Sync)
	}
	for i, resource := range view.Resources {
		if theirs := state.Objects[resource.ID]; theirs != "" {
			judged := *resource
			judged.Sync, view.Resources[i] = SyncStatus(theirs), &judged
		}
	}
}

func (t *attachment) holdWarnings() []string {
	var warnings []string
	if hold := t.state.Pause; hold != nil && t.state.Automatic {
		warnings = append(warnings, "The pause that "+hold.By+" set has not held: something has switched automatic syncs on again.")
	}
	if t.guardian != "" && t.state.Pause == nil {
		warnings = append(warnings, "Its "+t.key.Kind+" is managed by "+t.guardian+", which may undo a pause made with kubectl. One made here is exempted.")
	}
	return warnings
}

func operationOf(theirs *foreign.Operation) *Operation {
	if theirs == nil {
		return nil
	}
	op := &Operation{By: theirs.By, Revision: theirs.Revision, Started: theirs.Started, Finished: theirs.Finished, Problem: theirs.Problem}
	for _, s := range theirs.Steps {
		step := Step{Object: s.Object, Stage: s.Stage, Hook: s.Hook, Action: Update, State: StepState(s.State), Message: s.Message}
		if s.Prune {
			step.Action = Prune
		}
		op.Steps = append(op.Steps, step)
	}
	return op
}
