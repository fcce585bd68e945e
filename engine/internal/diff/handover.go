package diff

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Handover ends an earlier deployment tool's claims on one object. It changes no value but that tool's own marks.
type Handover struct {
	Type  cluster.Type
	Shape fields.Shape
	Live  *cluster.Object
	// Retires picks the tool's claims.
	Retires func(*fields.Claim) bool
	// Marks are labels and annotations to remove.
	Marks []fields.Path
	// Heir is the manager that gets the fields of Manifests, which the tool has applied and Patch changes.
	// Its next apply then removes those that its own source lacks. The tool's claims on defaults just end:
	// an apply would drop those, the server might choose others, and Pods would restart.
	Heir      string
	Manifests []map[string]any
}

// Patch is a merge patch for this version of the object. It is nil if the tool has neither claims nor marks on it.
func (h Handover) Patch() (json.RawMessage, error) {
	claims, err := fields.ParseClaims(h.Live.JSON)
	if err != nil {
		return nil, err
	}
	live, patch := h.Live.Content(), map[string]any{}
	marks := slices.DeleteFunc(slices.Clone(h.Marks), func(mark fields.Path) bool { return !fields.Has(live, mark) })
	if len(marks) == 0 && !slices.ContainsFunc(claims, h.Retires) {
		return nil, nil
	}
	isHeirs := func(claim *fields.Claim) bool {
		return claim.Manager == h.Heir && claim.Applied() && claim.Subresource == ""
	}
	now := metav1.Now()
	heir := &fields.Claim{
		Manager: h.Heir, Operation: metav1.ManagedFieldsOperationApply, APIVersion: h.Type.APIVersion(), Time: &now,
		Fields: h.inherited(live, claims).Difference(fieldpath.NewSet(marks...)),
	}
	for _, earlier := range claims.Where(isHeirs) {
		heir.Fields = heir.Fields.Union(earlier.Fields)
	}
	entries, err := append(claims.Where(func(claim *fields.Claim) bool { return !h.Retires(claim) && !isHeirs(claim) }), heir).Entries()
	if err != nil {
		return nil, err
	}
	fields.Set(patch, managedFieldsPath, entries)
	fields.Set(patch, fields.ResourceVersion, h.Live.ResourceVersion)
	for _, mark := range marks {
		fields.Set(patch, mark, nil)
	}
	return json.Marshal(patch)
}

// inherited has the manifests' live fields, except those that someone else has taken from the tool.
func (h Handover) inherited(live map[string]any, claims fields.Claims) *fieldpath.Set {
	inherited := fieldpath.NewSet()
	for _, manifest := range h.Manifests {
		normalize(manifest, h.Live.Key, h.Type, h.Shape)
		tree := fields.Flatten(manifest, h.Shape, func(id fields.ID) bool { return IsPlumbing(id) || h.Type.HasStatus && id.Under(statusID) })
		for _, node := range slices.Concat(tree.Leaves, tree.Branches) {
			isItem := node.Path[len(node.Path)-1].FieldName == nil
			if !isItem && tree.Leaf(node.ID) == nil || !fields.Has(live, node.Path) || slices.Contains(allocated[h.Live.Key.Kind], fields.LastName(node.Path)) {
				continue
			}
			if owners := claims.On(node.Path); len(owners) == 0 && !node.Empty() || slices.ContainsFunc(owners, h.Retires) && (!node.Empty() || isEmptyAt(live, node.Path)) {
				inherited.Insert(node.Path)
			}
		}
	}
	return inherited
}

// isEmptyAt tells a section that means something by itself, such as emptyDir, from one that others have filled.
func isEmptyAt(object map[string]any, path fields.Path) bool {
	value, _ := fields.Get(object, path)
	entries, isMap := value.(map[string]any)
	return isMap && len(entries) == 0
}
