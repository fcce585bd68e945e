package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// These are the steps of ReplaceTemplates that follow the deletion. They need no source.

func (r *replacing) previewCreating(ctx context.Context) (*Preview, error) {
	content := r.saved.Replacement()
	create := func(ctx context.Context, dryRun bool) (*cluster.Object, error) {
		created, err := r.site.client.Create(ctx, r.served, r.key.Namespace, content, cluster.WriteOptions{Manager: r.site.patcher(ctx), DryRun: dryRun})
		return created, r.explained(err)
	}
	if _, err := create(ctx, true); err != nil {
		return nil, err
	}
	// Whoever may write ConfigMaps could have changed the copy, so all of it is shown.
	shown, err := yaml.Marshal(content)
	return &Preview{
		App: r.id, Text: "  " + strings.ReplaceAll(strings.TrimSpace(string(shown)), "\n", "\n  "), effect: string(shown),
		Notes: []string{kindAndName(r.key) + " is made from " + r.stored.Key.String() + ": as it was live, with only the templates changed."},
		commit: func(ctx context.Context, _ bool) (*Outcome, error) {
			created, err := create(ctx, false)
			if err != nil {
				return nil, err
			}
			return &Outcome{Summary: kindAndName(r.key) + " is created"}, r.restoreOwners(ctx, created)
		},
	}, err
}

// restoreOwners gives the fields back to their managers, since a creation makes them all its own.
// An object that has been synced meanwhile stays as it is.
func (r *replacing) restoreOwners(ctx context.Context, created *cluster.Object) error {
	return r.site.atLatest(ctx, r.served, created, func(live *cluster.Object) error {
		now, err := fields.ParseClaims(live.JSON)
		owners, _ := fields.Get(r.saved.Set.Object, fields.Named("metadata", "managedFields"))
		if err != nil || owners == nil || slices.ContainsFunc(now, (*fields.Claim).Applied) {
			return err
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": live.ResourceVersion, "managedFields": owners}})
		if err != nil {
			return err
		}
		return r.mergePatch(ctx, r.served, r.key, patch, false)
	})
}

func (r *replacing) confirmAdoption(ctx context.Context) (move, error) {
	selector, err := metav1.LabelSelectorAsSelector(workloadOf(r.live).Spec.Selector)
	if err != nil {
		return move{}, err
	}
	pods, err := listAs[corev1.Pod](ctx, r.site, "Pod", r.key.Namespace, selector.String())
	if err != nil {
		return move{}, err
	}
	gone := maps.Clone(r.saved.Pods)
	for _, pod := range pods {
		if gone[pod.Name] != string(pod.UID) {
			continue
		}
		if owner := metav1.GetControllerOf(&pod); owner == nil || string(owner.UID) != r.live.UID {
			return move{label: "watch it adopt its Pods", waits: true, notes: []string{pod.Name + " has not been adopted yet."}}, nil
		}
		delete(gone, pod.Name)
	}
	note := fmt.Sprintf("It has adopted the same %s: no UID has changed.", text.Count(len(r.saved.Pods), "Pod"))
	if len(gone) > 0 {
		note = "These Pods did not last until they could be adopted: " + strings.Join(slices.Sorted(maps.Keys(gone)), ", ") + "."
	}
	return move{label: "finish", action: previewer(r.previewFinishing), notes: []string{note}}, nil
}

func (r *replacing) previewFinishing(ctx context.Context) (*Preview, error) {
	if _, err := r.latestVerdict(ctx, r.key); err != nil {
		return nil, err
	}
	preview := &Preview{App: r.id, Notes: []string{"The saved copy is deleted, and the playbook's pause ends."}}
	resume, err := r.previewResuming(ctx, preview)
	if err != nil {
		return nil, err
	}
	// What follows from the source alone needs no second look.
	preview.effect = r.live.UID
	preview.commit = func(ctx context.Context, confirmed bool) (_ *Outcome, err error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it, or keep those changes first.", "nothing was resumed, for want of a yes: %s", preview.Confirmations[0])
		}
		if r.saved != nil && r.live.UID != string(r.saved.Set.GetUID()) {
			err = r.restoreOwners(ctx, r.live)
		}
		if err == nil {
			err = resume(ctx)
		}
		if err == nil && r.stored != nil {
			err = r.explained(r.site.client.Delete(ctx, configMapType, r.stored, cluster.DeleteOptions{}))
		}
		if err != nil {
			return nil, err
		}
		return &Outcome{Summary: "the playbook is done"}, nil
	}
	return preview, nil
}

// previewResuming adds to a preview what the end of the playbook's own pause writes, and returns what ends it.
func (r *replacing) previewResuming(ctx context.Context, preview *Preview) (func(context.Context) error, error) {
	if !r.pausedByPlaybook() {
		return func(context.Context) error { return nil }, nil
	}
	if r.attached() == nil {
		kind := holdKind{object: &r.key}
		r.describeResuming(preview, kind)
		return func(ctx context.Context) error {
			return r.instruct(ctx, func(stored *record.Record) error { kind.set(stored, nil); return nil })
		}, nil
	}
	resuming, err := r.engine.previewByDriver(ctx, Resume{App: r.id})
	if err != nil {
		return nil, err
	}
	preview.Text, preview.Resources, preview.Warnings, preview.Confirmations = resuming.Text, resuming.Resources, resuming.Warnings, resuming.Confirmations
	return func(ctx context.Context) error {
		_, err := resuming.commit(ctx, true)
		return err
	}, nil
}
