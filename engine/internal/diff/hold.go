package diff

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// hold edits config so that applying it leaves these leaves as they are live, and returns those that it could hold.
func (c *Comparison) hold(config map[string]any, leaves []*fields.Node) []*fields.Node {
	wanted := map[fields.ID]bool{}
	for _, leaf := range leaves {
		wanted[leaf.ID] = true
	}
	var held []*fields.Node
	for _, leaf := range leaves {
		if c.holdLeaf(config, leaf, wanted) {
			held = append(held, leaf)
		}
	}
	return held
}

func (c *Comparison) holdLeaf(config map[string]any, leaf *fields.Node, wanted map[fields.ID]bool) bool {
	live, exists := fields.Get(c.live.Root, leaf.Path)
	switch {
	case !exists:
		return c.holdAbsent(config, leaf, wanted)
	case leaf.IsKey && fields.Has(config, leaf.Path):
	case c.isAllocated(leaf.Path) && !c.mine.Has(leaf.Path) && !fields.Has(config, leaf.Path):
		// The cluster keeps it.
	case !leaf.IsKey && len(c.others(leaf.Path)) > 0 && !c.adopted.Has(leaf.Path):
		// Its owner keeps it. Sharing it would make that owner's next apply conflict with us.
		fields.Remove(config, leaf.Path)
	default:
		// Leaving out a field that nobody else owns would remove it.
		fields.Set(config, leaf.Path, runtime.DeepCopyJSONValue(live))
	}
	return true
}

// holdAbsent keeps out a leaf that the live object lacks. If a whole list item
// or section is absent and some of it is to be applied, all of it is: half a
// container or probe would be refused.
func (c *Comparison) holdAbsent(config map[string]any, leaf *fields.Node, wanted map[fields.ID]bool) bool {
	unit := c.absentUnit(leaf)
	for _, member := range c.desired.Under(fields.IDOf(unit)) {
		if !wanted[member.ID] && !c.held[member.ID] && !member.IsDefault() {
			return false
		}
	}
	fields.Remove(config, unit)
	return true
}

// absentUnit is the outermost list item or section around a desired leaf that the live object lacks, or else the leaf.
func (c *Comparison) absentUnit(leaf *fields.Node) fields.Path {
	depth := len(leaf.Path)
	for depth > 1 && !fields.Has(c.live.Root, leaf.Path[:depth-1]) {
		depth--
	}
	// Lists and free maps are no such units; their entries are.
	for depth < len(leaf.Path) && (leaf.Path[depth].FieldName == nil || (depth == len(leaf.Path)-1 && leaf.InOpenMap())) {
		depth++
	}
	return leaf.Path[:depth]
}

// changeWholeUnits marks all of a removed unit as a change if the source has changed some of it, since all of it comes back.
func (c *Comparison) changeWholeUnits(differing []Field) {
	changed := map[fields.ID]bool{}
	for _, field := range differing {
		if leaf := c.desired.Leaf(field.ID); leaf != nil && field.Fate == Change && field.Live == nil {
			changed[fields.IDOf(c.absentUnit(leaf))] = true
		}
	}
	for i, field := range differing {
		if field.Fate == Revert && slices.ContainsFunc(field.ID.Ancestors(), func(id fields.ID) bool { return changed[id] }) {
			differing[i].Fate = Change
		}
	}
}

func (c *Comparison) holdIgnored() error {
	inDesired, inLive, managers, err := c.ignoredPlaces()
	if err != nil {
		return err
	}
	places := map[fields.ID]bool{}
	for _, path := range slices.Concat(inDesired, inLive) {
		places[fields.IDOf(path)] = true
	}
	c.covers = func(leaf *fields.Node) bool {
		for id := range places {
			if leaf.ID.Under(id) {
				return true
			}
		}
		return slices.ContainsFunc(c.otherWriters(leaf.Path), func(claim *fields.Claim) bool {
			return slices.Contains(managers, claim.Manager) || c.injected(leaf, claim)
		})
	}
	var covered []*fields.Node
	for _, leaf := range c.desired.Leaves {
		if c.covers(leaf) && !c.untouched(leaf) && !fields.Alike(leaf.ID, c.desired, c.live) {
			covered = append(covered, leaf)
		}
	}
	for _, leaf := range c.live.Leaves {
		if c.dropped(leaf) && c.covers(leaf) && !c.inDroppedUnit(leaf) {
			covered = append(covered, leaf)
		}
	}
	for _, leaf := range c.hold(c.base, covered) {
		live, _ := fields.Get(c.live.Root, leaf.Path)
		desired, _ := fields.Get(c.desired.Root, leaf.Path)
		c.noteIgnored(leaf.Path, leaf, live, desired)
	}
	c.holdInsideLeaves(inDesired, inLive)
	return nil
}

func (c *Comparison) dropped(leaf *fields.Node) bool {
	return c.desired.Leaf(leaf.ID) == nil && !leaf.Empty() && (c.mine.Has(leaf.Path) || c.adopted.Has(leaf.Path))
}

