package remediate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
)

// checkPods refuses a template whose Pods would not be admitted, and says what else will hold them up.
func (w *patcher) checkPods(ctx context.Context, p *actions.Proposal) error {
	before, after := workloads.Of(w.Live), workloads.Of(w.Predicted)
	if len(after.PodSpec().Containers) == 0 {
		return nil
	}
	if after.Kind == "StatefulSet" && !equality.Semantic.DeepEqual(before.Spec.Template, after.Spec.Template) {
		note := "A StatefulSet does not replace a Pod that keeps crashing: delete such a Pod afterwards."
		if after.OnDelete() {
			note = "Its update strategy is OnDelete: no Pod changes until you delete it."
		}
		p.Notes = append(p.Notes, note)
	}
	resized := !slices.EqualFunc(workloads.Containers(before.PodSpec()), workloads.Containers(after.PodSpec()), func(a, b corev1.Container) bool {
		return equality.Semantic.DeepEqual(a.Resources, b.Resources)
	})
	if !resized && after.Wanted(nil) <= before.Wanted(nil) {
		return nil
	}
	problem, err := checkAdmission(ctx, w.cache, before, after)
	switch {
	case err != nil:
		p.Warnings = append(p.Warnings, "Quota and LimitRange were not checked: "+err.Error())
	case problem == nil:
		p.Notes = append(p.Notes, "The new Pods fit the namespace's quotas and LimitRanges.")
	case resized:
		return problem
	default: // more replicas put no running Pod at risk
		p.Warnings = append(p.Warnings, problem.Message)
	}
	return nil
}

// checkAdmission checks a workload's future Pods against the namespace's quotas and LimitRanges. The error says that this could not be done.
func checkAdmission(ctx context.Context, cache *clustercache.Cache, before, after *workloads.Workload) (*fault.Error, error) {
	namespace := after.Metadata.Namespace
	ranges, err := clustercache.List[corev1.LimitRange](ctx, cache, "LimitRange", namespace, "")
	if err != nil {
		return nil, err
	}
	pod := workloads.Admitted(after.PodSpec(), ranges)
	if found := workloads.OutOfRange(pod, ranges); len(found) > 0 {
		return fault.New(fault.Apply, fault.Admission, "Stay within the range, or have it widened.", "new Pods would be refused. %s", strings.Join(found, "; ")), nil
	}
	quotas, err := clustercache.List[corev1.ResourceQuota](ctx, cache, "ResourceQuota", namespace, "")
	if err != nil || len(quotas) == 0 {
		return nil, err
	}
	present, err := podsOf(ctx, cache, before)
	if err != nil {
		return nil, err
	}
	if found := workloads.OverQuota(pod, after.Wanted(present), present, quotas); len(found) > 0 {
		return fault.New(fault.Apply, fault.Quota, "Ask for less, free some of the quota, or have it raised.", "new Pods would be refused. %s", strings.Join(found, "; ")), nil
	}
	return nil, nil
}

func proposeDeletePod(ctx context.Context, app *reconcile.App, d api.DeletePod) (*actions.Proposal, error) {
	if err := actions.CheckWritable(ctx, app); err != nil {
		return nil, err
	}
	if d.Pod.GroupKind() != kinds.Pod {
		return nil, api.Refusal("Name a Pod.", "%s is no Pod", d.Pod)
	}
	cache := app.Destination().Cache
	served, live, err := cache.Existing(ctx, d.Pod, d.UID)
	if err != nil {
		return nil, err
	}
	p := actions.New("Delete " + api.KindAndName(d.Pod))
	if p.Hash = live.UID; live.Terminating {
		return nothingToDo(p, "It is being deleted already."), nil
	}
	if owner := metav1.GetControllerOf(&workloads.Of(live).Metadata); owner != nil {
		p.Notes = []string{fmt.Sprintf("%s/%s makes a new Pod in its place, from its present template. Disruption budgets are not asked.", owner.Kind, owner.Name)}
	} else {
		p.Confirmations = []string{"Delete a Pod that no controller will replace"}
	}
	remove := func(ctx context.Context, dryRun bool) error {
		return cache.RetryOnConflict(ctx, served, live, func(live *cluster.Object) error {
			return cache.Client.Delete(ctx, served, live, cluster.DeleteOptions{DryRun: dryRun})
		})
	}
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		if err := remove(ctx, false); err != nil {
			return nil, err
		}
		return &api.Outcome{Summary: api.KindAndName(d.Pod) + " is deleted"}, nil
	}
	return p.AllOrNothing(func(string) error { return api.Refusal(actions.ConfirmIt, "nothing was deleted, for want of a yes") }), clustercache.Waive(ctx, remove(ctx, true))
}

// deletePod is the action that deletes exactly this Pod.
func deletePod(app api.AppID, pod *corev1.Pod) api.DeletePod {
	return api.DeletePod{App: app, Pod: kinds.Key(kinds.Pod, pod.Namespace, pod.Name), UID: string(pod.UID)}
}
