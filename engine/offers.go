package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remediate"
)

// StatefulPreset is the rules that suit apps with volumes.
func StatefulPreset() []Rule { return ignore.StatefulPreset() }

// Rules lists every rule that binds an app, with what it matches now.
func (e *Engine) Rules(ctx context.Context, id AppID) ([]RuleStatus, error) {
	return withApp(e, id, func(app *reconcile.App) ([]RuleStatus, error) { return actions.Rules(ctx, app) })
}

// IgnoreOffers builds the rules for a field, for its managers and for its whole kind.
func (e *Engine) IgnoreOffers(id AppID, key ObjectID, path string) []Offer {
	r := e.result(id, key)
	return append(actions.IgnoreOffers(id, r, path), remediate.RuleOffers(e.loop.Apps.Get(id), r, path)...)
}

// FieldOffers lists what can be done about one differing field.
func (e *Engine) FieldOffers(id AppID, key ObjectID, path string) []Offer {
	r := e.result(id, key)
	return append(actions.FieldOffers(id, r, path), remediate.RemovalOffers(e.loop.Apps.Get(id), r, path)...)
}

// result is nil if there is no such app or object.
func (e *Engine) result(id AppID, key ObjectID) *compare.Result {
	if app := e.loop.Apps.Get(id); app != nil {
		return app.Result(key)
	}
	return nil
}

// Patchable describes a live object. It leaves out the Pods, claims and autoscaler that cannot be read.
func (e *Engine) Patchable(ctx context.Context, id AppID, key ObjectID) (*Patchable, error) {
	return withApp(e, id, func(app *reconcile.App) (*Patchable, error) {
		return remediate.Patchable(ctx, app.Destination().Cache, key)
	})
}
