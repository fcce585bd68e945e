package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Adopt moves a Helm release to this engine, and retires the release.
type Adopt = api.Adopt

// Values gives the values that Helm has stored with a release of the app, as YAML. Those that may be secret are masked.
// release is its number, or "" for the newest.
func (e *Engine) Values(ctx context.Context, id AppID, release string) (string, error) {
	return withApp(e, id, func(app *reconcile.App) (string, error) { return actions.Values(ctx, app, release) })
}

// startLoop runs a further engine, for an adoption's target.
func startLoop(ctx context.Context, options Options) *reconcile.Loop {
	e := New(options)
	e.Start(ctx)
	return e.loop
}
