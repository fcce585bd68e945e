package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/blockers"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// mostEvidence bounds the lines of a cause that stops many workloads, such as a Node.
const mostEvidence = 20

// merge makes one finding of those that have the same root cause. It keeps the path of the most harmful.
func merge(found []api.Finding) (merged []api.Finding) {
	type root struct {
		reason  api.Reason
		object  cluster.Key
		message string
	}
	at := map[root]int{}
	slices.SortStableFunc(found, func(a, b api.Finding) int { return cmp.Compare(b.Harm, a.Harm) })
	for _, f := range found {
		i, known := at[root{f.Reason, f.Object, f.Message}]
		if !known {
			at[root{f.Reason, f.Object, f.Message}], merged = len(merged), append(merged, f)
			continue
		}
		into := &merged[i]
		into.Since, into.Apps, into.Evidence = earliest(into.Since, f.Since), union(into.Apps, f.Apps...), union(into.Evidence, f.Evidence...)
		into.Related, into.Offers = union(into.Related, slices.Concat(f.Path, f.Related)...), append(into.Offers, f.Offers...)
	}
	for i := range merged {
		f := &merged[i]
		f.Related = slices.DeleteFunc(f.Related, func(key cluster.Key) bool { return slices.Contains(f.Path, key) })
		if more := len(f.Evidence) - mostEvidence; more > 1 {
			f.Evidence = append(f.Evidence[:mostEvidence], "["+text.Count(more, "line")+" left out]")
		}
	}
	return merged
}

// Join puts the findings of whole apps beside those of objects, with the most harmful first. It leaves out those that
// only repeat an object's: a sync that timed out on a crashing workload, or the apps that wait for that workload's app.
// It changes neither list.
func Join(ofObjects, ofApps []api.Finding) []api.Finding {
	joined := slices.Clone(ofObjects)
	rank(joined)
	for _, f := range ofApps {
		if i := slices.IndexFunc(joined[:len(ofObjects)], func(cause api.Finding) bool { return explains(cause, f) }); i >= 0 {
			joined[i].Apps = union(slices.Clip(joined[i].Apps), f.Apps...)
		} else if f.Harm > 0 {
			joined = append(joined, f)
		}
	}
	rank(joined)
	return joined
}

func explains(cause, f api.Finding) bool {
	whole := f.Object == cluster.Key{}
	switch {
	case len(f.Apps) == 0 || !slices.Contains(cause.Apps, f.Apps[0]):
		return false
	case !whole && !slices.Contains(cause.Path, f.Object) && !slices.Contains(cause.Related, f.Object):
		return false
	case f.Reason == api.ReasonDependency:
		return whole
	// A controller's failure to create Pods is a problem of the apply phase too, in the same words.
	case f.Reason == api.Reason(fault.Quota), f.Reason == api.Reason(fault.Admission), f.Reason == api.Reason(fault.Validation):
		return slices.ContainsFunc(cause.Evidence, func(line string) bool {
			return strings.Contains(line, strings.TrimSuffix(refusedPod.ReplaceAllString(f.Message, ""), "…"))
		})
	}
	return blockers.IsSymptom(f)
}

// rank puts the most harmful first, and among equals those that hurt the most apps.
func rank(found []api.Finding) {
	slices.SortStableFunc(found, func(a, b api.Finding) int {
		return cmp.Or(cmp.Compare(b.Harm, a.Harm), cmp.Compare(len(b.Apps), len(a.Apps)), a.Object.Compare(b.Object))
	})
}
