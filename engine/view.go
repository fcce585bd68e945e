package engine

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// The stand-ins for a Secret's values. They differ, so that a changed key shows as changed.
const (
	maskedLive    = "********"
	maskedDesired = "++++++++"
)

// snapshot builds the app's view when someone asks for it, not each time that an object changes.
func (a *app) snapshot() *App {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.view != nil {
		return a.view
	}
	b := a.basis()
	policy := b.policy(a.holderAlive)
	view := &App{
		ID: a.id, Driver: DriverReconsole, Parent: a.from.parent, Labels: b.def.Labels, Source: b.def.SourceName(),
		Settled: a.settled, Activity: a.activity, Waiting: a.waiting, Orphaned: a.orphaned,
		AutoSync: policy.AutoSync, SelfHeal: policy.SelfHeal && b.record.SelfHealOff == nil, Prune: policy.Prune,
		Pause: holdView(b.record.Pause), SelfHealOff: holdView(b.record.SelfHealOff),
		LastAttemptedRevision: b.record.LastAttempted, LastAppliedRevision: b.record.LastApplied,
		Phases: a.phases, Operation: a.last, Warnings: b.def.Warnings,
	}
	if a.from.folder != "" && b.def.File != "" {
		view.Definition = Origin{File: b.def.File, Line: b.def.Line, LocalPath: filepath.Join(a.from.folder, b.def.File)}
	}
	if a.holderAlive && b.record.Holder != nil {
		view.Holder = b.record.Holder.Who
	}
	if a.running != nil && len(a.running.steps) > 0 {
		view.Operation = a.running.view()
	}
	if d := b.desired; d != nil {
		view.Revision, view.Commit, view.SourceStale = d.revision, d.rendered.Commit, d.rendered.Stale != nil
		view.Hooks, view.Skipped = d.hookNotes, d.rendered.Skipped
		view.Warnings = slices.Concat(b.def.Warnings, d.rendered.Warnings, d.warnings)
		if !b.def.Bare {
			view.Warnings = append(view.Warnings, a.namesakeWarnings()...)
		}
		if rollback := b.record.Rollback; rollback != nil && rollback.From == d.head {
			view.Warnings = append(view.Warnings, rollback.By+" rolled it back; the source's own revision is skipped until a newer one arrives")
		}
	}
	a.addResources(view, b)
	a.addProblems(view, b)
	a.driver.complete(view)
	a.view = view
	return view
}

func holdView(hold *record.Hold) *Hold {
	if hold == nil {
		return nil
	}
	return &Hold{By: hold.By, Reason: hold.Reason, Since: hold.Since, Until: hold.Until, Overdue: hold.Expired(time.Now())}
}

