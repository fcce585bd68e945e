package engine

import "github.com/reconsole/reconsole/engine/internal/api"

// SideEffects says what a Keep does with an edit that changes other fields too, such as a checksum.
type SideEffects = api.SideEffects

// The ways to treat side effects.
const (
	// RefuseSideEffects leaves such a change out, and keeps the rest.
	RefuseSideEffects = api.RefuseSideEffects
	// ConfirmSideEffects lists them, and writes nothing without a yes.
	ConfirmSideEffects = api.ConfirmSideEffects
	// AcceptSideEffects lists them, and goes ahead.
	AcceptSideEffects = api.AcceptSideEffects
)
