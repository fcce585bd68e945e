package prune

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Turn is a set of deletions that are made together. Its objects must be gone before the next turn begins.
type Turn struct {
	// Last marks the objects with PruneLast.
	Last bool
	Wave int
	// Operated marks custom resources and the like. They go before the rest of their wave, which may hold the operator that finalizes them.
	Operated bool
}

// Compare orders turns: by reverse wave, and those with PruneLast after all others.
func (t Turn) Compare(other Turn) int {
	after := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	return cmp.Or(after(t.Last)-after(other.Last), cmp.Compare(other.Wave, t.Wave), after(other.Operated)-after(t.Operated))
}

// Doomed is a live object that is to be deleted, or is being deleted.
type Doomed struct {
	Live *cluster.Object
	Wave int
	Last bool
}

// Turns gives each object its turn. None goes before an object that it holds or that needs it. Otherwise a
// Namespace would take its objects along out of turn, and a claim would wait for ever for a Deployment that goes later.
func Turns(objects []Doomed) map[cluster.Key]Turn {
	turns, lives := make(map[cluster.Key]Turn, len(objects)), make(map[cluster.Key]*cluster.Object, len(objects))
	definitions, distinct := map[string][]cluster.Key{}, map[Turn]bool{}
	for _, o := range objects {
		key := o.Live.Key
		turns[key], lives[key] = Turn{Last: o.Last, Wave: o.Wave, Operated: desired.Operated(key)}, o.Live
		if distinct[turns[key]] = true; key.GroupKind() == kinds.CRD {
			_, group, _ := strings.Cut(key.Name, ".")
			definitions[group] = append(definitions[group], key)
		}
	}
	if len(distinct) < 2 {
		return turns
	}
	var postponeNeeds func(user cluster.Key)
	postponeNeeds = func(user cluster.Key) {
		earliest := Turn{Last: turns[user].Last, Wave: turns[user].Wave}
		for _, needed := range slices.Concat(desired.Needs(user, lives[user].JSON), definitions[user.Group], []cluster.Key{kinds.Namespace.Key("", user.Namespace)}) {
			if turn, doomed := turns[needed]; doomed && turn.Compare(earliest) < 0 {
				turns[needed] = earliest
				postponeNeeds(needed)
			}
		}
	}
	for _, o := range objects {
		postponeNeeds(o.Live.Key)
	}
	return turns
}

// BeingDeleted describes an object that has been deleted and still exists, with what keeps it.
func BeingDeleted(live *cluster.Object) string {
	var metadata struct{ Finalizers []string }
	if cluster.DecodeMetadata(live.JSON, &metadata) != nil || len(metadata.Finalizers) == 0 {
		return "being deleted"
	}
	return "being deleted, but kept by the finalizer " + strings.Join(metadata.Finalizers, " and ")
}
