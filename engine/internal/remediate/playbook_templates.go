package remediate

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

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/workloads"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
)

const replacementReason = playbookReason + "replacing its volumeClaimTemplates; run the playbook again to finish"

var claimTemplates = fields.Named("spec", "volumeClaimTemplates")

// replacement is the state of the ReplaceTemplates playbook: the StatefulSet and its saved copy. Either may be absent.
type replacement struct {
	app   *reconcile.App
	cache *clustercache.Cache
	guard ObjectGuard

	key    cluster.Key
	served cluster.Type
	live   *cluster.Object
	// stored is the ConfigMap that holds saved.
	stored *cluster.Object
	saved  *workloads.Saved
}

func proposeReplaceTemplates(ctx context.Context, app *reconcile.App, t api.ReplaceTemplates) (*actions.Proposal, error) {
	if !t.Object.Is("apps", "StatefulSet") {
		return nil, api.Refusal("Name a StatefulSet.", "%s has no volumeClaimTemplates", t.Object)
	}
	guard, has := app.Controls().(ObjectGuard)
	if !has {
		return nil, app.Controls().Refuse(ctx, t)
	}
	return playbook{app, "Replace the claim templates", t, func(ctx context.Context, app *reconcile.App) (step, error) {
		return (&replacement{app: app, cache: app.Destination().Cache, guard: guard, key: t.Object}).next(ctx)
	}}.propose(ctx)
}

func (r *replacement) next(ctx context.Context) (step, error) {
	switch err := r.read(ctx); {
	case err != nil:
		return step{}, err
	case r.live == nil && r.saved == nil:
		return step{}, api.Refusal("Sync the app to create it.", "%s does not exist, and no copy of it was saved", r.key)
	case r.live == nil:
		return step{label: "create it again", propose: r.proposeCreating}, nil
	case r.live.Terminating:
		return step{label: "watch it go", waits: true, notes: []string{"The garbage collector has yet to release its Pods."}}, nil
	case r.saved != nil && r.live.UID != string(r.saved.Set.GetUID()):
		return r.confirmAdoption(ctx)
	}
	result, err := LatestResult(ctx, r.app, r.key)
	if err != nil {
		return step{}, err
	}
	if result == nil {
		return step{}, api.Refusal("`reconsole diff` lists its objects.", "the source of %s does not have %s", r.app.ID(), r.key)
	}
	if field, err := result.Field(claimTemplates.String()); err == nil {
		return step{label: "delete it, but not its Pods", propose: func(ctx context.Context) (*actions.Proposal, error) {
			return r.proposeDeleting(ctx, result.Manifest, field)
		}}, nil
	}
	if r.stored != nil || r.pausedByPlaybook() {
		return step{label: "finish", propose: r.proposeFinishing, notes: []string{"It has the source's templates."}}, nil
	}
	return r.end(ctx)
}

// hold is the one that keeps syncs from the StatefulSet, or nil.
func (r *replacement) hold() *record.Hold { return r.app.State().Record.Hold(r.guard.ScopeFor(r.key)) }

func (r *replacement) pausedByPlaybook() bool {
	hold := r.hold()
	return hold != nil && hold.Reason == replacementReason
}

func (r *replacement) pausedWithoutEnd() bool {
	hold := r.hold()
	return hold != nil && hold.Until.IsZero()
}

// pause returns once no sync can write the StatefulSet. If someone else has paused it without an end, that pause stays theirs.
func (r *replacement) pause(ctx context.Context) error {
	if r.pausedWithoutEnd() {
		return r.guard.AwaitHold(ctx)
	}
	return r.guard.HoldObject(ctx, r.key, replacementReason)
}

