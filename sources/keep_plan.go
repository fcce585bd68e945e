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
}

// PlanKeep finds the smallest edits that make an app's sources render the given live values.
func (s *Store) PlanKeep(ctx context.Context, fetched *Fetched, changes []Change) (*KeepPlan, error) {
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
	for _, i := range workingOrder(changes) {
		reasons[i] = s.planOne(ctx, fetched, kept, changes[i].Object.Source, wanted[i], wanted)
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Diff)
		}
	}
	for i, change := range changes {
		if reasons[i] == nil {
			kept.Kept = append(kept.Kept, change)
		} else {
			kept.Refused = append(kept.Refused, Refusal{change, text.Inert(fetched.sources[change.Object.Source].fixPaths(reasons[i].Error()))})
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

func (s *Store) planOne(ctx context.Context, fetched *Fetched, kept *KeepPlan, index int, change plan.Change, all []plan.Change) error {
	own, err := s.newDraft(fetched, index, kept.files)
	if err != nil {
		return err
	}
	edits, err := plan.Keep(ctx, own, change, all)
	if err != nil || len(edits) == 0 {
		return err
	}
	files := own.with(edits)
	for other := range fetched.sources {
		if other == index {
			continue
		}
		if differs, err := s.differs(ctx, fetched, other, kept.files, files); err != nil {
			return err
		} else if differs {
			return fmt.Errorf("the edit that sets it would also change what source %d renders", other+1)
		}
	}
	kept.files = files
	return nil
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
