package prune

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
)

// InTheWay says what an object that the source has dropped holds, and a manifest cannot be applied without. It gives "" if nothing.
// refusal is the server's answer to a dry run of the manifest, and may be nil.
func InTheWay(old *cluster.Object, m *desired.Manifest, refusal *fault.Error) string {
	if old.Key.GroupKind() != m.Key.GroupKind() || (refusal != nil && !MayBeBlocked(refusal)) {
		return ""
	}
	if m.Key.Is("", "Service") && allocates(m.JSON) {
		held := allocations(old.JSON)
		for _, wanted := range allocations(m.JSON) {
			if slices.Contains(held, wanted) {
				return fmt.Sprintf("holds %s, which %s needs", wanted, m.Key)
			}
		}
	}
	switch {
	case refusal == nil:
	case old.Key.Namespace == m.Key.Namespace && strings.Contains(refusal.Message, "exceeded quota"):
		return "uses the quota that " + m.Key.String() + " needs"
	case names(refusal.Message, old.Key, m.Key):
		return "is named in the server's refusal of " + m.Key.String()
	}
	return ""
}

// MayBeBlocked reports whether the server may have refused a write because another object exists. refusal may be nil.
func MayBeBlocked(refusal *fault.Error) bool {
	return refusal != nil && slices.Contains([]fault.Cause{fault.Validation, fault.Admission, fault.Quota}, refusal.Cause)
}

// allocates saves parsing the many Services that leave their ports and addresses to the server.
func allocates(service []byte) bool {
	return bytes.Contains(service, []byte(`odePort":`)) || bytes.Contains(service, []byte(`"clusterIP`))
}

// allocations lists what only one Service of a cluster can have.
func allocations(service []byte) (all []string) {
	var parsed struct{ Spec corev1.ServiceSpec }
	// The schema check reports a Service that does not decode.
	_ = json.Unmarshal(service, &parsed)
	ports := []int32{parsed.Spec.HealthCheckNodePort}
	for _, port := range parsed.Spec.Ports {
		ports = append(ports, port.NodePort)
	}
	for _, port := range ports {
		if port != 0 {
			all = append(all, fmt.Sprint("the node port ", port))
		}
	}
	for _, address := range append(parsed.Spec.ClusterIPs, parsed.Spec.ClusterIP) {
		if address != "" && address != corev1.ClusterIPNone {
			all = append(all, "the cluster IP "+address)
		}
	}
	return all
}

// names reports whether a refusal names another object, as an ingress controller's does with "already defined in ingress shop/old".
// A bare name may be any word of the message, so it counts only after its kind.
func names(message string, old, refused cluster.Key) bool {
	words := strings.FieldsFunc(strings.ToLower(message), func(r rune) bool { return strings.ContainsRune(" \t\n\"'`,;:()[]", r) })
	for i, word := range words {
		word = strings.TrimSuffix(word, ".")
		afterKind := i > 0 && words[i-1] == strings.ToLower(old.Kind) && old.Namespace == refused.Namespace
		if word == old.Namespace+"/"+old.Name || (afterKind && word == old.Name) {
			return true
		}
	}
	return false
}
