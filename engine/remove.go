package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

func (r Remove) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, r.App)
	if err != nil {
		return nil, err
	}
	b := a.currentBasis()
	if b.record == noRecord {
		return nil, refusal("There is nothing to remove.", "%s has no record in the cluster", a.id)
	}
	preview := &Preview{App: a.id, Title: "Remove " + a.id.Name, Notes: []string{"Its record is deleted, with its history, pause and added rules."}}
	var doomed []*verdict
	if r.Cascade {
		if doomed, err = a.describeCascade(ctx, b, preview); err != nil {
			return nil, err
		}
		preview.Offers = []Offer{{"Remove the app and leave its objects", Remove{App: r.App}}}
	} else {
		preview.Notes = append(preview.Notes, "Its objects stay as they are.")
		preview.Offers = []Offer{{"Remove the app and delete its objects", Remove{App: r.App, Cascade: true}}}
	}
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was removed, for want of a yes")
		}
		return &Outcome{Summary: "removed, with " + text.Count(len(doomed), "object")}, a.remove(ctx, doomed)
	}
	return preview, nil
}

func (a *app) describeCascade(ctx context.Context, b basis, preview *Preview) (doomed []*verdict, err error) {
	shelters := map[ObjectID]ObjectID{}
	for _, v := range a.verdicts() {
		_, listed := b.record.Inventory[v.key]
		switch {
		case listed && v.problem != nil && v.problem.Phase == fault.Observe && v.problem.Cause != fault.MissingCRD:
			return nil, v.problem
		case !listed || v.live == nil || v.live.Record != a.mark():
		default:
			reason := a.reasonToStay(ctx, b, v)
			if reason == "" {
				doomed = append(doomed, v)
				continue
			}
			preview.Warnings = append(preview.Warnings, v.key.String()+" stays: "+reason+".")
			for _, holder := range holdersOf(v) {
				shelters[holder] = v.key
			}
		}
	}
	doomed = slices.DeleteFunc(doomed, func(v *verdict) bool {
		kept, needed := shelters[v.key]
		if needed {
			preview.Warnings = append(preview.Warnings, fmt.Sprintf("%s stays: %s would go with it.", v.key, kept))
		}
		return needed
	})
	for _, v := range doomed {
		if holdsObjects(v.key) {
			preview.Warnings = append(preview.Warnings, a.cascadeWarning(ctx, v))
		} else if v.holdsData() {
			preview.Warnings = append(preview.Warnings, "The data of "+v.key.String()+" may go with it.")
		}
		preview.effect += v.live.UID
		preview.Resources = append(preview.Resources, &Resource{ID: v.key, UID: v.live.UID, Action: Prune, Sync: OutOfSync, Health: Health(v.health.Status)})
	}
	slices.SortStableFunc(doomed, func(x, y *verdict) int { return kindRank(y.key) - kindRank(x.key) })
	if len(doomed) > 0 {
		preview.Confirmations = []string{fmt.Sprintf("Delete %s of %s", text.Count(len(doomed), "object"), a.id)}
	}
	return doomed, nil
}

// reasonToStay says why an object outlives its app, if it does.
func (a *app) reasonToStay(ctx context.Context, b basis, v *verdict) string {
	if holder := a.site.foreignHolder(ctx, v.live); holder != "" {
		return holder + " manages it"
	}
	if heir := a.site.otherRenderer(a, v.key); heir != nil {
		return "the app " + heir.id.String() + " renders it"
	}
	annotations := annotationsOf(v.live.JSON)
	options, _ := b.def.Options.Merge(annotations[argoPrefix+"sync-options"])
	if options.Delete == definition.Never || annotations["helm.sh/resource-policy"] == "keep" {
		return "it asks to be kept"
	}
	return ""
}

// remove stops the app and its running sync first, so that nothing makes again what is deleted, and deletes the record last, so that it can be run again.
func (a *app) remove(ctx context.Context, doomed []*verdict) error {
	if err := a.instruct(ctx, func(r *record.Record) error { r.NeedsSync, r.Cancelled = true, r.Serial; return nil }); err != nil {
		return err
	}
	if err := a.changes.until(ctx, a.isIdle); err != nil {
		return err
	}
	for _, v := range doomed {
		err := a.site.deleteCurrent(ctx, ctx, v.served, v.live, cluster.DeleteOptions{}, func(live *cluster.Object) error {
			if live.Record != a.mark() {
				return ErrPreviewStale
			}
			return nil
		})
		if err != nil {
			return a.explain(ctx, a.currentBasis(), &verdict{key: v.key, served: v.served}, err, fault.Apply)
		}
	}
	stored, err := a.site.observer.Reread(ctx, configMapType, a.recordKey())
	if stored != nil {
		err = a.site.deleteCurrent(ctx, ctx, configMapType, stored, cluster.DeleteOptions{}, nil)
	}
	return a.recordFault(err)
}
