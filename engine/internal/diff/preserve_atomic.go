package diff

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// An atomic value, such as args or tolerations, is always applied whole. To ignore a part of it, that part is copied
// in from the live object. The items of an atomic list have no keys, so the same item may have a different index on
// each side.

// ignoredParts is the tree of places that ignore rules name inside one value. The zero value names nothing.
type ignoredParts struct {
	whole  bool
	fields map[string]*ignoredParts
	items  map[int]*ignoredParts
}

func (p *ignoredParts) add(path fields.Path) {
	switch {
	case len(path) == 0:
		p.whole = true
	case path[0].FieldName != nil:
		childIn(&p.fields, *path[0].FieldName).add(path[1:])
	case path[0].Index != nil:
		childIn(&p.items, *path[0].Index).add(path[1:])
	}
}

func childIn[K comparable](children *map[K]*ignoredParts, key K) *ignoredParts {
	if *children == nil {
		*children = map[K]*ignoredParts{}
	}
	if (*children)[key] == nil {
		(*children)[key] = &ignoredParts{}
	}
	return (*children)[key]
}

// operand is the desired or the live value at one place, with its ignored parts.
type operand struct {
	value  any
	exists bool
	ignoredParts
}

func (o operand) field(name string) operand {
	entries, _ := o.value.(map[string]any)
	var child operand
	if child.value, child.exists = entries[name]; o.fields[name] != nil {
		child.ignoredParts = *o.fields[name]
	}
	return child
}

func (o operand) list() (items []operand) {
	values, _ := o.value.([]any)
	for i, value := range values {
		if items = append(items, operand{value: value, exists: true}); o.items[i] != nil {
			items[i].ignoredParts = *o.items[i]
		}
	}
	return items
}

// rest is the value without its ignored parts.
func (o operand) rest() any {
	switch value := o.value.(type) {
	case map[string]any:
		entries := map[string]any{}
		for name := range value {
			if child := o.field(name); !child.whole {
				entries[name] = child.rest()
			}
		}
		return entries
	case []any:
		items := []any{}
		for _, item := range o.list() {
			if !item.whole {
				items = append(items, item.rest())
			}
		}
		return items
	}
	return o.value
}

// preserveInsideAtomic applies the ignore rules that name parts of atomic values.
func (c *Comparison) preserveInsideAtomic(inDesired, inLive []fields.Path) {
	var desired, live map[*fields.Node]*ignoredParts
	var leaves []*fields.Node
	note := func(side *map[*fields.Node]*ignoredParts, paths []fields.Path) {
		for _, path := range paths {
			for depth := 1; depth < len(path); depth++ {
				if leaf := c.desired.Leaf(fields.IDOf(path[:depth])); leaf != nil && !leaf.Empty() && !c.isIgnored(leaf) && !c.untouched(leaf) {
					if childIn(side, leaf).add(path[depth:]); !slices.Contains(leaves, leaf) {
						leaves = append(leaves, leaf)
					}
				}
			}
		}
	}
	note(&desired, inDesired)
	note(&live, inLive)
	for _, leaf := range leaves {
		want, have := operand{ignoredParts: *childIn(&desired, leaf)}, operand{ignoredParts: *childIn(&live, leaf)}
		want.value, want.exists = fields.Get(c.base, leaf.Path)
		have.value, have.exists = fields.Get(c.live.Root, leaf.Path)
		if merged, exists := c.preserveParts(leaf, leaf.Path, want, have); exists {
			fields.Set(c.base, leaf.Path, runtime.DeepCopyJSONValue(merged))
		}
	}
}

// preserveParts returns the desired value with the ignored parts as they are live.
func (c *Comparison) preserveParts(leaf *fields.Node, path fields.Path, want, have operand) (value any, exists bool) {
	if want.whole || have.whole {
		if c.alike(path, want.value, have.value) {
			return want.value, want.exists
		}
		c.reportIgnored(path, leaf, have.value, want.value)
		return have.value, have.exists
	}
	if !have.exists {
		return want.value, want.exists
	}
	switch value := want.value.(type) {
	case map[string]any:
		entries, names := maps.Clone(value), slices.Concat(slices.Collect(maps.Keys(want.fields)), slices.Collect(maps.Keys(have.fields)))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if entries[name], exists = c.preserveParts(leaf, fields.Field(path, name), want.field(name), have.field(name)); !exists {
				delete(entries, name)
			}
		}
		return entries, true
	case []any:
		return c.preserveItems(leaf, path, want.list(), have.list()), true
	}
	return want.value, want.exists
}

func (c *Comparison) preserveItems(leaf *fields.Node, path fields.Path, want, have []operand) []any {
	partners := c.pair(fields.Child(path, fieldpath.IndexElement(0)), want, have)
	merged := []any{}
	preserve := func(index int, want, have operand) {
		if value, exists := c.preserveParts(leaf, fields.Child(path, fieldpath.IndexElement(index)), want, have); exists {
			merged = append(merged, value)
		}
	}
	// An ignored item that only the cluster has keeps its place after the item that it follows there.
	preserveFollowers := func(j int) {
		for j++; j < len(have) && !slices.Contains(partners, j); j++ {
			preserve(j, operand{}, have[j])
		}
	}
	preserveFollowers(-1)
	for i, j := range partners {
		if j < 0 {
			preserve(i, want[i], operand{})
		} else {
			preserve(i, want[i], have[j])
			preserveFollowers(j)
		}
	}
	return merged
}

// pair returns the index of each desired item's live counterpart, or -1. It tries the most reliable test first: the
// same content, then the same content outside the ignored parts, then the same name, and last the order.
func (c *Comparison) pair(item fields.Path, want, have []operand) []int {
	partners := slices.Repeat([]int{-1}, len(want))
	nameOf := func(o operand) string {
		name, _ := o.field("name").value.(string)
		return name
	}
	alike := func(i, j int) bool { return c.alike(item, want[i].value, have[j].value) }
	sameRest := func(i, j int) bool {
		return !want[i].whole && !have[j].whole && c.alike(item, want[i].rest(), have[j].rest())
	}
	taken := make([]bool, len(have))
	for i := range min(len(want), len(have)) {
		if taken[i] = (want[i].whole && have[i].whole) || alike(i, i) || sameRest(i, i); taken[i] {
			partners[i] = i
		}
	}
	for _, matches := range []func(i, j int) bool{
		alike,
		sameRest,
		func(i, j int) bool { return nameOf(want[i]) != "" && nameOf(want[i]) == nameOf(have[j]) },
		func(i, j int) bool {
			return want[i].whole == have[j].whole && (want[i].whole || nameOf(want[i]) == nameOf(have[j]))
		},
	} {
		for i := range want {
			for j := 0; j < len(have) && partners[i] < 0; j++ {
				if !taken[j] && matches(i, j) {
					partners[i], taken[j] = j, true
				}
			}
		}
	}
	return partners
}

func (c *Comparison) alike(path fields.Path, a, b any) bool {
	return fields.StoredAlike(a, b, c.shape.At(path))
}
