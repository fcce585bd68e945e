package remediate

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Sourceless is a driver whose apps have no source. A playbook then ends with the live change.
type Sourceless interface{ HasNoSource() }

// otherWriters warns of what may undo a patch, apart from the app's own loop: the object's controller, and its autoscaler.
func otherWriters(ctx context.Context, cache *clustercache.Cache, p Prediction) (warnings []string) {
	switch owner := clustercache.ControllerOf(p.Live); {
	// A Pod's controller does not write it again, and a claim has none that would.
	case owner.Name == "", p.Live.Key.GroupKind() == kinds.Claim, p.Live.Key.GroupKind() == kinds.Pod && owner.Group == kinds.ReplicaSet.Group:
	default:
		warnings = append(warnings, api.KindAndName(owner)+" controls it, and may undo this. A change that is to last belongs there.")
	}
	if slices.ContainsFunc(p.Changes, func(change diff.Field) bool { return change.ID == fields.IDOf(specReplicas) }) {
		if autoscaler, _ := cache.Autoscaler(ctx, p.Live.Key); autoscaler.Key.Name != "" {
			warnings = append(warnings, autoscaler.String()+" scales it, and will undo the change of its replicas.")
		}
	}
	return warnings
}
