// Package plan turns the results of comparing into the ordered steps of one sync.
//
// It must stay pure: it has no lock, client or clock, and it changes nothing that it is given.
// It must not decide whether a sync starts. The package policy does that.
package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// Plan is the writes of one sync, in order.
type Plan struct {
	Options
	compare.Inputs
	Steps []*Step
	// Conflicts are the objects with fields that this sync leaves to other managers.
	Conflicts []*compare.Result
	// Spared are the objects that the source no longer has and that this sync does not delete.
	Spared []*compare.Result
	// HeldBack has each object that an automatic sync could prune. Its value is why this one does not, or "".
	// It continues a sentence that starts with the object's name.
	HeldBack map[cluster.Key]string
	// Due says that the sync has something new to apply or to record. For the loop, a heal does not count as new,
	// and neither does another attempt at an object that a dry run has refused.
	Due bool
	// Installing marks an app's first sync.
	Installing bool
	// PostponesHooks says that a hook has changed, and that this sync does not run the hooks.
	PostponesHooks bool
	// NeedsPerson says why the loop must not run this plan, or is "".
	NeedsPerson string

	// warnings are those that take all results to work out.
	warnings []string
}

// Step is one object's write.
type Step struct {
	api.Step
	// Result is nil for a hook, and HookManifest for any other object.
	Result       *compare.Result
	HookManifest *desired.Manifest
	// Confirmation is what a person must agree to first, if anything. It goes into SharedHash, so it must not be reworded.
	Confirmation string

	// place orders the hooks of one wave that must run one after another. It is 0 for all other steps.
	place int

	// pruneTurn is set for a prune. clearsFor is the step that cannot succeed until this prune is done, if there is one.
	pruneTurn prune.Turn
	clearsFor *Step
}

// Results gives access to all of an app's results, also those in sync. Only prunes and hooks need them.
// It is an interface so that a heal of one object need not copy them all.
type Results interface {
	// Of is nil for an object that has not been compared.
	Of(cluster.Key) *compare.Result
	All() iter.Seq[*compare.Result]
}

// Build plans a sync. candidates are the objects that it may write; those in sync can be left out.
func Build(in compare.Inputs, options Options, candidates []*compare.Result, all Results) *Plan {
	n := renewal{Options: options, Inputs: in, candidates: candidates, all: all}
	options.treated = n.treatments()
	p := build(in, options, candidates, all)
	if options.treated != nil && p.runsSharingHook() {
		// The objects that share the hook's generated values must follow it.
		n.runsHooks = true
		options.treated = n.treatments()
		p = build(in, options, candidates, all)
	}
	if options.Automatic {
		p.NeedsPerson = n.needsPerson(p)
	} else {
		p.warnings = slices.Concat(n.warnings(p), p.upgradeWarnings(all))
	}
	return p
}

func build(in compare.Inputs, options Options, candidates []*compare.Result, all Results) *Plan {
	p := ofObjects(in, options, candidates)
	if heldBack := p.reviewPrunes(all); options.Automatic {
		free := slices.DeleteFunc(slices.Clone(candidates), func(r *compare.Result) bool { return heldBack[r.Key] != "" })
		if len(free) < len(candidates) {
			p = ofObjects(in, options, free)
		}
		p.HeldBack = heldBack
	}
	if len(in.Desired.Hooks) > 0 && options.Whole() && (!options.Automatic || in.Record.Unfinished || p.changesObjects() || p.changesHooks(all)) {
		// For the loop, each of these reasons is something new.
		p.Due, p.Installing = p.Due || options.Automatic, installing(in.Record, all)
		p.addHooks()
	} else {
		p.PostponesHooks = options.Whole() && len(in.Desired.ChangedHooks(in.Record)) > 0
	}
	p.sort()
	return p
}

// ByHand plans a sync that a person has asked for. Unless it is of a single field, it applies every change and every revert.
func ByHand(in compare.Inputs, options Options, candidates []*compare.Result, all Results) *Plan {
	if options.Field == "" {
		options.Changes, options.Reverts, options.Prune = true, true, options.Prune || in.Definition.Prune
	}
	p := Build(in, options, candidates, all)
	unrecorded := in.Record.LastAttempted != in.Desired.Revision || in.Record.NeedsSync || in.Record.LastCancel != nil || in.Desired.LostTool(in.Record) != ""
	p.Due = p.Due || len(p.Steps) > 0 || (options.Whole() && unrecorded)
	return p
}

