package plan

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// changesObjects reports whether the sync is a reason to run hooks.
// A delayed prune does not count: the sync that retired the object has already run the hooks for that revision.
func (p *Plan) changesObjects() bool {
	return p.Due && slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return s.Action != api.None && s.Result.Problem == nil && (s.Action != api.Prune || !p.Record.Inventory[s.Object].Retired)
	})
}

// anyLive reports whether the app is installed already. A Namespace or a CRD is often made beforehand, so it does not count.
func anyLive(all Results) bool {
	for r := range all.All() {
		if r.Live != nil && !prune.HoldsObjects(r.Key) {
			return true
		}
	}
	return false
}

func (p *Plan) addHooks() {
	occasion := desired.Upgrade
	if p.Installing {
		occasion = desired.Install
	} else if p.Desired.Head != "" && p.Record.RolledBackFrom(p.Desired.Head) != nil {
		occasion = desired.Rollback
	}
	for _, m := range p.Desired.Hooks {
		for _, stage := range desired.Stages {
			if !m.Hook.RunsIn(stage, occasion) {
				continue
			}
			s := api.Step{Object: m.DisplayKey(), Stage: stage, Wave: m.Wave, Hook: true, Action: api.Create, State: api.StepPending}
			p.Steps = append(p.Steps, &Step{Step: s, HookManifest: m})
			if stage == desired.PreSync {
				p.moveAheadOf(m)
			}
		}
	}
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
