package report

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// SyncResult is how the sync of one app ended. A sync that failed may still have an Outcome.
type SyncResult struct {
	Outcome *engine.Outcome
	Err     error
}

// Problems gives the problems of the sync's steps and the sync's own error, each once.
// It leaves out those that repeat a general problem.
func (r SyncResult) Problems(general []*engine.Problem) []*engine.Problem {
	var problems []*engine.Problem
	if r.Outcome != nil && r.Outcome.Operation != nil {
		for _, step := range r.Outcome.Operation.Steps {
			problems = AddProblem(problems, step.Problem)
		}
	}
	if overall := fault.From(r.Err, ""); overall != nil && !summarises(overall, problems) {
		problems = AddProblem(problems, overall)
	}
	return slices.DeleteFunc(problems, func(problem *engine.Problem) bool { return repeats(general, problem) })
}

// summarises reports whether a sync's error is only the error of one step, followed by a count of the others.
func summarises(overall *engine.Problem, steps []*engine.Problem) bool {
	return slices.ContainsFunc(steps, func(step *engine.Problem) bool { return strings.HasPrefix(overall.Error(), step.Error()) })
}

// SyncJSON prints the apps, and the result of each that was synced. After a dry run it prints their objects instead.
func SyncJSON(p *Printer, snapshot *engine.Snapshot, results map[engine.AppID]SyncResult, dryRun bool) error {
	document := newApps(snapshot, dryRun)
	for i, app := range snapshot.Apps {
		if result, synced := results[app.ID]; synced && !dryRun {
			document.Apps[i].Result = newResult(app, result.Outcome, result.Err)
		}
	}
	return printJSON(p, document)
}

// NewWarnings prints what the server has warned of during a sync, and had not before it. after may be nil.
func NewWarnings(p *Printer, before, after *engine.App) {
	if after == nil {
		return
	}
	known := warningsByObject(before)
	for _, resource := range after.Resources {
		for _, warning := range resource.Warnings {
			if !slices.Contains(known[resource.ID], warning) {
				Warning(p, after.ID.Name, resource.ID.String()+": "+warning)
			}
		}
	}
}

func warningsByObject(app *engine.App) map[engine.ObjectID][]string {
	warnings := map[engine.ObjectID][]string{}
	for _, resource := range app.Resources {
		if resource.Warnings != nil {
			warnings[resource.ID] = resource.Warnings
		}
	}
	return warnings
}
