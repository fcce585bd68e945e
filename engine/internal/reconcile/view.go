package reconcile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// View is the app as snapshots show it. It is built when someone asks, not each time that an object changes.
func (a *App) View() *api.App {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.view == nil {
		a.view = buildView(a, time.Now())
	}
	return a.view
}

// buildView is called with the app's lock held, as are the functions below.
func buildView(a *App, now time.Time) *api.App {
	in, from := a.inputs(), a.defined.origin
	def, r, automated := in.Definition, in.Record, in.SyncPolicy(a.stored.heldElsewhere)
	view := &api.App{
		ID: a.id, Driver: api.DriverReconsole, Destination: a.destination.Name, Parent: from.Parent, Labels: def.Labels, Source: def.SourceName(),
		Settled: a.progress.settled, Activity: a.progress.activity, Waiting: a.syncs.waiting, Orphaned: a.defined.orphaned,
		AutoSync: automated.AutoSync, SelfHeal: automated.SelfHeal && r.SelfHealOff == nil, Prune: automated.Prune,
		Pause: api.HoldOf(r.Pause, now), SelfHealOff: api.HoldOf(r.SelfHealOff, now),
		LastAttemptedRevision: r.LastAttempted, LastAppliedRevision: r.LastApplied,
		Phases: a.stats.phases, Operation: a.syncs.view(&a.objects), Warnings: def.Warnings, Unmerged: a.unmerged,
	}
	view.Phases.Read.Running, view.Phases.Apply.Running = a.reader.running, a.syncs.running != nil
	if from.Folder != "" && def.File != "" {
		view.Definition = sources.Origin{File: def.File, Line: def.Line, LocalPath: filepath.Join(from.Folder, def.File)}
	}
	if a.stored.heldElsewhere && r.Holder != nil {
		view.Holder = r.Holder.Who
	}
	if d := in.Desired; d != nil {
		view.Revision, view.Commit, view.SourceStale = d.Revision, d.Rendered.Commit, d.Rendered.Stale != nil
		view.LastChange, view.Hooks, view.Skipped = d.Rendered.LastChange, d.HookNotes, d.Rendered.Skipped
		view.Warnings = slices.Concat(def.Warnings, d.Rendered.Warnings, d.Warnings)
		if lost := a.lostTool(); lost != "" && a.loop.Continuous() && !a.gate().AutoSync {
			view.Warnings = append(view.Warnings, lost+"; put the file back, or sync by hand to accept that")
		}
		if !def.Bare {
			view.Warnings = append(view.Warnings, leftBehind(a.home, a.stored.previous...)...)
		}
		if a.destination.Client.SubstitutesSchemas() {
			view.Warnings = append(view.Warnings, "the cluster's OpenAPI v3 is not served, so this rests on reconsole's own schemas of the built-in kinds, and on the CRDs")
		}
		if rollback := r.RolledBackFrom(d.Head); rollback != nil {
			view.Warnings = append(view.Warnings, rollback.By+" rolled it back; the source's own revision is skipped until a newer one arrives")
		}
	}
	view.Resources, view.Sync, view.Health = a.objects.resources(in, now)
	for _, m := range in.Desired.ChangedHooks(r) {
		view.Resources, view.Sync = append(view.Resources, compare.ChangedHook(m)), api.OutOfSync
	}
	if in.Desired != nil {
		for _, m := range in.Desired.Unnamed {
			view.Resources, view.Sync = append(view.Resources, compare.Unnamed(m)), worseSync(view.Sync, api.SyncUnknown)
		}
	}
	compare.Scrub(view.Resources, a.secrets)
	a.showUnapplied(view)
	view.NotCompared = a.unusable()
	view.Baseline, view.BaselineName = baselineOf(in, view)
	ours := Comparison{Unusable: view.NotCompared != nil, RecordProblem: a.conditions[recordUnusable]}
	if ours.Unusable {
		if view.Sync = api.SyncUnknown; len(view.Resources) == 0 || ours.RecordProblem != nil && in.Desired == nil {
			view.Health = api.HealthUnknown
		}
	}
	addProblems(view, a)
	if a.stored.overlay != nil {
		a.stored.overlay.Report(view, ours)
	} else {
		apply.Describe(view, in.Desired, r)
	}
	// The reason for having no diff is always shown: as a phase's failure, or else here.
	if why := a.conditions.noDiff(); why != nil && api.PhaseOf(&view.Phases, why.Phase).Problem != why {
		lead := "There is no diff: "
		if view.Baseline == api.BaselineApplied {
			lead = "Only changes by hand are shown, and not those of the source: "
		}
		view.Warnings = slices.Concat([]string{strings.TrimSpace(lead + why.Error() + ". " + why.Remedy)}, view.Warnings)
	}
	return view
}

