package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// Prepare takes an object and its manifest apart, ready for a diff or a write.
func (c *Comparer) Prepare(ctx context.Context, in Inputs, r *Result) (*diff.Comparison, error) {
	comparison, _, err := c.prepare(ctx, in, r, nil, time.Time{})
	return comparison, err
}

// prepare uses a schema that is no older than since. content is the parsed live object, or nil to parse it again.
func (c *Comparer) prepare(ctx context.Context, in Inputs, r *Result, content map[string]any, since time.Time) (_ *diff.Comparison, sealed unknowns, _ error) {
	published, err := c.Cache.Client.Schema(ctx, r.Type.GroupVersionKind, since)
	if err != nil && !errors.Is(err, cluster.ErrNoSchema) {
		return nil, sealed, diagnose.API(err, fault.Observe, r.Key, r.Type.Plural)
	}
	f, applied := r.Fingerprint, in.Record.Inventory[r.Key].Digest
	manifest := r.Manifest.Content()
	if r.Manifest.HasUnknown() {
		if content == nil && r.Live != nil {
			content = r.Live.Content()
		}
		sealed = takeLive(r.Key, manifest, content, r.Manifest.Secrecy.Unknown, fields.ShapeOf(published))
	}
	comparison, err := diff.Prepare(c.Semantics.Adjust(diff.Input{
		Key: r.Key, Type: r.Type, Schema: published, Desired: manifest, Live: r.Live, Content: content,
		Manager: api.FieldManager, Record: api.TrackingID(c.App), Replaced: f.replaced, Relabel: r.Diff.Relabel, Rules: in.Rules,
		Revised: applied != "" && applied != r.Manifest.Digest, Unstable: r.Manifest.Unstable,
		Autoscaled: f.Autoscaler != "", AutoscalersUnknown: f.autoscalersUnknown, IncludeWebhooks: f.webhooks,
	}))
	return comparison, sealed, err
}

// PrepareValid is Prepare for a manifest that must also fit its schema.
func (c *Comparer) PrepareValid(ctx context.Context, in Inputs, r *Result) (*diff.Comparison, *fault.Error) {
	comparison, _, problem := c.prepareValid(ctx, in, r, nil)
	return comparison, problem
}

func (c *Comparer) prepareValid(ctx context.Context, in Inputs, r *Result, content map[string]any) (*diff.Comparison, unknowns, *fault.Error) {
	var violation *fields.Violation
	// A violation is checked again with a fresh schema, since the CRD may just have gained the field.
	for _, since := range []time.Time{{}, time.Now().Add(-backoff.First)} {
		comparison, sealed, err := c.prepare(ctx, in, r, content, since)
		if err != nil {
			return nil, sealed, c.Explain(ctx, in, r, err, fault.Diff)
		}
		// A stand-in may have the wrong type.
		if violation = fields.Check(comparison.Desired, comparison.Shape()); violation == nil || sealed.guessed {
			return comparison, sealed, nil
		}
	}
	problem := &fault.Error{Phase: fault.Diff, Cause: fault.Schema, Object: r.Key.String(), Message: violation.Message, Remedy: violation.Remedy}
	return nil, unknowns{}, c.locate(ctx, in, r.Manifest, problem, violation.Location)
}

// find diffs an object that the source has. always makes a dry run even if nothing has changed since the last apply.
func (c *Comparer) find(ctx context.Context, in Inputs, r *Result, content map[string]any, always bool) Finding {
	found := Finding{Action: api.Create, Method: r.Method}
	if r.Live != nil {
		found.Action = api.ChangeUnknown
	}
	if r.Live == nil && r.Fingerprint.creating && !r.Manifest.HasUnknown() && in.Record.Inventory[r.Key].Digest == "" {
		return found
	}
	comparison, sealed, problem := c.prepareValid(ctx, in, r, content)
	if found.Problem, found.Unknown = problem, sealed.spelt(); problem != nil {
		return found
	}
	if found.Note = sealed.handEdit(r.Live); sealed.guessed {
		// The server could refuse a stand-in, and its webhooks must not see one.
		found.Method = api.Local
	}
	if shape := comparison.Shape(); c.Cache.Client.SubstitutesSchemas() && !shape.Custom() && shape.BuiltIn() == "" {
		found.Note = "has no schema that can be read, so its lists are compared whole"
	}
	var allowed, refused bool
	if found.Method == api.Server {
		if allowed, refused = c.Cache.DryRuns.Access(ctx, r.Key); refused {
			found.Method = api.Local
		}
	}
	if r.Live == nil {
		return c.predictCreation(ctx, in, r, comparison, found)
	}
	var refusal, err error
	if found.Method == api.Server {
		found.Diff, refusal = comparison.Compare(ctx, c.dryRun(r), always || !allowed)
		if c.cannotDryRun(r.Key, refusal) {
			found.Method = api.Local
		} else if refusal != nil {
			found.Problem = c.Explain(ctx, in, r, refusal, fault.Diff)
		}
	}
	// After the server has refused a dry run, the local method still shows what differs.
	if found.Method == api.Local || found.Problem != nil {
		if found.Diff, err = comparison.Compare(ctx, nil, false); err != nil {
			found.Problem = cmp.Or(found.Problem, c.Explain(ctx, in, r, err, fault.Diff))
			return found
		}
	}
	sealed.blameHandEdits(found.Diff.Fields)
	// Whether the last apply had today's sealed values is unknown too.
	found.Diff.OwnershipOnly = found.Diff.OwnershipOnly && found.Unknown == nil
	if path := found.Diff.Immutable; path != nil && (found.Problem == nil || found.Problem.Cause == fault.Validation) {
		found.Problem = c.Explain(ctx, in, r, fmt.Errorf("%s is immutable: the source has dropped it, but the server keeps it", path), fault.Diff)
	}
	if found.Problem != nil && r.Manifest.Options.Force && found.Method == api.Server {
		found.Problem = c.reviewForRecreation(ctx, in, r, comparison, found.Problem, refusal)
	}
	return found.conclude(r.Manifest)
}

