package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

// prepare takes an object apart by a schema that is no older than since.
func (a *app) prepare(ctx context.Context, b basis, v *verdict, since time.Time) (*diff.Comparison, error) {
	published, err := a.site.client.Schema(ctx, v.served.GroupVersionKind, since)
	if err != nil && !errors.Is(err, cluster.ErrNoSchema) {
		return nil, diagnose.API(err, fault.Observe, v.key, v.served.Plural)
	}
	return diff.Prepare(a.driver.input(diff.Input{
		Key: v.key, Type: v.served, Schema: published, Desired: v.manifest.content(), Live: v.live, Content: v.content,
		Manager: manager, Record: a.mark(), Replaced: v.inputs.replaced, Relabel: v.result.Relabel, Rules: b.rules,
		Autoscaled: v.inputs.autoscaler != "", AutoscalersUnknown: v.inputs.autoscalersUnknown, IncludeWebhooks: v.inputs.webhooks,
	}))
}

// prepareChecked also holds the manifest against the schema, making sure of a
// violation with a fresh one: the CRD may just have gained the field.
func (a *app) prepareChecked(ctx context.Context, b basis, v *verdict) (*diff.Comparison, *Problem) {
	var violation *fields.Violation
	for _, since := range []time.Time{{}, time.Now().Add(-firstRetry)} {
		comparison, err := a.prepare(ctx, b, v, since)
		if err != nil {
			return nil, a.explain(ctx, b, v, err, fault.Diff)
		}
		if violation = fields.Check(comparison.Desired, comparison.Shape()); violation == nil {
			return comparison, nil
		}
	}
	problem := &Problem{Phase: fault.Diff, Cause: fault.Schema, Object: v.key.String(), Message: violation.Message, Remedy: violation.Remedy}
	return nil, a.locate(ctx, b, v.manifest, problem, violation.Location)
}

// compare is the diff phase for one rendered object.
func (a *app) compare(ctx context.Context, b basis, v *verdict) finding {
	found := finding{action: Create, method: v.method}
	if v.live != nil {
		found.action = ChangeUnknown
	}
	if v.live == nil && v.inputs.creating && b.record.Inventory[v.key].Digest == "" {
		return found
	}
	comparison, problem := a.prepareChecked(ctx, b, v)
	if found.problem = problem; problem != nil {
		return found
	}
	var allowed, refused bool
	if found.method == Server {
		if allowed, refused = a.site.dryRunAccess(ctx, v.key); refused {
			found.method = Local
		}
	}
	if v.live == nil {
		return a.foreseeCreation(ctx, b, v, comparison, found)
	}
	var err error
	if found.method == Server {
		found.result, err = comparison.Compare(ctx, a.dryRun(v), !allowed)
		if a.site.noteDryRun(v.key, err) {
			found.method = Local
		} else if err != nil {
			found.problem = a.explain(ctx, b, v, err, fault.Diff)
		}
	}
	// After a refusal the local method still shows what differs.
	if found.method == Local || found.problem != nil {
		if found.result, err = comparison.Compare(ctx, nil, false); err != nil {
			found.problem = cmp.Or(found.problem, a.explain(ctx, b, v, err, fault.Diff))
			return found
		}
	}
	return found.conclude(v)
}

func (f finding) conclude(v *verdict) finding {
	f.action = None
	if slices.ContainsFunc(f.result.Fields, func(field diff.Field) bool { return field.Fate.OutOfSync() }) {
		f.action = Update
	}
	if f.problem != nil && f.problem.Cause == fault.Immutable && v.inputs.mayRecreate {
		f.problem, f.recreate, f.action = nil, true, Update
		f.note = "an immutable field differs, so a sync deletes it and creates it again (Force=true)"
	}
	if f.action == Update && v.manifest.Unstable {
		f.note = "the source renders it differently each time, so self-heal leaves it alone"
	}
	return f
}

func (a *app) foreseeCreation(ctx context.Context, b basis, v *verdict, comparison *diff.Comparison, found finding) finding {
	if found.method == Local {
		return found
	}
	_, err := a.dryRun(v)(ctx, diff.Request{Config: comparison.Creation()})
	namespace := namespaceType.Key("", v.key.Namespace)
	makesNamespace := b.desired.byKey[namespace] != nil || (b.def.Options.CreateNamespace && v.key.Namespace == a.id.Namespace)
	switch {
	case err == nil:
	case a.site.noteDryRun(v.key, err):
		found.method = Local
	case makesNamespace && lacksNamespace(v.key, err):
		found.note = "will be created after " + namespace.String()
	case awaitsSibling(b.desired, err):
		found.note = "will be created after the objects that it refers to"
	default:
		found.problem = a.explain(ctx, b, v, err, fault.Diff)
	}
	return found
}

func (a *app) dryRun(v *verdict) diff.DryRun {
	return func(ctx context.Context, request diff.Request) (map[string]any, error) {
		var body any = request.Config
		kind, options := types.ApplyYAMLPatchType, cluster.WriteOptions{Manager: a.driver.manager(), Force: true, DryRun: true}
		if request.MergePatch != nil {
			body, kind, options.Force = request.MergePatch, types.MergePatchType, false
		}
		predicted, err := a.site.client.Patch(ctx, v.served, v.key, kind, body, options)
		if err == nil && v.live != nil && predicted.ResourceVersion != v.live.ResourceVersion {
			err = a.checkUnmoved(ctx, v)
		}
		if err != nil {
			return nil, err
		}
		return predicted.Content(), nil
	}
}

// checkUnmoved accepts a prediction made from a later version of an object if only its status has changed.
// Guarding the dry run by version instead would starve an object whose status is busy.
func (a *app) checkUnmoved(ctx context.Context, v *verdict) error {
	latest, err := a.site.observer.Reread(ctx, v.served, v.key)
	if err == nil && (latest == nil || contentDigest(latest.Content(), v.served) != v.inputs.content) {
		return apierrors.NewConflict(schema.GroupResource{Group: v.key.Group, Resource: v.served.Plural}, v.key.Name, errors.New("it changed while it was compared"))
	}
	return err
}

var resourceVersionPath = fields.Named("metadata", "resourceVersion")
