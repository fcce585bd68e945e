package actions

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
)

// ResumeBlindly is the confirmation of a resume whose effect cannot be told.
const ResumeBlindly = "Resume without knowing what will be written"

// ResumePartly is that of a resume whose preview lacks only the values that could not be compared.
const ResumePartly = "Resume although the sealed values are unknown; a change by hand to one may be reverted"

// Caveats are the warnings of the definition and the render that a diff rests on. A preview of that diff repeats them.
func Caveats(in compare.Inputs) []string {
	if in.Desired == nil {
		return nil
	}
	caveats := slices.Concat(in.Definition.Warnings, in.Desired.Rendered.Warnings, in.Desired.Warnings)
	if unknown := desired.Unknown(in.Desired.Rendered); unknown != nil {
		caveats = append(caveats, "Not all was compared: "+unknown.Message+".")
	}
	return caveats
}

// SourceDown is the warning of a resume that was judged without an answer from the source's server.
func SourceDown(down *fault.Error) string {
	return "The source is down, so what will be written is not known. This preview is of its last good revision: " + down.Message
}
