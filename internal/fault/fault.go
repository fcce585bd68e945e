// Package fault is the one error type that every phase of the loop reports. It must not import any other
// package of this project, since nearly all of them import it.
package fault

import (
	"errors"
	"fmt"
)

// Phase is one of the loop's four steps.
type Phase string

// The phases, in the order in which they run.
const (
	Read    Phase = "read"
	Observe Phase = "observe"
	Diff    Phase = "diff"
	Apply   Phase = "apply"
)

// Cause says why a phase failed. Scripts match on these values.
type Cause string

// The causes.
const (
	Credentials Cause = "credentials"
	Network     Cause = "network"
	NotFound    Cause = "not-found"
	RateLimit   Cause = "rate-limit"
	Unfinished  Cause = "unfinished"
	RBAC        Cause = "rbac"
	Unreachable Cause = "unreachable"
	MissingCRD  Cause = "missing-crd"
	Render      Cause = "render"
	Schema      Cause = "schema"
	Validation  Cause = "validation"
	Admission   Cause = "admission"
	Conflict    Cause = "conflict"
	Quota       Cause = "quota"
	Immutable   Cause = "immutable"
	Timeout     Cause = "timeout"
	Other       Cause = "other"
	// Withheld is no failure of the app: this machine lacks a part of its source, or may not read it.
	Withheld Cause = "withheld"
)

// Error is a classified failure. It is shown and logged as it is, so it must never hold a credential or a
// Secret's value. For the same reason it does not wrap the error that caused it.
type Error struct {
	Phase   Phase
	Cause   Cause
	Object  string // Kind/namespace/name, when one object is at fault
	File    string // relative to the source's root
	Line    int    // from 1; 0 when unknown
	Message string // what went wrong, in the server's or parser's words
	Remedy  string // the next step
}

// New builds an Error from a format string.
func New(phase Phase, cause Cause, remedy, format string, args ...any) *Error {
	return &Error{Phase: phase, Cause: cause, Remedy: remedy, Message: fmt.Sprintf(format, args...)}
}

// From returns the Error in err's chain, or else classifies err as Other in phase.
func From(err error, phase Phase) *Error {
	if err == nil {
		return nil
	}
	var known *Error
	if errors.As(err, &known) {
		return known
	}
	return &Error{Phase: phase, Cause: Other, Message: err.Error()}
}

// At returns a copy that points at a place in a file.
func (e *Error) At(file string, line int) *Error {
	located := *e
	located.File, located.Line = file, line
	return &located
}

// Error gives the place, the object and the message, without the remedy.
func (e *Error) Error() string {
	text := e.Message
	if e.Object != "" {
		text = e.Object + ": " + text
	}
	switch {
	case e.File != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, text)
	case e.File != "":
		return e.File + ": " + text
	}
	return text
}
