package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// createNamespace creates the namespace that is to hold the record, or updates its managed metadata.
// It is the one write that comes before the app is claimed, since the claim is made in that record.
func (op *Operation) createNamespace(ctx context.Context) error {
	def, key := op.plan.Definition, kinds.Namespace.Key("", op.env.App.Namespace)
	hasMetadata := def.Options.CreateNamespace && op.plan.Whole() && len(def.NamespaceLabels)+len(def.NamespaceAnnotations) > 0
	if op.plan.Record != record.None && !hasMetadata {
		return nil
	}
	steps := op.progress.steps
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.Object == key && s.Action == api.Create && !s.Hook }); i >= 0 {
		guarded := op.writer.writing
		op.writer.writing = ctx
		op.runStep(ctx, steps[i])
		op.writer.writing = guarded
		return op.progress.firstFailure()
	}
	if !def.Options.CreateNamespace || op.plan.Desired.ByKey[key] != nil {
		return nil
	}
	existing, err := op.env.Cache.Client.Get(ctx, kinds.Namespace, key)
	if (existing != nil || apierrors.IsForbidden(err)) && !hasMetadata {
		return nil
	}
	if err := op.env.Controllers.RefuseManaged(ctx, existing, "Move managedNamespaceMetadata to that app's source."); err != nil {
		return err
	}
	// It gets no tracking annotation and enters no inventory, so it is never pruned.
	namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": key.Name}}
	for section, entries := range map[string]map[string]string{"labels": def.NamespaceLabels, "annotations": def.NamespaceAnnotations} {
		for name, value := range entries {
			fields.Set(namespace, fields.Named("metadata", section, name), value)
		}
	}
	// With one field manager for all, apps that share a namespace would remove each other's labels.
	options := cluster.WriteOptions{Manager: api.ManagerNamed(api.FieldManager + "-namespace:" + op.env.App.Name), Force: true}
	if _, err = op.env.Cache.Client.Patch(ctx, kinds.Namespace, key, types.ApplyYAMLPatchType, namespace, options); err != nil {
		return diagnose.API(err, fault.Apply, key, kinds.Namespace.Plural)
	}
	return nil
}
