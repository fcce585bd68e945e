//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
)

// change is one entry of a kustomization that alters objects.
type change struct {
	field []manifest.Step
	// remove takes the entry away, without touching the lists of other copies.
	remove func(*types.Kustomization)
}

// changes lists a layer's entries in the order in which Kustomize applies them.
func (l *layer) changes() []change {
	type k = types.Kustomization
	single := func(field string, set bool, remove func(*k)) []change {
		if !set {
			return nil
		}
		return []change{{field: manifest.Fields(field), remove: remove}}
	}
	return slices.Concat(
		listed(l, "configMapGenerator", func(k *k) *[]types.ConfigMapArgs { return &k.ConfigMapGenerator }),
		listed(l, "secretGenerator", func(k *k) *[]types.SecretArgs { return &k.SecretGenerator }),
		listed(l, "generators", func(k *k) *[]string { return &k.Generators }),
		listed(l, "patchesStrategicMerge", func(k *k) *[]types.PatchStrategicMerge { return &k.PatchesStrategicMerge }),
		listed(l, "patches", func(k *k) *[]types.Patch { return &k.Patches }),
		single("namespace", l.Namespace != "", func(k *k) { k.Namespace = "" }),
		single("namePrefix", l.NamePrefix != "", func(k *k) { k.NamePrefix = "" }),
		single("nameSuffix", l.NameSuffix != "", func(k *k) { k.NameSuffix = "" }),
		listed(l, "labels", func(k *k) *[]types.Label { return &k.Labels }),
		single("commonLabels", len(l.CommonLabels) > 0, func(k *k) { k.CommonLabels = nil }),
		single("commonAnnotations", len(l.CommonAnnotations) > 0, func(k *k) { k.CommonAnnotations = nil }),
		listed(l, "patchesJson6902", func(k *k) *[]types.Patch { return &k.PatchesJson6902 }),
		listed(l, "replicas", func(k *k) *[]types.Replica { return &k.Replicas }),
		listed(l, "images", func(k *k) *[]types.Image { return &k.Images }),
		listed(l, "replacements", func(k *k) *[]types.ReplacementField { return &k.Replacements }),
		listed(l, "transformers", func(k *k) *[]string { return &k.Transformers }),
		listed(l, "vars", func(k *k) *[]types.Var { return &k.Vars }),
	)
}

func listed[T any](l *layer, field string, list func(*types.Kustomization) *[]T) []change {
	changes := make([]change, len(*list(&l.Kustomization)))
	for i := range changes {
		changes[i] = change{field: entry(field, i), remove: func(k *types.Kustomization) {
			*list(k) = slices.Delete(slices.Clone(*list(k)), i, i+1)
		}}
	}
	return changes
}
