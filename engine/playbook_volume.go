package engine

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/sources"
)

// GrowVolume is the playbook for a full volume: a larger claim, a Pod's restart
// where the file system needs it, and the size in the source.
type GrowVolume struct {
	App   AppID
	Claim ObjectID
	// Size is the new one. Without it the playbook goes on from where it is.
	Size string
}

var storageRequest = fields.Named("spec", "resources", "requests", "storage")

// resize is the edit of a claim.
type resize string

func (resize) verb() string { return "Grow" }

func (r resize) change(content map[string]any) error {
	fields.Set(content, storageRequest, string(r))
	return nil
}

func (g GrowVolume) preview(ctx context.Context, e *Engine) (*Preview, error) {
	if !g.Claim.Is("", claimKind.Kind) {
		return nil, refusal("Name a PersistentVolumeClaim.", "%s is no volume", g.Claim)
	}
	return previewPlaybook(ctx, e, g.App, "Grow a volume", g)
}

func (g GrowVolume) next(ctx context.Context, a *app) (move, error) {
	// The Pods are read first: one that ran before the claim was read has had its chance to resize it.
	pods, podsErr := listAs[corev1.Pod](ctx, a.site, "Pod", g.Claim.Namespace, "")
	var claim corev1.PersistentVolumeClaim
	_, live, err := a.site.pinned(ctx, g.Claim, "")
	if err == nil {
		err = live.Decode(&claim)
	}
	size := *claim.Spec.Resources.Requests.Storage()
	if err == nil && g.Size != "" {
		size, err = parseAmount("storage", g.Size)
	}
	switch requested := claim.Spec.Resources.Requests.Storage(); {
	case err != nil:
		return move{}, err
	case size.Cmp(*requested) < 0:
		return move{}, refusal("Give a larger size.", "a volume cannot shrink, and %s has %s", claim.Name, requested)
	case size.Cmp(*requested) > 0:
		return g.enlarge(ctx, a, &claim)
	case size.Cmp(*claim.Status.Capacity.Storage()) > 0:
		return g.finishResize(&claim, pods), podsErr
	}
	end := fmt.Sprintf("%s has %s, and the playbook is done.", claim.Name, &size)
	for _, v := range a.verdicts() {
		if v.key.Is("apps", "StatefulSet") && v.key.Namespace == claim.Namespace && v.live != nil {
			if template, _ := workloadOf(v.live).TemplateOf(claim.Name); template != nil {
				return g.keepInTemplate(ctx, a, v.key, size, end)
			}
		}
	}
	return a.keepThenResume(ctx, g.Claim, storageRequest.String(), end)
}

func (g GrowVolume) enlarge(ctx context.Context, a *app, claim *corev1.PersistentVolumeClaim) (move, error) {
	enlarge := move{label: "grow " + claim.Name + " to " + g.Size, action: Patch{
		App: g.App, Object: g.Claim, UID: string(claim.UID), Edit: resize(g.Size), StopSelfHeal: true, Reason: playbookReason + "growing " + claim.Name,
	}}
	// The dry run judges a class that cannot be read.
	if name := claim.Spec.StorageClassName; name != nil && *name != "" {
		var class storagev1.StorageClass
		_, live, _ := a.site.readFresh(ctx, ObjectID{Group: storagev1.GroupName, Kind: "StorageClass", Name: *name})
		if live != nil && live.Decode(&class) == nil {
			if class.AllowVolumeExpansion == nil || !*class.AllowVolumeExpansion {
				return move{}, refusal("Set allowVolumeExpansion on the class if its driver supports that, or copy the data to a new claim.",
					"the StorageClass %s does not allow %s to grow", *name, claim.Name)
			}
			enlarge.notes = []string{"The StorageClass " + *name + " allows expansion."}
		}
	}
	enlarge.notes = append(enlarge.notes, "A volume cannot shrink again.")
	return enlarge, nil
}

func (g GrowVolume) finishResize(claim *corev1.PersistentVolumeClaim, pods []corev1.Pod) move {
	wait := move{label: "watch the volume grow", waits: true, notes: []string{"The storage driver has yet to grow it."}}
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
		// Of Pods that share the claim, one at a time is down.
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
			return move{
				label: "restart " + pod.Name, action: DeletePod{g.App, coreKey("Pod", &pod.ObjectMeta), string(pod.UID)},
				notes: []string{claim.Name + " is at FileSystemResizePending. A driver that resizes online finishes by itself in a minute or two; any other needs the Pod to start again."},
			}
		}
	}
	return wait
}

// keepInTemplate puts the size of a StatefulSet's claim in the source, and offers the ways past the refusal that follows.
func (g GrowVolume) keepInTemplate(ctx context.Context, a *app, set ObjectID, size resource.Quantity, end string) (move, error) {
	v, err := a.latestVerdict(ctx, set)
	if v == nil || v.live == nil {
		return move{label: end}, err
	}
	template, index := workloadOf(&cluster.Object{Key: set, JSON: v.manifest.JSON}).TemplateOf(g.Claim.Name)
	siblings := g.siblings(ctx, a, workloadOf(v.live), size)
	if template != nil && template.Spec.Resources.Requests.Storage().Cmp(size) < 0 {
		if v.manifest.options.Force {
			return move{}, refusal("Remove that sync option, and run the playbook again.",
				"the size is not kept in the source: %s has Force=true, so the next sync would delete it with its Pods", kindAndName(set))
		}
		change := sources.Change{
			Object: v.manifest.Object, Label: fmt.Sprintf("%s[%d]%s", claimTemplates, index, storageRequest), Value: size.String(),
			Path: slices.Concat(stepsOf(v.manifest, claimTemplates), []sources.Step{{Index: index}}, stepsOf(v.manifest, storageRequest)),
		}
		return move{
			label: "keep it in the source", action: Keep{App: g.App, given: []sources.Change{change}}, offers: siblings,
			notes: []string{"The size comes from volumeClaimTemplates, which are immutable. Once the source has it, syncs of " +
				kindAndName(set) + " are refused until you replace the templates or ignore them; this playbook offers both."},
		}, nil
	}
	if field, err := v.field(claimTemplates.String()); err != nil || field.Fate == diff.Ignored {
		last := a.resumeHealing(end)
		last.offers = append(last.offers, siblings...)
		return last, nil
	}
	return move{
		label: "The source has the size, but the volumeClaimTemplates of " + kindAndName(set) + " are immutable, so its syncs are refused.",
		offers: append([]Offer{
			{"Replace the templates; the Pods keep running", ReplaceTemplates{g.App, set}},
			{"Ignore the templates; new replicas get the old size", AddRules{g.App, []Rule{ruleFor(set, claimTemplates)}}},
		}, siblings...),
	}, nil
}

// siblings offers to grow the other claims of the same template, as far as they can be read.
func (g GrowVolume) siblings(ctx context.Context, a *app, set *workloads.Workload, size resource.Quantity) []Offer {
	claims, _ := listAs[corev1.PersistentVolumeClaim](ctx, a.site, claimKind.Kind, g.Claim.Namespace, "")
	own, _ := set.TemplateOf(g.Claim.Name)
	var offers []Offer
	for _, claim := range claims {
		if template, _ := set.TemplateOf(claim.Name); template != nil && template == own && claim.Spec.Resources.Requests.Storage().Cmp(size) < 0 {
			offers = append(offers, Offer{"Grow " + claim.Name + " too", GrowVolume{g.App, coreKey(claimKind.Kind, &claim.ObjectMeta), size.String()}})
		}
	}
	return offers
}
