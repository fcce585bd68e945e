package native

import (
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/text"
)

// rules implements actions.RuleEditor. Added rules are stored in the record.
type rules struct {
	app       *reconcile.App
	requester *store.Requester
}

func (e rules) AddRules(ctx context.Context, action api.AddRules) (*actions.Proposal, error) {
	compiled, err := ignore.CompileAll(action.Rules)
	if err != nil {
		return nil, err
	}
	if err := actions.AwaitWritable(ctx, e.app); err != nil {
		return nil, err
	}
	in := e.app.State().Inputs
	fresh := slices.DeleteFunc(slices.Clone(action.Rules), func(rule ignore.Rule) bool { return slices.ContainsFunc(in.IgnoreRules(), rule.Equal) })
	p := actions.New("Ignore in "+e.app.ID().Name, "No sync or self-heal touches what a rule covers. It is stored in the app's record; to keep it in Git, add it to the Application.")
	for _, rule := range action.Rules {
		p.Text += strings.TrimRight(rule.YAML(), "\n") + "\n"
	}
	in.Rules = slices.Concat(compiled, in.Rules)
	actions.ShowRuleChange(ctx, e.app, p, in, action.Rules)
	if len(action.Rules) == 1 {
		if status := actions.RuleStatus(ctx, e.app, action.Rules[0], api.RuleFromRecord); status.Hint != "" {
			p.Warnings = append(p.Warnings, "It matches nothing now. "+status.Hint)
		}
	}
	if p.Nothing = len(fresh) == 0; p.Nothing {
		return p.OnCommit("the app has that already", func(context.Context) error { return nil }), nil
	}
	return p.OnCommit("added "+text.Count(len(fresh), "ignore rule"), func(ctx context.Context) error { return e.add(ctx, fresh...) }), nil
}

func (e rules) add(ctx context.Context, added ...ignore.Rule) error {
	return e.requester.Instruct(ctx, func(r *record.Record) {
		for _, rule := range added {
			if !slices.ContainsFunc(r.Rules, rule.Equal) {
				r.Rules = append(r.Rules, rule)
			}
		}
	})
}

func (e rules) RemoveRule(ctx context.Context, action api.RemoveRule) (_ *actions.Proposal, err error) {
	if err := actions.AwaitWritable(ctx, e.app); err != nil {
		return nil, err
	}
	id, in, rule := e.app.ID(), e.app.State().Inputs, action.Rule
	switch {
	case slices.ContainsFunc(in.Record.Rules, rule.Equal):
	case slices.ContainsFunc(in.Definition.Ignore, rule.Equal):
		return nil, api.Refusal("Remove it from the Application's ignoreDifferences.", "that rule comes from the definition of %s", id)
	default:
		return nil, api.Refusal("`reconsole ignore list` shows its rules.", "%s has no such rule in its record: %s", id, rule.Summary())
	}
	p := actions.New("Remove an ignore rule of " + id.Name)
	p.Text = rule.YAML()
	if in.Rules, err = ignore.CompileAll(slices.Concat(in.Definition.Ignore, slices.DeleteFunc(slices.Clone(in.Record.Rules), rule.Equal))); err != nil {
		return nil, err
	}
	actions.ShowRuleChange(ctx, e.app, p, in, []ignore.Rule{rule})
	if len(p.Resources) > 0 && (in.Definition.AutoSync || in.SyncPolicy(true).AutoSync) {
		p.Warnings = []string{"The loop may write these fields as soon as the rule is gone."}
	}
	return p.OnCommit("removed the rule", func(ctx context.Context) error {
		return e.requester.Instruct(ctx, func(r *record.Record) { r.Rules = slices.DeleteFunc(r.Rules, rule.Equal) })
	}), nil
}

func (e rules) RespectRules(context.Context, api.RespectRules) (*actions.Proposal, error) {
	return actions.New("Have syncs of "+e.app.ID().Name+" respect its rules").NothingToDo("They always do.", "nothing to write"), nil
}
