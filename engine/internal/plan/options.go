package plan

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// DefaultTimeout bounds a sync's waits for health and hooks, unless a person gives another time.
const DefaultTimeout = 5 * time.Minute

// Options say what a sync may do.
type Options struct {
	// By is a person, or the part of the loop that started the sync.
	By        string
	Automatic bool
	// Changes applies what the source has changed, Reverts undoes changes by hand, and Force takes fields in conflict.
	Changes, Reverts, Force bool
	Prune                   bool
	// Only, when set, are the only objects to write.
	Only []cluster.Key
	// Field, when set, is the only field to write, and FieldChoice says how.
	Field       fields.ID
	FieldChoice diff.Choice
	// Confirmed says that a person has agreed to the plan's confirmations.
	Confirmed bool
	// Wait makes the sync last until every object is healthy.
	Wait    bool
	Timeout time.Duration

	// sparesHandEdits is set for an automatic sync while self-heal is switched off. No sync option overrules that switch.
	sparesHandEdits bool
	// treated has the objects that render differently each time.
	treated map[cluster.Key]treatment
}

// Whole reports whether the sync applies a revision to the whole app. Only such a sync runs hooks and enters the history.
func (o Options) Whole() bool { return o.Changes && o.Only == nil }

// Choose says what the sync does with one differing field.
func (o Options) Choose(r *compare.Result, field diff.Field) diff.Choice {
	applies := false
	switch {
	case o.Field != "":
		if field.ID == o.Field {
			return o.FieldChoice
		}
	case o.treated[r.Key].keeps(r, field):
	case field.Fate == diff.Change:
		applies = o.Changes
	case field.Fate == diff.Revert:
		applies = o.Reverts
	case field.Fate == diff.Conflict:
		applies = o.takesConflict(r, field)
	}
	if applies {
		return diff.Apply
	}
	return diff.Leave
}

func (o Options) takesConflict(r *compare.Result, field diff.Field) bool {
	switch {
	case field.Autoscaled:
		return false
	case o.Force:
		return true
	case !r.Manifest.Options.ForceConflicts && !r.Manifest.Options.Replace:
		return false
	case o.Reverts:
		// Where a sync option forces conflicts, one is healed like any other change by hand.
		return true
	}
	// Without self-heal, only a new revision takes the field. If self-heal is switched off,
	// we must also still share the field, since that shows that nobody has changed it by hand.
	shared := slices.ContainsFunc(field.Owners, func(owner *fields.Claim) bool { return owner.Manager == api.FieldManager })
	return o.Changes && r.Diff.OwnershipOnly && (!o.sparesHandEdits || shared)
}

// Applied lists the fields that the sync writes.
func (o Options) Applied(r *compare.Result) []diff.Field {
	return slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool {
		return !field.Fate.OutOfSync() || o.Choose(r, field) == diff.Leave
	})
}

// LeftInConflict lists the fields that the sync leaves to their other managers.
func (o Options) LeftInConflict(r *compare.Result) []diff.Field {
	return slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool {
		return field.Fate != diff.Conflict || o.Choose(r, field) != diff.Leave
	})
}

// Recreates reports whether writing an object means deleting it first. Writing a single field never does.
func (o Options) Recreates(r *compare.Result) bool { return r.Recreate && o.Field == "" }

// Replaces reports whether the sync also removes the fields that were added to an object by hand.
func (o Options) Replaces(r *compare.Result) bool {
	return r.Manifest.Options.Replace && o.Changes && !o.sparesHandEdits && len(r.Replaceable()) > 0
}
