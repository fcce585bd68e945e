package diff

import (
	"slices"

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
	// UpgradesByMerge says that Helm's next upgrade is such a merge, even if none is pending and Previous is nil.
	UpgradesByMerge bool
	// StripsKubectl removes the fields that only kubectl owns.
	StripsKubectl bool
	// SendsNulls leaves the manifest's nulls in a server-side apply, as Helm 4 does.
	SendsNulls bool
}

// threeWay reports whether the controller sends a patch, made from the last manifest, the new one and the live object.
func (s *ApplySemantics) threeWay() bool { return s != nil && (s.ClientSide || s.Previous != nil) }

// lastManifest is what a three-way merge takes as applied last, or nil.
func (c *Comparison) lastManifest() (last map[string]any) {
	switch {
	case !c.ApplySemantics.threeWay():
		return nil
	case c.ApplySemantics.Previous != nil:
		last = runtime.DeepCopyJSON(c.ApplySemantics.Previous)
	case kjson.Unmarshal([]byte(annotation(c.live.Root, LastApplied)), &last) != nil || last == nil:
		return nil
	}
	normalize(last, c.Key, c.Type, c.shape)
	return last
}

// sentNulls locates the manifest's nulls, if the controller's apply clears a field with them. It must run before
// normalize drops them. The merge patch of a custom resource has only the nulls of what the last manifest had.
func (c *Comparison) sentNulls() (locations [][]any) {
	if c.shape.BuiltIn() == "" || c.ApplySemantics == nil || !c.ApplySemantics.threeWay() && !c.ApplySemantics.SendsNulls {
		return nil
	}
	var walk func(content any, location []any)
	walk = func(content any, location []any) {
		switch content := content.(type) {
		case nil:
			locations = append(locations, slices.Clone(location))
		case map[string]any:
			for name, value := range content {
				walk(value, append(location, name))
			}
		case []any:
			for i, item := range content {
				walk(item, append(location, i))
			}
		}
	}
	walk(c.Desired, nil)
	return locations
}

// removals are the parts of the manifests that make a controller remove a field.
type removals struct {
	last  map[string]any
	nulls map[fields.ID]bool
}

func (c *Comparison) removals(nulls [][]any) removals {
	r := removals{c.lastManifest(), map[fields.ID]bool{}}
	for _, location := range nulls {
		r.nulls[fields.IDOf(c.shape.PathTo(c.Desired, location))] = true
	}
	// Each controller puts annotations of its own in that null's place.
	delete(r.nulls, fields.IDOf(fields.Named("metadata", "annotations")))
	return r
}

// removedByController returns the live fields that the controller's next apply removes, whoever owns them.
func (c *Comparison) removedByController(r removals) *fieldpath.Set {
	taken := fieldpath.NewSet()
	if c.ApplySemantics == nil {
		return taken
	}
	if c.ApplySemantics.ClientSide && r.last != nil {
		taken.Insert(lastAppliedPath)
	}
	replacesLists := c.ApplySemantics.ClientSide && c.shape.BuiltIn() == ""
	for _, node := range slices.Concat(c.live.Leaves, c.live.Branches) {
		isItem := node.Path[len(node.Path)-1].FieldName == nil
		if node.Empty() || (!isItem && c.live.Leaf(node.ID) == nil) || fields.Has(c.desired.Root, node.Path) {
			continue
		}
		if c.droppedSince(r.last, node.Path) || c.clearedByNull(r, node) ||
			(replacesLists && c.inDeclaredList(node.Path)) || (c.ApplySemantics.StripsKubectl && c.ownedOnlyByKubectl(node.Path)) {
			taken.Insert(node.Path)
		}
	}
	return taken
}

// clearedByNull reports whether a null in the manifest removes what someone else has set. A patch removes all that is
// beneath the null. A server-side apply removes only a value that is owned whole.
func (c *Comparison) clearedByNull(r removals, node *fields.Node) bool {
	cleared := r.nulls[node.ID] || c.ApplySemantics.threeWay() && slices.ContainsFunc(node.ID.Ancestors(), func(id fields.ID) bool { return r.nulls[id] })
	// The server fills in defaults and allocated values again, and credits them to the controller.
	return cleared && !node.IsDefault() && !c.isAllocated(node.Path) && slices.ContainsFunc(c.claims.On(node.Path), func(claim *fields.Claim) bool {
		return claim.Manager != c.Manager && !c.clientSide(claim)
	})
}

// mergeAtomicMaps keeps in c.base the keys that were added to an atomic map, such as a Service's selector, and returns
// them. Only a server-side apply replaces such a map. A patch merges it by key.
func (c *Comparison) mergeAtomicMaps(r removals) (added []Field) {
	if !c.ApplySemantics.threeWay() {
		return nil
	}
	var merge func(leaf *fields.Node, path fields.Path, wanted, live any)
	merge = func(leaf *fields.Node, path fields.Path, wanted, live any) {
		into, isMap := wanted.(map[string]any)
		entries, _ := live.(map[string]any)
		for name, value := range entries {
			entry := fields.Field(path, name)
			if inner, has := into[name]; has {
				merge(leaf, entry, inner, value)
			} else if id := fields.IDOf(entry); isMap && !r.nulls[id] && !fields.Has(r.last, entry) {
				into[name] = runtime.DeepCopyJSONValue(value)
				added = append(added, Field{Path: entry, ID: id, Live: value, Owners: c.writers(leaf.Path), Fate: Stay})
			}
		}
	}
	for _, leaf := range c.desired.Leaves {
		live := c.live.Leaf(leaf.ID)
		if _, isMap := leaf.Value.(map[string]any); isMap && live != nil && !c.patchReplaces(leaf.Path) {
			wanted, _ := fields.Get(c.base, leaf.Path)
			merge(leaf, leaf.Path, wanted, fields.Canonical(live.Value, live.Shape))
		}
	}
	return added
}

// patchReplaces reports whether a patch replaces a map whole: as part of a custom resource's list, or by its patch strategy.
func (c *Comparison) patchReplaces(path fields.Path) bool {
	if c.shape.BuiltIn() == "" {
		return c.ApplySemantics.ClientSide && c.inDeclaredList(path)
	}
	return c.Key.Is("policy", "PodDisruptionBudget") && fields.LastName(path) == "selector"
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
		return claim.Subresource != "" || (!claim.ByKubectl() && claim.Manager != "before-first-apply")
	})
}
