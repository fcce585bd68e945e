package plan

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// changesObjects reports whether the sync is a reason to run hooks.
// A delayed prune does not count: the sync that retired the object has already run the hooks for that revision.
func (p *Plan) changesObjects() bool {
	return p.Due && slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return s.Action != api.None && s.Result.Problem == nil && (s.Action != api.Prune || !p.Record.Inventory[s.Object].Retired)
	})
}

// changesHooks reports whether a changed hook is a reason to run the hooks. It waits while the same revision has a change
// that is refused or paused: the hook may be a migration for that very change, which will run the hooks when it is applied.
func (p *Plan) changesHooks(all Results) bool {
	refused := func(s *Step) bool { return s.Result.Problem != nil }
	paused := func(hold record.ObjectHold) bool {
		r := all.Of(hold.Object)
		return r != nil && r.Has(diff.Change)
	}
	return len(p.Desired.ChangedHooks(p.Record)) > 0 && !slices.ContainsFunc(p.Steps, refused) && !slices.ContainsFunc(p.Record.ObjectPauses, paused)
}

// installing reports whether a sync is the app's first, and adopts no earlier install.
func installing(stored *record.Record, all Results) bool {
	if stored.Installing || stored.LastAttempted != "" {
		return stored.Installing
	}
	var leftOver, absent bool
	for r := range all.All() {
		// What is being deleted is left from an earlier install, and the sync makes it again.
		switch lasting, live := outlivesApp(r), r.Live != nil && !r.Terminating(); {
		case prune.HoldsObjects(r.Key):
			// A Namespace or a CRD is often made beforehand.
		case live && !lasting:
			return false
		case live:
			leftOver = true
		case !lasting:
			absent = true
		}
	}
	// An app that consists only of lasting objects is installed if they are there.
	return absent || !leftOver
}

// outlivesApp reports whether an object may be there without the app: an uninstall keeps it, or it holds restored data.
func outlivesApp(r *compare.Result) bool {
	m := r.Manifest
	return m != nil && (prune.AlwaysHoldsData(r.Key) || r.Key.Is("", "PersistentVolume") || m.Options.Delete == definition.Never || desired.AnnotationsOf(m.JSON).HelmKeeps())
}

func occasionOf(in compare.Inputs, installing bool) desired.Occasion {
	switch {
	case installing:
		return desired.Install
	case in.Desired.Head != "" && in.Record.RolledBackFrom(in.Desired.Head) != nil:
		return desired.Rollback
	}
	return desired.Upgrade
}

func (p *Plan) addHooks() {
	occasion := occasionOf(p.Inputs, p.Installing)
	// Helm runs the hooks of one weight by name, and those of one name by kind.
	hooks := slices.Concat(p.Desired.Copies, p.Desired.Hooks)
	slices.SortStableFunc(hooks, func(a, b *desired.Manifest) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range hooks {
		place := 0
		if p.Desired.FollowsHelm(m) {
			place = i + 1
		}
		for _, stage := range desired.Stages {
			switch {
			case !m.Hook.RunsIn(stage, occasion):
				continue
			case p.Desired.ByKey[m.Key] == nil:
				p.addHook(m, stage, place)
			case stage == desired.PreSync:
				p.applyInPlaceOf(m, place)
			}
			if stage == desired.PreSync {
				p.moveAheadOf(m)
			}
		}
	}
}

func (p *Plan) addHook(m *desired.Manifest, stage string, place int) {
	s := &Step{Step: api.Step{Object: m.DisplayKey(), Stage: stage, Wave: m.Wave, Hook: true, Action: api.Create, State: api.StepPending}, HookManifest: m, place: place}
	// Two hooks of one name cannot run at once, so the last one wins.
	p.Steps = append(slices.DeleteFunc(p.Steps, func(other *Step) bool {
		return other.Hook && m.Name != "" && other.HookManifest.Key == m.Key && other.Group() == s.Group()
	}), s)
}

// applyInPlaceOf moves an object's step to where the hook that copies it would run.
func (p *Plan) applyInPlaceOf(hook *desired.Manifest, place int) {
	for _, s := range p.Steps {
		if s.Object == hook.Key && (s.Stage != desired.PreSync || hook.Wave < s.Wave) {
			s.Stage, s.Wave, s.place = desired.PreSync, hook.Wave, place
		}
	}
}

// SkipsHealth reports whether a step starts without waiting for the objects' health. Helm's post hooks do unless it is
// told to wait, and Pods may need what such a hook makes.
func (p *Plan) SkipsHealth(s *Step) bool { return !p.Wait && p.Desired.FollowsHelm(s.HookManifest) }

// upgradeWarnings say so if the hooks that this sync runs may not be the ones that Helm would run.
func (p *Plan) upgradeWarnings(all Results) []string {
	if upgrade := p.Desired.Rendered.Upgrade; upgrade != nil && upgrade.Problem != nil && p.Whole() && !installing(p.Record, all) {
		return []string{"The chart does not render as an upgrade, so its hooks are those of an install's render: " + upgrade.Problem.Error()}
	}
	return nil
}

// moveAheadOf makes the Namespace and the CRD that a PreSync hook needs part of that stage.
func (p *Plan) moveAheadOf(hook *desired.Manifest) {
	needed := p.Desired.Prerequisites(hook)
	for _, s := range p.Steps {
		if !s.Hook && s.Action != api.Prune && slices.Contains(needed, s.Object) {
			s.Stage = desired.PreSync
		}
	}
}
