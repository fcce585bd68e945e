package managers

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
)

// Leader is a Pod that holds a Lease, as an operator does to be the only one at work.
type Leader struct {
	Pod cluster.Key
	// Lease is the Lease's name, and Manager the field manager under which the Pod renews it.
	Lease, Manager string
}

// LeaderOf reads a Lease. held is false if it does not name a holder.
func LeaderOf(lease *cluster.Object) (leader Leader, held bool) {
	var parsed struct {
		Metadata struct {
			ManagedFields []struct {
				Manager  string
				FieldsV1 struct {
					Spec struct {
						RenewTime *struct{} `json:"f:renewTime"`
					} `json:"f:spec"`
				}
			}
		}
		Spec struct{ HolderIdentity string }
	}
	if lease.Decode(&parsed) != nil {
		return Leader{}, false
	}
	// An identity is the host's name, which is the Pod's, and mostly "_" and a UUID.
	pod, _, _ := strings.Cut(parsed.Spec.HolderIdentity, "_")
	leader = Leader{Pod: cluster.Key{Kind: "Pod", Namespace: lease.Key.Namespace, Name: pod}, Lease: lease.Key.Name}
	for _, entry := range parsed.Metadata.ManagedFields {
		if entry.FieldsV1.Spec.RenewTime != nil {
			leader.Manager = entry.Manager
		}
	}
	return leader, pod != "" && leader.Manager != ""
}

// commonNames are what scaffolds and libraries call a program. Many operators share each.
var commonNames = []string{"manager", "operator", "controller", "controller-manager", "main", "app", "server", "ansible-operator", "helm-operator", "Go-http-client", "unknown"}

// LeaderAmong finds the one Pod that renews a Lease under a manager's name. groups are the API groups of the object and
// of its owners. A common name counts only if the Lease is named after one of those, as scaffolds name it.
func LeaderAmong(leaders []Leader, manager string, groups []string) (leader Leader, found bool) {
	for _, candidate := range leaders {
		if candidate.Manager != manager || slices.Contains(commonNames, manager) && !slices.ContainsFunc(groups, candidate.isNamedAfter) {
			continue
		}
		if found && candidate.Pod != leader.Pod {
			return Leader{}, false
		}
		leader, found = candidate, true
	}
	return leader, found
}

// isNamedAfter holds for "a1b2c3.example.com" and the groups "example.com" and "db.example.com".
func (l Leader) isNamedAfter(group string) bool {
	_, domain, _ := strings.Cut(l.Lease, ".")
	return strings.Contains(domain, ".") && (group == domain || strings.HasSuffix(group, "."+domain))
}
