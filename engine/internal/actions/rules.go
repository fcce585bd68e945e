package actions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// ShowRuleChange adds to a proposal the fields whose fate would change if the app had the rules in in.Rules.
// changed are the rules that are added or removed. Only the objects that they select are compared again.
func ShowRuleChange(ctx context.Context, app *reconcile.App, p *Proposal, in compare.Inputs, changed []ignore.Rule) {
	// The caller has compiled these already, or they come from the record.
	compiled, _ := ignore.CompileAll(changed)
	for _, before := range app.Results() {
		if before.Manifest == nil || len(before.Diff.Fields) == 0 ||
			!slices.ContainsFunc(compiled, func(rule *ignore.Compiled) bool { return rule.Selects(before.Key) }) {
			continue
		}
		after := app.Comparer().Compare(ctx, in, before.Key, nil)
		shown := slices.DeleteFunc(slices.Clone(after.Diff.Fields), func(field diff.Field) bool {
			return slices.ContainsFunc(before.Diff.Fields, func(old diff.Field) bool { return old.ID == field.ID && old.Fate == field.Fate })
		})
		if len(shown) > 0 {
			p.Resources = append(p.Resources, after.ResourceWith(in.Record, shown))
		}
	}
}

// RulePlacer is the ability of a driver whose rules are not kept in a definition and a record of ours.
type RulePlacer interface {
	// RulePlace gives RuleStatus.Place for the rules of one source.
	RulePlace(source api.RuleSource) string
}

// Rules lists every ignore rule that binds an app, with what it matches now.
func Rules(ctx context.Context, app *reconcile.App) (all []api.RuleStatus, err error) {
	if err := app.AwaitCurrent(ctx); err != nil {
		return nil, err
	}
	state := app.State()
	for _, rule := range state.Definition.Ignore {
		all = append(all, RuleStatus(ctx, app, rule, api.RuleFromDefinition))
	}
	for _, rule := range state.Record.Rules {
		all = append(all, RuleStatus(ctx, app, rule, api.RuleFromRecord))
	}
	if placer, ok := app.Controls().(RulePlacer); ok {
		for i := range all {
			all[i].Place = placer.RulePlace(all[i].Source)
		}
	}
	ignored := covered(ctx, app, nil, func(key cluster.Key) bool { return key.Namespace == "" })
	for _, builtIn := range []struct{ summary, suffix string }{
		{"the rules of an aggregated ClusterRole", ".rules"},
		{"a caBundle that an injector has set", ".caBundle"},
	} {
		matches := slices.DeleteFunc(slices.Clone(ignored), func(match string) bool { return !strings.HasSuffix(match, builtIn.suffix) })
		all = append(all, api.RuleStatus{Source: api.RuleBuiltIn, Summary: builtIn.summary, Matches: matches})
	}
	return all, nil
}

// RuleStatus says what one rule matches in an app, or why it may match nothing.
func RuleStatus(ctx context.Context, app *reconcile.App, rule ignore.Rule, source api.RuleSource) api.RuleStatus {
	status := api.RuleStatus{Rule: rule, Source: source, Summary: rule.Summary(), YAML: rule.YAML()}
	compiled, err := ignore.Compile(rule)
	if err != nil {
		status.Hint = err.Error()
		return status
	}
	builtIn := covered(ctx, app, nil, func(key cluster.Key) bool { return key.Namespace == "" && compiled.Selects(key) })
	status.Matches = slices.DeleteFunc(covered(ctx, app, []*ignore.Compiled{compiled}, compiled.Selects), func(match string) bool { return slices.Contains(builtIn, match) })
	if len(status.Matches) == 0 && app.State().Unusable == nil {
		objects := map[cluster.Key]map[string]any{}
		for _, r := range app.Results() {
			if r.Live != nil {
				objects[r.Key] = r.Live.Content()
			} else if r.Manifest != nil {
				objects[r.Key] = r.Manifest.Content()
			}
		}
		status.Hint = ignore.Hint(rule, objects)
	}
	return status
}

// covered lists the fields of the chosen objects that some rules, or the built-in ones, cover.
func covered(ctx context.Context, app *reconcile.App, rules []*ignore.Compiled, chosen func(cluster.Key) bool) (found []string) {
	in := app.State().Inputs
	in.Rules = rules
	for _, r := range app.Results() {
		if r.Manifest == nil || r.Live == nil || !chosen(r.Key) {
			continue
		}
		if comparison, err := app.Comparer().Prepare(ctx, in, r); err == nil {
			paths, _ := comparison.Covered()
			for _, path := range paths {
				found = append(found, fmt.Sprintf("%s %s", r.Key, path))
			}
		}
	}
	return found
}
