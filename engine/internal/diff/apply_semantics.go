package diff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// ApplySemantics say how another controller's apply differs from a forced server-side one.
type ApplySemantics struct {
	// ClientSide removes what the last-applied annotation has and the source has not,
	// and replaces the lists of a custom resource whole.
	ClientSide bool
	// Previous is the manifest that Helm applied last, if it did so by a three-way merge. What only that has is removed.
	Previous map[string]any
	// StripsKubectl removes the fields that only kubectl owns.
	StripsKubectl bool
}

// removedByController returns the live fields that the controller's next apply removes, whoever owns them.
func (c *Comparison) removedByController() *fieldpath.Set {
	taken := fieldpath.NewSet()
	if c.ApplySemantics == nil {
		return taken
	}
	var last map[string]any
	if c.ApplySemantics.ClientSide && kjson.Unmarshal([]byte(annotation(c.live.Root, LastApplied)), &last) == nil && last != nil {
		normalize(last, c.Key, c.Type, c.shape)
		taken.Insert(lastAppliedPath)
	}
	if previous := c.ApplySemantics.Previous; previous != nil {
		last = runtime.DeepCopyJSON(previous)
		normalize(last, c.Key, c.Type, c.shape)
	}
	replacesLists := c.ApplySemantics.ClientSide && c.shape.BuiltIn() == ""
	for _, node := range slices.Concat(c.live.Leaves, c.live.Branches) {
		isItem := node.Path[len(node.Path)-1].FieldName == nil
		if node.Empty() || (!isItem && c.live.Leaf(node.ID) == nil) || fields.Has(c.desired.Root, node.Path) {
			continue
		}
		if c.droppedSince(last, node.Path) || (replacesLists && c.inDeclaredList(node.Path)) || (c.ApplySemantics.StripsKubectl && c.ownedOnlyByKubectl(node.Path)) {
			taken.Insert(node.Path)
		}
	}
	return taken
}

// droppedSince reports whether the source has dropped a field, or something that holds it, since it applied last.
func (c *Comparison) droppedSince(last map[string]any, path fields.Path) bool {
	depth := len(path)
	for depth > 1 && !fields.Has(c.desired.Root, path[:depth-1]) {
		depth--
	}
	// Labels and annotations always merge by key.
	if depth == 2 && fields.LastName(path[:1]) == "metadata" {
		depth = len(path)
	}
	return last != nil && fields.Has(last, path[:depth])
}

func (c *Comparison) inDeclaredList(path fields.Path) bool {
	item := slices.IndexFunc(path, func(element fieldpath.PathElement) bool { return element.FieldName == nil })
	return item > 0 && fields.Has(c.desired.Root, path[:item])
}

func (c *Comparison) ownedOnlyByKubectl(path fields.Path) bool {
	owners := c.otherOwners(path)
	return len(owners) > 0 && !c.isAllocated(path) && !slices.ContainsFunc(owners, func(claim *fields.Claim) bool {
		return claim.Subresource != "" || (!strings.HasPrefix(claim.Manager, "kubectl") && claim.Manager != "before-first-apply")
	})
}