func baselineOf(in compare.Inputs, view *api.App) (_ api.Baseline, name string) {
	switch {
	case in.NoSource && slices.ContainsFunc(view.Resources, func(r *api.Resource) bool { return r.Action != api.ChangeUnknown }):
		return api.BaselineApplied, compare.LastApplied
	case view.NotCompared != nil:
		return api.BaselineNone, ""
	case in.Desired.Applied != "":
		return api.BaselineApplied, in.Desired.Applied
	case in.Desired.Fetched.FromArtifact():
		return api.BaselineSource, "Flux's artifact"
	}
	return api.BaselineSource, ""
}

// addProblems gives each phase its first problem, and the loop its state.
func addProblems(view *api.App, a *App) {
	problems := a.conditions.standing()
	if a.desired != nil && a.conditions[readFailed] == nil {
		problems = append(problems, a.desired.Rendered.Stale)
	}
	if gate := a.gate(); gate.AutoSync && gate.Sealed && !a.stored.heldElsewhere {
		problems = append(problems, a.sealedProblem())
	}
	for _, resource := range view.Resources {
		problems = append(problems, resource.Problem)
	}
	if len(a.objects.differing) > 0 || a.stored.Record.Unfinished || view.Health != api.Healthy {
		problems = append(problems, a.conditions[syncFailed])
	}
	view.Loop = api.Running
	if !a.loop.Continuous() && !a.stored.heldElsewhere {
		view.Loop = api.Stopped
	}
	for _, problem := range problems {
		if problem != nil && problem.Cause != fault.Withheld {
			phase := api.PhaseOf(&view.Phases, problem.Phase)
			phase.Problem, view.Loop = cmp.Or(phase.Problem, problem), api.Broken
		}
	}
	// A conflict keeps a sync from finishing, but nothing is broken: it awaits a decision.
	if view.Phases.Apply.Problem == nil && (a.gate().AutoSync || a.syncs.last != nil) {
		for _, r := range a.objects.differingResults() {
			if r.Has(diff.Conflict) {
				view.Phases.Apply.Problem = r.ConflictProblem(r.WithFate(diff.Conflict))
				break
			}
		}
	}
	if a.progress.stuck(a.syncs.running, a.loop.Options.Interval) {
		view.Loop = api.Stuck
	}
}

// resources lists the objects in the order in which they are applied, with prunes last, and sums up their state.
func (s *objectSet) resources(in compare.Inputs, now time.Time) (views []*api.Resource, _ api.SyncStatus, _ api.Health) {
	var keys []cluster.Key
	if in.Desired != nil {
		for _, m := range in.Desired.Objects {
			keys = append(keys, m.Key)
		}
	}
	differing := s.differingResults()
	for _, r := range differing {
		if in.Desired.Manifest(r.Key) == nil {
			keys = append(keys, r.Key)
		}
	}
	status, overall := api.Synced, health.Healthy
	for _, key := range keys {
		switch r := s.Of(key); {
		case r == nil:
			status, overall = worseSync(status, api.SyncUnknown), health.Worse(overall, health.Unknown)
		case !r.Gone():
			view := r.ShowBlocker(s.byKey[key].resource(in.Record, now), differing)
			views = append(views, view)
			status, overall = worseSync(status, view.Sync), health.Worse(overall, health.Status(view.Health))
		}
	}
	return views, status, api.Health(overall)
}

func worseSync(a, b api.SyncStatus) api.SyncStatus {
	if a == api.OutOfSync || b == api.Synced {
		return a
	}
	return b
}

// resource returns the object's view. It keeps its pointer for as long as nothing in it changes.
func (o *object) resource(stored *record.Record, now time.Time) *api.Resource {
	old, r := o.view, o.Result
	if old != nil && old.Pause != nil && old.Pause.Overdue != stored.ObjectPause(r.Key).Expired(now) {
		old = nil
	}
	// What is said of an absent object also depends on the inventory, so its view is always built and compared.
	if old != nil && r.Action != api.Create {
		return old
	}
	view := r.Resource(stored)
	if old != nil && old.Action == view.Action && old.Note == view.Note {
		return old
	}
	view.Problem = cmp.Or(r.Problem, o.writeProblem, r.WorkloadProblem)
	if o.heldBack != "" && r.Prune.Answer == prune.Delete {
		view.Note = o.heldBack
	}
	view.Fight, view.Pause = cmp.Or(o.Fight.View(now), r.Fight), api.HoldOf(stored.ObjectPause(r.Key), now)
	o.view = view
	return view
}
