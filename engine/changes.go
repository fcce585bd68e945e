package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Changes lists what has changed in every open cluster and in the apps' sources. Call it once the apps have settled.
func (e *Engine) Changes(ctx context.Context, query ChangeQuery) (*Changes, error) {
	return e.changes.Once(ctx, query)
}

// WatchChanges shows see the Changes, now and whenever they differ, until ctx ends.
func (e *Engine) WatchChanges(ctx context.Context, query ChangeQuery, see func(*Changes, error)) {
	e.changes.Watch(ctx, query, see)
}

// ChangedBy gives what one of an app's commits changes in its rendered objects. Changes has that only for the newest commits.
func (e *Engine) ChangedBy(ctx context.Context, id AppID, commit string) ([]ChangedObject, error) {
	return withApp(e, id, func(app *reconcile.App) ([]ChangedObject, error) { return e.changes.Objects(ctx, app, commit) })
}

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
