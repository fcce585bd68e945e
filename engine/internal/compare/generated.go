package compare

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

const (
	generatedAnew = "generated anew in each render; "
	neverHealed   = "not healed, since the object has generated values; a sync reverts it"
)

// AwaitsPerson says why the loop never writes a differing field of a Secret that has generated values. It is "" if the loop may.
func (r *Result) AwaitsPerson(field diff.Field) string {
	switch m := r.Manifest; {
	case !m.IsGeneratedSecret():
	case m.Variation.Generated == nil:
		return "may be " + generatedAnew + "only a sync by hand replaces it"
	case m.Generates(field.Desired) && field.Live == nil:
		return generatedAnew + "only a sync by hand adds it"
	case m.Generates(field.Desired):
		return generatedAnew + "only a sync by hand replaces it"
	case r.Recreate:
		return "only a sync by hand changes it, since that replaces the generated values"
	case field.Desired == nil && len(r.AbsentGenerated()) > 0:
		// The source may have renamed a password's key. The old key then has the only copy.
		return "only a sync by hand removes it, since a generated key is missing"
	}
	return ""
}

// AbsentGenerated lists the generated fields that the live object lacks.
func (r *Result) AbsentGenerated() []diff.Field {
	return slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool {
		return !field.Fate.OutOfSync() || field.Live != nil || !r.Manifest.Generates(field.Desired)
	})
}

// NoteKept fills in Kept, for an app that reconsole applies.
func (r *Result) NoteKept(d *desired.State) {
	if !r.Manifest.Unstable {
		return
	}
	r.Kept = map[fields.ID]string{}
	for _, field := range r.Diff.Fields {
		switch field.Fate {
		case diff.Change:
			r.Kept[field.ID] = r.whyKept(d, field)
		case diff.Revert:
			r.Kept[field.ID] = cmp.Or(r.whyKept(d, field), neverHealed)
		}
	}
}

func (r *Result) whyKept(d *desired.State, field diff.Field) string {
	m := r.Manifest
	switch {
	case m.IsGeneratedSecret():
		return r.AwaitsPerson(field)
	case m.Variation.Generated == nil:
		return "may be " + generatedAnew + "auto-sync replaces it at most once for each revision"
	case !m.Generates(field.Desired):
		return ""
	case slices.ContainsFunc(d.Sharing(m), (*desired.Manifest).IsGeneratedSecret):
		return generatedAnew + "only a sync by hand replaces it"
	case desired.IsChecksum(field.Desired) && slices.ContainsFunc(d.Objects, (*desired.Manifest).IsGeneratedSecret):
		return generatedAnew + "only a sync by hand replaces it"
	}
	return generatedAnew + "auto-sync replaces it at most once for each revision"
}
