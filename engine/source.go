package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// History lists an app's syncs, newest first.
func (e *Engine) History(ctx context.Context, id AppID) ([]HistoryEntry, error) {
	return withApp(e, id, func(app *reconcile.App) ([]HistoryEntry, error) { return e.changes.History(ctx, app) })
}

// Compare renders two revisions of the tracked history and lists the objects that differ, hooks included.
// For an app that Helm installs, from and to are release numbers, and the values are compared too.
func (e *Engine) Compare(ctx context.Context, id AppID, from, to string) ([]Difference, error) {
	return withApp(e, id, func(app *reconcile.App) ([]Difference, error) { return actions.Compare(ctx, app, from, to) })
}

// Manifest gives an object as YAML, as it is live or as the source has it, with a Secret's values masked.
func (e *Engine) Manifest(ctx context.Context, id AppID, key ObjectID, live bool) (string, error) {
	if live && id.Name == "" {
		return e.liveManifestIn(ctx, id.Context, key)
	}
	return withApp(e, id, func(app *reconcile.App) (string, error) {
		if live {
			in := app.Destination()
			if view := app.View(); view.Resource(key) == nil && view.Upstream.Find(key) != nil {
				in = app.Home()
			}
			return inspect.LiveYAML(ctx, in.Cache, key, reconcile.StencilOf(app, key))
		}
		m, err := manifestOf(app, key)
		if err != nil {
			return "", err
		}
		return inspect.YAML(key, mask.Of(m.Object).Object(m.Content()))
	})
}

// Origin says which file, line and commit give a field its value. An empty path means the object itself.
func (e *Engine) Origin(ctx context.Context, id AppID, key ObjectID, path string) (Origin, error) {
	return withApp(e, id, func(app *reconcile.App) (Origin, error) { return e.blame.Origin(ctx, app, key, path) })
}

func manifestOf(app *reconcile.App, key ObjectID) (*desired.Manifest, error) {
	state := app.State()
	if state.Desired == nil {
		return nil, state.Unusable
	}
	if m := state.Desired.ByKey[key]; m != nil {
		return m, nil
	}
	return nil, fault.New(fault.Read, fault.NotFound, "`reconsole render` prints what it has.", "the source of %s does not have %s", app.ID(), key)
}
