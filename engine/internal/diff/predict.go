package diff

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// predict returns the object as it would be after a forced apply.
func (c *Comparison) predict(ctx context.Context, dryRun DryRun, takeover *fieldpath.Set) (map[string]any, error) {
	config := c.withAnnotations(runtime.DeepCopyJSON(c.base), c.preserved, nil)
	if dryRun != nil && !c.Relabel && !c.removes(takeover) {
		return dryRun(ctx, Request{Config: config})
	}
	merged, err := c.merge(config, c.claimsAfter(takeover))
	if err != nil || dryRun == nil {
		return merged, err
	}
	// A takeover is two writes, and a dry run cannot do the second on top of the first. So merge locally, and have the
	// server check a patch with the same result.
	patch, err := mergePatch(c.live.Root, merged)
	if err != nil {
		return nil, err
	}
	return dryRun(ctx, Request{MergePatch: patch})
}

// mergePatch turns one version of an object into another.
func mergePatch(from, to map[string]any) (json.RawMessage, error) {
	before, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}

func (c *Comparison) removes(takeover *fieldpath.Set) bool {
	return slices.ContainsFunc(fields.Paths(takeover), func(path fields.Path) bool {
		return !fields.Has(c.base, path) && fields.Has(c.live.Root, path) && !c.hidden(fields.IDOf(path))
	})
}

// merge runs the server's own apply algorithm locally. It applies no defaults and no admission.
func (c *Comparison) merge(config map[string]any, claims fields.Claims) (map[string]any, error) {
	schema := c.Schema
	if schema.Schema == nil {
		schema = typed.DeducedParseableType
	}
	live, err := schema.FromUnstructured(runtime.DeepCopyJSON(c.live.Root), typed.AllowDuplicates)
	if err != nil {
		return nil, fmt.Errorf("the live object does not fit the cluster's schema: %w", err)
	}
	desired, err := schema.FromUnstructured(config)
	if err != nil {
		return nil, fmt.Errorf("failed to create typed patch object: %w", err)
	}
	const version, us = "v", "us"
	managers := fieldpath.ManagedFields{}
	for i, claim := range claims {
		name := strconv.Itoa(i)
		if c.isOwnApply(claim) {
			name = us
		}
		managers[name] = fieldpath.NewVersionedSet(claim.Fields, version, claim.Applied())
	}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	merged, _, err := updater.Apply(live, desired, version, managers, us, true)
	if err != nil {
		return nil, err
	}
	content, _ := merged.AsValue().Unstructured().(map[string]any)
	fields.Normalize(content, c.shape)
	if c.Key.Is("", "Service") {
		reallocate(c.live.Root, content)
	}
	return content, nil
}

type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
