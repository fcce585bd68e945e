package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// StatefulPreset is the rules that suit apps with volumes.
func StatefulPreset() []Rule { return ignore.StatefulPreset() }

func (add AddRules) preview(ctx context.Context, e *Engine) (*Preview, error) {
	compiled, err := compileAll(add.Rules)
	if err != nil {
		return nil, err
	}
	a, err := e.writable(ctx, add.App)
	if err != nil {
		return nil, err
	}
	b := a.currentBasis()
	fresh := slices.DeleteFunc(slices.Clone(add.Rules), func(rule Rule) bool {
		return slices.ContainsFunc(slices.Concat(b.def.Ignore, b.record.Rules), rule.Equal)
	})
	preview := &Preview{
		App: a.id, Title: "Ignore in " + a.id.Name, Nothing: len(fresh) == 0, Text: rulesYAML(add.Rules),
		Notes: []string{"No sync or self-heal touches what a rule covers. It is stored in the app's record; to keep it in Git, add it to the Application."},
	}
	b.rules = slices.Concat(compiled, b.rules)
	a.describeRuleChange(ctx, preview, b, add.Rules)
	if len(add.Rules) == 1 {
		if status := a.ruleStatus(ctx, add.Rules[0], RuleFromRecord); status.Hint != "" {
			preview.Warnings = append(preview.Warnings, "It matches nothing now. "+status.Hint)
		}
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		if len(fresh) == 0 {
			return &Outcome{Summary: "the app has that already"}, nil
		}
		return &Outcome{Summary: "added " + text.Count(len(fresh), "ignore rule")}, a.addRules(ctx, fresh)
	}
	return preview, nil
}

func (a *app) addRules(ctx context.Context, rules []Rule) error {
	return a.instruct(ctx, func(r *record.Record) error {
		for _, rule := range rules {
			if !slices.ContainsFunc(r.Rules, rule.Equal) {
				r.Rules = append(r.Rules, rule)
			}
		}
		return nil
	})
}

func rulesYAML(rules []Rule) string {
	var yaml strings.Builder
	for _, rule := range rules {
		yaml.WriteString(strings.TrimRight(rule.YAML(), "\n") + "\n")
	}
	return yaml.String()
}

// describeRuleChange lists the fields whose fate differs under another basis.
func (a *app) describeRuleChange(ctx context.Context, preview *Preview, b basis, rules []Rule) {
	changed, _ := compileAll(rules)
	for _, before := range a.verdicts() {
		if before.manifest == nil || len(before.result.Fields) == 0 ||
			!slices.ContainsFunc(changed, func(rule *ignore.Compiled) bool { return rule.Selects(before.key) }) {
			continue
		}
		after := a.judgeLatest(ctx, b, before.key, nil)
		resource := after.resource(b)
		resource.Fields = after.fieldViews(slices.DeleteFunc(slices.Clone(after.result.Fields), func(field diff.Field) bool {
			return slices.ContainsFunc(before.result.Fields, func(old diff.Field) bool { return old.ID == field.ID && old.Fate == field.Fate })
		}))
		if len(resource.Fields) > 0 {
			preview.Resources = append(preview.Resources, resource)
		}
	}
}

func (remove RemoveRule) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, remove.App)
	if err != nil {
		return nil, err
	}
	b := a.currentBasis()
	switch {
	case slices.ContainsFunc(b.record.Rules, remove.Rule.Equal):
	case slices.ContainsFunc(b.def.Ignore, remove.Rule.Equal):
		return nil, refusal("Remove it from the Application's ignoreDifferences.", "that rule comes from the definition of %s", a.id)
	default:
		return nil, refusal("`reconsole ignore list` shows its rules.", "%s has no such rule in its record: %s", a.id, remove.Rule.Summary())
	}
	preview := &Preview{App: a.id, Title: "Remove an ignore rule of " + a.id.Name, Text: remove.Rule.YAML()}
	if b.rules, err = compileAll(slices.Concat(b.def.Ignore, slices.DeleteFunc(slices.Clone(b.record.Rules), remove.Rule.Equal))); err != nil {
		return nil, err
	}
	if a.describeRuleChange(ctx, preview, b, []Rule{remove.Rule}); len(preview.Resources) > 0 && b.policy(!b.def.AutoSync).AutoSync {
		preview.Warnings = []string{"The loop may write these fields as soon as the rule is gone."}
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: "removed the rule"}, a.instruct(ctx, func(r *record.Record) error {
			r.Rules = slices.DeleteFunc(r.Rules, remove.Rule.Equal)
			return nil
		})
	}
	return preview, nil
}

// Rules lists every rule that binds an app, with what it matches now.
func (e *Engine) Rules(ctx context.Context, id AppID) ([]RuleStatus, error) {
	a, err := e.app(id)
	if err != nil {
		return nil, err
	}
	if err := a.current(ctx); err != nil {
		return nil, err
	}
	b := a.currentBasis()
	var all []RuleStatus
	for _, rule := range b.def.Ignore {
		all = append(all, a.ruleStatus(ctx, rule, RuleFromDefinition))
	}
	for _, rule := range b.record.Rules {
		all = append(all, a.ruleStatus(ctx, rule, RuleFromRecord))
	}
	covered := a.matches(ctx, nil, func(key ObjectID) bool { return key.Namespace == "" })
	for _, builtIn := range []struct{ summary, suffix string }{
		{"the rules of an aggregated ClusterRole", ".rules"},
		{"a caBundle that an injector has set", ".caBundle"},
	} {
		matches := slices.DeleteFunc(slices.Clone(covered), func(match string) bool { return !strings.HasSuffix(match, builtIn.suffix) })
		all = append(all, RuleStatus{Source: RuleBuiltIn, Summary: builtIn.summary, Matches: matches})
	}
	return all, nil
}

func (a *app) ruleStatus(ctx context.Context, rule Rule, source RuleSource) RuleStatus {
	status := RuleStatus{Rule: rule, Source: source, Summary: rule.Summary(), YAML: rule.YAML()}
	compiled, err := ignore.Compile(rule)
	if err != nil {
		status.Hint = err.Error()
		return status
	}
	builtIn := a.matches(ctx, nil, func(key ObjectID) bool { return key.Namespace == "" && compiled.Selects(key) })
	status.Matches = slices.DeleteFunc(a.matches(ctx, []*ignore.Compiled{compiled}, compiled.Selects), func(match string) bool { return slices.Contains(builtIn, match) })
	if len(status.Matches) == 0 {
		objects := map[ObjectID]map[string]any{}
		for _, v := range a.verdicts() {
			if v.live != nil {
				objects[v.key] = v.live.Content()
			} else if v.manifest != nil {
				objects[v.key] = v.manifest.content()
			}
		}
		status.Hint = ignore.Hint(rule, objects)
	}
	return status
}

// matches lists what some rules, and the built-in ones, cover in the chosen objects.
func (a *app) matches(ctx context.Context, rules []*ignore.Compiled, chosen func(ObjectID) bool) []string {
	b := a.currentBasis()
	b.rules = rules
	var found []string
	for _, v := range a.verdicts() {
		if v.manifest == nil || v.live == nil || !chosen(v.key) {
			continue
		}
		if comparison, err := a.prepare(ctx, b, v, time.Time{}); err == nil {
			paths, _ := comparison.Covered()
			for _, path := range paths {
				found = append(found, fmt.Sprintf("%s %s", v.key, path))
			}
		}
	}
	return found
}
