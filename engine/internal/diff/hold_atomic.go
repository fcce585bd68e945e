package diff

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// An atomic value is applied whole, so the parts of it that rules name are copied in from the live
// object. Its lists' items have no keys, and one may have another index on each side.

// parts is what rules name in one side's value. The zero value names nothing.
type parts struct {
	whole  bool
	fields map[string]*parts
	items  map[int]*parts
}

func (p *parts) add(path fields.Path) {
	switch {
	case len(path) == 0:
		p.whole = true
	case path[0].FieldName != nil:
		childIn(&p.fields, *path[0].FieldName).add(path[1:])
	case path[0].Index != nil:
		childIn(&p.items, *path[0].Index).add(path[1:])
	}
}

func childIn[K comparable](children *map[K]*parts, key K) *parts {
	if *children == nil {
		*children = map[K]*parts{}
	}
	if (*children)[key] == nil {
		(*children)[key] = &parts{}
	}
	return (*children)[key]
}

// half is one side's value at a place, if it has one, with the parts that rules name.
type half struct {
	value  any
	exists bool
	parts
}

func (h half) field(name string) half {
	entries, _ := h.value.(map[string]any)
	var child half
	if child.value, child.exists = entries[name]; h.fields[name] != nil {
		child.parts = *h.fields[name]
	}
	return child
}

func (h half) list() (items []half) {
	values, _ := h.value.([]any)
	for i, value := range values {
		if items = append(items, half{value: value, exists: true}); h.items[i] != nil {
			items[i].parts = *h.items[i]
		}
	}
	return items
}

// rest is the value without its named parts.
func (h half) rest() any {
	switch value := h.value.(type) {
	case map[string]any:
		entries := map[string]any{}
		for name := range value {
			if child := h.field(name); !child.whole {
				entries[name] = child.rest()
			}
		}
		return entries
	case []any:
		items := []any{}
		for _, item := range h.list() {
			if !item.whole {
				items = append(items, item.rest())
			}
		}
		return items
	}
	return h.value
}

// holdInsideLeaves serves the rules that name parts of atomic values.
func (c *Comparison) holdInsideLeaves(inDesired, inLive []fields.Path) {
	var desired, live map[*fields.Node]*parts
	var leaves []*fields.Node
	note := func(side *map[*fields.Node]*parts, paths []fields.Path) {
		for _, path := range paths {
			for depth := 1; depth < len(path); depth++ {
				if leaf := c.desired.Leaf(fields.IDOf(path[:depth])); leaf != nil && !leaf.Empty() && !c.covers(leaf) && !c.untouched(leaf) {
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
		want, have := half{parts: *childIn(&desired, leaf)}, half{parts: *childIn(&live, leaf)}
		want.value, want.exists = fields.Get(c.base, leaf.Path)
		have.value, have.exists = fields.Get(c.live.Root, leaf.Path)
		if held, exists := c.holdParts(leaf, leaf.Path, want, have); exists {
			fields.Set(c.base, leaf.Path, runtime.DeepCopyJSONValue(held))
		}
	}
}

// holdParts returns the desired value with the named parts as they are live.
func (c *Comparison) holdParts(leaf *fields.Node, path fields.Path, want, have half) (value any, exists bool) {
	if want.whole || have.whole {
		if c.alike(path, want.value, have.value) {
			return want.value, want.exists
		}
		c.noteIgnored(path, leaf, have.value, want.value)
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
			if entries[name], exists = c.holdParts(leaf, fields.Field(path, name), want.field(name), have.field(name)); !exists {
				delete(entries, name)
			}
		}
		return entries, true
	case []any:
		return c.holdItems(leaf, path, want.list(), have.list()), true
	}
	return want.value, want.exists
}

func (c *Comparison) holdItems(leaf *fields.Node, path fields.Path, want, have []half) []any {
	partners := c.pair(fields.Child(path, fieldpath.IndexElement(0)), want, have)
	held := []any{}
	hold := func(index int, want, have half) {
		if value, exists := c.holdParts(leaf, fields.Child(path, fieldpath.IndexElement(index)), want, have); exists {
			held = append(held, value)
		}
	}
	// A named item that only the cluster has stays behind the same neighbour.
	holdFollowers := func(j int) {
		for j++; j < len(have) && !slices.Contains(partners, j); j++ {
			hold(j, half{}, have[j])
		}
	}
	holdFollowers(-1)
	for i, j := range partners {
		if j < 0 {
			hold(i, want[i], half{})
		} else {
			hold(i, want[i], have[j])
			holdFollowers(j)
		}
	}
	return held
}

// pair gives the index of each desired item's live counterpart, or -1. The surest signs count first.
func (c *Comparison) pair(item fields.Path, want, have []half) []int {
	partners := slices.Repeat([]int{-1}, len(want))
	nameOf := func(h half) string {
		name, _ := h.field("name").value.(string)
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
