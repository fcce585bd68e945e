package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/blame"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// Blame says which lines give an object's fields their values, and who has set those that the source has not.
// path picks a field or all under it, by its whole path or by the end of that. An empty one picks all.
// An AppID without a name stands for an object of no app.
func (e *Engine) Blame(ctx context.Context, id AppID, key ObjectID, path string) (*Blame, error) {
	if id.Name == "" {
		c, err := e.loop.Clusters.Get(id.Context)
		if err != nil {
			return nil, err
		}
		return blame.WithoutApp(ctx, c.Cache, key, e.stencilOf(key), path)
	}
	return withApp(e, id, func(app *reconcile.App) (*Blame, error) { return e.blame.Fields(ctx, app, key, path) })
}

// EarlierValues lists the commits, chart versions and Helm releases that have changed one field. It renders earlier revisions.
func (e *Engine) EarlierValues(ctx context.Context, id AppID, key ObjectID, path string) (*EarlierValues, error) {
	return withApp(e, id, func(app *reconcile.App) (*EarlierValues, error) {
		return e.blame.Earlier(ctx, app, key, path, e.changes.Objects)
	})
}

// Blame says where the fields of one object get their values.
type Blame = api.Blame

// BlamedField is one field of a Blame.
type BlamedField = api.BlamedField

// BlameLine is a line that gives a field its value, or is overridden.
type BlameLine = api.BlameLine

// FileText is the file of a BlameLine.
type FileText = sources.FileText

// EarlierValues is how one field has changed in an app's source.
type EarlierValues = api.EarlierValues

// ValueChange is one change of a field's value.
type ValueChange = api.ValueChange
