package argocd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// responseTime is how long a working controller may take to notice something. maxSyncTime is how long a sync may
	// run before the app counts as stuck.
	responseTime = 2 * time.Minute
	maxSyncTime  = 15 * time.Minute
)

// Read maps an Application.
func (Driver) Read(resource *cluster.Object, lookup foreign.Lookup) *foreign.App {
	app, restored := foreign.Begin(resource)
	a := decode(resource.JSON)
	home := a.home(resource.Key)
	config := readSettings(home, lookup)

	app.Automatic, app.Healing, app.Suspended = a.automatic(), a.selfHeals(), a.skipped()
	app.Global = config.rules
	for _, rule := range a.Spec.IgnoreDifferences {
		usable, warnings, ok := foreign.UsableRule(rule)
		if app.Warnings = append(app.Warnings, warnings...); ok {
			app.Own = append(app.Own, usable)
		}
	}
	app.Refresh = foreign.Refresh{Object: resource.Key, Suspended: app.Suspended}
	if a.Metadata.Annotations[prefix+"refresh"] != "" {
		app.Refresh.Due = a.Metadata.Changed().Add(responseTime)
	}
	app.Secrets.Namespace, app.Secrets.Labels = home, prefix+"secret-type in (repository,repo-creds)"
	app.Pods.Namespace, app.Pods.Labels = home, config.pods
	a.define(app, restored)
	a.report(app)
	a.setDeadline(app, config)
	app.Warnings = slices.Concat(app.Warnings, config.warnings, a.caveats())

	renderer := postRenderer{instance: instanceOf(resource.Key, home), namespace: a.Spec.Destination.Namespace, options: a.Spec.SyncPolicy.SyncOptions, tracking: config.tracking}
	if renderer.exclusions = config.exclusions.in(a.Spec.Destination.Server); a.inCluster() {
		renderer.exclusions = config.exclusions.in(definition.InClusterServer)
	}
	app.PostRenderer, app.RenderInputs.Name, app.RenderInputs.Fingerprint = renderer, renderer.instance, fmt.Sprint(renderer)
	return app
}

func (a *application) report(app *foreign.App) {
	status := a.Status
	app.ReconciledAt = status.ReconciledAt
	app.Sync, app.Health, app.Revision = status.Sync.Status, status.Health.Status, status.Sync.joined()
	app.Objects = a.objects()
	for _, deployed := range status.History {
		app.LastApplied = deployed.joined()
		app.History = append(app.History, record.Entry{Revision: app.LastApplied, By: deployed.InitiatedBy.String(), Time: deployed.DeployedAt, Result: "Succeeded"})
		if !a.hasSourcesOf(deployed) {
			app.Redefined = append(app.Redefined, app.LastApplied)
		}
	}
	state := status.OperationState
	if app.Busy = a.Operation != nil || state.running(); app.Busy {
		app.Activity = "waiting for Argo CD to start the sync"
	}
	if state != nil {
		state.report(app)
	}
	// So far, the only problem can be the last sync's.
	app.Delivery.Hooks = a.hooks(app, cmp.Or(app.Problems...))
	for _, condition := range status.Conditions {
		if phase, failed := phaseOf(condition.Type, condition.Message); failed {
			app.Problems = append(app.Problems, foreign.Classify(phase, condition.Message))
			app.FailingSince = cmp.Or(app.FailingSince, condition.LastTransitionTime)
		} else {
			app.Warnings = append(app.Warnings, condition.Message)
		}
	}
}

var renderFailure = regexp.MustCompile("kustomize build|helm template|`helm |[Ff]ailed to unmarshal|error converting YAML|jsonnet")

func phaseOf(condition, message string) (phase fault.Phase, failed bool) {
	switch {
	case !strings.HasSuffix(condition, "Error"):
		return "", false
	case condition == "SyncError" || condition == "DeletionError":
		return fault.Apply, true
	case strings.Contains(message, "ailed to load live state"):
		return fault.Observe, true
	case strings.Contains(message, "ailed to compare") || renderFailure.MatchString(message):
		return fault.Diff, true
	}
	return fault.Read, true
}

