package engine

import "github.com/reconsole/reconsole/engine/internal/api"

// Changes is what has changed.
type Changes = api.Changes

// ChangeEntry is one thing that has changed, in a source or in a cluster.
type ChangeEntry = api.ChangeEntry

// ChangedObject is what a change did to one object.
type ChangedObject = api.ChangedObject

// ChangedField is one field of a ChangeEntry.
type ChangedField = api.ChangedField

// ChangeQuery chooses changes. Its zero value chooses all that can be known.
type ChangeQuery = api.ChangeQuery

// Via says by which way a change came.
type Via = api.Via

// The ways.
const (
	ViaCommit     = api.ViaCommit
	ViaSync       = api.ViaSync
	ViaHand       = api.ViaHand
	ViaHelm       = api.ViaHelm
	ViaRollout    = api.ViaRollout
	ViaAutoscaler = api.ViaAutoscaler
)
