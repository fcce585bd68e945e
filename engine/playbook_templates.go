package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
)

// ReplaceTemplates is the playbook that gives a StatefulSet its source's volumeClaimTemplates,
// which no update may change. It is deleted without its Pods and made again, and adopts them.
type ReplaceTemplates struct {
	App    AppID
	Object ObjectID
}

const replacingReason = playbookReason + "replacing its volumeClaimTemplates; run the playbook again to finish"

var claimTemplates = fields.Named("spec", "volumeClaimTemplates")

// replacing is a StatefulSet and its saved copy, of which either may be absent.
type replacing struct {
	*app
	key          ObjectID
	served       cluster.Type
	live, stored *cluster.Object
	saved        *workloads.Saved
}

func (t ReplaceTemplates) preview(ctx context.Context, e *Engine) (*Preview, error) {
	if !t.Object.Is("apps", "StatefulSet") {
		return nil, refusal("Name a StatefulSet.", "%s has no volumeClaimTemplates", t.Object)
	}
	return previewPlaybook(ctx, e, t.App, "Replace the claim templates", t)
}

func (t ReplaceTemplates) next(ctx context.Context, a *app) (move, error) {
	r := &replacing{app: a, key: t.Object}
	switch err := r.read(ctx); {
	case err != nil:
		return move{}, err
	case r.live == nil && r.saved == nil:
		return move{}, refusal("Sync the app to create it.", "%s does not exist, and no copy of it was saved", r.key)
	case r.live == nil:
		return move{label: "create it again", action: previewer(r.previewCreating)}, nil
	case r.live.Terminating:
		return move{label: "watch it go", waits: true, notes: []string{"The garbage collector has yet to release its Pods."}}, nil
	case r.saved != nil && r.live.UID != string(r.saved.Set.GetUID()):
		return r.confirmAdoption(ctx)
	}
	v, err := a.latestVerdict(ctx, r.key)
	if err != nil {
		return move{}, err
	}
	if v == nil {
		return move{}, refusal("`reconsole diff` lists its objects.", "the source of %s does not have %s", a.id, r.key)
	}
	if _, err := v.field(claimTemplates.String()); err == nil {
		return move{label: "delete it, but not its Pods", action: previewer(func(ctx context.Context) (*Preview, error) { return r.previewDeleting(ctx, v) })}, nil
	}
	if r.stored != nil || r.pausedByPlaybook() {
		return move{label: "finish", action: previewer(r.previewFinishing), notes: []string{"It has the source's templates."}}, nil
	}
	return r.end(ctx)
}

// end leaves it to a person to restart the Pods that lack a new claim, since the playbook promises that they keep running.
func (r *replacing) end(ctx context.Context) (move, error) {
	w, end := workloadOf(r.live), move{label: kindAndName(r.key) + " has the source's volumeClaimTemplates."}
	pods, err := r.site.podsOfWorkload(ctx, w)
	if pod := w.Unmounted(pods); pod != nil {
		end.label += " But " + pod.Name + " lacks a new claim, and its controller gets no further than that Pod until it is deleted."
		end.offers = []Offer{{"Delete " + pod.Name, DeletePod{r.id, coreKey("Pod", &pod.ObjectMeta), string(pod.UID)}}}
	}
	return end, err
}

func (r *replacing) read(ctx context.Context) (err error) {
	if r.served, r.live, err = r.site.readFresh(ctx, r.key); err != nil {
		return err
	}
	if _, r.stored, err = r.site.readFresh(ctx, workloads.SavedKey(r.key)); r.stored == nil {
		return err
	}
	if r.saved, err = workloads.DecodeSaved(r.stored.JSON, r.key); err != nil {
		return refusal("Finish with the release that saved it, or delete it and sync the app.", "the saved copy %s cannot be used: %v", r.stored.Key, err)
	}
	return nil
}

// attached is nil for an app that the engine applies.
func (r *replacing) attached() *attachment {
	t, _ := r.driver.(*attachment)
	return t
}