func (s *operationState) report(app *foreign.App) {
	app.LastAttempted = cmp.Or(s.SyncResult.joined(), s.Operation.Sync.joined())
	op := &foreign.Operation{By: s.Operation.InitiatedBy.String(), Revision: app.LastAttempted, Started: s.StartedAt}
	if app.Operation = op; s.running() {
		app.Activity = cmp.Or(s.Message, "Argo CD is syncing")
	} else {
		op.Finished = cmp.Or(s.FinishedAt, s.StartedAt)
	}
	for _, result := range s.SyncResult.Resources {
		step := foreign.Step{
			Object: result.Key, Stage: result.SyncPhase, State: "done", Message: result.Message,
			Hook: result.HookType != "", Prune: strings.HasPrefix(result.Status, "Prune"),
		}
		switch {
		case result.Status == "SyncFailed" || result.HookPhase == "Failed" || result.HookPhase == "Error":
			step.State = "failed"
		case result.Status == "PruneSkipped":
			step.State = "skipped"
		case result.HookPhase == "Running" && s.running():
			step.State = "waiting"
		}
		op.Steps = append(op.Steps, step)
	}
	// A running operation with a finishedAt has failed, and waits for its retry.
	if s.Phase == "Failed" || s.Phase == "Error" || (s.running() && !s.FinishedAt.IsZero()) {
		s.reportFailure(app)
	}
}

func (s *operationState) cancelled() bool {
	return strings.HasPrefix(s.Message, "Operation terminated")
}

// stopped tells a hook that a cancel has ended from one that had failed by itself. Argo CD calls both Failed.
func (s *operationState) stopped(step foreign.Step) bool {
	return s.cancelled() && step.Hook && step.State == "failed" && cmp.Or(step.Message, "Terminated") == "Terminated"
}

// reportFailure records a failed sync. It is a problem of the app only while the app is not in sync, or if a hook
// failed.
func (s *operationState) reportFailure(app *foreign.App) {
	op := app.Operation
	op.Problem = foreign.Classify(fault.Apply, s.Message)
	entry := record.Entry{Revision: op.Revision, By: op.By, Time: s.StartedAt, Result: "Failed", Detail: s.Message}
	if s.running() {
		entry.Result = record.Retrying
	}
	app.History = append(app.History, entry)
	if app.Healing && !s.running() && app.LastAttempted == app.Revision {
		app.Warnings = append(app.Warnings, "After a failed sync Argo CD neither tries this revision again nor heals, until someone syncs.")
	}
	cancelled := s.cancelled()
	i := slices.IndexFunc(op.Steps, func(step foreign.Step) bool { return step.State == "failed" && !s.stopped(step) })
	switch {
	case app.Sync == "Synced" && (i < 0 || !op.Steps[i].Hook):
	case !cancelled:
		app.Problems = append(app.Problems, op.Problem)
	case i >= 0:
		// The sync was cancelled between two retries. Its message now says only that, so report the failed step's.
		app.Problems = append(app.Problems, foreign.Classify(fault.Apply, op.Steps[i].Message))
	}
	if len(app.Problems) > 0 {
		app.FailingSince = s.StartedAt
	}
}

// setDeadline sets the time by which a working controller will have changed the Application.
func (a *application) setDeadline(app *foreign.App, config settings) {
	remedy := app.ReadLogs()
	due := func(when time.Time, phase fault.Phase, remedy, message string) {
		if app.Due.IsZero() || when.Before(app.Due) {
			app.Due, app.Stalled = when, fault.New(phase, fault.Timeout, remedy, "%s", message)
		}
	}
	if app.Suspended {
		return
	}
	switch at := a.Status.ReconciledAt; {
	case at.IsZero() && len(a.Status.Conditions) == 0:
		due(a.Metadata.CreationTimestamp.Add(responseTime), fault.Observe, remedy, "Argo CD has never looked at this app")
	case !at.IsZero() && config.interval > 0 && !slices.ContainsFunc(a.Status.Conditions, func(c condition) bool { return c.Type == "InvalidSpecError" }):
		due(at.Add(2*config.interval+responseTime), fault.Observe, remedy, "Argo CD has not looked at this app since "+at.UTC().Format(time.RFC3339))
	}
	if state := a.Status.OperationState; app.Refresh.Pending() || (a.Operation != nil && !state.running()) || (state != nil && state.Phase == "Terminating") {
		due(a.Metadata.Changed().Add(responseTime), fault.Observe, remedy, "Argo CD has not acted on the last request")
	}
	if state := a.Status.OperationState; state.running() && state.FinishedAt.IsZero() {
		due(state.StartedAt.Add(maxSyncTime), fault.Apply, "Cancel the sync, or mend what it waits for.",
			"the sync has been running since "+state.StartedAt.UTC().Format(time.RFC3339)+": "+app.Activity)
	}
}

func (a *application) caveats() []string {
	var caveats []string
	if a.automatic() && !a.selfHeals() {
		caveats = append(caveats, "Self-heal is off, but Argo CD's next sync of any commit reverts every change made by hand. Pause the app to protect one.")
	}
	if len(a.Spec.IgnoreDifferences) > 0 && !slices.Contains(a.Spec.SyncPolicy.SyncOptions, respectOption) {
		caveats = append(caveats, "Its ignore rules only hide differences: a sync overwrites those fields, unless the app has the sync option "+respectOption+".")
	}
	return caveats
}
