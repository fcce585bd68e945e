package desired

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Prerequisites are the Namespace and the CRD that must exist before an object can be created. The app may have neither.
func (d *State) Prerequisites(user *Manifest) []cluster.Key {
	return []cluster.Key{kinds.Namespace.Key("", user.Key.Namespace), d.CRDs[user.Key.GroupKind()]}
}

// moveAheadOfUsers puts a Namespace or CRD in the wave of its first user, if that is earlier.
func (d *State) moveAheadOfUsers() {
	for _, user := range slices.Concat(d.Objects, d.Hooks) {
		for _, needed := range d.Prerequisites(user) {
			if m := d.ByKey[needed]; m != nil {
				m.Wave = min(m.Wave, user.Wave)
			}
		}
	}
}

// kindOrder is Argo CD's; all other kinds follow.
var kindOrder = []string{
	"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount", "Secret",
	"ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", kinds.CRD.Kind, "ClusterRole",
	"ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet",
	"Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
}

// KindRank is a kind's place in the order of applying, within one wave.
func KindRank(key cluster.Key) int {
	if rank := slices.Index(kindOrder, key.Kind); rank >= 0 {
		return rank
	}
	return len(kindOrder)
}

func applyOrder(a, b *Manifest) int {
	return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(KindRank(a.Key), KindRank(b.Key)), a.Key.Compare(b.Key))
}
