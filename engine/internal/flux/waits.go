package flux

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

const dependencyNotReady = "DependencyNotReady"

// quotedDependency matches the first unready one, which every version of the controllers names in its message.
var quotedDependency = regexp.MustCompile(`'([^'/ ]+)/([^'/ ]+)'`)

// awaited is the dependency for which a controller says that it holds a resource back.
func (r *resource) awaited(self cluster.Key) (_ cluster.Key, waits bool) {
	ready := r.Status.condition("Ready")
	named := quotedDependency.FindStringSubmatch(ready.Message)
	if r.Spec.Suspend || ready.Reason != dependencyNotReady || named == nil {
		return cluster.Key{}, false
	}
	return cluster.Key{Group: self.Group, Kind: self.Kind, Namespace: named[1], Name: named[2]}, true
}

// DependencyWait follows dependsOn to the first resource that does not itself wait. It is nil if this one does not wait.
func DependencyWait(object *cluster.Object, lookup foreign.Lookup) *api.Wait {
	if object.Key.Group != kustomizeGroup && object.Key.Group != helmGroup {
		return nil
	}
	r := decode(object.JSON)
	next, waits := r.awaited(object.Key)
	if !waits {
		return nil
	}
	wait := &api.Wait{Chain: []cluster.Key{object.Key}}
	for waits {
		last := r.Status.condition("Ready")
		circular := slices.Contains(wait.Chain, next)
		wait.Chain, wait.Message, wait.Since = append(wait.Chain, next), last.Message, last.LastTransitionTime
		if circular {
			wait.State = api.WaitCircular
			return wait
		}
		if r = readAwaited(wait, lookup); r == nil {
			return wait
		}
		next, waits = r.awaited(next)
	}
	switch ready := r.Status.condition("Ready"); {
	case r.Spec.Suspend:
		wait.State = api.WaitSuspended
	case ready.Status == "False" && !awaitsSource(ready):
		wait.State, wait.Message, wait.Since = api.WaitFailing, r.Status.failure(ready).Message, ready.LastTransitionTime
	default:
		wait.State = api.WaitBusy
		// A dependency that waits for its source has failed only if that has.
		if source := sourceWaitOf(wait.Root(), lookup); ready.Status == "False" && source != nil && source.State != api.WaitBusy {
			wait.State, wait.Message, wait.Since = api.WaitFailing, cmp.Or(source.Message, ready.Message), ready.LastTransitionTime
		}
	}
	return wait
}

var noArtifactYet = regexp.MustCompile(`(?i)source artifact not found|source is not ready`)

func awaitsSource(ready condition) bool {
	return ready.Reason == "SourceNotReady" || noArtifactYet.MatchString(ready.Message)
}

func sourceWaitOf(key cluster.Key, lookup foreign.Lookup) *api.Wait {
	object, _ := lookup(key)
	if object == nil {
		return nil
	}
	return SourceWait(Upstream(object, lookup), lookup)
}

// readAwaited reads the last object of a chain. If it cannot, it gives the wait its state and returns nil.
func readAwaited(wait *api.Wait, lookup foreign.Lookup) *resource {
	switch object, err := lookup(wait.Root()); {
	case err != nil:
		wait.State, wait.Message = api.WaitUnreadable, err.Error()
	case object == nil:
		wait.State = api.WaitAbsent
	default:
		return decode(object.JSON)
	}
	return nil
}

// SourceWait finds the deepest source in an Upstream tree that is not ready. It is nil if all are, or if the tree is.
func SourceWait(upstream *api.Node, lookup foreign.Lookup) *api.Wait {
	if upstream == nil {
		return nil
	}
	var below *api.Wait
	for _, child := range upstream.Children {
		if wait := SourceWait(child, lookup); wait != nil && (below == nil || below.State == api.WaitBusy) {
			below = wait
		}
	}
	key := upstream.ID
	if key.Group != sourceGroup {
		return below
	}
	if below != nil && below.State != api.WaitUnreadable {
		below.Chain = slices.Insert(below.Chain, 0, key)
		return below
	}
	wait := &api.Wait{Chain: []cluster.Key{key}}
	r := readAwaited(wait, lookup)
	if r == nil {
		// helm-controller makes the HelmChart itself, a moment after the HelmRelease appears.
		if wait.State == api.WaitAbsent && key.Kind == "HelmChart" {
			wait.State = api.WaitBusy
		}
		return wait
	}
	ready := r.Status.condition("Ready")
	wait.Message, wait.Since = ready.Message, cmp.Or(ready.LastTransitionTime, r.Metadata.CreationTimestamp)
	switch {
	case ready.Status == "False":
		wait.State = api.WaitFailing
	// A HelmRepository for a registry is only an address, and never gets a status.
	case ready.Status == "" && r.Spec.Type == "oci":
		return nil
	case r.Spec.Suspend && ready.Status != "True":
		wait.State = api.WaitSuspended
	case ready.Status != "True":
		wait.State = api.WaitBusy
	case !r.Spec.Suspend && r.Status.ObservedGeneration < r.Metadata.Generation:
		wait.State, wait.Message, wait.Since = api.WaitBusy, "", r.Metadata.Changed()
	default:
		return nil
	}
	return wait
}
