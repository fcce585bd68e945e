package prune

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// A commit that drops an object from one app and breaks another app may be a move between the two.
// Pruning the object then would delete what the other app is about to take over.

// Neighbour is another app that this process was given as a target.
type Neighbour struct {
	ID      api.AppID
	Sources []sources.Source
	// HasChildren says that it defines other apps.
	HasChildren bool
	// ReadProblem is why its last read failed.
	ReadProblem *fault.Error
	// Unseen is its newest render, if it does not watch that render's objects yet.
	Unseen *desired.Render
}

// Transfer describes an object that an app has dropped, and the apps to which it may have moved.
type Transfer struct {
	Key cluster.Key
	// App, Sources and Origin describe the app that has dropped the object.
	App     api.AppID
	Sources []sources.Source
	Origin  string
	// FailingOrigins are the targets and parents whose apps cannot be loaded, each with its generators' repositories.
	FailingOrigins map[string][]sources.Source
	Neighbours     []Neighbour
}

// PendingTransfer says why it cannot be known yet whether an object has moved to another app. It gives "" if it can.
func PendingTransfer(t Transfer) string {
	related := func(theirs sources.Source) bool {
		return slices.ContainsFunc(t.Sources, func(ours sources.Source) bool {
			return ours.RepoURL == theirs.RepoURL || (sources.IsLocal(ours) && sources.IsLocal(theirs))
		})
	}
	for _, origin := range slices.Sorted(maps.Keys(t.FailingOrigins)) {
		if origin == t.Origin || slices.ContainsFunc(t.FailingOrigins[origin], related) {
			return "the apps of the " + origin + ", to which it may have moved, cannot be loaded"
		}
	}
	for _, other := range t.Neighbours {
		sameNamespace := other.ID.Context == t.App.Context && other.ID.Namespace == cmp.Or(t.Key.Namespace, t.App.Namespace)
		// A parent's new children may be for any namespace.
		possible := (other.HasChildren && other.failsToRender()) || (sameNamespace && other.mayRender(t.Key))
		if possible && slices.ContainsFunc(other.Sources, related) {
			return "the app " + other.ID.String() + ", to which it may have moved, does not render"
		}
	}
	return ""
}

func (n Neighbour) failsToRender() bool {
	return n.ReadProblem != nil && n.ReadProblem.Cause == fault.Render
}

func (n Neighbour) mayRender(key cluster.Key) bool {
	if n.ReadProblem != nil {
		return n.failsToRender()
	}
	return n.Unseen != nil && slices.ContainsFunc(n.Unseen.Rendered.Objects, func(object *sources.Object) bool {
		return object.Kind == key.Kind && object.Name == key.Name
	})
}
