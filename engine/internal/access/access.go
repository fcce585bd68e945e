// Package access opens a way into a Pod: a shell, or a port-forward. It chooses the Pod, the container and the port.
//
// It must not decide what a read-only session may do. The cluster client's gate does, and this package only explains it early.
package access

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

func refuse(remedy, format string, args ...any) error {
	return fault.New(fault.Observe, fault.Other, remedy, format, args...)
}

// candidates gives the Pods behind an object, at least one. The one that has been ready longest comes first.
// what names the way in, for a refusal.
func candidates(ctx context.Context, subject inspect.Subject, key cluster.Key, what string) ([]*corev1.Pod, error) {
	if subject.Cache.Client.ReadOnly() {
		return nil, refuse("Start reconsole without --read-only, or lift it in this context's settings.", "%v, which forbids %s", cluster.ErrReadOnly, what)
	}
	if key.Kind != "" && key.Namespace == "" {
		return nil, refuse("Name a Pod, a workload or a Service.", "%s cannot take %s", key, what)
	}
	set, err := inspect.Once(ctx, subject, inspect.PodSetOf(key))
	if err != nil {
		return nil, err
	}
	if len(set.Pods) == 0 {
		if set.Problem != nil {
			return nil, set.Problem
		}
		return nil, refuse("Its Events may say why.", "%s has no Pods", cmp.Or(strings.TrimPrefix(key.String(), "/"), subject.ID.Name))
	}
	pods := make([]*corev1.Pod, len(set.Pods))
	for i, object := range set.Pods {
		pods[i] = new(corev1.Pod)
		if err := object.Decode(pods[i]); err != nil {
			return nil, err
		}
	}
	sort.Stable(sort.Reverse(podutils.ActivePods(pods)))
	return pods, nil
}

func keyOf(pod *corev1.Pod) cluster.Key { return kinds.Key(kinds.Pod, pod.Namespace, pod.Name) }

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// explain classifies the failure of a stream. resource is pods/exec or pods/portforward.
func explain(err error, pod cluster.Key, resource string) error {
	if err == nil {
		return nil
	}
	problem := diagnose.API(err, fault.Observe, pod, resource)
	// A kubelet answers "bad request" for a container that has just ended. No source is at fault.
	if problem.Cause == fault.Validation {
		problem.Cause, problem.Remedy = fault.Other, "Check that the Pod still runs."
	}
	return problem
}
