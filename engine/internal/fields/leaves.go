package fields

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Node is a value in an object. A leaf is one that is owned whole: a scalar, an
// atomic list or map, or an empty map.
type Node struct {
	Path  Path
	ID    ID
	Value any
	Shape Shape
	// IsKey marks a field that names its list item.
	IsKey bool

	parent *Node
}

// siblings are the entries of the map that holds the node. They are nil for a list's item.
func (n *Node) siblings() map[string]any {
	entries, _ := n.parent.Value.(map[string]any)
	return entries
}

// InOpenMap reports whether the node is an entry of a map with free keys, such as labels.
func (n *Node) InOpenMap() bool { return n.siblings() != nil && n.parent.Shape.open() }

// isSection reports whether the node is a map whose entries are owned one by one.
func (n *Node) isSection() bool {
	_, isMap := n.Value.(map[string]any)
	return isMap && !n.Shape.atomicMap()
}

// Empty reports whether the node is a map without entries.
func (n *Node) Empty() bool {
	entries, isMap := n.Value.(map[string]any)
	return isMap && len(entries) == 0
}

// Tree is an object split into its leaves and the maps and keyed lists that contain them.
type Tree struct {
	Root map[string]any
	// Leaves and Branches are in document order with sorted keys.
	Leaves, Branches []*Node

	leaves, branches map[ID]*Node
}

// Flatten builds the Tree of an object. It leaves out each node for which skip returns true.
func Flatten(root map[string]any, shape Shape, skip func(ID) bool) *Tree {
	tree := &Tree{Root: root, leaves: map[ID]*Node{}, branches: map[ID]*Node{}}
	tree.addEntries(&Node{Value: root, Shape: shape}, root, nil, skip)
	return tree
}

// Leaf returns the leaf with this ID, or nil.
func (t *Tree) Leaf(id ID) *Node { return t.leaves[id] }

// Node returns the leaf or branch with this ID, or nil.
func (t *Tree) Node(id ID) *Node { return cmp.Or(t.leaves[id], t.branches[id]) }

// Under returns the leaves at or beneath a path.
func (t *Tree) Under(prefix ID) []*Node {
	var found []*Node
	for _, leaf := range t.Leaves {
		if leaf.ID.Under(prefix) {
			found = append(found, leaf)
		}
	}
	return found
}

func (n *Node) child(element fieldpath.PathElement, val any, shape Shape) *Node {
	return &Node{Path: Child(n.Path, element), ID: n.ID + elementID(element), Value: val, Shape: shape, parent: n}
}

func (t *Tree) add(node *Node, keys []string, skip func(ID) bool) {
	if skip != nil && skip(node.ID) {
		return
	}
	switch val := node.Value.(type) {
	case map[string]any:
		if len(val) > 0 && !node.Shape.atomicMap() {
			t.Branches, t.branches[node.ID] = append(t.Branches, node), node
			t.addEntries(node, val, keys, skip)
			return
		}
	case []any:
		if node.Shape.associative() {
			t.Branches, t.branches[node.ID] = append(t.Branches, node), node
			t.addItems(node, val, skip)
			return
		}
	}
	t.Leaves = append(t.Leaves, node)
	t.leaves[node.ID] = node
}

func (t *Tree) addEntries(parent *Node, entries map[string]any, keys []string, skip func(ID) bool) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		node := parent.child(fieldpath.FieldNameElement(name), entries[name], parent.Shape.field(name))
		node.IsKey = slices.Contains(keys, name)
		t.add(node, nil, skip)
	}
}

func (t *Tree) addItems(parent *Node, items []any, skip func(ID) bool) {
	nodes, last := make([]*Node, len(items)), make(map[ID]int, len(items))
	for i, item := range items {
		nodes[i] = parent.child(parent.Shape.element(item), item, parent.Shape.item())
		last[nodes[i].ID] = i
	}
	for i, node := range nodes {
		if last[node.ID] == i {
			t.add(node, parent.Shape.keys(), skip)
		}
	}
}

// ItemNames returns the keys of an associative list's items as text, in order. It is nil for any other node.
func (n *Node) ItemNames() []string {
	if !n.Shape.associative() {
		return nil
	}
	return n.Shape.itemNames(n.Value)
}

// ItemIDs returns the IDs of an associative list's items, in the order of ItemNames.
func (n *Node) ItemIDs() []ID {
	items, _ := n.Value.([]any)
	ids := make([]ID, len(items))
	for i, item := range items {
		ids[i] = n.ID + elementID(n.Shape.element(item))
	}
	return ids
}

// ItemNamesIn is ItemNames for the same list in another version of the object.
func (n *Node) ItemNamesIn(root map[string]any) []string {
	list, _ := Get(root, n.Path)
	return n.Shape.itemNames(list)
}

func (s Shape) itemNames(list any) []string {
	items, _ := list.([]any)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = s.element(item).String()
	}
	return names
}
