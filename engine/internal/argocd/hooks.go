package argocd

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// hooks lists those of the last sync, and then the other hook objects that Argo CD has found in the cluster.
// failure is the last sync's, for as long as that is a problem of the app.
func (a *application) hooks(app *foreign.App, failure *api.Problem) (runs []api.HookRun) {
	if op := app.Operation; op != nil {
		for i, step := range op.Steps {
			run := api.HookRun{Object: step.Object, Stage: step.Stage, State: api.StepState(step.State), Time: op.Started}
			// A hook that the server has refused never ran. The sync's failure then has the cause, as for any object.
			refused := a.Status.OperationState.SyncResult.Resources[i].Status == "SyncFailed"
			if a.Status.OperationState.stopped(step) {
				lastWord := app.Sync != "Synced" || app.LastAttempted == app.Revision
				run.Message, run.Stopped = step.Message, lastWord && step.Stage != "SyncFail" && len(app.Problems) == 0
			} else if run.State == api.StepFailed {
				// The failure is put down to the first step that failed.
				if run.Message = step.Message; step.Stage != "SyncFail" {
					run.Failure = failure
				}
				failure = nil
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
