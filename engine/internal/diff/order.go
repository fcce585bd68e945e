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

// mayRunInOrder reports whether the order of a list could have a meaning that we do not know, as in a pipeline. Others
// may still reorder it, since operators sort their lists.
func (c *Comparison) mayRunInOrder(list *fields.Node) bool {
	return list.Shape.Keyed() && (list.Shape.Custom() || (c.Key.Kind == "MutatingWebhookConfiguration" && fields.LastName(list.Path) == "webhooks"))
}

// orderInDoubt reports whether an older release has applied this very list, and the live order differs. Nothing says
// whether that release missed a new order or someone has sorted the list since. So it stays until the manifest changes.
func (c *Comparison) orderInDoubt(order listOrder) bool {
	unchanged := c.Unstable || (!c.Revised && !c.last.stale)
	unrecorded := !c.last.members[ordersMark] || c.last.members[order.digest.preserved()]
	if c.last.members == nil || !unchanged || !unrecorded || !c.mayRunInOrder(order.list) {
		return false
	}
	desired, live := order.list.ItemNames(), order.list.ItemNamesIn(c.live.Root)
	return !slices.Equal(shared(desired, live), shared(live, desired))
}

// reorderedInSource tells whether the source has a new order for a list that others may reorder.
func (c *Comparison) reorderedInSource(order listOrder) bool {
	switch list := order.list; {
	case c.last.members[order.digest]:
		return false
	case c.mayRunInOrder(list):
		return true
	case !c.last.members[ordersMark]:
		// No order was recorded. But if the manifest has changed and none of its values has, then its order has.
		return c.Revised && !c.last.stale
	}
	// A new item is no new order. It may have been added by hand first, in another place.
	var earlier []string
	names := order.list.ItemNames()
	for i, item := range order.list.ItemIDs() {
		if slices.ContainsFunc(c.desired.Under(item), func(leaf *fields.Node) bool { return c.last.state(leaf.ID) != sourceChanged }) {
			earlier = append(earlier, names[i])
		}
	}
	return len(earlier) > 1 && !c.last.members[c.orderDigest(order.list, earlier)]
}

// followsSource reports whether a list must have the source's order: always if its order matters, and otherwise once
// for each new order in the source.
func (c *Comparison) followsSource(list *fields.Node) bool {
	if _, isList := list.Value.([]any); !isList {
		return false
	}
	state, recorded := c.last.states[orderID(list.ID)]
	return orderMatters(list) || (recorded && state == sourceChanged)
}

// keepLiveOrder stops an apply from reordering lists, which would restart Pods for no difference.
func (c *Comparison) keepLiveOrder() {
	for _, list := range c.desired.Branches {
		if list.ItemNames() != nil && (!c.followsSource(list) || c.isIgnored(list)) {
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

// reordered returns a Field for each list that has another order than the source, if that must be followed or is in doubt.
func (c *Comparison) reordered() []Field {
	var found []Field
	for _, list := range c.desired.Branches {
		inDoubt := c.preserved[orderID(list.ID)]
		if !inDoubt && !c.followsSource(list) {
			continue
		}
		desired, live := list.ItemNames(), list.ItemNamesIn(c.live.Root)
		desired, live = shared(desired, live), shared(live, desired)
		if slices.Equal(desired, live) {
			continue
		}
		field := Field{Path: list.Path, ID: orderID(list.ID), Live: unstructuredList(live), Desired: unstructuredList(desired), Fate: Revert}
		switch {
		case c.isIgnored(list):
			field.Fate = Ignored
		case inDoubt:
			field.Fate, field.Caveat = Stay, "in another order, until this manifest next changes"
		case c.last.state(field.ID) == sourceChanged:
			field.Fate = Change
		}
		found = append(found, field)
	}
	return found
}

// undoneByWebhook reports whether the apply would leave a reordered list in its live order, because a webhook sorts it.
func (p prediction) undoneByWebhook(order Field) bool {
	list := p.desired.Node(fields.IDOf(order.Path))
	after, live := list.ItemNamesIn(p.after.Root), list.ItemNamesIn(p.live.Root)
	return order.Fate.OutOfSync() && !p.showsWebhooks() && slices.Equal(shared(after, live), shared(live, after))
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
