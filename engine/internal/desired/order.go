package desired

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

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

// kindOrder is the order of applying within one wave. Whatever the server looks up when it admits an object comes before that object.
var kindOrder = []string{
	"Namespace", "NetworkPolicy.networking.k8s.io", "ResourceQuota", "LimitRange", "PodDisruptionBudget.policy",
	"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "IngressClass.networking.k8s.io",
	"ServiceAccount", "Secret", "ConfigMap",
	"CSIDriver.storage.k8s.io", "StorageClass.storage.k8s.io", "VolumeAttributesClass.storage.k8s.io", "PersistentVolume", "PersistentVolumeClaim",
	kinds.CRD.String(),
	"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io", "Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io",
	"ServiceCIDR.networking.k8s.io", "Service",
	"DaemonSet.apps", "Pod", "ReplicationController", "ReplicaSet.apps", "Deployment.apps", "HorizontalPodAutoscaler.autoscaling", "StatefulSet.apps",
	"Job.batch", "CronJob.batch", "APIService.apiregistration.k8s.io",
	firstOperated, otherKinds,
	// These would refuse the app's own objects until their servers run, or their parameters exist.
	"MutatingAdmissionPolicy.admissionregistration.k8s.io", "ValidatingAdmissionPolicy.admissionregistration.k8s.io",
	"MutatingAdmissionPolicyBinding.admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
	"MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
}

const (
	firstOperated = "Ingress.networking.k8s.io"
	otherKinds    = "*"
)

var kindRanks = func() map[schema.GroupKind]int {
	ranks := map[schema.GroupKind]int{}
	for rank, kind := range kindOrder {
		ranks[schema.ParseGroupKind(kind)] = rank
	}
	return ranks
}()

// KindRank is a kind's place in the order of applying, within one wave. A custom kind that is named like a built-in one does not get its place.
func KindRank(key cluster.Key) int {
	if rank, listed := kindRanks[key.GroupKind()]; listed {
		return rank
	}
	return kindRanks[schema.GroupKind{Kind: otherKinds}]
}

// Operated reports whether objects of a kind may be served by a workload of their own app, as a custom resource is by its operator.
func Operated(key cluster.Key) bool {
	return KindRank(key) >= kindRanks[schema.ParseGroupKind(firstOperated)]
}

func applyOrder(a, b *Manifest) int {
	return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(KindRank(a.Key), KindRank(b.Key)), a.Key.Compare(b.Key))
}
