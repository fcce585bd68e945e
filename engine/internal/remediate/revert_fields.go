package remediate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

const revertFiles = "Revert the app's files as a whole: leave out --object and --field."

// ofFields has keep's planner give some fields their earlier values.
func (r reversal) ofFields(ctx context.Context) (*actions.Proposal, error) {
	past, err := r.openPast(ctx)
	if err != nil {
		return nil, err
	}
	store, revision := r.app.Loop().Sources, text.Revision(past.Revision)
	var now, earlier *desired.State
	rendered, err := store.Render(ctx, past.Head)
	if err == nil {
		now, err = reconcile.StateOf(ctx, r.app, rendered)
	}
	if err != nil {
		return nil, api.Refusal(revertFiles, "the source does not render now, so no single field can be edited: %v", err)
	}
	if rendered, err = past.Earlier(ctx); err == nil {
		earlier, err = reconcile.StateOf(ctx, r.app, rendered)
	}
	if err != nil {
		return nil, err
	}
	now.Fetched = past.Head
	chosen, err := r.chooseEarlier(ctx, now, earlier, revision)
	if err != nil {
		return nil, err
	}
	p := actions.New("Revert "+text.Count(len(r.Paths), "field")+" of "+r.app.ID().Name+" to "+revision, chosen.notes...)
	planned, err := declared.Keep(ctx, r.app, now, chosen.changes, sources.PlanOptions{SideEffects: true})
	if err != nil {
		return nil, err
	}
	edits := planned.KeepPlan
	if refused := slices.Concat(chosen.refused, edits.Refused); len(refused) > 0 {
		return nil, api.Refusal(revertFiles, "%s cannot be reverted: %s", labelOf(refused[0].Change), refused[0].Reason)
	}
	if len(edits.Files) == 0 {
		return nothingToDo(p, "The app's own files give no other value than they did at "+revision+"."), nil
	}
	if err := store.CheckBranch(ctx, edits, r.Branch); err != nil {
		return nil, err
	}
	var labels, repositories []string
	for _, change := range edits.Kept {
		labels = append(labels, text.Line(labelOf(change)))
	}
	for _, file := range edits.Files {
		p.Text, repositories = p.Text+file.Diff, append(repositories, file.Repository)
	}
	p.Notes = slices.Concat(p.Notes, planned.Notes, []string{"Rendered again: " + listed(labels) + " is as it was at " + revision + "."})
	r.describeBranch(p, past, repositories)
	describeSideEffects(p, api.ConfirmSideEffects, edits.SideEffects)
	if others := append(otherAppsChanged(ctx, r.app, planned), unloadedAppsChanged(ctx, r.app, planned)...); len(others) > 0 {
		p.Warnings, p.Confirmations = append(p.Warnings, others...), append(p.Confirmations, "Change other apps too")
	}
	if rollback := r.app.State().Record.RolledBackFrom(strings.Join(past.Head.Revisions, ",")); rollback != nil {
		p.Warnings = append(p.Warnings, "Merging it ends the rollback, and brings the rest of "+text.Revision(rollback.From)+" back.")
	}
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		options := r.options()
		options.Branch = cmp.Or(options.Branch, sources.RevertBranch(r.app.ID().Name))
		options.Message = cmp.Or(strings.TrimSpace(options.Message), text.Line(p.Title)+"\n\n- "+strings.Join(labels, "\n- "))
		result, err := store.Keep(ctx, edits, options)
		return r.outcome(result), err
	}
	return p, nil
}

// chooseEarlier gives the changes that take the fields back.
func (r reversal) chooseEarlier(ctx context.Context, now, earlier *desired.State, revision string) (c choice, err error) {
	name := api.KindAndName(*r.Object)
	is, was := now.Manifest(*r.Object), earlier.Manifest(*r.Object)
	switch {
	case is == nil:
		return c, api.Refusal(revertFiles, "the source does not have %s now", name)
	case was == nil:
		return c, api.Refusal(revertFiles, "the source did not have %s at %s", name, revision)
	case is.IsSecret():
		return c, api.Refusal(revertFiles, "%s is a Secret, whose values are never written one by one", name)
	}
	shape := commits.ShapeOf(ctx, r.app, is)
	// The earlier manifest stands where keep has the live object.
	pair := &compare.Result{Manifest: is}
	pair.Live = &cluster.Object{JSON: was.JSON}
	for _, spelt := range r.Paths {
		path := findField(spelt, shape, is.Content(), was.Content())
		before, _ := fields.Get(was.Content(), path)
		after, _ := fields.Get(is.Content(), path)
		switch {
		case path == nil:
			return c, api.Refusal("`reconsole changes -o json` spells the fields that commits have changed.", "neither revision sets %s of %s", spelt, name)
		case mask.Of(was.Object).Covers(path, before) || mask.Of(is.Object).Covers(path, after):
			return c, api.Refusal(revertFiles, "%s of %s comes from a secret, and is never written to a source", spelt, name)
		case before != nil && was.Generates(before):
			return c, api.Refusal(revertFiles, "%s of %s is generated anew by each render", spelt, name)
		case fields.Equal(before, after):
			c.notes = append(c.notes, name+" "+spelt+" has not changed since.")
		default:
			c.add(pair, diff.Field{Path: path})
		}
	}
	if substituter, has := r.app.Controls().(Substituter); has && now.Unfilled != nil {
		c.refuseVariables(now, substituter.Confidential())
		c.refuse(func(change sources.Change) string {
			change.Object = was.Object
			return variableIn(change, earlier, nil)
		})
	}
	c.refuseSecrets(reconcile.SecretsOf(r.app))
	return c, nil
}

// findField gives the path that is spelt so in any of an object's versions, or nil.
func findField(spelt string, shape fields.Shape, versions ...map[string]any) fields.Path {
	for _, content := range versions {
		for _, leaf := range fields.Flatten(content, shape, nil).Leaves {
			for depth := len(leaf.Path); depth > 0; depth-- {
				if leaf.Path[:depth].String() == spelt {
					return leaf.Path[:depth].Copy()
				}
			}
		}
	}
	return nil
}
