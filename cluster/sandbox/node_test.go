package sandbox_test

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"

	"github.com/reconsole/reconsole/internal/testenv"
)

// space is one test's namespace in the shared sandbox.
type space struct {
	*testenv.Cluster
	t    *testing.T
	name string
}

func newSpace(t *testing.T) space {
	t.Parallel()
	c := testenv.Shared(t)
	return space{c, t, c.Namespace(t)}
}

func (s space) apply(format string, args ...any) {
	s.t.Helper()
	s.Apply(s.t, "test", s.name, fmt.Sprintf(format, args...))
}

func (s space) pod(annotations, spec string) {
	s.t.Helper()
	s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: app, annotations: {%s}}, spec: {%s}}`, annotations, spec)
}

func (s space) read(ref, template string) string {
	s.t.Helper()
	live := s.Get(s.t, s.name, ref)
	if live == nil {
		return "absent"
	}
	path := jsonpath.New(ref).AllowMissingKeys(true)
	must(s.t, path.Parse(template))
	var text strings.Builder
	must(s.t, path.Execute(&text, live.Object))
	return strings.Join(strings.Fields(text.String()), " ")
}

func (s space) await(ref, template, want string) {
	s.t.Helper()
	var last string
	testenv.Eventually(s.t, ref+" to show "+want, func() bool {
		if got := s.read(ref, template); got != last {
			last = got
			s.t.Logf("%s: %s", ref, got)
		}
		return last == want
	})
}

func (s space) awaitEvent(reason string) {
	s.t.Helper()
	testenv.Eventually(s.t, "an Event "+reason, func() bool {
		events, err := s.Client.CoreV1().Events(s.name).List(s.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		return err == nil && len(events.Items) > 0
	})
}

func (s space) logs(options corev1.PodLogOptions) (string, error) {
	text, err := s.Client.CoreV1().Pods(s.name).GetLogs("app", &options).Do(s.t.Context()).Raw()
	return string(text), err
}

const (
	ready    = `{.status.conditions[?(@.type=="Ready")].status}`
	podState = `{.status.phase} ` + ready + ` {.status..waiting.reason} {.status..terminated.reason}`
	needs3Gi = `sandbox.reconsole.dev/needs-memory: 3Gi`
)

func TestPodsFollowTheRules(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ annotations, spec, state, event string }{
		"an ordinary Pod gets ready":            {"", `containers: [{name: c, image: "app:1"}]`, "Running True", "Started"},
		"only the tag counts":                   {"", `containers: [{name: c, image: "bad.example:5000/crash:1@sha256:bad"}]`, "Running True", "Scheduled"},
		"a bad tag cannot be pulled":            {"", `containers: [{name: c, image: "app:1-bad"}]`, "Pending False ImagePullBackOff", "Failed"},
		"a missing tag cannot be pulled":        {"", `containers: [{name: c, image: "app:missing"}]`, "Pending False ImagePullBackOff", "Failed"},
		"a crash tag loops":                     {"", `containers: [{name: c, image: "app:crash"}]`, "Running False CrashLoopBackOff Error", "BackOff"},
		"false loops":                           {"", `containers: [{name: c, image: app, command: [/bin/false]}]`, "Running False CrashLoopBackOff Error", "BackOff"},
		"a script that ends in exit 1 fails":    {"", `restartPolicy: Never, containers: [{name: c, image: app, command: [sh, -ec], args: ["echo; exit 1\n"]}]`, "Failed False Error", "Started"},
		"a conditional exit is no failure":      {"", `restartPolicy: Never, containers: [{name: c, image: app, command: [sh, -c, "true || exit 1"]}]`, "Succeeded False Completed", "Started"},
		"false as a flag's value is no failure": {"", `containers: [{name: c, image: app, args: [--debug, "false"]}]`, "Running True", "Started"},
		"too little memory is OOMKilled":        {needs3Gi, `containers: [{name: c, image: app, resources: {limits: {memory: 2Gi}}}]`, "Running False CrashLoopBackOff OOMKilled", "BackOff"},
		"enough memory runs, sidecars aside":    {needs3Gi, `containers: [{name: c, image: app, resources: {limits: {memory: 3Gi}}}, {name: d, image: app, resources: {limits: {memory: 1Gi}}}]`, "Running True", "Started"},
		"run-for holds readiness back":          {`sandbox.reconsole.dev/run-for: 1h`, `containers: [{name: c, image: app}]`, "Running False", "Started"},
		"run-for ends":                          {`sandbox.reconsole.dev/run-for: 300ms`, `containers: [{name: c, image: app}]`, "Running True", "Started"},
		"a misspelt rule is reported":           {`sandbox.reconsole.dev/run-for: soon`, `containers: [{name: c, image: app}]`, "Running True", "InvalidSimulation"},
		"init containers finish first":          {"", `initContainers: [{name: i, image: app}], containers: [{name: c, image: app}]`, "Running True Completed", "Started"},
		"a failing init container blocks":       {"", `restartPolicy: Never, initContainers: [{name: i, image: "app:crash"}], containers: [{name: c, image: app}]`, "Failed False PodInitializing Error", "Started"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			s.pod(test.annotations, test.spec)
			s.await("pod/app", podState, test.state)
			s.awaitEvent(test.event)
			s.Delete(t, s.name, "pod/app")
			s.await("pod/app", "", "absent")
		})
	}
}

func TestAPodRecoversWhenItsImageIsCorrected(t *testing.T) {
	s := newSpace(t)
	s.pod("", `containers: [{name: c, image: "app:crash"}]`)
	s.await("pod/app", podState, "Running False CrashLoopBackOff Error")
	s.pod("", `containers: [{name: c, image: "app:2"}]`)
	s.await("pod/app", podState, "Running True")
}

func TestJobsEnd(t *testing.T) {
	t.Parallel()
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {backoffLimit: %d,
  template: {spec: {restartPolicy: %s, containers: [{name: c, image: %q}]}}}}`
	for name, test := range map[string]struct {
		retries                int
		restart, image, ending string
	}{
		"a good one completes":                {0, "Never", "app:1", "Complete"},
		"a crashing one fails":                {0, "Never", "app:crash", "Failed"},
		"one that restarts uses up its limit": {3, "OnFailure", "app:crash", "Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			s.apply(job, test.retries, test.restart, test.image)
			s.await("job/work", `{.status.conditions[?(@.type=="`+test.ending+`")].status}`, "True")
		})
	}
}

