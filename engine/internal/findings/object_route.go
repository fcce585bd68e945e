package findings

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Route is an Ingress, or a route of the Gateway API.
type Route struct {
	// Backends are those that get traffic.
	Backends []Backend
	Parents  []Parent
}

// Backend is one port of a Service, by its number or name.
type Backend struct {
	Service cluster.Key
	Port    intstr.IntOrString
}

// Parent is what a route asks to be attached to, mostly a Gateway.
type Parent struct {
	Key     cluster.Key
	Section string
	// Conditions are its controller's answer to the route as it is now.
	Conditions []Condition
}

func (r *Route) add(backend Backend) {
	if !slices.Contains(r.Backends, backend) {
		r.Backends = append(r.Backends, backend)
	}
}

func ingressOf(live *cluster.Object) *Route {
	spec, route := decode[networkingv1.Ingress](live).Spec, &Route{}
	add := func(backend *networkingv1.IngressBackend) {
		// AWS's controller takes a backend with this port for the name of an annotation, and needs no Service.
		if backend == nil || backend.Service == nil || backend.Service.Port.Name == "use-annotation" {
			return
		}
		port := intstr.FromInt32(backend.Service.Port.Number)
		if name := backend.Service.Port.Name; name != "" {
			port = intstr.FromString(name)
		}
		route.add(Backend{kinds.Key(serviceKind, live.Key.Namespace, backend.Service.Name), port})
	}
	add(spec.DefaultBackend)
	for _, rule := range spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			add(&path.Backend)
		}
	}
	return route
}

// gatewayReference is the Gateway API's parentRef or backendRef.
type gatewayReference struct {
	Group                              *string
	Kind, Namespace, Name, SectionName string
	Port                               int32
	Weight                             *int32
}

// key fills in the defaults from another key.
func (r gatewayReference) key(defaults cluster.Key) cluster.Key {
	return cluster.Key{Group: *cmp.Or(r.Group, &defaults.Group), Kind: cmp.Or(r.Kind, defaults.Kind), Namespace: cmp.Or(r.Namespace, defaults.Namespace), Name: r.Name}
}

func routeOf(live *cluster.Object, generation int64) *Route {
	parsed, route := decode[struct {
		Spec struct {
			ParentRefs []gatewayReference
			Rules      []struct{ BackendRefs []gatewayReference }
		}
		Status struct {
			Parents []struct {
				ParentRef  gatewayReference
				Conditions []Condition
			}
		}
	}](live), &Route{}
	for _, rule := range parsed.Spec.Rules {
		for _, ref := range rule.BackendRefs {
			if key := ref.key(kinds.Key(serviceKind, live.Key.Namespace, "")); key.GroupKind() == serviceKind && (ref.Weight == nil || *ref.Weight > 0) {
				route.add(Backend{key, intstr.FromInt32(ref.Port)})
			}
		}
	}
	gateway := kinds.Key(gatewayKind, live.Key.Namespace, "")
	for _, ref := range parsed.Spec.ParentRefs {
		parent := Parent{Key: ref.key(gateway), Section: ref.SectionName}
		for _, status := range parsed.Status.Parents {
			for _, c := range status.Conditions {
				current := c.ObservedGeneration == 0 || c.ObservedGeneration >= generation
				if current && status.ParentRef.key(gateway) == parent.Key && status.ParentRef.SectionName == parent.Section {
					parent.Conditions = append(parent.Conditions, c)
				}
			}
		}
		route.Parents = append(route.Parents, parent)
	}
	return route
}
