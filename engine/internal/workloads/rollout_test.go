package workloads

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheContainerThatIsDownIsTheKilledOne(t *testing.T) {
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}}
	pods := []corev1.Pod{
		{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "sidecar", Ready: true, LastTerminationState: killed}}}},
		{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{Name: "migrate", LastTerminationState: killed}}}},
	}
	var w Workload
	if both, first := w.OutOfMemory(pods), w.OutOfMemory(pods[:1]); both != "migrate" || first != "sidecar" {
		t.Errorf("got %q of both Pods and %q of the first", both, first)
	}
}

func TestAPodWithoutANewClaimIsFound(t *testing.T) {
	pod := func(name string, templates ...string) corev1.Pod {
		made := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for _, template := range templates {
			claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: template + "-" + name}
			made.Spec.Volumes = append(made.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
		}
		return made
	}
	var w Workload
	w.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}, {ObjectMeta: metav1.ObjectMeta{Name: "logs"}}}
	pods := []corev1.Pod{pod("db-0", "data", "logs"), pod("db-1", "data")}
	if found := w.Unmounted(pods); found != &pods[1] || w.Unmounted(pods[:1]) != nil {
		t.Errorf("got %v", found)
	}
}
