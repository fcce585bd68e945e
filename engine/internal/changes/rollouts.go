package changes

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Revision is a ReplicaSet or a ControllerRevision: one Pod template that a workload has had.
type Revision struct {
	Object   *cluster.Object
	Workload cluster.Key
	// numbers are those of the rollouts that have used it, as far as it tells, the earliest first. A rollback uses it again under a new one.
	numbers []int64
	// written is when its controller last wrote it, other than its status.
	created, written time.Time
	// desired is how many replicas its Deployment asks for, as its annotation spells that.
	desired string
}

// RevisionOf reads a ReplicaSet's metadata, or a whole ControllerRevision. Its Workload is zero if it is no workload's revision.
func RevisionOf(object *cluster.Object) Revision {
	m := metadataOf(object)
	r := Revision{Object: object, created: m.CreationTimestamp, written: m.CreationTimestamp, desired: m.Annotations["deployment.kubernetes.io/desired-replicas"]}
	for _, entry := range m.ManagedFields {
		if entry.Subresource == "" && entry.Time.After(r.written) {
			r.written = entry.Time
		}
	}
	for spelt := range strings.SplitSeq(m.Annotations["deployment.kubernetes.io/revision-history"]+","+m.Annotations["deployment.kubernetes.io/revision"], ",") {
		if number, err := strconv.ParseInt(spelt, 10, 64); err == nil && r.isReplicaSet() {
			r.numbers = append(r.numbers, number)
		}
	}
	var controllerRevision struct{ Revision int64 }
	if !r.isReplicaSet() && object.Decode(&controllerRevision) == nil && controllerRevision.Revision > 0 {
		r.numbers = []int64{controllerRevision.Revision}
	}
	if owner := m.controller(); owner != nil && len(r.numbers) > 0 {
		r.Workload = kinds.Key(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), object.Key.Namespace, owner.Name)
	}
	return r
}

func (r Revision) isReplicaSet() bool { return r.Object.Key.GroupKind() == kinds.ReplicaSet }

func (r Revision) newest() int64 { return r.numbers[len(r.numbers)-1] }

// Rollout is a workload's move from one revision to the next.
type Rollout struct {
	// From is nil if it is no longer kept.
	From, To *Revision
	edit     Edit
}

// Rollouts lists those of one workload that may have begun since a time, oldest first. Its first revision is its creation, and no rollout.
func Rollouts(revisions []Revision, since time.Time) (rollouts []Rollout) {
	byNumber := numbered(revisions)
	numbers := slices.Sorted(maps.Keys(byNumber))
	used := map[*Revision]bool{}
	var previous time.Time
	for i, number := range numbers {
		to := byNumber[number]
		e := Edit{Time: to.created, Object: to.Workload, action: api.Update, witness: revision}
		switch again := used[to] || to.created.Before(previous); {
		case !again:
		case !to.isReplicaSet() && number == to.newest():
			// Nothing but a rollback writes a ControllerRevision again.
			e.Time = to.written
		default:
			// Each scaling writes a ReplicaSet, so its last write only bounds the rollback.
			e.Time, e.undated, e.latest = previous, true, to.written
			if i+1 < len(numbers) && !used[byNumber[numbers[i+1]]] && byNumber[numbers[i+1]].created.After(previous) {
				e.latest = byNumber[numbers[i+1]].created
			}
		}
		used[to], previous = true, e.Time
		if number > 1 && e.mayBeSince(since) {
			rollouts = append(rollouts, Rollout{From: byNumber[number-1], To: to, edit: e})
		}
	}
	return rollouts
}

// numbered gives each rollout's revision. A ControllerRevision forgets its earlier numbers. So a number that is missing goes to
// the one that was there by then and has a later number now, if there is just one.
func numbered(revisions []Revision) map[int64]*Revision {
	byNumber := map[int64]*Revision{}
	for i := range revisions {
		for _, number := range revisions[i].numbers {
			byNumber[number] = &revisions[i]
		}
	}
	for _, next := range revisions {
		var candidates []*Revision
		for i, r := range revisions {
			if r.newest() > next.newest() && !r.created.After(next.created) {
				candidates = append(candidates, &revisions[i])
			}
		}
		if missing := next.newest() - 1; !next.isReplicaSet() && missing > 0 && byNumber[missing] == nil && len(candidates) == 1 {
			byNumber[missing] = candidates[0]
		}
	}
	return byNumber
}

// Begun is when the rollout began, or the earliest time at which it may have.
func (r Rollout) Begun() time.Time { return r.edit.Time }

// Edit compares the Pod templates in the whole objects of From and To. Either is nil if it cannot be had. shape is the workload's.
func (r Rollout) Edit(from, to *cluster.Object, shape fields.Shape) Edit {
	e := r.edit
	if from == nil || to == nil {
		e.note = "The Pod template before it is no longer kept, or was not read."
	} else {
		e.fields = between(templateOf(from), templateOf(to), shape)
	}
	return e
}

// templateOf gives a workload that has nothing but a revision's Pod template.
func templateOf(revision *cluster.Object) map[string]any {
	content := revision.Content()
	template, found := fields.Get(content, fields.Named("spec", "template"))
	if !found {
		template, _ = fields.Get(content, fields.Named("data", "spec", "template"))
	}
	workload := map[string]any{"spec": map[string]any{"template": template}}
	fields.Remove(workload, fields.Named("spec", "template", "$patch"))
	fields.Remove(workload, fields.Named("spec", "template", "metadata", "labels", "pod-template-hash"))
	return workload
}
