package external

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// overlay implements reconcile.Overlay for one status.
type overlay struct {
	*status
	key        cluster.Key
	controller foreign.Driver
	home       *cluster.Client
	// local says that a working copy is compared, of which the controller knows nothing.
	local bool
}

func (l *link) overlay() overlay {
	return overlay{l.status.Load(), l.key, l.controller, l.apps.cluster.Client, l.apps.loop.Options.LocalSource != ""}
}

// withoutLookups is a cluster as Argo CD shows it to a chart: with its capabilities, and without its objects.
type withoutLookups struct{ sources.Cluster }

func (withoutLookups) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return nil, nil
}

func (o overlay) Request(def *definition.App, request sources.Request) sources.Request {
	request.App, request.Namespace = cmp.Or(o.RenderInputs.Name, o.key.Name), cmp.Or(def.Destination.Namespace, "default")
	if request.Pins = o.RenderInputs.Pins; o.RenderInputs.Release == nil {
		request.Cluster = withoutLookups{request.Cluster}
	}
	request.Sources, request.Artifact = slices.Clone(request.Sources), artifactIn(o.home, o.RenderInputs.Artifact)
	for i, login := range o.RenderInputs.Logins {
		request.Sources[i].RepoURL, request.Sources[i].SSHKey = login.URL, login.SSH
	}
	return request
}

// Report gives the phases and the loop as the controller reports them. If we cannot render the app, that is no failure of the controller's.
func (o overlay) Report(view *api.App, ours reconcile.Comparison) {
	view.Driver, view.Activity = api.Driver(o.controller.Name()), cmp.Or(o.Activity, view.Activity)
	view.Operation, view.Waiting = operationOf(o.Operation, view), cmp.Or(o.Waiting, view.Waiting)
	view.Delivery, view.Warnings = o.Delivery, slices.Concat(view.Warnings, o.Warnings, o.holdWarnings())
	if view.Upstream = o.upstream; (view.Source == "" || o.RenderInputs.Release != nil) && o.Source.Name != "" {
		view.Source = o.Source.String()
	}
	if release := o.RenderInputs.Release; release != nil && release.Deployed != nil && view.Health == api.Missing {
		view.Health = healthOfRelease(view.Resources, release.Deployed)
	}
	if theirs := health.Status(o.Health); theirs != "" && (view.Health == api.HealthUnknown || len(view.Resources) == 0) {
		view.Health = api.Health(theirs)
	} else if theirs != "" {
		if theirs == health.Degraded && view.Health != api.Degraded && len(o.Problems) == 0 {
			view.Warnings = append(view.Warnings, o.controller.Product()+" says Degraded, by a health check that reconsole does not have. None of the objects is Degraded here.")
		}
		view.Health = api.Health(health.Worse(health.Status(view.Health), theirs))
	}
	if o.local {
		return
	}
	if ours.Unusable {
		o.withoutSource(view)
	} else if view.ControllerBehind = o.Lacks(view.Revision); view.ControllerBehind {
		view.Warnings = append(view.Warnings, o.controller.Product()+" has last compared "+text.Revision(o.Revision)+"; this diff is of "+text.Revision(view.Revision)+".")
	}
	if !ours.Unusable && view.Baseline == api.BaselineApplied && o.RenderInputs.Release.IsBehind() {
		view.Sync = api.OutOfSync
	}
	view.Phases, view.Loop = o.phases(ours.RecordProblem)
}

// healthOfRelease is that of the release which is running. It does not miss an object that only an upgrade adds.
func healthOfRelease(resources []*api.Resource, deployed map[cluster.Key]bool) api.Health {
	overall := health.Healthy
	for _, resource := range resources {
		if resource.Health != api.Missing || deployed[resource.ID] {
			overall = health.Worse(overall, health.Status(resource.Health))
		}
	}
	return api.Health(overall)
}

func (o overlay) phases(unreadable *fault.Error) (phases api.Phases, loop api.Loop) {
	for _, name := range api.AllPhases {
		api.PhaseOf(&phases, name).LastSuccess = o.ReconciledAt
	}
	if phases.Apply.Running = o.Busy; len(o.History) > 0 {
		phases.Apply.LastSuccess = o.History[len(o.History)-1].Time
	}
	loop = api.Running
	fail := func(problem *fault.Error, state api.Loop, since time.Time) {
		if phase := api.PhaseOf(&phases, problem.Phase); phase.Problem == nil {
			phase.Problem, phase.FailingSince = problem, since
		}
		loop = state
	}
	for _, problem := range append([]*fault.Error{unreadable}, o.Problems...) {
		if problem != nil {
			fail(problem, api.Broken, o.FailingSince)
		}
	}
	if !o.Due.IsZero() && time.Now().After(o.Due) {
		fail(o.Stalled, api.Stuck, o.Due)
	}
	return phases, loop
}

func (o overlay) holdWarnings() (warnings []string) {
	if o.Pause != nil && o.Automatic {
		warnings = append(warnings, "The pause that "+o.Pause.By+" set has not held: something has switched automatic syncs on again.")
	}
	if o.managedBy != "" && o.Pause == nil {
		warnings = append(warnings, "Its "+o.key.Kind+" is managed by "+o.managedBy+", which may undo a pause made with kubectl. A pause made in reconsole is protected from that.")
	}
	return warnings
}

// operationOf calls an object pruned only once it is gone from view. Argo CD does so as soon as it has sent the deletion.
func operationOf(theirs *foreign.Operation, view *api.App) *api.Operation {
	if theirs == nil {
		return nil
	}
	op := &api.Operation{By: theirs.By, Revision: theirs.Revision, Started: theirs.Started, Finished: theirs.Finished, Problem: theirs.Problem}
	deletions := map[cluster.Key]string{}
	for _, resource := range view.Resources {
		if resource.Deletion != "" {
			deletions[resource.ID] = resource.Deletion
		}
	}
	for _, s := range theirs.Steps {
		step := api.Step{Object: s.Object, Stage: s.Stage, Hook: s.Hook, Action: api.Update, State: api.StepState(s.State), Message: s.Message}
		if s.Prune {
			step.Action = api.Prune
			if deletion := deletions[s.Object]; deletion != "" && (step.State == api.StepDone || step.State == api.StepWaiting) {
				step.State, step.Message = api.StepWaiting, deletion
			}
		}
		op.Steps = append(op.Steps, step)
	}
	return op
}