const workload = `{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {kubernetes.io/os: linux}, containers: [{name: c, image: app}]}}, %s}}`

func TestAnAutoscalerEnforcesItsMinimum(t *testing.T) {
	s := newSpace(t)
	s.apply(workload, "Deployment", "replicas: 1")
	s.apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	s.await("deployment/web", "{.status.availableReplicas}", "3")
	s.Patch(t, "person", s.name, "deployment/web", `{spec: {replicas: 1}}`)
	s.await("deployment/web", "{.spec.replicas}", "3")
}

func TestDaemonSetsRunAndTheNodeStaysReady(t *testing.T) {
	s := newSpace(t)
	s.apply(workload, "DaemonSet", "")
	s.await("daemonset/web", "{.status.numberReady}", "1")
	s.Patch(t, "person", "", "node/simulated-node", `{status: {conditions: [{type: Ready, status: "False"}]}}`, "status")
	s.await("node/simulated-node", ready+` {.metadata.labels.sandbox\.reconsole\.dev/simulated}`, "True true")
}

func TestLoadBalancersAndIngressesGetAnAddress(t *testing.T) {
	s := newSpace(t)
	s.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`)
	s.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	for _, ref := range []string{"service/web", "ingress/web"} {
		testenv.Eventually(t, ref+" to get an address", func() bool {
			return strings.HasPrefix(s.read(ref, "{.status.loadBalancer.ingress[*].ip}"), "192.0.2.")
		})
	}
}

func TestAVolumeGrowsWhenItsPodRestarts(t *testing.T) {
	s := newSpace(t)
	const claim, size = "persistentvolumeclaim/data-web-0", "{.status.capacity.storage} {.status.conditions[*].type}"
	s.apply(workload, "StatefulSet", `volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`)
	s.await("statefulset/web", "{.status.readyReplicas}", "1")
	s.Patch(t, "person", s.name, claim, `{spec: {resources: {requests: {storage: 2Gi}}}}`)
	s.await(claim, size, "1Gi FileSystemResizePending")
	s.Delete(t, s.name, "pod/web-0")
	s.await(claim, size, "2Gi")

	volume := s.read(claim, "{.spec.volumeName}")
	s.Delete(t, s.name, "statefulset/web")
	s.Delete(t, s.name, claim)
	s.await("persistentvolume/"+volume, "", "absent")
}

const (
	claimOfClass = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	usesClaim = `containers: [{name: c, image: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`
)

func TestAFixedSizeVolumeCannotGrow(t *testing.T) {
	s := newSpace(t)
	s.apply(claimOfClass, "fixed-size")
	s.await("persistentvolumeclaim/data", "{.status.phase}", "Bound")
	_, err := s.Client.CoreV1().PersistentVolumeClaims(s.name).Patch(t.Context(), "data", types.MergePatchType,
		[]byte(`{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`), metav1.PatchOptions{})
	if !apierrors.IsForbidden(err) {
		t.Errorf("growing it gave %v", err)
	}
}

func TestAPodIsPendingUntilItsClaimIsBound(t *testing.T) {
	s := newSpace(t)
	s.apply(claimOfClass, s.name)
	s.pod("", usesClaim)
	s.await("pod/app", "{.status.phase} {.status.conditions[*].reason}", "Pending Unschedulable")
	s.awaitEvent("FailedScheduling")
	s.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s},
  provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer}`, s.name)
	s.await("pod/app", podState, "Running True")
}

func TestLogsOfACrashedContainer(t *testing.T) {
	s := newSpace(t)
	s.pod(needs3Gi+`, sandbox.reconsole.dev/log: "loading\nindexing"`,
		`containers: [{name: c, image: app, resources: {limits: {memory: 2Gi}}}, {name: sidecar, image: proxy}]`)
	s.await("pod/app", podState, "Running False CrashLoopBackOff OOMKilled")
	const last = "allocating 3Gi with a memory limit of 2Gi\n"

	if got, err := s.logs(corev1.PodLogOptions{Container: "c", Previous: true}); !strings.HasSuffix(got, "\nloading\nindexing\n"+last) {
		t.Errorf("the previous run: %q, %v", got, err)
	}
	got, err := s.logs(corev1.PodLogOptions{Container: "c", TailLines: new(int64(1)), Timestamps: true, Follow: true})
	stamp, text, _ := strings.Cut(got, " ")
	if _, unparsed := time.Parse(time.RFC3339Nano, stamp); unparsed != nil || text != last {
		t.Errorf("the last line with its time: %q, %v", got, err)
	}
	if got, err := s.logs(corev1.PodLogOptions{Container: "sidecar", LimitBytes: new(int64(24))}); got != "simulated log of sidecar" {
		t.Errorf("the sidecar's first bytes: %q, %v", got, err)
	}
	if _, err := s.logs(corev1.PodLogOptions{Container: "sidecar", Previous: true}); !apierrors.IsBadRequest(err) {
		t.Errorf("a previous run that never was: %v", err)
	}
}

func TestFollowedLogsShowNewTextAndEndWithThePod(t *testing.T) {
	s := newSpace(t)
	const spec = `containers: [{name: c, image: app}]`
	s.pod("sandbox.reconsole.dev/log: first", spec)
	s.await("pod/app", podState, "Running True")
	stream, err := s.Client.CoreV1().Pods(s.name).GetLogs("app", &corev1.PodLogOptions{Follow: true}).Stream(t.Context())
	must(t, err)
	defer stream.Close()

	var lines []string
	for scanner := bufio.NewScanner(stream); scanner.Scan(); {
		switch line := scanner.Text(); line {
		case "first":
			lines = append(lines, line)
			s.pod("sandbox.reconsole.dev/log: second", spec)
		case "second":
			lines = append(lines, line)
			s.Delete(t, s.name, "pod/app")
		}
	}
	if !slices.Equal(lines, []string{"first", "second"}) {
		t.Errorf("followed %q", lines)
	}
}
