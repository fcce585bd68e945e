package plan

import (
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
)

// Adoption plans a sync that makes the existing objects the app's own. It changes no value, creates and deletes
// nothing, and runs no hook. The revision counts as applied only if a further sync would have nothing to do.
func Adoption(in compare.Inputs, by string, results []*compare.Result) *Plan {
	// Confirmed also keeps another holder from running its own plan in place of this one.
	options := Options{By: by, Changes: true, Confirmed: true, treated: map[cluster.Key]treatment{}}
	var existing []*compare.Result
	only := []cluster.Key{}
	for _, r := range results {
		if r.Manifest != nil && r.Live != nil && !r.Terminating() {
			existing, only, options.treated[r.Key] = append(existing, r), append(only, r.Key), keepAll
		}
	}
	if slices.ContainsFunc(results, Departs) {
		options.Only = only
	}
	p := ofObjects(in, options, existing)
	p.Due, p.Conflicts = true, nil
	for _, s := range p.Steps {
		// An app that is down can be adopted too, so no wave waits for another.
		s.Wave, s.Confirmation = in.Desired.Objects[0].Wave, ""
	}
	p.sort()
	return p
}

// Departs reports whether the source wants an object otherwise than it is. A value that it generates anew each time does not count.
func Departs(r *compare.Result) bool {
	return r.Manifest != nil && (r.Action == api.Create || slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool {
		return field.Fate.OutOfSync() && !field.Autoscaled && !r.Manifest.Generates(field.Desired)
	}))
}
