package managers

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

func TestIdentify(t *testing.T) {
	plain := Autoscaler{Key: kinds.Key(kinds.Autoscaler, "shop", "web")}
	keda := Autoscaler{Key: kinds.Key(kinds.Autoscaler, "shop", "keda-hpa-web"), Maker: kinds.Key(kinds.ScaledObject, "shop", "web")}
	for _, row := range []struct {
		manager, operation, subresource string
		autoscaler                      Autoscaler
		want                            string
	}{
		{"kubectl-edit", "Update", "", plain, "person: kubectl edit"},
		{"kubectl-client-side-apply", "Update", "", plain, "person: kubectl apply"},
		{"kubectl", "Apply", "", plain, "person: kubectl apply --server-side"},
		{"kubectl", "Update", "scale", plain, "person: kubectl scale"},
		{"reconsole-patch:ana", "Update", "", plain, "person: an emergency patch by ana"},
		{"kube-controller-manager", "Update", "scale", plain, "autoscaler: HorizontalPodAutoscaler/web"},
		{"kube-controller-manager", "Update", "scale", keda, "autoscaler: HorizontalPodAutoscaler/keda-hpa-web of ScaledObject/web"},
		{"kube-controller-manager", "Update", "scale", Autoscaler{}, "autoscaler: a HorizontalPodAutoscaler"},
		{"kube-controller-manager", "Update", "status", plain, "kubernetes: Kubernetes' controllers"},
		{"keda", "Update", "scale", keda, "autoscaler: KEDA's ScaledObject/web"},
		{"keda", "Update", "", keda, ": "},
		{"helm-controller", "Apply", "", plain, "flux: Flux"},
		{"manager", "Update", "scale", plain, ": "},
	} {
		got := Identify(api.Owner{Manager: row.manager, Operation: row.operation, Subresource: row.subresource}, row.autoscaler)
		if string(got.Kind)+": "+got.Name != row.want {
			t.Errorf("%v: got %+v", row, got)
		}
	}
}

func TestLeaderAmong(t *testing.T) {
	leader := func(pod, lease, manager string) Leader { return Leader{cluster.Key{Name: pod}, lease, manager} }
	leaders := []Leader{
		leader("db-1", "db9c8771.cnpg.io", "manager"), leader("queue-1", "1a2b.example.com", "manager"), leader("lonely-1", "lock", "operator"),
		leader("inject-1", "a", "injector"), leader("inject-1", "b", "injector"), leader("twin-1", "a", "twin"), leader("twin-2", "b", "twin"),
	}
	for name, row := range map[string]struct{ manager, group, want string }{
		"a name of its own, on two Leases of one Pod":     {"injector", "apps", "inject-1"},
		"two Pods of one name prove nothing":              {"twin", "apps", ""},
		"a common name with a Lease of the owner's group": {"manager", "postgresql.cnpg.io", "db-1"},
		"but not of one that only ends alike":             {"manager", "notcnpg.io", ""},
		"a common name alone, even if one Pod has it":     {"operator", "apps", ""},
	} {
		if got, found := LeaderAmong(leaders, row.manager, []string{row.group}); got.Pod.Name != row.want || found != (row.want != "") {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
