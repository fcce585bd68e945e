package external

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// rules stores ignore rules in the app's resource.
type rules struct{ *link }

func (e rules) add(ctx context.Context, action api.AddRules) (*actions.Proposal, error) {
	compiled, err := ignore.CompileAll(action.Rules)
	if err != nil {
		return nil, err
	}
	var edits []foreign.Edit
	for _, rule := range action.Rules {
		edit, err := e.controller.Ignore(rule)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(e.state().Own, rule.Equal) {
			edits = append(edits, edit)
		}
	}
	p, err := e.proposeEdits(ctx, "Ignore in "+e.app.ID().Name, "added to its "+e.key.Kind, edits)
	if err != nil || p.Nothing {
		return p, err
	}
	in := e.app.State().Inputs
	in.Rules = slices.Concat(compiled, in.Rules)
	actions.ShowRuleChange(ctx, e.app, p, in, action.Rules)
	if offers := e.offerRespect(); offers != nil {
		p.Warnings = append(p.Warnings, "The rule only hides the difference: "+e.product()+"'s next sync overwrites the field all the same, unless the app has the sync option RespectIgnoreDifferences=true.")
		commit := p.Commit
		p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
			outcome, err := commit(ctx, confirmed)
			outcome.Next = offers
			return outcome, err
		}
	}
	return p, nil
}

func (e rules) remove(ctx context.Context, action api.RemoveRule) (*actions.Proposal, error) {
	_, live, err := e.editor.fetch(ctx, e.key)
	if err != nil {
		return nil, err
	}
	edit, found := e.controller.Unignore(live.Content(), action.Rule)
	if !found {
		return nil, api.Refusal("`reconsole ignore list` shows its rules; a global one is in the controller's settings.", "%s has no such rule: %s", e.key, action.Rule.Summary())
	}
	p, err := e.proposeEdits(ctx, "Remove an ignore rule of "+e.app.ID().Name, "removed the rule", []foreign.Edit{edit})
	if err == nil {
		p.Warnings = append(p.Warnings, e.product()+" may write these fields as soon as the rule is gone.")
	}
	return p, err
}

func (e rules) respect(ctx context.Context, _ api.RespectRules) (*actions.Proposal, error) {
	return e.proposeEdits(ctx, "Have syncs of "+e.app.ID().Name+" respect its rules", "syncs now leave ignored fields alone", e.controller.Respect())
}

// offerRespect is nil if the controller's syncs leave ignored fields alone already.
func (e rules) offerRespect() []api.Offer {
	if postRenderer := e.state().PostRenderer; e.controller.Respect() == nil || postRenderer == nil || postRenderer.Caveats(nil, nil).Ignored == "" {
		return nil
	}
	return []api.Offer{{Label: "Have syncs leave ignored fields alone", Action: api.RespectRules{App: e.app.ID()}}}
}
