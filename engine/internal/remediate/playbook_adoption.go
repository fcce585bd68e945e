package remediate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
)

// These are the steps of ReplaceTemplates that follow the deletion. They need no source.

func (r *replacement) proposeCreating(ctx context.Context) (*actions.Proposal, error) {
	content := r.saved.Replacement()
	create := func(ctx context.Context, dryRun bool) (*cluster.Object, error) {
		created, err := r.cache.Client.Create(ctx, r.served, r.key.Namespace, content, cluster.WriteOptions{Manager: patchManager(ctx, r.cache), DryRun: dryRun})
		return created, r.explain(err)
	}
	if _, err := create(ctx, true); err != nil {
		return nil, err
	}
	// Whoever may write ConfigMaps could have changed the copy, so all of it is shown.
	shown, err := manifest.MarshalYAML(content)
	p := actions.New("", api.KindAndName(r.key)+" is made from "+r.stored.Key.String()+": as it was live, with only the templates changed.")
	p.Text, p.Hash, p.PartialOutcome = "  "+strings.ReplaceAll(strings.TrimSpace(string(shown)), "\n", "\n  "), string(shown), true
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		created, err := create(ctx, false)
		if err != nil {
			return nil, err
		}
		return &api.Outcome{Summary: api.KindAndName(r.key) + " is created"}, r.restoreOwners(ctx, created)
	}
	return p, err
}

// restoreOwners gives the fields back to their managers, since whoever creates an object owns all of it.
// An object that has been synced meanwhile stays as it is.
func (r *replacement) restoreOwners(ctx context.Context, created *cluster.Object) error {
	return r.cache.RetryOnConflict(ctx, r.served, created, func(live *cluster.Object) error {
		now, err := fields.ParseClaims(live.JSON)
		owners, _ := fields.Get(r.saved.Set.Object, fields.Named("metadata", "managedFields"))
		if err != nil || owners == nil || slices.ContainsFunc(now, (*fields.Claim).Applied) {
			return err
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": live.ResourceVersion, "managedFields": owners}})
		if err != nil {
			return err
		}
		return r.cache.MergePatch(ctx, r.served, r.key, patch, false)
	})
}

func (r *replacement) confirmAdoption(ctx context.Context) (step, error) {
	selector, err := metav1.LabelSelectorAsSelector(workloads.Of(r.live).Spec.Selector)
	if err != nil {
		return step{}, err
	}
	pods, err := clustercache.List[corev1.Pod](ctx, r.cache, "Pod", r.key.Namespace, selector.String())
	if err != nil {
		return step{}, err
	}
	gone := maps.Clone(r.saved.Pods)
	for _, pod := range pods {
		if gone[pod.Name] != string(pod.UID) {
			continue
		}
		if owner := metav1.GetControllerOf(&pod); owner == nil || string(owner.UID) != r.live.UID {
			return step{label: "watch it adopt its Pods", waits: true, notes: []string{pod.Name + " has not been adopted yet."}}, nil
		}
		delete(gone, pod.Name)
	}
	note := fmt.Sprintf("It has adopted the same %s: no UID has changed.", text.Count(len(r.saved.Pods), "Pod"))
	if len(gone) > 0 {
		note = "These Pods did not last until they could be adopted: " + strings.Join(slices.Sorted(maps.Keys(gone)), ", ") + "."
	}
	return step{label: "finish", propose: r.proposeFinishing, notes: []string{note}}, nil
}

func (r *replacement) proposeFinishing(ctx context.Context) (*actions.Proposal, error) {
	if _, err := LatestResult(ctx, r.app, r.key); err != nil {
		return nil, err
	}
	p := actions.New("", "The saved copy is deleted, and the playbook's pause ends.")
	resume := func(context.Context) error { return nil }
	if r.pausedByPlaybook() {
		var err error
		if resume, err = r.guard.DescribeRelease(ctx, r.key, p); err != nil {
			return nil, err
		}
	}
	// The hash leaves out what resuming writes. A revert would change the confirmations, and the rest follows from the source.
	p.Hash = r.live.UID
	p.Commit = func(ctx context.Context, _ bool) (_ *api.Outcome, err error) {
		if r.saved != nil && r.live.UID != string(r.saved.Set.GetUID()) {
			err = r.restoreOwners(ctx, r.live)
		}
		if err == nil {
			err = resume(ctx)
		}
		if err == nil && r.stored != nil {
			err = r.explain(r.cache.Client.Delete(ctx, kinds.ConfigMap, r.stored, cluster.DeleteOptions{}))
		}
		if err != nil {
			return nil, err
		}
		return &api.Outcome{Summary: "the playbook is done"}, nil
	}
	return p.AllOrNothing(func(confirmation string) error {
		return api.Refusal("Confirm it, or keep those changes first.", "nothing was resumed, for want of a yes: %s", confirmation)
	}), nil
}
