package remediate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

func proposeKeep(ctx context.Context, app *reconcile.App, k api.Keep) (*actions.Proposal, error) {
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return nil, err
	}
	state := app.State()
	if state.Unusable != nil {
		return nil, state.Unusable
	}
	d := state.Desired
	if err := checkEditable(app, d); err != nil {
		return nil, err
	}
	choose, title := chooseChanges, "Keep changes to "+app.ID().Name+" in its source"
	if k.Remove {
		choose, title = chooseRemovals, "Remove "+text.Count(len(k.Paths), "field")+" from the source of "+app.ID().Name
	}
	chosen, err := choose(k, app.Results())
	if err != nil {
		return nil, err
	}
	if substituter, is := app.Controls().(Substituter); is && d.Unfilled != nil {
		chosen.locateVariables(ctx, app, d)
		chosen.refuseVariables(d, substituter.Confidential())
	}
	chosen.refuseSecrets(reconcile.SecretsOf(app))
	applier, applied := app.Controls().(Applier)
	if applied && !k.Remove {
		chosen.checkOverruled(ctx, app, d, applier, k.Paths != nil || api.GivenChanges(k) != nil)
	}
	planned, err := declared.Keep(ctx, app, d, chosen.changes, sources.PlanOptions{SideEffects: k.SideEffects != api.RefuseSideEffects, Omit: k.Remove, LiveOrder: applied})
	if err != nil {
		return nil, err
	}
	p, edits := actions.New(title, slices.Concat(planned.Notes, chosen.notes)...), planned.KeepPlan
	p.PartialOutcome = true
	var reasons []string
	remedy := "Edit the source by hand, or ignore the field."
	for _, r := range slices.Concat(chosen.refused, edits.Refused) {
		reasons = append(reasons, labelOf(r.Change)+" cannot be "+wordsFor(k).done+": "+r.Reason)
		if r.OnlySideEffects {
			remedy = "To make such an edit all the same, run `reconsole keep` with --accept-side-effects. Or edit the source by hand."
		}
	}
	var refusal error
	if len(reasons) > 0 {
		refusal = api.Refusal(remedy, "%s", strings.Join(reasons, "\n"))
		p.Failure = fault.From(refusal, fault.Apply)
	}
	switch {
	case len(edits.Files) > 0:
	case refusal != nil:
		return nil, refusal
	default:
		return nothingToDo(p, "No field has a change by hand that the source lacks."), nil
	}
	if err := app.Loop().Sources.CheckBranch(ctx, edits, k.Branch); err != nil {
		return nil, err
	}
	describeKeep(p, k, edits)
	p.Warnings = slices.Concat(reasons, chosen.warnings, otherAppsChanged(ctx, app, planned), misplaced(edits))
	describeSideEffects(p, k.SideEffects, edits.SideEffects)
	if k.Remove {
		k.Message = cmp.Or(k.Message, removalMessage(app.ID(), edits))
		describeRemovals(ctx, p, app, *k.Object, edits)
	}
	if stale := d.Rendered.Stale; stale != nil {
		p.Warnings = append(p.Warnings, "The source is down, so this edits its last good revision, "+text.Revision(d.Revision)+".")
	}
	if rollback := app.State().Record.RolledBackFrom(d.Head); rollback != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("The app is rolled back, and the branch starts at %s. Merging it ends the rollback and brings %s back, so revert that first.",
			text.Revision(rollback.To), text.Revision(rollback.From)))
	}
	p.Hash = d.Revision + p.Text + strings.Join(p.Warnings, "\n")
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		outcome, err := commitKeep(ctx, app, k, edits)
		if err == nil && refusal != nil {
			err = api.Refusal(p.Failure.Remedy, "%s %s, but not all:\n%s", wordsFor(k).done, text.Count(len(edits.Kept), "change"), p.Failure.Message)
		}
		return outcome, err
	}
	if len(p.Confirmations) > 0 {
		p.AllOrNothing(actions.WantOfYes)
	}
	return p, nil
}

// checkEditable refuses an app that has no source to edit.
func checkEditable(app *reconcile.App, d *desired.State) error {
	if d.Applied != "" {
		return api.Refusal("Make the change where its values or manifests are kept.", "%s is compared with %s, so there is no source to edit", app.ID(), d.Applied)
	}
	return nil
}

// keepWords are those in which keeping a field differs from removing it.
type keepWords struct{ does, done, proved string }

func wordsFor(k api.Keep) keepWords {
	if k.Remove {
		return keepWords{"Removes", "removed", "the source no longer sets these fields"}
	}
	return keepWords{"Keeps", "kept", "these fields match the cluster"}
}

