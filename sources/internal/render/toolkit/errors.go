package toolkit

import (
	"fmt"

	"github.com/reconsole/reconsole/internal/fault"
)

// Failure returns a render error, with the next step for the user.
func Failure(remedy, format string, args ...any) *fault.Error {
	return fault.New(fault.Diff, fault.Render, remedy, format, args...)
}

// Recover must be deferred. It turns a tool's panic into an error, so that one odd source does not stop every
// other app. The panic's text may quote a Secret, so only its type is shown.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Failure("Check the source with kustomize or helm, and report this.", "the renderer crashed on this source (%T)", cause)
	}
}

// At gives an error a file and a line, unless it has a file already.
func At(err error, file string, line int) error {
	if err == nil {
		return nil
	}
	known := fault.From(err, fault.Diff)
	if known.File != "" {
		return known
	}
	return known.At(file, line)
}

// Relocate replaces an error's file and line.
func Relocate(err error, file string, line int) error {
	return fault.From(err, fault.Diff).At(file, line)
}

// InOutput is for an error in generated text. Its line is not a line of the source file, so it moves into the
// message.
func InOutput(err error) error {
	known := fault.From(err, fault.Diff)
	moved := known.At(known.File, 0)
	if known.Line > 0 {
		moved.Message = fmt.Sprintf("%s (line %d of its output)", known.Message, known.Line)
	}
	return moved
}

// LocalRefused is the error for an untrusted definition that names a local path.
func LocalRefused(name string) *fault.Error {
	return Failure("Pass --allow-local-sources if you trust this definition.", "a definition found in the cluster may not read the local path %s", name)
}
