package remediate

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/sources"
)

type growVolume api.GrowVolume

func (g growVolume) propose(ctx context.Context, app *reconcile.App) (*actions.Proposal, error) {
	if g.Claim.GroupKind() != kinds.Claim {
		return nil, api.Refusal("Name a PersistentVolumeClaim.", "%s is no volume", g.Claim)
	}
	return playbook{app, "Grow a volume", api.GrowVolume(g), g.next}.propose(ctx)
}

func (g growVolume) next(ctx context.Context, app *reconcile.App) (step, error) {
	// The Pods are read before the claim. Otherwise a Pod that has just resized the file system could be restarted for nothing.
	pods, podsErr := clustercache.List[corev1.Pod](ctx, app.Destination().Cache, "Pod", g.Claim.Namespace, "")
	var claim corev1.PersistentVolumeClaim
	_, live, err := app.Destination().Existing(ctx, g.Claim, "")
	if err == nil {
		err = live.Decode(&claim)
	}
	size := *claim.Spec.Resources.Requests.Storage()
	if err == nil && g.Size != "" {
		size, err = parseAmount("storage", g.Size)
	}
	switch requested := claim.Spec.Resources.Requests.Storage(); {
	case err != nil:
		return step{}, err
	case size.Cmp(*requested) < 0:
		return step{}, api.Refusal("Give a larger size.", "a volume cannot shrink, and %s has %s", claim.Name, requested)
	case size.Cmp(*requested) > 0:
		return g.enlarge(ctx, app, &claim)
	case size.Cmp(*claim.Status.Capacity.Storage()) > 0:
		return g.finishResize(&claim, pods), podsErr
	}
	end := fmt.Sprintf("%s has %s, and the playbook is done.", claim.Name, &size)
	for _, r := range app.Results() {
		if r.Key.Is("apps", "StatefulSet") && r.Key.Namespace == claim.Namespace && r.Live != nil {
			if template, _ := workloads.Of(r.Live).TemplateOf(claim.Name); template != nil {
				return g.keepInTemplate(ctx, app, r.Key, size, end)
			}
		}
	}
	return keepThenResume(ctx, app, g.Claim, storageRequest.String(), end)
}

func (g growVolume) enlarge(ctx context.Context, app *reconcile.App, claim *corev1.PersistentVolumeClaim) (step, error) {
	enlarge := step{label: "grow " + claim.Name + " to " + g.Size, action: api.Patch{
		App: g.App, Object: g.Claim, UID: string(claim.UID), Edit: api.Resize{Size: g.Size}, StopSelfHeal: true, Reason: playbookReason + "growing " + claim.Name,
	}}
	// If the class cannot be read, the dry run will say whether it allows this.
	if name := claim.Spec.StorageClassName; name != nil && *name != "" {
		var class storagev1.StorageClass
		_, live, _ := app.Destination().Fresh(ctx, cluster.Key{Group: storagev1.GroupName, Kind: "StorageClass", Name: *name})
		if live != nil && live.Decode(&class) == nil {
			if class.AllowVolumeExpansion == nil || !*class.AllowVolumeExpansion {
				return step{}, api.Refusal("Set allowVolumeExpansion on the class if its driver supports that, or copy the data to a new claim.",
					"the StorageClass %s does not allow %s to grow", *name, claim.Name)
			}
			enlarge.notes = []string{"The StorageClass " + *name + " allows expansion."}
		}
	}
	enlarge.notes = append(enlarge.notes, "A volume cannot shrink again.")
	return enlarge, nil
}

