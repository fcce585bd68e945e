package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
)

func (b Backend) means(port corev1.ServicePort) bool {
	if b.Port.Type == intstr.String {
		return b.Port.StrVal == port.Name
	}
	return b.Port.IntVal == port.Port
}

func (e *exam) examineRoute(route *Object) {
	if route.Deletion != nil {
		return
	}
	concerned := []cluster.Key{route.Key}
	for _, backend := range route.Route.Backends {
		concerned = append(concerned, backend.Service)
	}
	apps := e.appsOf(route.Key)
	if apps == nil {
		apps = e.trafficApps(concerned...)
	}
	if apps == nil {
		return
	}
	report := func(f api.Finding) {
		f.Apps, f.Path = union(e.appsOf(f.Object), apps...), union([]cluster.Key{route.Key}, f.Object)
		e.report(f)
	}
	explained := false
	for _, backend := range route.Route.Backends {
		f, unresolved := e.absentBackend(route, backend)
		if explained = explained || unresolved; f != nil {
			report(*f)
		}
	}
	served := slices.ContainsFunc(route.Route.Parents, func(p Parent) bool {
		return conditionIn(p.Conditions, "Accepted").Status == "True" && conditionIn(p.Conditions, "ResolvedRefs").Status != "False"
	})
	for _, parent := range route.Route.Parents {
		if f := e.rejection(route, parent, explained); f != nil {
			if f.Harm = api.HarmDown; served {
				f.Harm = api.HarmReduced
			}
			report(*f)
		}
	}
}

// absentBackend finds a Service or port that does not exist. unresolved also holds while it is too early to say so.
func (e *exam) absentBackend(route *Object, backend Backend) (f *api.Finding, unresolved bool) {
	services := e.list(serviceKind, backend.Service.Namespace)
	service, sends := services.byName[backend.Service.Name], api.KindAndName(route.Key)+" sends traffic to "
	switch {
	case !services.known, service != nil && (service.Service.Type == corev1.ServiceTypeExternalName || slices.ContainsFunc(service.Service.Ports, backend.means)):
		return nil, false
	case service == nil:
		f = &missing(backend.Service, "", latest(route.Changed, e.absent[backend.Service].Since), sends+"it").Finding
		names := make([]string, len(services.objects))
		for i, other := range services.objects {
			names[i] = other.Key.Name
		}
		if near := text.Nearest(backend.Service.Name, names); near != "" {
			f.Evidence = append(f.Evidence, "the nearest name is Service/"+near)
		}
	default:
		var ports []string
		for _, port := range service.Service.Ports {
			ports = append(ports, strings.TrimSpace(fmt.Sprint(port.Port, " ", port.Name)))
		}
		f = &api.Finding{
			Reason: api.ReasonMissingReference, Object: service.Key, Since: latest(route.Changed, service.Changed),
			Message:  fmt.Sprintf("%s has no port %s", api.KindAndName(service.Key), &backend.Port),
			Evidence: []string{sends + "that port", "its ports: " + cmp.Or(strings.Join(ports, ", "), "none")},
			Remedy:   "Correct the port in the route, or in the Service.",
		}
	}
	if f.Harm = api.HarmDown; e.onItsWay(backend.Service) || !e.lasted(f.Since, Settling) {
		return nil, true
	}
	return f, true
}

// rejection reads a parent's answer. explained says that a backend is absent, which its controller reports too.
func (e *exam) rejection(route *Object, parent Parent, explained bool) *api.Finding {
	name := api.KindAndName(parent.Key)
	if parent.Section != "" {
		name += " (listener " + parent.Section + ")"
	}
	// No controller answers for a Gateway that does not exist.
	if len(parent.Conditions) == 0 && parent.Key.GroupKind() == gatewayKind && e.lasted(route.Changed, Settling) && !e.onItsWay(parent.Key) {
		gateway, problem := e.cluster.Metadata(parent.Key)
		if e.unchecked.add(listKey{gatewayKind, parent.Key.Namespace}, problem); problem == nil && gateway == nil {
			return &missing(parent.Key, "", route.Changed, api.KindAndName(route.Key)+" has it as its parent").Finding
		}
	}
	refusal, remedy := conditionIn(parent.Conditions, "Accepted"), "Correct the route's parentRefs or hostnames, or the listener's allowedRoutes."
	if refusal.Status != "False" {
		refusal, remedy = conditionIn(parent.Conditions, "ResolvedRefs"), "Correct the route's backendRefs. A Service in another namespace needs a ReferenceGrant there."
		// Some controllers count a Service without endpoints as unresolved, which has its own rules.
		if explained || strings.Contains(strings.ToLower(refusal.Reason+refusal.Message), "endpoint") {
			return nil
		}
	}
	if refusal.Status != "False" || refusal.Reason == "Pending" || !e.lasted(refusal.LastTransitionTime.Time, Settling) {
		return nil
	}
	return &api.Finding{
		Reason: api.ReasonRouteRejected, Object: route.Key, Since: refusal.LastTransitionTime.Time, Related: []cluster.Key{parent.Key},
		Message:  fmt.Sprintf("%s rejects %s: %s", name, api.KindAndName(route.Key), refusal.Reason),
		Evidence: []string{parent.Key.String() + ": " + text.Unwrap(refusal.String())}, Remedy: remedy,
	}
}
