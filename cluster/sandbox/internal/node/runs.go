package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// run is what the node remembers of a started Pod. The Pod's own timestamps are too coarse for that.
type run struct {
	uid     types.UID
	images  string
	started time.Time
	ip      string
	lacks   lacks
	logText string
	notes   []logLine // each value that the log annotation has had
}

type runs struct {
	mu    sync.Mutex
	byPod map[string]run
	count int
}

func keyOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// of returns the Pod's run, beginning one for a new Pod, a changed image, or a Pod that has got what it lacked.
func (r *runs) of(pod *corev1.Pod, lacking lacks) run {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	current := r.byPod[keyOf(pod)]
	if current.uid != pod.UID {
		r.count++
		current = run{uid: pod.UID, ip: fmt.Sprintf("10.244.%d.%d", r.count/250%256, r.count%250+1)}
	}
	if images := imagesOf(pod); images != current.images || current.lacks.any() && !lacking.any() {
		current = run{uid: pod.UID, ip: current.ip, images: images, started: now}
	}
	current.lacks = lacking
	if text := pod.Annotations[logAnnotation]; text != current.logText {
		current.logText, current.notes = text, slices.Clip(current.notes)
		for line := range strings.Lines(text) {
			current.notes = append(current.notes, logLine{now, strings.TrimSuffix(line, "\n")})
		}
	}
	if r.byPod == nil {
		r.byPod = map[string]run{}
	}
	r.byPod[keyOf(pod)] = current
	return current
}

// find also reads the clock under the lock, so that no note is later added with an earlier time.
func (r *runs) find(pod *corev1.Pod) (_ run, now time.Time, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.byPod[keyOf(pod)]
	return current, time.Now(), current.uid == pod.UID
}

func (r *runs) forget(_ context.Context, key string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPod, key)
	return nil
}

func imagesOf(pod *corev1.Pod) string {
	var images []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		images = append(images, container.Image)
	}
	return strings.Join(images, " ")
}
