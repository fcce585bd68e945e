package plan

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// Resume plans what the loop would write if one hold ended now. differing are the results that are not in sync.
// heldElsewhere says that another process writes the app. The error says why the writes cannot be known.
func Resume(in compare.Inputs, scope record.Scope, differing []*compare.Result, heldElsewhere bool) (*Plan, *fault.Error) {
	// The record's sync policy also counts if this process has no auto-sync. A runner that is restarting may have it.
	in.Definition, in.Record = in.SyncPolicy(heldElsewhere || !in.Definition.AutoSync), in.Record.Clone()
	in.Record.SetHold(scope, nil)
	options := Options{
		Automatic: true, Prune: in.Definition.Prune, Reverts: in.Definition.SelfHeal && in.Record.SelfHealOff == nil,
		// The source's changes go through while self-heal is off, so switching it on adds none.
		Changes: !scope.SelfHealOnly || scope.Object != nil,
	}
	if problem := desired.Sealed(in.Desired.Rendered); problem != nil && in.Definition.AutoSync {
		return nil, problem
	}
	var candidates []*compare.Result
	for _, r := range differing {
		if !in.Definition.AutoSync || in.Record.Pause != nil || in.Record.ObjectPause(r.Key) != nil || (scope.Object != nil && r.Key != *scope.Object) {
			continue
		}
		// A heal skips an object that has a problem or must be created again. A later sync would still revert it, so it cannot be called safe.
		revertedLater := !options.Changes && r.Manifest != nil && (len(options.Applied(r)) > 0 || (options.Reverts && r.DeletedByHand(in.Record)))
		if r.Problem != nil && (r.Action == api.ChangeUnknown || revertedLater) {
			return nil, r.Problem
		}
		if revertedLater && r.Recreate {
			return nil, fault.New(fault.Apply, fault.Immutable, "", "%s has changes by hand, and a sync may delete it to create it again (Force=true)", r.Key)
		}
		candidates = append(candidates, r)
	}
	options.treated = renewal{Options: options, Inputs: in, candidates: candidates, all: resultList(differing)}.treatments()
	p := ofObjects(in, options, candidates)
	p.sort()
	return p, nil
}

// Reverted counts the objects in which a plan without hooks undoes something that was done by hand.
func (p *Plan) Reverted() (objects int) {
	for _, s := range p.Steps {
		if s.Result.DeletedByHand(p.Record) || slices.ContainsFunc(p.Applied(s.Result), func(field diff.Field) bool { return field.Fate != diff.Change }) {
			objects++
		}
	}
	return objects
}

// HeldHotfixes names the changes by hand that a hold protects and that the plan would undo.
func (p *Plan) HeldHotfixes() []string {
	var names []string
	for _, s := range p.Steps {
		if s.Hook || p.Record.Pause == nil && p.Record.SelfHealOff == nil && p.Record.ObjectPause(s.Object) == nil {
			continue
		}
		undone := slices.DeleteFunc(p.Applied(s.Result), func(field diff.Field) bool { return field.Fate != diff.Revert && !compare.SetByPerson(field) })
		if len(undone) > 0 {
			names = append(names, api.KindAndName(s.Object)+" "+compare.ListPaths(undone))
		} else if s.Result.DeletedByHand(p.Record) {
			names = append(names, "the deletion of "+api.KindAndName(s.Object))
		}
	}
	return names
}
