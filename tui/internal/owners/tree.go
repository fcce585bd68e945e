package owners

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
)

// node is a row: a manager, a reference, a branch of the object or a leaf.
type node struct {
	// key is the node's identity. A branch's key is a prefix of those below it.
	key, label string
	depth      int
	children   []*node
	byLabel    map[string]*node
	// managers are those with a claim on or below the node.
	managers []string

	field     *engine.OwnedField
	manager   *engine.Owner
	fields    int
	reference *engine.Reference
}

func keyOf(segments []string) string { return "\x00" + strings.Join(segments, "\x00") + "\x00" }

// buildTree builds the tree of the fields that keep accepts.
func buildTree(fields []engine.OwnedField, keep func(*engine.OwnedField) bool) *node {
	root := &node{}
	for i := range fields {
		field := &fields[i]
		if !keep(field) {
			continue
		}
		at := root
		for depth := range field.Segments {
			at = at.child(field.Segments[:depth+1])
			for _, owner := range field.Owners {
				if !slices.Contains(at.managers, owner.Manager) {
					at.managers = append(at.managers, owner.Manager)
				}
			}
		}
		at.field = field
	}
	root.compress()
	return root
}

func (n *node) child(segments []string) *node {
	label := segments[len(segments)-1]
	child := n.byLabel[label]
	if child == nil {
		if n.byLabel == nil {
			n.byLabel = map[string]*node{}
		}
		child = &node{key: keyOf(segments), label: describe.Segment(label)}
		n.byLabel[label], n.children = child, append(n.children, child)
	}
	return child
}

// compress joins each chain of only children into one row, such as "resources.limits.memory".
func (n *node) compress() {
	for _, child := range n.children {
		for len(child.children) == 1 && child.field == nil {
			label := child.label
			*child = *child.children[0]
			child.label = label + "." + child.label
		}
		child.compress()
	}
}

func (n *node) flatten(rows []*node, depth int, folded func(*node) bool) []*node {
	for _, child := range n.children {
		child.depth = depth
		if rows = append(rows, child); !folded(child) {
			rows = child.flatten(rows, depth+1, folded)
		}
	}
	return rows
}

// summary gives the rows above the tree: each manager, and the object's own owners.
func summary(ownership *engine.Ownership) []*node {
	var rows []*node
	for i, manager := range ownership.Managers {
		row := &node{key: manager.Manager + " " + manager.Operation + " " + manager.Subresource, manager: &ownership.Managers[i]}
		for _, field := range ownership.Fields {
			if slices.ContainsFunc(field.Owners, func(o engine.Owner) bool {
				return o.Manager == manager.Manager && o.Operation == manager.Operation && o.Subresource == manager.Subresource
			}) {
				row.fields++
			}
		}
		rows = append(rows, row)
	}
	for i, reference := range ownership.References {
		rows = append(rows, &node{key: reference.Kind + "/" + reference.Name, reference: &ownership.References[i]})
	}
	return rows
}