// guard is the pause that keeps syncs from the StatefulSet. Argo CD and Flux can only pause a whole app.
func (r *replacing) guard() *record.Hold {
	stored := r.currentBasis().record
	if r.attached() != nil {
		return stored.Pause
	}
	return stored.ObjectPause(r.key)
}

func (r *replacing) pausedByPlaybook() bool {
	hold := r.guard()
	return hold != nil && hold.Reason == replacingReason
}

func (r *replacing) explained(err error) error {
	if err == nil {
		return nil
	}
	return diagnose.API(err, fault.Apply, r.key, r.served.Plural)
}

// copyOf is a live StatefulSet with other templates, and its Pods.
func (r *replacing) copyOf(ctx context.Context, live *cluster.Object, templates any) (*workloads.Saved, error) {
	saved := &workloads.Saved{Set: &unstructured.Unstructured{Object: live.Content()}, Pods: map[string]string{}}
	fields.Set(saved.Set.Object, claimTemplates, templates)
	pods, err := r.site.podsOfWorkload(ctx, workloadOf(live))
	for _, pod := range pods {
		saved.Pods[pod.Name] = string(pod.UID)
	}
	return saved, err
}

// rehearse makes sure that an update is refused, and that the replacement would not be.
func (r *replacing) rehearse(ctx context.Context, saved *workloads.Saved, templates any) error {
	options := cluster.WriteOptions{Manager: r.site.patcher(ctx), DryRun: true}
	_, err := r.site.client.Patch(ctx, r.served, r.key, types.MergePatchType, map[string]any{"spec": map[string]any{"volumeClaimTemplates": templates}}, options)
	if err == nil {
		return refusal("Sync the app instead.", "this cluster accepts the new templates as an update")
	}
	if problem := diagnose.API(err, fault.Apply, r.key, r.served.Plural); problem.Cause != fault.Immutable {
		return problem
	}
	// The name is the last thing that the server checks, after validation and admission.
	if _, err := r.site.client.Create(ctx, r.served, r.key.Namespace, saved.Replacement(), options); !apierrors.IsAlreadyExists(err) {
		return r.explained(err)
	}
	return nil
}

