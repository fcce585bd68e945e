package diff

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// preserve edits config so that applying it leaves these leaves as they are live. It returns those for which that was
// possible.
func (c *Comparison) preserve(config map[string]any, leaves []*fields.Node) []*fields.Node {
	wanted := map[fields.ID]bool{}
	for _, leaf := range leaves {
		wanted[leaf.ID] = true
	}
	var preserved []*fields.Node
	for _, leaf := range leaves {
		if c.preserveLeaf(config, leaf, wanted) {
			preserved = append(preserved, leaf)
		}
	}
	return preserved
}

func (c *Comparison) preserveLeaf(config map[string]any, leaf *fields.Node, wanted map[fields.ID]bool) bool {
	live, exists := fields.Get(c.live.Root, leaf.Path)
	switch {
	case !exists:
		return c.preserveAbsent(config, leaf, wanted)
	case leaf.IsKey && fields.Has(config, leaf.Path):
	case c.isAllocated(leaf.Path) && !c.owned.Has(leaf.Path) && !fields.Has(config, leaf.Path):
		// The server keeps an allocated value even if the apply leaves it out.
	case !leaf.IsKey && len(c.otherOwners(leaf.Path)) > 0 && !c.adopted.Has(leaf.Path):
		// Leave it out, because another owner keeps it in place. If we applied its value we would own it too, and that
		// owner's next apply would conflict with us.
		fields.Remove(config, leaf.Path)
	default:
		// Leaving out a field that nobody else owns would remove it.
		fields.Set(config, leaf.Path, runtime.DeepCopyJSONValue(live))
	}
	return true
}

// preserveAbsent removes from config a leaf that the live object lacks. It refuses if the whole list item or section
// around the leaf is absent and another part of that is to be applied. The server would refuse half a container or
// half a probe.
func (c *Comparison) preserveAbsent(config map[string]any, leaf *fields.Node, wanted map[fields.ID]bool) bool {
	unit := c.absentUnit(leaf)
	for _, member := range c.desired.Under(fields.IDOf(unit)) {
		if !wanted[member.ID] && !c.preserved[member.ID] && !member.IsDefault() {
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
	// A list, or a map with free keys such as labels, is not a unit. Each of its entries is one.
	for depth < len(leaf.Path) && (leaf.Path[depth].FieldName == nil || (depth == len(leaf.Path)-1 && leaf.InOpenMap())) {
		depth++
	}
	return leaf.Path[:depth]
}

// changeWholeUnits handles a list item or section that was removed by hand. If the source changes one of its fields,
// all of it must be applied again. So its reverts become changes.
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

func (c *Comparison) preserveIgnored() error {
	inDesired, inLive, managers, err := c.ignoredPlaces()
	if err != nil {
		return err
	}
	places := map[fields.ID]bool{}
	for _, path := range slices.Concat(inDesired, inLive) {
		places[fields.IDOf(path)] = true
	}
	c.isIgnored = func(leaf *fields.Node) bool {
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
		if c.isIgnored(leaf) && !c.untouched(leaf) && !fields.Alike(leaf.ID, c.desired, c.live) {
			covered = append(covered, leaf)
		}
	}
	for _, leaf := range c.live.Leaves {
		if c.dropped(leaf) && c.isIgnored(leaf) && !c.inDroppedUnit(leaf) {
			covered = append(covered, leaf)
		}
	}
	for _, leaf := range c.preserve(c.base, covered) {
		live, _ := fields.Get(c.live.Root, leaf.Path)
		desired, _ := fields.Get(c.desired.Root, leaf.Path)
		c.reportIgnored(leaf.Path, leaf, live, desired)
	}
	c.preserveInsideAtomic(inDesired, inLive)
	return nil
}

func (c *Comparison) dropped(leaf *fields.Node) bool {
	return c.desired.Leaf(leaf.ID) == nil && !leaf.Empty() && (c.owned.Has(leaf.Path) || c.adopted.Has(leaf.Path))
}

// inDroppedUnit reports whether a leaf is in a list item or probe that the source has dropped, and that ignore rules
// cover only in part. The ignored fields are then removed with the rest. Half a container would be refused or, worse,
// would run.
func (c *Comparison) inDroppedUnit(leaf *fields.Node) bool {
	for depth := 1; depth < len(leaf.Path); depth++ {
		unit := leaf.Path[:depth]
		if (unit[depth-1].FieldName == nil || c.shape.At(unit).BuiltIn() == "Probe") && !fields.Has(c.desired.Root, unit) {
			return slices.ContainsFunc(c.live.Under(fields.IDOf(unit)), func(member *fields.Node) bool {
				return !member.IsKey && !member.IsDefault() && c.dropped(member) && !c.isIgnored(member)
			})
		}
	}
	return false
}

func (c *Comparison) reportIgnored(path fields.Path, leaf *fields.Node, live, desired any) {
	c.preserved[leaf.ID] = true
	desired = fields.WithDefaultsOf(desired, live, c.shape.At(path))
	c.kept = append(c.kept, Field{Path: path, ID: fields.IDOf(path), Live: live, Desired: desired, Owners: c.writers(leaf.Path), Fate: Ignored})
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

// asStringData shows a Secret's keys under stringData, so that a rule for /stringData/KEY finds them. normalize has
// moved them to data.
func (c *Comparison) asStringData() map[string]any {
	if !c.Key.Is("", "Secret") || c.Desired["data"] == nil {
		return map[string]any{}
	}
	return map[string]any{"stringData": c.Desired["data"]}
}

// injected reports whether a leaf is a caBundle that an injector, such as cert-manager's, has set. Every manager that
// is not a known deployment tool counts as an injector.
func (c *Comparison) injected(leaf *fields.Node, claim *fields.Claim) bool {
	groups := []string{"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"}
	deployers := []string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "before-first-apply", "helm", "argocd-controller"}
	return c.ApplySemantics == nil && fields.LastName(leaf.Path) == "caBundle" && slices.Contains(groups, c.Key.Group) && !slices.Contains(deployers, claim.Manager)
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
	// Argo CD and Flux take every field that the source sets, even one that an autoscaler owns.
	if c.ApplySemantics != nil {
		return false
	}
	return c.Autoscaled || (c.AutoscalersUnknown && slices.ContainsFunc(c.claims.On(replicasPath), func(claim *fields.Claim) bool {
		return claim.Subresource == "scale" && !claim.ByKubectl()
	}))
}

// preserveAutoscaledReplicas keeps the live count when the source drops spec.replicas for an autoscaler. Until the
// autoscaler acts we are the only owner, and leaving the field out would reset it to one.
func (c *Comparison) preserveAutoscaledReplicas() {
	live := c.live.Leaf(replicasID)
	if live != nil && c.desired.Leaf(replicasID) == nil && c.autoscaled() && (c.owned.Has(replicasPath) || c.adopted.Has(replicasPath)) {
		c.preserve(c.base, []*fields.Node{live})
		c.preserved[replicasID] = true
	}
}
