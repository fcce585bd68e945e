package health

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestJudgement(t *testing.T) {
	const (
		deploy = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, "
		rolled = "replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3, conditions: [{type: Available, status: 'True'}]"
		aJob   = "apiVersion: batch/v1, kind: Job, "
		aPod   = "apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}, "
		aClaim = "apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: fast}, "
		hpa    = "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, "
		crd    = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "
		source = "apiVersion: source.toolkit.fluxcd.io/v1, metadata: {generation: 2}, kind: "
		set    = "apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, "
		gadget = "apiVersion: acme.example/v1, kind: Gadget, metadata: {generation: 2}, "
	)
	for _, c := range []struct {
		name, object string
		status       Status
		reason       string
	}{
		{"a finished rollout is healthy", deploy + "spec: {replicas: 3}, status: {observedGeneration: 2, " + rolled + "}", Healthy, "3/3 ready"},
		{"an older generation's status is not", deploy + "spec: {replicas: 3}, status: {observedGeneration: 1, " + rolled + "}", Progressing, "not seen"},
		{"a new Deployment progresses", deploy + "spec: {replicas: 3}, status: {}", Progressing, "0/3 ready"},
		{"old Pods do not count", deploy + "spec: {replicas: 3}, status: {replicas: 4, readyReplicas: 3, updatedReplicas: 1}", Progressing, "1/3 updated"},
		{"a paused Deployment is suspended", deploy + "spec: {paused: true}", Suspended, "paused"},
		{"a missed deadline degrades", deploy + "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}", Degraded, "deadline"},
		{"refused Pods degrade", deploy + "status: {conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: exceeded quota}]}", Degraded, "FailedCreate: exceeded quota"},
		{"OnDelete still needs ready Pods", "apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3, updateStrategy: {type: OnDelete}}, status: {readyReplicas: 2}", Progressing, "2/3 ready"},
		{"a running Workflow progresses", "apiVersion: argoproj.io/v1alpha1, kind: Workflow, status: {phase: Running}", Progressing, "Running"},
		{"a Workflow without a status progresses", "apiVersion: argoproj.io/v1alpha1, kind: Workflow", Progressing, "not started"},
		{"a failed Workflow degrades", "apiVersion: argoproj.io/v1alpha1, kind: Workflow, status: {phase: Error, message: no image}", Degraded, "no image"},
		{"a running Job progresses", aJob + "status: {startTime: '2026-01-01T00:00:00Z', active: 1}", Progressing, "0/1"},
		{"a complete Job is healthy", aJob + "status: {conditions: [{type: Complete, status: 'True'}]}", Healthy, "completed"},
		{"a failed Job degrades", aJob + "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}", Degraded, "BackoffLimitExceeded"},
		{"a suspended Job is suspended", aJob + "spec: {suspend: true}", Suspended, ""},
		{"a suspended CronJob is suspended", "apiVersion: batch/v1, kind: CronJob, spec: {suspend: true}", Suspended, ""},
		{"a Pod that succeeded is healthy", aPod + "status: {phase: Succeeded}", Healthy, "completed"},
		{"an evicted Pod degrades", aPod + "status: {phase: Failed, reason: Evicted}", Degraded, "Evicted"},
		{"a crash loop names its cause", aPod + "status: {phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled}}}]}", Degraded, "OOMKilled, CrashLoopBackOff"},
		{"an init container's image counts", aPod + "status: {phase: Pending, initContainerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}", Degraded, "ImagePullBackOff"},
		{"a recovered Pod is healthy", aPod + "status: {phase: Running, conditions: [{type: Ready, status: 'True'}], containerStatuses: [{ready: true, lastState: {terminated: {reason: OOMKilled}}}]}", Healthy, "1/1 ready"},
		{"an unschedulable Pod says so", aPod + "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}", Progressing, "Unschedulable"},
		{"a claim may wait for a consumer", aClaim + "status: {phase: Pending}", Progressing, "first consumer"},
		{"a claim may wait for a provisioner", aClaim + "metadata: {annotations: {volume.kubernetes.io/storage-provisioner: csi}}, status: {phase: Pending}", Progressing, "for a volume"},
		{"no metrics is no fault", hpa + "status: {conditions: [{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}]}", Healthy, "no metrics"},
		{"no scale target is one", hpa + "status: {conditions: [{type: AbleToScale, status: 'False', reason: FailedGetScale}]}", Degraded, "FailedGetScale"},
		{"an APIService waits for its server", "apiVersion: apiregistration.k8s.io/v1, kind: APIService, status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]}", Progressing, "MissingEndpoints"},
		{"a new CRD progresses", crd + "status: {}", Progressing, ""},
		{"an established CRD is healthy", crd + "status: {conditions: [{type: Established, status: 'True'}]}", Healthy, ""},
		{"no status is healthy", gadget + "spec: {}", Healthy, ""},
		{"an old condition is not healthy", gadget + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", Progressing, "not seen"},
		{"a generation may be a string", gadget + "status: {observedGeneration: '1', phase: Healthy}", Progressing, "not seen"},
		{"not ready is progressing", gadget + "status: {conditions: [{type: Ready, status: 'False', reason: Creating}]}", Progressing, "Creating"},
		{"a failure degrades", gadget + "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: ReconcileError}]}", Degraded, "ReconcileError"},
		{"a phase may be well", gadget + "status: {phase: Running}", Healthy, "Running"},
		{"a phase may be busy", gadget + "status: {phase: Provisioning}", Progressing, "Provisioning"},
		{"a phase may be bad", gadget + "status: {phase: Failed}", Degraded, "Failed"},
		{"an odd status does no harm", gadget + "status: {conditions: [ready, {type: 1}], phase: {a: b}}", Healthy, ""},
		{"a source that has fetched is healthy", source + "Bucket, status: {observedGeneration: 2, conditions: [{type: Ready, status: 'True'}]}", Healthy, ""},
		{"a new source progresses", source + "GitRepository, status: {observedGeneration: -1}", Progressing, "not seen"},
		{"so does an artifact that nobody has made", source + "ExternalArtifact", Progressing, ""},
		{"a changed source progresses", source + "HelmChart, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", Progressing, "not seen"},
		{"a source fails while it is tried again", source + "GitRepository, status: {observedGeneration: -1, conditions: [{type: Reconciling, status: 'True'}, {type: Ready, status: 'False', reason: AuthenticationFailed, observedGeneration: 2}]}", Degraded, "AuthenticationFailed"},
		{"an OCI HelmRepository needs no status", source + "HelmRepository, spec: {type: oci}, status: {observedGeneration: -1}", Healthy, ""},
		{"a suspended source is never observed", source + "OCIRepository, spec: {suspend: true}, status: {observedGeneration: 1}", Suspended, ""},
		{"nor is a suspended HelmRelease", "apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {generation: 2}, spec: {suspend: true}, status: {observedGeneration: 1}", Suspended, ""},
		{"a ResourceSet is suspended by an annotation", set + "metadata: {annotations: {fluxcd.controlplane.io/reconcile: Disabled}}, status: {conditions: [{type: Ready, status: 'True'}]}", Suspended, "disabled"},
		{"a ResourceSet may wait for another", set + "status: {conditions: [{type: Ready, status: 'False', reason: DependencyNotReady}]}", Progressing, "DependencyNotReady"},
		{"a ResourceSet that does not build degrades", set + "status: {conditions: [{type: Ready, status: 'False', reason: BuildFailed}]}", Degraded, "BuildFailed"},
		{"deletion is progress", "apiVersion: v1, kind: Namespace, metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", Progressing, "deleted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var content map[string]any
			if err := yaml.Unmarshal([]byte("{"+c.object+"}"), &content); err != nil {
				t.Fatal(err)
			}
			if got := Of(content); got.Status != c.status || !strings.Contains(got.Reason, c.reason) {
				t.Errorf("got %v, want %s %q", got, c.status, c.reason)
			}
		})
	}
}

func TestWorseFollowsArgoCDsOrder(t *testing.T) {
	for _, pair := range [][2]Status{{"", Healthy}, {Healthy, Suspended}, {Suspended, Progressing}, {Progressing, Missing}, {Missing, Degraded}, {Degraded, Unknown}} {
		if Worse(pair[0], pair[1]) != pair[1] || Worse(pair[1], pair[0]) != pair[1] {
			t.Errorf("%s should be worse than %s", pair[1], pair[0])
		}
	}
}
