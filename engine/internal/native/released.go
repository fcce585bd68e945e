package native

import (
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// releasedObject is one object that an adoption takes from Helm.
type releasedObject struct {
	app    *reconcile.App
	key    cluster.Key
	served cluster.Type
	shape  fields.Shape
	// live is nil if the object does not exist, or is not the release's any more.
	live *cluster.Object
	// manifest is the source's, and nil if that lacks the object. applied are Helm's.
	manifest *desired.Manifest
	applied  []*desired.Manifest
}

func findReleased(ctx context.Context, app *reconcile.App, release helmstore.Name, key cluster.Key, applied []*desired.Manifest) (o *releasedObject, err error) {
	c := app.Destination()
	o = &releasedObject{app: app, key: key, manifest: app.State().Desired.Manifest(key), applied: applied}
	if r := app.Result(key); r != nil && o.manifest != nil {
		o.served, o.live = r.Type, r.Live
	} else if o.served, err = c.Client.Type(ctx, key.GroupKind().WithVersion("")); err == nil {
		o.live, err = c.Client.Get(ctx, o.served, key)
	}
	switch other, marked := helmstore.MarkedBy(o.live); {
	case err != nil && !diagnose.UnknownKind(err):
		return nil, diagnose.API(err, fault.Observe, key, o.served.Plural)
	case marked && other != release && o.manifest != nil:
		return nil, api.Refusal("Take it out of the target.", "%s belongs to the Helm release %s", key, other)
	case o.live == nil || marked && other != release:
		o.live = nil
		return o, nil
	}
	if applied == nil {
		// Helm has installed it beside the release, as it does a chart's crds folder, or not at all.
		o.applied = []*desired.Manifest{o.manifest}
	}
	o.shape, err = c.Shape(ctx, o.served)
	return o, err
}

// handOver ends Helm's claims, and returns the object as that leaves it.
func (o *releasedObject) handOver(ctx context.Context, dryRun bool) (after *cluster.Object, err error) {
	c := o.app.Destination()
	err = c.RetryOnConflict(ctx, o.served, o.live, func(live *cluster.Object) error {
		h := diff.Handover{Type: o.served, Shape: o.shape, Live: live, Retires: helmstore.IsHelms, Heir: api.FieldManager}
		if _, marked := helmstore.MarkedBy(live); marked {
			h.Marks = slices.DeleteFunc(slices.Clone(helmstore.MarkPaths), func(mark fields.Path) bool { return o.manifest != nil && fields.Has(o.manifest.Content(), mark) })
		}
		if o.manifest != nil {
			for _, m := range o.applied {
				h.Manifests = append(h.Manifests, m.Content())
			}
		}
		patch, err := h.Patch()
		if after = live; patch == nil {
			return err
		}
		if after, err = c.SendMergePatch(ctx, o.served, live, patch, cluster.WriteOptions{Manager: api.FieldManager, DryRun: dryRun}); err == nil && !dryRun {
			c.Wrote(o.served, after)
		}
		return err
	})
	return after, err
}

// rehearse gives the app's result for the object as it will be after the handover. It is nil if the source lacks the object.
func (o *releasedObject) rehearse(ctx context.Context, in compare.Inputs) (*compare.Result, error) {
	if o.live == nil {
		if o.manifest == nil {
			return nil, nil
		}
		return o.app.Result(o.key), nil
	}
	after, err := o.handOver(ctx, true)
	if err != nil || o.manifest == nil {
		return nil, err
	}
	r, err := o.app.Comparer().Predicted(ctx, in, o.served, after)
	if err != nil {
		return nil, err
	}
	// The preview names the owners that the fields have now.
	claims, err := fields.ParseClaims(o.live.JSON)
	for i, field := range r.Diff.Fields {
		r.Diff.Fields[i].Owners = claims.On(field.Path)
	}
	if r.Action = api.None; slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool { return field.Fate.OutOfSync() }) {
		r.Action = api.Update
	}
	r.NoteKept(in.Desired)
	return r, err
}

// warnOfReleases says what is at stake where a sync shares objects with a Helm release, and offers to adopt that.
func warnOfReleases(ctx context.Context, app *reconcile.App, p *actions.Proposal) {
	var seen []helmstore.Name
	for _, r := range app.Results() {
		name, marked := helmstore.MarkedBy(r.Live)
		// An object with a problem is not written. That covers those of a HelmRelease.
		if !marked || r.Manifest == nil || r.Problem != nil || slices.Contains(seen, name) {
			continue
		}
		seen = append(seen, name)
		is := "is still installed"
		switch history, err := helmstore.List(ctx, app.Destination().Client, name); {
		case err != nil:
			is = "may still be installed"
		case !history.Installed():
			continue
		}
		p.Warnings = append(p.Warnings, fmt.Sprintf("The Helm release %s %s, and has objects of this app: `helm uninstall` would delete them, and `helm upgrade` "+
			"would overwrite them or fail. `reconsole adopt %[1]s TARGET` moves them here and retires the release.", name, is))
		p.Offers = append(p.Offers, api.Offer{Label: "Adopt the Helm release " + name.Name, Action: api.Adopt{App: app.ID(), Release: name.String()}})
	}
}
