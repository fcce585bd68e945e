package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
)

// checkPods refuses a template whose Pods would not be admitted, and says what else will hold them up.
func (w *patching) checkPods(ctx context.Context, preview *Preview) error {
	before, after := workloadOf(w.live), workloadOf(w.predicted)
	if len(after.PodSpec().Containers) == 0 {
		return nil
	}
	if after.Kind == "StatefulSet" && !equality.Semantic.DeepEqual(before.Spec.Template, after.Spec.Template) {
		note := "A StatefulSet does not replace a Pod that keeps crashing: delete such a Pod afterwards."
		if after.OnDelete() {
			note = "Its update strategy is OnDelete: no Pod changes until you delete it."
		}
		preview.Notes = append(preview.Notes, note)
	}
	resized := !slices.EqualFunc(workloads.Containers(before.PodSpec()), workloads.Containers(after.PodSpec()), func(a, b corev1.Container) bool {
		return equality.Semantic.DeepEqual(a.Resources, b.Resources)
	})
	if !resized && after.Wanted(nil) <= before.Wanted(nil) {
		return nil
	}
	problem, err := w.site.admits(ctx, before, after)
	switch {
	case err != nil:
		preview.Warnings = append(preview.Warnings, "Quota and LimitRange were not checked: "+err.Error())
	case problem == nil:
		preview.Notes = append(preview.Notes, "The new Pods fit the namespace's quotas and LimitRanges.")
	case resized:
		return problem
	default: // more replicas put no running Pod at risk
		preview.Warnings = append(preview.Warnings, problem.Message)
	}
	return nil
}

// admits holds a workload's future Pods against its namespace. err says that this could not be done.
func (s *site) admits(ctx context.Context, before, after *workloads.Workload) (*Problem, error) {
	namespace := after.Metadata.Namespace
	ranges, err := listAs[corev1.LimitRange](ctx, s, "LimitRange", namespace, "")
	if err != nil {
		return nil, err
	}
	pod := workloads.Admitted(after.PodSpec(), ranges)
	if found := workloads.OutOfRange(pod, ranges); len(found) > 0 {
		return fault.New(fault.Apply, fault.Admission, "Stay within the range, or have it widened.", "new Pods would be refused. %s", strings.Join(found, "; ")), nil
	}
	quotas, err := listAs[corev1.ResourceQuota](ctx, s, "ResourceQuota", namespace, "")
	if err != nil || len(quotas) == 0 {
		return nil, err
	}
	present, err := s.podsOfWorkload(ctx, before)
	if err != nil {
		return nil, err
	}
	if found := workloads.OverQuota(pod, after.Wanted(present), present, quotas); len(found) > 0 {
		return fault.New(fault.Apply, fault.Quota, "Ask for less, free some of the quota, or have it raised.", "new Pods would be refused. %s", strings.Join(found, "; ")), nil
	}
	return nil, nil
}

// DeletePod deletes one Pod, for its controller to replace.
type DeletePod struct {
	App AppID
	Pod ObjectID
	// UID, when set, must be the Pod's.
	UID string
}

func (d DeletePod) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.instructable(ctx, d.App)
	if err != nil {
		return nil, err
	}
	if !d.Pod.Is("", "Pod") {
		return nil, refusal("Name a Pod.", "%s is no Pod", d.Pod)
	}
	served, live, err := a.site.pinned(ctx, d.Pod, d.UID)
	if err != nil {
		return nil, err
	}
	preview := &Preview{App: a.id, Title: "Delete " + kindAndName(d.Pod), effect: live.UID}
	if live.Terminating {
		return idle(preview, "It is being deleted already."), nil
	}
	if owner := metav1.GetControllerOf(&workloadOf(live).Metadata); owner != nil {
		preview.Notes = []string{fmt.Sprintf("%s/%s makes a new Pod in its place, from its present template. Disruption budgets are not asked.", owner.Kind, owner.Name)}
	} else {
		preview.Confirmations = []string{"Delete a Pod that no controller will replace"}
	}
	remove := func(ctx context.Context, dryRun bool) error {
		return a.site.atLatest(ctx, served, live, func(live *cluster.Object) error {
			return a.site.client.Delete(ctx, served, live, cluster.DeleteOptions{DryRun: dryRun})
		})
	}
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was deleted, for want of a yes")
		}
		if err := remove(ctx, false); err != nil {
			return nil, err
		}
		return &Outcome{Summary: kindAndName(d.Pod) + " is deleted"}, nil
	}
	return preview, remove(ctx, true)
}