func (a *app) addResources(view *App, b basis) {
	var keys []ObjectID
	if b.desired != nil {
		for _, m := range b.desired.order {
			keys = append(keys, m.key)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(a.unsettled), ObjectID.Compare) {
		if b.desired == nil || b.desired.byKey[key] == nil {
			keys = append(keys, key)
		}
	}
	view.Sync = Synced
	overall := health.Healthy
	for _, key := range keys {
		tracked := a.objects[key]
		if tracked == nil || tracked.verdict == nil {
			view.Sync, overall = worseSync(view.Sync, SyncUnknown), health.Worse(overall, health.Unknown)
			continue
		}
		if tracked.verdict.gone {
			continue
		}
		if tracked.view == nil || tracked.verdict.action == Create {
			tracked.view = unlessSame(tracked.view, tracked.resource(b))
		}
		view.Resources = append(view.Resources, tracked.view)
		view.Sync, overall = worseSync(view.Sync, tracked.view.Sync), health.Worse(overall, health.Status(tracked.view.Health))
	}
	view.Health = Health(overall)
	if a.unusable() != nil {
		if view.Sync = SyncUnknown; len(view.Resources) == 0 || a.stored.problem != nil && b.desired == nil {
			view.Health = HealthUnknown
		}
	}
}

// unlessSame keeps the pointer of an absent object's view, which depends on the record as well as on its verdict.
func unlessSame(old, fresh *Resource) *Resource {
	if old != nil && old.Action == fresh.Action && old.Note == fresh.Note {
		return old
	}
	return fresh
}

func worseSync(a, b SyncStatus) SyncStatus {
	if a == OutOfSync || b == Synced {
		return a
	}
	return b
}

func (o *object) resource(b basis) *Resource {
	resource := o.verdict.resource(b)
	resource.Problem = cmp.Or(o.verdict.problem, o.writeProblem, o.verdict.workloadProblem)
	if o.neededBy != "" && resource.Action == Prune {
		resource.Note = "is not pruned while " + o.neededBy + " names it"
	}
	resource.Fight, resource.Pause = o.fight.view(), holdView(b.record.ObjectPause(resource.ID))
	return resource
}

func (v *verdict) resource(b basis) *Resource {
	resource := &Resource{
		ID: v.key, Sync: OutOfSync, Action: v.action, Method: v.method, Problem: v.problem, Note: v.note,
		Health: Health(v.health.Status), HealthReason: v.health.Reason, Fields: v.fieldViews(v.result.Fields),
		OwnershipOnly: v.action == None && v.result.OwnershipOnly,
	}
	if v.live != nil {
		resource.UID, resource.ResourceVersion = v.live.UID, v.live.ResourceVersion
		if v.live.Terminating && v.manifest != nil {
			resource.Note = "is being deleted; the source still has it"
		}
	}
	if m := v.manifest; m != nil {
		resource.File, resource.Line, resource.Wave = m.File, m.Line, m.wave
		if v.action == Create && v.problem == nil && b.record.Inventory[v.key].Digest == m.digest {
			resource.Note = "was deleted; the source still has it"
			if v.key.Is("batch", "Job") && expires(m) {
				resource.Action, resource.Health, resource.Note = None, Healthy, "has run and expired"
			}
		}
	}
	switch {
	case resource.Action == ChangeUnknown:
		resource.Sync = SyncUnknown
	case resource.Action == None || v.extraneous:
		resource.Sync = Synced
	}
	return resource
}

func (v *verdict) fieldViews(differing []diff.Field) []Field {
	var views []Field
	for _, field := range differing {
		view := Field{
			Path: field.Path.String(), Segments: fields.Segments(field.Path), Fate: Fate(field.Fate), Owners: ownerViews(field.Owners),
			Live: masked(v.key, field.Path, field.Live, maskedLive), Desired: masked(v.key, field.Path, field.Desired, maskedDesired),
		}
		if field.Fate != diff.Ignored || field.Desired != nil {
			view.Caveat = v.caveats[field.Fate]
		}
		if field.Autoscaled {
			view.Autoscaler = cmp.Or(v.inputs.autoscaler, "one that cannot be read")
		}
		views = append(views, view)
	}
	return views
}

func masked(key ObjectID, path fields.Path, value any, mask string) any {
	if value != nil && diff.IsSecretValue(key, path) {
		return mask
	}
	return value
}

func ownerViews(claims fields.Claims) []Owner {
	var owners []Owner
	for _, claim := range claims {
		owner := Owner{Manager: claim.Manager, Operation: string(claim.Operation), Subresource: claim.Subresource}
		if claim.Time != nil {
			owner.Time = claim.Time.Time
		}
		owners = append(owners, owner)
	}
	return owners
}

// addProblems gives each phase its first problem, and the loop its state.
func (a *app) addProblems(view *App, b basis) {
	problems := []*Problem{a.readPulse.problem, a.passPulse.problem, a.readProblem, a.stored.problem, a.placeProblem, a.rulesProblem, a.claimProblem}
	if b.desired != nil && a.readProblem == nil {
		problems = append(problems, b.desired.rendered.Stale)
	}
	for _, resource := range view.Resources {
		problems = append(problems, resource.Problem)
	}
	if len(a.unsettled) > 0 || b.record.Unfinished || view.Health != Healthy {
		problems = append(problems, a.syncProblem)
	}
	view.Loop = Running
	if a.engine.options.Mode == Once && !a.holderAlive {
		view.Loop = Stopped
	}
	for _, problem := range problems {
		if problem != nil {
			phase := view.Phases.of(problem.Phase)
			phase.Problem, view.Loop = cmp.Or(phase.Problem, problem), Broken
		}
	}
	// A conflict keeps a sync from finishing, but nothing is broken: it awaits a decision.
	if view.Phases.Apply.Problem == nil && (a.drives() || a.last != nil) {
		for _, key := range slices.SortedFunc(maps.Keys(a.unsettled), ObjectID.Compare) {
			if v := a.objects[key].verdict; v.has(diff.Conflict) {
				view.Phases.Apply.Problem = conflictProblem(v, v.withFate(diff.Conflict))
				break
			}
		}
	}
	if a.stuck() {
		view.Loop = Stuck
	}
}
