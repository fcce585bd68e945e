package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// A commit that drops an object from one app and breaks another may be a move between the two.

// doubtOfMove says what hides the app that an object may have moved to, or "" if nothing does.
func (a *app) doubtOfMove(b basis, key ObjectID) string {
	related := func(theirs sources.Source) bool {
		return slices.ContainsFunc(b.def.Sources, func(ours sources.Source) bool {
			return ours.RepoURL == theirs.RepoURL || (sources.IsLocal(ours) && sources.IsLocal(theirs))
		})
	}
	if origin := a.engine.stalledOrigin(a.originName(), related); origin != "" {
		return "the apps of the " + origin + ", to which it may have moved, cannot be loaded"
	}
	for _, other := range a.engine.allApps() {
		if other == a {
			continue
		}
		neighbour := other.site == a.site && other.id.Namespace == cmp.Or(key.Namespace, a.id.Namespace)
		other.mu.Lock()
		// A parent's new children may be for any namespace.
		brokenParent := other.stopChildren != nil && other.failsToRender()
		possible := other.from.own && (brokenParent || (neighbour && other.mayComeToRender(key))) && slices.ContainsFunc(other.def.Sources, related)
		other.mu.Unlock()
		if possible {
			return "the app " + other.id.String() + ", to which it may have moved, does not render"
		}
	}
	return ""
}

// failsToRender is called with mu held.
func (a *app) failsToRender() bool {
	return a.readProblem != nil && a.readProblem.Cause == fault.Render
}

// mayComeToRender reports whether the app's render fails, or has an object that the app does not follow yet. The caller holds mu.
func (a *app) mayComeToRender(key ObjectID) bool {
	if a.readProblem != nil {
		return a.failsToRender()
	}
	followed := a.desired != nil && a.desired.rendering == a.rendering && a.stored.tracked
	return a.rendering != nil && !followed && slices.ContainsFunc(a.rendering.rendered.Objects, func(object *sources.Object) bool {
		return object.Kind == key.Kind && object.Name == key.Name
	})
}

// setStalled notes whether an origin's apps stay as they were because its definitions, or these sets, fail.
func (e *Engine) setStalled(from origin, sets []*definition.Set, stalled bool) {
	var repositories []sources.Source
	for _, set := range sets {
		repositories = append(repositories, set.Repositories()...)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if delete(e.stalled, from.name); stalled && from.own {
		e.stalled[from.name] = repositories
	}
}

// stalledOrigin returns an app's own origin if that is stalled, or else one that generates from a related repository.
func (e *Engine) stalledOrigin(own string, related func(sources.Source) bool) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(e.stalled)) {
		if name == own || slices.ContainsFunc(e.stalled[name], related) {
			return name
		}
	}
	return ""
}