// inDroppedUnit reports whether a leaf lies in a list item or probe that the source has dropped and that rules
// cover only in part. All of that goes: half a container would be refused, or worse, run.
func (c *Comparison) inDroppedUnit(leaf *fields.Node) bool {
	for depth := 1; depth < len(leaf.Path); depth++ {
		unit := leaf.Path[:depth]
		if (unit[depth-1].FieldName == nil || c.shape.At(unit).BuiltIn() == "Probe") && !fields.Has(c.desired.Root, unit) {
			return slices.ContainsFunc(c.live.Under(fields.IDOf(unit)), func(member *fields.Node) bool {
				return !member.IsKey && !member.IsDefault() && c.dropped(member) && !c.covers(member)
			})
		}
	}
	return false
}

func (c *Comparison) noteIgnored(path fields.Path, leaf *fields.Node, live, desired any) {
	c.held[leaf.ID] = true
	desired = fields.WithDefaultsOf(desired, live, c.shape.At(path))
	c.ignored = append(c.ignored, Field{Path: path, ID: fields.IDOf(path), Live: live, Desired: desired, Owners: c.writers(leaf.Path), Fate: Ignored})
}

// ignoredPlaces returns what the rules name in the desired object and in the live one, and their managers.
func (c *Comparison) ignoredPlaces() (inDesired, inLive []fields.Path, managers []string, err error) {
	if c.Key.Is("rbac.authorization.k8s.io", "ClusterRole") && c.Desired["aggregationRule"] != nil {
		inDesired = append(inDesired, fields.Named("rules"))
	}
	for _, rule := range c.Rules {
		if !rule.Selects(c.Key) {
			continue
		}
		managers = append(managers, rule.Rule.Managers...)
		for _, side := range []struct {
			root   map[string]any
			places *[]fields.Path
		}{{c.desired.Root, &inDesired}, {c.live.Root, &inLive}, {c.asStringData(), &inDesired}} {
			locations, err := rule.Locations(side.root)
			if err != nil {
				return nil, nil, nil, fmt.Errorf("the ignore rule %s: %w", rule.Rule.Summary(), err)
			}
			for _, location := range locations {
				if c.Key.Is("", "Secret") && len(location) > 0 && location[0] == "stringData" {
					location[0] = "data"
				}
				path := c.shape.PathTo(side.root, location)
				if path != nil || len(location) == 0 {
					*side.places = append(*side.places, path)
				}
			}
		}
	}
	return inDesired, inLive, managers, nil
}

// asStringData lets a rule find a Secret's keys where the source spells them.
func (c *Comparison) asStringData() map[string]any {
	if !c.Key.Is("", "Secret") || c.Desired["data"] == nil {
		return map[string]any{}
	}
	return map[string]any{"stringData": c.Desired["data"]}
}

// injected reports whether a claim is an injector's on a caBundle. One that we
// own alone, or that a deployment tool applied before us, follows the source.
func (c *Comparison) injected(leaf *fields.Node, claim *fields.Claim) bool {
	groups := []string{"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"}
	deployers := []string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "before-first-apply", "helm", "argocd-controller"}
	return c.Habits == nil && fields.LastName(leaf.Path) == "caBundle" && slices.Contains(groups, c.Key.Group) && !slices.Contains(deployers, claim.Manager)
}

// Covered lists the fields, on either side, that the rules cover, whether they differ or not.
func (c *Comparison) Covered() ([]fields.Path, error) {
	if c.Live == nil {
		return nil, nil
	}
	inDesired, inLive, managers, err := c.ignoredPlaces()
	paths := slices.Concat(inDesired, inLive)
	for _, leaf := range c.live.Leaves {
		if slices.ContainsFunc(c.otherWriters(leaf.Path), func(claim *fields.Claim) bool {
			return slices.Contains(managers, claim.Manager) || (c.Rules == nil && c.injected(leaf, claim))
		}) {
			paths = append(paths, leaf.Path)
		}
	}
	slices.SortFunc(paths, fields.Path.Compare)
	return slices.CompactFunc(paths, fields.Path.Equals), err
}

func (c *Comparison) autoscaled() bool {
	return c.Autoscaled || (c.AutoscalersUnknown && slices.ContainsFunc(c.claims.On(replicasPath), func(claim *fields.Claim) bool {
		return claim.Subresource == "scale" && !isKubectl(claim)
	}))
}

// holdHandedOverReplicas keeps the count when the source leaves it to an
// autoscaler that has not acted yet. Giving it up would reset it to one.
func (c *Comparison) holdHandedOverReplicas() {
	live := c.live.Leaf(replicasID)
	if live != nil && c.desired.Leaf(replicasID) == nil && c.autoscaled() && (c.mine.Has(replicasPath) || c.adopted.Has(replicasPath)) {
		c.hold(c.base, []*fields.Node{live})
		c.held[replicasID] = true
	}
}

func isKubectl(claim *fields.Claim) bool { return strings.HasPrefix(claim.Manager, "kubectl") }
