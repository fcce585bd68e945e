package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/text"
)

// failover is how long an operator may take to give a role's label to another Pod.
const failover = time.Minute

// selectorOf is empty for a Service whose endpoints do not come from Pods.
func selectorOf(service *Object) map[string]string {
	if service.Service.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return service.Service.Selector
}

// pathTo leads to a Service from a route in front of it.
func (e *exam) pathTo(service cluster.Key) []cluster.Key {
	routes := keysOf(e.backed[service])
	return append(routes[:min(1, len(routes))], service)
}

func (e *exam) examineService(service *Object) {
	selector, namespace := selectorOf(service), service.Key.Namespace
	if len(selector) == 0 || service.Deletion != nil || !e.list(kinds.Pod, namespace).known {
		return
	}
	var f *api.Finding
	if pods := e.spaces[namespace].selected(selector); len(pods) > 0 {
		f = e.unknownPort(service, pods)
	} else {
		f = e.selectsNothing(service)
	}
	if f != nil {
		f.Reason, f.Object, f.Path = api.ReasonNoEndpoints, service.Key, e.pathTo(service.Key)
		f.Apps = e.trafficApps(slices.Concat([]cluster.Key{service.Key}, keysOf(e.backed[service.Key]), f.Related)...)
		e.report(*f)
	}
}

// unknownPort finds a named targetPort that no Pod has. A spare one, such as that of metrics which are switched off, is no fault.
func (e *exam) unknownPort(service *Object, pods []*Object) *api.Finding {
	var unknown []corev1.ServicePort
	for _, port := range service.Service.Ports {
		has := func(pod *Object) bool { return slices.Contains(pod.Pod.Ports, port.TargetPort.StrVal) }
		if port.TargetPort.Type == intstr.String && !slices.ContainsFunc(pods, has) {
			unknown = append(unknown, port)
		}
	}
	all := len(unknown) == len(service.Service.Ports)
	i := slices.IndexFunc(unknown, func(port corev1.ServicePort) bool { return all || e.routedTo(service, port) })
	if i < 0 {
		return nil
	}
	name, g := unknown[i].TargetPort.StrVal, e.spaces[service.Key.Namespace].byPod[pods[0]]
	since := latest(service.Changed, slices.MinFunc(pods, func(a, b *Object) int { return a.Created.Compare(b.Created) }).Created)
	rollingOut := g.object != nil && g.object.Workload != nil && slices.Contains(g.object.Workload.Ports, name)
	if rollingOut || !e.lasted(since, Settling) {
		return nil
	}
	return &api.Finding{
		Harm: api.HarmDown, Since: since, Related: []cluster.Key{g.key},
		Message: fmt.Sprintf("%s has no endpoints on port %d: no Pod has a port named %s", api.KindAndName(service.Key), unknown[i].Port, name),
		Evidence: []string{
			"targetPort: " + name, fmt.Sprintf("ports of %s: %s", api.KindAndName(g.key), cmp.Or(strings.Join(pods[0].Pod.Ports, ", "), "none")),
		},
		Remedy: "Correct the Service's targetPort, or the name of the container's port.",
	}
}

func (e *exam) routedTo(service *Object, port corev1.ServicePort) bool {
	return slices.ContainsFunc(e.backed[service.Key], func(route *Object) bool {
		return slices.ContainsFunc(route.Route.Backends, func(b Backend) bool { return b.Service == service.Key && b.means(port) })
	})
}

// selectsNothing tells a wrong selector from a Service that is rightly empty. It is a fault only if no workload would
// make such Pods, and something shows that the Service is needed: a route in front of it, or a workload that it is meant for.
func (e *exam) selectsNothing(service *Object) *api.Finding {
	selector, s := service.Service.Selector, e.spaces[service.Key.Namespace]
	if slices.ContainsFunc(s.groups, func(g *group) bool { return wouldSelect(selector, g.object) }) {
		return nil
	}
	name := api.KindAndName(service.Key)
	f := &api.Finding{Harm: api.HarmDown, Evidence: []string{"selector: " + labels.Set(selector).String()}}
	if absent := e.absentWorkload(service); absent != nil {
		if e.onItsWay(absent.Key) {
			return nil
		}
		f.Message = fmt.Sprintf("%s has no endpoints: %s does not exist", name, api.KindAndName(absent.Key))
		f.Related, f.Remedy = []cluster.Key{absent.Key}, "Sync the app, whose source has it."
		return e.confirmEmpty(service, f, Settling)
	}
	near, meant := e.nearest(service)
	if !meant && len(e.backed[service.Key]) == 0 {
		return nil
	}
	grace := Settling
	f.Message, f.Remedy = name+" has no endpoints: its selector matches no Pod", "Correct the selector, or the labels of the Pod template."
	if near == nil {
		f.Evidence, f.Remedy = append(f.Evidence, "no Pod in the namespace has labels like these"), "Start its workload, correct the selector, or remove the route."
		return e.confirmEmpty(service, f, grace)
	}
	if near.lacksRole {
		// Its Pods' own trouble is the cause, or they are still starting.
		if near.working() == 0 {
			return nil
		}
		if near.takesRoles {
			grace, f.Remedy = failover, "Find out why no Pod gets that label: the log of its operator may say."
		}
	}
	f.Related = []cluster.Key{near.key}
	f.Message = fmt.Sprintf("%s has no endpoints: it selects %s, but the Pods of %s have %s", name, near.wants, api.KindAndName(near.key), near.has)
	f.Evidence = append(f.Evidence, fmt.Sprintf("nearest:  %s (%s)", labels.Set(withoutAddedLabels(near.labels)), api.KindAndName(near.key)))
	return e.confirmEmpty(service, f, grace)
}

