// Package native is the driver of the apps that reconsole applies itself. Their state is in a record in the cluster.
//
// It gathers facts for the rules in the package prune, and turns plans into previews.
// It must not hold such rules itself, and it writes objects only through the package apply, or for an action on a single field.
package native

import (
	"cmp"
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remediate"
)

// NewDriver makes the driver of an app.
func NewDriver(app *reconcile.App) reconcile.Driver {
	syncer := reconcile.NewSyncer(app)
	s := syncs{app, syncer}
	h := holds{app, syncer}
	r := rules{app, syncer.Requester()}
	return reconcile.Driver{
		Resource: api.RecordKey(app.ID()), Runner: syncer.Runner(), Source: source{}, Semantics: semantics{app},
		Controls: controls{s, h, r, guard{h}, history{s}, ownership{s, r}, removal{app, syncer}, adoptions{s}},
	}
}

// controls implements all the actions that a person can take on an app. The list below checks that.
type controls struct {
	syncs
	holds
	rules
	guard
	history
	ownership
	removal
	adoptions
}

var _ interface {
	actions.Syncer
	actions.Refresher
	actions.Pauser
	actions.Historian
	actions.RuleEditor
	actions.OwnershipEditor
	actions.Remover
	actions.Adopter
	actions.Steered
	remediate.PatchGuard
	remediate.ObjectGuard
} = controls{}

func (controls) Refuse(_ context.Context, action api.Action) error {
	return api.Refusal("", "%T is no action that reconsole knows", action)
}

// source renders an app's sources as they are.
type source struct{}

func (source) PostRender(*desired.Render) error { return nil }

// Read keeps the last good render after a failure, so that drift is still shown while the source is broken.
func (source) Read(ctx context.Context, r reconcile.Reading) (*desired.Render, error) {
	render, err := r.Reader.Read(ctx, r.Definition, r.Request, r.Rollback)
	return cmp.Or(render, r.Last), err
}
