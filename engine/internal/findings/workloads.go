package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/text"
)

// patient is a workload that may be in trouble, with those who would feel it.
type patient struct {
	*group
	// lineage ends with the workload. name is the object that stands for it: a CronJob for its Job, and else itself.
	lineage []cluster.Key
	name    cluster.Key
	// services select its Pods, or would. Those behind a route come first.
	services []*Object
	// front has those Services and their routes.
	front []cluster.Key
	// excused has the Pods that need not work, since their Node is coming or going.
	excused map[*Object]bool
}

func (p *patient) String() string { return api.KindAndName(p.name) }

// cause is what a rule says of a Pod or a workload. Its zero Object stands for the workload.
type cause struct {
	api.Finding
	// run is the one whose log belongs to the evidence. It is zero if there is none.
	run Run
	// recovered marks a Pod that works between its failures.
	recovered bool
}

// podRules have the deepest cause first. The first that speaks explains the Pod.
var podRules = []func(*exam, *patient, *Object) *cause{
	(*exam).badNode, (*exam).absentClaim, (*exam).unschedulable, (*exam).absentConfig, (*exam).unpullable, (*exam).crashing, (*exam).notSetUp,
}

// workloadRules speak of a workload none of whose Pods is explained.
var workloadRules = []func(*exam, *patient) *cause{(*exam).neverReady, (*exam).stalled, (*exam).lostNeed}

func (e *exam) examineWorkload(g *group) {
	if !e.suspicious(g) {
		return
	}
	p := e.admit(g)
	if len(e.appsOf(slices.Concat(p.lineage, p.front)...)) == 0 {
		return
	}
	causes := e.podCauses(p)
	// Pods that cannot be created are a fault of their own, whatever ails those that exist.
	if refusal := e.refused(p); refusal != nil {
		causes = append(causes, refusal)
	}
	for _, rule := range workloadRules {
		if len(causes) > 0 {
			break
		}
		if c := rule(e, p); c != nil {
			causes = append(causes, c)
		}
	}
	for _, c := range causes {
		e.report(e.complete(p, c))
	}
}

// suspicious is false for nearly every workload, which then costs no further request.
func (e *exam) suspicious(g *group) bool {
	troubled := func(pod *Object) bool {
		crashes := func(c Container) bool { return e.crash(&c) != nil }
		return !pod.Pod.Finished && (!pod.Pod.Ready || slices.ContainsFunc(pod.Pod.Containers, crashes))
	}
	if slices.ContainsFunc(g.pods, troubled) {
		return true
	}
	if g.object == nil {
		return false
	}
	return e.refusalOf(g) != "" || pastDeadline(g.object) || !g.batch() && g.working() < g.wanted() ||
		slices.ContainsFunc(g.object.Workload.Needs, func(n Need) bool { _, is := e.absent[n.key(g.key.Namespace)]; return is })
}

func (e *exam) admit(g *group) *patient {
	g.faulty, g.down = map[*Object]bool{}, map[*Object]bool{}
	p := &patient{group: g, lineage: e.lineage(g), name: g.key, excused: map[*Object]bool{}}
	if n := len(p.lineage); n > 1 && p.lineage[n-2].GroupKind() == cronJobKind {
		p.lineage = p.lineage[:n-1]
		p.name = p.lineage[n-2]
	}
	p.services = slices.Clone(g.selectedBy)
	// Without Pods, only its template tells which Services are its own.
	if len(g.active()) == 0 {
		for _, service := range e.list(serviceKind, g.key.Namespace).objects {
			if wouldSelect(selectorOf(service), g.object) {
				p.services = union(p.services, service)
			}
		}
	}
	slices.SortStableFunc(p.services, func(a, b *Object) int { return cmp.Compare(len(e.backed[b.Key]), len(e.backed[a.Key])) })
	for _, service := range p.services {
		p.front = union(append(p.front, service.Key), keysOf(e.backed[service.Key])...)
	}
	return p
}

// podCauses gives one cause for all the Pods that have the same.
func (e *exam) podCauses(p *patient) (causes []*cause) {
	for _, pod := range p.pods {
		for _, rule := range podRules {
			c := rule(e, p, pod)
			if c != nil {
				p.faulty[pod], p.down[pod] = true, !c.recovered
				if i := slices.IndexFunc(causes, func(known *cause) bool { return known.Reason == c.Reason && known.Object == c.Object }); i >= 0 {
					causes[i].Since = earliest(causes[i].Since, c.Since)
				} else {
					causes = append(causes, c)
				}
			}
			// Only its Node can be blamed for a Pod that has ended or is ending.
			if c != nil || p.excused[pod] || pod.Pod.Finished || pod.Deletion != nil {
				break
			}
		}
	}
	// The Pods that replace those of a bad Node often find no room, or wait for a volume that is attached there.
	node := slices.IndexFunc(causes, func(c *cause) bool { return c.Reason == api.ReasonNode })
	if waiting := slices.IndexFunc(causes, func(c *cause) bool { return c.Reason == api.ReasonUnschedulable }); node >= 0 && waiting >= 0 {
		causes[node].Evidence = append(causes[node].Evidence, causes[waiting].Message)
		causes = slices.Delete(causes, waiting, waiting+1)
	}
	return causes
}

// complete adds to a cause what all causes of a workload share.
func (e *exam) complete(p *patient, c *cause) api.Finding {
	f := c.Finding
	f.Object, f.Harm = cmp.Or(f.Object, p.name), max(f.Harm, p.harm())
	felt := p.front
	if f.Harm == api.HarmBlocked && len(e.appsOf(p.lineage...)) > 0 {
		felt = nil
	}
	f.Apps = e.appsOf(slices.Concat([]cluster.Key{f.Object}, p.lineage, felt)...)
	if len(p.services) > 0 {
		f.Path = e.pathTo(p.services[0].Key)
	}
	f.Path = union(append(f.Path, p.lineage...), f.Object)
	if !p.batch() && e.list(kinds.Pod, p.key.Namespace).known {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s, and asks for %d", p, text.Count(p.working(), "working Pod"), p.wanted()))
	}
	if c.run != (Run{}) {
		f.Evidence = append(f.Evidence, e.cluster.LastLines(c.run)...)
	}
	e.offerDeletion(p, &f)
	return f
}

// offerDeletion is for a StatefulSet whose template has changed, which never replaces a Pod that is not ready.
func (e *exam) offerDeletion(p *patient, f *api.Finding) {
	held, own := e.owned[p.key]
	if !own || p.key.GroupKind() != statefulSetKind || f.Reason == api.ReasonNode {
		return
	}
	outdated := func(pod *Object) bool { return pod.Labels[appsv1.StatefulSetRevisionLabel] != held.Workload.Revision }
	for _, pod := range p.active() {
		if !pod.Pod.Ready && held.Workload.Current && outdated(pod) {
			f.Remedy = "The template has changed since, but a StatefulSet does not replace a Pod that is not ready. Delete " + pod.Key.Name + "."
			f.Offers = []api.Offer{{Label: "Delete " + pod.Key.Name, Action: api.DeletePod{App: held.app.ID, Pod: pod.Key, UID: pod.UID}}}
			return
		}
	}
}

// unreadySince is when a Pod stopped being ready, or else when it was made.
func unreadySince(pod *Object) time.Time {
	return latest(pod.Created, conditionIn(pod.Conditions, corev1.PodReady).LastTransitionTime.Time)
}
