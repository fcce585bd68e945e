package diff

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// predict returns the object as it would be after a forced apply.
func (c *Comparison) predict(ctx context.Context, dryRun DryRun, takeover *fieldpath.Set) (map[string]any, error) {
	config := c.withAnnotations(c.withNulls(runtime.DeepCopyJSON(c.base)), c.preserved, nil)
	oneApply := dryRun != nil && !c.Relabel && !c.removes(takeover)
	if oneApply && !c.mayNeedPatch(config, takeover) {
		return dryRun(ctx, Request{Config: config})
	}
	merged, mended, err := c.merge(config, c.claimsAfter(takeover))
	switch {
	case oneApply && !mended:
		return dryRun(ctx, Request{Config: config})
	case err != nil || dryRun == nil:
		return merged, err
	}
	// This takes two writes, and a dry run cannot do the second on top of the first. So have the server check a patch
	// with the same result as the local merge.
	return dryRun(ctx, Request{Patch: patchBetween(c.live.Root, merged)})
}

func (c *Comparison) removes(takeover *fieldpath.Set) bool {
	return slices.ContainsFunc(fields.Paths(takeover), func(path fields.Path) bool {
		return !fields.Has(c.base, path) && fields.Has(c.live.Root, path) && !c.hidden(fields.IDOf(path))
	})
}

// merge runs the server's own apply algorithm locally. It applies no admission, and only derived defaults. mended says
// that an apply alone would not give this result.
func (c *Comparison) merge(config map[string]any, claims fields.Claims) (content map[string]any, mended bool, err error) {
	schema := c.Schema
	if schema.Schema == nil {
		schema = typed.DeducedParseableType
	}
	live, err := schema.FromUnstructured(runtime.DeepCopyJSON(c.live.Root), typed.AllowDuplicates)
	if err != nil {
		return nil, false, fmt.Errorf("the live object does not fit the cluster's schema: %w", err)
	}
	desired, err := schema.FromUnstructured(runtime.DeepCopyJSON(config))
	if err != nil {
		return nil, false, fmt.Errorf("failed to create typed patch object: %w", err)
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
		return nil, false, err
	}
	content, _ = merged.AsValue().Unstructured().(map[string]any)
	if c.mendsApply() {
		return content, c.mend(content, config), nil
	}
	fields.Normalize(content, c.shape)
	c.deriveDefaults(content)
	if c.Key.Is("", "Service") {
		reallocate(c.live.Root, content)
	}
	return content, false, nil
}

type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
