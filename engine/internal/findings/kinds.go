package findings

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	serviceKind      = schema.GroupKind{Kind: "Service"}
	nodeKind         = schema.GroupKind{Kind: "Node"}
	secretKind       = schema.GroupKind{Kind: "Secret"}
	accountKind      = schema.GroupKind{Kind: "ServiceAccount"}
	configMapKind    = kinds.ConfigMap.GroupKind()
	statefulSetKind  = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind    = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	cronJobKind      = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	rolloutKind      = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	ingressKind      = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	sliceKind        = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
	storageClassKind = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	gatewayKind      = schema.GroupKind{Group: gatewayGroup, Kind: "Gateway"}

	// rollingKinds replace their Pods when their template changes.
	rollingKinds  = []schema.GroupKind{kinds.Deployment, statefulSetKind, daemonSetKind}
	workloadKinds = slices.Concat(rollingKinds, []schema.GroupKind{
		kinds.ReplicaSet, kinds.Job, cronJobKind, rolloutKind, {Kind: "ReplicationController"}, {Group: "apps.openshift.io", Kind: "DeploymentConfig"},
	})
	routeKinds = []schema.GroupKind{ingressKind, {Group: gatewayGroup, Kind: "HTTPRoute"}, {Group: gatewayGroup, Kind: "GRPCRoute"}}

	// Surveyed are the kinds that Find reads whether or not anything is wrong.
	Surveyed = slices.Concat([]schema.GroupKind{kinds.Pod, serviceKind}, routeKinds)
)

// mayRunPods holds for a custom resource that an operator may make Pods for. Those of Argo CD and Flux define apps.
func mayRunPods(key cluster.Key) bool {
	return strings.Contains(key.Group, ".") && key.Group != rolloutKind.Group && !strings.HasSuffix(key.Group, ".k8s.io") &&
		!strings.HasSuffix(key.Group, ".fluxcd.io") && key.Group != "fluxcd.controlplane.io"
}