func (r *replacing) previewDeleting(ctx context.Context, v *verdict) (*Preview, error) {
	if hold := r.guard(); hold != nil && !r.guardLasts() && !strings.HasPrefix(hold.Reason, playbookReason) {
		return nil, refusal("Pause it again without --for, and that pause stays as it is; or resume it.",
			"the pause that %s set (%s) could end midway, and the playbook's own would replace it", hold.By, hold.Reason)
	}
	if name := workloadOf(r.live).MountedBeyond(workloadOf(&cluster.Object{JSON: v.manifest.JSON}).Spec.VolumeClaimTemplates); name != "" {
		return nil, refusal("Keep the template until a sync has removed its mounts, and then drop it.", "the Pods of %s mount %s, which the source's templates lack", kindAndName(r.key), name)
	}
	templates, _ := fields.Get(v.manifest.content(), claimTemplates)
	saved, err := r.copyOf(ctx, r.live, templates)
	if err == nil {
		err = r.rehearse(ctx, saved, templates)
	}
	if err != nil {
		return nil, err
	}
	field, _ := v.field(claimTemplates.String())
	paused := kindAndName(r.key) + " is paused, so that no sync creates it meanwhile, and saved"
	if r.attached() != nil {
		paused = "the app is paused, so that no sync creates " + kindAndName(r.key) + " meanwhile, and that is saved"
	}
	preview := &Preview{App: r.id, Text: yamlChange(field.Live, field.Desired), Notes: []string{
		"The server refuses these templates as an update, and a dry run accepts them in a new StatefulSet.",
		"First " + paused + " in " + workloads.SavedKey(r.key).String() + ".",
		"Its " + text.Count(len(saved.Pods), "Pod") + " and their claims stay as they are. Until the next step, nothing replaces a Pod that fails.",
	}}
	named := func(a, b corev1.PersistentVolumeClaim) bool { return a.Name == b.Name }
	if !slices.EqualFunc(workloadOf(r.live).Spec.VolumeClaimTemplates, workloadOf(&cluster.Object{JSON: v.manifest.JSON}).Spec.VolumeClaimTemplates, named) {
		preview.Warnings = []string{"The templates' names change. A Pod gets other claims only when it is replaced, and new claims are empty. " +
			"Until you have deleted each Pod that lacks one, its controller rolls nothing out."}
	}
	if status := workloadOf(r.live).Status; status.CurrentRevision != status.UpdateRevision && !workloadOf(r.live).OnDelete() {
		preview.Warnings = append(preview.Warnings, "Its rollout is not finished, and a new StatefulSet forgets the old revision: any Pod that restarts gets the new one, even below a partition.")
	}
	if t := r.attached(); t != nil && !r.guardLasts() {
		plan, err := t.planFirmPause(ctx)
		if err != nil {
			return nil, err
		}
		plan.describe(preview)
	}
	preview.effect = fmt.Sprint(r.live.UID, saved.Set.GetGeneration(), preview.Text)
	orphan := func(ctx context.Context, dryRun bool) error {
		return r.site.atLatest(ctx, r.served, r.live, func(live *cluster.Object) error {
			if !dryRun {
				if err := r.save(ctx, live, templates); err != nil {
					return err
				}
			}
			return r.site.client.Delete(ctx, r.served, live, cluster.DeleteOptions{Propagation: metav1.DeletePropagationOrphan, DryRun: dryRun})
		})
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		if err := r.pause(ctx); err != nil {
			return nil, err
		}
		if err := orphan(ctx, false); err != nil {
			return nil, err
		}
		return &Outcome{Summary: kindAndName(r.key) + " is saved and deleted; its Pods keep running"}, nil
	}
	return preview, orphan(ctx, true)
}

// pause returns once no sync can write the StatefulSet. A pause without an end that someone else has set stays theirs.
func (r *replacing) pause(ctx context.Context) error {
	switch t := r.attached(); {
	case !r.guardLasts():
		return r.hold(ctx, holdKind{object: &r.key}, replacingReason, 0)
	case t != nil:
		return t.endOperation(ctx)
	}
	return r.instruct(ctx, func(*record.Record) error { return nil })
}

func (r *replacing) guardLasts() bool {
	hold := r.guard()
	return hold != nil && hold.Until.IsZero()
}

// save stores the very version that is about to be deleted.
func (r *replacing) save(ctx context.Context, live *cluster.Object, templates any) error {
	saved, err := r.copyOf(ctx, live, templates)
	if err != nil {
		return err
	}
	key := workloads.SavedKey(r.key)
	body, err := saved.Encode(key)
	if err != nil {
		return err
	}
	options := cluster.WriteOptions{Manager: r.site.patcher(ctx)}
	if _, err = r.site.client.Create(ctx, configMapType, key.Namespace, body, options); apierrors.IsAlreadyExists(err) {
		_, err = r.site.client.Update(ctx, configMapType, key, body, options)
	}
	if err != nil {
		return diagnose.API(fmt.Errorf("saving a copy, so nothing was deleted: %w", err), fault.Apply, key, configMapType.Plural)
	}
	return nil
}

func yamlChange(before, after any) string {
	// Unstructured content always encodes.
	from, _ := yaml.Marshal(before)
	to, _ := yaml.Marshal(after)
	var lines []string
	for _, line := range textdiff.Lines(string(from), string(to)) {
		lines = append(lines, map[textdiff.Op]string{textdiff.Equal: "  ", textdiff.Delete: "- ", textdiff.Insert: "+ "}[line.Op]+line.Text)
	}
	return strings.Join(lines, "\n")
}
