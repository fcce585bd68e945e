package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/edit/plan"
)

// Change is a live field to write back to the source.
type Change struct {
	// Object is the rendered object that the field belongs to.
	Object *Object
	Path   []Step
	// Label is the path as it is shown to people.
	Label string
	// Value is the live value, as unstructured content. Remove says that there is none.
	Value  any
	Remove bool
}

// KeepPlan is a set of edits, each proven by rendering again. Nothing is written until Keep.
type KeepPlan struct {
	Files []KeptFile
	// Kept lists the changes that the source has after the edits, including any that it had before.
	Kept    []Change
	Refused []Refusal
	// SideEffects are what else the edits change. There are none unless PlanOptions allow them.
	SideEffects []SideEffect
	// Misplaced are those of Kept whose new list item is not in its live place, although PlanOptions asked for that.
	Misplaced []Change

	app   string
	files map[fileKey]*editedFile
}

// KeptFile is one edited file.
type KeptFile struct {
	// Path is the file's name in its repository, or one that the user can open.
	Path string
	// Repository is its Git repository, without credentials, or "" for a file that is edited in place.
	Repository string
	// Before and After are whole files, so they may hold Secrets. Diff is unified, and safe to show.
	Before, After []byte
	Diff          string
}

// Refusal is a change that no edit keeps.
type Refusal struct {
	Change Change
	// Reason says why, and what to set by hand where that is known.
	Reason string
	// OnlySideEffects says that PlanOptions.SideEffects would keep the change.
	OnlySideEffects bool
}

// SideEffect is something that an edit changes besides the fields that it keeps.
type SideEffect = plan.Effect

// PlanOptions say which edits PlanKeepWith may make.
type PlanOptions = plan.Options

// PlanKeep finds the smallest edits that make an app's sources render the given live values.
func (s *Store) PlanKeep(ctx context.Context, fetched *Fetched, changes []Change) (*KeepPlan, error) {
	return s.PlanKeepWith(ctx, fetched, changes, PlanOptions{})
}

// PlanKeepWith is PlanKeep with options.
func (s *Store) PlanKeepWith(ctx context.Context, fetched *Fetched, changes []Change, options PlanOptions) (*KeepPlan, error) {
	rendered, err := s.Render(ctx, fetched)
	if err != nil {
		return nil, err
	}
	kept := &KeepPlan{app: fetched.request.App, files: map[fileKey]*editedFile{}}
	wanted := make([]plan.Change, len(changes))
	for i, change := range changes {
		if change.Object == nil || change.Object.Source < 0 || change.Object.Source >= len(fetched.sources) {
			return nil, noSource(fetched.request)
		}
		wanted[i] = plan.Change{ID: change.Object.ID(), Change: edit.Change{Path: change.Path, Value: change.Value, Remove: change.Remove}}
	}
	reasons := make([]error, len(changes))
	// made has, for each source, its changes in the order of their edits. Their IDs are those before any edit.
	made, current := make([][]plan.Change, len(fetched.sources)), slices.Clone(wanted)
	for _, i := range workingOrder(changes) {
		index := changes[i].Object.Source
		var found plan.Result
		if found, reasons[i] = s.planOne(ctx, fetched, kept, index, current[i], current, options); reasons[i] == nil {
			made[index] = append(made[index], wanted[i])
		}
		if found.Misplaced {
			kept.Misplaced = append(kept.Misplaced, changes[i])
		}
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Diff)
		}
		for n, change := range current {
			current[n].ID = cmp.Or(found.Renamed[change.ID], change.ID)
		}
	}
	if options.SideEffects {
		if kept.SideEffects, err = s.sideEffects(ctx, fetched, kept, made); err != nil {
			return nil, asFault(err)
		}
	}
	for i, change := range changes {
		if reasons[i] == nil {
			kept.Kept = append(kept.Kept, change)
		} else {
			reason := text.Inert(fetched.sources[change.Object.Source].fixPaths(reasons[i].Error()))
			kept.Refused = append(kept.Refused, Refusal{change, reason, plan.OnlySideEffects(reasons[i])})
		}
	}
	for _, file := range kept.edited() {
		kept.Files = append(kept.Files, file.describe(slices.ContainsFunc(rendered.Objects, (*Object).IsSecret)))
	}
	return kept, nil
}

// workingOrder puts removals last, from the highest index down. Removing a list item then never moves an item
// that another change refers to.
func workingOrder(changes []Change) []int {
	var settings, removals []int
	for i, change := range changes {
		if change.Remove && len(change.Path) > 0 {
			removals = append(removals, i)
		} else {
			settings = append(settings, i)
		}
	}
	slices.SortStableFunc(removals, func(a, b int) int {
		first, second := changes[a].Path, changes[b].Path
		return cmp.Or(cmp.Compare(len(second), len(first)), cmp.Compare(second[len(second)-1].Index, first[len(first)-1].Index))
	})
	return append(settings, removals...)
}

// planOne adds the edit for one change to a plan.
func (s *Store) planOne(ctx context.Context, fetched *Fetched, kept *KeepPlan, index int, change plan.Change, all []plan.Change, options PlanOptions) (plan.Result, error) {
	own, err := s.newDraft(fetched, index, kept.files)
	if err != nil {
		return plan.Result{}, err
	}
	found, err := plan.Keep(ctx, own, change, all, options)
	if err != nil || len(found.Edits) == 0 {
		return plan.Result{}, err
	}
	files := own.with(found.Edits)
	for other := range fetched.sources {
		if other == index {
			continue
		}
		if differs, err := s.differs(ctx, fetched, other, kept.files, files); err != nil {
			return plan.Result{}, err
		} else if differs {
			return plan.Result{}, fmt.Errorf("its edit would also change what source %d renders", other+1)
		}
	}
	kept.files = files
	return found, nil
}

// sideEffects looks at all edits together, since one edit's side effect may be what a later one was to do.
func (s *Store) sideEffects(ctx context.Context, fetched *Fetched, kept *KeepPlan, made [][]plan.Change) (all []SideEffect, err error) {
	for index, changes := range made {
		if len(changes) == 0 {
			continue
		}
		old, err := s.newDraft(fetched, index, nil)
		if err != nil {
			return nil, err
		}
		changed := *old
		changed.files = kept.files
		effects, err := plan.Effects(ctx, old.Input(nil), changed.Input(nil), changes)
		if err != nil {
			return nil, err
		}
		all = append(all, effects...)
	}
	return all, nil
}

// Affects reports whether another app would render differently once a plan's edits are in its source.
func (s *Store) Affects(ctx context.Context, kept *KeepPlan, other *Fetched) (bool, error) {
	for index := range other.sources {
		if differs, err := s.differs(ctx, other, index, nil, kept.files); differs || err != nil {
			return differs, asFault(err)
		}
	}
	return false, nil
}

func (s *Store) differs(ctx context.Context, fetched *Fetched, index int, before, after map[fileKey]*editedFile) (bool, error) {
	if fetched.rendersNothing(index) {
		return false, nil
	}
	old, err := s.newDraft(fetched, index, before)
	if err != nil {
		return false, err
	}
	changed := *old
	changed.files = after
	if !changed.mayRead() {
		return false, nil
	}
	return plan.Differs(ctx, old.Input(nil), changed.Input(nil))
}
