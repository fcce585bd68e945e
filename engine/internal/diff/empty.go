package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// An apply that removes the last entry of a map or list leaves null in its place. A built-in kind reads that as empty,
// but a custom resource is refused or stores the null. Nor does an applied null replace a map that has defaults in it.
// Such a write starts with a patch to the right object, after which the apply changes only owners.

// patchManager makes that patch. Its claim is removed after the apply.
const patchManager = "reconsole-emptying"

// mendsApply reports whether the object is meant to end as after a client-side apply. Another controller's
// server-side apply is predicted as it is.
func (c *Comparison) mendsApply() bool {
	return c.shape.BuiltIn() == "" && (c.ApplySemantics == nil || c.ApplySemantics.ClientSide)
}

// mayNeedPatch is a cheap test for whether an apply of config could go wrong in those ways.
func (c *Comparison) mayNeedPatch(config map[string]any, taken *fieldpath.Set) bool {
	return c.mendsApply() && (!c.leftOut(config, taken).Empty() || slices.ContainsFunc(c.desired.Leaves, (*fields.Node).OverridesDefault))
}

// leftOut returns the fields that we own or take over, and that config lacks.
func (c *Comparison) leftOut(config map[string]any, taken *fieldpath.Set) *fieldpath.Set {
	return fieldpath.NewSet(slices.DeleteFunc(fields.Paths(c.owned.Union(taken)), func(path fields.Path) bool { return fields.Has(config, path) })...)
}

// mend corrects the result of merging config, and reports whether it had to.
func (c *Comparison) mend(merged, config map[string]any) (mended bool) {
	isNull := func(root map[string]any, path fields.Path) bool {
		value, has := fields.Get(root, path)
		return has && value == nil
	}
	result := c.flatten(merged)
	for _, leaf := range result.Leaves {
		if leaf.Value != nil || isNull(config, leaf.Path) || isNull(c.live.Root, leaf.Path) {
			continue
		}
		// Metadata is a built-in type, also in a custom resource.
		mended = mended || fields.LastName(leaf.Path[:1]) != "metadata"
		if slices.ContainsFunc(c.otherOwners(leaf.Path), (*fields.Claim).Applied) {
			// Another manager applies the section itself, as {}.
			fields.Set(merged, leaf.Path, map[string]any{})
		} else {
			fields.Remove(merged, leaf.Path)
		}
	}
	chosen := func(leaf *fields.Node) bool { return len(c.otherOwners(leaf.Path)) > 0 && !leaf.IsDefault() }
	wanted := c.flatten(config)
	for _, node := range slices.Concat(wanted.Leaves, wanted.Branches) {
		value, _ := fields.Get(merged, node.Path)
		items, isList := node.Value.([]any)
		lost := value == nil && (node.Empty() || isList && len(items) == 0)
		if lost || (value != nil && node.OverridesDefault() && !slices.ContainsFunc(result.Under(node.ID), chosen)) {
			fields.Set(merged, node.Path, runtime.DeepCopyJSONValue(node.Value))
			mended = true
		}
	}
	return mended
}

// withNulls puts back the source's nulls in nullable fields without a default. They are compared as "not set", so one
// never replaces a value.
func (c *Comparison) withNulls(config map[string]any) map[string]any {
	for _, path := range c.nulls {
		parent, _ := fields.Get(config, path[:len(path)-1])
		var live any
		if c.live != nil {
			live, _ = fields.Get(c.live.Root, path)
		}
		// A section that is applied empty is owned as a whole, which lets the diff see when the source drops it.
		if siblings, _ := parent.(map[string]any); len(siblings) > 0 && live == nil && !fields.Has(config, path) {
			siblings[fields.LastName(path)] = nil
		}
	}
	return config
}

// deferNulls leaves out the nulls that override a default, if an older release has applied this very manifest without
// them. Otherwise a new version of the program would change the object, with no commit behind that.
func (c *Comparison) deferNulls() {
	if c.Revised || c.last.members == nil || c.last.whole == c.source.whole || !c.shape.Custom() {
		return
	}
	older := &Comparison{Input: c.Input, shape: c.shape.PruningNulls()}
	content := runtime.DeepCopyJSON(c.base)
	fields.Normalize(content, older.shape)
	older.desired = older.flatten(content)
	digests := older.digests()
	if digests.whole != c.last.whole {
		return
	}
	for _, leaf := range c.desired.Leaves {
		if leaf.OverridesDefault() {
			c.deferredNulls = append(c.deferredNulls, leaf.ID)
		}
	}
	c.shape, c.desired, c.source, c.base = older.shape, older.desired, digests, runtime.DeepCopyJSON(content)
}

// emptiedToNull reports whether an earlier apply of this empty section has left null in its place.
func (c *Comparison) emptiedToNull(leaf *fields.Node) bool {
	live := c.live.Leaf(leaf.ID)
	return leaf.Empty() && live != nil && live.Value == nil && c.owned.Has(leaf.Path)
}
