package prune

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// A commit that drops an object from one app and breaks another app may be a move between the two.
// Pruning the object then would delete what the other app is about to take over.

// Neighbour is another app that this process was given as a target.
type Neighbour struct {
	ID         api.AppID
	Definition *definition.App
	// HasChildren says that it defines other apps. NeverRendered says that this process cannot know that.
	HasChildren, NeverRendered bool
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
	// FailingOrigins are the targets and parents with an app that cannot be defined or placed.
	// Each has the repositories from which its missing apps would come, or none if they may come from any.
	FailingOrigins map[string][]sources.Source
	Neighbours     []Neighbour
}

// PendingTransfer says why it cannot be known yet whether an object has moved to another app. It gives "" if it can.
func PendingTransfer(t Transfer) string {
	for _, origin := range slices.Sorted(maps.Keys(t.FailingOrigins)) {
		if repositories := t.FailingOrigins[origin]; len(repositories) == 0 || origin == t.Origin || t.sharesRepository(repositories) {
			return "the apps of the " + origin + ", to which it may have moved, cannot be loaded"
		}
	}
	for _, other := range t.Neighbours {
		if (other.ReadProblem != nil && t.mayHide(other)) || t.unseenIn(other) {
			return "the app " + other.ID.String() + ", to which it may have moved, does not render"
		}
	}
	return ""
}

// mayHide reports whether the object could be in an app that fails to render, or in one of its children.
func (t Transfer) mayHide(n Neighbour) bool {
	sameCluster := n.ID.Context == t.App.Context
	switch {
	case n.HasChildren, n.NeverRendered && n.ID.Namespace == n.Definition.Namespace:
		// A parent's children may be for any place. By custom, its destination is the namespace that has the Applications.
		return true
	case sameCluster && (n.ID.Namespace == t.Key.Namespace || n.ID.Namespace == t.App.Namespace):
		return true
	case !sameCluster && (!n.NeverRendered || n.ReadProblem.Phase == fault.Observe):
		// A cluster that is down holds up no other.
		return false
	}
	return (n.NeverRendered && n.Definition.Bare && slices.ContainsFunc(n.Definition.Sources, sources.IsLocal)) || t.sharesRepository(n.Definition.Sources)
}

func (t Transfer) sharesRepository(others []sources.Source) bool {
	spelt := func(s sources.Source) string {
		return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(s.RepoURL), "/"), ".git")
	}
	return slices.ContainsFunc(others, func(theirs sources.Source) bool {
		return slices.ContainsFunc(t.Sources, func(ours sources.Source) bool {
			return spelt(ours) == spelt(theirs) || (sources.IsLocal(ours) && sources.IsLocal(theirs))
		})
	})
}

// unseenIn reports whether the object is in a render that its app has not taken in.
func (t Transfer) unseenIn(n Neighbour) bool {
	return n.Unseen != nil && n.ID.Context == t.App.Context && slices.ContainsFunc(n.Unseen.Rendered.Objects, func(object *sources.Object) bool {
		return object.Kind == t.Key.Kind && object.Name == t.Key.Name && (t.Key.Namespace == "" || t.Key.Namespace == cmp.Or(object.Namespace, n.ID.Namespace))
	})
}