func (g growVolume) finishResize(claim *corev1.PersistentVolumeClaim, pods []corev1.Pod) step {
	wait := step{label: "watch the volume grow", waits: true, notes: []string{"The storage driver has yet to grow it."}}
	pending := slices.IndexFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue
	})
	if pending < 0 {
		return wait
	}
	wait.notes = []string{"Its file system grows when a Pod that mounts it starts."}
	since := claim.Status.Conditions[pending].LastTransitionTime
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !slices.Contains(workloads.Claims(&pod.Spec), claim.Name) })
	for _, pod := range pods {
		// If several Pods share the claim, only one of them may be down at a time.
		if pod.DeletionTimestamp != nil || (!pod.CreationTimestamp.Before(&since) && !workloads.Ready(&pod) && pod.Status.Phase != corev1.PodSucceeded) {
			wait.notes = append(wait.notes, pod.Name+" is restarting.")
			return wait
		}
	}
	for _, pod := range pods {
		// A Pod that is younger than the condition is a restarted one.
		if !since.Before(&pod.CreationTimestamp) && pod.Status.Phase == corev1.PodRunning {
			if metav1.GetControllerOf(&pod) == nil {
				wait.notes = append(wait.notes, "No controller would replace "+pod.Name+", so the playbook does not delete it.")
				continue
			}
			return step{
				label: "restart " + pod.Name, action: deletePod(g.App, &pod),
				notes: []string{claim.Name + " is at FileSystemResizePending. A driver that resizes online finishes by itself in a minute or two; any other needs the Pod to start again."},
			}
		}
	}
	return wait
}

// keepInTemplate puts the size of a StatefulSet's claim in the source. The server refuses a change of
// volumeClaimTemplates, so it then offers to replace or to ignore them.
func (g growVolume) keepInTemplate(ctx context.Context, app *reconcile.App, set cluster.Key, size resource.Quantity, end string) (step, error) {
	r, err := LatestResult(ctx, app, set)
	if r == nil || r.Live == nil {
		return step{label: end}, err
	}
	template, index := workloads.Of(&cluster.Object{Key: set, JSON: r.Manifest.JSON}).TemplateOf(g.Claim.Name)
	siblings := g.siblings(ctx, app, workloads.Of(r.Live), size)
	if template != nil && template.Spec.Resources.Requests.Storage().Cmp(size) < 0 {
		if r.Manifest.Options.Force {
			return step{}, api.Refusal("Remove that sync option, and run the playbook again.",
				"the size is not kept in the source: %s has Force=true, so the next sync would delete it with its Pods", api.KindAndName(set))
		}
		change := sources.Change{
			Object: r.Manifest.Object, Label: fmt.Sprintf("%s[%d]%s", claimTemplates, index, storageRequest), Value: size.String(),
			Path: slices.Concat(r.Manifest.Steps(claimTemplates), []sources.Step{{Index: index}}, r.Manifest.Steps(storageRequest)),
		}
		return step{
			label: "keep it in the source", action: api.KeepChanges(g.App, change), offers: siblings,
			notes: []string{"The size comes from volumeClaimTemplates, which are immutable. Once the source has it, syncs of " +
				api.KindAndName(set) + " are refused until you replace the templates or ignore them; this playbook offers both."},
		}, nil
	}
	if field, err := r.Field(claimTemplates.String()); err != nil || field.Fate == diff.Ignored {
		last := resumeSelfHeal(app, end)
		last.offers = append(last.offers, siblings...)
		return last, nil
	}
	return step{
		label: "The source has the size, but the volumeClaimTemplates of " + api.KindAndName(set) + " are immutable, so its syncs are refused.",
		offers: append([]api.Offer{
			{Label: "Replace the templates; the Pods keep running", Action: api.ReplaceTemplates{App: g.App, Object: set}},
			{Label: "Ignore the templates; new replicas get the old size", Action: api.AddRules{App: g.App, Rules: []ignore.Rule{ignore.For(set, claimTemplates)}}},
		}, siblings...),
	}, nil
}

// siblings offers to grow the other claims of the same template, as far as they can be read.
func (g growVolume) siblings(ctx context.Context, app *reconcile.App, set *workloads.Workload, size resource.Quantity) []api.Offer {
	claims, _ := clustercache.List[corev1.PersistentVolumeClaim](ctx, app.Destination().Cache, kinds.Claim.Kind, g.Claim.Namespace, "")
	own, _ := set.TemplateOf(g.Claim.Name)
	var offers []api.Offer
	for _, claim := range claims {
		if template, _ := set.TemplateOf(claim.Name); template != nil && template == own && claim.Spec.Resources.Requests.Storage().Cmp(size) < 0 {
			offers = append(offers, api.Offer{Label: "Grow " + claim.Name + " too", Action: api.GrowVolume{App: g.App, Claim: kinds.Key(kinds.Claim, claim.Namespace, claim.Name), Size: size.String()}})
		}
	}
	return offers
}
