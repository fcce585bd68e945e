package remediate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

func proposeKeepRules(ctx context.Context, app *reconcile.App, action api.KeepRules) (*actions.Proposal, error) {
	if _, hasRules := app.Controls().(actions.RuleEditor); !hasRules {
		return nil, app.Controls().Refuse(ctx, api.AddRules{App: action.App, Rules: action.Rules})
	}
	compiled, err := ignore.CompileAll(action.Rules)
	if err != nil {
		return nil, err
	}
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return nil, err
	}
	planned, err := declared.Rules(ctx, app, action.Rules, sources.PlanOptions{SideEffects: action.SideEffects != api.RefuseSideEffects})
	if err != nil {
		return nil, err
	}
	p := actions.New("Ignore in the definition of "+app.ID().Name+" in Git", planned.Notes...)
	if p.PartialOutcome = true; len(planned.Files) == 0 {
		return nothingToDo(p, "Its definition in Git has that already."), nil
	}
	if err := app.Loop().Sources.CheckBranch(ctx, planned.KeepPlan, action.Branch); err != nil {
		return nil, err
	}
	in := app.State().Inputs
	in.Rules = slices.Concat(compiled, in.Rules)
	actions.ShowRuleChange(ctx, app, p, in, action.Rules)
	if applier, is := app.Controls().(Applier); is && applier.RespectsRulesInGit() {
		// The comparison has gone by the sync options that the app has now.
		for _, resource := range p.Resources {
			for i, field := range resource.Fields {
				if field.Fate == api.FateIgnored {
					resource.Fields[i].Caveat = ""
				}
			}
		}
	}

	message := "Ignore differences in " + text.Line(app.ID().Name) + "\n"
	for _, rule := range action.Rules {
		message += "\n- " + text.Line(rule.Summary())
	}
	k, other := api.Keep{App: action.App, Branch: action.Branch, Message: action.Message, Push: action.Push}, action
	other.Push = !action.Push
	p.Notes = slices.Concat(p.Notes, describeFiles(p, k, planned.KeepPlan, other), []string{"Nothing is ignored until the app has the new definition. Pause it, or store the rule too, if it must hold now."})
	p.Warnings = append(p.Warnings, otherAppsChanged(ctx, app, planned)...)
	describeSideEffects(p, action.SideEffects, planned.SideEffects)
	k.Message, p.Hash = cmp.Or(k.Message, message), p.Text+strings.Join(p.Warnings, "\n")
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		return commitKeep(ctx, app, k, planned.KeepPlan)
	}
	if len(p.Confirmations) > 0 {
		p.AllOrNothing(actions.WantOfYes)
	}
	return p, nil
}

// RuleOffers has the offer to ignore a field by a rule in Git, if the app's definition may be there. app and r may be nil.
func RuleOffers(app *reconcile.App, r *compare.Result, path string) []api.Offer {
	found, _ := r.FindPath(path)
	if app == nil || found == nil {
		return nil
	}
	if _, hasRules := app.Controls().(actions.RuleEditor); !hasRules || !declared.HasParent(app) {
		return nil
	}
	rules := []ignore.Rule{ignore.For(r.Key, found)}
	return []api.Offer{{Label: "Ignore this field by a rule in Git", Action: api.KeepRules{App: app.ID(), Rules: rules, SideEffects: api.ConfirmSideEffects}}}
}
