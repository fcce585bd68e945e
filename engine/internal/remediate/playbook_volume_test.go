package remediate

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodsThatShareAVolumeRestartOneAtATime(t *testing.T) {
	pending := metav1.Now()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Status: corev1.PersistentVolumeClaimStatus{
		Conditions: []corev1.PersistentVolumeClaimCondition{{Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: pending}},
	}}
	pod := func(name string, age time.Duration, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(pending.Add(-age)), OwnerReferences: []metav1.OwnerReference{{Controller: new(true)}}},
			Spec:       corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}
	}
	going := pod("going", time.Hour, corev1.ConditionTrue)
	going.DeletionTimestamp = &pending
	for _, c := range []struct {
		first corev1.Pod
		want  string
	}{
		{going, "watch the volume grow"},
		{pod("starting", -time.Minute, corev1.ConditionFalse), "watch the volume grow"},
		{pod("started", -time.Minute, corev1.ConditionTrue), "restart second"},
		{pod("crashing", time.Hour, corev1.ConditionFalse), "restart crashing"},
	} {
		if got := (growVolume{}).finishResize(claim, []corev1.Pod{c.first, pod("second", time.Hour, corev1.ConditionTrue)}); got.label != c.want {
			t.Errorf("beside the Pod %s the next step is %q, want %q", c.first.Name, got.label, c.want)
		}
	}
}
