// Package api holds the values that cross the engine's boundary: snapshots,
// actions, previews and answers. The package engine exports them as aliases.
//
// Every exported field and method of an aliased type is part of the released
// API. What only the engine needs is therefore a function here, never a method.
// This package does no I/O and holds no state.
package api