// cannotDryRun learns from a dry run's answer, and reports whether it was refused whatever its content.
func (c *Comparer) cannotDryRun(key cluster.Key, err error) bool {
	if diagnose.RefusesDryRuns(err) {
		c.Cache.Warnings.Set(key, []string{diagnose.Unchecked(err)})
		return true
	}
	return c.Cache.DryRuns.Note(key, err)
}

// conclude works out the action from the fields' fates.
func (f Finding) conclude(m *desired.Manifest) Finding {
	f.Action = api.None
	if slices.ContainsFunc(f.Diff.Fields, func(field diff.Field) bool { return field.Fate.OutOfSync() }) {
		f.Action = api.Update
	}
	if f.Problem != nil && f.Problem.Cause == fault.Immutable && m.Options.Force {
		f.Problem, f.Recreate, f.Action = nil, true, api.Update
		f.Note = "an immutable field differs, so a sync deletes it and creates it again (Force=true)"
	}
	return f
}

func (c *Comparer) predictCreation(ctx context.Context, in Inputs, r *Result, comparison *diff.Comparison, found Finding) Finding {
	if found.Method == api.Local {
		return found
	}
	_, err := c.dryRun(r)(ctx, diff.Request{Config: comparison.Creation()})
	namespace := kinds.Namespace.Key("", r.Key.Namespace)
	makesNamespace := in.Desired.ByKey[namespace] != nil || (in.Definition.Options.CreateNamespace && r.Key.Namespace == c.App.Namespace)
	switch {
	case err == nil:
	case c.cannotDryRun(r.Key, err):
		found.Method = api.Local
	case makesNamespace && diagnose.LacksNamespace(r.Key, err):
		found.Note = "will be created after " + namespace.String()
	case awaitsSibling(in.Desired, err):
		found.Note = "will be created after the objects that it refers to"
	default:
		found.Problem = c.Explain(ctx, in, r, err, fault.Diff)
	}
	return found
}

func (c *Comparer) dryRun(r *Result) diff.DryRun {
	return func(ctx context.Context, request diff.Request) (map[string]any, error) {
		var body any = request.Config
		kind, options := types.ApplyYAMLPatchType, cluster.WriteOptions{Manager: c.Semantics.Manager(), Force: true, DryRun: true}
		if request.Patch != nil {
			body, kind, options.Force = request.Patch, types.JSONPatchType, false
		}
		predicted, err := c.Cache.Client.Patch(ctx, r.Type, r.Key, kind, body, options)
		if err != nil {
			c.Cache.Warnings.Set(r.Key, nil)
			return nil, err
		}
		c.Cache.Warnings.Set(r.Key, predicted.Warnings)
		if r.Live != nil && predicted.ResourceVersion != r.Live.ResourceVersion {
			if err := c.checkOnlyStatusChanged(ctx, r); err != nil {
				return nil, err
			}
		}
		return predicted.Content(), nil
	}
}

// checkOnlyStatusChanged accepts a dry run that the server made on a later version of the object, if only the status differs.
// Guarding the dry run by resourceVersion instead would never succeed for an object whose status changes all the time.
func (c *Comparer) checkOnlyStatusChanged(ctx context.Context, r *Result) error {
	latest, err := c.Cache.Observer.Reread(ctx, r.Type, r.Key)
	if err == nil && (latest == nil || contentDigest(latest.Content(), r.Type) != r.Fingerprint.Content) {
		return apierrors.NewConflict(schema.GroupResource{Group: r.Key.Group, Resource: r.Type.Plural}, r.Key.Name, errors.New("it changed while it was compared"))
	}
	return err
}
