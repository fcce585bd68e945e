package prune

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// HoldsObjects reports whether deleting an object deletes others with it, as with a Namespace or a CRD.
func HoldsObjects(key cluster.Key) bool {
	return key.Is("", "Namespace") || key.GroupKind() == kinds.CRD
}

// AlwaysHoldsData reports whether deleting any object of this kind loses what cannot be rendered again.
func AlwaysHoldsData(key cluster.Key) bool {
	return HoldsObjects(key) || key.GroupKind() == kinds.Claim
}

// HoldsData reports whether deleting this object may lose data. That is so for the kinds of AlwaysHoldsData, for a
// PersistentVolume, and for a StatefulSet whose claims are deleted with it.
func HoldsData(live *cluster.Object) bool {
	if live.Key.Is("apps", "StatefulSet") {
		retention, _ := fields.Get(live.Content(), fields.Named("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"))
		return retention == "Delete"
	}
	return AlwaysHoldsData(live.Key) || live.Key.Is("", "PersistentVolume")
}
