package diff

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

var serviceTypeID = fields.IDOf(fields.Named("spec", "type"))

func hasAddress(spec map[string]any) bool  { return spec["type"] != "ExternalName" }
func isBalanced(spec map[string]any) bool  { return spec["type"] == "LoadBalancer" }
func hasNodePort(spec map[string]any) bool { return spec["type"] == "NodePort" || isBalanced(spec) }

// typeBound are the fields of a Service that only some types have.
var typeBound = []struct {
	names []string
	needs func(spec map[string]any) bool
}{
	{[]string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"}, hasAddress},
	{[]string{"allocateLoadBalancerNodePorts", "loadBalancerClass"}, isBalanced},
	{[]string{"externalTrafficPolicy"}, func(spec map[string]any) bool { return hasNodePort(spec) || spec["externalIPs"] != nil }},
	{[]string{"healthCheckNodePort"}, func(spec map[string]any) bool { return isBalanced(spec) && spec["externalTrafficPolicy"] == "Local" }},
}

// reallocate does to a merged Service what the server would. It keeps allocated addresses and node ports while the
// Service's type needs them, and drops them otherwise.
func reallocate(live, merged map[string]any) {
	before, _ := live["spec"].(map[string]any)
	after, _ := merged["spec"].(map[string]any)
	if after == nil {
		return
	}
	for _, bound := range typeBound {
		for _, name := range bound.names {
			if bound.needs(before) {
				carry(before, after, name, bound.needs(after))
			}
		}
	}
	livePorts, _ := before["ports"].([]any)
	ports, _ := after["ports"].([]any)
	for _, livePort := range livePorts {
		for _, port := range ports {
			from, _ := livePort.(map[string]any)
			if to, isMap := port.(map[string]any); isMap && (from["name"] == to["name"] || fields.Equal(from["nodePort"], to["nodePort"])) {
				carry(from, to, "nodePort", hasNodePort(after))
			}
		}
	}
}

func carry(from, to map[string]any, name string, needed bool) {
	switch {
	case !needed && fields.Equal(from[name], to[name]):
		delete(to, name)
	case needed && to[name] == nil && from[name] != nil && (name == "ipFamilyPolicy" || slices.Contains(allocated["Service"], name)):
		to[name] = from[name]
	}
}