// end leaves it to a person to restart the Pods that lack a new claim, since the playbook promises that they keep running.
func (r *replacement) end(ctx context.Context) (step, error) {
	w, end := workloads.Of(r.live), step{label: api.KindAndName(r.key) + " has the source's volumeClaimTemplates."}
	pods, err := podsOf(ctx, r.cache, w)
	if pod := w.Unmounted(pods); pod != nil {
		end.label += " But " + pod.Name + " lacks a new claim, and its controller gets no further than that Pod until it is deleted."
		end.offers = []api.Offer{{Label: "Delete " + pod.Name, Action: deletePod(r.app.ID(), pod)}}
	}
	return end, err
}

func (r *replacement) read(ctx context.Context) (err error) {
	if r.served, r.live, err = r.cache.Fresh(ctx, r.key); err != nil {
		return err
	}
	if _, r.stored, err = r.cache.Fresh(ctx, workloads.SavedKey(r.key)); r.stored == nil {
		return err
	}
	if r.saved, err = workloads.DecodeSaved(r.stored.JSON, r.key); err != nil {
		return api.Refusal("Finish with the release that saved it, or delete it and sync the app.", "the saved copy %s cannot be used: %v", r.stored.Key, err)
	}
	return nil
}

func (r *replacement) explain(err error) error {
	if err == nil {
		return nil
	}
	return diagnose.API(err, fault.Apply, r.key, r.served.Plural)
}

// copyOf is a live StatefulSet with other templates, and its Pods.
func (r *replacement) copyOf(ctx context.Context, live *cluster.Object, templates any) (*workloads.Saved, error) {
	saved := &workloads.Saved{Set: &unstructured.Unstructured{Object: live.Content()}, Pods: map[string]string{}}
	fields.Set(saved.Set.Object, claimTemplates, templates)
	pods, err := podsOf(ctx, r.cache, workloads.Of(live))
	for _, pod := range pods {
		saved.Pods[pod.Name] = string(pod.UID)
	}
	return saved, err
}

// dryRun makes sure that an update is refused, and that the replacement would not be.
func (r *replacement) dryRun(ctx context.Context, saved *workloads.Saved, templates any) error {
	options := cluster.WriteOptions{Manager: patchManager(ctx, r.cache), DryRun: true}
	_, err := r.cache.Client.Patch(ctx, r.served, r.key, types.MergePatchType, map[string]any{"spec": map[string]any{"volumeClaimTemplates": templates}}, options)
	if err == nil {
		return api.Refusal("Sync the app instead.", "this cluster accepts the new templates as an update")
	}
	if problem := diagnose.API(err, fault.Apply, r.key, r.served.Plural); problem.Cause != fault.Immutable {
		return problem
	}
	// The name is the last thing that the server checks, after validation and admission.
	if _, err := r.cache.Client.Create(ctx, r.served, r.key.Namespace, saved.Replacement(), options); !apierrors.IsAlreadyExists(err) {
		return r.explain(err)
	}
	return nil
}

