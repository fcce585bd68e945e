package argocd

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// hooks lists those of the last sync, and then the other hook objects that Argo CD has found in the cluster.
func (a *application) hooks(app *foreign.App) (runs []api.HookRun) {
	if op := app.Operation; op != nil {
		// A failure stands for as long as it is a problem of the app. It is put down to the first step that failed.
		stands := slices.Contains(app.Problems, op.Problem)
		for i, step := range op.Steps {
			run := api.HookRun{Object: step.Object, Stage: step.Stage, State: api.StepState(step.State), Time: op.Started}
			// A hook that the server has refused never ran. The sync's failure then has the cause, as for any object.
			refused := a.Status.OperationState.SyncResult.Resources[i].Status == "SyncFailed"
			if run.State == api.StepFailed {
				if run.Message = step.Message; stands && step.Stage != "SyncFail" {
					run.Failure = op.Problem
				}
				stands = false
			}
			if step.Hook && !refused && (run.State == api.StepFailed || kinds.RunsToEnd(step.Object)) {
				runs = append(runs, run)
			}
		}
	}
	for _, listed := range a.Status.Resources {
		if listed.Hook && kinds.RunsToEnd(listed.Key) && !slices.ContainsFunc(runs, func(run api.HookRun) bool { return run.Object == listed.Key }) {
			runs = append(runs, api.HookRun{Object: listed.Key})
		}
	}
	return runs
}
