package render

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// A sealed value may end up anywhere, and in any form. So the source is rendered again with other values in its place.
// Whatever differs then depends on it.

// traceSeals gives the objects their Secrecy.
func (j *job) traceSeals(objects []*Object) {
	if upgrade := j.Output.Upgrade; upgrade != nil {
		objects = slices.Concat(objects, upgrade.Added)
		upgrade.Problem = j.explainSeals(upgrade.Problem)
	}
	if len(j.Seals.Files) > 0 {
		j.traceFiles(objects)
	}
	if j.Guessed() {
		j.Output.Sealed = j.Seals.Files
	}
	for _, object := range objects {
		if toolkit.MarkCiphertext(object); object.HasUnknown() && j.Output.Sealed == nil {
			j.Output.Sealed = []string{object.File}
		}
	}
	if j.Guessed() && !slices.ContainsFunc(objects, (*Object).HasUnknown) {
		j.Warn("the sealed values of %s show in no field; a template that tests one of them may render otherwise with --sops", strings.Join(j.Seals.Files, ", "))
	}
}

func (j *job) traceFiles(objects []*Object) {
	mark, guesses := toolkit.Hidden, []sealed.Guess{sealed.First, sealed.Second}
	if j.Guessed() {
		mark, guesses = toolkit.Unknown, guesses[1:]
	}
	for _, guess := range guesses {
		for i, twin := range j.twins(objects, guess) {
			if twin == nil {
				objects[i].Search(j.Seals.Texts, mark)
				continue
			}
			if objects[i].Trace(twin, mark); guess == sealed.First {
				// This digest covers the values, and goes into a folder's revision.
				objects[i].Variation.Inputs = twin.Variation.Inputs
			}
		}
	}
	if j.Seals.Booleans {
		for i, twin := range j.twins(objects, sealed.Flipped) {
			if twin != nil {
				objects[i].TraceValues(twin, mark)
			}
		}
	}
	for _, object := range objects {
		if object.Remember(j.Seals.Texts); object.Secrecy != nil {
			object.Secrecy.Inputs = j.Seals.Digest
		}
	}
}

// twins has, for each object, its form under another guess. That is nil if it has none, as when a chart refuses the guess.
func (j *job) twins(objects []*Object, guess sealed.Guess) []*Object {
	again := &job{Run: j.Guessing(guess), tool: j.tool, file: j.file}
	others, _ := again.render()
	if upgrade := again.Output.Upgrade; upgrade != nil {
		others = slices.Concat(others, upgrade.Added)
	}
	twins := make([]*Object, len(objects))
	for _, alike := range []func(a, b *Object) bool{
		func(a, b *Object) bool { return a.Name == b.Name && a.ID() == b.ID() },
		// The name may be secret too.
		func(a, b *Object) bool { return a.File == b.File && a.Line == b.Line },
	} {
		for i, object := range objects {
			if twins[i] != nil {
				continue
			}
			if found := slices.IndexFunc(others, func(other *Object) bool { return alike(object, other) }); found >= 0 {
				twins[i] = others[found]
				others = slices.Delete(others, found, found+1)
			}
		}
	}
	return twins
}

// explainSeals takes decrypted values out of a render's failure, or says that stand-ins may have caused it. problem may be nil.
func (j *job) explainSeals(problem *fault.Error) *fault.Error {
	if problem == nil || len(j.Seals.Files) == 0 {
		return problem
	}
	explained := *problem
	explained.Message = text.Scrub(problem.Message, j.Seals.Texts)
	if j.Guessed() && problem.Cause == fault.Render {
		explained.Remedy += " The values of " + strings.Join(j.Seals.Files, ", ") + " are sealed, and were made up; --sops uses the real ones."
	}
	return &explained
}
