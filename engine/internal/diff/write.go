package diff

import (
	"cmp"
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Choice says what a write does with one differing field.
type Choice int

// The choices.
const (
	// Leave keeps the live value.
	Leave Choice = iota
	// Apply sets the source's value.
	Apply
	// Match applies the live value, to own it too.
	Match
)

// Write is an apply, and at most one request that must come before it.
type Write struct {
	// Takeover is a merge patch of managedFields, or nil.
	Takeover json.RawMessage
	// Patch is nil unless the apply alone would give another object. Disown must then follow the apply.
	Patch  Patch
	Config map[string]any
}

// Creation is the manifest with which an absent object is made.
func (c *Comparison) Creation() map[string]any {
	return c.withAnnotations(c.withNulls(runtime.DeepCopyJSON(c.desired.Root)), nil, nil)
}

func (c *Comparison) withAnnotations(config map[string]any, preserved, pending map[fields.ID]bool) map[string]any {
	if c.Record != "" {
		fields.Set(config, annotationPath(cluster.AnnotationRecord), c.Record)
		fields.Set(config, annotationPath(cluster.AnnotationApplied), c.source.annotation(preserved, pending))
	}
	return config
}

// Write builds the apply for the fields that Compare found.
func (c *Comparison) Write(differing []Field, choose func(Field) Choice) (Write, error) {
	config := runtime.DeepCopyJSON(c.base)
	preserved, pending := maps.Clone(c.preserved), map[fields.ID]bool{}
	var leave, match []*fields.Node
	for _, field := range differing {
		choice := choose(field)
		if !field.Fate.OutOfSync() || choice == Apply {
			continue
		}
		if field.Fate == Conflict && c.owned.Has(field.Path) && !field.Autoscaled {
			// We already share this field with the other applier, so keep sharing it.
			choice = Match
		}
		preserved[field.ID], pending[field.ID] = true, c.last.state(field.ID) == sourceChanged
		nodes := c.nodesOf(config, field)
		if leave = append(leave, nodes...); choice == Match {
			match = append(match, nodes...)
		}
	}
	for _, leaf := range c.preserve(config, leave) {
		preserved[leaf.ID] = true
	}
	for _, leaf := range match {
		if live, exists := fields.Get(c.live.Root, leaf.Path); exists {
			fields.Set(config, leaf.Path, runtime.DeepCopyJSONValue(live))
		}
	}
	write := Write{Config: config}
	taken, _ := c.takeover(c.flatten(config))
	for _, leaf := range leave {
		if !c.adopted.Has(leaf.Path) {
			taken = taken.Difference(fieldpath.NewSet(leaf.Path))
		}
	}
	c.withAnnotations(c.withNulls(config), preserved, pending)
	claims := c.claimsAfter(taken)
	if c.Relabel {
		claims = claims.In(c.Type.APIVersion())
	}
	var err error
	if c.mayNeedPatch(config, taken) {
		// If the merge fails, the server says why.
		if merged, mended, _ := c.merge(config, claims); mended {
			// The server may put a removed value back as a default. If we still owned it, the apply would remove it again.
			claims = claims.Without(c.leftOut(config, taken), c.isOwnApply)
			write.Patch, err = patchBetween(c.live.Root, merged).guarded(c.Live.ResourceVersion, claims)
			return write, err
		}
	}
	if !taken.Empty() || c.Relabel {
		write.Takeover, err = claims.Patch(c.Live.ResourceVersion)
	}
	return write, err
}

// nodesOf returns a field's leaf, and the keys of the list items around it that exist on one side only. Compare does
// not list those keys, but they must be left along with the field. For a list's order it returns nothing, and puts
// config in the live order.
func (c *Comparison) nodesOf(config map[string]any, field Field) []*fields.Node {
	leaf := c.desired.Leaf(field.ID)
	if leaf == nil {
		leaf = c.live.Node(field.ID)
	}
	if leaf == nil {
		for _, list := range c.desired.Branches {
			if orderID(list.ID) == field.ID {
				c.orderAsLive(config, list)
			}
		}
		return nil
	}
	nodes := []*fields.Node{leaf}
	for depth, element := range leaf.Path {
		if element.Key == nil {
			continue
		}
		for _, key := range *element.Key {
			id := fields.IDOf(fields.Field(leaf.Path[:depth+1], key.Name))
			desired, live := c.desired.Leaf(id), c.live.Leaf(id)
			if desired != nil && live == nil || live != nil && desired == nil && (c.owned.Has(live.Path) || c.adopted.Has(live.Path)) {
				nodes = append(nodes, cmp.Or(desired, live))
			}
		}
	}
	return nodes
}
