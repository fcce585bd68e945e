package prune

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
)

func terminating(s subject) (Answer, string) {
	if s.Live.Terminating {
		return Terminating, "is " + BeingDeleted(s.Live)
	}
	return 0, ""
}

func movedToAnotherApp(s subject) (Answer, string) {
	if s.RenderedBy != nil {
		return Leave, "has moved to the app " + s.RenderedBy.String() + ", whose next sync takes it over"
	}
	return 0, ""
}

func managedByController(s subject) (Answer, string) {
	if s.ManagedBy != "" {
		return Leave, "is not pruned, since " + s.ManagedBy + " manages it"
	}
	return 0, ""
}

// servedUnderAnotherGroup spares an object whose manifest has moved to another API group, such as an Event from v1 to
// events.k8s.io/v1. Both keys name one object, so deleting the old key would delete what the source still has.
func servedUnderAnotherGroup(s subject) (Answer, string) {
	switch {
	case s.Alias.Found:
		return Forget, ""
	case s.Alias.Unreadable != "":
		return Wait, "is not pruned while its namesake in " + s.Alias.Unreadable + " cannot be read"
	}
	return 0, ""
}

func asksToBeKept(s subject) (Answer, string) {
	switch {
	case s.options.Prune == definition.Never:
		return Keep, "is never pruned (Prune=false)"
	case s.annotations.HelmKeeps():
		return Keep, "is never pruned (helm.sh/resource-policy: keep)"
	}
	return 0, ""
}

func mayHaveMoved(s subject) (Answer, string) {
	if s.PendingTransfer != "" {
		return Wait, "is not pruned while " + s.PendingTransfer
	}
	return 0, ""
}

// adoptedByController guards an object that has gained an owner. For example, a SealedSecret replaces a Secret in the source and then owns it.
func adoptedByController(s subject) (Answer, string) {
	var metadata struct{ OwnerReferences []struct{ Kind, Name string } }
	if cluster.DecodeMetadata(s.Live.JSON, &metadata) != nil || len(metadata.OwnerReferences) == 0 {
		return 0, ""
	}
	owner := metadata.OwnerReferences[0]
	return Confirm, "now belongs to " + owner.Kind + "/" + owner.Name + ", and is pruned only on a person's yes"
}

// lookedUpByChart guards against a chart that renders an object only while it does not exist.
func lookedUpByChart(s subject) (Answer, string) {
	if s.LookedUp {
		return Confirm, "may be left out only because the chart finds it, and is pruned only on a person's yes"
	}
	return 0, ""
}

// lostToTheCluster guards an object that a chart renders only for some version, API or object of the cluster.
func lostToTheCluster(s subject) (Answer, string) {
	if s.Doubted {
		return Confirm, "may be left out only because the cluster has changed, which its chart looks at; it is pruned only on a person's yes"
	}
	return 0, ""
}

func needsConfirmation(s subject) (Answer, string) {
	if s.options.Prune == definition.Confirm || HoldsData(s.Live) {
		return Confirm, "is pruned only on a person's yes"
	}
	return 0, ""
}
