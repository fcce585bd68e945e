// Package compare is the diff phase. It holds one live object against its
// manifest, with a dry run where one is needed, and returns a Result.
//
// It must not keep state, or write except as a dry run. Which objects to compare, and
// when, is the job of the package reconcile.
package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// compareAttempts bounds how often an object that keeps changing is compared again.
const compareAttempts = 5

// Semantics is how an app's driver applies objects. It is the part of a comparison that differs between drivers.
type Semantics interface {
	// Manager is the field manager of the driver's applies.
	Manager() string
	// Adjust changes the input of a diff to match the way in which the driver applies.
	Adjust(diff.Input) diff.Input
	// Review completes the result for an object that the source has.
	Review(ctx context.Context, in Inputs, r *Result)
	// Prune decides about an object that only the inventory has. live is nil if it does not exist.
	Prune(ctx context.Context, in Inputs, key cluster.Key, live *cluster.Object) prune.Decision
}

// Comparer compares the objects of one app.
type Comparer struct {
	App   api.AppID
	Cache *clustercache.Cache
	// Sources finds the line that an error refers to.
	Sources   *sources.Store
	Semantics Semantics
	// Local predicts without dry runs, and IncludeWebhooks shows what mutating webhooks change.
	Local, IncludeWebhooks bool
}

// Compare observes and diffs one object. previous may be nil; its diff is reused if nothing that it rests on has changed.
func (c *Comparer) Compare(ctx context.Context, in Inputs, key cluster.Key, previous *Result) *Result {
	for attempt := 1; ; attempt++ {
		r := c.compareOnce(ctx, in, key, previous)
		changedMeanwhile := r.Problem != nil && r.Problem.Cause == fault.Conflict && r.Owner == ""
		if !changedMeanwhile || attempt == compareAttempts {
			return r
		}
		if _, err := c.Cache.Observer.Reread(ctx, r.Type, key); err != nil {
			return r
		}
	}
}

func (c *Comparer) compareOnce(ctx context.Context, in Inputs, key cluster.Key, previous *Result) *Result {
	r := &Result{Key: key, Manifest: in.Desired.Manifest(key), Finding: Finding{Method: api.Server}}
	if c.Local {
		r.Method = api.Local
	}
	version := ""
	if r.Manifest != nil {
		version = r.Manifest.GroupVersionKind().Version
	}
	observed, content, err := observe.Read(ctx, c.Cache, key, version)
	r.Object = observed
	var unknown *cluster.UnknownKindError
	switch {
	case errors.As(err, &unknown):
		return ofUnknownKind(in.Desired, r, unknown)
	case err != nil:
		if previous != nil {
			// What differed a moment ago is still the best that can be shown.
			r.Diff = previous.Diff
		}
		return r.fail(diagnose.API(err, fault.Observe, key, r.Type.Plural))
	case in.Desired == nil:
		return c.withoutSource(ctx, in, r, content, previous)
	case r.Manifest == nil:
		r.Prune = c.Semantics.Prune(ctx, in, key, r.Live)
		r.Action, r.Note = r.Prune.Action(), r.Prune.Reason
		r.spareIfSealed(in.Desired)
		return r
	}
	r.Fingerprint = c.fingerprint(ctx, in, r, content)
	if previous != nil && previous.Fingerprint == r.Fingerprint && previous.Problem == nil && previous.Action != api.ChangeUnknown {
		r.Finding = previous.Finding
	} else {
		// Only the server can say whether its warnings still hold.
		r.Finding = c.find(ctx, in, r, content, previous != nil && previous.Warnings != nil && previous.Fingerprint == Fingerprint{})
	}
	r.Warnings = c.warnings(r)
	c.Semantics.Review(ctx, in, r)
	return r
}

// Predicted compares the source with an object as a dry run has left it. It makes no further request about the object.
func (c *Comparer) Predicted(ctx context.Context, in Inputs, served cluster.Type, predicted *cluster.Object) (*Result, error) {
	r := &Result{Key: predicted.Key, Manifest: in.Desired.Manifest(predicted.Key), Object: observe.Object{Type: served, Live: predicted}}
	r.Fingerprint = c.fingerprint(ctx, in, r, predicted.Content())
	comparison, sealed, err := c.prepare(ctx, in, r, nil, time.Time{})
	if err == nil {
		r.Diff, err = comparison.Compare(ctx, nil, false)
	}
	// Whoever has the key sees a change by hand to a sealed value, and undoes it.
	r.Diff.Fields = append(r.Diff.Fields, sealed.setByHand(predicted)...)
	return r, err
}

// ofUnknownKind completes the result for an object whose kind, or whose version of it, the cluster does not serve.
func ofUnknownKind(d *desired.State, r *Result, unknown *cluster.UnknownKindError) *Result {
	r.Health = health.Result{Status: health.Missing}
	if d == nil {
		return r.fail(nil)
	}
	crd, defined := d.CRDs[r.Key.GroupKind()]
	switch {
	case r.Manifest == nil:
		r.Action, r.Prune.Answer = api.None, prune.Forget
	case defined && unknown.Served != nil:
		r.Action, r.Health.Status, r.Note = api.ChangeUnknown, health.Unknown, "is compared once "+crd.String()+" serves this version"
	case defined:
		r.Action, r.Note = api.Create, "will be created after "+crd.String()
	case r.Manifest.Options.SkipDryRun && unknown.Served == nil:
		r.Action, r.Note = api.Create, "will be created once the cluster has its kind"
	case unknown.Served == nil:
		r.Action, r.Problem = api.Create, MissingKind(r.Manifest, unknown)
	default:
		r.Health.Status = health.Unknown
		r.fail(MissingKind(r.Manifest, unknown))
	}
	return r
}

func (c *Comparer) fingerprint(ctx context.Context, in Inputs, r *Result, live map[string]any) Fingerprint {
	f := Fingerprint{
		source:      sha256.Sum256(r.Manifest.JSON),
		webhooks:    in.Definition.IncludeMutationWebhook || c.IncludeWebhooks,
		mayRecreate: r.Manifest.Options.Force,
	}
	if len(in.Rules) > 0 {
		f.rules = in.Rules[0]
	}
	if live == nil {
		f.creating = in.Creating
		return f
	}
	if fields.Has(live, fields.Named("spec", "replicas")) && r.Key.Namespace != "" {
		name, err := c.Cache.AutoscalerOf(ctx, r.Key)
		f.Autoscaler, f.autoscalersUnknown = cmp.Or(name, in.Desired.Scaled[r.Key]), err != nil
	}
	f.replaced = r.Live.Record == "" && in.Record.Inventory[r.Key].Digest == r.Manifest.Digest
	f.Content = contentDigest(live, r.Type)
	return f
}

// contentDigest covers all of a live object but what a status update changes.
func contentDigest(live map[string]any, served cluster.Type) [sha256.Size]byte {
	live = maps.Clone(live)
	if served.HasStatus {
		delete(live, "status")
	}
	metadata, _ := live["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "resourceVersion")
	if claims, ok := metadata["managedFields"].([]any); ok {
		metadata["managedFields"] = slices.DeleteFunc(slices.Clone(claims), func(entry any) bool {
			claim, _ := entry.(map[string]any)
			return claim["subresource"] == "status"
		})
	}
	live["metadata"] = metadata
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(live)
	return sha256.Sum256(encoded)
}