// Rollback plans a person's sync to an earlier revision. in.Record must have that rollback already.
func Rollback(in compare.Inputs, by string, results []*compare.Result) *Plan {
	options := Options{By: by, Changes: true, Reverts: true, Prune: in.Definition.Prune}
	options.treated = renewal{Options: options, Inputs: in, candidates: results, all: resultList(results)}.treatments()
	p := ofObjects(in, options, results)
	p.reviewPrunes(resultList(results))
	p.addHooks()
	p.sort()
	return p
}

// ofObjects plans every step except the hooks. The caller must sort the steps.
func ofObjects(in compare.Inputs, options Options, results []*compare.Result) *Plan {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.sparesHandEdits = options.Automatic && in.Record.SelfHealOff != nil
	p := &Plan{Options: options, Inputs: in}
	p.Due = options.Whole() && (in.SupersedesFailure() || in.Record.Unfinished && len(in.Desired.Hooks) > 0)
	for _, r := range slices.SortedFunc(slices.Values(results), func(a, b *compare.Result) int { return a.Key.Compare(b.Key) }) {
		switch {
		case options.Only != nil && !slices.Contains(options.Only, r.Key):
		case r.Manifest == nil:
			p.addPrune(r)
		default:
			p.addObject(r)
		}
	}
	return p
}

func (p *Plan) addObject(r *compare.Result) {
	s := &Step{Step: api.Step{Object: r.Key, Stage: desired.Sync, Wave: r.Manifest.Wave, Action: r.Action, State: api.StepPending}, Result: r}
	applied := p.Applied(r)
	if len(p.LeftInConflict(r)) > 0 {
		p.Conflicts = append(p.Conflicts, r)
	}
	// An object that a commit brings back is as new, even if its manifest is the one that was applied before.
	item := p.Record.Inventory[r.Key]
	revised := item.Digest != r.Manifest.Digest || item.Retired
	switch {
	case r.Problem != nil && !p.Changes:
		return
	case r.Owner != "" && !p.Automatic:
		s.Confirmation = fmt.Sprintf("Take %s over from the app %s", r.Key, r.Owner)
	case r.Problem != nil || r.Action == api.ChangeUnknown:
		// It is compared again when its turn comes. If it still fails, it holds back the waves after it.
	case p.treated[r.Key] == leaveAlone:
		return
	case r.Action == api.Create:
		if !p.creates(r, revised) {
			return
		}
		p.Due = p.Due || revised
	case r.Terminating() && p.creates(r, revised) && (revised || !p.Automatic):
		// The loop starts no sync only to wait. It hears when the object is gone, and creates it then.
		s.Action, p.Due = api.Create, p.Due || r.Has(diff.Change)
	case r.Recreate && p.Automatic && (!p.Changes || !r.Has(diff.Change) || (!p.Reverts && r.Has(diff.Revert))):
		// The loop deletes an object to create it again only for a change in the source, and never if that would lose a protected change by hand.
		return
	case len(applied) > 0:
		p.Due = p.Due || r.Has(diff.Change) || r.Diff.OwnershipOnly
	case r.Diff.OwnershipOnly && p.Changes:
		s.Action, p.Due = api.None, true
	default:
		return
	}
	if p.Recreates(r) && len(applied) > 0 && prune.HoldsData(r.Live) {
		s.Confirmation = fmt.Sprintf("Delete %s, with all that it holds, to create it again", r.Key)
		if r.Owner != "" {
			s.Confirmation += ", and take it over from the app " + r.Owner
		}
	}
	if s.Confirmation == "" || !p.Automatic {
		p.Steps = append(p.Steps, s)
	}
}

// creates reports whether the sync makes an object that does not exist. revised says that the source has changed or added it.
func (p *Plan) creates(r *compare.Result, revised bool) bool {
	if revised {
		return p.Changes
	}
	// The loop never creates an unchanged Job again, since that would run it twice. A person's sync does.
	// If the Job has ttlSecondsAfterFinished, that sync must also name it.
	ranBefore := r.Key.GroupKind() == kinds.Job && (p.Automatic || r.Manifest.Expires() && p.Only == nil)
	return p.Reverts && !ranBefore
}