func (r *replacement) proposeDeleting(ctx context.Context, m *desired.Manifest, field diff.Field) (*actions.Proposal, error) {
	if hold := r.hold(); hold != nil && !r.pausedWithoutEnd() && !strings.HasPrefix(hold.Reason, playbookReason) {
		return nil, api.Refusal("Pause it again without --for, and that pause stays as it is; or resume it.",
			"the pause that %s set (%s) could end midway, and the playbook's own would replace it", hold.By, hold.Reason)
	}
	if name := workloads.Of(r.live).MountedBeyond(workloads.Of(&cluster.Object{JSON: m.JSON}).Spec.VolumeClaimTemplates); name != "" {
		return nil, api.Refusal("Keep the template until a sync has removed its mounts, and then drop it.", "the Pods of %s mount %s, which the source's templates lack", api.KindAndName(r.key), name)
	}
	templates, _ := fields.Get(m.Content(), claimTemplates)
	saved, err := r.copyOf(ctx, r.live, templates)
	if err == nil {
		err = r.dryRun(ctx, saved, templates)
	}
	if err != nil {
		return nil, err
	}
	paused := api.KindAndName(r.key) + " is paused, so that no sync creates it meanwhile, and saved"
	if r.guard.ScopeFor(r.key).Object == nil {
		paused = "the app is paused, so that no sync creates " + api.KindAndName(r.key) + " meanwhile, and that is saved"
	}
	p := actions.New("",
		"The server refuses these templates as an update, and a dry run accepts them in a new StatefulSet.",
		"First "+paused+" in "+workloads.SavedKey(r.key).String()+".",
		"Its "+text.Count(len(saved.Pods), "Pod")+" and their claims stay as they are. Until the next step, nothing replaces a Pod that fails.",
	)
	p.Text = yamlChange(field.Live, field.Desired)
	named := func(a, b corev1.PersistentVolumeClaim) bool { return a.Name == b.Name }
	if !slices.EqualFunc(workloads.Of(r.live).Spec.VolumeClaimTemplates, workloads.Of(&cluster.Object{JSON: m.JSON}).Spec.VolumeClaimTemplates, named) {
		p.Warnings = []string{"The templates' names change. A Pod gets other claims only when it is replaced, and new claims are empty. " +
			"Until you have deleted each Pod that lacks one, its controller rolls nothing out."}
	}
	if status := workloads.Of(r.live).Status; status.CurrentRevision != status.UpdateRevision && !workloads.Of(r.live).OnDelete() {
		p.Warnings = append(p.Warnings, "Its rollout is not finished, and a new StatefulSet forgets the old revision: any Pod that restarts gets the new one, even below a partition.")
	}
	if !r.pausedWithoutEnd() {
		if err := r.guard.DescribeHold(ctx, p); err != nil {
			return nil, err
		}
	}
	p.Hash = fmt.Sprint(r.live.UID, saved.Set.GetGeneration(), p.Text)
	orphan := func(ctx context.Context, dryRun bool) error {
		return r.cache.RetryOnConflict(ctx, r.served, r.live, func(live *cluster.Object) error {
			if !dryRun {
				if err := r.save(ctx, live, templates); err != nil {
					return err
				}
			}
			return r.cache.Client.Delete(ctx, r.served, live, cluster.DeleteOptions{Propagation: metav1.DeletePropagationOrphan, DryRun: dryRun})
		})
	}
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		if err := r.pause(ctx); err != nil {
			return nil, err
		}
		if err := orphan(ctx, false); err != nil {
			return nil, err
		}
		return &api.Outcome{Summary: api.KindAndName(r.key) + " is saved and deleted; its Pods keep running"}, nil
	}
	return p, orphan(ctx, true)
}

// save stores the very version that is about to be deleted.
func (r *replacement) save(ctx context.Context, live *cluster.Object, templates any) error {
	saved, err := r.copyOf(ctx, live, templates)
	if err != nil {
		return err
	}
	key := workloads.SavedKey(r.key)
	body, err := saved.Encode(key)
	if err != nil {
		return err
	}
	options := cluster.WriteOptions{Manager: patchManager(ctx, r.cache)}
	if _, err = r.cache.Client.Create(ctx, kinds.ConfigMap, key.Namespace, body, options); apierrors.IsAlreadyExists(err) {
		_, err = r.cache.Client.Update(ctx, kinds.ConfigMap, key, body, options)
	}
	if err != nil {
		return diagnose.API(fmt.Errorf("saving a copy, so nothing was deleted: %w", err), fault.Apply, key, kinds.ConfigMap.Plural)
	}
	return nil
}

func yamlChange(before, after any) string {
	// Unstructured content always encodes.
	from, _ := manifest.MarshalYAML(before)
	to, _ := manifest.MarshalYAML(after)
	var lines []string
	for _, line := range textdiff.Lines(string(from), string(to)) {
		lines = append(lines, map[textdiff.Op]string{textdiff.Equal: "  ", textdiff.Delete: "- ", textdiff.Insert: "+ "}[line.Op]+line.Text)
	}
	return strings.Join(lines, "\n")
}
