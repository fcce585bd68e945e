// Package unmanaged is the driver of the workloads that no app has. Those of one namespace make one app.
//
// Such an app has no source, so nothing is compared, applied or stored. Only a person's emergency patch writes its objects.
package unmanaged

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// workloadKinds are the kinds that run containers.
var workloadKinds = []schema.GroupKind{
	kinds.Deployment, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "CronJob"},
	kinds.Job, kinds.ReplicaSet, {Kind: "ReplicationController"}, kinds.Pod,
}

// selection has the server leave out the Pods and ReplicaSets that other workloads make, by the labels that their
// controllers add. Those are most of a cluster's objects, and most of its changes.
var selection = map[schema.GroupKind]cluster.ListOptions{
	kinds.Pod: {
		Labels: "!pod-template-hash,!controller-revision-hash,!job-name,!rollouts-pod-template-hash",
		Fields: "status.phase!=Succeeded",
	},
	kinds.ReplicaSet: {Labels: "!pod-template-hash"},
}

// marks are what an object's metadata says of where it comes from.
type marks struct {
	// tracked says that reconsole, Argo CD or Flux has marked it as an app's.
	tracked bool
	// release is the Helm release that it names, which may be gone. It is zero if there is none.
	release helmstore.Name
	// owner is its controller, or else its first owner. It is zero if there is none.
	owner cluster.Key
}

func marksOf(object *cluster.Object) marks {
	m := marks{tracked: object.Record != "" || len(controllers.TrackedBy(object.Key, object)) > 0}
	var meta struct {
		Annotations struct {
			Name      string `json:"meta.helm.sh/release-name"`
			Namespace string `json:"meta.helm.sh/release-namespace"`
		}
		OwnerReferences []metav1.OwnerReference
	}
	// The server has checked the metadata.
	_ = cluster.DecodeMetadata(object.JSON, &meta)
	if release := meta.Annotations; release.Name != "" {
		m.release = helmstore.Name{Namespace: cmp.Or(release.Namespace, object.Key.Namespace), Name: release.Name}
	}
	if owners := meta.OwnerReferences; len(owners) > 0 {
		owner := owners[max(0, slices.IndexFunc(owners, func(o metav1.OwnerReference) bool { return o.Controller != nil && *o.Controller }))]
		m.owner = kinds.Key(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), object.Key.Namespace, owner.Name)
	}
	return m
}

// ruledOut reports whether an object is shown elsewhere whatever else the cluster has: in an app, or below another workload.
func (m marks) ruledOut() bool {
	// A tree does not go on below a Pod.
	return m.tracked || m.owner.GroupKind() != kinds.Pod && slices.Contains(workloadKinds, m.owner.GroupKind())
}

// byOperator reports whether the owner is a custom resource.
func (m marks) byOperator() bool {
	return m.owner.Kind != "" && !scheme.Scheme.IsGroupRegistered(m.owner.Group)
}

// isCandidate reports whether an object may be a workload of no app. No others are kept in memory.
func isCandidate(object *cluster.Object) bool {
	return slices.Contains(workloadKinds, object.Key.GroupKind()) && !marksOf(object).ruledOut()
}
