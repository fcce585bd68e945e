package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Rollback previews `helm rollback` by rehearsing it.
func (c controls) Rollback(ctx context.Context, action api.Rollback) (*actions.Proposal, error) {
	app, name := c.link.app, c.link.name
	if err := actions.CheckWritable(ctx, app); err != nil {
		return nil, err
	}
	number, err := actions.ReleaseNumber(action.Revision)
	if err != nil {
		return nil, err
	}
	r := rollback{client: app.Destination().Client}
	history, err := actions.InstalledRelease(ctx, app.Destination(), name)
	if err == nil {
		r.from, err = helmstore.Get(ctx, r.client, name, history[0].Number)
	}
	if err == nil {
		r.to, err = helmstore.Get(ctx, r.client, name, number)
	}
	if err != nil {
		return nil, err
	}
	masker, err := helmstore.NewMasker(nil, r.from, r.to)
	if err != nil {
		return nil, err
	}
	p := describeRollback(app.ID(), r)
	p.Confirmations = append(p.Confirmations, actions.FluxMayOwn(history)...)

	rehearsed, refused := r.rehearse(ctx)
	if refused != nil && r.to.ServerSide && strings.Contains(refused.Error(), "conflict") {
		r.force = true
		rehearsed, refused = r.rehearse(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if refused != nil {
		// The dry run of an object fails for want of a Namespace or a CRD that the real rollback would have made.
		p.Warnings = append(p.Warnings, "A dry run was refused, so this preview is incomplete: "+masker.Scrub(refused.Error()))
		p.Confirmations = append(p.Confirmations, "Roll back although it may fail halfway")
	}
	results, err := c.resultsOf(ctx, rehearsed.writes)
	if err != nil {
		return nil, err
	}
	describeWrites(p, results, r.force)
	p.Hash += fmt.Sprint(history[0].Secret.UID, r.force)
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		defer c.link.catchUp(ctx)
		if err := r.run(ctx); err != nil {
			return nil, fault.New(fault.Apply, fault.Unfinished, "`reconsole history "+app.ID().String()+"` shows what Helm has recorded, and `reconsole diff` what is left.",
				"Helm's rollback failed: %s", masker.Scrub(err.Error()))
		}
		return &api.Outcome{Summary: fmt.Sprintf("%s is rolled back to release %d, as release %d", app.ID().Name, r.to.Number, r.from.Number+1)}, nil
	}
	return p.AllOrNothing(actions.WantOfYes), nil
}

func describeRollback(app api.AppID, r rollback) *actions.Proposal {
	p := actions.New(fmt.Sprintf("Roll %s back to release %d", app.Name, r.to.Number),
		fmt.Sprintf("Helm applies the chart %s %s with the values of release %d, and stores that as release %d.", r.to.Chart, r.to.ChartVersion, r.to.Number, r.from.Number+1),
		"The next `helm upgrade`, such as a pipeline's, replaces it again.")
	for _, event := range []string{"pre-rollback", "post-rollback"} {
		for _, hook := range r.to.HooksAt(event) {
			p.Notes = append(p.Notes, fmt.Sprintf("The %s hook %s/%s runs.", event, hook.Kind, hook.Name))
		}
	}
	if r.to.HasFailed() || r.to.Status.Pending() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Release %d was never deployed to its end.", r.to.Number))
	}
	if r.from.Status.Pending() {
		p.Confirmations = append(p.Confirmations, fmt.Sprintf("Roll back although release %d is %s, and a helm may still be running", r.from.Number, r.from.Status))
	}
	return p
}

// resultsOf turns a rehearsal's writes into results. It leaves out those that change nothing.
func (c controls) resultsOf(ctx context.Context, writes []write) (results []*compare.Result, err error) {
	for _, w := range writes {
		r := &compare.Result{Finding: compare.Finding{Action: api.Update, Method: api.Server}}
		var after *cluster.Object
		if w.before == nil {
			r.Action = api.Create
		} else if r.Live, err = parse(w.before); err != nil {
			return nil, err
		}
		if w.after == nil {
			r.Action = api.Prune
		} else if after, err = parse(w.after); err != nil {
			return nil, err
		}
		if r.Live == nil {
			r.Key = after.Key
		} else if r.Key = r.Live.Key; after != nil {
			if r.Diff.Fields, err = c.changes(ctx, r.Live, after); err != nil {
				return nil, err
			}
		}
		if r.Action != api.Update || len(r.Diff.Fields) > 0 {
			results = append(results, r)
		}
	}
	return results, nil
}

// changes lists the fields that a write changes. One that someone other than Helm has set is a revert.
func (c controls) changes(ctx context.Context, before, after *cluster.Object) ([]diff.Field, error) {
	cache := c.link.app.Destination()
	served, err := cache.Client.Type(ctx, schema.FromAPIVersionAndKind(before.APIVersion, before.Key.Kind))
	if err != nil {
		return nil, err
	}
	shape, err := cache.Shape(ctx, served)
	if err != nil {
		return nil, err
	}
	claims, err := fields.ParseClaims(before.JSON)
	if err != nil {
		return nil, err
	}
	from, to := before.Content(), after.Content()
	if served.HasStatus {
		// Its controller may have written it between the two answers.
		delete(from, "status")
		delete(to, "status")
	}
	changes := remediate.Changes(from, to, shape)
	for i, change := range changes {
		changes[i].Fate, changes[i].Owners = diff.Change, claims.On(change.Path)
		if owners := changes[i].Owners; len(owners) > 0 && !slices.ContainsFunc(owners, helmstore.IsHelms) {
			changes[i].Fate = diff.Revert
		}
	}
	return changes, nil
}

func describeWrites(p *actions.Proposal, results []*compare.Result, force bool) {
	if len(results) == 0 && len(p.Confirmations) == 0 {
		p.Notes = append(p.Notes, "No object changes.")
	}
	for _, r := range results {
		p.Resources, p.Hash = append(p.Resources, r.Resource(record.None)), p.Hash+plan.HashOf(r)
		if reverted := r.WithFate(diff.Revert); len(reverted) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s loses what others have set: %s.", r.Key, compare.ListPaths(reverted)))
		}
		if r.Action == api.Prune && prune.HoldsData(r.Live) {
			p.Confirmations = append(p.Confirmations, fmt.Sprintf("Delete %s, with all that it holds", r.Key))
		}
	}
	if deleted := slices.DeleteFunc(slices.Clone(results), func(r *compare.Result) bool { return r.Action != api.Prune }); len(deleted) > 0 {
		p.Warnings = append(p.Warnings, "Helm deletes "+text.Count(len(deleted), "object")+" that the earlier release lacks.")
	}
	if force {
		p.Confirmations = append(p.Confirmations, "Take fields from their other managers, as `helm rollback --force-conflicts` does")
	}
}
