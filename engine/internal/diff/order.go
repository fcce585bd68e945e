package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// OrderMatters reports whether the order of a keyed list has a meaning. Init containers run in order, and a variable
// can refer by $(NAME) only to earlier ones.
func OrderMatters(path fields.Path, items any) bool {
	name := fields.LastName(path)
	return name == "initContainers" || name == "env" && strings.Contains(fmt.Sprint(items), "$(")
}

func orderMatters(list *fields.Node) bool {
	return OrderMatters(list.Path, list.Value) && list.ItemNames() != nil
}

// keepLiveOrder stops an apply from reordering lists, which would restart Pods for no difference.
func (c *Comparison) keepLiveOrder() {
	for _, list := range c.desired.Branches {
		if list.ItemNames() != nil && (!orderMatters(list) || c.isIgnored(list)) {
			c.orderAsLive(c.base, list)
		}
	}
}

// orderAsLive sorts the items that are live into their live order, and leaves new ones in their places.
func (c *Comparison) orderAsLive(config map[string]any, list *fields.Node) {
	found, _ := fields.Get(config, list.Path)
	items, _ := found.([]any)
	names, live := list.ItemNamesIn(config), list.ItemNamesIn(c.live.Root)
	var places []int
	for i, name := range names {
		if slices.Contains(live, name) {
			places = append(places, i)
		}
	}
	sorted := slices.Clone(places)
	slices.SortStableFunc(sorted, func(a, b int) int { return slices.Index(live, names[a]) - slices.Index(live, names[b]) })
	before := slices.Clone(items)
	for i, place := range places {
		items[place] = before[sorted[i]]
	}
}

// reordered returns a Field for each list whose order matters and differs.
func (c *Comparison) reordered() []Field {
	var found []Field
	for _, list := range c.desired.Branches {
		if !orderMatters(list) {
			continue
		}
		desired, live := list.ItemNames(), list.ItemNamesIn(c.live.Root)
		desired, live = shared(desired, live), shared(live, desired)
		if slices.Equal(desired, live) {
			continue
		}
		field := Field{Path: list.Path, ID: orderID(list.ID), Live: unstructuredList(live), Desired: unstructuredList(desired), Fate: Revert}
		if c.last.state(field.ID) == sourceChanged {
			field.Fate = Change
		}
		if c.isIgnored(list) {
			field.Fate = Ignored
		}
		found = append(found, field)
	}
	return found
}

func shared(names, with []string) []string {
	var both []string
	for _, name := range names {
		if slices.Contains(with, name) && !slices.Contains(both, name) {
			both = append(both, name)
		}
	}
	return both
}

func unstructuredList(names []string) []any {
	list := make([]any, len(names))
	for i, name := range names {
		list[i] = strings.Trim(name, "[]")
	}
	return list
}
