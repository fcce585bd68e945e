package diff

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// differences lists the fields that applying config would change.
func (c *Comparison) differences(config, predicted *fields.Tree, takeover *fieldpath.Set, local bool) []Field {
	var found []Field
	var effects []*fields.Node
	visit := func(leaf, live, after *fields.Node) {
		if same(live, after, local) || onlyFilledIn(leaf, c.live, predicted) {
			return
		}
		switch wanted := config.Leaf(leaf.ID); {
		case wanted != nil:
			// Where the source already matches or nobody has touched the field, only a webhook can differ.
			if c.IncludeWebhooks && !local || !(c.untouched(wanted) || same(live, wanted, true)) {
				found = append(found, c.field(leaf, live, after, c.fate(leaf)))
			}
		case c.mine.Has(leaf.Path) || takeover.Has(leaf.Path):
			if live != nil && (after != nil || !live.IsDefault() || c.mine.Has(leaf.Path) && !fields.Has(predicted.Root, leaf.Path[:len(leaf.Path)-1])) {
				found = append(found, c.field(leaf, live, after, c.fate(leaf)))
			}
		case c.IncludeWebhooks && after != nil && !after.IsDefault():
			found = append(found, c.field(leaf, live, after, Change))
		case after == nil && !live.IsDefault():
			effects = append(effects, live)
		}
	}
	for _, live := range c.live.Leaves {
		visit(live, live, predicted.Leaf(live.ID))
	}
	for _, after := range predicted.Leaves {
		if c.live.Leaf(after.ID) == nil {
			visit(after, nil, after)
		}
	}
	// What goes as a consequence of a real change, such as the rest of a removed item, is part of it.
	if len(found) > 0 || c.IncludeWebhooks {
		for _, live := range effects {
			found = append(found, c.field(live, live, nil, Change))
		}
	}
	return found
}

// same compares exactly what the server has normalised, and otherwise allows for its normalising.
func same(live, after *fields.Node, unnormalised bool) bool {
	if unnormalised {
		return fields.Equivalent(live, after)
	}
	return live != nil && after != nil && fields.Equal(live.Value, after.Value) ||
		(live == nil || after == nil) && fields.Equivalent(live, after)
}

// onlyFilledIn reports whether leaf is an empty map that has entries on the other side; they are the difference.
func onlyFilledIn(leaf *fields.Node, live, predicted *fields.Tree) bool {
	return leaf.Empty() && fields.Has(live.Root, leaf.Path) && fields.Has(predicted.Root, leaf.Path) &&
		(live.Leaf(leaf.ID) == nil || predicted.Leaf(leaf.ID) == nil)
}

func (c *Comparison) field(leaf, live, after *fields.Node, fate Fate) Field {
	field := Field{Path: leaf.Path, ID: leaf.ID, Owners: c.claims.On(leaf.Path), Fate: fate}
	field.Autoscaled = leaf.ID == replicasID && c.autoscaled()
	if live != nil {
		field.Live = live.Value
	}
	if after != nil {
		field.Desired = after.Value
	}
	return field
}

func (c *Comparison) fate(leaf *fields.Node) Fate {
	others := c.others(leaf.Path)
	switch state := c.last.state(leaf.ID); {
	case leaf.ID == replicasID && c.autoscaled(),
		slices.ContainsFunc(others, func(claim *fields.Claim) bool { return claim.Applied() && !isKubectl(claim) }):
		return Conflict
	case state == appliedExactly, state == leftAlone:
		return Revert
	case state == unsure && len(others) > 0:
		// In doubt, protect the hand edit: self-heal off then leaves it alone.
		return Revert
	}
	return Change
}

// bookkeeper reports whether a claim is the control plane's own housekeeping.
func bookkeeper(claim *fields.Claim) bool {
	return claim.Subresource == "status" || claim.Subresource == "binding" ||
		strings.HasPrefix(claim.Manager, "kube-") || claim.Manager == "kubelet"
}

// nameLabelID is the label that the server gives each Namespace, in the name of whoever created it.
var nameLabelID = fields.IDOf(fields.Named("metadata", "labels", "kubernetes.io/metadata.name"))

// additions lists what others have set and the source does not.
func (c *Comparison) additions(differing []Field) []Field {
	listed := map[fields.ID]bool{}
	for _, field := range differing {
		listed[field.ID] = true
	}
	var found []Field
	for _, leaf := range c.live.Leaves {
		if c.desired.Leaf(leaf.ID) != nil || listed[leaf.ID] || c.held[leaf.ID] || c.mine.Has(leaf.Path) || leaf.ID.Under(statusID) {
			continue
		}
		owners := c.others(leaf.Path).Where(func(claim *fields.Claim) bool {
			return !bookkeeper(claim) && (c.adopted.Empty() || !c.clientSide(claim))
		})
		if len(owners) == 0 || leaf.IsDefault() || leaf.ID == nameLabelID {
			continue
		}
		field := c.field(leaf, leaf, nil, Stay)
		if c.covers(leaf) {
			field.Fate = Ignored
		}
		found = append(found, field)
	}
	return found
}

// present sorts the fields, and drops the keys of list items that other fields already name.
func (c *Comparison) present(all []Field) []Field {
	isKey := func(id fields.ID) bool {
		live, desired := c.live.Leaf(id), c.desired.Leaf(id)
		return (live != nil && live.IsKey) || (desired != nil && desired.IsKey)
	}
	shown := slices.DeleteFunc(slices.Clone(all), func(key Field) bool {
		if !isKey(key.ID) {
			return false
		}
		item := fields.IDOf(key.Path[:len(key.Path)-1])
		return slices.ContainsFunc(all, func(other Field) bool {
			return other.ID.Under(item) && other.Fate == key.Fate && !isKey(other.ID)
		})
	})
	slices.SortStableFunc(shown, func(a, b Field) int { return a.Path.Compare(b.Path) })
	return shown
}
