package diff

import (
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// The server derives some defaults from another field, but only while they are unset. So they outlive their cause: a
// NetworkPolicy that gains egress rules does not enforce them.

// derivedDefaults has, by type, the defaults that are derived again when the source changes their cause.
var derivedDefaults = map[string]struct{ field, cause string }{
	"Container":         {"imagePullPolicy", "image"},
	"ImageVolumeSource": {"pullPolicy", "reference"},
	"NetworkPolicySpec": {"policyTypes", "egress"},
}

// outdatedDefault maps a section's derived default to its cause, if applying the section changes the cause and the
// default should follow. The apply must then remove the default, so that the server derives it again.
func (c *Comparison) outdatedDefault(section *fields.Node) map[string]string {
	derived := derivedDefaults[section.Shape.BuiltIn()]
	path, cause := fields.Field(section.Path, derived.field), fields.Field(section.Path, derived.cause)
	live := c.live.Leaf(fields.IDOf(path))
	switch {
	case c.ApplySemantics != nil, c.Key.Is("", "Pod"):
		// Another controller leaves the default, and a Pod's cannot be changed.
	case live == nil, fields.Has(c.desired.Root, path), fields.Equal(live.Value, section.DefaultOf(derived.field)):
	case len(c.otherOwners(path)) > 0 && (!live.IsDefault() || !c.onlyEarlierDeployers(path)):
		// Someone has chosen this value.
	case c.changesForSource(section, cause):
		return map[string]string{derived.field: derived.cause}
	}
	return nil
}

// changesForSource reports whether applying a section changes one of its fields, because the source has changed that.
func (c *Comparison) changesForSource(section *fields.Node, path fields.Path) bool {
	live, _ := fields.Get(c.live.Root, path)
	wanted, applied := fields.Get(section.Value, path[len(path)-1:])
	if !fields.Has(c.desired.Root, path) {
		return !applied && live != nil && (c.owned.Has(path) || c.adopted.Has(path))
	}
	state := c.last.state(fields.IDOf(path))
	return applied && (state == sourceChanged || state == unsure) && !c.alike(path, wanted, live)
}

// deriveDefaults does to a merged object what the server would: it fills in the derived defaults that the apply removed.
func (c *Comparison) deriveDefaults(merged map[string]any) {
	for _, section := range c.live.Branches {
		derived, has := derivedDefaults[section.Shape.BuiltIn()]
		if !has {
			continue
		}
		path := fields.Field(section.Path, derived.field)
		if after, remains := fields.Get(merged, section.Path); remains && fields.Has(c.live.Root, path) && !fields.Has(merged, path) {
			fields.Set(merged, path, (&fields.Node{Value: after, Shape: section.Shape}).DefaultOf(derived.field))
		}
	}
}

const headless = "None"

var clusterIPPath = fields.Named("spec", "clusterIP")

// dropsHeadless reports whether the source has dropped `clusterIP: None`. The server takes that for "keep the address",
// and never gives such a Service one.
func (c *Comparison) dropsHeadless() bool {
	if !c.Key.Is("", "Service") || c.ApplySemantics != nil || !c.owned.Has(clusterIPPath) || c.preserved[fields.IDOf(clusterIPPath)] {
		return false
	}
	live, _ := fields.Get(c.live.Root, clusterIPPath)
	spec, _ := c.base["spec"].(map[string]any)
	return live == headless && hasAddress(spec) && spec["clusterIP"] == nil && spec["clusterIPs"] == nil
}

// unlikeNew explains a live field that no other manager owns and that the source does not set, if a new object would
// mean something else there. For any other such field it returns "".
func (c *Comparison) unlikeNew(leaf *fields.Node) string {
	name := fields.LastName(leaf.Path)
	if !slices.Contains([]string{"replicas", "imagePullPolicy", "pullPolicy", "policyTypes", "ipFamilyPolicy", "clusterIP", "nodePort", "completions"}, name) {
		return ""
	}
	section := c.desired.Node(fields.IDOf(leaf.Path[:len(leaf.Path)-1]))
	if section == nil {
		return ""
	}
	source, _ := section.Value.(map[string]any)
	spec, _ := c.desired.Root["spec"].(map[string]any)
	fresh := section.DefaultOf(name)
	switch kind := section.Shape.BuiltIn(); {
	case leaf.ID == replicasID:
		// The server records no owner for a scale of replicas that had none.
		if fresh != nil && !leaf.IsDefault() && !c.Autoscaled {
			return "scaled, and left so: the source sets no count"
		}
	case kind == "ServiceSpec" && name == "clusterIP":
		if leaf.Value == headless && spec["clusterIPs"] == nil && hasAddress(spec) {
			return "left over: a new Service would not be headless"
		}
	case kind == "ServicePort":
		if isBalanced(spec) && spec["allocateLoadBalancerNodePorts"] == false {
			return "left over: a new Service would get no node port"
		}
	case kind == "JobSpec":
		if source["parallelism"] != nil {
			return "left over: a new Job would have no fixed count"
		}
	case kind != "" && fresh != nil && !fields.Equal(leaf.Value, fresh):
		return fmt.Sprintf("left over: the default is now %v", fresh)
	}
	return ""
}