// confirmEmpty asks what was not worth a request until now: the endpoints, and the workloads that no app has.
func (e *exam) confirmEmpty(service *Object, f *api.Finding, grace time.Duration) *api.Finding {
	namespace := service.Key.Namespace
	if len(e.trafficApps(slices.Concat([]cluster.Key{service.Key}, keysOf(e.backed[service.Key]), f.Related)...)) == 0 || !e.lasted(service.Created, grace) {
		return nil
	}
	for _, kind := range rollingKinds {
		others := e.list(kind, namespace)
		if !others.known || slices.ContainsFunc(others.objects, func(w *Object) bool { return wouldSelect(service.Service.Selector, w) }) {
			return nil
		}
	}
	// Without the slices, the selector and the Pods are proof enough.
	endpoints, _ := e.cluster.List(sliceKind, namespace)
	for _, slice := range endpoints {
		if slice.Labels[discoveryv1.LabelServiceName] != service.Key.Name {
			continue
		}
		if slice.Slice.Ready {
			return nil
		}
		f.Since = latest(f.Since, slice.Changed)
	}
	if f.Since = cmp.Or(f.Since, service.Changed); !e.lasted(f.Since, grace) {
		return nil
	}
	return f
}

func (e *exam) absentWorkload(service *Object) (found *Object) {
	for key, absent := range e.absent {
		if key.Namespace == service.Key.Namespace && wouldSelect(service.Service.Selector, absent.Object) && (found == nil || key.Compare(found.Key) < 0) {
			found = absent.Object
		}
	}
	return found
}

// candidate is a workload beside a selector that does not match it.
type candidate struct {
	*group
	labels map[string]string
	ports  []string
	// same counts the labels that match, and alike those that look like a slip. wants and has describe all that do not match.
	same, alike int
	wants, has  string
	// lacksRole says that all which differs is absent from its template, as a label is that an operator sets.
	// takesRoles says that one of its Pods has such a label with another value.
	lacksRole, takesRoles bool
}

func candidateOf(g *group, selector map[string]string) *candidate {
	c, active := &candidate{group: g, lacksRole: true}, g.active()
	var template map[string]string
	if g.object != nil && g.object.Workload != nil {
		template = g.object.Workload.Labels
		c.labels, c.ports = template, g.object.Workload.Ports
	}
	if len(active) > 0 {
		c.labels, c.ports = active[len(active)-1].Labels, active[len(active)-1].Pod.Ports
	}
	var wants, has []string
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		value, labelled := c.labels[key]
		if labelled && value == selector[key] {
			c.same++
			continue
		}
		_, fixed := template[key]
		c.lacksRole, c.takesRoles = c.lacksRole && !fixed && template != nil, c.takesRoles || labelled && !fixed && template != nil
		if wants = append(wants, key+"="+selector[key]); labelled {
			has = append(has, key+"="+value)
		} else {
			has = append(has, "no label "+key)
		}
		if labelled && resembles(selector[key], value) || !labelled && slices.Contains(slices.Collect(maps.Values(c.labels)), selector[key]) {
			c.alike++
		}
	}
	c.wants, c.has, c.lacksRole = strings.Join(wants, ","), strings.Join(has, " and "), c.lacksRole && c.same > 0
	return c
}

// resembles holds for a misspelling, and for a name with a suffix such as "-v2".
func resembles(a, b string) bool {
	return a != "" && b != "" && (text.Nearest(a, []string{b}) != "" || strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// nearest finds the workload whose labels come closest to a Service's selector, and says whether the Service is meant for it.
func (e *exam) nearest(service *Object) (best *candidate, meant bool) {
	var bestRank []int
	for _, g := range e.spaces[service.Key.Namespace].groups {
		if g.batch() || len(g.active()) == 0 {
			continue
		}
		c := candidateOf(g, service.Service.Selector)
		isMeant := e.meantFor(service, c)
		rank := []int{one(isMeant), one(g.key.Name == service.Key.Name), c.same + c.alike, c.same}
		if (isMeant || c.same+c.alike > 0) && slices.Compare(rank, bestRank) > 0 {
			best, bestRank, meant = c, rank, isMeant
		}
	}
	return best, meant
}

// meantFor holds for a workload with the Service's name. It also holds for one of the Service's app that no Service
// selects, if it listens on the Service's port, or declares no port and has nearly the selector's labels.
func (e *exam) meantFor(service *Object, c *candidate) bool {
	held, own := e.owned[c.key]
	switch {
	// An operator's Services for its standbys are empty while there are none.
	case !own, service.Owner.Name != "":
		return false
	case c.key.Name == service.Key.Name:
		return true
	case c.takesRoles, !slices.Contains(e.trafficApps(service.Key), held.app.ID):
		return false
	}
	fits := c.alike > 0 && c.same+c.alike == len(service.Service.Selector)
	if len(c.ports) > 0 {
		fits = slices.ContainsFunc(service.Service.Ports, func(port corev1.ServicePort) bool { return slices.Contains(c.ports, port.TargetPort.String()) })
	}
	return fits && c.selectedBy == nil
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
