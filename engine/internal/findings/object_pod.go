package findings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

// Pod is what the rules need of one.
type Pod struct {
	Node string
	// Finished marks a Pod that has succeeded or failed for good. Eviction says why its kubelet has ended it, if it has.
	Finished, Ready bool
	Eviction        string `json:",omitzero"`
	// Preempting says that the scheduler is making room for it.
	Preempting bool     `json:",omitzero"`
	Ports      []string `json:",omitzero"`
	Needs      []Need   `json:",omitzero"`
	// Containers start with the init containers.
	Containers []Container
}

// beingSetUp holds until the first container has its volumes, its network and its image.
func (p *Pod) beingSetUp() bool {
	return len(p.Containers) > 0 && slices.Contains([]string{"ContainerCreating", "PodInitializing"}, p.Containers[0].waiting().Reason)
}

// Container joins a container's spec and status.
type Container struct {
	Name, Image string
	Init        bool `json:",omitzero"`
	// Lasting marks one that is meant to run for good, so that an exit with status 0 is a crash too.
	Lasting     bool
	MemoryLimit *resource.Quantity `json:",omitzero"`
	// Warmup is how long its probes let it take to start.
	Warmup      time.Duration `json:",omitzero"`
	Ready       bool
	Restarts    int
	State, Last corev1.ContainerState `json:",omitzero"`
}

func (c *Container) String() string {
	if c.Init {
		return "init container " + c.Name
	}
	return "container " + c.Name
}

// waiting gives the reason and message of a container that waits.
func (c *Container) waiting() corev1.ContainerStateWaiting {
	return *cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
}

// Need is an object in a Pod's namespace without which the Pod cannot start.
type Need struct {
	Kind, Name string
	// Volume is set if a volume has it.
	Volume string `json:",omitzero"`
}

func podOf(pod *corev1.Pod) *Pod {
	p := &Pod{
		Node: pod.Spec.NodeName, Finished: pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed, Ready: workloads.Ready(pod),
		Preempting: pod.Status.NominatedNodeName != "", Ports: portsOf(&pod.Spec), Needs: needsOf(&pod.Spec),
	}
	if pod.Status.Reason == "Evicted" {
		p.Eviction = cmp.Or(pod.Status.Message, pod.Status.Reason)
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		c := Container{Name: spec.Name, Image: spec.Image, Init: i < len(pod.Spec.InitContainers), Warmup: warmup(&spec)}
		sidecar := spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
		c.Lasting = sidecar || !c.Init && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
		if limit := spec.Resources.Limits.Memory(); !limit.IsZero() {
			c.MemoryLimit = limit
		}
		if at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); at >= 0 {
			status := statuses[at]
			c.Ready, c.Restarts, c.State, c.Last = status.Ready, int(status.RestartCount), status.State, status.LastTerminationState
		}
		p.Containers = append(p.Containers, c)
	}
	return p
}

func warmup(c *corev1.Container) time.Duration {
	var seconds int64
	if p := c.StartupProbe; p != nil {
		seconds += int64(p.InitialDelaySeconds) + int64(p.PeriodSeconds)*int64(p.FailureThreshold)
	}
	if p := c.ReadinessProbe; p != nil {
		seconds += int64(p.InitialDelaySeconds) + int64(p.PeriodSeconds)*int64(p.SuccessThreshold)
	}
	const day = 24 * 60 * 60
	return time.Duration(min(seconds, day)) * time.Second
}

func portsOf(spec *corev1.PodSpec) (ports []string) {
	for _, c := range workloads.Containers(spec) {
		for _, port := range c.Ports {
			if ports = append(ports, strconv.Itoa(int(port.ContainerPort))); port.Name != "" {
				ports = append(ports, port.Name)
			}
		}
	}
	return ports
}

// needsOf leaves out optional references, and volumes that no container uses, which a kubelet does not set up.
func needsOf(spec *corev1.PodSpec) (needs []Need) {
	add := func(kind schema.GroupKind, name, volume string, optional *bool) {
		if need := (Need{kind.Kind, name, volume}); name != "" && (optional == nil || !*optional) && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	add(accountKind, spec.ServiceAccountName, "", nil)
	mounted := map[string]bool{}
	for _, c := range workloads.Containers(spec) {
		for _, mount := range c.VolumeMounts {
			mounted[mount.Name] = true
		}
		for _, from := range c.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				add(configMapKind, ref.Name, "", ref.Optional)
			}
			if ref := from.SecretRef; ref != nil {
				add(secretKind, ref.Name, "", ref.Optional)
			}
		}
		for _, variable := range c.Env {
			from := cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{})
			if ref := from.ConfigMapKeyRef; ref != nil {
				add(configMapKind, ref.Name, "", ref.Optional)
			}
			if ref := from.SecretKeyRef; ref != nil {
				add(secretKind, ref.Name, "", ref.Optional)
			}
		}
	}
	for _, v := range spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			add(kinds.Claim, v.PersistentVolumeClaim.ClaimName, v.Name, nil)
		// Nearly every Pod has the service account's volume, whose ConfigMap comes by itself.
		case !mounted[v.Name], strings.HasPrefix(v.Name, "kube-api-access-"):
		case v.ConfigMap != nil:
			add(configMapKind, v.ConfigMap.Name, v.Name, v.ConfigMap.Optional)
		case v.Secret != nil:
			add(secretKind, v.Secret.SecretName, v.Name, v.Secret.Optional)
		case v.Projected != nil:
			for _, source := range v.Projected.Sources {
				if ref := source.ConfigMap; ref != nil {
					add(configMapKind, ref.Name, v.Name, ref.Optional)
				}
				if ref := source.Secret; ref != nil {
					add(secretKind, ref.Name, v.Name, ref.Optional)
				}
			}
		}
	}
	return needs
}
