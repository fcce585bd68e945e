package external

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

var _ reconcile.SecretKeeper = followedOverlay{}

func (o overlay) SecretTexts() []string { return o.Confidential }

// Unapplied goes by the controller, which has the key. Argo CD judges each object, and Flux names only a revision.
func (o overlay) Unapplied(key cluster.Key, revision string) string {
	switch verdict := api.SyncStatus(o.Objects[key]); {
	case o.local:
	case verdict == api.OutOfSync:
		return o.controller.Product() + " says OutOfSync, which may be for its sealed values"
	case (verdict == "" || o.Lacks(revision)) && o.LastApplied != "" && o.LastApplied != revision:
		return o.controller.Product() + " has not applied this revision, whose sealed values may be new"
	}
	return ""
}