func labelOf(change sources.Change) string {
	return change.Object.Kind + "/" + change.Object.Name + " " + change.Label
}

func describeKeep(p *actions.Proposal, k api.Keep, edits *sources.KeepPlan) {
	var notes []string
	for _, change := range edits.Kept {
		notes = append(notes, wordsFor(k).does+" "+labelOf(change))
	}
	rest := "nothing else changes"
	if len(edits.SideEffects) > 0 {
		rest = "the edit has " + text.Count(len(edits.SideEffects), "side effect")
	} else if len(edits.Misplaced) > 0 {
		rest = "a list has another order"
	}
	notes = append(notes, "Rendered again: "+wordsFor(k).proved+", and "+rest+".")
	other := k
	other.Push = !k.Push
	p.Notes = slices.Concat(notes, p.Notes, describeFiles(p, k, edits, other))
}

// describeFiles adds a plan's diffs to a proposal, and says where they are written. other is as in describeCommits.
func describeFiles(p *actions.Proposal, k api.Keep, edits *sources.KeepPlan, other api.Action) (notes []string) {
	var repositories []string
	for _, file := range edits.Files {
		p.Text += file.Diff
		if repositories = append(repositories, file.Repository); file.Repository == "" {
			notes = append(notes, file.Path+" is edited in place.")
		}
	}
	return append(notes, describeCommits(p, repositories, sources.KeepOptions{Branch: k.Branch, Message: k.Message, Push: k.Push}, other)...)
}

// otherAppsChanged names the other apps of this process that would render differently.
func otherAppsChanged(ctx context.Context, app *reconcile.App, planned *declared.Plan) []string {
	var warnings []string
	if len(planned.Reaches) > 0 {
		warnings = append(warnings, "This also changes the definition of "+text.Count(len(planned.Reaches), "other app")+": "+text.Line(strings.Join(planned.Reaches, ", "))+".")
	}
	for _, other := range app.Loop().Apps.All() {
		d := other.State().Desired
		if other == app || d == nil || planned.Passes(other) {
			continue
		}
		if affected, err := app.Loop().Sources.Affects(ctx, planned.KeepPlan, d.Fetched); err != nil {
			warnings = append(warnings, fmt.Sprintf("This may also change the app %s: %v", other.ID(), err))
		} else if affected {
			warnings = append(warnings, fmt.Sprintf("This also changes the app %s.", other.ID()))
		}
	}
	return warnings
}

// afterPush promises no word of a safe resume for an app that never gets one.
func afterPush(app *reconcile.App, k api.Keep, edits *sources.KeepPlan) string {
	state := app.State()
	if len(edits.Kept) == 0 {
		// Only the definition changes, as for an ignore rule.
		return "Merge it. It takes effect once the app has its new definition."
	}
	if k.Remove || len(edits.SideEffects) > 0 || len(state.Record.Scopes()) == 0 {
		return afterMerge(app)
	}
	if d := state.Desired; d != nil && desired.Unknown(d.Rendered) != nil {
		return "Merge it, and resume once the diff no longer shows these changes. Some values are not compared, so reconsole will not call that safe."
	}
	return "Merge it; reconsole says when resuming is safe."
}

func commitKeep(ctx context.Context, app *reconcile.App, k api.Keep, edits *sources.KeepPlan) (*api.Outcome, error) {
	result, err := app.Loop().Sources.Keep(ctx, edits, sources.KeepOptions{Branch: k.Branch, Message: k.Message, Push: k.Push})
	var lines []string
	for _, file := range result.Files {
		lines = append(lines, "edited "+file)
	}
	lines = append(lines, commitLines(result.Commits, afterPush(app, k, edits))...)
	if len(lines) == 0 {
		return nil, err
	}
	outcome := &api.Outcome{}
	if len(result.Files) > 0 {
		app.Refresh()
		if app.AwaitCurrent(ctx) == nil && app.View().SafeToResume() {
			lines = append(lines, "The source has caught up, so resuming is safe.")
			for _, scope := range app.State().Record.Scopes() {
				label := "Resume " + scope.Subject(app.ID().Name)
				if scope.SelfHealOnly {
					label = "Switch self-heal on"
				}
				outcome.Next = append(outcome.Next, api.Offer{Label: label, Action: api.Resume{App: app.ID(), Object: scope.Object, SelfHealOnly: scope.SelfHealOnly}})
			}
		}
	}
	outcome.Summary = strings.Join(lines, "\n")
	return outcome, err
}
