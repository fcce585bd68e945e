package native

import (
	"context"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// semantics implements compare.Semantics. It finds out who else has a claim on an object, and leaves the decision to the package prune.
type semantics struct{ app *reconcile.App }

func (semantics) Manager() string                 { return api.FieldManager }
func (semantics) Adjust(in diff.Input) diff.Input { return in }

// Review refuses an object that another controller or another app has, and notes the generated values that the loop keeps.
func (s semantics) Review(ctx context.Context, in compare.Inputs, r *compare.Result) {
	r.NoteKept(in.Desired)
	claim := s.controllerClaim(ctx, r)
	if claim.Problem == nil && (r.Live == nil || r.Live.Record != api.TrackingID(s.app.ID())) {
		claim = s.appClaim(ctx, in, r)
	}
	if claim.Problem != nil {
		r.Problem, r.Owner = claim.Problem, claim.Owner
	}
}

func (s semantics) controllerClaim(ctx context.Context, r *compare.Result) prune.Claim {
	owner, found := s.app.Destination().Controllers.WriterOf(ctx, r.Key, r.Live)
	if !found {
		return prune.Claim{}
	}
	return prune.ControllerClaim(s.app.ID(), r.Key, r.Live, prune.Controller{
		Name: owner.Key.Name, Description: owner.String(), Unreadable: owner.Unreadable, Elsewhere: owner.Elsewhere,
		Hub: owner.Hub, WroteLast: r.Live != nil && controllers.WroteLast(owner.Key, r.Live), Differs: r.Action != api.None,
	})
}

func (s semantics) appClaim(ctx context.Context, in compare.Inputs, r *compare.Result) prune.Claim {
	t := prune.Takeover{
		App: s.app.ID(), Manifest: r.Manifest, Updates: r.Action == api.Update, Rules: in.IgnoreRules(),
		RenderedBy: s.app.Destination().OtherRenderer(s.app.ID(), r.Key),
	}
	if t.RenderedBy == nil && r.Live != nil && r.Live.Record != "" {
		t.Tracker = s.tracker(ctx, r.Live)
	}
	return prune.AppClaim(t)
}

// tracker reads the record of the app that an object's annotation names. It is nil if that record is gone.
func (s semantics) tracker(ctx context.Context, live *cluster.Object) *prune.Tracker {
	c := s.app.Destination()
	namespace, name, _ := strings.Cut(live.Record, "/")
	key := kinds.ConfigMap.Key(namespace, name)
	t := &prune.Tracker{ID: api.AppOfRecord(c.Name, key)}
	t.Dropped = s.app.Loop().Apps.HasDropped(t.ID, live.Key)
	stored, err := c.Observer.Get(ctx, kinds.ConfigMap, key)
	switch {
	case err != nil:
	case stored == nil:
		return nil
	default:
		if decoded, err := record.Decode(stored.JSON); err == nil {
			t.Record = decoded
		}
	}
	return t
}

// Prune gathers the facts about an object that the source no longer has.
func (s semantics) Prune(ctx context.Context, in compare.Inputs, key cluster.Key, live *cluster.Object) prune.Decision {
	c := prune.Candidate{
		App: s.app.ID(), AppOptions: in.Definition.Options, Bare: in.Definition.Bare, Live: live, Hook: in.Desired.Unmanaged[key],
		LookedUp: in.Desired.Lookups.Include(key), Doubted: in.Desired.Lookups.Doubt(in.Record, key),
	}
	if c.Ours() {
		// PendingTransfer finds another app's new render until that app watches its objects, and RenderedBy finds it after.
		// If RenderedBy were asked first, an app that starts to watch between the two calls would be missed by both.
		c.PendingTransfer = prune.PendingTransfer(s.app.Loop().Apps.Transfer(s.app, key))
		c.RenderedBy = s.app.Destination().OtherRenderer(c.App, key)
		c.ManagedBy = s.app.Destination().Controllers.ManagedBy(ctx, live)
		c.Alias = s.alias(ctx, in.Desired, live)
	}
	return prune.Decide(c)
}

// alias looks for the same object among those that the source has under other API groups.
func (s semantics) alias(ctx context.Context, d *desired.State, live *cluster.Object) (alias prune.Alias) {
	for _, m := range d.Objects {
		if m.Key.Name != live.Key.Name || m.Key.Kind != live.Key.Kind || m.Key.Namespace != live.Key.Namespace {
			continue
		}
		switch other, _, err := observe.Read(ctx, s.app.Destination().Cache, m.Key, m.GroupVersionKind().Version); {
		case err != nil && !diagnose.UnknownKind(err):
			alias.Unreadable = m.APIVersion
		case other.Live != nil && other.Live.UID == live.UID:
			alias.Found = true
		}
	}
	return alias
}
